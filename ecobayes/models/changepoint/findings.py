"""What a fit found, in plain words."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ecobayes.maths import Array
from ecobayes.models.changepoint import tables, wording
from ecobayes.models.changepoint.checks import FEW_SITES
from ecobayes.models.changepoint.draws import Draws, trend_rows
from ecobayes.models.changepoint.records import Records
from ecobayes.results.printing import estimate
from ecobayes.tables import covariates
from ecobayes.tables.dates import calendar_day

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

SUPPORTED = 0.9


def probabilities(records: Records, fit: "Fit") -> dict[str, float]:
    table = tables.shapes(records, fit, 0.95)
    return dict(zip(table["shape"], table["probability"], strict=True))


def supported(records: Records, fit: "Fit") -> bool:
    return records.has_break and probabilities(records, fit)[records.shape] >= SUPPORTED


def chance(probability: float) -> str:
    if probability > 0.995 or probability < 0.005:
        return "above 0.99" if probability > 0.5 else "below 0.01"
    # Rounding must not carry a probability over the line.
    return f"{min(probability, 0.89) if probability < SUPPORTED else probability:.2f}"


def paragraphs(records: Records, fit: "Fit") -> list[str]:
    draws, odds = Draws.of(fit, records), probabilities(records, fit)
    name = records.spec["columns"]["response"]
    overall = wording.rate(records, tables.mean_trend(draws))
    overall = f"Mean trend over the record: {name} changed by {overall}."
    rivals = (
        f"a straight line {chance(odds['linear'])}, a constant level {chance(odds['constant'])}"
    )
    own = chance(odds[records.shape])
    if not records.has_break:
        found = [overall] if records.shape == "linear" else []
        found += [_levels(draws), f"Probability of each shape: {rivals}."]
    elif odds[records.shape] < SUPPORTED:
        verdict = (
            f"A break is not established: its probability is {own} ({rivals}), and support takes "
            f"{SUPPORTED}. The data do not rule one out, but the changepoint in summary() assumes "
            "one, so do not report it as a finding."
        )
        found = [overall, verdict, _levels(draws)]
    else:
        verdict = f"A break is supported: its probability is {own} ({rivals})."
        found = [f"{verdict} {_when(draws)}", _what_changed(draws), overall, _levels(draws)]
    return found + _covariates(draws) + _each_site(draws) + _variation(draws)


def _each_site(draws: Draws) -> list[str]:
    """A few sites say more about themselves than about the average site."""
    records = draws.records
    if not 1 < records.sites < FEW_SITES:
        return []
    trends = zip(records.spec["sites"], tables.site_trends(draws).T, strict=True)
    return [f"Trend at {site}: {wording.rate(records, trend)}." for site, trend in trends]


def _when(draws: Draws) -> str:
    records, breaks = draws.records, draws["changepoint"]

    def span(times: Array) -> list[str]:
        ends = np.quantile(times, [0.025, 0.5, 0.975], method="nearest")
        return [wording.moment(records, time) for time in ends]

    lower, middle, upper = span(breaks)
    lead = "The new level starts in" if records.shape == "step" else "It came in"
    if not np.ptp(breaks):
        return f"{lead} {middle}."
    parts = _peaks(records, breaks)
    if len(parts) == 1:
        return f"{lead} {middle} (95% interval {lower} to {upper})."
    times = " or ".join(
        f"{span(part)[1]} (probability {chance(len(part) / len(breaks))})" for part in parts
    )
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
    after = f"After the break, {name} changed by {wording.rate(records, draws['slope'])}."
    if records.shape == "hockey_stick":
        return after
    return f"{after} Before it: {wording.rate(records, draws['slope_before'])}."


def _levels(draws: Draws) -> str:
    records = draws.records
    first, last = records.family.mean(draws.at(trend_rows(records, records.times[[0, -1]]))).T

    def level(values: Array) -> str:
        if not records.spec["is_day"]:
            return estimate(values)
        lower, middle, upper = map(calendar_day, np.quantile(values, [0.025, 0.5, 0.975]))
        return f"{middle} (day {np.median(values):.0f}; 95% interval {lower} to {upper})"

    where = " at the average site" if records.network else ""
    if records.shape == "constant":
        return f"Expected{where}: {level(first)}."
    return (
        f"Expected{where}: {level(first)} at the start of the record and {level(last)} at its end."
    )


def _covariates(draws: Draws) -> list[str]:
    records, lines = draws.records, []
    (years, period), response = wording.period(records), records.spec["columns"]["response"]
    for kind, names, coded in (
        ("covariates", records.fixed_names[1:], records.fixed.T[1:]),
        ("slope_covariates", records.slope_names, records.slope_covariates.T),
    ):
        baselines = covariates.baselines(records.spec[kind])
        for name, column, baseline in zip(names, coded, baselines, strict=True):
            unit = 1.0 if baseline is not None else 10.0 ** math.floor(math.log10(column.std()))
            subject = name.removeprefix("slope:") if kind == "slope_covariates" else name
            lead = (
                f"For {subject} rather than {baseline}"
                if baseline is not None
                else f"When {subject} is {unit:g} higher"
            )
            if kind == "covariates":
                lines.append(
                    f"{lead}, {response} differs by {wording.change(records, unit * draws[name])}."
                )
            else:
                shift = wording.change(records, unit * years * draws[name], f"per {period}")
                lines.append(f"{lead}, the slope shifts by {shift}.")
    return lines


def _variation(draws: Draws) -> list[str]:
    records, lines = draws.records, []
    unit = "on the log scale" if records.family.counts else "days" * records.spec["is_day"]
    if records.network:
        mostly = int((tables.borrowed(draws) > 0.5).sum())
        lines.append(
            f"Sites differ in baseline with an SD of {estimate(draws['baseline_sd'], unit)}."
        )
        if records.spec["site_changepoints"]:
            spread = estimate(draws["changepoint_sd"], "years")
            lines.append(f"Their breaks differ with an SD of {spread}.")
        lines += bool(mostly) * [
            f"At {mostly:,} of {records.sites:,} sites the trend is mostly borrowed from the "
            "others: see summary('sites')."
        ]
    if records.year_effect:
        lines.append(f"Years differ with an SD of {estimate(draws['year_sd'], unit)}.")
    return [" ".join(lines)] if lines else []
