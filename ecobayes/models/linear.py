"""What models built from linear predictors share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence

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
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import Lookup

MOST_LOW_RANK_EFFECTS = 200


class PredictorModel(Model):
    """A model of any number of linear predictors."""

    @property
    @abstractmethod
    def predictors(self) -> Mapping[str, Predictor]: ...

    @property
    def parameters(self) -> Sequence[str]:
        """The likelihood's scalars, which belong to no predictor."""
        return ()

    @property
    def groupings(self) -> list[Grouping]:
        return [group for predictor in self.predictors.values() for group in predictor.groupings]

    def effects(self) -> int:
        return sum(predictor.effects for predictor in self.predictors.values())

    def effort(self) -> Effort:
        predictors, priors = self.predictors.values(), self.priors
        # A bound that binds leaves correlation. Low-rank adaptation is slow with many effects.
        names = [name for predictor in predictors for name in predictor.names]
        bounded = any(priors[name].user and priors[name].bounds != REAL for name in names)
        low_rank = bounded and self.effects() <= MOST_LOW_RANK_EFFECTS
        # An SD or correlation among few groups has a skewed posterior, which needs small steps.
        few = any(len(g.levels) < 6 * len(g.terms) for g in self.groupings)
        few |= any(predictor.series for predictor in predictors)  # so has an autocorrelation near 1
        target = 0.95 if few else 0.9 if self.effects() else 0.8
        return Effort(target_accept=target, adaptation="low_rank" if low_rank else "diag")

    def groups(self, draws: dict[str, Array]) -> dict[str, xr.Dataset]:
        predictors = self.predictors.values()
        names = [*(name for p in predictors for name in p.parameters), *self.parameters]
        effects = {
            stored(name): xr.DataArray(draws[name], labels, (*SAMPLE, *labels))
            for predictor in predictors
            for name, labels in predictor.effect_labels.items()
        }
        posterior = summaries.scalars({name: draws[name] for name in names})
        return {"posterior": posterior, "group_effects": xr.Dataset(effects)}

    def where_priors_hold(self, fit: Fit) -> dict[str, Array]:
        moved: dict[str, Array] = {}
        for predictor in self.predictors.values():
            moved |= predictor.where_priors_hold(self.priors, summaries.lookup(fit))
        return moved


class LinearModel(PredictorModel):
    """A model of one response, from a family."""

    @property
    @abstractmethod
    def predictor(self) -> Predictor: ...

    @property
    @abstractmethod
    def response(self) -> Response: ...

    @property
    @abstractmethod
    def observed_name(self) -> str: ...

    @property
    def others(self) -> Mapping[str, Predictor]:
        """The predictor of each of the family's parameters that has a formula."""
        return {}

    @property
    def predictors(self) -> Mapping[str, Predictor]:
        others = {other.fixed.prefix.removesuffix(":"): other for other in self.others.values()}
        return {"mean": self.predictor, **others}

    @property
    def parameters(self) -> Sequence[str]:
        return [name for name in self.response.family.parameters if name not in self.others]

    def prediction(self, lookup: Lookup, rng: np.random.Generator) -> Prediction:
        return Prediction(self.predictor, self.response, lookup, rng, self.others)

    def order(self) -> Array:
        """The rows sorted, so that the order in which they came cannot change a draw."""
        keys = [column for predictor in self.predictors.values() for column in predictor.columns()]
        return np.lexsort([*keys, self.response.y, *self.response.known.values()][::-1])

    def level(self) -> float:
        """About the response's mean, on the link's scale."""
        return float(LINKS[self.response.link].forward(self.response.rough_means().mean()))

    def replicate(self, fit: Fit) -> tuple[Array, Array, Array]:
        """`checks.replicate`, at as many draws as a print can afford."""
        some, rng = summaries.lookup(fit, checks.replicates(len(self.response.y))), fit.rng()
        draws = self.prediction(some, rng)
        return checks.replicate(self.response, draws.eta(), draws.parameters(), rng)

    def held_out(self, fit: Fit, rng: np.random.Generator) -> held_out.HeldOut:
        response, small = self.response, held_out.has_small_groups(self.predictor)
        predictive.refuse_large(fit, len(response.y))
        lookup = summaries.lookup(fit, held_out.INTEGRATED_DRAWS if small else None)
        scores = held_out.row_scores(self.predictor, response, lookup, rng, self.others)[None]
        return held_out.HeldOut(
            "rows", response.y, scores, scores, probability=response.exact().mean()
        )

    def predictive(self, fit: Fit, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        y = self.response.y
        predictive.refuse_large(fit, len(y))
        draws = self.prediction(summaries.lookup(fit), rng)
        logs, replicated = draws.log_likelihood(), draws.observations(rng)
        return predictive.by_row(fit, self.observed_name, y, logs, replicated)
