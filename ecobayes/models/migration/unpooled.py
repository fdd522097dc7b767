"""A term that gives each herd-year a parameter to itself, all with one prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ecobayes.families.links import LINKS
from ecobayes.maths import Array, Tensor
from ecobayes.names import stored
from ecobayes.priors import Prior
from ecobayes.terms.form import Block, Form, Special
from ecobayes.terms.term import AtRows, Lookup

NORMAL_ON = {"identity": "normal", "log": "lognormal"}


@dataclass(frozen=True)
class Unpooled:
    name: str
    link: str
    dim: str
    levels: Sequence[str]
    codes: Array  # by row
    values: Array  # by row: 1 where the term applies

    @property
    def parameters(self) -> Sequence[str]:
        return []

    @property
    def effect_labels(self) -> Mapping[str, Mapping[str, Sequence[str]]]:
        return {self.name: {stored(self.dim): list(self.levels)}}

    def columns(self) -> list[Array]:
        return [self.codes, self.values]

    def default_priors(self, centre: float, scale: float) -> dict[str, Prior]:
        return {self.name: Prior(NORMAL_ON[self.link], (centre, scale))}

    def declare(self, priors: Mapping[str, Prior]) -> Tensor:
        import pymc as pm

        pm.modelcontext(None).add_coords({stored(self.dim): list(self.levels)})
        parameter = priors[self.name].declare(self.name, dims=stored(self.dim))
        return LINKS[self.link].forward(parameter)[self.codes] * self.values

    def form(self, priors: Mapping[str, Prior]) -> Form:
        prior, link, size = priors[self.name], LINKS[self.link], len(self.levels)
        if prior.name == NORMAL_ON[self.link]:
            (centre, spread), special = prior.arguments, {}
        else:
            low, centre, high = link.forward(prior.landmark(np.array([0.16, 0.5, 0.84])))
            spread = high - low
            special = dict.fromkeys(range(size), Special(prior, self.link, centre, spread))

        def report(scalars: Mapping[str, Array], effects: Sequence[Array]) -> dict[str, Array]:
            z = np.zeros((len(effects[0]), size)) if prior.fixed else effects[0]
            return {self.name: link.inverse(centre + spread * z)}

        block = Block(size, spread * self.values, self.codes, special=special)
        held = Block(0, np.empty((len(self.codes), 0)))
        return Form([held if prior.fixed else block], {}, report, centre * self.values)

    def take(self, rows: Array) -> Self:
        return replace(self, codes=self.codes[rows], values=self.values[rows])

    def draws(self, lookup: Lookup, rng: np.random.Generator) -> AtRows:
        linked = LINKS[self.link].forward(lookup(self.name))
        return lambda rows: linked[:, self.codes[rows]] * self.values[rows]

    def where_priors_hold(self, priors: Mapping[str, Prior], lookup: Lookup) -> dict[str, Array]:
        return {}
