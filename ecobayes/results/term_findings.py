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
from ecobayes.terms.spatial import Field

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
    paragraphs = _curves(predictor.smooths, scale, fit)
    paragraphs += effects.group_findings(predictor.groupings, scale, fit)
    for serial in predictor.series:
        sd, rho = (estimate(pooled(fit, name)) for name in serial.parameters)
        paragraphs.append(
            f"{serial.prefix}{serial.name}: the serial effects have an SD ({scale}) of {sd}, and a "
            f"correlation of {rho} from one time to the next."
        )
    for field in predictor.fields:
        sd, reach = estimate(_over_places(field, fit)), estimate(pooled(fit, field.range), "km")
        paragraphs.append(
            f"{field.name}: over the fitted places, the field has an SD ({scale}) of {sd}. Its "
            f"range, at which the correlation has fallen to 0.14, is {reach}. "
            "plot('field') maps it."
        )
    return paragraphs


def _over_places(field: Field, fit: xr.DataTree) -> Array:
    """The SD of the field's values at the fitted rows. That of its process is far less known."""
    effects = pooled(fit, field.effect)
    return np.sqrt((effects @ np.cov(field.values.T) * effects).sum(axis=1).clip(0))


def _curves(smooths: Sequence[Smooth], scale: str, fit: xr.DataTree) -> list[str]:
    """Each level's whole curve, with any that the levels share; and whether the levels differ."""
    sets: dict[tuple[str, str | None], list[Smooth]] = {}
    for smooth in smooths:
        sets.setdefault((smooth.axis, smooth.by), []).append(smooth)
    shared = {
        axis: sets[axis, None] for (axis, _), s in sets.items() if s[1:] and (axis, None) in sets
    }
    paragraphs = []
    for (axis, by), levels in sets.items():
        if by is None and axis in shared:
            continue
        for smooth in levels[:MOST_CURVES]:
            parts = [smooth, *(shared.get(axis, []) if levels[1:] else [])]
            name = " + ".join(part.name for part in parts[::-1])
            paragraphs.append(f"{name}: {_curve(parts, scale, fit)}")
        if levels[1:]:
            paragraphs += _difference(levels, fit)
    return paragraphs


def _along(at: Array) -> Array:
    """Rows that are spread evenly over the distinct values, in order."""
    rows = np.flatnonzero(~np.isnan(at))
    first = rows[np.unique(at[rows], return_index=True)[1]]
    return first[np.unique(np.linspace(0, len(first) - 1, GRID).round().astype(int))]


def _difference(levels: Sequence[Smooth], fit: xr.DataTree) -> list[str]:
    """Over the range that all levels cover. They share a basis, and each row is in one of them."""
    at = np.nansum([smooth.at for smooth in levels], axis=0)
    low, high = max(np.nanmin(s.at) for s in levels), min(np.nanmax(s.at) for s in levels)
    if low >= high:
        return []
    rows, draws = _along(np.where((low <= at) & (at <= high), at, np.nan)), lookup(fit, 1000)
    basis = sum(smooth.values[rows] for smooth in levels)
    curves = np.stack([draws(smooth.effect) @ np.transpose(basis) for smooth in levels], axis=1)
    for i, smooth in enumerate(levels):
        curves[:, i] += np.outer(draws(smooth.line.names[0]), at[rows]) if smooth.line else 0
    verdict = (
        "differ"
        if _varies(curves - curves.mean(axis=1, keepdims=True))
        else "do not clearly differ"
    )
    return [
        f"The curves along {levels[0].axis} {verdict} in shape among the levels of {levels[0].by}."
    ]


def _curve(parts: Sequence[Smooth], scale: str, fit: xr.DataTree) -> str:
    """The sum of these smooths, at the rows of the first."""
    smooth, rng = parts[0], np.random.default_rng(0)
    at = smooth.at[rows := _along(smooth.at)]
    curve = np.sum([part.draws(lookup(fit), rng)(rows) for part in parts], axis=0)
    curve /= smooth.weight[rows]
    whole = any(part.line or part.period for part in parts)
    subject = "curve" if whole else "departure from a straight line"
    if (smooth.weight[rows] != 1).any():
        subject, whole = f"slope of {smooth.by}", False
    if not _varies(curve[:: max(1, len(curve) // 1000)]):
        change = "change" if whole else subject.replace("slope", "change in the slope")
        return f"the data show no clear {change} along {smooth.axis}."

    def place(value: float) -> str:
        spread = min(np.ptp(at) / 10, abs(value) or np.inf)
        return axis_label(value, True) if smooth.dated else number(value, spread)

    # The ends of the range are little known, so the two places compared are the surest ones.
    curve = curve - curve.mean(axis=1, keepdims=True)
    lower, upper = np.quantile(curve, [0.025, 0.975], axis=0)
    high, low = lower.argmax(), upper.argmin()
    text = (
        f"the {subject} is "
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
    """Whether a flat line is outside the 95% region of (sample, ..., place) draws, as a whole."""
    from scipy import special

    # About its median, which one vague end of the range cannot move far.
    centred = curve - np.median(curve, axis=-1, keepdims=True)
    # By normal scores, since a curve through zeros has a long tail downwards.
    both = np.vstack([centred.reshape(len(curve), -1), np.zeros(centred[0].size)])
    scores = special.ndtri((both.argsort(axis=0).argsort(axis=0) + 0.5) / len(both))
    distances = (scores**2).mean(axis=1)
    return bool(distances[-1] > np.quantile(distances[:-1], 0.95))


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
        # To show what is finer than its waves, a field needs huge ones that cancel.
        strained = np.quantile(pooled(fit, field.sd), 0.025) > 3 * _over_places(field, fit).mean()
        if strained or np.median(pooled(fit, field.range)) < 1.5 * field.resolution:
            size = len(field.frequencies)
            detail = (
                f"The data have finer detail than the {field.resolution:.3g} km that the field's "
                f"{size} functions can show, so {field.sd} and {field.range} are unreliable. Try "
                f"k={min(1000, 4 * size)} in spatial(), or fit areas that lie far apart separately."
            )
            notes.append(Note("basis", False, detail))
    return notes
