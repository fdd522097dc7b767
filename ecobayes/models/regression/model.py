"""The regression model, as `core` sees it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes import linear
from ecobayes.formula import design
from ecobayes.linear import Predictor, Response, at_means
from ecobayes.maths import Array
from ecobayes.messages import Note
from ecobayes.models.model import Model
from ecobayes.models.regression import checks, findings, inputs, prediction
from ecobayes.results import summaries
from ecobayes.sampling.density import Density
from ecobayes.sampling.effort import Effort

if TYPE_CHECKING:
    import pymc as pm

    from ecobayes.results.fit import Fit

MANY_ROWS = 20_000


class Regression(Model, kind="regression"):
    """An unfitted regression, as `ecobayes.regression` returns it.

    >>> print(ecobayes.regression(ecobayes.datasets.penguins(), "body_mass_g ~ species"))
    """

    method = (
        "We fitted a Bayesian generalised linear model, with non-centred effects for any groups."
    )

    @cached_property
    def table(self) -> pd.DataFrame:
        """The fitted rows, cleaned, with columns named as the formula spells them."""
        return inputs.unpack(self.data, self.spec)

    @cached_property
    def predictor(self) -> Predictor:
        return design.predictor(self.table, self.spec["coding"])

    @cached_property
    def response(self) -> Response:
        return inputs.response(self.table, self.spec)

    def title(self) -> str:
        return findings.title(self)

    def columns(self) -> Mapping[str, str]:
        return findings.columns(self)

    def equations(self) -> list[str]:
        return findings.equations(self)

    def density(self) -> Density:
        graph = "ecobayes.models.regression.graph"
        density, response, _ = linear.density.density(
            graph, self.predictor, self.response, self.priors, merge=False
        )
        data = {"response": response.y, **response.known}
        return replace(density, data={**density.data, **data, **response.family.distinct(data)})

    def to_pymc(self) -> "pm.Model":
        return linear.density.with_names(super().to_pymc(), self.predictor)

    def effects(self) -> int:
        return self.predictor.effects

    def effort(self) -> Effort:
        effort = linear.density.effort(self.predictor, self.priors)
        effects = [len(g.levels) for g in self.predictor.groupings for _ in g.terms]
        if len(self.table) > MANY_ROWS:  # the posterior is close to normal, and tuning is quick
            effort = replace(effort, tune=150)
        if len(effects) == 1 and 100 <= effects[0] <= min(1500, len(self.table) / 20):
            # Well-filled groups are whitened almost exactly, so seven steps make a new draw.
            return replace(effort, tune=150, target_accept=0.7, max_depth=3)
        return effort

    def groups(
        self, density: Density, draws: dict[str, Array], rng: np.random.Generator
    ) -> dict[str, xr.Dataset]:
        return linear.density.groups(self.predictor, self.response, draws)

    def findings(self, fit: "Fit") -> list[str]:
        return findings.findings(self, fit)

    def checks(self, fit: "Fit") -> list[Note]:
        weak = linear.checks.uninformed(self.predictor.names, self.priors, fit)
        return weak + checks.posterior_predictive(self, fit)

    def log_prior(self, fit: "Fit") -> xr.Dataset:
        logs = super().log_prior(fit)
        centred = at_means(self.predictor, self.priors, linear.results.lookup(fit))
        for name, draws in centred.items():
            if (key := summaries.stored(name)) in logs:
                logs[key].values = self.priors[name].scipy.logpdf(draws).reshape(logs[key].shape)
        return logs

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        groups = partial(linear.results.groups_table, self.predictor.groupings)
        return {"parameters": summaries.parameters} | ({"groups": groups} if groups.args[0] else {})

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.regression import plots

        figures: dict[str, Callable[..., Any]] = {
            "effects": partial(plots.effects, self),
            "coefficients": partial(plots.coefficients, self),
        }
        if groupings := self.predictor.groupings:
            figures["groups"] = partial(
                linear.results.groups_figure, groupings, findings.scale(self)
            )
        return figures

    def predict(
        self,
        fit: "Fit",
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        return prediction.predict(self, fit, table, prob, noise, rng)

    def predictive(self, fit: "Fit", rng: np.random.Generator) -> dict[str, xr.Dataset]:
        name = design.title(self.spec["response"])
        return linear.results.predictive(self.predictor, self.response, self.priors, name, fit, rng)
