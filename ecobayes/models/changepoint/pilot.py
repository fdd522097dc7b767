"""A quick Gaussian fit before sampling.

It places the candidate breaks, starts the chains, gives other families their Gaussian stand-in,
and weighs the shapes against each other.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from ecobayes.maths import Array
from ecobayes.messages import DataError
from ecobayes.models.changepoint import draws, mean, priors, site_breaks, stand_in
from ecobayes.models.changepoint.breaks import CELLS, Cells
from ecobayes.models.changepoint.design import Design
from ecobayes.models.changepoint.records import Records
from ecobayes.models.changepoint.structure import LINEAR
from ecobayes.priors import POSITIVE, Prior
from ecobayes.sampling import evidence, transforms
from ecobayes.sampling.compiled import Compiled
from ecobayes.sampling.density import Density

CELLS_AFTER_BREAK = 24  # each of these needs a fit of its own
REFINEMENTS = 6
LEAST_NOISE = 1e-5  # of the SD within sites; below it, rounding error takes over
STAND_IN_ROUNDS = 6
MOST_SUMMED = 50_000  # rows times cells
GAUSSIAN = [name for name in LINEAR if name != "changepoint"]


@dataclass(frozen=True)
class Scan:
    """A Gaussian model at the peak of its variances, and its posterior over the break's cells."""

    compiled: Compiled
    peak: Array
    cells: Cells
    shares: Array
    free: int | None = None  # how many variables to integrate over, where the break is one too
    log_scale: float = 0.0

    def log_evidence(self) -> float:
        return evidence.log_integral(self.compiled, self.peak, self.free) + self.log_scale

    def draws(self, count: int) -> dict[str, Array]:
        points = np.tile(self.peak, (count, 1))
        return self.compiled.results(points, np.random.default_rng(0))


