"""Weigh the shapes against each other by their marginal likelihoods, and draw from them all."""

import copy
from collections.abc import Mapping

import numpy as np
import xarray as xr
from scipy import special

from ecobayes.maths import Array
from ecobayes.models.changepoint import averaging
from ecobayes.models.changepoint import priors as default
from ecobayes.models.changepoint.collapsed.density import Density
from ecobayes.models.changepoint.collapsed.importance import integrate
from ecobayes.models.changepoint.collapsed.pilot import Pilot
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.records import Records, means_by, within
from ecobayes.priors import Prior

DRAWN_POINTS = 50
SUSPECT, MOST_OUTLIERS = 5.0, 2  # robust SDs from the neighbouring years


class Weighing:
    def __init__(self, records: Records, priors: Mapping[str, Prior], backend: str) -> None:
        plain, self.outliers = records.plain(records.shape), _outliers(records)
        self.pilot = Pilot(plain, default.by_shape(records, priors), backend, None, self.outliers)
        density = self.pilot.density
        # A break with little autocorrelation, and no break with much, can be separate peaks.
        no_break = np.where(np.arange(len(density.fields["log_priors"])) < 2, 0, -np.inf)
        self.points, logs, by_candidate = integrate(density, self._reweighted(no_break))
        self._logs = logs[:, None] + special.log_softmax(by_candidate, axis=1)
        values = dict(zip(density.free, density.evaluate(self.points)[1].T, strict=False))
        narrowed = self._logs + np.reshape(default.narrowing(density.priors, values), (-1, 1))
        self._log_shares = special.log_softmax(special.logsumexp(narrowed, axis=0))
        shares = self.pilot.by_shape(np.exp(self._log_shares))
        pairs = zip(self.pilot.every, shares, strict=True)
        self.probabilities, self.breaks = {}, {}
        for each, part in pairs:
            self.probabilities[each.shape] = float(part.sum())
            self.breaks[each.shape] = [
                float(np.quantile(times, 0.5, weights=part + 1e-300, method="inverted_cdf"))
                for times in each.times.T
            ]

    def _reweighted(self, change: Array) -> Density:
        """With this added to each candidate's log prior."""
        density = copy.copy(self.pilot.density)
        log_priors = density.fields["log_priors"] + change
        density.centre(self.pilot.values, self.pilot.spreads, log_priors=log_priors)
        return density

    def draws(self, rng: np.random.Generator) -> list[Draws]:
        """From every shape, in numbers that follow their probabilities.

        The constant's share goes to the line. Data that favour a constant show that a slope is
        small, and not that it is zero: an interval that shrank to zero would seldom hold the truth.
        """
        wanted = np.r_[-np.inf, np.logaddexp(*self._log_shares[:2]), self._log_shares[2:]]
        change = wanted - special.logsumexp(self._logs, axis=0)
        weights = special.softmax(self._logs + change).sum(axis=1)
        chosen = np.searchsorted(weights.cumsum(), (np.arange(DRAWN_POINTS) + 0.5) / DRAWN_POINTS)
        density = self._reweighted(change)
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
