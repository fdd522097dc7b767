"""The dates of an animal that is drawn from its herd.

Its departure is normal. Given that, its duration is gamma, and shorter by `compensation` days for
each day that it left late: at 0 all take equally long, and at 1 all arrive together.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from ecobayes.maths import Array, Tensor, maths

QUANTITIES = ("departure", "duration", "departure_sd", "duration_cv", "compensation")
LINKS = dict(zip(QUANTITIES, ("identity", "log", "log", "log", "identity"), strict=True))
DATES = ("departure", "duration", "arrival")
PREDICTORS = 4  # for each season: see `Timing.of`
SHORTEST, EASING = 0.4, 0.25  # of the SD of durations


class Timing(NamedTuple):
    """Rows are the last axis of each."""

    departure: Tensor
    duration: Tensor
    departure_sd: Tensor
    residual_sd: Tensor  # of duration, given departure
    compensation: Tensor

    @classmethod
    def of(cls, etas: Sequence[Tensor]) -> Self:
        """From the predictors of one season after another.

        A season's first holds departure, log duration and days added to that duration, end to
        end, so that their effects can be correlated.
        """
        m, seasons = maths(*etas), []
        for first in range(0, len(etas), PREDICTORS):
            dates, log_sd, log_cv, compensation = etas[first : first + PREDICTORS]
            n = log_sd.shape[-1]
            departure, log_duration, added = (dates[..., i * n : (i + 1) * n] for i in range(3))
            seasons.append((departure, log_duration, added, log_sd, log_cv, compensation))
        departure, log_duration, added, log_sd, log_cv, compensation = (
            m.concatenate(parts, axis=-1) for parts in zip(*seasons, strict=True)
        )
        duration, residual_sd = m.exp(log_duration) + added, m.exp(log_duration + log_cv)
        return cls(departure, duration, m.exp(log_sd), residual_sd, compensation)

    def take(self, rows: Tensor) -> Self:
        return self._make(value[..., rows] for value in self)

    def duration_given(self, departure: Tensor) -> Tensor:
        """The mean, eased onto a floor where a straight line would run out of days."""
        line = self.duration - self.compensation * (departure - self.departure)
        floor, easing = SHORTEST * self.residual_sd, EASING * self.residual_sd
        return (line + floor + maths(line).sqrt((line - floor) ** 2 + easing**2)) / 2

    def draw(self, rng: np.random.Generator) -> dict[str, Array]:
        """The dates of one new animal for each value."""
        departure = rng.normal(self.departure, self.departure_sd)
        mean = self.duration_given(departure)
        duration = rng.normal(*cube_root_normal(mean, self.residual_sd / mean)).clip(0) ** 3
        return {"departure": departure, "duration": duration, "arrival": departure + duration}


def cube_root_normal(mean: Tensor, cv: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and SD of a gamma's cube root, which is normal (Wilson and Hilferty's form)."""
    m = maths(mean, cv)
    root = m.exp(m.log(mean) / 3)
    return root * (1 - cv**2 / 9), root * cv / 3


def variances(timing: Timing) -> dict[str, Tensor]:
    """Of each date, among the years of one animal."""
    leaving, residual = timing.departure_sd**2, timing.residual_sd**2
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
