"""A quick first fit: the peak of the variances, a grid that suits the break, and for other
families a Gaussian approximation made about them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from ecobayes.maths import Array
from ecobayes.messages import DataError
from ecobayes.models.changepoint import shapes
from ecobayes.models.changepoint.collapsed.approximation import Approximation
from ecobayes.models.changepoint.collapsed.breaks import Candidates
from ecobayes.models.changepoint.collapsed.density import Density, Values
from ecobayes.models.changepoint.collapsed.system import System
from ecobayes.models.changepoint.priors import scales
from ecobayes.models.changepoint.records import Records, within
from ecobayes.priors import Prior

# Intervals for one break and for each of two, and the largest share that one of them may hold.
FOR_FIT, FOR_WEIGHING = (80, 24, 0.06), (40, 16, 0.3)
REFINEMENTS, ROUNDS = 7, 15
LEAST_NOISE = 1e-5  # of the SD within sites; below it, rounding error takes over
DRAWN_VALUES = 200_000
FREEDOMS = np.array([1.5, 2, 3, 4, 6, 10, 18, 30])


def usual(prior: Prior) -> float:
    """Where a search starts."""
    if prior.name == "half_normal":
        return prior.arguments[0] / 3
    return float(prior.landmark(0.5))


class Pilot:
    """Of one shape or of several together, given each one's priors. The break is summed over."""

    values: Values

    def __init__(
        self,
        records: Records,
        priors: Mapping[str, Mapping[str, Prior]],
        backend: str = "compiled",
        earlier: Pilot | None = None,
        outliers: Sequence[tuple[Array, float]] = (),
    ) -> None:
        self.records, self.priors, self.backend = records, priors[records.shape], backend
        self.outliers, self.grid = outliers, FOR_FIT if len(priors) == 1 else FOR_WEIGHING
        self.every = [
            Candidates.even(s, p, self._count(s), records.times) for s, p in priors.items()
        ]
        if earlier:
            self.values, approximation = dict(earlier.values), earlier.system.approximation
        else:
            skipped = (*records.fixed_names, *records.slope_names, *records.coefficients)
            self.values = {n: usual(p) for n, p in self.priors.items() if n not in skipped}
            approximation = Approximation.first(records, self._parameters())
        if not records.gaussian:
            # Two breaks can keep a run of zeros level, where a simpler curve falls far below it.
            # An approximation made about them would hold that against the simpler curve.
            simpler = [each for each in self.every if each.shape != "two_breaks"] or self.every
            for _ in range(ROUNDS // (2 if earlier else 1)):
                self._use(approximation, simpler)
                approximation, settled = self._approximate()
                if settled:
                    break
        self._use(approximation, self.every)
        for _ in range(REFINEMENTS):
            if self._refine():
                break
        if (
            "sigma" in self.density.free
            and self.values["sigma"] < LEAST_NOISE * scales(records).within
        ):
            raise DataError(
                f"Column {records.spec['columns']['response']!r} follows the model exactly, with "
                "no noise to estimate. Was it computed from the time or a covariate?"
            )

    def _count(self, shape: str) -> int:
        return int(self.grid[shape == "two_breaks"])

    def _parameters(self) -> Values:
        return {name: self.values[name] for name in self.records.family.parameters}

    def _use(self, approximation: Approximation, every: Sequence[Candidates]) -> None:
        self.system = System(self.records, self.priors, approximation, outliers=self.outliers)
        self.density = Density(self.system, every, backend=self.backend)

    def _climb(self, steps: int = 40) -> Array:
        self.values, self.spreads = self.density.climb(self.values, steps)
        self.density.centre(self.values, self.spreads)
        return self.density.start[None]

    def by_shape(self, shares: Array) -> list[Array]:
        return np.split(shares, np.cumsum([len(each.mass) for each in self.every])[:-1])

    def _refine(self) -> bool:
        """Climb, and make the grids finer where they need it. Returns whether none did."""
        logs = self.density.evaluate(self._climb())[2][0]
        old, parts, self.every = self.every, self.by_shape(logs), []
        for each, part in zip(old, parts, strict=True):
            # A coarse grid can miss a peak by as much as the evidence falls beside it.
            best, count = np.sort(part)[-3:], self._count(each.shape)
            if best[-1] + np.ptp(best) > logs.max() - 8:
                each = each.finer(special.softmax(part), count, max(self.grid[2], 4 / count))
            self.every.append(each)
        if all(new is each for new, each in zip(self.every, old, strict=True)):
            return True
        self.density = Density(self.system, self.every, backend=self.backend)
        self.density.centre(self.values, self.spreads)
        return False

    def _approximate(self) -> tuple[Approximation, bool]:
        """A better approximation, and whether it has settled."""
        rows, before = self.records.rows, self.system.approximation
        count = int(np.clip(DRAWN_VALUES // len(rows.time), 24, 200))
        drawn = self.density.some(self._climb(steps=2), count, np.random.default_rng(0))
        eta = np.vstack([draws.at(rows) for draws in drawn])
        if "nu" in self.values and not (prior := self.priors["nu"]).fixed:
            tried = np.r_[self.values["nu"], FREEDOMS[prior.bounds[0] < FREEDOMS]]
            noise, tried = replace(before.noise, steps=None), tried[tried < prior.bounds[1]]
            fits = [noise.logp(eta[:8], self.values | {"nu": nu}).sum() / 8 for nu in tried]
            self.values["nu"] = tried[np.argmax(fits + prior.scipy.logpdf(tried) + np.log(tried))]
        after = before.improved(eta, self._parameters())
        moved = (after.centre - before.centre) / eta.std(axis=0).clip(1e-12)
        changes = [np.log(value / before.parameters[n]) for n, value in after.parameters.items()]
        return after, bool(np.mean(moved**2) < 0.3**2 and np.all(np.abs(changes) < 0.1))


def target(records: Records, priors: Mapping[str, Prior], weighing: Pilot | None) -> Density:
    """The posterior for NUTS. A pilot of all the shapes, if there is one, gives a head start."""
    plain = dict(priors)
    if records.sites_follow:
        plain["slope_sd"] = priors[records.site_trend_sd]
    fresh = weighing is None or records.sites_follow
    pilot = Pilot(records.plain(), {records.shape: plain}, earlier=None if fresh else weighing)
    if records.summed:
        return pilot.density
    (each,), values, spreads = pilot.every, pilot.values, pilot.spreads
    shares = special.softmax(pilot.density.evaluate(pilot.density.start[None])[2][0])
    approximation = pilot.system.approximation
    if records.autocorrelated:  # NUTS's coordinates allow for it only in the weights
        rho = values["autocorrelation"]
        approximation = replace(
            approximation, weights=approximation.weights * (1 - rho) / (1 + rho)
        )
    if records.sites_follow:
        values[records.site_trend_sd] = values["slope_sd"]
        together = records.plain()
        together.after_break = True
        scanned = Density(System(together, priors, approximation, sampled=True))
        each, shares, values, spreads = _scan(scanned, each, values)
    density = Density(System(records, priors, approximation, sampled=True), exact=True)
    fields: dict[str, Array | float] = {}
    quantiles = {}
    alike = len(each.grids) == 2 and each.grids[0].prior == each.grids[1].prior
    for j, (name, grid) in enumerate(zip(records.breaks, each.grids, strict=True)):
        if not grid.prior.fixed:
            marginal = grid.shares(each.times[:, j], shares) if alike else each.pooled(grid, shares)
            quantiles[name] = grid.quantiles(marginal)
            values[name] = np.median(quantiles[name])
    if alike:
        fields["ordering"] = (records.last - records.first) / 100
    if records.site_breaks:
        fields["shifts"] = _site_breaks(pilot, values.get("changepoint", records.first))
        spreads, quantiles = spreads | dict.fromkeys(quantiles, 0.2) | {"changepoint_sd": 0.4}, {}
    density.centre(
        values, {n: s for n, s in spreads.items() if n not in quantiles}, quantiles, **fields
    )
    return density


def _scan(
    density: Density, each: Candidates, values: Values
) -> tuple[Candidates, Array, Values, Values]:
    """Where site trends follow the break, each candidate needs a factorisation of its own."""
    records, count = density.system.records, 32 if len(each.grids) == 1 else 14
    breaks = {name: j for j, name in enumerate(records.breaks) if name in density.free}
    each = Candidates.even(each.shape, each.priors, count, records.times)
    spreads: Values = {}
    for round_ in range(REFINEMENTS):
        density.centre(values)
        points = np.zeros((len(each.mass), len(density.free)))
        for name, j in breaks.items():
            points[:, density.free.index(name)] = density.coordinates(name, each.times[:, j])
        # Swap the breaks' prior on the sampler's scale for the candidates' own.
        logs = density.evaluate(points)[0] + np.log(each.mass)
        for name, j in breaks.items():
            times, prior = each.times[:, j], density.priors[name]
            stretch = density.coordinates(name, times + 1e-7) - density.coordinates(
                name, times - 1e-7
            )
            logs += np.log(stretch.clip(1e-300)) - prior.scipy.logpdf(times).clip(-1e3)
        shares = special.softmax(logs)
        finer = each.finer(shares, count, 0.2)
        if round_ == REFINEMENTS - 1 or (round_ and finer is each):
            break
        best = each.times[shares.argmax()] - 1e-6 * (records.last - records.first)
        values, spreads = density.climb(values | {n: best[j] for n, j in breaks.items()}, steps=8)
        each = finer if round_ else each
    return each, shares, values, spreads


def _site_breaks(pilot: Pilot, time: float) -> Array:
    """For each site, the common break and how precisely the site's own records could place one."""
    records, rng = pilot.records, np.random.default_rng(0)
    (draws,) = pilot.density.some(pilot.density.start[None], 16, rng)
    reach = max((records.last - records.first) / 20, 1.5 * np.median(np.diff(records.times)))
    breaks = [draws[name][:, None] for name in records.breaks]
    earlier, later = (
        shapes.basis(records.shape, records.time + side * reach, breaks, 0.0) for side in (-1, 1)
    )
    changes = zip(records.coefficients, earlier, later, strict=True)
    gradient = sum(draws[name][:, None] * (b - a) for name, a, b in changes) / (2 * reach)
    name, value, power, share = (approximation := pilot.system.approximation).dependence()
    weights = approximation.weights / (
        1 - share + share * (pilot.values.get(name, 1) / value) ** power
    )
    squares = weights * within(records.site, np.mean(gradient, axis=0)) ** 2
    return np.column_stack([np.full(records.sites, time), np.bincount(records.site, squares)])
