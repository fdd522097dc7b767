"""The candidate times of a break, as a grid that is fine where the break is likely."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from ecobayes.maths import Array
from ecobayes.models.changepoint import shapes
from ecobayes.models.changepoint.collapsed.inputs import NODES
from ecobayes.priors import Prior

EVEN_SHARE = 0.3
TRUST = 0.7  # the power to which rough shares are raised


@dataclass(frozen=True)
class Grid:
    """Intervals between `edges`. A draw is spread evenly over the `widths` about their `times`."""

    prior: Prior
    edges: Array
    times: Array
    widths: Array
    mass: Array
    observed: Array | None  # for a sharp step, which belongs to the next of these times

    @classmethod
    def even(cls, prior: Prior, count: int, observed: Array | None) -> Self:
        if prior.fixed:
            time = np.array(prior.bounds)
            return cls(prior, time, time[:1], np.zeros(1), np.ones(1), None)
        if observed is not None and len(observed) <= 3 * count:
            return cls.between(observed, prior, observed)
        return cls.between(np.linspace(*prior.bounds, count + 1), prior, observed)

    @classmethod
    def between(cls, edges: Array, prior: Prior, observed: Array | None) -> Self:
        if observed is not None:
            inner = observed[np.searchsorted(observed, edges[1:-1])]
            edges = np.unique(np.r_[prior.bounds, inner].clip(*prior.bounds))
        times, widths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
        mass = widths if prior.name == "uniform" else np.diff(prior.scipy.cdf(edges)) + 1e-300
        if observed is not None:
            times, widths = observed[np.searchsorted(observed, times)], 0 * widths
        return cls(prior, edges, times, widths, mass / mass.sum(), observed)

    def shares(self, times: Array, weights: Array) -> Array:
        """The weight of these times in each interval."""
        sums = np.bincount(np.searchsorted(self.edges[1:-1], times), weights, len(self.times))
        return sums / sums.sum()

    def finer(self, shares: Array, count: int, most: float) -> Self:
        """A grid that follows these shares of the posterior; this one, if none is above `most`."""
        edges, best = self.edges, int(shares.argmax())
        if self.prior.fixed or shares[best] <= most:
            return self
        if self.observed is not None:
            near = edges[max(best - 1, 0)], edges[min(best + 2, len(shares))]
            if np.ptp(np.searchsorted(self.observed, near)) <= 3:
                return self
        # The break may lie next to the best interval, and the tails need some too.
        mass = np.sqrt(np.convolve(shares, [0.1, 0.8, 0.1])[1:-1] * np.diff(edges) ** 0.5)
        even = (edges - edges[0]) / np.ptp(edges)
        below = EVEN_SHARE * even + (1 - EVEN_SHARE) * np.r_[0, mass.cumsum() / mass.sum()]
        finer = np.interp(np.linspace(0, 1, count + 1), below, edges)
        return self.between(finer, self.prior, self.observed)

    def quantiles(self, shares: Array) -> Array:
        """The times at `NODES` of a scale on which a break with these shares is about normal."""
        # The shares are rough, so it follows a flatter version, spilt into the next intervals.
        rough = shares**TRUST * self.mass ** (1 - TRUST) + 1e-9 * self.mass
        below = np.r_[0, np.convolve(rough, [1, 2, 1])[1:-1].cumsum()]
        return np.interp(special.ndtr(NODES), below / below[-1], self.edges)


@dataclass(frozen=True)
class Candidates:
    """All the combinations of a shape's breaks. Arrays are (candidate, break), earlier first."""

    shape: str
    priors: Mapping[str, Prior]
    grids: Sequence[Grid]
    times: Array
    widths: Array
    mass: Array

    @classmethod
    def on(cls, shape: str, priors: Mapping[str, Prior], grids: Sequence[Grid]) -> Self:
        if not grids:
            return cls(shape, priors, grids, np.empty((1, 0)), np.empty((1, 0)), np.ones(1))
        picks = np.indices([len(grid.times) for grid in grids]).reshape(len(grids), -1)
        times, widths, mass = (
            np.column_stack([getattr(g, name)[pick] for g, pick in zip(grids, picks, strict=True)])
            for name in ("times", "widths", "mass")
        )
        order = np.argsort(times, axis=1)
        times, widths = np.take_along_axis(times, order, 1), np.take_along_axis(widths, order, 1)
        _, kept, same = np.unique(times[:, 0] + 1j * times[:, -1], True, True)
        return cls(shape, priors, grids, times[kept], widths[kept], np.bincount(same, mass.prod(1)))

    @classmethod
    def even(cls, shape: str, priors: Mapping[str, Prior], count: int, times: Array) -> Self:
        observed = times if shape == "step" else None
        grids = [Grid.even(priors[name], count, observed) for name in shapes.BREAKS[shape]]
        return cls.on(shape, priors, grids)

    def pooled(self, grid: Grid, shares: Array) -> Array:
        """The share of the breaks, whether first or second, in each of the grid's intervals."""
        return grid.shares(self.times.ravel(), np.repeat(shares, len(self.grids)))

    def finer(self, shares: Array, count: int, most: float) -> Self:
        grids = [grid.finer(self.pooled(grid, shares), count, most) for grid in self.grids]
        same = all(new is old for new, old in zip(grids, self.grids, strict=True))
        return self if same else self.on(self.shape, self.priors, grids)
