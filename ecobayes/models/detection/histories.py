"""Detection histories, and which row of which predictor gives each of their probabilities.

Probabilities are named by their place in one list of outcomes. Row r of the predictors, laid end to
end and counted from 1, happens at place 2 r + 1 and fails at 2 r. Row 0 always happens.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ecobayes.maths import Array

NEVER, ALWAYS = 0, 1


def happens(rows: Array) -> Array:
    """The outcomes of rows that are counted from 0."""
    return 2 * rows + 3


def opposite(outcomes: Array) -> Array:
    return outcomes ^ 1


@dataclass(frozen=True)
class Histories:
    """The arrays of `presence`, by unit, with an outcome in place of each probability."""

    seen: Array
    entry: Array
    stay: Array
    detection: Array

    def take(self, units: Array) -> Self:
        return type(self)(*(array[units] for array in vars(self).values()))

    def chances(self, by_row: Array) -> tuple[Array, Array, Array]:
        """Entry, stay and detection by sample, from the predictors' (sample, row) probabilities."""
        outcomes = np.empty((len(by_row), 2 * by_row.shape[1] + 2))
        outcomes[:, [NEVER, ALWAYS]] = 0, 1
        outcomes[:, 2::2], outcomes[:, 3::2] = 1 - by_row, by_row
        # With the units last in memory, sums over a few visits or times are many times quicker.
        entry, stay, detection = (
            outcomes.take(of.T, axis=1).transpose(0, *range(of.ndim, 0, -1))
            for of in (self.entry, self.stay, self.detection)
        )
        return entry, stay, detection

    def distinct(self) -> tuple[Array, Array]:
        """One unit of each kind, in an order that does not depend on the table's; and its count."""
        parts = (self.entry, self.stay, 2 * self.detection + self.seen)
        rows = np.hstack([part.reshape(len(part), -1) for part in parts]).astype(">u4", order="C")
        whole = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
        _, first, counts = np.unique(whole, return_index=True, return_counts=True)
        return first, counts

    def unshared(self) -> tuple[Self, Array, Array]:
        """With a copy of a row for each unit that uses it; and each copy's row and unit.

        The sampler's pilot needs a likelihood that is a sum over units with no row in common.
        """
        units, parts = len(self.seen), (self.entry, self.stay, self.detection)
        outcomes = np.hstack([part.reshape(units, -1) for part in parts])
        unit, column = np.nonzero(outcomes > ALWAYS)
        row, happened = np.divmod(outcomes[unit, column].astype(np.int64) - 2, 2)
        pairs, copy = np.unique(row * units + unit, return_inverse=True)
        outcomes[unit, column] = happens(copy) - 1 + happened
        times = self.entry.shape[1]
        entry, stay, detection = np.split(outcomes, [times, 2 * times], axis=1)
        copied = type(self)(self.seen, entry, stay, detection.reshape(self.seen.shape))
        return copied, *np.divmod(pairs, units)

    def ragged(self) -> dict[str, Array]:
        """As the compiled likelihood takes them: only the times and visits that carry evidence."""
        made = self.detection != NEVER
        begun = np.maximum.accumulate(self.entry != NEVER, axis=1)
        kept = begun & np.maximum.accumulate(made.any(axis=2)[:, ::-1], axis=1)[:, ::-1]
        return {
            "unit_ends": _ends(kept.sum(axis=1)),
            "entry": self.entry[kept],
            "stay": self.stay[kept],
            "detected": self.seen.any(axis=2)[kept],
            "visit_ends": _ends(made.sum(axis=2)[kept]),
            "visits": np.where(self.seen, self.detection, opposite(self.detection))[made],
        }


def _ends(lengths: Sequence[int] | Array) -> Array:
    return np.r_[0, np.cumsum(lengths)]
