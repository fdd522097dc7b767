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


def shortened(counts: Array, cells: Array) -> tuple[Array, Array, Array]:
    """Cells, values and weights, whose weighted sum in each cell stands for that over `counts`."""
    units = pd.DataFrame({"cell": cells, "count": counts})
    distinct = units.value_counts(sort=False).reset_index(name="weight").astype(float)
    distinct["power"] = np.frexp(distinct["count"])[1] - 1
    crowded = distinct.groupby(["cell", "power"])["count"].transform("size") > len(NODES)
    parts = [distinct.loc[~crowded, ["cell", "count", "weight"]].to_numpy().T]
    for (cell, power), part in distinct[crowded].groupby(["cell", "power"]):
        half = 2.0 ** (power - 1)
        basis = chebyshev.chebvander(part["count"].to_numpy() / half - 3, len(NODES) - 1)
        weights = part["weight"].to_numpy() @ basis @ FROM_MOMENTS
        parts.append(np.array([np.full(len(NODES), cell), half * (NODES + 3), weights]))
    cell, value, weight = np.hstack(parts)
    return cell.astype(int), value, weight
