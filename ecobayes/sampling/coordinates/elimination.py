"""Split a normal approximation into each block's conditional, given the blocks before it."""

import itertools
from typing import Any

import numpy as np
from scipy import sparse

from ecobayes.maths import Array

MOST_ITERATIONS = 100
TOLERANCE = 1e-9


class Elimination:
    """The likelihood is exp(score @ u - u @ information @ u / 2), and u ~ Normal(0, sds).

    Blocks end at `ends`. Those before `first_large` are eliminated exactly. A large block keeps
    only the diagonal of its information, but its mean given the small blocks is exact.
    """

    def __init__(
        self, information: sparse.csr_array, score: Array, sds: Array, ends: Array, first_large: int
    ) -> None:
        self.penalty, n = sds**-2.0, first_large
        self.small = list(itertools.starmap(slice, itertools.pairwise(ends[ends <= n])))
        self.large = list(itertools.starmap(slice, itertools.pairwise(ends[ends >= n] - n)))
        # The score is carried as a last column.
        self.rows = np.column_stack([information[:n, :n].toarray(), score[:n]])
        self.regressions = np.empty((0, n + 1))
        if self.large:
            self.cross = np.column_stack([information[n:, :n].toarray(), score[n:]])
            self._factorise(information[n:, n:], self.penalty[n:])
            self.regressions = self._solve(information[n:, n:], self.penalty[n:], self.cross)
            self.rows -= self.cross[:, :n].T @ self.regressions
        self.roots, self.mean = list[Array](), np.zeros(n + 1)
        for block in self.small[::-1]:
            self.roots.insert(0, _root(self.rows[block, block], sds[block]))
            before = slice(block.start)
            solved = self._given(self.roots[0], sds[block], self.rows[block])
            self.rows[before] -= self.rows[block, before].T @ solved
        self.mean[n] = -1
        for block, root in zip(self.small, self.roots, strict=True):
            self.mean[block] = self._given(
                root, sds[block], -self.rows[block] @ self.mean[:, None]
            ).T
        self.mean = np.r_[self.mean[:n], -self.regressions @ self.mean]

    @staticmethod
    def _given(root: Array, sds: Array, columns: Array) -> Array:
        """The columns, divided by a small block's precision."""
        scaled = np.linalg.solve(root, sds[:, None] * columns)
        return sds[:, None] * np.linalg.solve(root.T, scaled)

    def _factorise(self, information: sparse.csr_array, penalty: Array) -> None:
        """An incomplete factorisation, which is exact for nested groups and for slopes."""
        self.diagonal, self.lower = information.diagonal(), list[Any]()
        pattern = information != 0
        for block in self.large[::-1]:
            first = block.start
            self.diagonal[block] = self.diagonal[block].clip(0)
            self.lower.insert(0, coupling := information[block, :first])
            scaled = coupling / (self.diagonal + penalty)[block, None]
            self.diagonal[:first] -= (coupling * scaled).sum(axis=0)
            if first > self.large[0].stop:
                taken = (coupling.T @ scaled) * pattern[:first, :first]
                information = sparse.csr_array(information[:first, :first] - taken)
        self.pivots = (self.diagonal + penalty)[:, None]

    def _precondition(self, columns: Array) -> Array:
        columns = columns.copy()
        for block, coupling in zip(self.large[::-1], self.lower[::-1], strict=True):
            columns[: block.start] -= coupling.T @ (columns[block] / self.pivots[block])
        for block, coupling in zip(self.large, self.lower, strict=True):
            columns[block] = (columns[block] - coupling @ columns[: block.start]) / self.pivots[
                block
            ]
        return columns

    def _solve(self, information: sparse.csr_array, penalty: Array, columns: Array) -> Array:
        """Conjugate gradients, on all the columns at once."""
        solution, left = np.zeros_like(columns), columns.copy()
        direction = self._precondition(left)
        size = start = (left * direction).sum(axis=0)
        for _ in range(MOST_ITERATIONS):
            change = information @ direction + penalty[:, None] * direction
            length = size / ((direction * change).sum(axis=0) + 1e-300)
            solution += length * direction
            left -= length * change
            turned, before = self._precondition(left), size
            size = (left * turned).sum(axis=0)
            if (size <= TOLERANCE**2 * start).all():
                break
            direction = turned + size / (before + 1e-300) * direction
        return solution

    def inputs(self, has_mean: list[bool]) -> dict[str, Any]:
        """The kernel's coordinates. A block that has a prior mean is coupled to itself too."""
        n, size = len(self.rows), len(self.penalty)
        information, scores, couplings, rotations = [], [], [], []
        for block, root, own in zip(self.small, self.roots, has_mean, strict=False):
            # The root's singular vectors are its square's eigenvectors, with twice the digits.
            axes, widths, _ = np.linalg.svd(root)
            information.append((widths**2 - 1).clip(0) * self.penalty[block])
            scores.append(axes.T @ self.rows[block, n])
            coupling = axes.T @ self.rows[block, : block.stop if own else block.start]
            couplings.append(sparse.csr_array(coupling))
            rotations.append(axes.ravel())
        for k, block in enumerate(self.large):
            implied = self.pivots[block] * self.regressions[block]
            implied += self.lower[k] @ self.regressions[: block.start]
            if block is self.large[-1]:  # the same, but sparse
                implied = self.cross[block]
            information.append(self.diagonal[block])
            scores.append(implied[:, n])
            itself = [sparse.diags_array(self.diagonal[block])] * has_mean[len(self.small) + k]
            parts = [sparse.csr_array(implied[:, :n]), self.lower[k], *itself]
            couplings.append(sparse.hstack(parts, format="csr"))
            rotations.append(np.empty(0))
        for coupling in couplings:
            coupling.resize(coupling.shape[0], size)
        whole = sparse.vstack(couplings, format="csr")
        return {
            "information": np.concatenate(information),
            "score": np.concatenate(scores),
            "coupling_ends": whole.indptr,
            "coupling_effects": whole.indices,
            "coupling": whole.data,
            "rotation_ends": np.cumsum([0, *map(len, rotations)]),
            "rotations": np.concatenate(rotations),
        }


def _root(information: Array, sds: Array) -> Array:
    """A square root of the precision of a block's standard normals."""
    precision = information * np.outer(sds, sds) + np.eye(len(sds))
    # Rounding can leave it a little short of positive, and its columns differ vastly in size.
    scales = np.sqrt(np.diag(precision).clip(1))
    values, axes = np.linalg.eigh(precision / np.outer(scales, scales))
    return scales[:, None] * axes * np.sqrt(np.abs(values) + 1e-15)
