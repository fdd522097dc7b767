"""The units: their keys, linear predictor, successes and trials."""

from functools import cached_property

import numpy as np
import pandas as pd

from ecobayes.families.response import Response
from ecobayes.models.linear import LinearModel
from ecobayes.models.rates import inputs
from ecobayes.tables import covariates as coded
from ecobayes.tables import values
from ecobayes.terms.fixed import Fixed
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor


class Records(LinearModel):
    observed_name = "successes"

    @property
    def pooling(self) -> str:
        return str(self.spec["pooling"])

    @cached_property
    def keys(self) -> pd.DataFrame:
        """Each unit's label, groups and covariates."""
        return inputs.unpack_keys(self.data, self.spec)

    @cached_property
    def response(self) -> Response:
        family = "beta_binomial" if self.pooling == "partial" else "binomial"
        trials = {"trials": self.data["trials"].values}
        return Response(family, "logit", self.data["successes"].values, trials)

    @cached_property
    def predictor(self) -> Predictor:
        return self.predictor_at(self.keys)[0]

    def predictor_at(self, table: pd.DataFrame) -> tuple[Predictor, dict[str, list[values.Label]]]:
        """The mean's logit at rows that have every key, and the groups' new labels."""
        groupings, new = [], {}
        for name in self.spec["columns"]["groups"] if self.pooling != "none" else []:
            codes, new[name] = values.look_up(table[name], self.spec["levels"][name])
            groupings.append(Grouping.intercepts(name, self.spec["levels"][name], codes))
        coding = self.spec["covariates"]
        design = np.column_stack([np.ones(len(table)), coded.matrix(table, coding)])
        fixed = Fixed(["mean_rate", *coded.names(coding)], design, "logit")
        return Predictor([fixed, *groupings], np.zeros(len(table))), new
