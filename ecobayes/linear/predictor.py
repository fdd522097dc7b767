"""A linear predictor with group effects: its parts, its parameters' names, and their draws."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ecobayes.families.likelihoods import FAMILIES, Family, with_known
from ecobayes.families.links import LINKS
from ecobayes.maths import Array
from ecobayes.priors import POSITIVE, Prior
from ecobayes.tables.values import Label
from ecobayes.terms.effects import correlation_factor

INTERCEPT = "Intercept"
PRIOR_WIDTH = 2.5
GROUP_WIDTH = 1.25

type Lookup = Callable[[str], Array]  # a parameter's draws, with the chains laid end to end


@dataclass(frozen=True)
class Grouping:
    """The effects of one grouping: for each level, one for each of `terms`."""

    name: str
    levels: Sequence[Label]
    codes: Array  # by row; -1 is no group, and codes past `levels` are new groups
    terms: Sequence[str]  # an intercept comes first
    values: Array  # (row, term)
    blocks: Sequence[int]  # by term; those of one block are correlated

    @classmethod
    def intercepts(cls, name: str, levels: Sequence[Label], codes: Array) -> "Grouping":
        return cls(name, levels, codes, [INTERCEPT], np.ones((len(codes), 1)), [0])

    def named(self, kind: str) -> list[str]:
        """Each term's 'sd' or 'effect': 'site_sd', 'site_sd[slope]'."""
        return [f"{self.name}_{kind}" + ("" if t == INTERCEPT else f"[{t}]") for t in self.terms]

    @property
    def correlations(self) -> dict[str, tuple[int, int]]:
        """Each correlation's name, and its place below the diagonal."""
        return {
            f"{self.name}_cor[{self.terms[j]}, {self.terms[i]}]": (i, j)
            for j, i in itertools.combinations(range(len(self.terms)), 2)
            if self.blocks[i] == self.blocks[j]
        }

    @property
    def partial_shapes(self) -> Array:
        """Partial correlations that are Beta(shape, shape) make all correlation matrices equally
        likely (Lewandowski, Kurowicka & Joe 2009)."""
        places = self.correlations.values()
        return np.array([self.blocks[j:].count(self.blocks[j]) / 2 for _, j in places])

    def uncentring(self, priors: Mapping[str, Prior]) -> Array:
        """The matrix from the effects that the priors describe to those that are reported.

        Groups can differ without limit at a far-off zero, such as the year 0. So a default prior
        describes their intercepts at the mean of a predictor whose range leaves zero out.
        """
        matrix = np.eye(len(self.terms))
        if self.terms[0] == INTERCEPT and not priors[self.named("sd")[0]].user:
            for j, column in enumerate(self.values.T[1:], 1):
                if self.blocks[j] == self.blocks[0] and not column.min() <= 0 <= column.max():
                    matrix[0, j] = -np.sort(column).mean()
        return matrix

    def sd_priors(self, scale: float) -> dict[str, Prior]:
        """Half-t: with few groups, a half-normal's steep tail makes the sampler diverge."""
        spreads = [spread(column) or 1.0 for column in self.values.T]
        return {
            name: Prior("student_t", (3.0, 0.0, rounded(GROUP_WIDTH * scale / width)), POSITIVE)
            for name, width in zip(self.named("sd"), spreads, strict=True)
        }


