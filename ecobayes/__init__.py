"""Ready-made hierarchical Bayesian models for ecologists."""

from ecobayes import datasets, simulate
from ecobayes.core import reticulate
from ecobayes.core.batch import fit_many
from ecobayes.core.comparison import compare
from ecobayes.core.fit import Fit, load
from ecobayes.core.messages import DataError, FitWarning
from ecobayes.core.model import Model
from ecobayes.models.changepoint.builder import changepoint
from ecobayes.models.migration.builder import migration
from ecobayes.models.rates.builder import rates
from ecobayes.models.regression.builder import regression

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
    "rates",
    "regression",
    "simulate",
]

reticulate.set_up()
