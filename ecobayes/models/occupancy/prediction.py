"""Occupancy at new sites in a later season."""

from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.models.detection import prediction
from ecobayes.models.occupancy.records import Records
from ecobayes.tables import values
from ecobayes.terms.term import AtRows


def in_season(model: Records, table: pd.DataFrame, column: str, *how: Any) -> AtRows:
    """Each row is carried forward from the first season to its own, with its covariates held.

    A covariate of the season itself takes the values that it had.
    """
    seasons = model.labels["season"]
    season, _ = values.look_up(table[column], seasons)
    cause = f"but the fit's seasons run from {seasons[0]} to {seasons[-1]}."
    values.refuse(table[column], pd.Series(season >= len(seasons), table.index), cause)
    first = prediction.chance(model, "occupancy", _rows(model, "occupancy", table, 1), *how)
    steps = len(seasons) - 1
    gamma, epsilon = (
        prediction.chance(model, part, _rows(model, part, table, steps), *how)
        for part in ("colonisation", "extinction")
    )

    def at(some: slice) -> Array:
        rows, psi = np.arange(len(table))[some], first(some)
        for step in range(season[rows].max(initial=0)):
            gain, loss = gamma(rows * steps + step), epsilon(rows * steps + step)
            psi = np.where(step < season[rows], psi * (1 - loss) + (1 - psi) * gain, psi)
        return np.where(season[rows] < 0, np.nan, psi)

    return at


def _rows(model: Records, part: str, table: pd.DataFrame, steps: int) -> pd.DataFrame:
    """Each of the table's rows in each of the first seasons."""
    fitted = model.rows[part]
    by_step = fitted.groupby(np.arange(len(fitted)) % steps).nunique()
    of_seasons = [name for name in fitted if (by_step[name] == 1).all()]
    rows = prediction.read(model, part, table, of_seasons)
    rows = rows.iloc[np.arange(len(table)).repeat(steps)].reset_index(drop=True)
    as_fitted = fitted[of_seasons].iloc[np.tile(np.arange(steps), len(table))]
    return rows.assign(**{name: as_fitted[name].array for name in of_seasons})
