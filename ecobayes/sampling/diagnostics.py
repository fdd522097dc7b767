"""Judge whether the draws can be trusted."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import Note, count

MOST_R_HAT = 1.01
LEAST_ESS = 400


def mixing(draws: Array) -> tuple[Array, Array]:
    """Bulk ESS and R-hat of (chain, draw, ...) draws; NaN for a value that never varies."""
    from arviz_stats.base import array_stats

    flat = draws.reshape(*draws.shape[:2], -1)
    ess, r_hat = np.full((2, flat.shape[2]), np.nan)
    for i in np.flatnonzero(np.ptp(flat, axis=(0, 1)) != 0):
        ess[i] = array_stats.ess(flat[..., i])
        # ArviZ wants two chains, and splits each in half.
        halves = flat[0, : flat.shape[1] // 2 * 2, i].reshape(2, -1)
        with np.errstate(invalid="ignore", divide="ignore"):
            r_hat[i] = array_stats.rhat(flat[..., i] if len(flat) > 1 else halves)
    return ess.reshape(draws.shape[2:]), r_hat.reshape(draws.shape[2:])


def _tail_ess(draws: Array) -> float:
    from arviz_stats.base import array_stats

    return float(array_stats.ess(draws, method="tail", prob=(0.05, 0.95)))


def _split_r_hat(draws: Array) -> Array:
    """R-hat without ranks, which is quick enough for thousands of group effects."""
    half = draws.shape[1] // 2
    halves = draws[:, : 2 * half].reshape(2 * len(draws), half, -1)
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    between = halves.mean(axis=1).var(axis=0, ddof=1)
    varying = within > 0
    return np.sqrt(1 - 1 / half + between[varying] / within[varying])


def _group_note(effects: Iterable[Array]) -> list[Note]:
    r_hat = np.concatenate([np.empty(0), *map(_split_r_hat, effects)])
    if not r_hat.size:
        return []
    # At the least ESS allowed, R-hat - 1 is about chi-square(7) / 700; this is its upper
    # 1% point for the largest of so many effects.
    from scipy.special import chdtri

    limit = 1 + chdtri(7, 0.01 / r_hat.size) / (1.75 * LEAST_ESS)
    ok = bool(r_hat.max() <= limit)
    detail = (
        f"The largest R-hat of {count(r_hat.size, 'group effect')} is {r_hat.max():.3f} "
        f"(limit for so many: {limit:.3f})."
    )
    return [Note("group effects", ok, detail)]


def convergence(posterior: xr.Dataset, effects: xr.Dataset, statistics: xr.Dataset) -> list[Note]:
    """Check R-hat, ESS, divergences and the group effects."""
    r_hat, bulk, tail = {}, {}, {}
    for name, variable in posterior.data_vars.items():
        flat = variable.values.reshape(*variable.shape[:2], -1)
        for i in np.flatnonzero(np.ptp(flat, axis=(0, 1)) != 0):
            ess, mixed = mixing(flat[..., i])
            r_hat[name, i] = float(np.nan_to_num(mixed, nan=np.inf))
            bulk[name, i], tail[name, i] = np.nan_to_num([ess, _tail_ess(flat[..., i])])
    notes = []
    if r_hat:
        worst = max(r_hat, key=lambda key: r_hat[key])
        ok = r_hat[worst] <= MOST_R_HAT
        detail = f"The largest R-hat is {r_hat[worst]:.3f}, for {worst[0]} (limit {MOST_R_HAT})."
        notes.append(Note("r_hat", ok, detail))
        for kind, sizes in (("bulk", bulk), ("tail", tail)):
            size, worst = min((size, key) for key, size in sizes.items())
            ok = bool(size >= LEAST_ESS)
            detail = f"The smallest {kind} ESS is {size:,.0f}, for {worst[0]} (needs {LEAST_ESS})."
            notes.append(Note(f"ess_{kind}", ok, detail))
    divergences = int(statistics["diverging"].sum())
    notes.append(Note("divergences", not divergences, f"{count(divergences, 'divergence')}."))
    return notes + _group_note(variable.values for variable in effects.values())


def problems(notes: Iterable[Note], draws: int) -> list[str]:
    """What failed, and then what to try. Empty if the fit converged."""
    failed = {note.check: note.detail for note in notes if not note.ok}
    more = f"fit(draws={max(2000, 4 * draws)}), " * bool(failed.keys() - {"divergences"})
    advice = f"Try {more}a simpler model or tighter priors."
    return [*failed.values(), advice] if failed else []
