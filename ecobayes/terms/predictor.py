"""A linear predictor: an offset plus a list of terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecobayes.maths import Array, Tensor
from ecobayes.priors import Prior
from ecobayes.terms.basis import Basis
from ecobayes.terms.fixed import Fixed
from ecobayes.terms.group import Grouping
from ecobayes.terms.serial import Serial
from ecobayes.terms.smooth import Smooth
from ecobayes.terms.spatial import Field
from ecobayes.terms.term import AtRows, Lookup, Term


@dataclass(frozen=True)
class Predictor:
    """A model may have any number of these."""

    terms: Sequence[Term]
    offset: Array  # by row

    @property
    def fixed(self) -> Fixed:
        return next(term for term in self.terms if isinstance(term, Fixed))

    @property
    def names(self) -> Sequence[str]:
        """Of the coefficients."""
        return self.fixed.names

    @property
    def design(self) -> Array:
        return self.fixed.design

    @property
    def groupings(self) -> list[Grouping]:
        """Those whose levels are exchangeable."""
        return [term for term in self.terms if type(term) is Grouping]

    @property
    def series(self) -> list[Serial]:
        return [term for term in self.terms if isinstance(term, Serial)]

    @property
    def smooths(self) -> list[Smooth]:
        return [term for term in self.terms if isinstance(term, Smooth)]

    @property
    def fields(self) -> list[Field]:
        return [term for term in self.terms if isinstance(term, Field)]

    @property
    def random(self) -> list[Grouping | Field]:
        """The terms that a population's mean averages over."""
        return [*self.groupings, *self.series, *self.fields]

    @property
    def parameters(self) -> list[str]:
        return [name for term in self.terms for name in term.parameters]

    @property
    def effect_labels(self) -> dict[str, Mapping[str, Sequence[Any]]]:
        return {k: v for term in self.terms for k, v in term.effect_labels.items()}

    @property
    def effects(self) -> int:
        return sum(len(labels) for dim in self.effect_labels.values() for labels in dim.values())

    @property
    def may_vanish(self) -> list[str]:
        """The SDs, which a user may hold at zero."""
        sds = [name for term in [*self.groupings, *self.series] for name in term.named("sd")]
        return sds + [term.sd for term in self.terms if isinstance(term, Basis)]

    def default_priors(self, centre: float, scale: float) -> dict[str, Prior]:
        return {k: v for term in self.terms for k, v in term.default_priors(centre, scale).items()}

    def declare(self, priors: Mapping[str, Prior]) -> Tensor:
        return sum(term.declare(priors) for term in self.terms) + self.offset

    def take(self, rows: Array) -> Predictor:
        return Predictor([term.take(rows) for term in self.terms], self.offset[rows])

    def columns(self) -> list[Array]:
        """Those that tell the rows apart, with the finest grouping's first."""
        groupings = sorted(self.groupings, key=lambda grouping: -len(grouping.levels))
        others = [column for term in self.terms[::-1] for column in term.columns()]
        return [*(grouping.codes for grouping in groupings), *others, self.offset]

    def alike(self) -> Array:
        """A number for each row, shared only by rows where the predictor must have one value."""
        if self.smooths or self.fields:
            return np.arange(len(self.offset))
        return np.unique(self.columns(), axis=1, return_inverse=True)[1]

    def draws(self, lookup: Lookup, rng: np.random.Generator) -> AtRows:
        parts = [term.draws(lookup, rng) for term in self.terms]
        return lambda rows: sum((part(rows) for part in parts), self.offset[rows])

    def where_priors_hold(self, priors: Mapping[str, Prior], lookup: Lookup) -> dict[str, Array]:
        return {k: v for t in self.terms for k, v in t.where_priors_hold(priors, lookup).items()}