@dataclass(frozen=True)
class Predictor:
    """eta = offset + design @ coefficients + group effects."""

    names: Sequence[str]  # an intercept comes first
    design: Array
    offset: Array
    groupings: Sequence[Grouping]
    as_rate: bool = False  # the first coefficient is reported, and given its prior, as a rate

    @property
    def effects(self) -> int:
        return sum(len(grouping.levels) * len(grouping.terms) for grouping in self.groupings)

    def uncentring(self, priors: Mapping[str, Prior]) -> Array:
        """Like a grouping's: the intercept's default prior holds at the predictors' means."""
        matrix = np.eye(len(self.names))
        if self.names[0] == INTERCEPT and not priors[INTERCEPT].user:
            matrix[0, 1:] = [-np.sort(column).mean() for column in self.design.T[1:]]
        return matrix

    def priors(self, centre: float, scale: float) -> dict[str, Prior]:
        """Weak priors, for a response with this centre and scale on the link's scale.

        Each is as wide as the response over the part of its column that no other explains, so
        that neither interactions nor powers of an uncentred predictor make it strong.
        """
        design, first = self.design, int(self.as_rate or self.names[0] == INTERCEPT)
        means, widths = np.zeros(len(self.names)), np.full(len(self.names), 2.0)
        columns = design[:, 1:] - design[:, 1:].mean(axis=0) if first else design
        if columns.size:
            inverse = np.linalg.inv(np.linalg.qr(columns, mode="r"))
            inflation = np.linalg.norm(inverse, axis=1) * np.sqrt(len(design))
            widths[first:] = inflation * [
                c.std() / spread(c) if spread(c) else 1 for c in columns.T
            ]
        if first:
            means[0] = centre
        else:
            means = centre * inverse @ (inverse.T @ design.sum(axis=0))
        priors = {}
        for name, mean, sd in zip(self.names, means, PRIOR_WIDTH * scale * widths, strict=True):
            priors[name] = Prior("normal", (rounded(mean, sd), rounded(sd)))
        for grouping in self.groupings:
            priors |= grouping.sd_priors(scale)
        return priors


