"""What a fit found, in plain words."""

import math

import numpy as np
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import listing
from ecobayes.models.changepoint import averaging, shapes, tables, wording
from ecobayes.models.changepoint.averaging import Average
from ecobayes.models.changepoint.checks import FEW_SITES
from ecobayes.models.changepoint.draws import Draws, drift
from ecobayes.models.changepoint.records import Records
from ecobayes.models.changepoint.wording import SHAPE_NAMES, chance
from ecobayes.results.printing import estimate
from ecobayes.tables import covariates
from ecobayes.tables.dates import calendar_day

VERBS = {"hockey_stick": " that bends", "plateau": " that starts", "two_slopes": " that meet"}
MOST_GROUPS = 20
RIVAL = 0.25  # a shape is named if it has this share of the likeliest one's probability


def paragraphs(records: Records, fit: xr.DataTree) -> list[str]:
    draws, odds = Draws.of(fit, records), averaging.probabilities(fit)
    headline = Average.of(fit, records).each(Draws.headline)
    overall, verdict = _overall(records, fit, headline), _verdict(records, fit)
    if shapes.of_a_break(odds) < shapes.SUPPORTED:
        found = [*overall, verdict]
    elif not records.breaks or shapes.rejected(records.shape, odds):
        found = [
            *overall,
            verdict,
            *([f"{_when(draws, True)} {_what_changed(draws)}"] if records.breaks else []),
        ]
    else:
        found = [f"{verdict} {_when(draws)}", _what_changed(draws), *overall]
    if records.groups:
        found += _each_group(records, headline)
    else:
        found.append(
            _levels(records, draws.headline() if records.shape == "constant" else headline)
        )
    return found + _covariates(draws) + _each_site(records, fit) + _variation(draws)


def _overall(records: Records, fit: xr.DataTree, headline: Array) -> list[str]:
    name, (whole, still) = records.spec["columns"]["response"], headline[:, 0, :2].T
    lead = "over the record" if not records.spec["gradient"] else "along the gradient"
    lead += f", across the {records.groups} groups" * bool(records.groups)
    text = f"Mean trend {lead}: {name} changed by {wording.rate(records, whole)}."
    if averaging.GROUP in fit:
        text += " This is averaged over the shapes."
    elif records.shape == "constant":  # a fit of format 1
        return []
    if moving := list(drift(records)):
        text += (
            f" It includes what came with the change in {listing(moving)}. At constant "
            f"{listing(moving)}, it changed by {wording.rate(records, still)}."
        )
    return [text]


def _verdict(records: Records, fit: xr.DataTree) -> str:
    odds, fitted = averaging.probabilities(fit), records.shape
    others = (
        f"a straight line {chance(odds['linear'])}, a constant level {chance(odds['constant'])}"
    )
    if not (known := [shape for shape in shapes.WITH_BREAK if shape in odds]):
        return f"Probability of each shape: {others}."
    best, total = max(known, key=odds.__getitem__), shapes.of_a_break(odds)
    supported = total >= shapes.SUPPORTED
    subject = "A break that the groups share" if records.groups else "A break"
    text = f"{subject} is {'supported' if supported else 'not established'}: its probability is "
    # Groups and drifting covariates have trends even where the shape is a constant.
    text += chance(total) + f" ({others})" * (not records.groups and not drift(records))
    if supported:
        text += "."
    else:
        text += f", and support takes {shapes.SUPPORTED}. The data do not rule one out"
        assumed = ", but the changepoint in summary() assumes one, so do not report it as a finding"
        text += f"{assumed * bool(records.breaks)}."

    def named(shape: str) -> str:
        if "break_time" not in fit["conclusions"]:
            return f"{SHAPE_NAMES[shape]} (probability {chance(odds[shape])})"
        times = fit["conclusions/break_time"].sel(shape=shape).dropna("break").values
        when = " and ".join(wording.moment(records, time) for time in times)
        verb = VERBS.get(shape, "")
        return (
            f"{SHAPE_NAMES[shape]}{verb} {_at(records)} {when} (probability {chance(odds[shape])})"
        )

    if records.spec["shape_choice"] == "made" and fitted != "hockey_stick":
        ratio = odds[fitted] / max(odds["hockey_stick"], 1e-300)
        much = (
            f"over {shapes.DECISIVE} times as probable as"
            if ratio > shapes.DECISIVE
            else "likelier than"
        )
        text += f" The shape fitted is {SHAPE_NAMES[fitted]}, which is {much} a hockey stick."
    elif shapes.rejected(fitted, odds):
        text += f" The data reject the shape fitted, and prefer {named(best)}: try shape={best!r}."
    alike = sorted((s for s in known if odds[s] >= RIVAL * odds[best]), key=lambda s: -odds[s])
    if len(alike) > 1 and supported:
        listed = "; ".join(map(named, alike))
        text += f" Several shapes fit about alike: {listed}."
    return text


