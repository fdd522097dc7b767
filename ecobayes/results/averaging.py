"""The expected response averaged over groups, which a curved link keeps from the typical group's.

The average is over the spread of the fitted effects about their own mean. The population's SD would
do as well with many groups, but with few its long tail gives exp(SD² / 2) no finite mean. Taking
out the effects' mean leaves in the interval all the doubt about the population's level.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ecobayes.families.links import parameter_link
from ecobayes.maths import Array
from ecobayes.results.prediction import Prediction
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import Lookup, Term

MOST_PLACES = 400
MOST_NODES = 25


class Spread:
    """How the effects of these fitted terms scatter, by sample."""

    def __init__(
        self, terms: Sequence[Term], link: str, lookup: Lookup, rng: np.random.Generator
    ) -> None:
        self.link = link
        self.moments = [
            _moments(*_effects(term, lookup, rng), tilted=link == "log")
            for term in (terms if link != "identity" else ())
        ]

    def average(
        self, mean: Callable[[Array], Array], linear: Array, slopes: Sequence[Array]
    ) -> Array:
        """Of mean(linear + effects), by (sample, row). `slopes` has each term's `values`."""
        if not self.moments:
            return mean(linear)
        variance: Any = 0.0
        for (centre, shift, drift, covariance), values in zip(self.moments, slopes, strict=True):
            offsets = values[:1] if len(centre) == 1 and (values == 1).all() else values
            offsets = offsets - centre if self.link == "log" else offsets
            linear = linear + shift[:, None] + drift @ offsets.T
            variance = variance + _quadratic(covariance, offsets)
        if self.link == "log":
            return mean(linear + variance / 2)
        if self.link == "inverse":  # to second order, since a normal's tail would pass zero
            return mean(linear / (1 + variance / linear**2))
        sd = np.sqrt(np.maximum(variance, 0))
        size = min(MOST_NODES, 4 + int(4 * np.nanmax(sd.mean(axis=0), initial=0)))
        nodes, weights = np.polynomial.hermite_e.hermegauss(size)
        pairs = zip(nodes, weights / weights.sum(), strict=True)
        return sum((weight * mean(linear + node * sd) for node, weight in pairs), np.zeros(1))


def population_variance(term: Any, lookup: Lookup, values: Array) -> Array:
    """(sample, row) variance of what a random term adds, in a group, time or place not yet seen."""
    if not isinstance(term, Grouping):
        return lookup(term.sd)[:, None] ** 2 * np.ones(len(values))
    factor = term.factor(lookup)
    return _quadratic(factor @ factor.transpose(0, 2, 1), values)


def _quadratic(covariance: Array, values: Array) -> Array:
    pairs = (values[:, :, None] * values[:, None]).reshape(len(values), values.shape[1] ** 2)
    return covariance.reshape(len(covariance), -1) @ pairs.T


def by_row(predictor: Predictor) -> list[Grouping]:
    """The groupings with a level for each fitted row, which are noise by another name."""
    return [g for g in predictor.groupings if len(g.levels) == len(g.codes)]


class Averaged:
    """A predictor's draws at some rows, with the `fitted` random terms averaged over `where` true.

    `terms` are the same terms at those rows, where they add nothing.
    """

    def __init__(
        self,
        fitted: Sequence[Term],
        terms: Sequence[Term],
        where: Array,
        link: str,
        lookup: Lookup,
        rng: np.random.Generator,
    ) -> None:
        self.fitted, self.where, self.lookup, self.rng = fitted, where, lookup, rng
        self.spread, self.slopes = (
            Spread(fitted, link, lookup, rng),
            slope_columns(terms, len(where)),
        )

    def mean(self, mean: Callable[[Array], Array], linear: Array, rows: Any) -> Array:
        average = self.spread.average(mean, linear, [values[rows] for values in self.slopes])
        return average if self.where.all() else np.where(self.where[rows], average, mean(linear))

    def variance(self, rows: Any) -> Array:
        """Of what new groups would add."""
        pairs = zip(self.fitted, self.slopes, strict=True)
        each = [population_variance(term, self.lookup, values[rows]) for term, values in pairs]
        return np.sum(each, axis=0).clip(0) * self.where[rows]

    def scattered(self, linear: Array, rows: Any) -> Array:
        """With each row in a new group of its own."""
        if not self.fitted:
            return linear
        return linear + np.sqrt(self.variance(rows)) * self.rng.standard_normal(linear.shape)


class AveragedPrediction:
    """A `Prediction` whose predictors are each `Averaged`: the mean's, and others by parameter."""

    def __init__(self, draws: Prediction, mean: Averaged, others: Mapping[str, Averaged]) -> None:
        self.draws, self.mean, self.others = draws, mean, others

    def expected(self, rows: Any) -> Array:
        draws, family, link = self.draws, self.draws.response.family, self.draws.response.link
        parameters = draws.parameters(rows) | {
            name: other.mean(parameter_link(name).inverse, draws.others[name](rows), rows)
            for name, other in self.others.items()
        }
        return self.mean.mean(
            lambda linear: family.mean(family.relink(linear, link), **parameters),
            draws.linear(rows),
            rows,
        )

    def scattered(self, rows: Any) -> tuple[Array, dict[str, Array]]:
        """The family's eta and arguments, with each row in new groups."""
        draws, response = self.draws, self.draws.response
        parameters = draws.parameters(rows) | {
            name: parameter_link(name).inverse(other.scattered(draws.others[name](rows), rows))
            for name, other in self.others.items()
        }
        eta = response.family.relink(self.mean.scattered(draws.linear(rows), rows), response.link)
        return eta, response.take(rows).arguments(parameters)

    def observations(self, rng: np.random.Generator, rows: Any) -> Array:
        eta, arguments = self.scattered(rows)
        return self.draws.response.family.draw(rng, eta, **arguments)


def slope_columns(terms: Sequence[Term], rows: int) -> list[Array]:
    """For each term, the (row, effect) columns that its effects multiply."""
    return [t.values if type(t) is Grouping else np.ones((rows, 1)) for t in terms]


def _effects(term: Any, lookup: Lookup, rng: np.random.Generator) -> tuple[Array, Array]:
    """(sample, level, effect) draws, and the mean of the column that each effect multiplies."""
    if type(term) is Grouping:
        return np.stack([lookup(name) for name in term.named("effect")], 2), term.values.mean(0)
    # A series or a field has its own way from its effects to its value at a time or a place.
    places = np.unique(np.column_stack(term.columns()), axis=0, return_index=True)[1]
    some = places[:: -(-len(places) // MOST_PLACES)]
    return term.draws(lookup, rng)(some)[:, :, None], np.ones(1)


def _moments(effects: Array, centre: Array, tilted: bool) -> tuple[Array, Array, Array, Array]:
    """`centre`; and by sample a shift, and the mean and covariance of the centred effects.

    Under a log link the levels are weighed by their share of the response at `centre`. That makes
    the average exact for intercepts, however skewed, and right to second order for slopes.
    """
    effects = effects - effects.mean(axis=1, keepdims=True)
    samples, levels, _ = effects.shape
    if not tilted:
        covariance = effects.transpose(0, 2, 1) @ effects / levels
        return centre, np.zeros(samples), np.zeros((samples, len(centre))), covariance
    weights = np.exp(np.minimum(effects @ centre, 600))[:, :, None]
    total = weights.sum(axis=1, keepdims=True)
    weighed = effects * (weights / total)
    drift = weighed.sum(axis=1)
    covariance = weighed.transpose(0, 2, 1) @ effects - drift[:, :, None] * drift[:, None]
    return centre, np.log(total.ravel() / levels), drift, covariance
