"""The units: their keys, linear predictor, successes and trials."""

from functools import cached_property

import numpy as np
import pandas as pd

from ecobayes.families.response import Response
from ecobayes.models.linear import LinearModel
from ecobayes.models.rates import inputs
from ecobayes.results.levels import levelled
from ecobayes.results.margins import Margins
from ecobayes.tables import covariates as coded
from ecobayes.tables import values
from ecobayes.terms.fixed import Fixed
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor

MOST_SHOWN_GROUPS = 50


class Records(LinearModel):
    observed_name = "successes"

    @property
    def pooling(self) -> str:
        return str(self.spec["pooling"])

    @cached_property
    def keys(self) -> pd.DataFrame:
        """Each unit's label, groups and covariates."""
        return inputs.unpack_keys(self.data, self.spec)

    @property
    def index(self) -> pd.Index:
        """The user's labels of the rows, if each row is a unit."""
        return (
            pd.Index(self.data["row_label"].values) if "row_label" in self.data else self.keys.index
        )

    @cached_property
    def response(self) -> Response:
        family = "beta_binomial" if self.pooling == "partial" else "binomial"
        trials = {"trials": self.data["trials"].values}
        return Response(family, "logit", self.data["successes"].values, trials)

    @cached_property
    def predictor(self) -> Predictor:
        return self.predictor_at(self.keys)[0]

    @cached_property
    def margins(self) -> Margins:
        """The population's rate, by covariates and groups. Not for `pooling="none"`."""
        covariates, groups = self.spec["columns"]["covariates"], self.predictor.groupings
        table, nowhere = self.keys[covariates], {group.name: np.nan for group in groups}
        names = covariates + [g.name for g in groups if len(g.levels) <= MOST_SHOWN_GROUPS]
        with np.errstate(invalid="ignore"):
            raw = self.response.y / self.response.known["trials"]
        return Margins(
            f"Rate of {self.spec['columns']['successes']}",
            "logit",
            table,
            [[name] for name in names],
            levelled(table),
            self.predictor,
            lambda rows: self.predictor_at(rows.assign(**nowhere))[0],
            observed=raw,
            probability=False,
        )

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