def _at(records: Records) -> str:
    return "in" if records.in_years else f"at {records.spec['columns']['time']}"


def _when(draws: Draws, doubted: bool = False) -> str:
    records = draws.records

    def span(times: Array) -> list[str]:
        ends = np.quantile(times, [0.025, 0.5, 0.975], method="nearest")
        return [wording.moment(records, time) for time in ends]

    def dated(breaks: Array) -> str:
        lower, middle, upper = span(breaks)
        doubt = f" (95% interval {lower} to {upper})" * bool(np.ptp(breaks))
        return f"{_at(records)} {middle}{doubt}"

    breaks, step = draws["changepoint"], records.shape == "step"
    lead = (
        "The new level starts" if step else "It came" if len(records.breaks) == 1 else "They came"
    )
    if doubted or records.shape not in ("hockey_stick", "step"):
        lead = f"Taken as {SHAPE_NAMES[records.shape]}, {lead.lower().replace('it', 'the break')}"
    if records.shape == "two_breaks":
        return f"{lead} {dated(breaks)} and {dated(draws['changepoint_2'])}."
    if not np.ptp(breaks) or len(parts := _peaks(records, breaks)) == 1:
        return f"{lead} {dated(breaks)}."
    times = " or ".join(
        f"{span(part)[1]} (probability {chance(len(part) / len(breaks))})" for part in parts
    )
    lower, _, upper = span(breaks)
    return f"More than one time is plausible: about {times}; 95% interval {lower} to {upper}."


def _peaks(records: Records, breaks: Array) -> list[Array]:
    """The draws, parted at each deep valley that has a tenth of them on either side."""
    spacing = float(np.median(np.diff(records.times)))
    width = max(spacing, float(np.ptp(np.quantile(breaks, [0.025, 0.975]))) / 15)
    edges = np.arange(breaks.min() - width / 2, breaks.max() + 2 * width, width)
    heights = np.histogram(breaks, edges)[0]
    below = heights.cumsum() / len(breaks)
    rim = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    depth = np.where((below >= 0.1) & (below <= 0.9), (heights + 1) / (rim + 1), 1)
    # A gap in the record makes a valley that says nothing about the break.
    depth[np.histogram(records.times, edges)[0] == 0] = 1
    if depth.min() > 0.35:
        return [breaks]
    cut = edges[depth.argmin()] + width / 2
    return [breaks[breaks < cut], breaks[breaks >= cut]]


def _what_changed(draws: Draws) -> str:
    records = draws.records
    name = records.spec["columns"]["response"]
    if records.shape == "step":
        return f"At the break, {name} changed by {wording.change(records, draws['step'])}."
    # Groups' straight trends add to every slope, and their mean is far better known than its parts.
    shared = draws["group_trend"].mean(axis=1) if records.groups else 0.0
    slopes = [wording.rate(records, draws[slope] + shared) for slope in records.coefficients]
    before, after = ("Below", "Above") if records.spec["gradient"] else ("Before", "After")
    if records.shape == "plateau":
        level = (
            "Then only the groups' differences went on"
            if records.groups
            else "Then it levelled off"
        )
        return f"{before} the break, {name} changed by {slopes[0]}. {level}."
    if records.shape == "two_breaks":
        first, between, last = slopes
        rest = f"Between them: {between}. {after} them: {last}."
        return f"{before} them, {name} changed by {first}. {rest}"
    earlier = f" {before} it: {slopes[0]}." * (len(slopes) > 1)
    return f"{after} the break, {name} changed by {slopes[-1]}.{earlier}"


def _levels(records: Records, headline: Array) -> str:
    first, last = records.family.mean(
        headline[:, 0, 2:].clip(max=300) if records.family.counts else headline[:, 0, 2:]
    ).T
    floor = records.floor

    def level(values: Array) -> str:
        if not records.spec["is_day"]:
            return estimate(values.clip(floor)) if values.max() > floor else "0"
        lower, middle, upper = map(calendar_day, np.quantile(values, [0.025, 0.5, 0.975]))
        return f"{middle} (day {np.median(values):.0f}; 95% interval {lower} to {upper})"

    where = " at the average site" * records.network + " at constant covariates" * bool(
        drift(records)
    )
    where = where.replace("site at", "site and")
    if exposure := records.spec["columns"]["exposure"]:
        where += f", per unit of {exposure}"
    if (first == last).all():
        return f"Expected{where}: {level(first)}."
    whole = "gradient" if records.spec["gradient"] else "record"
    return (
        f"Expected{where}: {level(first)} at the start of the {whole} and {level(last)} at its end."
    )