@dataclass(frozen=True)
class Response:
    """What was observed, and how it depends on the linear predictor."""

    family_name: str
    link: str
    y: Array
    known: Mapping[str, Array] = field(default_factory=dict)  # trials or se, by row

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    def take(self, rows: Any) -> "Response":
        known = {name: column[rows] for name, column in self.known.items()}
        return Response(self.family_name, self.link, self.y[rows], known)

    def arguments(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        return with_known(parameters, self.known)

    def rough_means(self) -> Array:
        """Each row's mean, judged from that row alone and kept within the link's range."""
        if self.family.support == "successes":
            return (self.y + 0.5) / (self.known["trials"] + 1)
        if self.family.support == "real" and self.link == "log":
            return self.y.clip(np.abs(self.y).mean() / 100)
        return self.y + 0.5 * self.family.counts


def spread(column: Array) -> float:
    """A column's SD; half its range if it has two values, so that a rare level is no different."""
    low, high = column.min(), column.max()
    two_values = ((column == low) | (column == high)).all()
    return float((high - low) / 2 if two_values else column.std())


def rounded(value: float, like: float | None = None) -> float:
    """`value` to the place of the third digit of `like`, or of itself."""
    return float(round(value, 2 - int(np.floor(np.log10(like or value))))) + 0.0


class Draws:
    """Draws of a predictor at any of its rows. Each new group is drawn once."""

    def __init__(
        self, predictor: Predictor, response: Response, lookup: Lookup, rng: np.random.Generator
    ) -> None:
        self.predictor, self.response = predictor, response
        self.coefficients = np.column_stack([lookup(name) for name in predictor.names])
        if predictor.as_rate:
            self.coefficients[:, 0] = LINKS["logit"].forward(self.coefficients[:, 0])
        self.parameters = {name: lookup(name)[:, None] for name in response.family.parameters}
        self.effects = [list(_effects(grouping, lookup, rng)) for grouping in predictor.groupings]

    def __len__(self) -> int:
        return len(self.coefficients)

    def linear(self, rows: Any = slice(None)) -> Array:
        """(sample, row), on the link that the user chose."""
        predictor = self.predictor
        eta = self.coefficients @ predictor.design[rows].T + predictor.offset[rows]
        for grouping, effects in zip(predictor.groupings, self.effects, strict=True):
            for effect, column in zip(effects, grouping.values.T, strict=True):
                eta += effect[:, grouping.codes[rows]] * column[rows]
        return eta

    def eta(self, rows: Any = slice(None)) -> Array:
        """(sample, row), on the family's own link."""
        return self.response.family.relink(self.linear(rows), self.response.link)

    def arguments(self, rows: Any = slice(None)) -> dict[str, Array]:
        """The family's arguments."""
        return self.response.take(rows).arguments(self.parameters)

    def expected(self, rows: Any = slice(None)) -> Array:
        return self.response.family.mean(self.eta(rows), **self.parameters)

    def observations(self, rng: np.random.Generator, rows: Any = slice(None)) -> Array:
        return self.response.family.draw(rng, self.eta(rows), **self.arguments(rows))


def _factor(grouping: Grouping, lookup: Lookup) -> Array:
    """By sample, a square root of the covariance of a group's effects."""
    sds = np.column_stack([lookup(name) for name in grouping.named("sd")])
    correlation = np.tile(np.eye(len(grouping.terms)), (len(sds), 1, 1))
    for name, (i, j) in grouping.correlations.items():
        correlation[:, i, j] = lookup(name)
    variances, axes = np.linalg.eigh(correlation)
    return sds[:, :, None] * axes * np.sqrt(variances.clip(0))[:, None]


def at_means(predictor: Predictor, priors: Mapping[str, Prior], lookup: Lookup) -> dict[str, Array]:
    """Draws of the intercept and of its group SDs, where their priors hold."""
    centring = np.linalg.inv(predictor.uncentring(priors))[0]
    draws = {predictor.names[0]: centring @ [lookup(name) for name in predictor.names]}
    for grouping in predictor.groupings:
        centred = np.linalg.inv(grouping.uncentring(priors))[0] @ _factor(grouping, lookup)
        draws[grouping.named("sd")[0]] = np.linalg.norm(centred, axis=1)
    return draws


def _effects(grouping: Grouping, lookup: Lookup, rng: np.random.Generator) -> Iterator[Array]:
    """For each term: the known groups, the new ones, then zeros for code -1."""
    factor = _factor(grouping, lookup)
    samples, size, _ = factor.shape
    new = np.empty((samples, size, 0))
    if (wanted := grouping.codes.max(initial=-1) + 1 - len(grouping.levels)) > 0:
        new = factor @ rng.standard_normal((samples, size, wanted))
    for j, name in enumerate(grouping.named("effect")):
        yield np.hstack([lookup(name), new[:, j], np.zeros((samples, 1))])


def from_prior(
    predictor: Predictor, priors: Mapping[str, Prior], samples: int, rng: np.random.Generator
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Draws from the prior of the parameters, and of the group effects."""
    drawn = {name: prior.draw(rng, samples) for name, prior in priors.items()}
    coefficients = predictor.uncentring(priors) @ [drawn[name] for name in predictor.names]
    drawn |= dict(zip(predictor.names, coefficients, strict=True))
    effects: dict[str, Array] = {}
    for grouping in predictor.groupings:
        size, sd_names = len(grouping.terms), grouping.named("sd")
        partial = np.zeros((samples, size, size))
        places = grouping.correlations.values()
        for (i, j), shape in zip(places, grouping.partial_shapes, strict=True):
            partial[:, i, j] = 2 * rng.beta(shape, shape, samples) - 1
        sds = np.column_stack([drawn[name] for name in sd_names])
        factor = grouping.uncentring(priors) @ (sds[:, :, None] * correlation_factor(partial, size))
        sds = np.linalg.norm(factor, axis=2)
        drawn |= dict(zip(sd_names, sds.T, strict=True))
        for name, (i, j) in grouping.correlations.items():
            drawn[name] = (factor[:, i] * factor[:, j]).sum(axis=1) / (sds[:, i] * sds[:, j])
        values = factor @ rng.standard_normal((samples, size, len(grouping.levels)))
        effects |= dict(zip(grouping.named("effect"), values.swapaxes(0, 1), strict=True))
    return drawn, effects
