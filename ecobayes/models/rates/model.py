"""The rates model, as `core` sees it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes import linear
from ecobayes.linear import Grouping, Predictor, Response
from ecobayes.maths import Array
from ecobayes.messages import Note
from ecobayes.models.model import Model
from ecobayes.models.rates import findings, inputs, sums, tables, unpooled
from ecobayes.results import summaries
from ecobayes.sampling.density import Density
from ecobayes.sampling.effort import Effort
from ecobayes.tables import covariates as coded
from ecobayes.tables import values

if TYPE_CHECKING:
    import pymc as pm

    from ecobayes.results.fit import Fit

GRAPH = "ecobayes.models.rates.graph"
MANY_CELLS = 10_000


class Rates(Model, kind="rates"):
    """An unfitted model of rates, as `ecobayes.rates` returns it.

    >>> print(ecobayes.rates(ecobayes.datasets.nests()))
    """

    method = "We estimated each unit's rate with a Bayesian model of its successes and trials."
    needs_options = ("difference",)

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
        names = ["mean_rate", *coded.names(coding)]
        return Predictor(names, design, np.zeros(len(table)), groupings, as_rate=True), new

    def title(self) -> str:
        return findings.title(self)

    def columns(self) -> Mapping[str, str]:
        columns = self.spec["columns"].items()
        return {k: v if isinstance(v, str) else ", ".join(v) for k, v in columns if v}

    def equations(self) -> list[str]:
        return findings.equations(self)

    def density(self) -> Density:
        if self.pooling == "none":
            a, b = unpooled.shapes(self.priors["rate"])
            seen = {name: self.data[name].values for name in ("successes", "trials")}
            return Density(GRAPH, {"unpooled": True}, {"a": a, "b": b, **seen}, {}, {})
        density, response, cell = linear.density.density(
            GRAPH, self.predictor, self.response, self.priors, merge=True
        )
        won, tried = response.y, response.known["trials"]
        data = {"cell_successes": np.bincount(cell, won), "cell_trials": np.bincount(cell, tried)}
        if self.pooling == "partial":
            for name, counts, cells in (
                ("successes", won, cell),
                ("failures", tried - won, cell),
                ("trials", tried, 0 * cell),
            ):
                parts = zip(
                    ("cells", "values", "weights"), sums.shortened(counts, cells), strict=True
                )
                data |= {f"{name}_{part}": array for part, array in parts}
        return replace(density, data={**density.data, **data})

    def to_pymc(self) -> "pm.Model":
        model = super().to_pymc()
        return model if self.pooling == "none" else linear.density.with_names(model, self.predictor)

    def effects(self) -> int:
        if self.pooling == "none":
            return min(self.data.sizes["unit"], unpooled.MOST_DRAWN_UNITS)
        return self.predictor.effects

    def effort(self) -> Effort:
        if self.pooling == "none":
            return Effort()
        # The concentration's long tail needs small steps, which cost little with so few parameters.
        effort = linear.density.effort(self.predictor, self.priors)
        effort = replace(effort, target_accept=max(0.9, effort.target_accept))
        if len(pd.DataFrame(self.predictor.design).drop_duplicates()) > MANY_CELLS:
            return replace(effort, draws=600, tune=200, target_accept=0.8)
        return effort

    def exact(self, shape: tuple[int, int], rng: np.random.Generator) -> xr.Dataset | None:
        if self.pooling != "none":
            return None
        return summaries.scalars({"mean_rate": unpooled.mean_rate(self, shape, rng)})

    def groups(
        self, density: Density, draws: dict[str, Array], rng: np.random.Generator
    ) -> dict[str, xr.Dataset]:
        return linear.density.groups(self.predictor, self.response, draws)

    def findings(self, fit: "Fit") -> list[str]:
        return findings.findings(self, fit)

    def checks(self, fit: "Fit") -> list[Note]:
        return findings.checks(self, fit)

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        named: dict[str, Callable[..., pd.DataFrame]] = {
            "parameters": summaries.parameters,
            "units": partial(tables.units, self),
            "difference": partial(tables.difference, self),
        }
        if groupings := self.predictor.groupings:
            named["groups"] = partial(linear.results.groups_table, groupings)
        return named

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.rates import plots

        figures: dict[str, Callable[..., Any]] = {
            "shrinkage": partial(plots.shrinkage, self),
            "units": partial(plots.units, self),
        }
        if groupings := self.predictor.groupings:
            figures["groups"] = partial(linear.results.groups_figure, groupings, findings.SCALE)
        return figures

    def predict(
        self,
        fit: "Fit",
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        return tables.predict(self, fit, table, prob, noise, rng)

    def predictive(self, fit: "Fit", rng: np.random.Generator) -> dict[str, xr.Dataset]:
        if self.pooling == "none":
            return unpooled.predictive(self, fit, rng)
        predictor, response = self.predictor, self.response
        return linear.results.predictive(predictor, response, self.priors, "successes", fit, rng)
