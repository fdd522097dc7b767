"""The unfitted migration model."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import Note
from ecobayes.models.migration import (
    bins,
    checks,
    findings,
    format_1,
    journeys,
    prediction,
    predictors,
    ranges,
    second_stage,
    tables,
)
from ecobayes.models.migration.draws import OTHERS, SHOWN
from ecobayes.models.migration.records import Records
from ecobayes.models.migration.timing import DATES, PARTS, QUANTITIES
from ecobayes.names import SAMPLE, stored
from ecobayes.results import summaries
from ecobayes.results.fit import Fit
from ecobayes.sampling.effort import Effort
from ecobayes.sampling.likelihood import Likelihood
from ecobayes.sampling.target import Callback, Target
from ecobayes.terms.group import Grouping
from ecobayes.terms.term import Term

LIKELIHOOD = "ecobayes.models.migration.likelihood"


class _Joined(Likelihood):
    """It takes all the predictors as one, so that one compilation serves any seasons."""

    def compiled(self, rows: Sequence[int], start: Array) -> Callback:
        return super().compiled([sum(rows)], start)


class Migration(Records, kind="migration"):
    """Timing and ranges of herd-years. `ecobayes.migration` builds it.

    >>> print(ecobayes.migration(ecobayes.datasets.caribou()))
    """

    method = (
        "We estimated migration timing with a hierarchical range-shift model after Gurarie et al. "
        "(2019, Ecosphere 10: e02971), on daily mean positions, in two stages: the herd-years' "
        "timing with each animal's dates summed over, then the ranges given that timing."
    )
    sensitive_tables = ("ranges", "locations", "stopovers")
    sensitive_plots = ("herd_year", "animals", "displacement")

    @property
    def needs_options(self) -> tuple[str, ...]:  # type: ignore[override]
        """A report has no use for a row for each fix, nor for tables that this fit cannot give."""
        repeated = any("animal" in season.levels for season in predictors.dated(self))
        lacking = ("repeatability",) * (not repeated)
        return ("fixes", *lacking, *("stopovers",) * ("fix_day" not in self.data))

    @classmethod
    def from_recipe(cls, recipe: Mapping[str, Any], data: xr.Dataset) -> Self:
        if "seasons" not in recipe["spec"]:
            recipe, data = format_1.upgraded(recipe, data)
        return super().from_recipe(recipe, data)

    def title(self) -> str:
        return findings.title(self)

    def columns(self) -> Mapping[str, str]:
        used = ", ".join(covariate["column"] for covariate in self.spec["covariates"])
        return self.spec["columns"] | ({"covariates": used} if used else {})

    def equations(self) -> list[str]:
        return findings.equations(self)

    def declare(self) -> None:
        from ecobayes.models.migration import graph

        graph.build(self)

    def target(self) -> Target:
        from ecobayes.sampling.coordinates.hierarchy import Hierarchy

        seasons, shares = predictors.dated(self), predictors.shares(self)
        every, units, start, places = [], list[Array](), [], [np.empty((sum(PARTS), 0), int)]
        for season in seasons:
            rough, track = self.rough.loc[season.tracks["group"]], season.tracks.index.to_numpy()
            departure, duration, sd, cv = rough[list(QUANTITIES[:4])].to_numpy().T
            first, zero = sum(map(len, units)), np.zeros(len(track))
            places.append(first + np.arange(sum(PARTS) * len(track)).reshape(sum(PARTS), -1))
            every += season.predictors(season.rows())
            units += [np.tile(track, parts) for parts in PARTS]
            start += [np.r_[departure, zero, duration, np.log(duration), zero], np.r_[zero, zero]]
            start += [np.log(sd), np.log(cv), zero]
        for predictor, tracks in shares:
            every.append(predictor)
            units.append(len(self.tracks) + tracks.index.to_numpy())
            start.append(np.zeros(len(tracks)))
        normals = self.normals
        data = predictors.share_counts(self, shares) | {
            "places": np.hstack(places).T,
            "ends": np.searchsorted(normals["track"], np.arange(len(self.informative) + 1)),
            "normals": np.column_stack([normals[name] for name in bins.COLUMNS]).astype(float),
            "stay": normals["stay"],
        }
        likelihood = _Joined(LIKELIHOOD, None, data)
        return Hierarchy(every, predictors.with_held(self), likelihood, units, start)

    def named(self, results: dict[str, Array]) -> dict[str, Array]:
        if not (seasons := predictors.dated(self)):
            return results
        shape, rng = next(iter(results.values())).shape[:2], np.random.default_rng(0)

        def lookup(name: str) -> Array:
            return results[name].reshape(-1, *results[name].shape[2:])

        means = [season.timing(season.herd_year_rows(), lookup, rng) for season in seasons]
        derived = predictors.reported(seasons, means, lookup)
        return {k: v.reshape(*shape, *v.shape[1:]) for k, v in derived.items()} | results

    def _terms(self) -> list[Term]:
        every = [each for s in predictors.dated(self) for each in s.predictors(s.rows())]
        every += [predictor for predictor, _ in predictors.shares(self)]
        return [term for predictor in every for term in predictor.terms]

    def effects(self) -> int:
        groupings = [term for term in self._terms() if isinstance(term, Grouping)]
        levels = sum(len(grouping.levels) * len(grouping.terms) for grouping in groupings)
        return len(SHOWN + OTHERS) * len(self.herd_years) + levels

    def effort(self) -> Effort:
        seasons, seen = predictors.dated(self), self.rough["seen"]
        # With few animals to a spread, it and a mean make a funnel.
        behind = [seen[s.herd_years.index].agg("sum" if s.pooled else "min") for s in seasons]
        if min(behind, default=5) < 5:
            return Effort(draws=2000, tune=800, target_accept=0.98)
        # Few tracks leave long tails in the split between animals and years, and are cheap.
        small = [season for season in seasons if season.pooled and len(season.tracks) < 60]
        draws = 2000 if any("animal" in season.levels for season in small) else 1000
        # A herd of an animal or two has a narrow neck, where its usual trip is short.
        by_herd = seen.groupby([self.herd_years["season_code"], self.herd_years["herd_code"]])
        if small and by_herd.sum().min() < 5:
            return Effort(draws=draws * 3 // 2, target_accept=0.99)
        if self.rough["duration_cv"].median() > 1:  # a gamma so skewed has sharp corners
            return Effort(draws=draws, tune=300, target_accept=0.97)
        return Effort(draws=draws, target_accept=0.95 if small else 0.9)

    def groups(self, draws: dict[str, Array]) -> dict[str, xr.Dataset]:
        seasons, terms = predictors.dated(self), self._terms()
        scalars = [name for name in self.priors if draws[name].ndim == 2]
        for season in seasons:
            if on_arrival := season.effect_names(DATES[2]):
                at = scalars.index(season.effect_names(DATES[1])[-1]) + 1
                scalars[at:at] = on_arrival
        scalars += [
            name for term in terms if isinstance(term, Grouping) for name in term.correlations
        ]
        labels = {name: by for term in terms for name, by in term.effect_labels.items()}
        herd_years = {"herd_year": self.herd_years["herd_year"].tolist()}
        labels |= dict.fromkeys((*SHOWN, *OTHERS) if seasons else (), herd_years)
        arrays = {
            stored(name): xr.DataArray(draws[name], by, (*SAMPLE, *by))
            for name, by in labels.items()
        }
        shown = xr.Dataset({name: arrays.pop(name) for name in SHOWN if seasons})
        posterior = shown.merge(summaries.scalars({name: draws[name] for name in scalars}))
        return {"posterior": posterior, "group_effects": xr.Dataset(arrays)}

    def conclusions(
        self, groups: Mapping[str, xr.Dataset], rng: np.random.Generator, backend: str
    ) -> dict[str, xr.Dataset]:
        return {"second_stage": second_stage.draw(self, groups, rng)}

    def findings(self, fit: Fit) -> list[str]:
        return findings.paragraphs(self, fit)

    def checks(self, fit: Fit) -> list[Note]:
        return checks.notes(self, fit)

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        named = {
            "parameters": tables.parameters,
            "herd_years": tables.herd_years,
            "animals": tables.animals,
            "repeatability": tables.repeatability,
            "ranges": ranges.ranges,
            "locations": ranges.locations,
            "stopovers": journeys.stopovers,
            "fixes": journeys.fixes,
        }
        return {name: partial(table, self) for name, table in named.items()}

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.migration import plots

        named = ("herd_year", "timing", "animals", "displacement")
        return {name: partial(getattr(plots, name), self) for name in named}

    def predict(
        self,
        fit: Fit,
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        return prediction.predict(self, fit, table, prob, noise, rng)

    def predictive(self, fit: Fit, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        return prediction.predictive(self, fit, rng)
