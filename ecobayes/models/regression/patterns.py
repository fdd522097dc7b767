"""Search a regression's residuals, and its groups' effects, for patterns that it has missed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import design
from ecobayes.maths import Array
from ecobayes.models.regression import context, tables
from ecobayes.models.regression.records import Records
from ecobayes.names import INTERCEPT
from ecobayes.results import misfit
from ecobayes.results.fit import Fit
from ecobayes.results.misfit import Pattern, Residuals
from ecobayes.results.summaries import lookup
from ecobayes.terms.group import Grouping

MOST_ROWS = 10_000
MOST_VALUES = 300_000  # simulated tables times rows
LEAST_TABLES, MOST_TABLES = 30, 200
MOST_COLUMNS = 20
MOST_LEVELS = 6  # of a factor whose effects could each vary by group
MOST_SERIES_FACTORS = 3
STRETCH = 50  # of times, that are kept or left out together
LEAST_ZERO_RATIO = 1.15

type Series = tuple[str, str]  # a column of times, and what tells series apart, if anything does


@dataclass(frozen=True)
class Level:
    """The residuals of rows, or of a grouping's levels."""

    residuals: Residuals
    rows: Array  # a row of each unit
    codes: Array | None = None  # each row's unit, if they are a grouping's levels
    among: Any = slice(None)  # the rows that `codes` are of

    def of(self, column: Any) -> Array | None:
        """A column's value for each unit, unless it varies within some."""
        column = np.asarray(column)
        first = column[self.rows]
        same = self.codes is None or np.array_equal(
            first[self.codes], column[self.among], equal_nan=True
        )
        return first if same else None


