"""A migration fit's draws, whatever the format that it was saved in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecobayes.maths import Array
from ecobayes.models.migration import format_1, predictors
from ecobayes.models.migration.predictors import Rows, Season
from ecobayes.models.migration.records import Records
from ecobayes.models.migration.timing import DATES, Timing
from ecobayes.results import summaries
from ecobayes.terms.term import Lookup

SHOWN = (*DATES, *(f"{date}_sd" for date in DATES))
OTHERS = ("duration_cv", "compensation")

type Groups = Mapping[str, Any]  # a fit, or its groups before it is assembled


def _is_format_1(fit: Groups) -> bool:
    return "arrival_sd" not in fit["posterior"].data_vars


def lookup(model: Records, fit: Groups, samples: int | None = None) -> Lookup:
    """Any parameter by name: all its draws, or so many evenly spaced."""
    saved = format_1.lookup(fit) if _is_format_1(fit) else summaries.lookup(fit)
    held, total = (
        predictors.held(model),
        fit["posterior"].sizes["chain"] * fit["posterior"].sizes["draw"],
    )
    chosen = slice(None) if samples is None else np.linspace(0, total - 1, samples).astype(int)
    return lambda name: (np.full(total, held[name]) if name in held else saved(name))[chosen]


def herd_years(model: Records, fit: Groups) -> dict[str, Array]:
    """(sample, group) draws of each herd-year's means and spreads."""
    draws = lookup(model, fit) if len(model.herd_years) else lambda name: np.empty((2, 0))
    return {name: draws(name) for name in (*SHOWN, *OTHERS)}


def timing(
    season: Season, fit: Groups, rows: Rows, seed: int, samples: int | None = None
) -> Timing:
    """(sample, row) draws. The seed draws the effects of levels that the fit has not seen."""
    draws = lookup(season.model, fit, samples)
    found = season.timing(rows, draws, np.random.default_rng(seed))
    if not (season.covariates and _is_format_1(fit)):
        return found
    plain = rows._replace(covariates=0 * rows.covariates)
    at_means = season.timing(plain, draws, np.random.default_rng(seed))
    return format_1.with_covariates(found, at_means, draws("mean_duration"))


def of_tracks(model: Records, fit: Groups, samples: int | None = None) -> Timing:
    """(sample, informative track) draws."""
    parts = [timing(s, fit, s.rows(), 0, samples) for s in predictors.dated(model)]
    return Timing(*map(np.hstack, zip(*parts, strict=True)))


def second_stage(fit: Groups, name: str) -> Array:
    """By sample."""
    return fit["second_stage"].variables[name].values
