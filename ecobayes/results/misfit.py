"""Patterns in residuals that one more term would mend.

Each test works out a statistic for the data's residuals and for those of simulated tables, so it
holds for any family. A pattern counts if it is beyond chance and also large enough to matter.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ecobayes.maths import Array

CHANCE = 0.012  # of a false remark of each kind, shared among the columns tried
LEAST_SHARE = 0.01  # of the residuals' variance
# A curve is gross if it holds this share; or, since a rare event's residuals are nearly all noise,
# if its SD on the log or logit scale is this large.
CURVE_SHARE, CURVE_SD = 0.05, 0.25
GROUP_SHARE = 0.05
LEAST_CORRELATION = 0.15
LEAST_RATIO = 1.5
MOST_DEGREE = 5
NEIGHBOURS = 6
LEAST_UNITS, LEAST_GROUPS = 10, 5


@dataclass(frozen=True)
class Pattern:
    chance: float = 1.0  # of one as strong, if the model is right
    size: float = 0.0  # a share of the variance, a correlation or a ratio
    matters: bool = False


@dataclass(frozen=True)
class Residuals:
    """Of rows, or of a grouping's levels, each with a variance of about 1 if the model is right."""

    values: Array  # (table, unit): the data's, then simulated ones
    weights: Array  # how far a unit's residual moves with its linear predictor
    fitted: Array  # (unit, direction), orthonormal: what has been taken out of `values`

    @classmethod
    def of(cls, seen: Array, simulated: Array, weights: Array, design: Array) -> Self:
        """The simulated ones lose what the coefficients took from the data's."""
        empty = cls(np.vstack([seen, simulated]), weights, np.empty((len(seen), 0)))
        return empty.without(design)

    def _directions(self, columns: Array) -> Array:
        """An orthonormal basis of what the columns add."""
        columns = columns * self.weights[:, None]
        columns = columns / np.linalg.norm(columns, axis=0).clip(1e-300)
        columns = columns - self.fitted @ (self.fitted.T @ columns)
        squares, axes = np.linalg.eigh(columns.T @ columns)
        return columns @ (axes[:, squares > 1e-12] / np.sqrt(squares[squares > 1e-12]))

    def without(self, columns: Array) -> Self:
        new = self._directions(columns)
        values = self.values - (self.values @ new) @ new.T
        return replace(self, values=values, fitted=np.hstack([self.fitted, new]))

    def without_groups(self, codes: Array) -> Self:
        """Once each group has a level to itself."""
        return replace(self, values=_within(self.values, codes, self.weights))

    def pooled(self, codes: Array, design: Array) -> Self:
        """One residual for each group, whose `design` this is."""
        weights = np.sqrt(np.bincount(codes, self.weights**2)).clip(1e-150)
        values = _sums(self.values, codes, self.weights) / weights
        return self.of(values[0], values[1:], weights, design)

    def groups(self, codes: Array) -> Pattern:
        """Levels that differ between the groups."""
        codes = pd.factorize(codes)[0]
        if not LEAST_GROUPS <= codes.max() + 1 <= len(codes) / 1.5:
            return Pattern()
        rest = (self.without_groups(codes).values ** 2).sum(axis=1)
        return _explains((self.values**2).sum(axis=1) - rest, self.values, least=GROUP_SHARE)

    def without_slopes(self, x: Array, codes: Array) -> Self:
        """Once each group has its own slope along x."""
        return replace(self, values=_within(self.values, codes, self._centred(x, codes)))

    def _centred(self, x: Array, codes: Array) -> Array:
        """x about its mean in each group, as a direction among the residuals."""
        squares = self.weights**2
        centres = np.bincount(codes, squares * x) / np.bincount(codes, squares).clip(1e-300)
        return self.weights * np.where(
            np.abs(x - centres[codes]) > 1e-8 * x.std(), x - centres[codes], 0
        )

    def _as_noisy(self, x: Array, rest: Self) -> Array:
        """`values`, with the simulated ones made larger wherever along x the `rest` of the data's
        are, so that unequal spread does not pass for a pattern."""
        codes = classes(x, int(np.clip(len(x) // 30, 1, 6)))
        squares = _sums(rest.values**2, codes, np.ones(len(x)))
        shares = squares / squares.sum(axis=1, keepdims=True).clip(1e-300)
        floor = 0.05 * np.bincount(codes) / len(x)  # a stretch may have nothing left to judge by
        scales = np.sqrt((shares[0] + floor) / (shares[1:].mean(axis=0) + floor + 1e-300)).clip(0.5)
        return np.vstack([self.values[0], self.values[1:] * scales[codes]])

    def curve(self, x: Array, unitless: bool, inflation: float = 1.0) -> Pattern:
        """Along x: a simple bow, or anything up to a few waves. The linear predictor is
        `unitless` if it is a log or a logit."""
        powers, found = curve_basis(x), []
        values = self._as_noisy(x, self.without(powers))
        least = min(CURVE_SHARE, CURVE_SD**2 * (self.weights**2).mean() if unitless else 1)
        for columns in (powers[:, 1:2], powers):
            new = self._directions(columns)
            if new.shape[1] and len(x) > self.fitted.shape[1] + new.shape[1] + 3:
                found.append(_explains(((values @ new) ** 2).sum(axis=1), values, inflation, least))
        best = min(found, key=lambda pattern: pattern.chance, default=Pattern())
        return replace(best, chance=len(found) * best.chance) if found else best

    def slopes(self, x: Array, codes: Array, inflation: float = 1.0) -> Pattern:
        """Along x, that differ between the groups."""
        codes = pd.factorize(codes)[0]
        column = self._centred(x, codes)
        lengths = np.bincount(codes, column**2)
        varies = lengths > 0
        # With one row of a level in each group, its effect there cannot be told from noise.
        rarest = np.unique(x, return_counts=True)[1].min() if len(np.unique(x)) == 2 else len(x)
        enough = len(x) >= len(lengths) + varies.sum() + 5 and rarest >= 1.5 * varies.sum()
        if varies.sum() < 3 or not enough:
            return Pattern()
        values = self._as_noisy(x, self.without_slopes(x, codes).without_groups(codes))
        scores = _sums(values, codes, column)[:, varies]
        explained = (scores**2 / lengths[varies]).sum(axis=1)
        explained -= scores.sum(axis=1) ** 2 / lengths[varies].sum()  # the slope that they share
        return _explains(explained, _within(values, codes, self.weights), inflation)

    def serial(self, time: Array, series: Array) -> Pattern:
        """The correlation between one time and the next in the same series."""
        known = np.isfinite(time) & (series >= 0)
        times, place = np.unique(time[known], return_inverse=True)
        keys, codes = np.unique(series[known] * len(times) + place, return_inverse=True)
        whose, when = np.divmod(keys, max(1, len(times)))
        gaps, same = np.diff(times[when]), np.diff(whose) == 0
        if same.sum() < LEAST_UNITS or len(times) < 4:
            return Pattern()
        pairs = np.flatnonzero(same & (gaps <= 2 * np.median(gaps[same])))
        values = _within(_pooled(self.values[:, known], codes), whose, np.ones(len(keys)))
        return _correlates(values[:, pairs], values[:, pairs + 1])

    def spatial(self, east: Array, north: Array) -> Pattern:
        """The correlation between a place and its nearest neighbours: Moran's I."""
        from scipy.spatial import KDTree

        known = np.isfinite(east + north)
        codes, places = pd.factorize(east[known] + 1j * north[known], sort=True)
        if len(places) < LEAST_UNITS:
            return Pattern()
        points, k = np.column_stack([places.real, places.imag]), min(NEIGHBOURS, len(places) // 4)
        near = KDTree(points).query(points, k + 1)[1][:, 1:]
        values = _pooled(self.values[:, known], codes)
        values -= values.mean(axis=1, keepdims=True)
        around = np.mean([values[:, column] for column in near.T], axis=0)
        return _correlates(values, around, (values**2).sum(axis=1))


def shrunk(values: Array, codes: Array, column: Array, variance: float) -> Array:
    """What is left once each group has a multiple of `column`, drawn from a normal about zero."""
    effects = (
        _sums(values, codes, column) * variance / (1 + variance * np.bincount(codes, column**2))
    )
    return values - effects[:, codes] * column


def curve_basis(x: Array) -> Array:
    """Polynomials in the ranks, so that no far value decides."""
    distinct, place, repeats = np.unique(x, return_inverse=True, return_counts=True)
    ranks = (2 * repeats.cumsum() - repeats)[place] / len(x) - 1
    return np.polynomial.legendre.legvander(ranks, min(MOST_DEGREE, len(distinct) - 1))[:, 1:]


def classes(x: Array, number: int) -> Array:
    """Which of so many stretches of x, with about as many rows each, a row is in."""
    return np.searchsorted(np.quantile(x, np.arange(1, number) / number), x)


def unequal(sizes: Array, codes: Array, least_ratio: float = LEAST_RATIO) -> Pattern:
    """Whether (table, row) `sizes`, over those of the simulated tables, differ between groups."""
    rows = np.bincount(codes)
    if (rows >= 5).sum() < 2:
        return Pattern()
    means = _sums(sizes, codes, np.ones(len(codes))) / rows.clip(1)
    usual = means[1:].mean(axis=0).clip(1e-12)
    centred = sizes / usual[codes]
    centred -= centred.mean(axis=1, keepdims=True)
    between = (_sums(centred, codes, np.ones(len(codes))) ** 2 / rows.clip(1)).sum(axis=1)
    ratios = (means[0] / usual)[rows >= 5]
    # The extremes of many groups are mostly chance.
    low, high = np.quantile(ratios, [0.1, 0.9] if len(ratios) > 6 else [0, 1])
    ratio = high / max(low, 1e-12)
    found = _explains(between, centred)
    return Pattern(found.chance, ratio, found.matters and ratio > least_ratio)


def clear[K](patterns: Mapping[K, Pattern]) -> dict[K, Pattern]:
    """Those beyond chance, given how many were tried, that matter. The clearest is first."""
    tried = sum(pattern != Pattern() for pattern in patterns.values())
    ranked = sorted(patterns.items(), key=lambda item: (item[1].chance, -item[1].size))
    return {key: p for key, p in ranked if p.matters and p.chance * tried < CHANCE}


def _sums(values: Array, codes: Array, weights: Array) -> Array:
    from scipy.sparse import csr_array

    return (csr_array((weights, (codes, np.arange(len(codes))))) @ values.T).T


def _pooled(values: Array, codes: Array) -> Array:
    """One residual for each code."""
    return _sums(values, codes, np.bincount(codes)[codes] ** -0.5)


def _within(values: Array, codes: Array, weights: Array) -> Array:
    """What is left once each group has its own multiple of the `weights`."""
    levels = _sums(values, codes, weights) / np.bincount(codes, weights**2).clip(1e-300)
    return values - levels[:, codes] * weights


def _explains(
    explained: Array, values: Array, inflation: float = 1.0, least: float = LEAST_SHARE
) -> Pattern:
    """The share of each table's sum of squares. A beta describes the simulated ones."""
    from scipy.special import betaincc

    shares = explained / np.einsum("tu,tu->t", values, values).clip(1e-300)
    usual, variance = shares[1:].mean(), shares[1:].var(ddof=1)
    if not variance > 1e-12 * usual**2:
        return Pattern()
    size = max(usual * (1 - usual) / variance - 1, 1e-3)
    chance = betaincc(usual * size, (1 - usual) * size, np.clip(shares[0] / inflation, 0, 1))
    return Pattern(chance, shares[0], shares[0] - usual > least)


def _correlates(one: Array, other: Array, squares: Array | None = None) -> Pattern:
    from scipy.special import ndtr

    if squares is None:
        squares = (one**2 + other**2).sum(axis=1) / 2
    correlations = np.einsum("tu,tu->t", one, other) / squares.clip(1e-300)
    excess, sd = correlations[0] - correlations[1:].mean(), correlations[1:].std(ddof=1)
    if not sd > 1e-9:
        return Pattern()
    return Pattern(ndtr(-excess / sd), min(excess, 0.99), excess > LEAST_CORRELATION)
