"""Ready-made hierarchical Bayesian models for ecologists."""

import sys
from importlib.metadata import version

from ecobayes import datasets, simulate
from ecobayes.batch import fit_many
from ecobayes.messages import DataError, FitWarning
from ecobayes.models.changepoint.builder import changepoint
from ecobayes.models.migration.builder import migration
from ecobayes.models.model import Model
from ecobayes.models.occupancy.builder import occupancy
from ecobayes.models.rates.builder import rates
from ecobayes.models.regression.builder import regression
from ecobayes.models.survival.builder import survival
from ecobayes.r.calls import set_up
from ecobayes.results.comparison import compare
from ecobayes.results.fit import Fit, load

__version__ = version("ecobayes")
__all__ = [
    "DataError",
    "Fit",
    "FitWarning",
    "Model",
    "changepoint",
    "compare",
    "datasets",
    "fit_many",
    "load",
    "migration",
    "occupancy",
    "rates",
    "regression",
    "simulate",
    "survival",
]

set_up(sys.modules[__name__])
