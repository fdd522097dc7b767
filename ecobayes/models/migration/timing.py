"""The dates of an animal that is drawn from its herd.

Its departure is normal. Given that, its duration is gamma, and shorter by `compensation` days for
each day that it left late: at 0 all take equally long, and at 1 all arrive together.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from ecobayes.maths import Array, Tensor, maths

QUANTITIES = ("departure", "duration", "departure_sd", "duration_cv", "compensation")
LINKS = dict(zip(QUANTITIES, ("identity", "identity", "log", "log", "identity"), strict=True))
DATES = ("departure", "duration", "arrival")
# The parts of a season's predictors, which lie end to end so that effects can be correlated:
# departure, days late this year, mean duration, the log of a factor on it, and days added to it;
# the animal's habits of departure and duration, in SDs; log departure_sd; log duration_cv; and
# compensation.
PARTS = (5, 2, 1, 1, 1)
LEAST_EASING, EASING_PER_CV = 0.1, 0.4  # of the usual duration
MOST_CV = 2  # beyond it, a gamma's cube root is not normal


class Timing(NamedTuple):
    """Rows are the last axis of each."""

    departure: Tensor
    duration: Tensor
    departure_sd: Tensor
    duration_cv: Tensor  # the SD of duration given departure, over `usual_duration`
    compensation: Tensor
    usual_duration: Tensor  # before any days are added

    @classmethod
    def of(cls, etas: Sequence[Tensor]) -> Self:
        """From a season's predictors."""
        joined = maths(*etas).concatenate(etas, axis=-1)
        n = etas[-1].shape[-1]
        parts = [joined[..., i * n : (i + 1) * n] for i in range(sum(PARTS))]
        departure, late, mean, log_factor, added, leaving, taking = parts[:-3]
        exp, compensation = maths(*parts).exp, parts[-1]
        usual, sd, cv = mean * exp(log_factor), exp(parts[-3]), exp(parts[-2])
        late = late + leaving * sd
        duration = usual * (1 + taking * cv) + added - compensation * late
        return cls(departure + late, duration, sd, cv, compensation, usual)

    def take(self, rows: Tensor) -> Self:
        return type(self)(*(value[..., rows] for value in self))

    @property
    def easing(self) -> Tensor:
        """Wide where durations are scattered: a sharp corner makes the sampler diverge."""
        return LEAST_EASING + EASING_PER_CV * self.duration_cv

    def duration_given(self, departure: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and CV. Both are eased where a straight line would run out of days."""
        sqrt, usual = maths(*self).sqrt, self.usual_duration
        line = self.duration - self.compensation * (departure - self.departure)
        line = line / usual - self.easing**2 / 4
        mean = (line + sqrt(line**2 + self.easing**2)) / 2
        cv = self.duration_cv / sqrt(sqrt(mean**4 + (self.duration_cv / MOST_CV) ** 4))
        return mean * usual, cv

    def draw(self, rng: np.random.Generator) -> dict[str, Array]:
        """The dates of one new animal for each value."""
        departure = rng.normal(self.departure, self.departure_sd)
        duration = (
            np.maximum(rng.normal(*cube_root_normal(*self.duration_given(departure))), 0) ** 3
        )
        return {"departure": departure, "duration": duration, "arrival": departure + duration}


def cube_root_normal(mean: Tensor, cv: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and SD of a gamma's cube root, which is normal (Wilson and Hilferty's form)."""
    m = maths(mean, cv)
    root = m.exp(m.log(mean) / 3)
    return root * (1 - cv**2 / 9), root * cv / 3


def variances(timing: Timing) -> dict[str, Tensor]:
    """Of each date, among the years of one animal."""
    duration, cv = timing.duration_given(timing.departure)
    leaving, residual = timing.departure_sd**2, (duration * cv) ** 2
    return {
        "departure": leaving,
        "duration": timing.compensation**2 * leaving + residual,
        "arrival": (1 - timing.compensation) ** 2 * leaving + residual,
    }


def reached(herd_years: Mapping[str, Array], share: float) -> tuple[Array, Array]:
    """The days by which `share` of the animals have left, and have arrived.

    Arrival is taken as the shifted gamma that has its mean, SD and skew.
    """
    from scipy.special import ndtri

    z, sd = ndtri(share), herd_years["arrival_sd"]
    skewed = herd_years["duration"] * herd_years["duration_cv"]
    cv = np.maximum(herd_years["duration_cv"] * (skewed / sd) ** 3, 1e-6)
    mean, root_sd = cube_root_normal(np.ones(1), cv)
    later = (np.maximum(mean + z * root_sd, 0) ** 3 - 1) * sd / cv
    return herd_years["departure"] + z * herd_years["departure_sd"], herd_years["arrival"] + later
