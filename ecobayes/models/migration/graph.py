"""The PyMC model of all herd-years' timing. Each animal's dates are summed out."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ecobayes.maths import Array, Tensor
from ecobayes.models.migration import bins, predictors
from ecobayes.models.migration.records import Records
from ecobayes.models.migration.timing import Timing
from ecobayes.names import stored


def build(model: Records) -> None:
    graph, seasons = pm.modelcontext(None), predictors.dated(model)
    priors = predictors.with_held(model)
    if seasons:
        graph.add_coords({"herd_year": model.herd_years["herd_year"].tolist()})
        of_tracks, of_herd_years = [], []
        for season in seasons:
            rows, n = season.tracks_then_herd_years(), len(season.tracks)
            timing = Timing.of(
                [pt.as_tensor(each.declare(priors)) for each in season.predictors(rows)]
            )
            of_tracks.append(timing.take(slice(n)))
            of_herd_years.append(timing.take(slice(n, None)))
        reported = predictors.reported(seasons, of_herd_years, lambda name: graph[stored(name)])
        for name, value in reported.items():
            if stored(name) not in graph.named_vars:
                pm.Deterministic(stored(name), value, dims="herd_year" if value.ndim else None)
        _observe_dates(model, Timing(*map(pt.concatenate, zip(*of_tracks, strict=True))))
    if shares := predictors.shares(model):
        logit = pt.concatenate([predictor.declare(priors) for predictor, _ in shares])
        counts = predictors.share_counts(model, shares)
        graph.add_coords({"animal_year": np.arange(len(counts["judged"]))})
        pm.Binomial(
            "migrant",
            counts["judged"],
            logit_p=logit,
            observed=counts["migrant"],
            dims="animal_year",
        )


def _observe_dates(model: Records, timing: Timing) -> None:
    """What is observed of a track is its departure and duration, as vaguely as it shows them."""
    tracks = model.informative
    pm.modelcontext(None).add_coords({"track": tracks.index, "date": ["departure", "duration"]})
    seen = predictors.rough_dates(model)
    pm.CustomDist(
        "dates",
        *timing,
        logp=partial(_logp, model.normals, seen),
        random=_draw,
        signature="(),(),(),(),(),()->(2)",
        observed=seen,
        dims=("track", "date"),
    )


def _logp(normals: Mapping[str, Array], seen: Array, dates: Tensor, *timing: Tensor) -> Tensor:
    """The track's evidence is centred on `dates`, and summed against the herd's distribution."""
    late, long = dates[:, 0] - seen[:, 0], dates[:, 1] ** (1 / 3) - seen[:, 1] ** (1 / 3)
    centred = {
        "departure": normals["departure"] + late[normals["track"]],
        "root": normals["root"] + long[normals["track"]],
    }
    each = bins.likelihoods({**normals, **centred}, Timing(*timing).take(normals["track"]))
    total = pt.as_tensor(normals["stay"])[normals["track"]].inc(each)
    return pt.log(total + bins.LEAST_LIKELIHOOD)


def _draw(*timing: Array, rng: np.random.Generator, size: tuple[int, ...] | None) -> Array:
    shape = size or np.broadcast_shapes(*map(np.shape, timing))
    dates = Timing(*(np.broadcast_to(value, shape) for value in timing)).draw(rng)
    return np.stack([dates["departure"], dates["duration"]], axis=-1)
