"""A penalised smooth: a straight line, plus curves whose SD says how far it departs from one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ecobayes.maths import Array, Tensor
from ecobayes.priors import Prior
from ecobayes.terms.basis import Basis
from ecobayes.terms.fixed import PRIOR_WIDTH, Fixed
from ecobayes.terms.form import VALUE, Block, Form
from ecobayes.terms.term import AtRows, Lookup, sd_prior


def axis_label(value: float, dated: bool) -> str:
    return str(np.datetime64(round(value), "D")) if dated else f"{value:.6g}"


@dataclass(frozen=True)
class Smooth(Basis):
    """Normal effects on this basis are a penalty on the integrated squared second derivative."""

    line: Fixed | None  # none if it is cyclic, or if other terms hold the line
    axis: str
    at: Array  # by row; NaN in the rows of other levels
    weight: Array  # by row: what the curve is multiplied by
    period: float | None = None
    dated: bool = False  # whether the axis is days since 1970
    by: str | None = None  # the factor of which this is one level's curve, or a multiplier

    @property
    def parameters(self) -> Sequence[str]:
        return [*(self.line.names if self.line else []), self.sd]

    def default_priors(self, centre: float, scale: float) -> dict[str, Prior]:
        line = self.line.default_priors(0.0, scale) if self.line else {}
        return line | {self.sd: sd_prior(PRIOR_WIDTH * scale)}

    def declare(self, priors: Mapping[str, Prior]) -> Tensor:
        line = self.line.declare(priors) if self.line else 0.0
        return line + self.weighted(priors[self.sd].declare(self.sd))

    def form(self, priors: Mapping[str, Prior]) -> Form:
        line = self.line.form(priors) if self.line else Form([], {}, lambda *_: {})
        return Form(
            [*line.blocks, Block(self.values.shape[1], self.values, sd=[(self.sd, VALUE)])],
            {self.sd: priors[self.sd]},
            lambda scalars, effects: line.report(scalars, effects) | {self.effect: effects[-1]},
            line.offset,
        )

    def take(self, rows: Array) -> Self:
        line = self.line.take(rows) if self.line else None
        return replace(
            self, values=self.values[rows], line=line, at=self.at[rows], weight=self.weight[rows]
        )

    def draws(self, lookup: Lookup, rng: np.random.Generator) -> AtRows:
        curves = super().draws(lookup, rng)
        if self.line is None:
            return curves
        line = self.line.draws(lookup, rng)
        return lambda rows: line(rows) + curves(rows)
