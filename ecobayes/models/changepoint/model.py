"""The change-point model, as `core` sees it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import Note
from ecobayes.models.changepoint import checks, draws, findings, prediction, tables, wording
from ecobayes.models.changepoint.breaks import CELLS
from ecobayes.models.changepoint.records import Records
from ecobayes.models.model import Model
from ecobayes.results import summaries
from ecobayes.results.held_out import HeldOut
from ecobayes.sampling.density import Density
from ecobayes.sampling.effort import Effort

if TYPE_CHECKING:
    import pymc as pm

    from ecobayes.models.changepoint.pilot import Pilot
    from ecobayes.results.fit import Fit

FEWEST_HELD_OUT = 5
RESERVED = {
    *("baseline", "slope", "slope_before", "step", "changepoint", "sigma", "nu", "dispersion"),
    *("baseline_sd", "slope_sd", "step_sd", "year_sd", "changepoint_sd", "site_trend_sd"),
    *("autocorrelation", "year_autocorrelation", *draws.EFFECTS),
}


class ChangePoint(Model, kind="changepoint"):
    method = (
        "We used a Bayesian trend model, and weighed its shape against a straight line and a "
        "constant level by marginal likelihood at equal prior probability, taking a break as "
        "supported at a probability of 0.9 or more."
    )

    @cached_property
    def records(self) -> Records:
        return Records(self.data, self.spec)

    @cached_property
    def _pilot(self) -> "Pilot":
        from ecobayes.models.changepoint.pilot import Pilot

        return Pilot(self.records, self.priors)

    def title(self) -> str:
        return wording.title(self.records)

    def columns(self) -> Mapping[str, str]:
        lists = {
            name: ", ".join(covariate["column"] for covariate in self.spec[name])
            for name in ("covariates", "slope_covariates")
        }
        return {role: name for role, name in (self.spec["columns"] | lists).items() if name}

    def equations(self) -> list[str]:
        return wording.equations(self.records)

    def density(self) -> Density:
        return self._pilot.density()

    def to_pymc(self) -> "pm.Model":
        import pymc as pm

        with super().to_pymc() as model:
            for name, value in draws.named(self.records, model.named_vars).items():
                if summaries.stored(name) not in model.named_vars:
                    pm.Deterministic(summaries.stored(name), value)
        return model

    def effects(self) -> int:
        return 3 * self.records.sites + len(self.records.years) + CELLS

    def effort(self) -> Effort:
        records = self.records
        if self.spec["site_changepoints"]:
            return Effort(draws=1500, tune=250, target_accept=0.9)
        if self.spec["family"] != "gaussian":
            if records.network:
                return Effort(draws=800, tune=120, target_accept=0.75, max_depth=3)
            return Effort(tune=200, target_accept=0.9)
        if records.after_break:
            return Effort(draws=800 if records.year_effect else 600, tune=120, target_accept=0.85)
        # A few sites leave the variances with long tails.
        if records.network and records.sites < 20:
            return Effort(draws=700, tune=120, target_accept=0.85)
        # Otherwise NUTS sees a few nearly normal variances, and crosses them in three steps.
        return Effort(draws=600 if records.network else 500, tune=80, max_depth=2)

    def named(self, results: dict[str, Array]) -> dict[str, Array]:
        return draws.named(self.records, results)

    def groups(self, values: dict[str, Array]) -> dict[str, xr.Dataset]:
        for name, prior in self.priors.items():
            if prior.fixed and name != "changepoint":
                values[name] = np.full_like(values[name], prior.arguments[0])
        labels = {"site": list(map(str, self.spec["sites"])), "year": self.records.years}
        effects = {
            name: xr.DataArray(
                values[name], dims=(*summaries.SAMPLE, dim), coords={dim: labels[dim]}
            )
            for name, dim in draws.EFFECTS.items()
            if name in values
        }
        return {
            "posterior": summaries.scalars({name: values[name] for name in self.priors}),
            "group_effects": xr.Dataset(effects),
        }

    def conclusions(
        self, groups: Mapping[str, xr.Dataset], rng: np.random.Generator, backend: str
    ) -> dict[str, xr.Dataset]:
        shapes, scan = self._pilot.shape_probabilities(), self._pilot.scan
        some = draws.Draws.of(groups, self.records).thinned(50)
        found = {
            "probability": ("shape", list(shapes.values())),
            "fitted": ("row", some.at(draws.own_rows(self.records)).mean(axis=0)),
            "scan_time": ("cell", scan.cells.times),
            "scan_share": ("cell", scan.shares),
        }
        return {"conclusions": xr.Dataset(found, coords={"shape": list(shapes)})}

    def findings(self, fit: "Fit") -> list[str]:
        return findings.paragraphs(self.records, fit)

    def checks(self, fit: "Fit") -> list[Note]:
        return checks.notes(self.records, fit)

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        named = {"sites": tables.sites, "years": tables.years, "shapes": tables.shapes}
        bound = {name: partial(table, self.records) for name, table in named.items()}
        return {"parameters": summaries.parameters, **bound}

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.changepoint import plots

        named: dict[str, Callable[..., Any]] = {"trend": plots.trend}
        named |= {"changepoint": plots.changepoint} if self.records.has_break else {}
        named |= {"sites": plots.sites}
        named |= {"map": plots.site_map} if "latitude" in self.data else {}
        return {name: partial(plot, self.records) for name, plot in named.items()}

    def predict(
        self,
        fit: "Fit",
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        return prediction.predict(draws.Draws.of(fit, self.records), table, prob, noise, rng)

    def predictive(self, fit: "Fit", rng: np.random.Generator) -> dict[str, xr.Dataset]:
        return prediction.groups(self.records, self.priors, fit, rng)

    def held_out(self, fit: "Fit", rng: np.random.Generator) -> HeldOut:
        records = self.records
        observed = np.array([records.site, records.time, records.response])
        if len(records.years) < FEWEST_HELD_OUT:
            return replace(super().held_out(fit, rng), observed=observed)
        from ecobayes.models.changepoint.held_out import by_year

        scored, removed = by_year(self._pilot, draws.Draws.of(fit, records))
        return HeldOut("years", observed, scored[None], removed[None], records.family.counts)
