"""A regression's rows: its table, linear predictors and response."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ecobayes.families.response import Response
from ecobayes.formula import design, reading
from ecobayes.models.linear import LinearModel
from ecobayes.models.regression import inputs
from ecobayes.results.prediction import Prediction
from ecobayes.results.predictive import observed_name
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import Lookup


class Records(LinearModel):
    @cached_property
    def table(self) -> pd.DataFrame:
        """The fitted rows, cleaned, with columns named as the formula spells them."""
        return reading.unpack(self.data, self.spec)

    @property
    def codings(self) -> dict[str, design.Coding]:
        """Of the formula for the "mean", and of any for "dispersion" and "zero_inflation"."""
        others = {name: other["coding"] for name, other in self.spec.get("others", {}).items()}
        return {"mean": self.spec["coding"], **others}

    @cached_property
    def predictor(self) -> Predictor:
        return design.predictor(self.table, self.spec["coding"])

    @cached_property
    def others(self) -> dict[str, Predictor]:
        return self.others_at(self.table)

    def others_at(self, rows: pd.DataFrame, typical: bool = False) -> dict[str, Predictor]:
        parameters = {"dispersion": str(self.response.family.spread)}
        return {
            parameters.get(name, name): design.predictor(rows, coding, name, typical)
            for name, coding in self.codings.items()
            if name != "mean"
        }

    @cached_property
    def response(self) -> Response:
        return inputs.response(self.table, self.spec)

    @property
    def observed_name(self) -> str:
        return observed_name(design.title(self.spec["response"]), self.priors)

    def needed(self, noise: bool = False) -> list[str]:
        """The columns that the expected response depends on, or with `noise` an observation."""
        codings = self.codings
        if not noise and not self.response.family_name.endswith("lognormal"):
            codings.pop("dispersion", None)
        sources = self.spec["sources"]
        return list(dict.fromkeys(n for c in codings.values() for n in design.needed(c, sources)))

    def prediction(
        self,
        lookup: Lookup,
        rng: np.random.Generator,
        rows: pd.DataFrame | None = None,
        typical: bool = False,
    ) -> Prediction:
        """At the fitted rows, or at those of a cleaned table, which have no trials or se."""
        if rows is None:
            return super().prediction(lookup, rng)
        response = replace(self.response, y=np.zeros(len(rows)), known={})
        predictor = design.predictor(rows, self.spec["coding"], typical=typical)
        return Prediction(predictor, response, lookup, rng, self.others_at(rows, typical))
