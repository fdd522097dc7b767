"""Default priors, scaled to the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecobayes.models.changepoint.mean import SHAPES
from ecobayes.models.changepoint.records import Records
from ecobayes.priors import POSITIVE, Prior, resolve

WIDE = 2.5
AUTOCORRELATION = Prior("normal", (0.0, 0.25), (-1.0, 1.0))


def within_sites(records: Records) -> float:
    """The response's SD about each site's own mean, on the link scale."""
    freedom = len(records.time) - records.sites
    squares = ((records.linked - records.site_means(records.linked)[records.site]) ** 2).sum()
    return float(np.sqrt(squares / freedom)) if freedom >= 3 and squares > 0 else records.spread


def slope(records: Records) -> Prior:
    return Prior("normal", (0.0, WIDE * within_sites(records) / float(records.time.std(ddof=1))))


def _defaults(records: Records) -> dict[str, Prior]:
    within, per_year = within_sites(records), slope(records).arguments[1] / WIDE
    first, last = map(float, records.times[[0, -1]])

    def normal(sd: float) -> Prior:
        return Prior("normal", (0.0, float(WIDE * sd)))

    def half_normal(sd: float) -> Prior:
        return Prior("half_normal", (float(sd),), POSITIVE)

    priors = {"baseline": Prior("normal", (records.offset, WIDE * records.spread))}
    change = within if records.shape == "step" else per_year
    priors |= dict.fromkeys(SHAPES[records.shape], normal(change))
    if records.has_break:
        priors["changepoint"] = Prior("uniform", (first, last), (first, last))
    for name, column in zip(records.fixed_names[1:], records.fixed.T[1:], strict=True):
        priors[name] = normal(records.spread / column.std())
    for name, column in zip(records.slope_names, records.slope_covariates.T, strict=True):
        priors[name] = normal(per_year / column.std())
    priors |= records.family.priors(within)
    if records.network:
        priors["baseline_sd"] = half_normal(1.5 * records.spread)
        # Sites' straight trends seldom differ by much, and with few sites the prior decides.
        straight = Prior("exponential", (3 / per_year,), POSITIVE)
        following = records.after_break and records.has_break
        priors[records.site_trend_sd] = half_normal(WIDE * change) if following else straight
    elif records.spec["family"] == "gaussian":
        priors["autocorrelation"] = AUTOCORRELATION
    if records.spec["site_changepoints"]:
        priors["changepoint_sd"] = half_normal((last - first) / 8)
    if records.year_effect:
        priors |= {"year_sd": half_normal(within), "year_autocorrelation": AUTOCORRELATION}
    return priors


def coefficient_names(records: Records) -> list[str]:
    return [*records.fixed_names, *SHAPES[records.shape], *records.slope_names]


def for_records(records: Records, given: Mapping[str, Any] | None) -> dict[str, Prior]:
    may_vanish = ("baseline_sd", "changepoint_sd", records.site_trend_sd)
    priors = resolve(_defaults(records), given, may_vanish)
    for name, prior in priors.items():
        if name in coefficient_names(records) and prior.name not in ("normal", "fixed"):
            raise ValueError(
                f"The prior for {name!r} must be a number or 'normal(mean, sd)', because the "
                "change-point model integrates its coefficients out."
            )
        if prior.cut and np.ptp(prior.scipy.cdf(prior.cut)) < 1e-9:
            raise ValueError(
                f"The prior {prior} gives {name!r} almost no chance of lying between "
                f"{prior.cut[0]:g} and {prior.cut[1]:g}."
            )
    return priors
