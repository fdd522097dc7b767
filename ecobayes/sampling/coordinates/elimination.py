"""Split a normal approximation into each block's conditional, given the blocks before it."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse

from ecobayes.maths import Array
from ecobayes.terms.form import Block

MOST_ITERATIONS = 100
TOLERANCE = 1e-9


class Elimination:
    """The likelihood is exp(score @ u - u @ information @ u / 2), and whitening @ u
    is standard normal.

    Blocks end at `ends`. Those before `first_large` are eliminated exactly. A large block keeps
    only the diagonal of its information, but its mean given the small blocks is exact.
    """

    def __init__(
        self,
        information: sparse.csr_array,
        score: Array,
        whitening: sparse.csr_array,
        ends: Array,
        first_large: int,
    ) -> None:
        self.sds, n = 1 / whitening.diagonal(), first_large
        sds = self.sds
        self.small = list(itertools.starmap(slice, itertools.pairwise(ends[ends <= n])))
        self.large = list(itertools.starmap(slice, itertools.pairwise(ends[ends >= n] - n)))
        # The score is carried as a last column.
        self.rows = np.column_stack([information[:n, :n].toarray(), score[:n]])
        self.regressions = np.empty((0, n + 1))
        if self.large:
            self.cross = np.column_stack([information[n:, :n].toarray(), score[n:]])
            penalty = sparse.csr_array(whitening.T @ whitening)[n:, n:]
            self._factorise(information[n:, n:], penalty)
            self.regressions = self._solve(information[n:, n:] + penalty, self.cross)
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

    def _factorise(self, information: sparse.csr_array, penalty: sparse.csr_array) -> None:
        """An incomplete factorisation, which is exact for nested groups and for slopes."""
        self.diagonal, self.lower = information.diagonal(), list[Any]()
        pattern = information != 0
        lumped = penalty.sum(axis=1)  # a series competes with other groups by moving as a whole
        for block in self.large[::-1]:
            first = block.start
            self.diagonal[block] = self.diagonal[block].clip(0)
            self.lower.insert(0, coupling := information[block, :first])
            scaled = coupling / (self.diagonal + lumped)[block, None]
            self.diagonal[:first] -= (coupling * scaled).sum(axis=0)
            if first > self.large[0].stop:
                taken = (coupling.T @ scaled) * pattern[:first, :first]
                information = sparse.csr_array(information[:first, :first] - taken)
        self.pivots = sparse.csr_array(penalty + sparse.diags_array(self.diagonal))
        bands = [np.r_[0, self.pivots.diagonal(1)], self.pivots.diagonal()]
        self.banded_root = linalg.cholesky_banded(np.array(bands), check_finite=False)

    def _over_pivots(self, block: slice, columns: Array) -> Array:
        root = self.banded_root[:, block]
        return linalg.cho_solve_banded((root, False), columns, check_finite=False)

    def _precondition(self, columns: Array) -> Array:
        columns = columns.copy()
        for block, coupling in zip(self.large[::-1], self.lower[::-1], strict=True):
            columns[: block.start] -= coupling.T @ self._over_pivots(block, columns[block])
        for block, coupling in zip(self.large, self.lower, strict=True):
            left = columns[block] - coupling @ columns[: block.start]
            columns[block] = self._over_pivots(block, left)
        return columns

    def _solve(self, precision: sparse.csr_array, columns: Array) -> Array:
        """Conjugate gradients, on all the columns at once."""
        solution, left = np.zeros_like(columns), columns.copy()
        direction = self._precondition(left)
        size = start = (left * direction).sum(axis=0)
        for _ in range(MOST_ITERATIONS):
            change = precision @ direction
            length = size / ((direction * change).sum(axis=0) + 1e-300)
            solution += length * direction
            left -= length * change
            turned, before = self._precondition(left), size
            size = (left * turned).sum(axis=0)
            if (size <= TOLERANCE**2 * start).all():
                break
            direction = turned + size / (before + 1e-300) * direction
        return solution

    def inputs(self, blocks: Sequence[Block]) -> dict[str, Any]:
        """The kernel's coordinates. A block that has a prior mean is coupled to itself too."""
        n, size = len(self.rows), len(self.sds)
        information, scores, couplings, rotations = [], [], [], []
        for block, root, form in zip(self.small, self.roots, blocks, strict=False):
            sds, rows = self.sds[block], self.rows[block].copy()
            if form.process:  # its SDs differ, so each effect is placed given those before it
                triangle = linalg.rq(root, mode="r", check_finite=False)
                widths, axes = np.diag(triangle), np.empty(0)
                rows[:, block] += np.diag(sds**-2.0)
                rows = np.linalg.solve(triangle / widths, sds[:, None] * rows) / sds[:, None]
                coupling = np.tril(rows[:, : block.stop], block.start - 1)
            else:
                # The root's singular vectors are its square's eigenvectors, with twice the digits.
                axes, widths, _ = np.linalg.svd(root)
                rows = axes.T @ rows
                coupling = rows[:, : block.stop if form.parents else block.start]
            information.append((widths**2 - 1).clip(0) / sds**2)
            scores.append(rows[:, n])
            couplings.append(sparse.csr_array(coupling))
            rotations.append(axes.ravel())
        for k, block in enumerate(self.large):
            implied = self.pivots[block, block] @ self.regressions[block]
            implied += self.lower[k] @ self.regressions[: block.start]
            if block is self.large[-1]:  # the same, but sparse
                implied = self.cross[block]
            information.append(self.diagonal[block])
            scores.append(implied[:, n])
            has_mean = bool(blocks[len(self.small) + k].parents)
            itself = [sparse.diags_array(self.diagonal[block])] * has_mean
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
