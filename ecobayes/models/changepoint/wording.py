"""The model, its times and its units in words."""

import datetime

import numpy as np

from ecobayes.maths import Array
from ecobayes.messages import count
from ecobayes.models.changepoint import effects, shapes
from ecobayes.models.changepoint.records import Records
from ecobayes.results.printing import estimate, number
from ecobayes.terms.serial import Serial

SHAPE_NAMES = {
    "constant": "a constant level",
    "linear": "a straight line",
    "hockey_stick": "a hockey stick",
    "plateau": "a plateau",
    "two_slopes": "two slopes",
    "step": "a step",
    "two_breaks": "two breaks",
}
GLOSSES = {"hockey_stick": " (flat, then a slope)", "plateau": " (a slope, then flat)"}
GLOSSES["two_breaks"] = " (three joined slopes)"
COLUMNS = {
    "line": "(time - {first})",
    "before": "min(time - {early}, 0)",
    "between": "(clip(time, {early}, {late}) - {early})",
    "after": "max(time - {late}, 0)",
    "step": "(time >= {early})",
}
NOISE = {
    "gaussian": "normal(mean, sigma)",
    "student_t": "student_t(nu, mean, sigma)",
    "poisson": "poisson(exp(mean))",
    "negative_binomial": "negative_binomial(exp(mean), dispersion)",
}


def moment(records: Records, time: float) -> str:
    """A time as a year, or as a date where a short record has several times a year."""
    if not records.in_years:
        return number(time, np.ptp(records.times) / 10)
    if len(records.times) == len(records.years):
        return f"{round(time) if (records.times % 1 == 0).all() else int(time)}"
    if np.ptp(records.times) > 20 or time < 1000:
        return f"{time:.1f}"
    start, end = (datetime.datetime(int(time) + i, 1, 1) for i in (0, 1))
    return f"{start + (end - start) * (time % 1 + 1e-9):%Y-%m-%d}"


def period(records: Records) -> tuple[float, str]:
    """The span over which trends are quoted, and its name."""
    if not records.in_years:
        return 1, f"per unit of {records.spec['columns']['time']}"
    return (10, "per decade") if np.ptp(records.times) >= 5 else (1, "per year")


def quoted(records: Records, change: Array) -> tuple[Array, str]:
    """A change on the link scale, as users would quote it, and its unit."""
    if records.family.counts:
        return 100 * np.expm1(change.clip(max=300)), "percent"
    return change, "days" if records.spec["is_day"] else ""


def change(records: Records, draws: Array, per: str = "") -> str:
    """'-2.4 days per decade (95% interval -3.6 to -1.1), that is, earlier'."""
    values, unit = quoted(records, draws)
    lower, middle, upper = np.quantile(draws, [0.025, 0.5, 0.975])
    if records.family.counts and (not np.log(0.02) < middle < np.log(3) or upper > np.log(20)):
        low, mid, high = map(_factor, np.exp(np.minimum([lower, middle, upper], 50)))
        size = f"{mid} times {per}" if middle > 0 else f"a factor of {mid} {per}"
        text = f"{size.strip()} (95% interval {low} to {high})"
    else:
        text = estimate(values, f"{unit} {per}".strip())
    if lower <= 0 <= upper:
        return f"{text}, so the direction is unclear"
    down, up = ("earlier", "later") if records.spec["is_day"] else ("a decrease", "an increase")
    return f"{text}, that is, {down if upper < 0 else up}"


def _factor(times: float) -> str:
    if not 1e-6 < times < 1e6:
        return "over a million" if times > 1 else "under a millionth"
    return f"{float(f'{times:.2g}'):,.7g}"


def rate(records: Records, per_year: Array) -> str:
    span, per = period(records)
    return change(records, span * per_year, per)


def chance(probability: float) -> str:
    if probability > 0.995 or probability < 0.005:
        return "above 0.99" if probability > 0.5 else "below 0.01"
    # Rounding must not carry a probability over the line.
    return f"{min(probability, 0.89) if probability < shapes.SUPPORTED else probability:.2f}"


def title(records: Records) -> str:
    spec, (first, last) = records.spec, (moment(records, t) for t in records.times[[0, -1]])
    where = f" at {count(records.sites, 'site')}" if records.network else ""
    where += f" in {records.groups} groups by {spec['columns']['by']}" if records.groups else ""
    axis = "" if records.in_years else f"{spec['columns']['time']} "
    unless = ", unless the data clearly prefer another" * (spec["shape_choice"] == "open")
    return (
        f"Change-point model of {spec['columns']['response']}: "
        f"{count(len(records.time), 'record')}{where}, {axis}{first} to {last}. "
        f"Shape: {SHAPE_NAMES[records.shape]}{GLOSSES.get(records.shape, '')}{unless}."
    )


def equations(records: Records) -> list[str]:
    spec, shift = records.spec, " - site_shift" * records.site_breaks
    early, *_, late = [f"{name}{shift}" for name in records.breaks or ("",)] * 2
    names = {"first": f"{records.first:.6g}", "early": early, "late": late}
    kinds, line = shapes.COEFFICIENTS[records.shape], COLUMNS["line"].format(**names)
    columns = {name: COLUMNS[kind].format(**names) for name, kind in kinds.items()}
    last = [line, *columns.values()][-1]
    terms = ["baseline", *(f"{name} * x" for name in records.fixed_names[1:])]
    terms += [f"log({name})" for name in [spec["columns"]["exposure"]] if name]
    terms += [f"{name} * {column}" for name, column in columns.items()]
    terms += [f"{name} * x * {last}" for name in records.slope_names]
    lines, multiplied = (
        [],
        {"site_trend": last if records.sites_follow else line, "group_trend": line},
    )
    for name, term in effects.terms(records, records.rows).items():
        times = multiplied.get(name, "x" if np.ptp(term.values) else "")
        terms += [name + f" * {times}" * bool(times)] * (name != "site_shift")
        serial = ", AR(1) with year_autocorrelation" * isinstance(term, Serial)
        lines.append(f"{name} ~ normal(0, {term.named('sd')[0]}){serial}")
    if records.fixed_names[1:] or records.slope_names:
        lines += ["x is each covariate less its mean"]
    if not records.in_years:
        lines += [f"time stands for {spec['columns']['time']}"]
    noise = NOISE[spec["family"]] + ", AR(1) with autocorrelation" * records.autocorrelated
    noise += ", known only to lie between its two columns" * records.censored
    return [f"{spec['columns']['response']} ~ {noise}", f"mean = {' + '.join(terms)}", *lines]
