"""A compiled likelihood's information about its predictors, by differences of its gradient."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ecobayes.maths import Array
from ecobayes.sampling.coordinates.layout import Layout


class Curvature:
    """The likelihood is a sum over units, so one row of every unit can be nudged at once."""

    def __init__(self, units: Array) -> None:
        order = np.argsort(units, kind="stable")
        _, first, sizes = np.unique(units[order], return_index=True, return_counts=True)
        self.members = [order[first[sizes == n, None] + np.arange(n)] for n in np.unique(sizes)]
        self.rank = np.empty(len(units), int)
        self.rank[order] = np.arange(len(units)) - first.repeat(sizes)
        self.resolution = 1e-3  # about the SD of eta given one row

    def __call__(self, score: Callable[[Array], Array], eta: Array) -> sparse.csr_array:
        """With absolute eigenvalues, since not every likelihood is log-concave."""
        steps = (eta + 1e-7 * np.abs(eta) + 1e-6 * self.resolution) - eta
        here = score(eta)
        changes = np.array(
            [here - score(eta + steps * (self.rank == i)) for i in range(self.rank.max() + 1)]
        )
        values, rows, columns = [], [], []
        for members in self.members:
            size = members.shape[1]
            blocks = changes[np.arange(size), members[:, :, None]] / steps[members][:, None]
            if size == 1:
                values.append(np.abs(blocks))
            else:
                widths, axes = np.linalg.eigh((blocks + blocks.mT) / 2)
                values.append(axes * np.abs(widths)[:, None] @ axes.mT)
            rows.append(members.repeat(size))
            columns.append(np.tile(members, size))
        flat, *places = (np.concatenate(parts, axis=None) for parts in (values, rows, columns))
        weights = sparse.csr_array((flat, tuple(places)), shape=(len(eta), len(eta)))
        self.resolution = min(1e3 * self.resolution, (weights.diagonal().mean() + 1e-300) ** -0.5)
        return weights


def by_effect(score: Callable[[Array], Array], eta: Array, layout: Layout) -> sparse.csr_array:
    """The information about the effects themselves, from a nudge to each in turn."""
    here, changes = score(eta), np.zeros((layout.size, layout.size))
    for i, unit in enumerate(np.eye(layout.size)):
        column = layout.eta(unit) - layout.offsets
        step = 1e-5 / (np.abs(column).max() or 1)
        changes[i] = layout.score(here - score(eta + step * column)) / step
    scales = np.sqrt(np.abs(np.diag(changes))) + 1e-100
    widths, axes = np.linalg.eigh((changes + changes.T) / 2 / np.outer(scales, scales))
    return sparse.csr_array(axes * np.abs(widths) @ axes.T * np.outer(scales, scales))