class Search:
    """From the (sample, row) draws of `checks.replicate`. Its attributes hold what was found.

    One fault can pass for another, so each is looked for once the earlier ones are allowed for.
    """

    def __init__(
        self, model: Records, fit: Fit, seen: Array, expected: Array, simulated: Array
    ) -> None:
        self.model, self.margins = model, tables.of_mean(model)
        self.kept = context.unpack(model.data, model.spec)
        self.times = {str(c.name): c.to_numpy() for k, c in self.kept.items() if "time" in k}
        self.groups = {g.name: g.codes for g in model.predictor.groupings}
        # A row with no label is a group to itself.
        beside = {
            str(column.name): np.where(column < 0, column.max() + 1 + column.index, column)
            for key, column in self.kept.items()
            if "group" in key
        }
        self.groups |= beside
        self.rows = rows = self._some_rows(fit.rng())
        some = model.prediction(lookup(fit, 10), fit.rng())
        eta, many = some.eta(rows), _tables(len(rows))
        information = model.response.family.information(eta, **some.arguments(rows))
        weights = np.sqrt(np.nan_to_num(np.median(information, axis=0)).clip(0))
        noise = self._as_fitted(expected[:many, rows], weights, fit)
        given = (seen.mean(axis=0)[rows], noise, weights, model.predictor.design[rows])
        levels = [Level(Residuals.of(*given), rows)]
        levels += [level for g in model.predictor.groupings for level in self._level(fit, g)]
        # Where rows come in clusters that the formula lacks, a curve rests on the clusters alone.
        clusters = beside | {
            k: pd.factorize(t, use_na_sentinel=False)[0] for k, t in self.times.items()
        }
        lacking = self._missing_groups(levels, clusters)
        pooled = [level for name in lacking for level in self._pooled(levels[0], clusters[name])]

        self.curves = self._curves(levels + pooled, {})
        straight = [self._without_curves(level) for level in levels]
        self.serial = self._serial(straight)
        # A series wanders, which looks like a curve or like slopes; but a short one not far.
        inflation = {
            time: min((1 + p.size) / (1 - p.size), len(np.unique(self.times[time])) / 3)
            for (time, _), p in self.serial.items()
        }
        told = [time for time, series in self.serial if not series]
        if inflation:  # many series that curve alike are no one series' wandering
            self.curves = self._curves(levels + pooled * bool(told), inflation)
        left = {name: clusters[name] for name in lacking if name not in told}
        self.missing_groups = self._missing_groups(straight, left)
        self.slopes = self._slopes(straight[0].residuals, inflation)
        self.zeros = self._zeros(simulated[:many, rows])
        self.spread = {} if self.zeros else self._spread(straight[0].residuals, eta.mean(axis=0))
        self.spatial = self._spatial(straight)

    def in_formula(self, column: Any) -> bool:
        return column in self.model.spec["sources"].values()

    def _some_rows(self, rng: np.random.Generator) -> Array:
        """Gross misfit shows in a sample. It keeps groups, or stretches of time, whole."""
        size = len(self.model.table)
        units = list(self.groups.values())
        units += [
            np.unique(time, return_inverse=True)[1] // STRETCH for time in self.times.values()
        ]
        enough = (codes for codes in units if codes.max() * MOST_ROWS > STRETCH * size)
        codes = next(enough, np.arange(size))
        return np.sort(np.argsort(rng.random(codes.max() + 1)[codes], kind="stable")[:MOST_ROWS])

    def _as_fitted(self, noise: Array, weights: Array, fit: Fit) -> Array:
        """Simulated residuals, less about what the group effects took from the data's."""
        for grouping in self.model.predictor.groupings:
            means, factor = grouping.values.mean(axis=0), grouping.factor(lookup(fit, MOST_TABLES))
            # Slopes about their columns' means hardly go with the intercepts there.
            centring = np.eye(len(means))
            centring[0] = means if grouping.terms[0] == INTERCEPT else centring[0]
            variances = np.median(((centring @ factor) ** 2).sum(axis=2), axis=0)
            columns = grouping.values[self.rows] @ np.linalg.inv(centring)
            for column, variance in zip(columns.T, variances, strict=True):
                noise = misfit.shrunk(noise, grouping.codes[self.rows], weights * column, variance)
        return noise

    def _missing_groups(
        self, levels: list[Level], clusters: Mapping[str, Array]
    ) -> dict[str, Pattern]:
        found, predictor = {}, self.model.predictor
        # A series or a field has taken up what rows of a time or a place share.
        for name, column in clusters.items() if not (predictor.series or predictor.fields) else ():
            level, (codes,) = _coarsest(levels, column)
            found[name] = level.residuals.groups(codes)
        return misfit.clear(found)

    def _pooled(self, level: Level, clusters: Array) -> list[Level]:
        """The rows' residuals, as one for each cluster."""
        _, first, codes = np.unique(clusters[self.rows], return_index=True, return_inverse=True)
        columns = self.model.predictor.design[self.rows]
        constant = (columns[first][codes] == columns).all(axis=0)
        residuals = level.residuals.pooled(codes, columns[first][:, constant])
        return [Level(residuals, self.rows[first], codes, self.rows)] * (
            len(first) >= misfit.LEAST_UNITS
        )

    def _level(self, fit: Fit, grouping: Grouping) -> list[Level]:
        """A grouping's effects take up any pattern in what is constant within its levels."""
        size = len(grouping.levels)
        if grouping.terms[0] != INTERCEPT or size < misfit.LEAST_UNITS:
            return []
        draws = lookup(fit, _tables(size))
        effects = np.stack([draws(name) for name in grouping.named("effect")], axis=2)
        effects = effects @ grouping.values.mean(axis=0)
        effects -= effects.mean(axis=1, keepdims=True)
        if not (variance := (effects**2).mean()):
            return []
        # The root of the share of an effect's variance that its rows reveal.
        weights = np.sqrt(np.clip(1 - effects.var(axis=0) / variance, 0.05, 1))
        rows, columns = np.unique(grouping.codes, return_index=True)[1], self.model.predictor.design
        constant = (columns[rows][grouping.codes] == columns).all(axis=0)
        seen = effects.mean(axis=0) / (weights * np.sqrt(variance))
        simulated = fit.rng().standard_normal((_tables(size), size))
        residuals = Residuals.of(seen, simulated, weights, columns[rows][:, constant])
        return [Level(residuals, rows, grouping.codes)]

    def _curves(self, levels: list[Level], inflation: Mapping[str, float]) -> dict[str, Pattern]:
        coding, margins, found = self.model.spec["coding"], self.margins, {}
        free = [smooth["x"] for smooth in coding.get("smooths", ())]
        free += [serial["time"] for serial in coding.get("series", ())]
        settled = [*margins.factors, *design.names_in(free, margins.names)]
        for name in [name for name in margins.names if name not in settled][:MOST_COLUMNS]:
            level, (x,) = _coarsest(levels, margins.table[name])
            unitless = level.codes is None and self.model.response.family.support != "real"
            wander = inflation.get(self.model.spec["sources"][name], 1.0)
            found[name] = level.residuals.curve(x, unitless, wander)
        return misfit.clear(found)

    def _without_curves(self, level: Level) -> Level:
        columns = (level.of(self.margins.table[name]) for name in self.curves)
        bases = [misfit.curve_basis(x) for x in columns if x is not None]
        return (
            replace(level, residuals=level.residuals.without(np.hstack(bases))) if bases else level
        )

    def codes(self, name: str) -> Array:
        """Of a grouping or a factor; or of one series, if there is no name."""
        if name in self.groups:
            return self.groups[name]
        return (
            pd.factorize(self.model.table[name])[0]
            if name
            else np.zeros(len(self.model.table), int)
        )

    def _serial(self, levels: list[Level]) -> dict[Series, Pattern]:
        found = {}
        names = dict.fromkeys(["", *self.groups, *self.margins.factors[:MOST_SERIES_FACTORS]])
        for name in names if self.times and not self.model.predictor.series else ():
            for time, column in self.times.items():
                level, (times, codes) = _coarsest(levels, column, self.codes(name))
                found[time, name] = level.residuals.serial(times, codes)
        return dict(list(misfit.clear(found).items())[:1])

    def _main_effects(self) -> list[tuple[str, Array]]:
        """The first few columns of the design, each with its atom."""
        keys = design.coefficients(self.model.table, self.model.spec["coding"])
        pairs = zip(keys, self.model.predictor.design[self.rows].T, strict=True)
        factors = self.model.spec["coding"]["factors"]
        main = [(key[0][0], x) for key, x in pairs if len(key) == 1]
        return [each for each in main if len(factors.get(each[0], ())) <= MOST_LEVELS][
            :MOST_COLUMNS
        ]

    def _slopes(self, residuals: Residuals, inflation: Mapping[str, float]) -> dict[str, str]:
        """For each atom whose effect varies in a way that the formula lacks, what it varies by."""
        varying, found = {g.name: " ".join(g.terms) for g in self.model.predictor.groupings}, {}
        for i, (atom, x) in enumerate(self._main_effects() if self.groups else ()):
            read = design.names_in([atom], self.margins.names)
            wander = max(inflation.get(self.model.spec["sources"][name], 1.0) for name in read)
            named = rf"(?<!\w)({'|'.join(map(re.escape, read))})(?!\w)"
            for group, codes in self.groups.items():
                if not re.search(named, varying.get(group, "")):
                    found[atom, group, i] = residuals.slopes(x, codes[self.rows], wander)
        clearest: dict[str, str] = {}
        for atom, group, i in misfit.clear(found):
            if atom not in clearest:
                clearest[atom] = self._behind(residuals, self._main_effects()[i][1], group)
        return clearest

    def _behind(self, residuals: Residuals, x: Array, group: str) -> str:
        """A factor whose interaction with x would account for the groups' slopes; or the group."""
        for name in self.margins.factors[:MOST_COLUMNS]:
            levels = self.codes(name)[self.rows]
            if levels.max() < min(MOST_LEVELS, self.groups[group].max() / 2):
                rest = residuals.without(np.eye(levels.max() + 1)[levels] * x[:, None])
                if rest.slopes(x, self.groups[group][self.rows]).chance > misfit.CHANCE:
                    return name
        return group

    def _classes(self, name: str) -> Array:
        """A factor's codes, or the third of a number's values that each row is in."""
        column = self.margins.frame[name].iloc[self.rows]
        if self.margins.has_levels(name):
            return pd.factorize(column)[0]
        return misfit.classes(column.to_numpy(), 3)

    def _zeros(self, simulated: Array) -> dict[str, Pattern]:
        """The columns along which extra zeros are not equally common."""
        if not {"zero_inflation", "zero_cut"} & {*self.model.response.family.parameters}:
            return {}
        zero = (np.vstack([self.model.response.y[self.rows], simulated]) == 0).astype(float)
        zero += 1 - zero[1:].mean(axis=0)  # about 1 in every row
        names = self.margins.names[:MOST_COLUMNS]
        return misfit.clear(
            {name: misfit.unequal(zero, self._classes(name), LEAST_ZERO_RATIO) for name in names}
        )

    def _spread(self, residuals: Residuals, eta: Array) -> dict[str | None, Pattern]:
        """By column or grouping, and under None along the fitted values."""
        if self.model.response.family.spread is None:
            return {}
        for atom, x in self._main_effects():
            if atom in self.slopes:  # they fan out, which is not the noise's doing
                residuals = residuals.without_slopes(x, self.codes(self.slopes[atom])[self.rows])
        filled = [
            g.name for g in self.model.predictor.groupings if 5 * len(g.levels) <= len(g.codes)
        ]
        for name in [*filled, *(name for name in self.missing_groups if name in self.groups)]:
            residuals = residuals.without_groups(self.groups[name][self.rows])
        filled = [] if self.serial else filled  # some series wander further, by chance
        names, sizes = [*self.margins.names[:MOST_COLUMNS], *filled], np.abs(residuals.values)
        classes: dict[str | None, Array] = {name: self._classes(name) for name in names}
        classes[None] = misfit.classes(eta, 3)
        return misfit.clear({name: misfit.unequal(sizes, codes) for name, codes in classes.items()})

    def _spatial(self, levels: list[Level]) -> Pattern | None:
        if "east" not in self.kept:
            return None
        east, north = self.kept["east"], self.kept["north"]
        found = {
            i: level.residuals.spatial(x, y)
            for i, level in enumerate(levels)
            if (x := level.of(east)) is not None and (y := level.of(north)) is not None
        }
        return next(iter(misfit.clear(found).values()), None)


def _tables(units: int) -> int:
    return int(np.clip(MOST_VALUES // units, LEAST_TABLES, MOST_TABLES))


def _coarsest(levels: list[Level], *columns: Any) -> tuple[Level, list[Any]]:
    """The level with fewest units, and so the honest count of them, in each of which the columns
    are constant; and their values there."""
    found = [(level, [level.of(column) for column in columns]) for level in levels]
    constant = [pair for pair in found if all(values is not None for values in pair[1])]
    return min(constant[1:] or constant, key=lambda pair: len(pair[0].rows))
