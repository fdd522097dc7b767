"""Survival and recapture, by occasion and group."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ecobayes.formula import design
from ecobayes.formula.expressions import is_factor
from ecobayes.maths import Array
from ecobayes.messages import choose
from ecobayes.models.detection.histories import NEVER
from ecobayes.models.survival.inputs import AGES
from ecobayes.models.survival.records import Records
from ecobayes.results import summaries
from ecobayes.results.fit import Fit

SURVIVAL, RECAPTURE, PRODUCT = "survival", "recapture", "survival * recapture"
MARKED = "marked"
VALUES, LEAST_DRAWS = 8_000_000, 250
MOST_GROUPS = 12
UNSEEN = 1e-9  # the weight of an animal that may be dead, beside one that was just released


@dataclass(frozen=True)
class Occasions:
    by: list[str]
    labels: pd.DataFrame  # `parameter`, the `by` columns, `start` and `end` (as occasions' places)
    draws: Array  # (sample, row)


def _animals(model: Records) -> tuple[pd.DataFrame, list[str]]:
    """The formulas' columns that belong to the animal, and the table's default `by`."""
    found, default = pd.DataFrame(index=range(len(model.caught))), []
    for part, rows in model.rows.items():
        fixed = design.needed(model.spec["parts"][part]["coding"], rows.columns)
        for name in rows.columns.intersection([*model.spec["of_animals"], "cohort"]):
            column = rows[name].groupby(model.places(part) // len(model.times)).first()
            if name in model.spec["parts"][part]["logical"]:
                column = column.astype(bool)
            if name not in found:
                found[name] = column
                labelled = is_factor(column) or column.nunique() == 2
                default += [name] * (name in fixed and labelled and name != "cohort")
    sizes = np.cumprod([found[name].nunique() for name in default])
    ages = {*AGES} - {*model.spec["of_animals"]}
    aged = any(ages & set(rows.columns) for rows in model.rows.values())
    return found, default[: max(1, int((sizes <= MOST_GROUPS).sum()))] + [MARKED] * aged


def by_occasion(model: Records, fit: Fit, by: Any = None) -> Occasions:
    """Each probability is the mean over the group's animals released at the interval's start."""
    animals, default = _animals(model)
    asked = default if by is None else [by] if isinstance(by, str) else list(by or ())
    names = [choose("by", name, [*animals, MARKED, "since_marking"]) for name in asked]
    kinds, counts = model.histories.distinct()
    histories, times, surveys = model.histories.take(kinds), model.times, model.surveys
    caught, first = model.caught[kinds], model.marking[kinds].argmax(axis=1)
    unit, step = np.nonzero(histories.stay[:, surveys[1:]] != NEVER)
    start, end = surveys[step], surveys[step + 1]
    rows = animals.iloc[kinds[unit]].reset_index(drop=True).assign(start=start, end=end)
    rows[MARKED] = pd.Categorical.from_codes(
        1 * (start > first[unit]), pd.Index(["newly", "earlier"])
    )
    rows["since_marking"] = (times[start] - times[first[unit]]).round(9)
    groups = rows.groupby([*names, "start", "end"], observed=True, dropna=False)
    labels, group = groups.size().index.to_frame(index=False), groups.ngroup().to_numpy()
    weight = counts[unit] * np.where(caught[unit, start], 1, UNSEEN)
    looked = (histories.detection[unit, end, 0] != NEVER) + UNSEEN**2

    def averager(weights: Array) -> sparse.csr_array:
        shares = weights / np.bincount(group, weights)[group]
        return sparse.csr_array(
            (shares, (group, step * len(kinds) + unit)),
            (len(labels), (len(surveys) - 1) * len(kinds)),
        )

    over_all, over_looked, blocks = averager(weight), averager(weight * looked), []
    lookup = summaries.lookup(fit, max(LEAST_DRAWS, VALUES // histories.seen.size))
    for _, stay, p in model.chances(lookup, fit.rng(), histories):
        phi = np.array(
            [stay[..., a + 1 : b + 1].prod(axis=-1).T for a, b in itertools.pairwise(surveys)]
        )
        phi, p = (each.reshape(-1, len(stay)) for each in (phi, p[:, :, surveys[1:], 0].T))
        blocks.append(np.vstack([over_all @ phi, over_looked @ p, over_looked @ (phi * p)]).T)
    draws = np.vstack(blocks)
    draws[:, : len(labels)] **= 1 / (times[labels["end"]] - times[labels["start"]])
    merged = (labels["end"] == surveys[-1]).to_numpy() & model.spec["last_is_product"]
    surveyed = np.bincount(group, looked) > 0.5
    known = np.r_[~merged, ~merged & surveyed, merged & surveyed]
    table = pd.concat([labels] * 3, keys=[SURVIVAL, RECAPTURE, PRODUCT], names=["parameter", None])
    return Occasions(names, table.reset_index(0)[known].reset_index(drop=True), draws[:, known])


def occasions(model: Records, fit: Fit, prob: float, by: Any = None) -> pd.DataFrame:
    """Survival for each unit of time from `start` to `end`, and recapture at `end`."""
    found, named = by_occasion(model, fit, by), pd.Series(model.spec["labels"])
    table = found.labels.astype(dict.fromkeys(found.by, object))
    table["interval"] = model.times[table["end"]] - model.times[table["start"]]
    for name in ("start", "end"):
        table[name] = named[table[name]].to_numpy()
    return pd.concat([table.infer_objects(), summaries.intervals(found.draws, prob)], axis=1)
