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

    def _groupings(self) -> list[Grouping]:
        every = [each for s in predictors.dated(self) for each in s.predictors(s.rows())]
        every += [predictor for predictor, _ in predictors.shares(self)]
        return [grouping for predictor in every for grouping in predictor.groupings]

    def effects(self) -> int:
        levels = sum(len(grouping.levels) * len(grouping.terms) for grouping in self._groupings())
        return len(SHOWN + OTHERS) * len(self.herd_years) + levels

    def effort(self) -> Effort:
        # With few animals and no pooling, a mean and its spread make a funnel.
        apart = [season.herd_years.index for season in predictors.dated(self) if not season.pooled]
        if any(self.rough["seen"][groups].min() < 5 for groups in apart):
            return Effort(draws=2000, tune=800, target_accept=0.98)
        # Few tracks leave long tails in the split between animals and years, and are cheap.
        small = any(
            s.pooled and len(s.tracks) < 60 and "animal" in s.levels for s in predictors.dated(self)
        )
        return Effort(draws=2000, target_accept=0.95) if small else Effort(target_accept=0.9)

    def groups(self, draws: dict[str, Array]) -> dict[str, xr.Dataset]:
        def by(name: str, dim: str, labels: Any) -> xr.DataArray:
            return xr.DataArray(draws[name], {stored(dim): list(labels)}, (*SAMPLE, stored(dim)))

        seasons, groupings = predictors.dated(self), self._groupings()
        scalars = [name for name in self.priors if draws[name].ndim == 2]
        for season in seasons:
            if on_arrival := season.effect_names(DATES[2]):
                at = scalars.index(season.effect_names(DATES[1])[-1]) + 1
                scalars[at:at] = on_arrival
        scalars += [name for grouping in groupings for name in grouping.correlations]
        posterior = summaries.scalars({name: draws[name] for name in scalars})
        effects = {
            stored(name): by(name, grouping.dim, grouping.levels)
            for grouping in groupings
            for name in grouping.named("effect")
        }
        if seasons:
            labels = self.herd_years["herd_year"]
            posterior = xr.Dataset({n: by(n, "herd_year", labels) for n in SHOWN}).merge(posterior)
            effects |= {name: by(name, "herd_year", labels) for name in OTHERS}
        for season in seasons:
            if season.prefix and not season.pooled:
                dim, labels = f"{season.prefix}herd_year", season.herd_years["herd_year"]
                effects |= {
                    stored(n): by(n, dim, labels) for n in map(season.mean_name, QUANTITIES)
                }
        return {"posterior": posterior, "group_effects": xr.Dataset(effects)}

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
