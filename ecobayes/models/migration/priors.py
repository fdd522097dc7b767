"""Default priors, scaled by rough estimates from the tracks alone."""

import math

import numpy as np

from ecobayes.models.migration import predictors
from ecobayes.models.migration.predictors import SHARE, SHIFTED, Season
from ecobayes.models.migration.records import USUAL_CV, USUAL_SD, Records
from ecobayes.models.migration.timing import QUANTITIES
from ecobayes.priors import POSITIVE, Prior
from ecobayes.terms.term import spread

# Medians of each level's SD: in days for departure, and as a proportion for duration.
LEVEL_SDS = {"herd": (10, 0.3), "year": (4, 0.1), "herd_year": (2, 0.1)}


def defaults(model: Records) -> dict[str, Prior]:
    priors = {k: v for season in predictors.dated(model) for k, v in _of_dates(season).items()}
    for predictor, _ in predictors.shares(model):
        mean, *effects = predictor.names
        priors[mean] = Prior("beta", (1.0, 1.0), (0.0, 1.0))
        for name, column in zip(effects, predictor.design.T[1:], strict=True):
            priors[name] = Prior("normal", (0.0, _two_digits(1.5 / spread(column))))
        for grouping in predictor.groupings:
            (name,) = grouping.named("sd")
            # Most animals keep one strategy, which would draw a heavier tail out without limit.
            scale = 1.5 if name.endswith(f"animal_sd:{SHARE}") else 1.0
            priors[name] = Prior("half_normal", (scale,), POSITIVE)
    return priors


def _of_dates(season: Season) -> dict[str, Prior]:
    rough = season.model.rough.loc[season.herd_years.index]
    departure, apart = rough["departure"].mean(), rough["departure"].std(ddof=0)
    logs = np.log(rough["duration"])
    duration = math.exp(logs.mean())
    # A trip that is short beside the spread of departures has few days to make up.
    room = min(1.0, duration / rough["departure_sd"].median())
    means = (
        Prior("normal", (float(round(departure)), float(round(30 + 2 * apart)))),
        _lognormal(duration, round(1 + logs.std(ddof=0), 1)),
        _lognormal(USUAL_SD, 0.9),
        _lognormal(USUAL_CV, 0.9),
        Prior("normal", (_two_digits(0.3 * room), _two_digits(0.6 * room))),
    )
    priors = dict(zip(map(season.mean_name, QUANTITIES), means, strict=True))
    # With one end of the trip unseen, no duration is reported. Hold what the tracks cannot show.
    for date, name, value in (
        ("arrival", "duration_cv", USUAL_CV),
        ("departure", "duration", _two_digits(duration)),
    ):
        if not season.tracks[f"{date}_seen"].any():
            priors[season.mean_name(name)] = Prior("fixed", (value,), POSITIVE)
            priors[season.mean_name("compensation")] = Prior("fixed", (0.0,))
    scales = season.rows().covariates.std(axis=0)[list(season.covariates.values())]
    for quantity, days in zip(SHIFTED, (15 + apart, max(duration / 2, 5)), strict=True):
        for name, scale in zip(season.effect_names(quantity), scales, strict=True):
            priors[name] = Prior("normal", (0.0, _two_digits(days / scale)))
    for level in season.levels:
        names = [predictors.sd_name(season.prefix, level, quantity) for quantity in SHIFTED]
        if level == "animal":
            priors |= dict.fromkeys(names, Prior("half_normal", (1.25,), POSITIVE))
        else:
            days, share = LEVEL_SDS[level]
            medians = max(days, apart * (level == "herd")), share
            priors |= {name: _lognormal(m, 0.8) for name, m in zip(names, medians, strict=True)}
    return priors


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")


def _lognormal(median: float, sd: float) -> Prior:
    return Prior("lognormal", (round(math.log(median), 2), float(sd)), POSITIVE)
