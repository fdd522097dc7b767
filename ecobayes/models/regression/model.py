"""The regression model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import DataError, Note
from ecobayes.models.regression import checks, findings, prediction
from ecobayes.models.regression.records import Records
from ecobayes.results import effects, summaries
from ecobayes.results.checks import uninformed
from ecobayes.results.fit import Fit
from ecobayes.sampling.effort import Effort
from ecobayes.sampling.target import ImpossibleError, Target

MANY_ROWS = 20_000


class Regression(Records, kind="regression"):
    """An unfitted regression, as `ecobayes.regression` returns it.

    >>> print(ecobayes.regression(ecobayes.datasets.penguins(), "body_mass_g ~ species"))
    """

    method = (
        "We fitted a Bayesian generalised linear model, with non-centred effects for any groups."
    )

    def title(self) -> str:
        return findings.title(self)

    def columns(self) -> Mapping[str, str]:
        return findings.columns(self)

    def equations(self) -> list[str]:
        return findings.equations(self)

    def target(self) -> Target:
        from ecobayes.sampling.coordinates.hierarchy import Hierarchy
        from ecobayes.sampling.likelihood import Likelihood

        order = self.order()
        predictor, response = self.predictor.take(order), self.response.take(order)
        data = {"response": response.y, **response.known}
        likelihood = Likelihood(
            "ecobayes.models.regression.likelihood",
            (response.family_name, response.link, tuple(response.known)),
            data | response.family.distinct(data),
            response.family.parameters,
        )
        inverse, start = response.link == "inverse", np.full(len(order), self.level())
        start += (predictor.offset - predictor.offset.min()) * inverse
        try:
            return Hierarchy([predictor], self.priors, likelihood, start=[start])
        except ImpossibleError:
            if inverse:
                raise DataError(
                    "With link='inverse', these terms do not give every row a positive mean. "
                    "Give the formula an intercept that is not fixed, or use link='log'."
                ) from None
            raise

    def declare(self) -> None:
        from ecobayes.models.regression import graph

        graph.build(self.observed_name, self.predictor, self.response, self.priors)

    def effort(self) -> Effort:
        effort, rows, effects = super().effort(), len(self.table), self.effects()
        levels = [len(g.levels) for g in self.predictor.groupings for _ in g.terms]
        if rows > MANY_ROWS:  # the posterior is close to normal, and tuning is quick
            effort = replace(effort, tune=150)
        if effects != sum(levels) or effects < 100 or min(levels) < 20 or rows < 10 * effects:
            return effort
        # Well-filled groups are whitened almost exactly, so a few steps make a new draw.
        if effects > 1500:
            return replace(effort, draws=500, tune=150, target_accept=0.8, max_depth=4)
        if len(levels) == len(self.predictor.groupings) and rows >= 20 * effects:
            return replace(effort, tune=150, target_accept=0.7, max_depth=3)
        return effort

    def findings(self, fit: Fit) -> list[str]:
        return findings.findings(self, fit)

    def checks(self, fit: Fit) -> list[Note]:
        weak = uninformed(self.predictor.names, self.priors, fit)
        return weak + checks.posterior_predictive(self, fit)

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        groups = partial(effects.groups_table, self.predictor.groupings)
        return {"parameters": summaries.parameters} | ({"groups": groups} if groups.args[0] else {})

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.regression import plots

        figures: dict[str, Callable[..., Any]] = {
            "effects": partial(plots.effects, self),
            "coefficients": partial(plots.coefficients, self),
        }
        if groupings := self.predictor.groupings:
            figures["groups"] = partial(effects.groups_figure, groupings, findings.scale(self))
        return figures

    def predict(
        self,
        fit: Fit,
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        return prediction.predict(self, fit, table, prob, noise, rng)
