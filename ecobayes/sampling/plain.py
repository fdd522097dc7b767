"""Sample a PyMC model through PyMC's public interface alone."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ecobayes.maths import Array
from ecobayes.names import SAMPLE, shown
from ecobayes.sampling.effort import Effort

if TYPE_CHECKING:
    import pymc as pm

# A textbook model has funnels that the fast way's coordinates take out.
EFFORT = Effort(tune=1000, target_accept=0.95)


@contextmanager
def quietly() -> Iterator[None]:
    """Without PyMC's running commentary."""
    log = logging.getLogger("pymc")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def sample(
    model: "pm.Model",
    start: Mapping[str, Any],
    effort: Effort,
    *,
    chains: int,
    cores: int,
    rng: np.random.Generator,
    progress: bool,
) -> tuple[dict[str, Array], xr.Dataset]:
    """Each named variable by chain and draw, and the sampler's statistics."""
    import pymc as pm

    free = {variable.name for variable in model.free_RVs}
    trace = pm.sample(
        effort.draws,
        tune=effort.tune,
        chains=chains,
        cores=cores,
        target_accept=effort.target_accept,
        initvals={name: value for name, value in start.items() if name in free},
        random_seed=int(rng.integers(2**63)),
        quiet=not progress,
        compute_convergence_checks=False,
        model=model,
    )
    if trace["posterior"].sizes["draw"] < effort.draws:  # PyMC answers Ctrl-C with a partial trace
        raise KeyboardInterrupt
    statistics = {
        name: (SAMPLE, variable.values)
        for name, variable in trace["sample_stats"].data_vars.items()
        if variable.dims == SAMPLE and variable.dtype.kind in "fiub"
    }
    draws = {shown(name): variable.values for name, variable in trace["posterior"].items()}
    return draws, xr.Dataset(statistics)
