"""The four numbers that give a herd-year's timing, and how herd-years share them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ecobayes.maths import Array, Tensor, maths
from ecobayes.models.migration.cells import cube_root_normal

# Effects add to the first and multiply the others.
QUANTITIES = ("departure", "duration", "departure_sd", "duration_cv")
SHIFTED = QUANTITIES[:2]  # by covariates, and by effects whose SDs are estimated
# How the logs of the two spreads vary at each level. Estimating these too stalls the sampler
# when herd-years have an animal or two.
SPREAD_SDS = {"herd": 0.5, "year": 0.2, "herd_year": 0.2}
DATES = ("departure", "duration", "arrival")
LEAST_LIKELIHOOD = 1e-250


@dataclass(frozen=True)
class Structure:
    """`levels` are those of herd, year and herd_year that vary; none means no pooling."""

    levels: tuple[str, ...]
    covariates: int
    migrants: bool


def baseline(
    means: Sequence[Tensor], slopes: Sequence[Sequence[Tensor]], covariates: Tensor
) -> Tensor:
    """(..., herd-year, quantity) on the scale of the effects, before any is added.

    `slopes` are in days for each unit of a covariate: for duration, at its overall mean.
    """
    m = maths(*means)
    departure, duration, *spreads = (mean[..., None] for mean in means)
    zero = 0 * covariates[:, :1].sum(axis=1)
    shifts = [
        sum((s[..., None] * covariates[:, i] for i, s in enumerate(row)), zero) for row in slopes
    ]
    columns = [departure + shifts[0], m.log(duration) + shifts[1] / duration]
    return m.stack(columns + [m.log(spread) + zero for spread in spreads], axis=-1)


def natural(linked: Tensor) -> dict[str, Tensor]:
    m = maths(linked)
    return {q: m.exp(linked[..., i]) if i else linked[..., i] for i, q in enumerate(QUANTITIES)}


def derived(timing: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {
        "arrival": timing["departure"] + timing["duration"],
        "duration_sd": timing["duration"] * timing["duration_cv"],
    }


def draw_animals(timing: Mapping[str, Array], rng: np.random.Generator) -> dict[str, Array]:
    """The dates of one new animal for each value."""
    shape = timing["departure"].shape
    departure = timing["departure"] + timing["departure_sd"] * rng.standard_normal(shape)
    mean, sd = cube_root_normal(timing["duration"], timing["duration_cv"])
    duration = np.maximum(mean + sd * rng.standard_normal(shape), 0) ** 3
    return {"departure": departure, "duration": duration, "arrival": departure + duration}


def reached(timing: Mapping[str, Array], share: float) -> tuple[Array, Array]:
    """The days by which `share` of the animals have left, and have arrived.

    Arrival is taken as the shifted gamma that has its mean, SD and skew.
    """
    from scipy.special import ndtri

    z = ndtri(share)
    spread = timing["duration"] * timing["duration_cv"]
    sd = np.hypot(timing["departure_sd"], spread)
    cv = np.maximum(timing["duration_cv"] * (spread / sd) ** 3, 1e-6)
    mean, root_sd = cube_root_normal(1.0, cv)
    later = (np.maximum(mean + z * root_sd, 0) ** 3 - 1) * sd / cv
    departure = timing["departure"]
    return departure + z * timing["departure_sd"], departure + timing["duration"] + later
