"""Simulated tables with known truth, one function for each model.

Each table's `attrs["truth"]` holds the values that made it.
"""

from ecobayes.models.changepoint.simulate import changepoint
from ecobayes.models.migration.simulate import migration
from ecobayes.models.occupancy.simulate import occupancy
from ecobayes.models.rates.simulate import rates
from ecobayes.models.regression.simulate import regression
from ecobayes.models.survival.simulate import survival

__all__ = [
    "changepoint",
    "migration",
    "occupancy",
    "rates",
    "regression",
    "survival",
]
