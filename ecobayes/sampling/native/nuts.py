"""Run nutpie's NUTS on a compiled density."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any

import numpy as np
import nutpie
import pyarrow
import xarray as xr
from nutpie.compile_pymc import CompiledPyMCModel

from ecobayes.maths import Array
from ecobayes.sampling import cache
from ecobayes.sampling.effort import Effort
from ecobayes.sampling.memory import uncollected
from ecobayes.sampling.native import callbacks
from ecobayes.sampling.target import ImpossibleError, Target

JITTER = 0.5
STARTS = 50
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
}


def sample(
    compiled: Target,
    effort: Effort,
    *,
    chains: int,
    cores: int,
    rng: np.random.Generator,
    progress: bool,
) -> tuple[dict[str, Array], xr.Dataset]:
    """The density's results by chain and draw, and the sampler's statistics."""
    sampler = nutpie.sample(
        _for_nutpie(compiled),
        draws=effort.draws,
        tune=effort.tune,
        target_accept=effort.target_accept,
        adaptation=effort.adaptation,
        maxdepth=effort.max_depth,
        chains=chains,
        cores=cores,
        seed=int(rng.integers(2**63)),
        progress_bar=progress,
        return_raw_trace=True,
        blocking=False,  # the blocking call answers Ctrl-C with a partial trace
    )
    try:
        positions, traces = sampler.wait().get_arrow_trace()
    except BaseException:
        sampler.cancel()
        raise

    def column(trace: Any, name: str) -> Array:
        kept = pyarrow.array(trace.column(name)).slice(effort.tune)
        if name == "point":
            return kept.flatten().to_numpy().reshape(effort.draws, -1)
        return kept.to_numpy(zero_copy_only=False)

    points = [column(trace, "point") for trace in positions]
    # Tk aborts Python if the user's old figures are collected on another thread.
    with uncollected(), ThreadPoolExecutor(cores) as pool:
        results = list(pool.map(compiled.results, points, rng.spawn(chains)))
    statistics = {
        ours: (("chain", "draw"), np.stack([column(trace, theirs) for trace in traces]))
        for theirs, ours in STATISTICS.items()
    }
    draws = {name: np.stack([chain[name] for chain in results]) for name in results[0]}
    return draws, xr.Dataset(statistics)


def _for_nutpie(compiled: Target) -> CompiledPyMCModel:
    def jittered(seed: int) -> Array:
        return compiled.start + np.random.default_rng(seed).uniform(
            -JITTER, JITTER, compiled.start.size
        )

    # nutpie would say so too, but with its other chains still running, which crashes Python's exit.
    if not any(np.isfinite(compiled.logp(jittered(seed))[0]) for seed in range(STARTS)):
        raise ImpossibleError
    expand = SimpleNamespace()

    def attach(addresses: Any, *_: Any) -> bool:
        expand.address = addresses[0]
        return True

    cache.load(callbacks.__name__, "", lambda: ([callbacks.copy()], None), attach)
    return CompiledPyMCModel(
        compiled_logp_func=SimpleNamespace(address=compiled.logp_address, owner=compiled),
        compiled_expand_func=expand,
        initial_point_func=jittered,
        user_data=compiled.table,
        n_expanded=compiled.start.size,
        shape_info=(["point"], None, [compiled.start.shape]),
        _n_dim=compiled.start.size,
        _shapes={},
        _coords={},
        dims={},
        shared_data={},
        shared_var_keys={},
        logp_func=None,
        expand_func=None,
    )
