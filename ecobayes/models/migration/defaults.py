"""Rough estimates from the tracks alone, which scale the priors and start the sampler."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from ecobayes.maths import Array
from ecobayes.models.migration import layout
from ecobayes.models.migration.timing import QUANTITIES, SHIFTED
from ecobayes.priors import POSITIVE, Prior
from ecobayes.tables import covariates

USUAL_SD, USUAL_CV = 7.0, 0.4
# Medians of each level's SD: in days for departure, and as a proportion for duration.
LEVEL_SDS = {"herd": (10, 0.3), "year": (4, 0.1), "herd_year": (2, 0.1)}


def rough(data: xr.Dataset, spec: Mapping[str, Any]) -> dict[str, Array]:
    """By group: `estimate` on the scale of the effects; and for departure and log duration, the
    animals `seen` and the `error` variance of one animal's value.
    """
    tracks = layout.tracks(data, spec).query("group >= 0")
    tracks["duration"] = np.maximum(tracks["arrival"] - tracks["departure"], 0.5)
    usual = tracks["duration"].mean() if tracks["duration"].count() else 10.0
    by_group = tracks.groupby("group")
    n = by_group[["departure", "duration"]].count().to_numpy()
    duration = by_group["duration"].mean().fillna(usual)
    departure = by_group["departure"].mean().fillna(by_group["arrival"].mean() - duration)
    spreads = np.column_stack([by_group["departure"].std(), by_group["duration"].std() / duration])
    # Few animals say little about a spread, so lean on that of all herd-years.
    free = np.maximum(n - 1, 0)
    squares = free * np.nan_to_num(spreads) ** 2
    overall = (squares.sum(axis=0) + np.square([USUAL_SD, USUAL_CV])) / (free.sum(axis=0) + 1)
    own = np.sqrt((squares + overall) / (free + 1))
    error = (by_group["variance"].mean().to_numpy()[:, None] + 1 / 12) * [1, 2]
    error[:, 1] /= duration**2
    estimate = np.column_stack([departure, np.log(duration), np.log(own)])
    return {"estimate": estimate, "seen": n.astype(float), "error": error}


def _lognormal(median: float, sd: float) -> Prior:
    return Prior("lognormal", (round(math.log(median), 2), sd), POSITIVE)


def default_priors(data: xr.Dataset, spec: Mapping[str, Any]) -> dict[str, Prior]:
    if not data.sizes["group"]:
        return {"share_migrating": Prior("beta", (1.0, 1.0), (0.0, 1.0))}
    estimate = rough(data, spec)["estimate"]
    departure, apart = estimate[:, 0].mean(), estimate[:, 0].std()
    duration = math.exp(estimate[:, 1].mean())
    means = (
        Prior("normal", (float(round(departure)), float(round(30 + 2 * apart)))),
        _lognormal(duration, round(1 + estimate[:, 1].std(), 1)),
        _lognormal(USUAL_SD, 0.9),
        _lognormal(USUAL_CV, 0.7),
    )
    if not (levels := layout.levels(data, spec)):
        return dict(zip(QUANTITIES, means, strict=True))
    priors = {f"mean_{quantity}": prior for quantity, prior in zip(QUANTITIES, means, strict=True)}
    labels, scales = covariates.names(spec["covariates"]), data["covariates"].values.std(axis=0)
    for quantity, days in (("departure", 15 + apart), ("duration", duration / 2)):
        for label, scale in zip(labels, scales, strict=True):
            priors[f"{quantity}:{label}"] = Prior("normal", (0.0, float(f"{days / scale:.2g}")))
    for level in levels:
        for quantity, median in zip(SHIFTED, LEVEL_SDS[level], strict=True):
            wide = level == "herd" and quantity == "departure"
            priors[f"{level}_sd:{quantity}"] = _lognormal(max(median, apart * wide), 0.8)
    return priors