class Pilot:
    def __init__(self, records: Records, given: Mapping[str, Prior]) -> None:
        self.records, self.gaussian = records, records.spec["family"] == "gaussian"
        self.priors = {"slope": priors.slope(records)} | dict(given)
        if records.network:
            self.priors["site_trend_sd"] = given[records.site_trend_sd]
        self.start: dict[str, Any] = {
            name: prior.arguments[0] / 3 if prior.name == "half_normal" else prior.landmark(0.5)
            for name, prior in self.priors.items()
            if name in (*GAUSSIAN, *records.family.parameters, "changepoint", "changepoint_sd")
        }
        self.variances = {name: self.priors[name] for name in GAUSSIAN if name in self.priors}
        self.design = self.stand_in = Design(records, self.priors, *stand_in.first(records))
        if not self.gaussian:
            # The pilot has a free scale and autocorrelation, so that neither passes for a break.
            rough = priors.within_sites(records) * np.sqrt(self.design.weights.mean())
            self.variances["sigma"] = Prior("half_normal", (priors.WIDE * max(1, rough),), POSITIVE)
            if not records.network:
                self.variances["autocorrelation"] = priors.AUTOCORRELATION
            self.variances = {n: self.variances[n] for n in GAUSSIAN if n in self.variances}
        self.scan = self._scan(records.shape)
        if not records.family.counts:
            self._refuse_exact_fit()
        for rounds_left in reversed(range(0 if self.gaussian else STAND_IN_ROUNDS)):
            eta = self._effects().at(draws.own_rows(records))
            self.start |= stand_in.family_parameters(records, self.priors, self.start, eta)
            self.stand_in = stand_in.for_sampling(self.design, self.start, eta)
            last = stand_in.for_evidence(self.design, self.start, eta)
            self.design = self.stand_in if rounds_left else last
            self.scan = self._scan(records.shape)

    def _refuse_exact_fit(self) -> None:
        if self.variances["sigma"].fixed:
            return
        noise = self.scan.draws(1)["sigma"][0] / np.sqrt(self.design.weights.max())
        if noise < LEAST_NOISE * priors.within_sites(self.records):
            raise DataError(
                f"Column {self.records.spec['columns']['response']!r} follows the model exactly, "
                "with no noise to estimate. Was it computed from the time or a covariate?"
            )

    def density(self) -> Density:
        """The posterior to sample."""
        records, scan, design = self.records, self.scan, self.stand_in
        family, by_site = records.spec["family"], records.spec["site_changepoints"]
        names = [name for name in GAUSSIAN if name in self.priors]
        names += [name for name in records.family.parameters if name not in names]
        at_peak = {name: value[0] for name, value in scan.draws(1).items()}
        start = self.start | {name: at_peak[name] for name in self.variances}
        if not self.gaussian:
            start |= {name: self.start[name] for name in records.family.parameters}
        if family == "student_t":
            # The stand-in's noise then follows sigma, so that the effects' scale does too.
            design = replace(design, weights=design.weights * start["sigma"] ** 2)
        extra: dict[str, Array] = {}
        if self._samples_break():
            names.append("changepoint")
            start["changepoint"] = scan.cells.times[np.searchsorted(scan.shares.cumsum(), 0.5)]
        if by_site:
            names.append("changepoint_sd")
            noise = start["sigma"] if "sigma" in names else 1.0
            unshifted, extra, found = site_breaks.guess(design, self._effects(), noise)
            design = design if self.gaussian else unshifted
            start |= {name: value for name, value in found.items() if name in names}
        parameters = {name: self.priors[name] for name in names}
        density = design.density(records.shape, self.cells(), parameters, start, family, extra)
        return replace(density, bends={n: self._bend(n, start[n]) for n in density.bends})

    def _bend(self, name: str, start: float) -> Array:
        prior = self.priors[name]
        if name == "changepoint":
            return self.scan.cells.bend(self.scan.shares, prior)
        groups = len(self.records.years) if name == "year_sd" else self.records.sites
        return transforms.for_sd(prior, start, groups)

    def cells(self) -> Cells:
        """The candidates that `density` sums over."""
        return Cells.single(0.0) if self._samples_break() else self.scan.cells

    def _samples_break(self) -> bool:
        """Summing over the break is surer, but may cost a pass over the data for each cell."""
        records, cells = self.records, len(self.scan.cells.times)
        if cells == 1 or not records.network:
            return False
        if records.after_break or records.spec["site_changepoints"]:
            return True
        small_step = records.shape == "step" and len(records.time) * cells <= MOST_SUMMED
        return not (self.gaussian or small_step)

    def shape_probabilities(self) -> dict[str, float]:
        """The probability of the model's shape, a line and a constant, at equal prior weight."""
        shapes = dict.fromkeys([*mean.BREAKLESS, self.records.shape])
        scans = [self.scan if s == self.records.shape else self._scan(s) for s in shapes]
        shares = special.softmax([scan.log_evidence() for scan in scans])
        return dict(zip(shapes, shares.tolist(), strict=True))

    def _compile(self, shape: str, cells: Cells, **more: Prior) -> Compiled:
        start = self.start | ({} if self.gaussian else {"sigma": 1.0, "autocorrelation": 0.0})
        return Compiled(self.design.density(shape, cells, self.variances | more, start))

    def _scan(self, shape: str) -> Scan:
        records = self.records
        if shape in mean.BREAKLESS:
            return self._summed(shape, Cells.single(records.first), None)
        prior = self.priors["changepoint"]
        if prior.fixed:
            time = prior.arguments[0]
            if shape == "step":
                time = records.times[np.searchsorted(records.times, time)]
            return self._summed(shape, Cells.single(time), None)
        steps = records.times if shape == "step" else None
        count, look = (
            (CELLS_AFTER_BREAK, self._pinned) if records.after_break else (CELLS, self._summed)
        )
        cells = Cells.between(np.linspace(*prior.bounds, count + 1), prior, steps)
        scan = look(shape, cells, None)
        for _ in range(REFINEMENTS):
            edges = scan.cells.finer_edges(scan.shares, count)
            if edges is None or (len(scan.cells.edges) == len(records.times) and shape == "step"):
                break
            scan = look(shape, Cells.between(edges, prior, steps), scan.peak)
        return scan

    def _summed(self, shape: str, cells: Cells, near: Array | None) -> Scan:
        compiled = self._compile(shape, cells)
        peak, _ = evidence.peak(compiled, compiled.start if near is None else near)
        return Scan(compiled, peak, cells, compiled.results(peak[None])["break_shares"][0])

    def _pinned(self, shape: str, cells: Cells, near: Array | None) -> Scan:
        """A scan for site trends that start at the break: one fit for each cell."""
        prior = self.priors["changepoint"]
        compiled = self._compile(shape, Cells.single(0.0), changepoint=prior)
        point, peaks = compiled.start if near is None else near, []
        free = len(point) - 1
        places = prior.unconstrain(cells.times)
        for place in places:
            peaks.append(evidence.peak(compiled, np.r_[point[:free], place], free))
            point = peaks[-1][0]
        heights = np.array([height for _, height in peaks])
        # Swap the break's density on the sampler's scale for its cell's prior mass.
        lower, upper = prior.bounds
        share = special.expit(places)
        own = prior.scipy.logpdf(lower + share * (upper - lower))
        own += np.log(share * (1 - share) * (upper - lower))
        log_mass = np.where(np.isfinite(own), heights - own + cells.log_prior, -np.inf)
        best = log_mass.argmax()
        scale = special.logsumexp(log_mass) - heights[best]
        return Scan(compiled, peaks[best][0], cells, special.softmax(log_mass), free, scale)

    def _effects(self) -> draws.Draws:
        return draws.Draws(self.records, draws.named(self.records, self.scan.draws(32)))
