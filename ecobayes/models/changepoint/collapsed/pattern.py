"""Where the Cholesky factor is not zero, and which rows each of its rows is worked out from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ecobayes.maths import Array

SHORTEST_RUN = 12  # of adjacent columns, for a loop of its own to pay


def filled(rows: Array, columns: Array, size: int) -> list[list[int]]:
    """Each row's columns in the upper factor of a matrix with these entries above its diagonal."""
    matrix = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(size, size))
    ends, indices = matrix.indptr.tolist(), matrix.indices.tolist()
    inherited: dict[int, set[int]] = {}
    found = []
    for i in range(size):
        found.append(held := sorted({i, *indices[ends[i] : ends[i + 1]], *inherited.pop(i, ())}))
        if len(held) > 1:
            inherited.setdefault(held[1], set()).update(held[1:])
    return found


class Pattern:
    """The rows of the effects, and after them each candidate's small triangle.

    effects: from `filled`. Rows from `first_wide` on also hold all the trend columns.
    candidates: for each shape, (candidate, column) with the response as 0 and last.
    """

    def __init__(
        self, effects: list[list[int]], first_wide: int, width: int, candidates: Sequence[Array]
    ) -> None:
        size = len(effects)
        tails = [size], list(range(size, width))
        rows = [row + tails[i >= first_wide] for i, row in enumerate(effects)]
        triangles = [c[:, np.transpose(np.triu_indices(c.shape[1]))] for c in candidates]
        self.pairs = np.vstack([triangle.reshape(-1, 2) for triangle in triangles])
        lengths = np.concatenate([
            list(map(len, rows)),
            *(np.tile(np.arange(c.shape[1], 0, -1), len(c)) for c in candidates),
        ])  # fmt: skip
        self.ends = np.r_[0, lengths.cumsum()]
        self.indices = np.r_[np.concatenate(rows), size + self.pairs[:, 1]]
        self.row = np.repeat(np.arange(len(lengths)), lengths)
        self.entries, self.size, self.width = self.ends[size], size, width
        self._keys = (self.row * width + self.indices)[: self.entries]
        heights = np.concatenate([np.full(len(c), c.shape[1]) for c in candidates])
        self.inputs: dict[str, Any] = self._updates(lengths) | {
            "effects": size,
            "first_wide": first_wide,
            "width": width,
            "row_ends": self.ends,
            "indices": self.indices,
            "candidate_count": len(heights),
            "candidate_ends": size + np.r_[0, heights.cumsum()],
            "pairs": self.pairs,
        }

    def place(self, rows: Array, columns: Array | int) -> Array:
        return np.searchsorted(self._keys, rows * self.width + columns)

    def _updates(self, lengths: Array) -> dict[str, Array]:
        """A row loses a multiple of each earlier row that has an entry in its column.

        An update is: that entry's place; the same in the next row if that has the same columns, so
        that one pass serves both; how many entries are scattered, before the rest run on; and how
        many there are.
        """
        starts, row, every = self.ends[:-1], self.row, np.arange(len(self.row))
        offset = every - starts[row]
        target = np.where(row < self.size, self.indices, row + offset)
        following = np.arange(1, self.size)
        alike = np.r_[
            (self.indices[starts[following - 1] + 1] == following)
            & (lengths[following - 1] == lengths[following] + 1),
            np.zeros(len(lengths) - self.size + 1, bool),
        ]
        place = np.arange(len(alike))
        leads = alike & ((place - np.maximum.accumulate(np.where(alike, -1, place))) % 2 == 1)
        wanted = (
            (offset > 0) & ((row >= self.size) | (target < self.size)) & ~np.roll(leads, 1)[row]
        )
        p = every[wanted][np.argsort(target[wanted], kind="stable")]
        length = self.ends[row[p] + 1] - p
        twin = np.where(leads[row[p]] & (offset[p] > 1), p + lengths[row[p]] - 1, p)
        breaks = np.where(np.diff(self.indices, prepend=-2) == 1, 0, every)
        run = self.ends[1:] - np.maximum.accumulate(breaks)[self.ends[1:] - 1]
        run = np.minimum(run[row[p]], length)
        scattered = length - run * (run >= SHORTEST_RUN)
        return {
            "updates": np.column_stack([p, twin, scattered, length]),
            "update_ends": np.r_[0, np.bincount(target[p], minlength=len(lengths)).cumsum()],
        }
