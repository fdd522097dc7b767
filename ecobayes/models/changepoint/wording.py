"""The model, its times and its units in words."""

import datetime

import numpy as np

from ecobayes.maths import Array
from ecobayes.messages import count
from ecobayes.models.changepoint.records import Records
from ecobayes.results.printing import estimate

SHAPE_NAMES = {
    "constant": "a constant level",
    "linear": "a straight line",
    "hockey_stick": "a hockey stick (flat, then a slope)",
    "two_slopes": "two slopes",
    "step": "a step",
}
TERMS = {
    "constant": [],
    "linear": ["slope * (time - {first})"],
    "hockey_stick": ["slope * max(time - {origin}, 0)"],
    "two_slopes": ["slope_before * min(time - {origin}, 0)", "slope * max(time - {origin}, 0)"],
    "step": ["step * (time >= {origin})"],
}
NOISE = {
    "gaussian": "normal(mean, sigma)",
    "student_t": "student_t(nu, mean, sigma)",
    "poisson": "poisson(exp(mean))",
    "negative_binomial": "negative_binomial(exp(mean), dispersion)",
}


def moment(records: Records, time: float) -> str:
    """A time as a year, or as a date where a short record has several times a year."""
    if len(records.times) == len(records.years):
        return f"{round(time) if (records.times % 1 == 0).all() else int(time)}"
    if np.ptp(records.times) > 20 or time < 1000:
        return f"{time:.1f}"
    start, end = (datetime.datetime(int(time) + i, 1, 1) for i in (0, 1))
    return f"{start + (end - start) * (time % 1 + 1e-9):%Y-%m-%d}"


def period(records: Records) -> tuple[int, str]:
    """The span over which trends are quoted."""
    return (10, "decade") if np.ptp(records.times) >= 5 else (1, "year")


def quoted(records: Records, change: Array) -> tuple[Array, str]:
    """A change on the link scale, as users would quote it, and its unit."""
    if records.family.counts:
        return 100 * np.expm1(change), "percent"
    return change, "days" if records.spec["is_day"] else ""


def change(records: Records, draws: Array, per: str = "") -> str:
    """'-2.4 days per decade (95% interval -3.6 to -1.1): earlier'."""
    values, unit = quoted(records, draws)
    text = estimate(values, f"{unit} {per}".strip())
    lower, upper = np.quantile(draws, [0.025, 0.975])
    if lower <= 0 <= upper:
        return f"{text}, so the direction is unclear"
    down, up = ("earlier", "later") if records.spec["is_day"] else ("a decrease", "an increase")
    return f"{text}, that is, {down if upper < 0 else up}"


def rate(records: Records, per_year: Array) -> str:
    years, name = period(records)
    return change(records, years * per_year, f"per {name}")


def title(records: Records) -> str:
    first, last = (moment(records, time) for time in records.times[[0, -1]])
    where = f" at {count(records.sites, 'site')}" if records.network else ""
    return (
        f"Change-point model of {records.spec['columns']['response']}: "
        f"{count(len(records.time), 'record')}{where}, {first} to {last}. "
        f"Shape: {SHAPE_NAMES[records.shape]}."
    )


def equations(records: Records) -> list[str]:
    spec, first = records.spec, f"{records.first:.6g}"
    origin = "site_changepoint" if spec["site_changepoints"] else "changepoint"
    trend = [term.format(origin=origin, first=first) for term in TERMS[records.shape]]
    course = trend[-1].partition(" * ")[2] if trend else ""
    terms = ["baseline", *(f"{name} * x" for name in records.fixed_names[1:]), *trend]
    terms += [f"{name} * x * {course}" for name in records.slope_names]
    lines = []
    if records.network:
        own = course if records.after_break else f"(time - {first})"
        terms += ["site_baseline", f"site_trend * {own}"]
        lines += ["site_baseline ~ normal(0, baseline_sd)"]
        lines += [f"site_trend ~ normal(0, {records.site_trend_sd})"]
    if spec["site_changepoints"]:
        lines += ["site_changepoint ~ normal(changepoint, changepoint_sd)"]
    if records.year_effect:
        terms += ["year_effect"]
        lines += ["year_effect ~ normal(0, year_sd), AR(1) with year_autocorrelation"]
    if records.fixed_names[1:] or records.slope_names:
        lines += ["x is each covariate less its mean"]
    autocorrelated = spec["family"] == "gaussian" and not records.network
    noise = NOISE[spec["family"]] + (", AR(1) with autocorrelation" if autocorrelated else "")
    return [f"{spec['columns']['response']} ~ {noise}", f"mean = {' + '.join(terms)}", *lines]
