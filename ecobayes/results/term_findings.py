"""A predictor's smooths, groups, series and field: as equations, and in plain words once fitted."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import Note
from ecobayes.names import INTERCEPT
from ecobayes.priors import Prior
from ecobayes.results import effects
from ecobayes.results.printing import estimate, number
from ecobayes.results.summaries import lookup, pooled
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.smooth import Smooth, axis_label

GRID = 100
MOST_CURVES = 10


def equations(
    left: str, predictor: Predictor, priors: Mapping[str, Prior], offsets: Sequence[str] = ()
) -> list[str]:
    """The predictor as a sum, and then the distribution of each kind of effect."""
    fixed, lines = predictor.fixed, []
    parts = [f"b·{name.removeprefix(fixed.prefix)}" for name in fixed.names]
    parts[: fixed.has_intercept] = fixed.names[: fixed.has_intercept]
    for smooth in predictor.smooths:
        parts.append(smooth.name)
        line = f" from a line of slope {smooth.line.names[0]}" if smooth.line else ""
        kind = "cubic spline" if smooth.period is None else "cyclic cubic spline"
        lines.append(f"{smooth.name} is a penalised {kind} that departs{line} by about {smooth.sd}")
    for grouping in predictor.groupings:
        named = zip(grouping.terms, grouping.named("effect"), grouping.named("sd"), strict=True)
        for term, effect, sd in named:
            parts.append(effect if term == INTERCEPT else f"{effect}·{term}")
            lines.append(f"{effect} ~ Normal(0, {sd})")
        if grouping.correlations:
            lines.append(f"Correlations of the effects of {grouping.name} ~ LKJ(1)")
        if grouping.uncentring(priors)[0, 1:].any():
            lines.append(f"The prior of {grouping.named('sd')[0]} holds at the predictors' means.")
    for serial in predictor.series:
        parts += serial.named("effect")
        lines.append(f"{parts[-1]} ~ stationary AR1({', '.join(serial.parameters)})")
    for field in predictor.fields:
        parts.append(field.name)
        size = len(field.frequencies)
        lines.append(f"{field.name} ~ Matern 3/2({field.sd}, {field.range} in km), on {size} sines")
    if fixed.uncentring(priors)[0, 1:].any():
        lines.append(f"The prior of {fixed.names[0]} holds at the predictors' means.")
    return [f"{left} = {' + '.join([*parts, *offsets])}", *lines]


def findings(predictor: Predictor, scale: str, fit: xr.DataTree) -> list[str]:
    """A paragraph for each term but the fixed one. `scale` reads like 'on the log scale'."""
    paragraphs = [_curve(smooth, scale, fit) for smooth in predictor.smooths[:MOST_CURVES]]
    paragraphs += effects.group_findings(predictor.groupings, scale, fit)
    for serial in predictor.series:
        sd, rho = (estimate(pooled(fit, name)) for name in serial.parameters)
        paragraphs.append(
            f"{serial.prefix}{serial.name}: the serial effects have an SD ({scale}) of {sd}, and a "
            f"correlation of {rho} from one time to the next."
        )
    for field in predictor.fields:
        sd, reach = estimate(pooled(fit, field.sd)), estimate(pooled(fit, field.range), "km")
        paragraphs.append(
            f"{field.name}: the field has an SD ({scale}) of {sd}. Its range, at which the "
            f"correlation has fallen to 0.14, is {reach}. plot('field') maps it."
        )
    return paragraphs


def _curve(smooth: Smooth, scale: str, fit: xr.DataTree) -> str:
    rows = np.flatnonzero(~np.isnan(smooth.at))
    at, first = np.unique(smooth.at[rows], return_index=True)
    some = np.unique(np.linspace(0, len(at) - 1, GRID).round().astype(int))
    at, curve = at[some], smooth.draws(lookup(fit), np.random.default_rng(0))(rows[first[some]])
    if not _varies(curve):
        return f"{smooth.name}: the data show no clear {_change(smooth)} along {smooth.axis}."

    def place(value: float) -> str:
        spread = min(np.ptp(at) / 10, abs(value) or np.inf)
        return axis_label(value, True) if smooth.dated else number(value, spread)

    # The ends of the range are little known, so the two places compared are the surest ones.
    curve = curve - curve.mean(axis=1, keepdims=True)
    lower, upper = np.quantile(curve, [0.025, 0.975], axis=0)
    high, low = lower.argmax(), upper.argmin()
    text = (
        f"{smooth.name}: the {'curve' if smooth.line or smooth.period else _change(smooth)} is "
        f"higher by {estimate(curve[:, high] - curve[:, low])} {scale} where {smooth.axis} is "
        f"{place(at[high])} than at {place(at[low])}."
    )
    peaks, period = at[curve.argmax(axis=1)], smooth.period
    if period:
        peaks = at[high] + (peaks - at[high] + period / 2) % period - period / 2
    ends = np.quantile(peaks, [0.025, 0.5, 0.975])
    if not period and (ends[0] == at[0] or ends[2] == at[-1]):
        return text
    early, peak, late = map(place, at[0] + (ends - at[0]) % period if period else ends)
    return f"{text} It peaks at {peak} (95% interval {early} to {late})."


def _varies(curve: Array) -> bool:
    """Whether a flat line is outside the 95% region of (sample, place) draws, as a whole."""
    centred = curve - curve.mean(axis=1, keepdims=True)
    mean = centred.mean(axis=0)
    sd = centred.std(axis=0) + 1e-300
    departures = (((centred - mean) / sd) ** 2).mean(axis=1)
    return bool(((mean / sd) ** 2).mean() > np.quantile(departures, 0.95))


def _change(smooth: Smooth) -> str:
    return "change" if smooth.line or smooth.period else "departure from a straight line"


def checks(predictor: Predictor, fit: xr.DataTree) -> list[Note]:
    """Whether each basis is fine enough for what the data show."""
    notes = []
    for smooth in predictor.smooths:
        # The data, and not the penalty, pin down the roughest functions of too small a basis.
        rough = pooled(fit, smooth.effect)[:, -3:] / pooled(fit, smooth.sd)[:, None].clip(1e-300)
        spare = len(np.unique(smooth.at)) > 2 * (size := smooth.values.shape[1] + 2)
        if spare and 0 < rough.std(axis=0).mean() < 0.5:
            detail = (
                f"{smooth.name} is as wiggly as its {size} knots allow, so it may miss detail. Try "
                f"k={min(100, 2 * size)}; or, if rows with the same {smooth.axis} have more than "
                f"the curve in common, add (1 | {smooth.axis})."
            )
            notes.append(Note("basis", False, detail))
    for field in predictor.fields:
        if np.median(pooled(fit, field.range)) < 1.5 * field.resolution:
            size = len(field.frequencies)
            detail = (
                f"{field.range} is near the finest detail, {field.resolution:.3g} km, that the "
                f"field's {size} functions can show, so it is unreliable and some correlation may "
                f"be left. Try k={min(1000, 3 * size)} in spatial(), or add a group for each site."
            )
            notes.append(Note("basis", False, detail))
    return notes
