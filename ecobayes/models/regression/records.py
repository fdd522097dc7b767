"""A regression's rows: its table, linear predictor and response."""

from functools import cached_property

import pandas as pd

from ecobayes.families.response import Response
from ecobayes.formula import design, reading
from ecobayes.models.linear import LinearModel
from ecobayes.models.regression import inputs
from ecobayes.results.predictive import observed_name
from ecobayes.terms.predictor import Predictor


class Records(LinearModel):
    @cached_property
    def table(self) -> pd.DataFrame:
        """The fitted rows, cleaned, with columns named as the formula spells them."""
        return reading.unpack(self.data, self.spec)

    @cached_property
    def predictor(self) -> Predictor:
        return design.predictor(self.table, self.spec["coding"])

    @cached_property
    def response(self) -> Response:
        return inputs.response(self.table, self.spec)

    @property
    def observed_name(self) -> str:
        return observed_name(design.title(self.spec["response"]), self.priors)
