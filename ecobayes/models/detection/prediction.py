"""A part's probability at fitted or new rows."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ecobayes.formula import design, reading
from ecobayes.maths import Array, maths
from ecobayes.messages import warn
from ecobayes.models.detection import calendar
from ecobayes.models.detection.records import DetectionModel
from ecobayes.results.averaging import Averaged
from ecobayes.tables import dates, values
from ecobayes.tables.columns import has, named_column
from ecobayes.terms.term import AtRows, Lookup


def read(
    model: DetectionModel, part: str, table: pd.DataFrame, supplied: Collection[str] = ()
) -> pd.DataFrame:
    """New rows, cleaned as the part's own were. They need not have the columns `supplied` later."""
    spec, table = model.spec["parts"][part], table.copy(deep=False)
    for name, start in model.spec["field_years"].items():
        if has(table, name) and not values.is_numeric(
            table[source := named_column(table, name, name)]
        ):
            table[source] = calendar.field_day(dates.dates(table[source]), start)
    needed = [n for n in design.needed(spec["coding"], spec["sources"]) if n not in supplied]
    rows = reading.read_new(table, spec, needed)
    design.warn_beyond(rows, spec["coding"])
    if (unknowable := design.unknowable(rows, spec["coding"])).any():
        warn(f"No fitted row is like {values.rows(unknowable)}, so its prediction is missing.")
    return rows


def chance(
    model: DetectionModel,
    part: str,
    rows: pd.DataFrame,
    groups: str,
    lookup: Lookup,
    rng: np.random.Generator,
) -> AtRows:
    predictor = model.predictor_at(part, rows, typical=groups != "given")
    unknown = (predictor.design[:, np.isin(predictor.names, model.confounded)] == 1).any(axis=1)
    predictor = replace(predictor, offset=np.where(unknown, np.nan, predictor.offset))
    linear, inverse = predictor.draws(lookup, rng), maths().sigmoid
    if groups != "average":
        return lambda some: inverse(linear(some))
    fitted, everywhere = model.predictors[part].random, np.ones(len(rows), bool)
    averaged = Averaged(fitted, predictor.random, everywhere, "logit", lookup, rng)
    return lambda some: averaged.mean(inverse, linear(some), some)


def on_scale(
    chance: AtRows, scale: str, noise: bool, rng: np.random.Generator, rows: slice
) -> Array:
    """The probability, its logit, or with `noise` whether it happens."""
    found = chance(rows)
    if noise:
        return np.where(np.isnan(found), np.nan, rng.random(found.shape) < found)
    return maths().logit(found.clip(1e-300, 1 - 1e-16)) if scale == "link" else found
