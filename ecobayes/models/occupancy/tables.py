"""An occupancy fit's tables. In each, `mean` to `upper` describe what the table is about."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.models.occupancy import states
from ecobayes.models.occupancy.community import SPECIES
from ecobayes.models.occupancy.records import Records
from ecobayes.results.fit import Fit
from ecobayes.results.summaries import estimates, intervals, pooled


def _table(
    model: Records,
    keys: Sequence[str],
    counts: dict[str, Array],
    main: Array,
    prob: float,
    **others: Array,
) -> pd.DataFrame:
    """A row for each combination of the `keys` that the model has."""
    labels = pd.MultiIndex.from_product([model.labels[key] for key in keys], names=keys)
    named = [key for key in keys if len(model.labels[key]) > 1]
    table = labels.to_frame(index=False)[named].assign(**{k: v.ravel() for k, v in counts.items()})
    table = pd.concat([table, intervals(main.reshape(len(main), -1), prob)], axis=1)
    for name, draws in others.items():
        table = table.assign(**estimates(name, draws.reshape(len(draws), -1), prob))
    return table


def sites(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """The probability that each site was occupied, given its visits; and `expected`, without."""
    drawn = states.draw(model, fit)
    counts = {"visits": model.visits, "detections": model.detections}
    table = _table(model, list(model.labels), counts, drawn.chance, prob, expected=drawn.expected)
    hazard = pd.Series(np.median(drawn.hazard, axis=0).ravel(), dtype=float)
    return table.assign(visits_needed=(-np.log1p(-states.SURE) / hazard[hazard > 0]).clip(1))


def _seen(model: Records) -> dict[str, Array]:
    """By species and season."""
    surveyed, seen = (model.visits > 0).sum(axis=0), (model.detections > 0).sum(axis=0)
    share = seen / np.where(surveyed, surveyed, np.nan)
    return {"sites_surveyed": surveyed, "sites_seen": seen, "share_seen": share}


def turnover(occupied: Array) -> Array:
    """The share of occupied sites that were empty the season before."""
    now, before = occupied[..., 1:], occupied[..., :-1]
    return (now & ~before).sum(axis=1) / now.sum(axis=1).clip(1)


def seasons(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """The share of the sites that were occupied, and the changes since the season before."""
    drawn = states.draw(model, fit)
    others = {"expected": drawn.expected.mean(axis=1, dtype=float)}
    if model.is_dynamic:
        changes = {"colonisation": drawn.colonisation, "extinction": drawn.extinction}
        for name, draws in ({"turnover": turnover(drawn.occupied)} | changes).items():
            others[name] = np.pad(draws, [(0, 0), (0, 0), (1, 0)], constant_values=np.nan)
    share = drawn.occupied.mean(axis=1)
    return _table(model, [SPECIES, "season"], _seen(model), share, prob, **others)


def detection(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """The chance that a visit detects a species that is there, and the visits that make it 95%."""
    drawn = states.draw(model, fit)
    others = {"any_visit": drawn.found, "visits_needed": drawn.visits_needed}
    return _table(model, [SPECIES], {}, drawn.detection, prob, **others)


def species(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """The share of the sites that each species occupies, averaged over any seasons."""
    drawn, counts = states.draw(model, fit), _seen(model)
    seen = {
        "sites_seen": model.detections.any(axis=2).sum(axis=0),
        "share_seen": counts["sites_seen"].sum(axis=1) / counts["sites_surveyed"].sum(1).clip(1),
    }
    others = {"detection": drawn.detection, "visits_needed": drawn.visits_needed}
    return _table(model, [SPECIES], seen, drawn.occupied.mean(axis=(1, 3)), prob, **others)


def richness(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """How many of the table's species were at each site."""
    seen = {"species_seen": (model.detections > 0).sum(axis=1)}
    return _table(model, ["site", "season"], seen, states.draw(model, fit).occupied.sum(2), prob)


def coefficients(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """Each species' own coefficients: the community's, plus its departures."""
    tables = []
    for part, predictor in model.predictors.items():
        learnt = model.spec["parts"][part]["community"]
        varying = [g for g in predictor.groupings if g.name == SPECIES]
        departures = [pooled(fit, name) for g in varying for name in g.named("effect")]
        for name, weights in zip(predictor.names, learnt["basis"], strict=True):
            draws = np.tile(pooled(fit, name)[:, None], model.shape[1])
            draws += sum(w * d for w, d in zip(weights, departures, strict=True))
            labels: dict[str, Any] = {SPECIES: model.labels[SPECIES], "parameter": name}
            tables.append(pd.concat([pd.DataFrame(labels), intervals(draws, prob)], axis=1))
    return pd.concat(tables, ignore_index=True)


def locations(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """The table of sites, or of their richness, with their coordinates."""
    table = (richness if model.is_community else sites)(model, fit, prob)
    for i, name in enumerate(model.spec["axes"]):
        table.insert(1 + i, name, model.data["location"].values[:, i].repeat(model.shape[2]))
    return table
