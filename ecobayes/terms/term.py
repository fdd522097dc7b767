"""What every term of a linear predictor supplies."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np

from ecobayes.maths import Array, Tensor
from ecobayes.priors import POSITIVE, Prior
from ecobayes.terms.form import Form

type Lookup = Callable[[str], Array]  # a parameter's draws, with the chains laid end to end
type AtRows = Callable[[Any], Array]  # (sample, row) values, at a slice or an index of the rows


class Term(Protocol):
    """One part of a linear predictor, at the fitted rows or at new ones."""

    @property
    def parameters(self) -> Sequence[str]:
        """What `summary()` shows of it."""

    @property
    def effect_labels(self) -> Mapping[str, Mapping[str, Sequence[Any]]]:
        """For each of its vectors of effects, the dimension and that dimension's labels."""

    def columns(self) -> list[Array]:
        """Those that tell its rows apart."""

    def default_priors(self, centre: float, scale: float) -> dict[str, Prior]:
        """Weak priors, for a response with this centre and scale on the link's scale."""

    def declare(self, priors: Mapping[str, Prior]) -> Tensor:
        """Add the term's variables to the PyMC model in context. Returns its value by row."""

    def form(self, priors: Mapping[str, Prior]) -> Form:
        """The same, as numbers for the fast sampler."""

    def take(self, rows: Array) -> Self:
        """The term at these of its rows."""

    def draws(self, lookup: Lookup, rng: np.random.Generator) -> AtRows:
        """Its posterior. A level that the fit has not seen is drawn once, from the population."""

    def where_priors_hold(self, priors: Mapping[str, Prior], lookup: Lookup) -> dict[str, Array]:
        """Draws of any parameter whose prior describes it at the predictors' means."""


def spread(column: Array) -> float:
    """A column's SD; half its range if it has two values, so that a rare level is no different."""
    low, high = column.min(), column.max()
    two_values = ((column == low) | (column == high)).all()
    return float((high - low) / 2 if two_values else column.std())


def sd_prior(width: float) -> Prior:
    """Half-t: with few effects, a half-normal's steep tail makes the sampler diverge."""
    return Prior("student_t", (3.0, 0.0, rounded(width)), POSITIVE)


def rounded(value: float, like: float | None = None) -> float:
    """`value` to the place of the third digit of `like`, or of itself."""
    return float(round(value, 2 - int(np.floor(np.log10(like or value))))) + 0.0
