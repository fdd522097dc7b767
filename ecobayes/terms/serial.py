"""Serial effects: one for each time, each correlated with the one before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ecobayes.maths import Array, Tensor
from ecobayes.priors import Prior
from ecobayes.terms.form import SERIAL, Form, Process
from ecobayes.terms.group import Grouping
from ecobayes.terms.term import AtRows, Lookup

AUTOCORRELATION = Prior("normal", (0.0, 0.25), (-1.0, 1.0))


class Neighbours(NamedTuple):
    """Of a time: the codes of those on each side, and the steps to them, infinite for none."""

    before: Any
    since: Any
    after: Any
    until: Any


@dataclass(frozen=True, kw_only=True)
class Serial(Grouping):
    """A stationary AR(1) over the levels, which are times in order, for each term.

    Two effects are correlated autocorrelation ** (the steps between them). A new time is drawn
    given its neighbours if they are listed, and otherwise from the stationary distribution.
    """

    # From each level to the next: infinite where a series ends, and whole numbers if the
    # autocorrelation may be negative.
    steps: Array
    autocorrelation: str  # its name
    default_autocorrelation: Prior = AUTOCORRELATION
    new: Sequence[Neighbours] = ()  # for each code past the levels

    @property
    def coordinates(self) -> dict[str, Sequence[Any]]:
        return {self.dim: self.levels}

    @property
    def parameters(self) -> Sequence[str]:
        return [*super().parameters, self.autocorrelation]

    def default_priors(self, centre: float, scale: float) -> dict[str, Prior]:
        sds = super().default_priors(centre, scale)
        return sds | {self.autocorrelation: self.default_autocorrelation}

    def form(self, priors: Mapping[str, Prior]) -> Form:
        form, name = super().form(priors), self.autocorrelation
        process = Process(SERIAL, name, np.r_[np.inf, self.steps])
        blocks = [replace(block, process=process) for block in form.blocks]
        return replace(form, blocks=blocks, scalars={**form.scalars, name: priors[name]})

    def scaled(self, z: Sequence[Tensor], priors: Mapping[str, Prior]) -> list[Tensor]:
        import pytensor.tensor as pt

        rho = priors[self.autocorrelation].declare(self.autocorrelation)
        gaps = np.r_[np.inf, self.steps]
        carry = np.isfinite(gaps) * rho ** np.nan_to_num(gaps, posinf=1)
        series = [pt.sqrt(1 - carry**2) * normals for normals in z]
        # x[t] = carry[t] x[t - 1] + innovation[t], for all t at once: each pass doubles the lag.
        for lag in 2 ** np.arange(len(self.steps).bit_length()):
            series = [pt.inc_subtensor(x[lag:], carry[lag:] * x[:-lag]) for x in series]
            carry = pt.set_subtensor(carry[lag:], carry[lag:] * carry[:-lag])
        return super().scaled(series, priors)

    def given(self, lookup: Lookup, effects: Array, sides: Neighbours) -> tuple[Array, Array]:
        """(sample, time) means given the neighbours' effects, and SDs as shares of the term's."""
        rho = lookup(self.autocorrelation)[:, None]
        # A negative autocorrelation says nothing about a fraction of a step.
        left, right = (
            np.where(steps == np.floor(steps), rho, rho.clip(0)) ** steps
            for steps in (sides.since, sides.until)
        )
        both = 1 - (left * right) ** 2
        mean = left * (1 - right**2) * effects[:, sides.before]
        mean += right * (1 - left**2) * effects[:, sides.after]
        return mean / both, np.sqrt((1 - left**2) * (1 - right**2) / both)

    def given_the_rest(self, lookup: Lookup) -> tuple[AtRows, AtRows]:
        effects, sd = lookup(self.named("effect")[0]), lookup(self.named("sd")[0])[:, None]
        codes, gaps = np.arange(len(self.levels)), np.r_[np.inf, self.steps, np.inf]
        sides = Neighbours(codes - 1, gaps[:-1], np.roll(codes, -1), gaps[1:])
        mean, share = self.given(lookup, effects, sides)
        return (
            lambda rows: effects[:, self.codes[rows]] - mean[:, self.codes[rows]],
            lambda rows: (sd * share[:, self.codes[rows]])[..., None],
        )

    def effects(self, lookup: Lookup, rng: np.random.Generator) -> list[Array]:
        drawn = super().effects(lookup, rng)
        for effects in drawn:
            for code, sides in enumerate(self.new, len(self.levels)):
                mean, share = self.given(lookup, effects, Neighbours(*np.atleast_1d(*sides)))
                effects[:, [code]] = mean + share * effects[:, [code]]
        return drawn
