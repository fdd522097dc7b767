"""The unfitted migration model."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import Note, count
from ecobayes.models.migration import cells, findings, layout, prediction, results, second_stage
from ecobayes.models.migration.defaults import rough
from ecobayes.models.migration.status import RESIDENT
from ecobayes.models.migration.timing import QUANTITIES, SHIFTED, SPREAD_SDS, Structure, natural
from ecobayes.models.model import Model
from ecobayes.results import summaries
from ecobayes.results.summaries import SAMPLE
from ecobayes.sampling.density import Density
from ecobayes.sampling.effort import Effort
from ecobayes.tables import covariates

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

SHOWN = ("departure", "duration", "arrival", "departure_sd", "duration_sd")
EFFECTS = ("timing", "spread")  # each on two of the quantities


class Migration(Model, kind="migration"):
    """Timing and ranges of herd-years. `ecobayes.migration` builds it.

    >>> print(ecobayes.migration(ecobayes.datasets.caribou()))
    """

    method = (
        "We estimated migration timing with a hierarchical range-shift model after Gurarie et al. "
        "(2019, Ecosphere 10: e02971), on daily mean positions, in two stages: the herd-years' "
        "timing with each animal's dates summed over, then the ranges given that timing."
    )
    sensitive_tables, sensitive_plots = ("ranges", "locations"), ("herd_year", "animals")

    def title(self) -> str:
        tracks = layout.tracks(self.data, self.spec)
        first, last = tracks["year"].min(), tracks["year"].max()
        animals = count(len(tracks.drop_duplicates(["herd", "animal"])), "animal")
        return (
            f"Migration of {animals} in {count(len(self.spec['herds']), 'herd')}, "
            f"{first if first == last else f'{first} to {last}'}: {findings.statuses(tracks)}."
        )

    def columns(self) -> Mapping[str, str]:
        used = ", ".join(covariate["column"] for covariate in self.spec["covariates"])
        return self.spec["columns"] | ({"covariates": used} if used else {})

    def equations(self) -> list[str]:
        lines = [
            "expected position = start centre until departure, then a straight line to the end "
            "centre, reached after the duration",
            "positions: AR(1) with heavy tails in a range, a Brownian bridge on the way",
            "an animal's departure ~ Normal(departure, departure_sd)",
            "an animal's duration ~ Gamma(mean duration, SD duration * duration_cv)",
            "an animal's centres ~ bivariate Normal, for each range of each herd-year",
        ]
        levels = layout.levels(self.data, self.spec)
        effects = "".join(f" + {level}" for level in levels)
        if not effects:
            return [*lines, "each herd-year has its own four timing parameters"]
        shift = " + covariates" if self.spec["covariates"] else ""
        return [
            *lines,
            f"departure = mean_departure{shift}{effects}",
            f"log duration = log mean_duration{shift}{effects}",
            f"log departure_sd, log duration_cv = log of their means{effects}",
            "each effect ~ Normal(0, its SD), non-centred; on the two log spreads the SDs are "
            + ", ".join(f"{level} {SPREAD_SDS[level]}" for level in levels),
        ]

    def _graph_names(self) -> dict[str, str]:
        """Covariates go by number in the graph, so that one compilation serves any names."""
        labels = covariates.names(self.spec["covariates"])
        numbered = {f"{q}:{label}": f"{q}:{i}" for q in SHIFTED for i, label in enumerate(labels)}
        return {name: numbered.get(name, name) for name in self.priors}

    def density(self) -> Density:
        graph = "ecobayes.models.migration.graph"
        tracks, levels = layout.tracks(self.data, self.spec), layout.levels(self.data, self.spec)
        structure = Structure(
            tuple(levels), self.data.sizes["covariate"], self.data.sizes["group"] > 0
        )
        if not structure.migrants:
            residents = {"residents": float((tracks["status"] == RESIDENT).sum())}
            return Density(graph, structure, residents, self.priors, {"share_migrating": 0.2})
        owner = self.data["cell_track"].values
        group = tracks["group"].to_numpy()[owner]
        used, track = np.unique(owner[group >= 0], return_inverse=True)
        data = cells.index(self.data["cells"].values[group >= 0], group[group >= 0])
        data |= {"track": track, "stay": tracks["stay"].to_numpy()[used]}
        data |= rough(self.data, self.spec)
        estimate = data["estimate"]
        if not levels:
            return Density(graph, structure, data, self.priors, natural(estimate))

        data["covariates"] = self.data["covariates"].values
        names = self._graph_names()
        priors = {names[name]: prior for name, prior in self.priors.items()}
        start: dict[str, Any] = {name: 0.2 if "_sd:" in name else 0.0 for name in priors}
        start |= {f"{level}_sd:departure": 4.0 for level in levels}
        start |= {f"mean_{q}": value for q, value in natural(estimate.mean(axis=0)).items()}
        for level, (codes, labels) in levels.items():
            data |= {level: codes, f"{level}s": np.array(len(labels))}
            start |= {f"{level}_{kind}_z": np.zeros((len(labels), 2)) for kind in EFFECTS}
        return Density(graph, structure, data, priors, start)

    def effects(self) -> int:
        return (len(SHOWN) + 2 * len(QUANTITIES)) * self.data.sizes["group"]

    def effort(self) -> Effort:
        # With few animals and no pooling, a mean and its spread make a funnel.
        if "departure" in self.priors and rough(self.data, self.spec)["seen"].min() < 5:
            return Effort(draws=2000, tune=800, target_accept=0.98)
        return Effort(target_accept=0.9)

    def groups(self, draws: dict[str, Array]) -> dict[str, xr.Dataset]:
        shared = {k: draws[name] for k, name in self._graph_names().items() if k not in QUANTITIES}
        if not self.data.sizes["group"]:
            return {"posterior": summaries.scalars(shared)}
        labels = {"herd_year": layout.names(layout.modelled(self.data, self.spec))}
        dims = (*SAMPLE, "herd_year")
        posterior = xr.Dataset({name: (dims, draws[name]) for name in SHOWN}, labels)
        effects = xr.Dataset({"duration_cv": (dims, draws["duration_cv"])}, labels)
        for level, (_, names) in layout.levels(self.data, self.spec).items():
            joined = np.concatenate([draws[f"{level}_{kind}"] for kind in EFFECTS], axis=-1)
            effects[f"{level}_effect"] = ((*SAMPLE, level, "quantity"), joined)
            effects = effects.assign_coords(
                {level: list(map(str, names)), "quantity": list(QUANTITIES)}
            )
        return {"posterior": posterior.merge(summaries.scalars(shared)), "group_effects": effects}

    def conclusions(
        self, groups: Mapping[str, xr.Dataset], rng: np.random.Generator, backend: str
    ) -> dict[str, xr.Dataset]:
        return {"second_stage": second_stage.draw(self.data, self.spec, groups, rng)}

    def findings(self, fit: "Fit") -> list[str]:
        return findings.paragraphs(fit)

    def checks(self, fit: "Fit") -> list[Note]:
        return findings.checks(fit)

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        return {
            "parameters": results.parameters,
            "herd_years": results.herd_years,
            "animals": results.animals,
            "ranges": results.ranges,
            "locations": results.locations,
        }

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.migration import plots

        return {"herd_year": plots.herd_year, "timing": plots.timing, "animals": plots.animals}

    def predict(
        self,
        fit: "Fit",
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        return prediction.predict(fit, table, prob, noise, rng)

    def predictive(self, fit: "Fit", rng: np.random.Generator) -> dict[str, xr.Dataset]:
        return prediction.predictive(fit, rng)