def _each_group(records: Records, headline: Array) -> list[str]:
    trends, names = headline[:, 1:, 0], records.spec["groups"]
    lines = []
    for group, name in enumerate(names):
        first, last = (wording.moment(records, time) for time in records.times_of(group)[[0, -1]])
        partly = np.ptp(records.times_of(group)) < np.ptp(records.times)
        years = f", {first} to {last}" * bool(partly)
        lines.append(f"Trend of {name}{years}: {wording.rate(records, trends[:, group])}.")
    if records.groups == 2:
        span, per = wording.period(records)
        values, unit = wording.quoted(records, span * trends)
        unit = "percentage points" if records.family.counts else unit
        gap = estimate(values[:, 1] - values[:, 0], f"{unit} {per}".strip())
        return [*lines, f"The trend of {names[1]} less that of {names[0]}: {gap}."]
    more = "summary('contrasts') compares the groups, and summary('trends') lists them."
    return [*lines[:MOST_GROUPS], more]


def _each_site(records: Records, fit: xr.DataTree) -> list[str]:
    """A few sites say more about themselves than about the average site."""
    if not records.site_trends or records.sites >= FEW_SITES or records.groups:
        return []
    trends = zip(
        records.spec["sites"],
        Average.for_curves(fit, records).each(tables.site_trends).T,
        strict=True,
    )
    return [f"Trend at {site}: {wording.rate(records, trend)}." for site, trend in trends]


def _covariates(draws: Draws) -> list[str]:
    records, lines = draws.records, []
    (span, per), response = wording.period(records), records.spec["columns"]["response"]
    for kind, names, coded in (
        ("covariates", records.fixed_names[1:], records.fixed.T[1:]),
        ("slope_covariates", records.slope_names, records.slope_covariates.T),
    ):
        baselines = covariates.baselines(records.spec[kind])
        for name, column, baseline in zip(names, coded, baselines, strict=True):
            unit = (
                1.0
                if baseline is not None
                else 10.0 ** math.floor(math.log10(column.std()) + 0.5 * (column.std() < 1))
            )
            subject, effect = (
                name.removeprefix("slope:") if kind != "covariates" else name,
                draws[name],
            )
            lead = f"For {subject} rather than {baseline}"
            lead = lead if baseline is not None else f"When {subject} is {unit:g} higher"
            if kind == "slope_covariates":
                shift = wording.change(records, unit * span * effect, per)
                lines.append(f"{lead}, the slope shifts by {shift}.")
                continue
            if f"slope:{name}" in records.slope_names:  # its own coefficient holds at one time only
                breaks = [draws[time][:, None] for time in records.breaks]
                followed = shapes.basis(records.shape, records.times[None], breaks, records.first)
                effect = effect + draws[f"slope:{name}"] * followed[-1].mean(axis=1)
                lead += ", on average over the record"
            text = f"{lead}, {response} differs by {wording.change(records, unit * effect)}."
            if name in records.spec["site_covariates"]:
                sd = estimate(unit * draws[f"site_sd:{name}"], _unit(records))
                text += f" Sites differ in this with an SD of {sd}."
            lines.append(text)
    return lines[: 2 * MOST_GROUPS]


def _unit(records: Records) -> str:
    return "on the log scale" if records.family.counts else "days" * records.spec["is_day"]


def _variation(draws: Draws) -> list[str]:
    records, lines, unit = draws.records, [], _unit(draws.records)
    if records.network:
        lines.append(
            f"Sites differ in baseline with an SD of {estimate(draws['baseline_sd'], unit)}."
        )
    if records.site_breaks:
        spread = estimate(draws["changepoint_sd"], "years" * records.in_years)
        lines.append(f"Their breaks differ with an SD of {spread}.")
    if records.site_trends and (mostly := int((tables.borrowed(draws) > 0.5).sum())):
        lines.append(
            f"At {mostly:,} of {records.sites:,} sites the trend is mostly borrowed from the "
            "others: see summary('sites')."
        )
    if records.year_effect:
        times = "Years" if records.in_years else f"Values of {records.spec['columns']['time']}"
        lines.append(f"{times} differ with an SD of {estimate(draws['year_sd'], unit)}.")
    return [" ".join(lines)] if lines else []
