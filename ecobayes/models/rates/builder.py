"""The rates builder and its model."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.core import covariates as coded
from ecobayes.core import linear, summaries, values
from ecobayes.core.columns import as_table
from ecobayes.core.density import Array, Density
from ecobayes.core.effort import Effort
from ecobayes.core.linear import Grouping, Predictor, Response
from ecobayes.core.messages import DataError, Note, choose, within_limit
from ecobayes.core.model import Model
from ecobayes.core.priors import POSITIVE, Prior, resolve
from ecobayes.models.rates import inputs, results, sums, unpooled, words

if TYPE_CHECKING:
    import pymc as pm

    from ecobayes.core.fit import Fit

GRAPH = "ecobayes.models.rates.graph"
SHARE = (0.0, 1.0)
MANY_CELLS, MOST_UNITS = 10_000, 2_000_000


def rates(
    data: Any,
    *,
    successes: str | None = None,
    trials: str | bool | None = None,
    unit: str | bool | None = None,
    groups: Iterable[str] | None = None,
    covariates: Iterable[str] | None = None,
    pooling: str = "partial",
    priors: Mapping[str, str | float] | None = None,
) -> "Rates":
    """A rate for each unit, such as nest success by site, from successes out of trials.

    successes, trials: columns of counts. With no trials, each row is one trial, 0 or 1.
    unit: the column that names the units. Rows are summed when unit, groups and covariates all
        match. With no unit, each row is one.
    groups, covariates: columns that shift the mean rate, as group effects or as coefficients.
    pooling: "partial" shrinks each unit towards the mean, "none" leaves each to its own data, and
        "complete" gives all the mean.

    >>> fit = ecobayes.rates(ecobayes.datasets.nests(), groups="region").fit()
    >>> fit.summary("units", above=0.5)
    """
    choose("pooling", pooling, ("partial", "none", "complete"))
    table = as_table(data)
    columns = inputs.find_columns(table, successes, trials, unit, groups, covariates)
    units, notes = inputs.read(table, columns)
    within_limit(len(units), MOST_UNITS, "units", "If rows share a unit, name it with unit=.")
    arrays, levels = inputs.pack(units, columns)
    spec: dict[str, Any] = {"pooling": pooling, "columns": columns, "levels": levels}
    spec["covariates"] = []
    if pooling == "none":  # groups and covariates only tell the units apart
        resolved = resolve({"rate": Prior("beta", (1.0, 1.0), SHARE)}, priors)
        unpooled.shapes(resolved["rate"])
        return Rates(arrays, spec, resolved, tuple(notes))

    spec["covariates"] = coded.learn(units, columns["covariates"])
    model = Rates(arrays, spec, {}, ())
    predictor = model.predictor
    coded.refuse_collinear(predictor.design[units[1] > 0, 1:], predictor.names[1:])
    for grouping in predictor.groupings:
        if len(grouping.levels) < 2:
            raise DataError(f"Group {grouping.name!r} has one level. Leave it out of groups=.")
    sds = [grouping.named("sd")[0] for grouping in predictor.groupings]
    coded.refuse_reserved(predictor.names[1:], ["mean_rate", "concentration", *sds])
    defaults = predictor.priors(0.0, 1.0) | {"mean_rate": Prior("uniform", SHARE, SHARE)}
    if pooling == "partial":
        defaults["concentration"] = Prior("pareto", (1.0, 0.5), POSITIVE)
    resolved = resolve(defaults, priors)
    for name in ("mean_rate", "concentration"):
        prior = resolved.get(name)
        if prior and prior.fixed and prior.arguments[0] in prior.domain:
            raise ValueError(f"{name} cannot be held at {prior.arguments[0]:g}.")
    notes += linear.checks.few_groups(predictor.groupings)
    if spec["covariates"]:
        notes += linear.checks.separation(predictor, model.response)
        numeric = [c["column"] for c in spec["covariates"] if "levels" not in c]
        notes += linear.checks.near_collinearity({name: units[name] for name in numeric})
    return Rates(arrays, spec, resolved, tuple(notes))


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
        return words.title(self)

    def columns(self) -> Mapping[str, str]:
        columns = self.spec["columns"].items()
        return {k: v if isinstance(v, str) else ", ".join(v) for k, v in columns if v}

    def equations(self) -> list[str]:
        return words.equations(self)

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
        return words.findings(self, fit)

    def checks(self, fit: "Fit") -> list[Note]:
        return words.checks(self, fit)

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        tables: dict[str, Callable[..., pd.DataFrame]] = {
            "parameters": summaries.parameters,
            "units": partial(results.units, self),
            "difference": partial(results.difference, self),
        }
        if groupings := self.predictor.groupings:
            tables["groups"] = partial(linear.results.groups_table, groupings)
        return tables

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.rates import plots

        figures: dict[str, Callable[..., Any]] = {
            "shrinkage": partial(plots.shrinkage, self),
            "units": partial(plots.units, self),
        }
        if groupings := self.predictor.groupings:
            figures["groups"] = partial(linear.results.groups_figure, groupings, words.SCALE)
        return figures

    def predict(
        self,
        fit: "Fit",
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        return results.predict(self, fit, table, prob, noise, rng)

    def predictive(self, fit: "Fit", rng: np.random.Generator) -> dict[str, xr.Dataset]:
        if self.pooling == "none":
            return unpooled.predictive(self, fit, rng)
        predictor, response = self.predictor, self.response
        return linear.results.predictive(predictor, response, self.priors, "successes", fit, rng)
