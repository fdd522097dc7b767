"""Integrate the collapsed density over the variances, by importance sampling."""

import functools
from typing import NamedTuple, Self

import numpy as np
from scipy import special, stats

from ecobayes.maths import Array
from ecobayes.models.changepoint.collapsed.density import Density
from ecobayes.sampling import laplace

POINTS, TAIL = 128, 5  # Student-t, as log SDs have long tails
ENOUGH, MOST_ROUNDS = 50, 5  # effective points
APART, NEGLIGIBLE = 1.5, 12  # of a second peak: in the first's SDs, and in log density


@functools.cache
def _even(size: int) -> Array:
    """Evenly spread points of a Student-t in each direction."""
    return stats.t.ppf(stats.qmc.Sobol(size, rng=0).random(POINTS), TAIL)


class Proposal(NamedTuple):
    centre: Array
    root: Array  # of the covariance

    @classmethod
    def about(cls, density: Density, peak: Array) -> Self:
        precision, axes = np.linalg.eigh(np.nan_to_num(laplace.curvature(density, peak, len(peak))))
        return cls(peak, axes * precision.clip(0.25) ** -0.5 @ axes.T)

    def points(self) -> Array:
        return self.centre + _even(len(self.centre)) @ self.root

    def standardised(self, points: Array) -> Array:
        return (points - self.centre) @ np.linalg.inv(self.root)

    def logpdf(self, points: Array) -> Array:
        log_volume = np.linalg.slogdet(self.root)[1]
        return stats.t.logpdf(self.standardised(points), TAIL).sum(axis=1) - log_volume


def _adapted(density: Density) -> tuple[Proposal, Array, Array]:
    """The best proposal found; and at its points, the log density and the candidates' evidence."""
    proposal, rounds = Proposal.about(density, density.start), []
    for _ in range(MOST_ROUNDS):
        logp, _, by_candidate, _ = density.evaluate(points := proposal.points())
        weights = special.softmax(logp - proposal.logpdf(points))
        rounds.append((effective := 1 / (weights @ weights), proposal, logp, by_candidate))
        if effective >= ENOUGH:
            break
        # Move towards the weighted points, the more so the more of them count.
        trust, centre = effective / (effective + len(density.start)), weights @ points
        scatter = (weights * (points - centre).T) @ (points - centre)
        covariance = trust * scatter + (1 - trust) * proposal.root @ proposal.root
        variances, axes = np.linalg.eigh(covariance)
        proposal = Proposal(centre, axes * variances**0.5 @ axes.T)
    return max(rounds, key=lambda found: found[0])[1:]


def integrate(density: Density, part: Density | None = None) -> tuple[Array, Array, Array]:
    """Points, their log weights, and the candidates' log evidence.

    `part` is the density of some of the candidates, which may peak elsewhere.
    """
    first, logp, by_candidate = _adapted(density)
    proposals = [first]
    if part is not None:
        peak, height = laplace.peak(part, density.start)
        if height > logp.max() - NEGLIGIBLE and np.linalg.norm(first.standardised(peak)) > APART:
            proposals.append(Proposal.about(part, peak))
            more, _, evidence, _ = density.evaluate(proposals[1].points())
            logp, by_candidate = np.r_[logp, more], np.vstack([by_candidate, evidence])
    points = np.vstack([proposal.points() for proposal in proposals])
    mixture = special.logsumexp([proposal.logpdf(points) for proposal in proposals], axis=0)
    return points, logp - mixture, by_candidate
