"""The candidate times of a break, as cells that are narrow where it is likely."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ecobayes.families.links import LINKS
from ecobayes.maths import Array
from ecobayes.priors import Prior
from ecobayes.sampling import transforms

CELLS = 80
MOST_STEP_TIMES = 400
LARGEST_SHARE = 4  # times the mean share of a cell
EVEN_SHARE = 0.3
TRUST = 0.7  # the power to which rough shares are raised


@dataclass(frozen=True)
class Cells:
    """Each cell is stood for by one time, and a draw is spread evenly over `widths` around it."""

    edges: Array
    times: Array
    widths: Array
    log_prior: Array

    @classmethod
    def single(cls, time: float) -> Self:
        return cls(np.array([time, time]), np.array([time]), np.zeros(1), np.zeros(1))

    @classmethod
    def between(cls, edges: Array, prior: Prior, step_times: Array | None) -> Self:
        """Cells of a continuous break, or of a step, which belongs to the next of `step_times`."""
        if step_times is not None:
            if len(step_times) > MOST_STEP_TIMES:
                edges = step_times[np.searchsorted(step_times, edges)]
                edges = np.unique(np.r_[step_times[0], edges])
            else:
                edges = step_times
        mass = np.diff(prior.scipy.cdf(np.clip(edges, *prior.bounds)))
        log_prior = np.log(np.maximum(mass / mass.sum(), 1e-300))
        middles = (edges[:-1] + edges[1:]) / 2
        if step_times is None:
            return cls(edges, middles, np.diff(edges), log_prior)
        times = step_times[np.searchsorted(step_times, middles)]
        return cls(edges, times, np.zeros(len(times)), log_prior)

    def bend(self, shares: Array, prior: Prior) -> Array:
        """A sampler's scale on which a break with these shares is about normal."""
        lower, upper = prior.bounds
        edges = self.edges.clip(lower, upper)
        widths = np.diff(edges)
        # The shares are rough, so the scale follows a flatter version, spilt into the next cells.
        mass = np.convolve(shares**TRUST * widths ** (1 - TRUST), [1, 2, 1])[1:-1] * (widths > 0)
        below = np.r_[0, mass.cumsum()] / mass.sum()
        times = np.interp(LINKS["probit"].inverse(transforms.NODES), below, edges)
        return LINKS["logit"].forward((times - lower) / (upper - lower))

    def finer_edges(self, shares: Array, count: int) -> Array | None:
        """The edges of `count` cells that follow the posterior; None if these will do."""
        if shares.max() <= LARGEST_SHARE / count:
            return None
        # The break may lie next to the best cell, and the tails need cells too.
        spread = np.convolve(shares, [0.1, 0.8, 0.1], mode="same") / np.diff(self.edges)
        mass = np.sqrt(spread) * np.diff(self.edges)
        even = (self.edges - self.edges[0]) / np.ptp(self.edges)
        below = EVEN_SHARE * even + (1 - EVEN_SHARE) * np.r_[0, mass.cumsum() / mass.sum()]
        return np.interp(np.linspace(0, 1, count + 1), below, self.edges)
