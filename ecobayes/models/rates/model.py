"""The rates model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.messages import Note
from ecobayes.models.rates import findings, prediction, sums, tables, unpooled
from ecobayes.models.rates.records import Records
from ecobayes.results import effects, means, ratios, residuals, summaries
from ecobayes.results.fit import Fit
from ecobayes.results.held_out import HeldOut
from ecobayes.sampling.effort import Effort
from ecobayes.sampling.target import Target

LIKELIHOOD = "ecobayes.models.rates.likelihood"
MANY_UNITS = 5000
MANY_STRATA = 10_000


class Rates(Records, kind="rates"):
    """An unfitted model of rates, as `ecobayes.rates` returns it.

    >>> print(ecobayes.rates(ecobayes.datasets.nests()))
    """

    method = "We estimated each unit's rate with a Bayesian model of its successes and trials."
    needs_options = ("difference",)

    def title(self) -> str:
        return findings.title(self)

    def columns(self) -> Mapping[str, str]:
        columns = self.spec["columns"].items()
        return {k: v if isinstance(v, str) else ", ".join(v) for k, v in columns if v}

    def equations(self) -> list[str]:
        return findings.equations(self)

    def target(self) -> Target:
        from ecobayes.sampling.coordinates.hierarchy import Hierarchy
        from ecobayes.sampling.likelihood import Likelihood

        order = self.order()
        first = np.r_[
            True, np.any([np.diff(key[order]) for key in self.predictor.columns()], axis=0)
        ]
        strata, response = np.cumsum(first) - 1, self.response.take(order)
        won, tried = response.y, response.known["trials"]
        data = {"successes": np.bincount(strata, won), "trials": np.bincount(strata, tried)}
        if self.pooling == "partial":
            # Successes rise from a stratum's a, failures from its b, and trials from a + b.
            size = first.sum()
            starts = np.r_[strata, size + strata, np.full(len(won), 2 * size)]
            starts, counts, weights = sums.shortened(np.r_[won, tried - won, tried], starts)
            signs = np.where(starts == 2 * size, -1, 1)
            data |= {"starts": starts, "counts": counts, "weights": signs * weights}
        likelihood = Likelihood(LIKELIHOOD, None, data, response.family.parameters)
        predictor, start = self.predictor.take(order[first]), np.full(first.sum(), self.level())
        return Hierarchy([predictor], self.priors, likelihood, start=[start])

    def declare(self) -> None:
        from ecobayes.models.rates import graph

        if self.pooling == "none":
            graph.unpooled(self.response, self.priors)
        else:
            graph.pooled(self.predictor, self.response, self.priors)

    def effects(self) -> int:
        if self.pooling == "none":
            return min(self.data.sizes["unit"], unpooled.MOST_DRAWN_UNITS)
        return self.predictor.effects

    def effort(self) -> Effort:
        if self.pooling == "none":
            return Effort()
        # The concentration's long tail needs small steps, which cost little with so few parameters.
        effort = super().effort()
        effort = replace(effort, target_accept=max(0.9, effort.target_accept))
        strata = len(pd.DataFrame(self.predictor.design).drop_duplicates())
        if strata > MANY_STRATA or (self.data.sizes["unit"] > MANY_UNITS and not self.effects()):
            return replace(effort, draws=600, tune=200, target_accept=0.8)
        return effort

    def exact(self, shape: tuple[int, int], rng: np.random.Generator) -> xr.Dataset | None:
        if self.pooling != "none":
            return None
        return summaries.scalars({"mean_rate": unpooled.mean_rate(self, shape, rng)})

    def findings(self, fit: Fit) -> list[str]:
        return findings.findings(self, fit)

    def checks(self, fit: Fit) -> list[Note]:
        return findings.checks(self, fit)

    def _parts(self) -> means.Parts:
        """The mean's predictor, if anything shifts it."""
        shifted = len(self.predictor.names) > 1 or self.predictor.groupings
        return {"mean": self.margins} if shifted else {}

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        named: dict[str, Callable[..., pd.DataFrame]] = {
            "parameters": summaries.parameters,
            "units": partial(tables.units, self),
            "difference": partial(tables.difference, self),
        }
        if parts := self._parts():
            named |= means.tables(parts)
        if ratios.offered(parts):
            named["ratios"] = partial(ratios.table, parts)
        if groupings := self.predictor.groupings:
            named["groups"] = partial(effects.groups_table, groupings)
        return named

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.rates import plots
        from ecobayes.results import effect_plots, residual_plots

        figures: dict[str, Callable[..., Any]] = {
            "shrinkage": partial(plots.shrinkage, self),
            "units": partial(plots.units, self),
        }
        if parts := self._parts():
            figures |= effect_plots.plots(parts)
        if self.pooling != "none":
            figures["residuals"] = partial(residual_plots.residuals, self, self.margins)
        if groupings := self.predictor.groupings:
            figures["groups"] = partial(effects.groups_figure, groupings, findings.SCALE)
        return figures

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
        if self.pooling == "none":
            raise ValueError("With pooling='none' each unit fits itself, and has no residual.")
        table = residuals.table(self.predictor, {}, self.response, fit, rng)
        return table.set_axis(self.index)

    def held_out(self, fit: Fit, rng: np.random.Generator) -> HeldOut:
        if self.pooling != "none":
            return super().held_out(fit, rng)
        from scipy.stats import betabinom

        # No other unit says anything of this one, so it is predicted from the prior alone.
        won, tried = self.response.y, self.response.known["trials"]
        scores = betabinom.logpmf(won, tried, *unpooled.shapes(self.priors["rate"]))[None, None]
        return HeldOut("rows", won, scores, scores, probability=True)

    def predictive(self, fit: Fit, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        if self.pooling == "none":
            return unpooled.predictive(self, fit, rng)
        return super().predictive(fit, rng)
