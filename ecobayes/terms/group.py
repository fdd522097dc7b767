"""Group effects: an SD times standard normals, one for each level."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ecobayes.maths import Array, Tensor, maths
from ecobayes.messages import count, listing, warn
from ecobayes.names import INTERCEPT, stored
from ecobayes.priors import Prior
from ecobayes.terms.form import CORRELATION, REMAINDER, VALUE, Block, Form, Product
from ecobayes.terms.term import AtRows, Lookup, sd_prior, spread

PRIOR_WIDTH = 1.25


@dataclass(frozen=True)
class Grouping:
    """The effects of one grouping: for each level, one for each of `terms`."""

    name: str
    levels: Sequence[Any]
    codes: Array  # by row; -1 is no group, and codes past `levels` are new groups
    terms: Sequence[str]  # an intercept comes first
    values: Array  # (row, term)
    blocks: Sequence[int]  # by term; those of one block are correlated
    # A model's own names for each term's "sd" and "effect", and for the "dim" of the levels.
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    prefix: str = ""  # that each parameter's name starts with, such as "detection:"

    @classmethod
    def intercepts(cls, name: str, levels: Sequence[Any], codes: Array, **aliases: str) -> Self:
        named = {kind: [alias] for kind, alias in aliases.items()}
        return cls(name, levels, codes, [INTERCEPT], np.ones((len(codes), 1)), [0], named)

    def named(self, kind: str) -> Sequence[str]:
        """Each term's 'sd' or 'effect': 'site_sd', 'site_sd[slope]'."""
        stem = f"{self.prefix}{self.name}_{kind}"
        return self.aliases.get(kind, [stem + f"[{t}]" * (t != INTERCEPT) for t in self.terms])

    @property
    def parameters(self) -> Sequence[str]:
        return [*self.named("sd"), *self.correlations]

    @property
    def effect_labels(self) -> dict[str, dict[str, Sequence[Any]]]:
        return dict.fromkeys(self.named("effect"), self.coordinates)

    def columns(self) -> list[Array]:
        return [self.codes, *self.values.T]

    @property
    def dim(self) -> str:
        return stored(self.aliases.get("dim", [f"{self.prefix}{self.name}_level"])[0])

    @property
    def coordinates(self) -> dict[str, Sequence[Any]]:
        return {self.dim: list(map(str, self.levels))}

    @property
    def correlations(self) -> dict[str, tuple[int, int]]:
        """Each correlation's name, and its place below the diagonal."""
        return {
            f"{self.prefix}{self.name}_cor[{self.terms[j]}, {self.terms[i]}]": (i, j)
            for j, i in itertools.combinations(range(len(self.terms)), 2)
            if self.blocks[i] == self.blocks[j]
        }

    @property
    def partial_priors(self) -> list[Prior]:
        """Of (1 + each partial correlation) / 2. They make all correlation matrices equally
        likely (Lewandowski, Kurowicka & Joe 2009)."""
        shapes = [self.blocks[j:].count(self.blocks[j]) / 2 for _, j in self.correlations.values()]
        return [Prior("beta", (shape, shape)) for shape in shapes]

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

    def default_priors(self, centre: float, scale: float) -> dict[str, Prior]:
        spreads = [spread(column) or 1.0 for column in self.values.T]
        return {
            name: sd_prior(PRIOR_WIDTH * scale / width)
            for name, width in zip(self.named("sd"), spreads, strict=True)
        }

    def cholesky(self, sds: Tensor, shares: Tensor) -> Tensor:
        """The covariance's factor, from SDs and (1 + partial correlation) / 2 on the last axis."""
        m, size = maths(sds), len(self.terms)
        places = np.zeros((len(self.correlations), size, size))
        for k, place in enumerate(self.correlations.values()):
            places[k, *place] = 1
        partial = ((2 * shares - 1)[..., None, None] * places).sum(axis=-3)
        left = m.log1p(-(partial**2))
        remaining = m.exp(0.5 * (m.cumsum(left, axis=-1) - left))
        return sds[..., None] * (partial + np.eye(size)) * remaining

    def covariance_parameters(self, factor: Tensor) -> dict[str, Tensor]:
        """The SDs and correlations of `factor @ z`, by name."""
        sds = (factor**2).sum(axis=-1) ** 0.5
        unit = factor / (sds[..., None] + 1e-300)
        return {name: sds[..., j] for j, name in enumerate(self.named("sd"))} | {
            name: (unit[..., i, :] * unit[..., j, :]).sum(axis=-1)
            for name, (i, j) in self.correlations.items()
        }

    def declare(self, priors: Mapping[str, Prior]) -> Tensor:
        import pymc as pm

        pm.modelcontext(None).add_coords(self.coordinates)
        names = list(map(stored, self.named("effect")))
        z = [pm.Normal(f"{name}_z", 0, 1, dims=self.dim) for name in names]
        effects = [
            pm.Deterministic(name, effect, dims=self.dim)
            for name, effect in zip(names, self.scaled(z, priors), strict=True)
        ]
        weights = self.values.T * (self.codes >= 0)
        return sum(effect[self.codes] * w for effect, w in zip(effects, weights, strict=True))

    def scaled(self, z: Sequence[Tensor], priors: Mapping[str, Prior]) -> list[Tensor]:
        """Declare the SDs and correlations, and make each term's effects from standard normals."""
        import pymc as pm
        import pytensor.tensor as pt

        names, uncentring = self.named("sd"), self.uncentring(priors)
        first = f"{names[0]}_at_means" if uncentring[0, 1:].any() else names[0]
        sds = [priors[names[0]].declare(first), *(priors[n].declare(n) for n in names[1:])]
        if not self.correlations:
            return [sd * normals for sd, normals in zip(sds, z, strict=True)]
        partials = zip(self.correlations, self.partial_priors, strict=True)
        shares = pt.stack([prior.declare(f"{name}_partial") for name, prior in partials])
        factor = pt.dot(uncentring, self.cholesky(pt.stack(sds), shares))
        for name, value in self.covariance_parameters(factor).items():
            if stored(name) not in pm.modelcontext(None).named_vars:
                pm.Deterministic(stored(name), value)
        effects = factor @ pt.stack(z)
        return [effects[j] for j in range(len(z))]

    def form(self, priors: Mapping[str, Prior]) -> Form:
        sds, uncentring = self.named("sd"), self.uncentring(priors)
        partials = {place: name for name, place in self.correlations.items()}
        values = self.values @ uncentring * (self.codes >= 0)[:, None]

        def entry(i: int, j: int) -> Product:
            """Of the covariance's Cholesky factor."""
            left = [(partials[i, k], REMAINDER) for k in range(j) if (i, k) in partials]
            return [(sds[i], VALUE), *left, *([(partials[i, j], CORRELATION)] if j < i else [])]

        def report(scalars: Mapping[str, Array], effects: Sequence[Array]) -> dict[str, Array]:
            if not partials:
                return dict(zip(self.named("effect"), effects, strict=True))
            parts = (
                np.column_stack([scalars[n] for n in names]) for names in (sds, self.correlations)
            )
            named = self.covariance_parameters(uncentring @ self.cholesky(*parts))
            moved = np.tensordot(uncentring, np.array(effects), 1)
            return named | dict(zip(self.named("effect"), moved, strict=True))

        blocks = [
            Block(
                len(self.levels),
                values[:, i],
                self.codes.clip(0),
                entry(i, i),
                [(j, entry(i, j)) for j in range(i) if (i, j) in partials],
            )
            for i in range(len(sds))
        ]
        scalars = {name: priors[name] for name in sds}
        return Form(
            blocks, scalars | dict(zip(self.correlations, self.partial_priors, strict=True)), report
        )

    def take(self, rows: Array) -> Self:
        return replace(self, codes=self.codes[rows], values=self.values[rows])

    def effects(self, lookup: Lookup, rng: np.random.Generator) -> list[Array]:
        """(sample, code) for each term: the known levels, the new ones, then zeros for code -1."""
        known = [lookup(name) for name in self.named("effect")]
        samples, wanted = len(known[0]), self.codes.max(initial=-1) + 1 - len(self.levels)
        new = np.empty((samples, len(known), 0))
        if wanted > 0:
            new = self.factor(lookup) @ rng.standard_normal((samples, len(known), wanted))
        zeros = np.zeros((samples, 1))
        return [np.hstack([seen, new[:, j], zeros]) for j, seen in enumerate(known)]

    def draws(self, lookup: Lookup, rng: np.random.Generator) -> AtRows:
        pairs = list(zip(self.effects(lookup, rng), self.values.T, strict=True))
        return lambda rows: np.add.reduce([e[:, self.codes[rows]] * v[rows] for e, v in pairs])

    def factor(self, lookup: Lookup) -> Array:
        """By sample, a square root of the covariance of a level's effects."""
        sds = np.column_stack([lookup(name) for name in self.named("sd")])
        correlation = np.tile(np.eye(len(self.terms)), (len(sds), 1, 1))
        for name, (i, j) in self.correlations.items():
            correlation[:, i, j] = lookup(name)
        variances, axes = np.linalg.eigh(correlation)
        return sds[:, :, None] * axes * np.sqrt(variances.clip(0))[:, None]

    def given_the_rest(self, lookup: Lookup) -> tuple[AtRows, AtRows]:
        """At fitted rows: what their level adds beyond what the other levels imply, and (sample,
        row, normal) loadings of the standard normals that would draw it anew."""
        factor = self.factor(lookup)
        return self.draws(lookup, np.random.default_rng(0)), lambda rows: self.values[rows] @ factor

    def where_priors_hold(self, priors: Mapping[str, Prior], lookup: Lookup) -> dict[str, Array]:
        centred = np.linalg.inv(self.uncentring(priors))[0] @ self.factor(lookup)
        return {self.named("sd")[0]: np.linalg.norm(centred, axis=1)}


def announce_new(column: str, new: Sequence[Any]) -> None:
    """Say that a prediction met groups that the fit has not seen."""
    if new:
        warn(
            f"Column {column!r} has {count(len(new), 'label')} that the fit has not seen "
            f"({listing(new)}). Each is predicted as a new draw from the population."
        )
