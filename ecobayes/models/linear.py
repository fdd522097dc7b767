"""What models of one response and one linear predictor share."""

from abc import abstractmethod

import numpy as np
import xarray as xr

from ecobayes.families.links import LINKS
from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.models.model import Model
from ecobayes.names import SAMPLE, stored
from ecobayes.priors import REAL
from ecobayes.results import checks, held_out, predictive, summaries
from ecobayes.results.fit import Fit
from ecobayes.results.prediction import Prediction
from ecobayes.sampling.effort import Effort
from ecobayes.terms.predictor import Predictor

MOST_LOW_RANK_EFFECTS = 200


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

    def order(self) -> Array:
        """The rows sorted, so that the order in which they came cannot change a draw."""
        response = self.response
        return np.lexsort([*self.predictor.columns(), response.y, *response.known.values()][::-1])

    def level(self) -> float:
        """About the response's mean, on the link's scale."""
        return float(LINKS[self.response.link].forward(self.response.rough_means().mean()))

    def effort(self) -> Effort:
        predictor, priors = self.predictor, self.priors
        groupings = predictor.groupings
        # A bound that binds leaves correlation. Low-rank adaptation is slow with many effects.
        bounded = any(priors[n].user and priors[n].bounds != REAL for n in predictor.names)
        low_rank = bounded and predictor.effects <= MOST_LOW_RANK_EFFECTS
        # An SD or correlation among few groups has a skewed posterior, which needs small steps.
        few = any(len(g.levels) < 6 * len(g.terms) for g in groupings)
        target = 0.95 if few else 0.9 if groupings else 0.8
        return Effort(target_accept=target, adaptation="low_rank" if low_rank else "diag")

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
