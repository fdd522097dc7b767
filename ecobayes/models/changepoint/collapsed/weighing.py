"""Weigh the shapes against each other by their marginal likelihoods, and draw from them all."""

import functools
from collections.abc import Mapping

import numpy as np
import xarray as xr
from scipy import special, stats

from ecobayes.maths import Array
from ecobayes.models.changepoint import priors as default
from ecobayes.models.changepoint import shapes
from ecobayes.models.changepoint.collapsed.density import Density
from ecobayes.models.changepoint.collapsed.pilot import Pilot
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.records import Records, means_by, within
from ecobayes.priors import Prior
from ecobayes.sampling import evidence

POINTS, TAIL = 128, 5  # of each integral over the variances: Student-t, as log SDs have long tails
ENOUGH, MOST_ROUNDS = 50, 5  # effective points
DRAWN_POINTS, REPEATS = 50, 40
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
    precision, axes = np.linalg.eigh(np.nan_to_num(evidence.curvature(density, centre, size)))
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
        shares = special.softmax(by_candidate, axis=1)
        self.weights = special.softmax(logs)
        pairs = zip(self.pilot.every, self.pilot.by_shape(self.weights @ shares), strict=True)
        self.probabilities, self.breaks = {}, {}
        for each, own in pairs:
            self.probabilities[each.shape] = float(own.sum())
            self.breaks[each.shape] = [
                float(np.quantile(times, 0.5, weights=own + 1e-300, method="inverted_cdf"))
                for times in each.times.T
            ]

    def draws(self, rng: np.random.Generator) -> list[Draws]:
        """From every shape, in numbers that follow their probabilities."""
        below = (np.arange(DRAWN_POINTS) + 0.5) / DRAWN_POINTS
        chosen = np.searchsorted(self.weights.cumsum(), below)
        return self.pilot.draws(self.points[chosen], REPEATS, rng)

    def conclusions(self, own: Draws, rng: np.random.Generator) -> xr.Dataset:
        """What a fit keeps of the weighing. Its own shape's part of the trend is its own draws."""
        records, odds = own.records, self.probabilities
        rejected = odds[records.shape] * shapes.DECISIVE < max(odds.values())
        headline = own.headline()
        # Whoever asks for a straight line wants that line's slope, if the data allow it.
        if averaged := records.shape != "linear" or rejected:
            drawn = self.draws(rng) if odds[records.shape] < 1 - 1e-3 else []
            others = [each.headline() for each in drawn if each.records.shape != records.shape]
            share = DRAWN_POINTS * REPEATS - sum(map(len, others))
            headline = np.vstack(
                [*others, headline[np.linspace(0, len(own) - 1, share).astype(int)]]
            )
        times = [[*times, np.nan, np.nan][:2] for times in self.breaks.values()]
        found = {
            "probability": ("shape", list(odds.values())),
            "break_time": (("shape", "break"), times),
            "headline": (("sample", "trend", "value"), headline),
            "averaged": int(averaged),
            "fitted": ("row", own.thinned(50).at(records.rows).mean(axis=0)),
            "set_aside": ("row", sum((rows for rows, _ in self.outliers), 0 * records.site)),
        }
        return xr.Dataset(found, coords={"shape": list(odds)})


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
        y = np.log(y + 0.5 + y.mean() / 4)
    codes = records.series if records.site_trends or records.groups else 0 * unit
    design = within(codes, np.column_stack([records.time, records.fixed[:, 1:]]))
    left = within(codes, y)
    means = means_by(unit, left - design @ np.linalg.lstsq(design, left)[0])
    steps = np.diff(means)
    sd = 1.4826 * np.median(abs(steps - np.median(steps))) / np.sqrt(2)
    windows = np.median(np.lib.stride_tricks.sliding_window_view(means, 5), axis=1)
    far = abs(means - np.pad(windows, 2, mode="edge"))
    # An end that carries on a steep run is no outlier: its neighbours point towards it.
    for end, inward in ((0, 1), (-1, -1)):
        near, further = means[end + inward], means[end + 2 * inward]
        far[end] = min(far[end], abs(means[end] - 2 * near + further) * 2)
        far[end + inward] = abs(near - np.median([means[end], near, further]))
    if records.family.counts:
        sd = max(sd, np.median(np.bincount(unit, records.response) + 0.5) ** -0.5)
    worst = [i for i in np.argsort(-far)[:MOST_OUTLIERS] if far[i] > SUSPECT * sd > 0]
    return [(unit == i, 3 * float(far[i])) for i in worst]
