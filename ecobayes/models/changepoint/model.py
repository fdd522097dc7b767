"""The change-point model."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import Note
from ecobayes.models.changepoint import (
    checks,
    effects,
    findings,
    prediction,
    shapes,
    tables,
    wording,
)
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.priors import defaults
from ecobayes.models.changepoint.records import Records
from ecobayes.models.model import Model
from ecobayes.names import SAMPLE, stored
from ecobayes.results import predictive, summaries
from ecobayes.results.fit import Fit
from ecobayes.results.held_out import HeldOut
from ecobayes.sampling.effort import Effort
from ecobayes.sampling.progress import showing
from ecobayes.sampling.target import CompileError, Target
from ecobayes.sampling.threads import single_threaded

if TYPE_CHECKING:
    import pymc as pm

    from ecobayes.models.changepoint.collapsed.weighing import Weighing

FEWEST_HELD_OUT = 5
RESERVED = {
    *("baseline", "slope", "slope_before", "slope_between", "step", "changepoint", "changepoint_2"),
    *("sigma", "nu", "dispersion", "autocorrelation", "year_autocorrelation", "step_sd"),
    *("baseline_sd", "slope_sd", "year_sd", "changepoint_sd", "year_effect", "site_changepoint"),
    *("site_baseline", "site_trend", "site_shift", "group_baseline", "group_trend", "site", "year"),
    *("group_baseline_sd", "group_slope_sd", "group_year_sd", "group_year_effect", "row", "times"),
    *("coefficients", "start", "spare", "1"),
}


class ChangePoint(Model, kind="changepoint"):
    """An unfitted change-point model, as `ecobayes.changepoint` returns it.

    >>> print(ecobayes.changepoint(ecobayes.datasets.flowering(), shape="step"))
    """

    method = (
        "We used a Bayesian trend model, and weighed seven shapes by marginal likelihood, with a "
        "third of the prior probability each for a constant level, a straight line and the five "
        "shapes with a break. We took a break as supported at a probability of 0.9 or more."
    )

    @classmethod
    def from_recipe(cls, recipe: Mapping[str, Any], data: xr.Dataset) -> Self:
        if "groups" not in (spec := recipe["spec"]):  # format 1
            added: dict[str, Any] = {"groups": [], "site_covariates": [], "yearly_covariates": []}
            added |= {"gradient": False, "in_years": True, "shape_choice": "given", "format": 1}
            names = spec["columns"] | {"after": None, "by": None, "exposure": None}
            more = {"autocorrelated": "autocorrelation" in recipe["priors"], "columns": names}
            recipe = {**recipe, "spec": spec | added | more}
            rows = ("table_row", np.arange(data.sizes["row"]))
            data = data.assign(group_code=0 * data["site_code"], record=rows, row_label=rows)
        return super().from_recipe(recipe, data)

    @cached_property
    def records(self) -> Records:
        return Records(self.data, self.spec)

    @property
    def observed_name(self) -> str:
        taken = [*RESERVED, *self.priors, "group"]
        return predictive.observed_name(self.spec["columns"]["response"], taken)

    def title(self) -> str:
        return wording.title(self.records)

    def columns(self) -> Mapping[str, str]:
        named = dict(self.spec["columns"])
        if after := named.pop("after"):
            named["response"] = f"after {after}, and by {named['response']}"
        if self.spec["gradient"]:
            named["gradient"] = named.pop("time")
        for kind in ("covariates", "slope_covariates"):
            named[kind] = ", ".join(covariate["column"] for covariate in self.spec[kind])
        return {role: name for role, name in named.items() if name}

    def equations(self) -> list[str]:
        return wording.equations(self.records)

    def weighing(self, backend: str = "compiled") -> "Weighing":
        """All the shapes, weighed once. Under backend='pymc', numba's public interface is used."""
        from ecobayes.models.changepoint.collapsed.weighing import Weighing

        if "_weighing" not in vars(self):
            with single_threaded(), np.errstate(all="ignore"):
                vars(self)["_weighing"] = Weighing(self.records, self.priors, backend)
        return vars(self)["_weighing"]

    def _settled(self, backend: str) -> Self:
        """With a shape that was left open chosen."""
        with suppress(CompileError):  # sampling meets it again, and says so
            self.weighing(backend)
        weighing, usual = self.weighing("pymc"), self.spec["shape"]
        odds, user = weighing.probabilities, {n: p for n, p in self.priors.items() if p.user}
        if self.records.site_breaks:
            checks.refuse_site_breaks(odds)
        if self.spec["shape_choice"] != "open":
            return self
        # A shape must have all that the call speaks of.
        needed = {
            *(user.keys() & ["slope", "changepoint"]),
            *["slope"] * bool(self.records.slope_names),
        }
        rivals = [
            s for s in shapes.WITH_BREAK if needed <= {*shapes.COEFFICIENTS[s], *shapes.BREAKS[s]}
        ]
        rivals = [s for s in rivals if len(self.records.times) >= 3 + 2 * len(shapes.BREAKS[s])]
        rivals = [s for s in rivals if s != "two_breaks" or "changepoint" not in user]
        best = max(rivals, key=odds.__getitem__)
        if odds[best] < shapes.DECISIVE * odds[usual] or self.records.after_break:
            best = usual
        if best == "two_breaks" and not self.records.summed:
            # NUTS is slow to move two breaks unless both are clear, so one is preferred.
            single = max((s for s in rivals if s != best), key=odds.__getitem__)
            best = best if odds[best] > shapes.DECISIVE * odds[single] else single
        spec = {**self.spec, "shape": best, "shape_choice": "made"}
        priors = self.priors if best == usual else defaults(Records(self.data, spec)) | user
        settled = replace(self, spec=spec, priors=priors)
        vars(settled)["_weighing"] = weighing
        return settled

    def sample(self, **options: Any) -> Fit:
        with showing(options["progress"]):
            settled = self._settled(options.get("backend", "compiled"))
        return Model.sample(settled, **options)

    def to_pymc(self) -> "pm.Model":
        """The model as a textbook states it, in PyMC. A shape that was left open is chosen first.

        >>> with model.to_pymc():
        ...     trace = pm.sample()
        """
        is_open = self.spec["shape_choice"] == "open"
        return Model.to_pymc(self._settled("compiled") if is_open else self)

    def declare(self) -> None:
        from ecobayes.models.changepoint import graph

        graph.build(self.observed_name, self.records, self.priors)

    def start(self) -> Mapping[str, Any]:
        """Where the shapes' pilot ended, since a break has peaks that lead nowhere."""
        weighing, records = self.weighing("pymc"), self.records
        times = weighing.breaks[records.shape]
        start = dict(zip(records.breaks, times, strict=True))
        start |= {f"{name}_unordered": time for name, time in start.items()}
        return start | ({"step_time": times[0] - 1e-6} if records.shape == "step" else {})

    def target(self) -> Target:
        from ecobayes.models.changepoint.collapsed import pilot

        with np.errstate(all="ignore"):
            return pilot.target(self.records, self.priors, self.weighing().pilot)

    def effects(self) -> int:
        records = self.records
        return sum(len(term.levels) for term in effects.terms(records, records.rows).values())

    def effort(self) -> Effort:
        records = self.records
        if records.site_breaks:
            return Effort(draws=1000, tune=250, target_accept=0.9, max_depth=6)
        if not records.gaussian:
            if len(records.time) > 500:
                return Effort(
                    draws=450 if len(records.time) > 5000 else 600,
                    tune=100,
                    target_accept=0.75,
                    max_depth=3,
                )
            return Effort(tune=250, target_accept=0.9 if records.network else 0.95)
        if not records.summed:
            return Effort(draws=600, tune=120, target_accept=0.85)
        # A few records, sites or groups leave the variances with long tails.
        few = len(records.time) < 50 or 1 < records.sites < 20
        if few or (records.groups and records.sites < 100):
            return Effort(draws=700, tune=120, target_accept=0.85)
        # Otherwise NUTS sees a few nearly normal variances, and crosses them in three steps.
        return Effort(draws=600 if 1 < records.sites < 300 else 500, tune=80, max_depth=2)

    def groups(self, draws: dict[str, Array]) -> dict[str, xr.Dataset]:
        found = {}
        for name, term in effects.terms(self.records, self.records.rows).items():
            name = "site_changepoint" if name == "site_shift" else name
            found[stored(name)] = xr.DataArray(draws[name], term.coordinates, (*SAMPLE, term.dim))
        posterior = summaries.scalars({name: draws[name] for name in self.priors})
        return {"posterior": posterior, "group_effects": xr.Dataset(found)}

    def conclusions(
        self, groups: Mapping[str, xr.Dataset], rng: np.random.Generator, backend: str
    ) -> dict[str, xr.Dataset]:
        return self.weighing(backend).conclusions(Draws.of(groups, self.records), rng)

    def findings(self, fit: Fit) -> list[str]:
        return findings.paragraphs(self.records, fit)

    def checks(self, fit: Fit) -> list[Note]:
        return checks.notes(self.records, fit)

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        records = self.records
        named = {"trends": tables.trends} | (
            {"contrasts": tables.contrasts} if records.groups else {}
        )
        named |= {"shapes": tables.shapes, "sites": tables.sites}
        named |= {} if self.spec["gradient"] else {"years": tables.years}
        bound = {name: partial(table, records) for name, table in named.items()}
        return {"parameters": summaries.parameters, **bound}

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.changepoint import plots

        named: dict[str, Callable[..., Any]] = {"trend": plots.trend}
        named |= {"trends": plots.trends} if self.records.groups else {}
        named |= {"changepoint": plots.changepoint} if self.records.breaks else {}
        named |= {"sites": plots.sites}
        named |= {"map": plots.site_map} if "latitude" in self.data else {}
        return {name: partial(plot, self.records) for name, plot in named.items()}

    def predict(
        self,
        fit: Fit,
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        return prediction.predict(self.records, fit, self.data, table, prob, noise, rng)

    def predictive(self, fit: Fit, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        return prediction.groups(self.records, self.observed_name, fit, rng)

    def held_out(self, fit: Fit, rng: np.random.Generator) -> HeldOut:
        records = self.records
        observed = np.array([records.site, records.time, records.response])
        counted = records.family.counts or records.censored
        if len(records.years) < FEWEST_HELD_OUT or self.spec["gradient"]:
            return replace(super().held_out(fit, rng), observed=observed, probability=counted)
        from ecobayes.models.changepoint.held_out import by_year

        with single_threaded(), np.errstate(all="ignore"):
            scored, removed = by_year(Draws.of(fit, records), self.priors, rng)
        return HeldOut("years", observed, scored[None], removed[None], counted)
