"""The Gaussian model's cross-products, as fixed sparse matrices that the kernel weighs and sums.

Each record is a row of a design, and so is each effect's prior. The columns are the effects, then
the response, and then, if the break is summed over, one for each time, of which every candidate's
trend columns are sums. If the break is sampled, the trend's coefficients are effects like the rest.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ecobayes.maths import Array
from ecobayes.models.changepoint import autoregression, effects, shapes
from ecobayes.models.changepoint.collapsed import inputs, pattern
from ecobayes.models.changepoint.collapsed.approximation import Approximation
from ecobayes.models.changepoint.records import Records
from ecobayes.priors import Prior
from ecobayes.terms.serial import Serial

ONE = "1"  # the scalar, and the first factor, that stand for no factor at all
HELD = 1e-5  # of the response's SD: a normal prior this narrow holds a coefficient still
VANISHED = 1e-30  # stands for an SD that is held at zero
MOST_SHARED_TIMES, TIED = 250, 1e4


class Chain(NamedTuple):
    """Rows whose precision is a factor times a weight. Each may follow the one before."""

    factor: Array
    weights: Array
    steps: Array  # of an AR(1); 0 where one starts
    autocorrelation: str = ONE


def _linked(steps: Array) -> Array:
    return np.where(steps < autoregression.APART / 2, steps, 0)


class System:
    """sampled: whether NUTS moves the break.
    outliers: sets of rows that each get a coefficient of their own, and its prior SD.
    """

    def __init__(
        self,
        records: Records,
        priors: Mapping[str, Prior],
        approximation: Approximation,
        sampled: bool = False,
        outliers: Sequence[tuple[Array, float]] = (),
    ) -> None:
        self.records, self.priors, self.approximation = records, priors, approximation
        self.sampled, self.factors = sampled, {(inputs.VALUE, ONE, 0.0, 0.0, 0.0): 0}
        self.terms = effects.terms(records, records.rows)
        self.terms.pop("site_shift", None)
        self.kinds = list(shapes.COEFFICIENTS[records.shape].values()) * sampled
        self.trend_names = [*records.coefficients, *records.slope_names * records.covariates_follow]
        self.noise = self._noise()
        self.columns: dict[str, Array] = {}
        self._entries: list[tuple[Array, Array, Array, int]] = []  # record, column, value, kind
        self._priors: list[Chain] = []
        self.size = 0
        self._add_coefficients(outliers)
        self._add_effects()
        self._multiply()

    def factor(self, kind: int, scalar: str, *numbers: float) -> int:
        key: Any = (kind, scalar, *(0.0, 0.0, 0.0, *numbers)[-3:])
        return self.factors.setdefault(key, len(self.factors))

    def normal(self, prior: Prior, unit: float) -> tuple[float, float]:
        """A coefficient's prior mean and SD, where its column spans `unit`."""
        held = HELD * max(self.approximation.spread / unit, abs(prior.arguments[0]))
        return prior.arguments[0], held if prior.fixed else prior.arguments[1]

    def _noise(self) -> Array:
        """Each record's factor: how its precision moves with the family's parameter."""
        name, value, power, shares = self.approximation.dependence()
        distinct, which = np.unique(shares, return_inverse=True)
        return np.array([self.factor(inputs.PRECISION, name, s, value, power) for s in distinct])[
            which
        ]

    def _block(self, name: str, prior: Chain) -> Array:
        self.columns[name] = self.size + np.arange(len(prior.factor))
        self.size += len(prior.factor)
        self._priors.append(prior)
        return self.columns[name]

    def _enter(self, columns: Any, values: Any, kind: int = 0) -> None:
        rows, columns, values = np.broadcast_arrays(np.arange(len(self.noise)), columns, values)
        used = values != 0
        self._entries.append((rows[used], columns[used], values[used], kind))

    def _add_coefficients(self, outliers: Sequence[tuple[Array, float]]) -> None:
        records, span = self.records, self.records.last - self.records.first
        self.names, design = list(records.fixed_names), list(records.fixed.T)
        if not records.covariates_follow:
            self.names += records.slope_names
            design += list(records.slope_covariates.T * (records.time - records.first))
        pairs = zip(self.names, design, strict=True)
        normals = [self.normal(self.priors[name], abs(x).max()) for name, x in pairs]
        self.means = np.array([mean for mean, _ in normals])
        self.offsets = self.means @ design + records.offset
        normals += [(0.0, sd) for _, sd in outliers]
        kinds, design = [0] * len(normals), design + [rows * 1.0 for rows, _ in outliers]
        self.trend_means = np.zeros(len(normals))
        if self.sampled:
            trend = [self.normal(self.priors[name], span) for name in self.trend_names]
            followers = records.slope_covariates.T[: len(trend) - len(self.kinds)]
            normals, design = normals + trend, [*design, *[1.0] * len(self.kinds), *followers]
            kinds += [*range(1, len(self.kinds) + 1), *[len(self.kinds)] * len(followers)]
            self.trend_means = np.r_[self.trend_means, [mean for mean, _ in trend]]
        zeros, weights = np.zeros(len(normals), int), np.array([sd**-2.0 for _, sd in normals])
        columns = self._block("coefficients", Chain(zeros, weights, zeros))
        for column, values, kind in zip(columns, design, kinds, strict=True):
            self._enter(column, values, kind)

    def _add_effects(self) -> None:
        records = self.records
        for name, term in self.terms.items():
            size = len(term.levels)
            factor = self.factor(inputs.PRECISION, term.named("sd")[0], 1.0, 1.0, 2.0)
            prior = Chain(np.full(size, factor), np.ones(size), np.zeros(size, int))
            if isinstance(term, Serial):
                steps = np.r_[0, _linked(term.steps)]
                prior = prior._replace(steps=steps, autocorrelation=term.autocorrelation)
            kind = len(self.kinds) * (name == "site_trend" and records.sites_follow)
            self._enter(self._block(name, prior)[term.codes], term.values[:, 0], kind)
        # Where there is an effect for each time, the trend can be its prior mean. The sites then
        # meet none of the many trend columns. Effects with next to no variance serve as well.
        self.carrier, times = "", len(records.times)
        if self.sampled or records.covariates_follow or not records.network:
            return
        if records.year_effect and len(records.years) == times:
            self.carrier = "year_effect"
        elif times <= min(MOST_SHARED_TIMES, len(records.time) / 2):
            self.carrier, weights = "times", np.bincount(records.moment, self.approximation.weights)
            usual = np.full(times, np.bincount(self.noise).argmax())
            prior = Chain(usual, TIED * weights.clip(weights.mean()), np.zeros(times, int))
            self._enter(self._block("times", prior)[records.moment], 1.0)

    def _design(self) -> sparse.csr_array:
        """The records, the priors, and then the records again for each column that moves."""
        records, size, count = self.records, self.size, len(self.noise)
        times = len(records.times)
        multipliers = [1.0, *(records.slope_covariates.T if records.covariates_follow else ())]
        self.base = 0 if self.sampled else times * len(multipliers)
        self._enter(size, self.approximation.working - self.offsets)
        for j, values in enumerate(multipliers if self.base and not self.carrier else ()):
            self._enter(size + 1 + j * times + records.moment, values)
        starts = np.r_[0, count + size + count * np.arange(len(self.kinds) + 1)]
        parts = [(rows + starts[kind], *rest) for rows, *rest, kind in self._entries]
        block = self.columns["coefficients"]
        parts.append((count + np.arange(size), np.arange(size), np.ones(size)))
        parts.append((count + block, np.full(len(block), size), self.trend_means))
        if self.carrier:
            block = self.columns[self.carrier]
            parts.append((count + block, size + 1 + np.arange(times), -np.ones(times)))
        rows, columns, values = map(np.concatenate, zip(*parts, strict=True))
        return sparse.csr_array((values, (rows, columns)), shape=(starts[-1], size + 1 + self.base))

    def _squares(self) -> list[tuple[Array, Array, Array, Array]]:
        """The sum of squares, as left rows, right rows, weights and (row, 3) factors.

        Until all the others are known, the factors that are trend columns count from -1 down.
        """
        weights, records = self.approximation.weights, self.records
        kept, steps = np.flatnonzero(weights), np.zeros(len(weights), int)
        if "autocorrelation" in self.priors and not self.sampled:
            # A record that is held out leaves a gap.
            steps[kept[1:]] = _linked(np.diff(records.position[kept]))
        chains = [(kept, Chain(self.noise[kept], weights[kept], steps[kept], "autocorrelation"))]
        blocks = zip(self.columns.values(), self._priors, strict=True)
        chains += [(len(weights) + columns, prior) for columns, prior in blocks]
        squares, self.counted = [], []
        for rows, chain in chains:
            i, (distinct, which) = np.flatnonzero(chain.steps), np.unique(chain.steps, False, True)
            current, cross, previous = (
                np.array(
                    [self.factor(kind, chain.autocorrelation, s) if s else 0 for s in distinct]
                )
                for kind in (inputs.CURRENT, inputs.CROSS, inputs.PREVIOUS)
            )
            every = np.arange(len(rows))
            later = np.r_[every, i, i, i]
            lag = np.r_[current[which], cross[which[i]], cross[which[i]], previous[which[i]]]
            factors = np.column_stack([chain.factor[later], lag, 0 * lag])
            left, right = rows[np.r_[every, i, i - 1, i - 1]], rows[np.r_[every, i - 1, i, i - 1]]
            squares.append((left, right, chain.weights[later], factors))
            self.counted.append(np.r_[chain.factor, current[which]])
        for a, b in list(np.ndindex(len(self.kinds) + 1, len(self.kinds) + 1))[1:]:
            left, right = (kept + (k * len(weights) + self.size) * (k > 0) for k in (a, b))
            moving = (self._moving(k)[kept] for k in sorted((a, b)))
            factors = np.column_stack([self.noise[kept], *moving])
            squares.append((left, right, weights[kept], factors))
        return squares

    @property
    def place(self) -> Array:
        """Records share a place if their trend columns are the same at any break."""
        records = self.records
        return np.arange(len(records.time)) if records.site_breaks else records.moment

    def _moving(self, kind: int) -> Array:
        return -(self.place * len(self.kinds) + kind) * (kind > 0)

    def _multiply(self) -> None:
        design, size = self._design(), self.size
        left, right, weights, factors = map(np.concatenate, zip(*self._squares(), strict=True))
        low, extent = factors.min(), np.ptp(factors) + 1
        _, first, term = np.unique((factors - low) @ extent ** np.arange(3), True, True)
        self.term_factors, width = factors[first], design.shape[1]
        entries = design[left].tocoo()
        keys, which = np.unique(term[entries.row] * width + entries.col, return_inverse=True)
        values = entries.data * weights[entries.row], (which, right[entries.row])
        products = (sparse.csr_array(values, shape=(len(keys), design.shape[0])) @ design).tocoo()
        term, row = np.divmod(keys[products.row], width)

        # Effects that meet few others are eliminated first, and each site's together.
        inner = (row < size) & (products.col < size)
        met = sparse.csr_array((inner[inner], (row[inner], products.col[inner])), (size, size))
        degree, level, block = np.diff(met.indptr) * 1.0, np.zeros(size), np.zeros(size)
        sites = [name for name, each in self.terms.items() if each.dim == "site"]
        for j, (name, columns) in enumerate(self.columns.items()):
            degree[columns] = (
                degree[self.columns[sites[0] if name in sites else name]].mean().round()
            )
            level[columns], block[columns] = np.arange(len(columns)), -1 if name in sites else j
        self.rank = np.r_[np.argsort(np.lexsort([level, block, degree])), np.arange(size, width)]
        row, column = self.rank[row], self.rank[products.col]
        upper = inner & (row <= column)
        self.filled = pattern.filled(row[upper], column[upper], size)
        self.first_wide = int(row[column > size].min(initial=size))
        self.products = term, row, column, products.data

    def numbered(self, factors: Array) -> Array:
        return np.where(factors < 0, len(self.factors) - 1 - factors, factors)

    def for_likelihood(self) -> dict[str, Any]:
        """The kernel's design, by which it finds each record's mean."""
        parts = [
            (rows, self.rank[columns], self.numbered(self._moving(kind)[rows]), values)
            for rows, columns, values, kind in self._entries[:-1]
        ]
        *indices, values = map(np.concatenate, zip(*parts, strict=True))
        return {
            "record_count": len(self.noise),
            "design_count": len(values),
            "design": np.column_stack(indices),
            "design_values": values,
            "offsets": self.offsets,
            "working": self.approximation.working,
            "weights": self.approximation.weights,
            "noise": self.noise,
        }
