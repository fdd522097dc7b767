"""A spatial field: a Matérn process of smoothness 3/2, on a basis of sine waves in a box.

This is the Hilbert-space approximation of Solin and Särkkä (2020).
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ecobayes.maths import Array, Tensor
from ecobayes.priors import POSITIVE, Prior
from ecobayes.terms.basis import Basis
from ecobayes.terms.form import MATERN, VALUE, Block, Form, Process, carry_and_scale
from ecobayes.terms.group import PRIOR_WIDTH
from ecobayes.terms.term import rounded, sd_prior

RANGES_PER_DECAY = math.sqrt(12)  # so that places one range apart are correlated 0.14


def waves(half_widths: Sequence[float], size: int) -> Array:
    """(function, axis) frequencies: the `size` lowest whose sines are zero on the box's edge."""
    counts = np.indices((size, size)).reshape(2, -1).T + 1
    frequencies = counts * np.pi / (2 * np.array(half_widths))
    return frequencies[np.argsort(np.hypot(*frequencies.T), kind="stable")[:size]]


def sines(points: Array, half_widths: Sequence[float], size: int) -> Array:
    """(point, function) values, with the constants of the Matérn spectrum. Zero outside the box."""
    values = np.full((len(points), size), math.sqrt(math.pi / 2 / math.prod(half_widths)))
    for axis, half, frequencies in zip(
        points.T, half_widths, waves(half_widths, size).T, strict=True
    ):
        distinct, place = np.unique(frequencies, return_inverse=True)
        values *= np.sin(np.outer(axis.clip(-half, half) + half, distinct))[:, place]
    return values


@dataclass(frozen=True)
class Field(Basis):
    """Its range is in km."""

    frequencies: Array  # by function, in radians per km
    extent: float  # of the fitted places, in km

    @property
    def range(self) -> str:
        return f"{self.name}_range"

    @property
    def parameters(self) -> Sequence[str]:
        return [self.sd, self.range]

    @property
    def resolution(self) -> float:
        """The shortest half wave in the basis, in km."""
        return math.pi / self.frequencies.max()

    def default_priors(self, centre: float, scale: float) -> dict[str, Prior]:
        """The data cannot tell ranges apart below the resolution, or above the extent."""
        middle = rounded(math.log(0.25 * self.extent), 1)
        range_prior = Prior("lognormal", (middle, 0.7), POSITIVE)
        return {self.sd: sd_prior(PRIOR_WIDTH * scale), self.range: range_prior}

    def declare(self, priors: Mapping[str, Prior]) -> Tensor:
        sd, reach = (priors[name].declare(name) for name in self.parameters)
        _, spectrum = carry_and_scale(MATERN, reach, self.frequencies / RANGES_PER_DECAY)
        return self.weighted(sd * spectrum)

    def form(self, priors: Mapping[str, Prior]) -> Form:
        process = Process(MATERN, self.range, self.frequencies / RANGES_PER_DECAY)
        block = Block(len(self.frequencies), self.values, sd=[(self.sd, VALUE)], process=process)
        scalars = {name: priors[name] for name in self.parameters}
        return Form([block], scalars, lambda _, effects: {self.effect: effects[0]})

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows])
