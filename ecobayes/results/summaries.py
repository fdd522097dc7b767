"""Draws in, tables out."""

import itertools
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.names import SAMPLE, shown, stored
from ecobayes.sampling.diagnostics import mixing
from ecobayes.terms.term import Lookup

BLOCK_VALUES = 2_000_000


def scalars(draws: Mapping[str, Array]) -> xr.Dataset:
    """A group of single parameters, each by chain and draw."""
    return xr.Dataset({stored(name): (SAMPLE, values) for name, values in draws.items()})


def pooled(fit: Mapping[str, Any], name: str) -> Array:
    """A variable from `posterior` or `group_effects`, with its chains laid end to end."""
    group = "posterior" if stored(name) in fit["posterior"].data_vars else "group_effects"
    variable = fit[group].variables[stored(name)]
    rest = [size for dim, size in variable.sizes.items() if dim not in SAMPLE]
    samples = int(np.prod([variable.sizes.get(dim, 1) for dim in SAMPLE]))
    return variable.transpose(*SAMPLE, ..., missing_dims="ignore").values.reshape(samples, *rest)


def lookup(fit: Mapping[str, Any], about: int | None = None) -> Lookup:
    """The fit's draws by name: all of them, or an evenly spaced `about`."""
    if about is None:
        return partial(pooled, fit)

    def thinned(name: str) -> Array:
        draws = pooled(fit, name)
        return draws[:: max(1, len(draws) // about)]

    return thinned


def intervals(draws: Array, prob: float) -> pd.DataFrame:
    """Mean, sd, lower, median and upper of each column of (sample, column) draws."""
    # Sorting is vectorised, and several times quicker here than np.quantile.
    ordered = np.sort(np.ascontiguousarray(draws.T, dtype=float), axis=1)
    place = np.array([(1 - prob) / 2, 0.5, (1 + prob) / 2]) * (len(draws) - 1)
    below, above = ordered[:, np.floor(place).astype(int)], ordered[:, np.ceil(place).astype(int)]
    lower, median, upper = (below + (place % 1) * (above - below)).T
    spread = {"mean": ordered.mean(axis=1), "sd": ordered.std(axis=1, ddof=1)}
    return pd.DataFrame(spread | {"lower": lower, "median": median, "upper": upper})


def intervals_in_blocks(
    draws_for: Callable[[slice], Array], rows: int, samples: int, prob: float
) -> pd.DataFrame:
    """`intervals` for more rows than memory could hold the draws of."""
    tables = [intervals(draws_for(block), prob) for block in blocks(rows, samples)]
    return pd.concat(tables, ignore_index=True)


def blocks(rows: int, samples: int) -> list[slice]:
    """The rows, as many at a time as have draws that fit in memory."""
    step = max(1, BLOCK_VALUES // samples)
    return [slice(first, first + step) for first in range(0, max(rows, 1), step)]


def estimates(name: str, draws: Array, prob: float) -> dict[str, Any]:
    """Columns `name`, `name_lower` and `name_upper` of a wide table."""
    table = intervals(draws, prob)
    return {name: table["mean"], f"{name}_lower": table["lower"], f"{name}_upper": table["upper"]}


def parameters(fit: xr.DataTree, prob: float) -> pd.DataFrame:
    """One row for each value in the posterior, with its coordinates as labels."""
    tables = []
    for name, variable in fit.children["posterior"].to_dataset().data_vars.items():
        draws = variable.values.reshape(*variable.shape[:2], -1)
        table = intervals(draws.reshape(-1, draws.shape[2]), prob)
        table["ess"], table["r_hat"] = mixing(draws)
        table.insert(0, "parameter", shown(name))
        if variable.ndim > 2:
            one = variable.isel(chain=0, draw=0, drop=True)
            labels = one.to_dataframe("value").reset_index().drop(columns="value")
            table = pd.concat([labels, table], axis=1)
        tables.append(table)
    result = pd.concat(tables, ignore_index=True)
    last = ["parameter", "mean", "sd", "lower", "median", "upper", "ess", "r_hat"]
    return result[[column for column in result if column not in last] + last]


def wide(fit: xr.DataTree) -> pd.DataFrame:
    """A column for each value in the posterior, named like 'departure[Bathurst 2014]'."""
    posterior = fit.children["posterior"].to_dataset()
    chain, iteration = 1 + np.indices([posterior.sizes[dim] for dim in SAMPLE]).reshape(2, -1)
    columns = {".chain": chain, ".iteration": iteration, ".draw": 1 + np.arange(chain.size)}
    for name, variable in posterior.items():
        labels = itertools.product(*(map(str, variable[dim].values) for dim in variable.dims[2:]))
        for label, draws in zip(labels, variable.values.reshape(chain.size, -1).T, strict=True):
            columns[shown(name) + f"[{','.join(label)}]" * bool(label)] = draws
    return pd.DataFrame(columns)
