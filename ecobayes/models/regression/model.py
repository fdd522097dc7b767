"""The regression model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import DataError, Note
from ecobayes.models.regression import checks, equations, findings, prediction, spread, tables
from ecobayes.models.regression.records import Records
from ecobayes.results import residuals, term_findings
from ecobayes.results.checks import uninformed
from ecobayes.results.fit import Fit
from ecobayes.sampling.effort import Effort
from ecobayes.sampling.target import ImpossibleError, Target

LIKELIHOOD = "ecobayes.models.regression.likelihood"
MANY_ROWS = 20_000


class Regression(Records, kind="regression"):
    """An unfitted regression, as `ecobayes.regression` returns it.

    >>> print(ecobayes.regression(ecobayes.datasets.penguins(), "body_mass_g ~ species"))
    """

    method = (
        "We fitted a Bayesian generalised linear model, with non-centred effects for any groups."
    )
    sensitive_tables = sensitive_plots = ("field",)

    def title(self) -> str:
        return findings.title(self)

    def columns(self) -> Mapping[str, str]:
        return equations.columns(self)

    def equations(self) -> list[str]:
        return equations.equations(self)

    def target(self) -> Target:
        from ecobayes.sampling.coordinates.hierarchy import Hierarchy
        from ecobayes.sampling.likelihood import Likelihood

        order = self.order()
        predictor, response = self.predictor.take(order), self.response.take(order)
        data = {"response": response.y, **response.known}
        others = {name: other.take(order) for name, other in self.others.items()}
        priors, parameters = dict(self.priors), [*self.parameters]
        if (name := response.family.spread) in others:
            data |= response.family.distinct(data, others[name].alike())
            others[name], factors, data["powers"] = spread.split(others[name], priors)
            priors, parameters = priors | factors, [*parameters, *factors]
        else:
            data |= response.family.distinct(data)
        structure = (response.family_name, response.link, tuple(response.known), tuple(others))
        likelihood = Likelihood(LIKELIHOOD, structure, data, parameters)
        inverse, start = response.link == "inverse", np.full(len(order), self.level())
        start += (predictor.offset - predictor.offset.min()) * inverse
        starts = [start, *(other.offset for other in others.values())]
        units = [np.arange(len(order))] * len(starts)
        try:
            return Hierarchy(
                [predictor, *others.values()],
                priors,
                likelihood,
                units,
                starts,
                at_median=spread.FACTORS,
            )
        except ImpossibleError:
            if inverse:
                raise DataError(
                    "With link='inverse', these terms do not give every row a positive mean. "
                    "Give the formula an intercept that is not fixed, or use link='log'."
                ) from None
            raise

    def declare(self) -> None:
        from ecobayes.models.regression import graph

        graph.build(self.observed_name, self.predictor, self.others, self.response, self.priors)

    def effort(self) -> Effort:
        effort, rows, effects = super().effort(), len(self.table), self.effects()
        levels = [len(g.levels) for g in self.predictor.groupings for _ in g.terms]
        if rows > MANY_ROWS:  # the posterior is close to normal, and tuning is quick
            effort = replace(effort, tune=150)
        only_groups = effects == sum(levels) and not self.others
        if not only_groups or effects < 100 or min(levels) < 20 or rows < 10 * effects:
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
        slopes = [n for p in self.predictors.values() for n in p.names[p.fixed.has_intercept :]]
        weak = uninformed(slopes, self.priors, fit)
        weak += [note for p in self.predictors.values() for note in term_findings.checks(p, fit)]
        return weak + checks.posterior_predictive(self, fit)

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        return tables.tables(self)

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.regression import plots

        return plots.plots(self)

    def predict(
        self,
        fit: Fit,
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
        groups: str = "given",
        scale: str = "response",
        draws: bool = False,
    ) -> Any:
        return prediction.predict(self, fit, table, prob, noise, rng, groups, scale, draws)

    def residuals(self, fit: Fit, rng: np.random.Generator) -> pd.DataFrame:
        table = residuals.table(self.predictor, self.others, self.response, fit, rng)
        return table.set_axis(self.table.index)
