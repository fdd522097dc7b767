"""What models of one response and one linear predictor share."""

from abc import abstractmethod

import numpy as np
import xarray as xr

from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.models.model import Model
from ecobayes.names import SAMPLE, stored
from ecobayes.results import checks, held_out, predictive, summaries
from ecobayes.results.fit import Fit
from ecobayes.results.prediction import Prediction
from ecobayes.terms.predictor import Predictor


class LinearModel(Model):
    @property
    @abstractmethod
    def predictor(self) -> Predictor: ...

    @property
    @abstractmethod
    def response(self) -> Response: ...

    @property
    @abstractmethod
    def observed_name(self) -> str: ...

    def effects(self) -> int:
        return self.predictor.effects

    def groups(self, draws: dict[str, Array]) -> dict[str, xr.Dataset]:
        names, effects = list(self.predictor.names), {}
        for grouping in self.predictor.groupings:
            names += [*grouping.named("sd"), *grouping.correlations]
            for name in grouping.named("effect"):
                dims = (*SAMPLE, grouping.dim)
                effects[stored(name)] = xr.DataArray(draws[name], grouping.coordinates, dims)
        names += self.response.family.parameters
        posterior = summaries.scalars({name: draws[name] for name in names})
        return {"posterior": posterior, "group_effects": xr.Dataset(effects)}

    def where_priors_hold(self, fit: Fit) -> dict[str, Array]:
        return self.predictor.where_priors_hold(self.priors, summaries.lookup(fit))

    def replicate(self, fit: Fit) -> tuple[Array, Array, Array]:
        """`checks.replicate`, at as many draws as a print can afford."""
        some, rng = summaries.lookup(fit, checks.replicates(len(self.response.y))), fit.rng()
        draws = Prediction(self.predictor, self.response, some, rng)
        return checks.replicate(self.response, draws.eta(), draws.parameters, rng)

    def held_out(self, fit: Fit, rng: np.random.Generator) -> held_out.HeldOut:
        response, small = self.response, held_out.has_small_groups(self.predictor)
        predictive.refuse_large(fit, len(response.y))
        lookup = summaries.lookup(fit, held_out.INTEGRATED_DRAWS if small else None)
        scores = held_out.row_scores(self.predictor, response, lookup, rng)[None]
        whole = response.family.support in ("counts", "successes")
        return held_out.HeldOut("rows", response.y, scores, scores, probability=whole)

    def predictive(self, fit: Fit, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        y = self.response.y
        predictive.refuse_large(fit, len(y))
        draws = Prediction(self.predictor, self.response, summaries.lookup(fit), rng)
        logs, replicated = draws.log_likelihood(), draws.observations(rng)
        return predictive.by_row(fit, self.observed_name, y, logs, replicated)
