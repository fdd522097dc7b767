"""Simulated successes out of trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ecobayes.families.likelihoods import draw_beta
from ecobayes.families.links import LINKS
from ecobayes.messages import whole_number


def rates(
    units: int = 40,
    *,
    mean_rate: float = 0.3,
    concentration: float = 15.0,
    trials: float | Sequence[float] = (3, 100),
    groups: int = 8,
    group_sd: float = 0.0,
    slope: float = 0.0,
    seed: int | None = None,
) -> pd.DataFrame:
    """Simulated `unit, group, x, successes, trials`. The truth includes each unit's `rate`.

    `trials` is one number, or the least and most, spread evenly on a log scale. `group_sd` and
    `slope` act on the mean's logit.

    >>> table = ecobayes.simulate.rates(group_sd=0.5, seed=1)
    >>> ecobayes.rates(table, groups="group").fit()
    """
    units, groups = whole_number("units", units, 1), whole_number("groups", groups, 1)
    rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    sizes = np.exp(rng.uniform(np.log(np.min(trials)), np.log(np.max(trials)), units)).round()
    group, x = np.arange(units) % groups, rng.standard_normal(units)
    eta = LINKS["logit"].forward(mean_rate) + slope * (x - x.mean())
    rate = draw_beta(rng, eta + rng.normal(0, group_sd, groups)[group], concentration)
    table = pd.DataFrame({"unit": np.arange(units) + 1, "group": group + 1, "x": x})
    table = table.assign(successes=rng.binomial(sizes.astype(int), rate), trials=sizes.astype(int))
    truth = {"mean_rate": mean_rate, "concentration": concentration, "group_sd": group_sd}
    # A tuple, which pandas can compare when it joins tables.
    table.attrs["truth"] = truth | {"x": slope, "rate": tuple(rate.tolist())}
    return table
