"""The occupancy model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from ecobayes.messages import Note
from ecobayes.models.detection.model import Described
from ecobayes.models.occupancy import checks, findings, prediction, states, tables
from ecobayes.models.occupancy.records import Records
from ecobayes.results.fit import Fit
from ecobayes.sampling.effort import Effort
from ecobayes.tables.columns import has, named_column

SOME_VISITS, MANY_VISITS = 5000, 50_000  # counting each species


class Occupancy(Records, Described, kind="occupancy"):
    """An unfitted occupancy model, as `ecobayes.occupancy` returns it.

    >>> print(ecobayes.occupancy(ecobayes.datasets.frogs(), "heard ~ forest"))
    """

    method = (
        "We fitted a Bayesian occupancy model, which allows for imperfect detection, with each "
        "site's occupancy summed out and non-centred effects for any groups."
    )

    def title(self) -> str:
        return findings.title(self)

    def equations(self) -> list[str]:
        return findings.equations(self) + super().equations()

    def declare(self) -> None:
        from ecobayes.models.occupancy import graph

        graph.build(self)

    def findings(self, fit: Fit) -> list[str]:
        doubts = [*self.notes, *checks.fit_to_seasons(self, fit)]
        return findings.findings(self, states.draw(self, fit), doubts) + super().findings(fit)

    def checks(self, fit: Fit) -> list[Note]:
        low = checks.low_detection(self, states.draw(self, fit, few=True))
        low += checks.fit_to_seasons(self, fit)
        return low + checks.fit_to_histories(self, fit) + super().checks(fit)

    def effort(self) -> Effort:
        effort, visits = super().effort(), self.data["seen"].size
        if not self.is_community or visits < SOME_VISITS:
            return effort
        # Each species has many rows, so tuning is quick, and a draw is dear.
        return replace(
            effort,
            draws=600 if visits > MANY_VISITS else 800,
            tune=200,
            target_accept=0.85,
            max_depth=4 if visits > MANY_VISITS else 5,
        )

    @property
    def located(self) -> tuple[str, ...]:
        """Coordinates that are covariates too would show on the axes of their effects."""
        if not (axes := pd.DataFrame(columns=self.spec["axes"])).columns.size:
            return super().located
        shown = any(has(axes, name) for part in self.margins.values() for name in part.table)
        return (*super().located, "locations", "map", *("effects", "means", "contrasts") * shown)

    def chance_at(self, part: str, table: pd.DataFrame | None, *how: Any) -> tuple[Any, pd.Index]:
        if table is not None and part == "occupancy" and self.is_dynamic:
            for name in (self.spec["columns"].get("season", "season"), "season", "year"):
                if has(table, name):
                    column = named_column(table, name, "season")
                    return prediction.in_season(self, table, column, *how), table.index
        return super().chance_at(part, table, *how)

    def particular_tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        made = [tables.sites, tables.seasons, tables.detection]
        made += [tables.species, tables.richness, tables.coefficients] * self.is_community
        made += [tables.locations] * bool(self.spec["axes"])
        return {make.__name__: partial(make, self) for make in made}

    def particular_plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.occupancy import plots

        made: list[Callable[..., Any]] = [plots.species, plots.richness, plots.detection]
        if not self.is_community:
            made = [
                plots.seasons if self.is_dynamic else plots.occupancy,
                plots.detection,
                plots.sites,
            ]
        elif self.is_dynamic:
            made.append(plots.seasons)
        named = {make.__name__: make for make in made}
        named |= {"map": plots.on_map} if self.spec["axes"] else {}
        return {name: partial(make, self) for name, make in named.items()}
