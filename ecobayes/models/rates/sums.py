"""Shorten the likelihood's sums over units.

With the units' own rates integrated out, the log likelihood is three sums of `log_rising` over
counts. That function is so smooth in the count that, between one power of two and the next, 16
well-placed values give any number of counts to about twelve digits.
"""

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev

from ecobayes.maths import Array

NODES = chebyshev.chebpts1(16)
FROM_MOMENTS = np.linalg.inv(chebyshev.chebvander(NODES, len(NODES) - 1))


def shortened(counts: Array, strata: Array) -> tuple[Array, Array, Array]:
    """Strata, values and weights, whose weighted sum in each stands for that over `counts`."""
    units = pd.DataFrame({"stratum": strata, "count": counts})
    distinct = units.value_counts(sort=False).reset_index(name="weight").astype(float)
    distinct["power"] = np.frexp(distinct["count"])[1] - 1
    crowded = distinct.groupby(["stratum", "power"])["count"].transform("size") > len(NODES)
    parts = [distinct.loc[~crowded, ["stratum", "count", "weight"]].to_numpy().T]
    for (stratum, power), part in distinct[crowded].groupby(["stratum", "power"]):
        half = 2.0 ** (power - 1)
        basis = chebyshev.chebvander(part["count"].to_numpy() / half - 3, len(NODES) - 1)
        weights = part["weight"].to_numpy() @ basis @ FROM_MOMENTS
        parts.append(np.array([np.full(len(NODES), stratum), half * (NODES + 3), weights]))
    stratum, value, weight = np.hstack(parts)
    return stratum.astype(int), value, weight
