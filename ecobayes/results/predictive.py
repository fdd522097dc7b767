"""The groups that `Fit.with_predictive` adds, for a model with one observation in each row."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import count
from ecobayes.results.summaries import SAMPLE, scalars, stored

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

MOST_VALUES = 200_000_000
PRIOR_DRAWS = 500


def refuse_large(fit: "Fit", rows: int) -> None:
    sizes = fit["posterior"].sizes
    if (excess := rows * sizes["chain"] * sizes["draw"] / MOST_VALUES) > 1:
        raise ValueError(
            f"Every draw for {count(rows, 'row')} would not fit in memory. Thin the fit first: "
            f"fit.sel(draw=slice(None, None, {int(excess) + 1})).with_predictive()."
        )


def by_row(
    fit: "Fit",
    name: str,
    observed: Array,
    log_likelihood: Array,
    replicated: Array,
    prior: Mapping[str, Array],
    imagined: Array,
) -> dict[str, xr.Dataset]:
    """From (sample, row) draws of the posterior and, `imagined`, of the prior."""
    sample = {dim: fit["posterior"].coords[dim].values for dim in SAMPLE}
    dims = (*SAMPLE, "row")
    name = "response" if name in dims else stored(name)

    def by_draw(values: Array) -> xr.Dataset:
        return xr.Dataset({name: (dims, values.reshape(*map(len, sample.values()), -1))}, sample)

    return {
        "observed_data": xr.Dataset({name: ("row", observed)}),
        "log_likelihood": by_draw(log_likelihood),
        "posterior_predictive": by_draw(replicated),
        "prior": scalars({key: values[None] for key, values in prior.items()}),
        "prior_predictive": xr.Dataset({name: (dims, imagined[None])}),
    }
