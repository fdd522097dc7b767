"""The groups that `Fit.with_predictive` adds."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import choose, count, within_limit
from ecobayes.names import SAMPLE, stored
from ecobayes.results.summaries import blocks, intervals_in_blocks
from ecobayes.sampling.plain import quietly

if TYPE_CHECKING:
    import pymc as pm

MOST_VALUES = 200_000_000
PRIOR_DRAWS = 500


def refuse_large(fit: xr.DataTree, rows: int) -> None:
    sizes = fit["posterior"].sizes
    if (excess := rows * sizes["chain"] * sizes["draw"] / MOST_VALUES) > 1:
        raise ValueError(
            f"Every draw for {count(rows, 'row')} would not fit in memory. Thin the fit first: "
            f"fit.sel(draw=slice(None, None, {int(excess) + 1})).with_predictive()."
        )


def prediction_options(groups: str, scale: str, noise: bool) -> None:
    choose("groups", groups, ("given", "typical", "average"))
    if choose("scale", scale, ("response", "link")) == "link" and noise:
        raise ValueError("noise=True predicts observations, which have no scale='link'.")


def predicted(
    block: Callable[[slice], Array],
    index: pd.Index,
    samples: int,
    prob: float,
    draws: bool,
    groups: str = "given",
) -> Any:
    """What `Fit.predict` returns, from (sample, row) draws of any block of the rows."""
    if not draws:
        table = intervals_in_blocks(block, len(index), samples, prob)
        # An average over few groups is skewed, and its mean unsteady.
        columns = ["mean", "sd", "lower", "upper", *["median"] * (groups == "average")]
        return table[columns].set_axis(index)
    advice = "Predict fewer rows at a time."
    within_limit(len(index) * samples, MOST_VALUES, "draws for these rows", advice)
    return np.hstack([block(rows) for rows in blocks(len(index), samples)])


def observed_name(response: str, taken: Collection[str]) -> str:
    """The response's name in the PyMC model and in these groups, beside the parameters `taken`."""
    clash = response in (*SAMPLE, "row", *taken) or response.endswith(":")
    return "response" if clash else stored(response)


def by_row(
    fit: xr.DataTree, name: str, observed: Array, log_likelihood: Array, replicated: Array
) -> dict[str, xr.Dataset]:
    """From (sample, row) draws, for a model with one observation in each row."""
    sample = {dim: fit["posterior"].coords[dim].values for dim in SAMPLE}
    rows = {"row": np.arange(len(observed))}

    def by_draw(values: Array) -> xr.Dataset:
        shaped = values.reshape(*map(len, sample.values()), -1)
        return xr.Dataset({name: ((*SAMPLE, "row"), shaped)}, sample | rows)

    return {
        "observed_data": xr.Dataset({name: ("row", observed)}, rows),
        "log_likelihood": by_draw(log_likelihood),
        "posterior_predictive": by_draw(replicated),
    }


def from_prior(
    model: "pm.Model", parameters: Collection[Any], rng: np.random.Generator
) -> dict[str, xr.Dataset]:
    """PyMC's own draws of these parameters, and of the data, from the prior."""
    import pymc as pm

    names = [*parameters, *(variable.name for variable in model.observed_RVs)]
    with np.errstate(all="ignore"), quietly():  # a wide prior can overflow
        drawn = pm.sample_prior_predictive(
            PRIOR_DRAWS, model, names, rng, compile_kwargs={"mode": "FAST_COMPILE"}
        )
    return {name: drawn[name].to_dataset().drop_attrs() for name in ("prior", "prior_predictive")}
