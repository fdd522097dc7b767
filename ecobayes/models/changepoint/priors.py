"""Default priors, scaled to the data."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ecobayes.maths import Array
from ecobayes.models.changepoint import effects, shapes
from ecobayes.models.changepoint.records import Records, far_out, means_by, within
from ecobayes.priors import POSITIVE, Prior, resolve
from ecobayes.terms.serial import AUTOCORRELATION

WIDE = 2.5
# Where the question is whether there is a trend at all, runs of high or low years get the benefit
# of the doubt.
OPEN_AUTOCORRELATION = Prior("normal", (0.0, 0.4), (-1.0, 1.0))
SEARCHED = {1: 40, 2: 16}  # times tried for each break, by the number of breaks


class Scales(NamedTuple):
    """The response on the scale of the linear predictor."""

    rough: Array  # by row
    centre: float
    overall: float  # its SD
    within: float  # its SD about the mean of each site and group
    per_year: float  # that, over the SD of time


def scales(records: Records) -> Scales:
    y, hidden = records.response, 0.0
    centre = y.mean()
    if records.family.counts:
        # A zero does not show how low the rate was, so it adds to the variance.
        centre, hidden = np.log(centre / np.exp(records.offset).mean()), (y == 0).mean()
        y = np.log(y + 0.5) - records.offset
    elif records.spec["family"] == "student_t" and np.ptp(fences := far_out(y)):
        y = np.clip(y, *fences)
        centre = y.mean()
    variance, freedom = y.var(ddof=1), len(y) - records.series.max() - 1
    squares = (within(records.series, y) ** 2).sum()
    usable = freedom >= 3 and squares > 0 and (records.site_trends or not records.spec["gradient"])
    overall, inner = np.sqrt(
        np.array([variance, squares / freedom if usable else variance]) + hidden
    )
    per_year = inner / records.time.std(ddof=1)
    return Scales(y, float(centre), float(overall), float(inner), float(per_year))


def _steepest(records: Records, scale: Scales, shape: str) -> Array:
    """How steep each of a shape's slopes surely is, by least squares: less two standard errors.

    A slope that lasts for a short part of the record can be far steeper than one over all of it,
    and a prior that denied this would drag the break away from the record's end.
    """
    count, times = len(shapes.BREAKS[shape]), records.times
    if not count or shape == "step" or len(times) < 10:
        return np.zeros(len(shapes.COEFFICIENTS[shape]))
    rough = within(records.series, scale.rough) if records.site_trends else scale.rough
    y, inner = means_by(records.moment, rough), len(times) - 4
    # Each slope spans three steps or more, so that no single record can make it steep.
    spacing = max(3 if count == 2 else 1, inner // SEARCHED[count])
    tried = np.array(list(itertools.combinations(times[inner:2:-spacing][::-1], count)))
    some = slice(None, None, -(-len(times) // 1000))
    design = np.stack(shapes.basis(shape, times[some], list(tried.T[..., None]), times[0]), axis=-1)
    design, y = design - design.mean(axis=1, keepdims=True), y[some] - y[some].mean()
    inverse = np.linalg.inv(design.mT @ design)
    slopes = (inverse @ (y @ design)[..., None])[..., 0]
    squares = (y @ y - (slopes * (y @ design)).sum(axis=1)).clip(0)
    best = squares.argmin()
    return abs(slopes[best]) - 2 * np.sqrt(np.diag(inverse[best]) * squares[best] / (len(y) - 4))


def of_trend(records: Records, scale: Scales, shape: str) -> dict[str, Prior]:
    # A step near an end of the record is several times the SD that it causes.
    usual = 2 * scale.within if shape == "step" else scale.per_year
    span = (records.first, records.last)
    steepest = _steepest(records, scale, shape)
    if (
        records.family.counts
        and steepest.any()
        and not means_by(records.moment, records.response).all()
    ):
        # A run of zeros hides a steep rise or fall from every shape that cannot level off there.
        steepest = np.maximum(steepest, _steepest(records, scale, "two_breaks").max())
    widths = WIDE * np.maximum(usual, steepest)
    names = shapes.COEFFICIENTS[shape]
    priors = {name: Prior("normal", (0.0, float(w))) for name, w in zip(names, widths, strict=True)}
    return priors | dict.fromkeys(shapes.BREAKS[shape], Prior("uniform", span, span))


def straight_site_trends(scale: Scales) -> Prior:
    """They seldom differ by much, and with few sites the prior decides."""
    return Prior("exponential", (3 / scale.per_year,), POSITIVE)


def defaults(records: Records) -> dict[str, Prior]:
    scale = scales(records)

    def normal(sd: float) -> Prior:
        return Prior("normal", (0.0, float(WIDE * sd)))

    def half_normal(sd: float) -> Prior:
        return Prior("half_normal", (float(sd),), POSITIVE)

    priors = {"baseline": Prior("normal", (scale.centre, WIDE * scale.overall))}
    priors |= of_trend(records, scale, records.shape)
    for name, column in zip(records.fixed_names[1:], records.fixed.T[1:], strict=True):
        priors[name] = normal(scale.overall / column.std())
    for name, column in zip(records.slope_names, records.slope_covariates.T, strict=True):
        priors[name] = normal(scale.per_year / column.std())
    priors |= records.family.priors(scale.within)
    carried = AUTOCORRELATION if records.breaks else OPEN_AUTOCORRELATION
    if records.autocorrelated:
        priors["autocorrelation"] = carried
    following = half_normal(WIDE * (scale.within if records.shape == "step" else scale.per_year))
    usual = {
        "site_baseline": half_normal(1.5 * scale.overall),
        "site_trend": following if records.sites_follow else straight_site_trends(scale),
        "site_shift": half_normal((records.last - records.first) / 8),
        "group_baseline": half_normal(1.5 * scale.overall),
        "group_trend": half_normal(scale.per_year),
    }
    for name, term in effects.terms(records, records.rows).items():
        width = term.values.std() or 1.0
        priors[term.named("sd")[0]] = usual.get(name, half_normal(scale.within / width))
    return priors | ({"year_autocorrelation": carried} if records.year_effect else {})


def for_records(records: Records, given: Mapping[str, Any] | None) -> dict[str, Prior]:
    sds = [term.named("sd")[0] for term in effects.terms(records, records.rows).values()]
    priors = resolve(defaults(records), given, may_vanish=set(sds) - {"year_sd"})
    for name, prior in priors.items():
        integrated = name in (*records.fixed_names, *records.coefficients, *records.slope_names)
        if integrated and prior.name not in ("normal", "fixed"):
            raise ValueError(
                f"The prior for {name!r} must be a number or 'normal(mean, sd)', because the "
                "change-point model integrates its coefficients out."
            )
        if prior.user and prior.cut and np.ptp(prior.scipy.cdf(prior.cut)) < 1e-9:
            raise ValueError(
                f"The prior {prior} gives {name!r} almost no chance of lying between "
                f"{prior.cut[0]:g} and {prior.cut[1]:g}."
            )
    return priors


def by_shape(records: Records, priors: Mapping[str, Prior]) -> dict[str, dict[str, Prior]]:
    """The priors with which each shape is weighed. A user's own hold wherever they apply."""
    scale, shared = scales(records), dict(priors)
    if records.sites_follow and not priors[records.site_trend_sd].fixed:
        shared["slope_sd"] = straight_site_trends(scale)
    elif records.sites_follow:
        shared["slope_sd"] = priors[records.site_trend_sd]
    one_series = len(records.times) == len(records.time) and not (records.network or records.groups)
    if one_series and not (records.year_effect or records.spec["gradient"]):
        # Even if the model has none, so that a run of high years does not pass for a trend.
        shared["autocorrelation"] = OPEN_AUTOCORRELATION
    shared |= {
        n: OPEN_AUTOCORRELATION for n in ("autocorrelation", "year_autocorrelation") if n in shared
    }
    given = {name: prior for name, prior in priors.items() if prior.user}
    return {shape: shared | of_trend(records, scale, shape) | given for shape in shapes.PRIOR}


def narrowing(priors: Mapping[str, Prior], values: Mapping[str, Array]) -> Array | float:
    """The log ratio of the usual prior on autocorrelation to the open one, at these values.

    The shapes' probabilities take the usual one. Under the other, a steep rise and fall can pass
    for a run of high years.
    """
    return sum(
        AUTOCORRELATION.scipy.logpdf(value) - OPEN_AUTOCORRELATION.scipy.logpdf(value)
        for name, value in values.items()
        if priors[name] is OPEN_AUTOCORRELATION
    )
