"""Weigh the shapes against each other by their marginal likelihoods, and draw from them all."""

import copy
import functools
from collections.abc import Mapping

import numpy as np
import xarray as xr
from scipy import special, stats

from ecobayes.maths import Array
from ecobayes.models.changepoint import averaging
from ecobayes.models.changepoint import priors as default
from ecobayes.models.changepoint.collapsed.density import Density
from ecobayes.models.changepoint.collapsed.pilot import Pilot
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.records import Records, means_by, within
from ecobayes.priors import Prior
from ecobayes.sampling import laplace

POINTS, TAIL = 128, 5  # of each integral over the variances: Student-t, as log SDs have long tails
ENOUGH, MOST_ROUNDS = 50, 5  # effective points
DRAWN_POINTS = 50
SUSPECT, MOST_OUTLIERS = 5.0, 2  # robust SDs from the neighbouring years


@functools.cache
def _even(size: int) -> tuple[Array, Array]:
    """Evenly spread points of a Student-t in each direction, and their log density."""
    points = stats.t.ppf(stats.qmc.Sobol(size, rng=0).random(POINTS), TAIL)
    return points, stats.t.logpdf(points, TAIL).sum(axis=1)


def integrate(density: Density) -> tuple[Array, Array, Array]:
    """By importance sampling: points, their log weights, and the candidates' log evidence."""
    size = len(density.start)
    if not size:
        logp, _, by_candidate, _ = density.evaluate(density.start[None])
        return density.start[None], logp, by_candidate
    centre, (even, log_proposal) = density.start, _even(size)
    precision, axes = np.linalg.eigh(np.nan_to_num(laplace.curvature(density, centre, size)))
    root, rounds = axes * precision.clip(0.25) ** -0.5 @ axes.T, []
    for _ in range(MOST_ROUNDS):
        points = centre + even @ root
        logp, _, by_candidate, _ = density.evaluate(points)
        logs = logp - log_proposal + np.linalg.slogdet(root)[1]
        weights = special.softmax(logs)
        rounds.append((1 / (weights @ weights), points, logs, by_candidate))
        if rounds[-1][0] >= ENOUGH:
            break
        # Move the proposal towards the weighted points, the more so the more of them count.
        trust = rounds[-1][0] / (rounds[-1][0] + size)
        centre = weights @ points
        scatter = (weights * (points - centre).T) @ (points - centre)
        variances, axes = np.linalg.eigh(trust * scatter + (1 - trust) * root @ root)
        root = axes * variances**0.5 @ axes.T
    return max(rounds, key=lambda found: found[0])[1:]


class Weighing:
    def __init__(self, records: Records, priors: Mapping[str, Prior], backend: str) -> None:
        plain, self.outliers = records.plain(records.shape), _outliers(records)
        self.pilot = Pilot(plain, default.by_shape(records, priors), backend, None, self.outliers)
        self.points, logs, by_candidate = integrate(self.pilot.density)
        self._logs = special.log_softmax(logs[:, None] + special.log_softmax(by_candidate, axis=1))
        shares = self.pilot.by_shape(np.exp(self._logs).sum(axis=0))
        pairs = zip(self.pilot.every, shares, strict=True)
        self.probabilities, self.breaks = {}, {}
        for each, part in pairs:
            self.probabilities[each.shape] = float(part.sum())
            self.breaks[each.shape] = [
                float(np.quantile(times, 0.5, weights=part + 1e-300, method="inverted_cdf"))
                for times in each.times.T
            ]

    def draws(self, rng: np.random.Generator) -> list[Draws]:
        """From every shape, in numbers that follow their probabilities.

        The constant's share goes to the line. Data that favour a constant show that a slope is
        small, and not that it is zero: an interval that shrank to zero would seldom hold the truth.
        """
        density, change = copy.copy(self.pilot.density), np.zeros(self._logs.shape[1])
        constant, line = special.logsumexp(self._logs[:, :2], axis=0)
        change[:2] = -np.inf, np.logaddexp(constant - line, 0)
        weights = special.softmax(self._logs + change).sum(axis=1)
        chosen = np.searchsorted(weights.cumsum(), (np.arange(DRAWN_POINTS) + 0.5) / DRAWN_POINTS)
        change += density.fields["log_priors"]
        density.centre(self.pilot.values, self.pilot.spreads, log_priors=change)
        return density.some(self.points[chosen], averaging.DRAWS // DRAWN_POINTS, rng)

    def conclusions(self, fitted: Draws, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        """What a fit keeps of the weighing."""
        records, odds, others = fitted.records, self.probabilities, []
        if averaging.is_averaged(records, odds):
            others = [each for each in self.draws(rng) if each.records.shape != records.shape]
        times = [[*times, np.nan, np.nan][:2] for times in self.breaks.values()]
        found = {
            "probability": ("shape", list(odds.values())),
            "break_time": (("shape", "break"), times),
            "fitted": ("row", fitted.thinned(50).at(records.rows).mean(axis=0)),
            "set_aside": ("row", sum((rows for rows, _ in self.outliers), 0 * records.site)),
        }
        return {
            "conclusions": xr.Dataset(found, coords={"shape": list(odds)}),
            averaging.GROUP: averaging.packed(records, others),
        }


def _outliers(records: Records) -> list[tuple[Array, float]]:
    """The rows of any year, or time, that stands far from those around it; and how far.

    One odd year is much likelier than a break that only that year shows, so it is given a
    coefficient of its own while the shapes are weighed.
    """
    unit = records.year if records.year_effect and len(records.years) >= 10 else records.moment
    y = records.response
    if unit.max() < 9:
        return []
    if records.family.counts:
        y = np.log(y + 0.5 + y.mean() / 4) - records.offset
    codes = records.series if records.site_trends or records.groups else 0 * unit
    design = within(codes, np.column_stack([records.time, records.fixed[:, 1:]]))
    left = within(codes, y)
    means = means_by(unit, left - design @ np.linalg.lstsq(design, left)[0])
    # Outliers make the largest steps, so those are left out, and allowed for.
    steps = np.sort(abs(np.diff(means)))[: -2 * MOST_OUTLIERS]
    sd = np.sqrt(np.mean(steps**2) / 2) * (1 + 8 / len(means))
    if records.family.counts:
        sd = max(sd, np.median(np.bincount(unit, records.response) + 0.5) ** -0.5)
    found = []
    for _ in range(MOST_OUTLIERS):
        windows = np.median(np.lib.stride_tricks.sliding_window_view(means, 5), axis=1)
        usual = np.pad(windows, 2, mode="edge")
        # An end that carries on a steep run is no outlier: its neighbours point towards it.
        for end, inward in ((0, 1), (-1, -1)):
            last, near, further = means[end::inward][:3]
            usual[end + inward] = np.median([last, near, further])
            usual[end] = np.median([last, usual[end], 2 * near - further])
        worst = abs(means - usual).argmax()
        # Some records are far noisier in one part than in the rest.
        around = abs(np.diff(np.delete(means, worst)))[max(worst - 3, 0) :][:5]
        if (far := abs(means - usual)[worst]) > max(SUSPECT * sd, 2.5 * np.median(around)) > 0:
            found.append((unit == worst, 3 * float(far)))
            means[worst] = usual[worst]
    return found
