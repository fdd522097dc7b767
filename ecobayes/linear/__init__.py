"""A linear predictor with group effects, which regression and rates share.

`graph` needs PyMC and `mode` SciPy, so they are imported only when wanted.
"""

from ecobayes.linear import checks, density, results
from ecobayes.linear.predictor import (
    INTERCEPT,
    Draws,
    Grouping,
    Predictor,
    Response,
    at_means,
    rounded,
    spread,
)

__all__ = [
    "INTERCEPT",
    "Draws",
    "Grouping",
    "Predictor",
    "Response",
    "at_means",
    "checks",
    "density",
    "results",
    "rounded",
    "spread",
]
