"""How hard the sampler works, and how hard it can."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import psutil

from ecobayes.messages import Note

BYTES_PER_VALUE = 32  # the sampler's copy, the results, their stacking and the checks
OTHER_VALUES = 40  # in a draw: the parameters and the sampler's statistics


@dataclass(frozen=True)
class Effort:
    """Draws and tuning steps are for each chain."""

    draws: int = 1000
    tune: int = 400
    target_accept: float = 0.8
    adaptation: str = "diag"  # or "low_rank", for correlated parameters
    max_depth: int = 10  # a draw takes fewer than 2 ** max_depth steps

    @property
    def length(self) -> int:
        return self.draws + self.tune

    def harder(self, notes: Iterable[Note]) -> Self:
        """The next attempt after these checks; the same one if they all passed."""
        effort, failed = self, {note.check for note in notes if not note.ok}
        if failed:  # smaller steps in any case, since longer chains reach further into the tails
            target = max(0.95, self.target_accept)
            effort = replace(effort, max_depth=Effort.max_depth, target_accept=target)
        if "divergences" in failed:
            target = 0.95 if self.target_accept < 0.95 else 1 - (1 - self.target_accept) / 10
            effort = replace(effort, target_accept=target, tune=2 * effort.tune)
        if failed - {"divergences"}:
            effort = replace(effort, draws=3 * effort.draws, tune=max(1000, effort.tune))
        return effort


def room(effort: Effort, chains: int, effects: int) -> int:
    """The longest chains that this computer's memory holds. `effort` must be within that."""
    memory = psutil.virtual_memory().total
    longest = memory // (BYTES_PER_VALUE * chains * (effects + OTHER_VALUES))
    if effort.length > longest:
        raise ValueError(
            f"{chains:,} chains of {effort.length:,} draws and tuning steps, with {effects:,} "
            f"effects in each, would not fit in memory ({memory / 2**30:.0f} GB). Reduce the "
            f"chains or the groups, or reduce draws and tune to {longest:,} in all."
        )
    return longest
