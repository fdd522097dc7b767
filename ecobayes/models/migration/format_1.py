"""A fit saved in format 1 is today's model with one season, and with nothing correlated."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from ecobayes.maths import Array
from ecobayes.models.migration.timing import QUANTITIES, Timing
from ecobayes.models.migration.tracks import seasons
from ecobayes.priors import Prior
from ecobayes.results.summaries import pooled
from ecobayes.terms.term import Lookup


def upgraded(recipe: Mapping[str, Any], data: xr.Dataset) -> tuple[dict[str, Any], xr.Dataset]:
    spec, priors = recipe["spec"], dict(recipe["priors"])
    spec = spec | {"seasons": [None], "windows": [spec["windows"]], "independent": True}
    for prefix in ("", "mean_"):
        if f"{prefix}departure" in priors:
            priors[f"{prefix}compensation"] = asdict(Prior("fixed", (0.0,)))
    by_group, track = data["covariates"].values, data["position_track"].values
    by_group = np.vstack([by_group, np.full(by_group.shape[1], np.nan)])
    first = seasons.new_year(data["track_year"].values[track]).astype(np.int32)
    date = first + data["position_day"].values - 1
    herd, animal = (data[f"track_{name}"].values[track] for name in ("herd", "animal"))
    order = np.lexsort([date, animal, herd])
    data = data.drop_vars("covariates").rename(cells="bins", cell_track="bin_track", cell="bin")
    data = data.assign(
        track_season=0 * data["track_herd"],
        track_covariates=(("track", "covariate"), by_group[data["track_group"].values]),
        day_herd=("day", herd[order]),
        day_animal=("day", animal[order]),
        day_date=("day", date[order]),
        day_degrees=(("day", "axis"), data["position_degrees"].values[order]),
        day_reason=("day", np.zeros(len(order), np.int8)),
    )
    return {**recipe, "spec": spec, "priors": priors}, data


def lookup(fit: Mapping[str, Any]) -> Lookup:
    """Its draws under today's names."""

    def draws(name: str) -> Array:
        if name == "arrival_sd":
            return np.hypot(draws("departure_sd"), draws("duration_sd"))
        if name.endswith("compensation"):
            return np.zeros_like(draws(name.replace("compensation", "departure")))
        if effect := re.fullmatch(r"(\w+_effect):(\w+)", name):
            return pooled(fit, effect[1])[..., QUANTITIES.index(effect[2])]
        return pooled(fit, name)

    return draws


def with_covariates(shifted: Timing, at_means: Timing, mean_duration: Array) -> Timing:
    """Covariates then multiplied a duration, by so many days at the overall mean."""
    times = np.exp((shifted.duration - at_means.duration) / mean_duration[:, None])
    duration = times * at_means.duration
    return shifted._replace(duration=duration, usual_duration=duration)
