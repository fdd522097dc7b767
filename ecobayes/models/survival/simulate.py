"""Simulated capture histories."""

import numpy as np
import pandas as pd

from ecobayes.maths import maths
from ecobayes.messages import whole_number


def survival(
    animals: int = 300,
    occasions: int = 7,
    *,
    survival: float = 0.6,
    detection: float = 0.6,
    sex: float = 0.4,
    mass: float = 0.0,
    time_sd: float = 0.0,
    transients: float = 0.0,
    trap_response: float = 0.0,
    seed: int | None = None,
) -> pd.DataFrame:
    """Simulated `animal, ch, sex, mass`, from `ch ~ sex + mass + (1 | time)`.

    `survival` and `detection` are probabilities, for a female of mean mass. `sex` (for a male),
    `mass`, `time_sd` and `trap_response` (just after a capture) are on the logit scale.
    `transients` is the share of the animals that leave as soon as they are marked.

    >>> table = ecobayes.simulate.survival(seed=1)
    >>> ecobayes.survival(table, "ch ~ sex").fit()
    """
    animals, occasions = (
        whole_number("animals", animals, 1),
        whole_number("occasions", occasions, 3),
    )
    rng, m = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0)), maths()
    male, size = rng.random(animals) < 0.5, rng.standard_normal(animals)
    first, resident = rng.integers(occasions - 1, size=animals), rng.random(animals) >= transients
    level = m.logit(survival) + sex * male + mass * size
    caught, alive = np.arange(occasions) == first[:, None], first == 0
    for t in range(1, occasions):
        alive &= resident & (rng.random(animals) < m.sigmoid(level + rng.normal(0, time_sd)))
        chance = m.sigmoid(m.logit(detection) + trap_response * caught[:, t - 1])
        caught[:, t] |= alive & (rng.random(animals) < chance)
        alive |= first == t
    table = pd.DataFrame({
        "animal": 1 + np.arange(animals),
        "ch": ["".join(row) for row in np.where(caught, "1", "0")],
        "sex": np.where(male, "male", "female"),
        "mass": size,
    })  # fmt: skip
    table.attrs["truth"] = {
        "survival:Intercept": float(m.logit(survival)),
        "survival:sex[male]": sex,
        "survival:mass": mass,
        "survival:time_sd": time_sd,
        "detection:Intercept": float(m.logit(detection)),
    }
    return table
