"""Gross misfit, with the term that would mend it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import design
from ecobayes.formula.smooths import LEAST_DISTINCT
from ecobayes.maths import Array
from ecobayes.messages import Note
from ecobayes.models.regression import context, tables
from ecobayes.models.regression.records import Records
from ecobayes.names import INTERCEPT
from ecobayes.results import misfit
from ecobayes.results.fit import Fit
from ecobayes.results.margins import Margins
from ecobayes.results.misfit import Pattern, Residuals
from ecobayes.results.summaries import lookup
from ecobayes.terms.group import Grouping

MOST_TABLES = 200
MOST_ROWS = 100_000
MOST_WORK = 500_000_000  # rows times coefficients squared
MOST_SLOPES = 30
MOST_NAMED = 3
IMPOSSIBLE_SHARE = 0.01


@dataclass(frozen=True)
class Level:
    """The residuals of the rows, or of a grouping's levels."""

    residuals: Residuals
    rows: Array  # a row of each unit
    codes: Array | None = None  # each row's unit, if they are a grouping's levels

    def of(self, column: Any) -> Array | None:
        """A column's value for each unit, unless it varies within some."""
        column = np.asarray(column)
        own = column[self.rows]
        same = self.codes is None or np.array_equal(own[self.codes], column, equal_nan=True)
        return own if same else None


def remarks(model: Records, fit: Fit, seen: Array, expected: Array, simulated: Array) -> list[Note]:
    """From the (sample, row) draws of `checks.replicate`."""
    margins, kept = tables.of_mean(model), context.unpack(model.data, model.spec)
    size, design_matrix = len(model.table), model.predictor.design
    most = min(MOST_ROWS, MOST_WORK // design_matrix.shape[1] ** 2)
    rows = np.sort(fit.rng().permutation(size)[:most])
    some = model.prediction(lookup(fit, 10), fit.rng())
    eta = some.eta(rows)
    information = model.response.family.information(eta, **some.arguments(rows))
    weights = np.sqrt(np.nan_to_num(np.median(information, axis=0)).clip(0))
    tables_ = expected[:MOST_TABLES, rows]
    levels = [
        Level(Residuals.of(seen.mean(axis=0)[rows], tables_, weights, design_matrix[rows]), rows)
    ]
    levels += [level for g in model.predictor.groupings for level in _group_level(model, fit, g)]

    groups = {g.name: g.codes for g in model.predictor.groupings}
    if "series" in kept and not _among(kept["series"].name, model):
        groups[str(kept["series"].name)] = kept["series"].to_numpy()
    curves = _curves(model, margins, levels, {})
    straightened = [_without_curves(level, margins, curves) for level in levels]
    serial = _serial(model, margins, straightened, groups, kept)
    # A series wanders, which looks like a curve or like slopes of its own.
    inflation = {time: (1 + p.size) / (1 - p.size) for (time, *_), p in serial.items()}
    curves = _curves(model, margins, levels, inflation) if serial and curves else curves
    slopes = _slopes(model, margins, straightened[0], groups, inflation)
    zeros = _zeros(model, margins, rows, simulated[:MOST_TABLES])
    spread = (
        {} if zeros else _spread(model, margins, straightened[0], eta.mean(axis=0), groups, slopes)
    )
    times = [column.name for key, column in kept.items() if key.startswith("time")]
    wrong_family = _family(model, simulated, bool(spread))
    notes = [
        *wrong_family,
        *([] if wrong_family else _curve_notes(margins, curves, times)),
        *_slope_notes(model, slopes),
        *([] if wrong_family else _spread_notes(model, margins, spread, zeros)),
        *_serial_notes(serial),
        *_spatial(model, straightened, kept),
    ]
    quiet = "The residuals show no clear curve, varying slope, unequal spread or correlation."
    return notes or [Note("residual patterns", True, quiet)]


def _among(source: Any, model: Records) -> bool:
    """Whether a formula reads the column."""
    return source in model.spec["sources"].values()


def _spelt(name: Any) -> str:
    """A column, as a formula takes it."""
    return str(name) if re.fullmatch(r"[^\W\d][\w. ]*", str(name)) else f"`{name}`"


def _group_level(model: Records, fit: Fit, grouping: Grouping) -> list[Level]:
    """A grouping's effects take up any pattern in what is constant within its levels."""
    if grouping.terms[0] != INTERCEPT or len(grouping.levels) < misfit.LEAST_UNITS:
        return []
    draws = lookup(fit, MOST_TABLES)
    effects = np.stack([draws(name) for name in grouping.named("effect")], axis=2)
    effects = effects @ grouping.values.mean(axis=0)
    effects -= effects.mean(axis=1, keepdims=True)
    if not (variance := (effects**2).mean()):
        return []
    # The share of an effect's variance that its rows reveal.
    weights = np.sqrt(np.clip(1 - effects.var(axis=0) / variance, 0.05, 1))
    rows = np.unique(grouping.codes, return_index=True)[1]
    design_matrix = model.predictor.design
    constant = (design_matrix[rows][grouping.codes] == design_matrix).all(axis=0)
    simulated = fit.rng().standard_normal((min(MOST_TABLES, 20 + 200_000 // len(rows)), len(rows)))
    seen = effects.mean(axis=0) / (weights * np.sqrt(variance))
    residuals = Residuals.of(seen, simulated, weights, design_matrix[rows][:, constant])
    return [Level(residuals, rows, grouping.codes)]


def _numbers(margins: Margins) -> list[str]:
    return [name for name in margins.names if name not in margins.factors]


def _curves(
    model: Records, margins: Margins, levels: list[Level], inflation: Mapping[str, float]
) -> dict[str, Pattern]:
    coding = model.spec["coding"]
    bending = [smooth["x"] for smooth in coding.get("smooths", ())]
    bending += [serial["time"] for serial in coding.get("series", ())]
    found = {}
    for name in _numbers(margins):
        if name not in design.names_in(bending, margins.names):
            # The coarsest level has the fewest units, and so the honest count of them.
            own = [
                (len(x), i, x)
                for i, v in enumerate(levels)
                if (x := v.of(margins.table[name])) is not None
            ]
            _, i, x = min(own, key=lambda each: (each[0], -each[1]))
            source = model.spec["sources"][name]
            unitless = i == 0 and model.response.family.support != "real"
            found[name] = levels[i].residuals.curve(x, unitless, inflation.get(source, 1.0))
    return misfit.clear(found)


def _without_curves(level: Level, margins: Margins, curves: Mapping[str, Pattern]) -> Level:
    columns = [x for name in curves if (x := level.of(margins.table[name])) is not None]
    if not columns:
        return level
    bases = np.hstack([misfit.curve_basis(x) for x in columns])
    return Level(level.residuals.without(bases), level.rows, level.codes)


def _curve_notes(margins: Margins, curves: Mapping[str, Pattern], times: list[Any]) -> list[Note]:
    notes = []
    for name in list(curves)[:MOST_NAMED]:
        term = "s" if margins.table[name].nunique() >= LEAST_DISTINCT else "factor"
        wander = f", or ar1({_spelt(name)}) if it only wanders" * (name in times and term == "s")
        detail = (
            f"The response curves along {name} in a way that the formula misses. "
            f"Try {term}({_spelt(name)}) in its place{wander}."
        )
        notes.append(Note("curvature", False, detail))
    return notes


def _main_effects(model: Records) -> dict[tuple[str, Any], Array]:
    """The first few columns, by atom and level."""
    keys = design.coefficients(model.table, model.spec["coding"])
    pairs = zip(keys, model.predictor.design.T, strict=True)
    return dict([(key[0], x) for key, x in pairs if len(key) == 1][:MOST_SLOPES])


def _slopes(
    model: Records,
    margins: Margins,
    level: Level,
    groups: Mapping[str, Array],
    inflation: Mapping[str, float],
) -> dict[tuple[str, str], Pattern]:
    """For each atom that is a main effect, and each grouping by which it does not yet vary."""
    varying, found = {g.name: g.terms for g in model.predictor.groupings}, {}
    for key, x in _main_effects(model).items():
        read = design.names_in([key[0]], margins.names)
        wander = max([1.0, *(inflation.get(model.spec["sources"][name], 1.0) for name in read)])
        for group, codes in groups.items():
            has = any(
                re.search(rf"(?<!\w){re.escape(n)}(?!\w)", t)
                for n in read
                for t in varying.get(group, ())
            )
            if not has and codes.min() >= 0:
                pattern = level.residuals.slopes(x[level.rows], codes[level.rows], wander)
                found[key, group] = pattern
    clear: dict[tuple[str, str], Pattern] = {}
    for ((atom, _), group), pattern in misfit.clear(found).items():
        if all(atom != named for named, _ in clear):
            clear[atom, group] = pattern
    return clear


def _slope_notes(model: Records, slopes: Mapping[tuple[str, str], Pattern]) -> list[Note]:
    notes, coding = [], model.spec["coding"]
    written = {":".join(map(design.title, g["by"])): ":".join(g["by"]) for g in coding["groups"]}
    for atom, group in list(slopes)[:MOST_NAMED]:
        detail = (
            f"The effect of {design.title(atom)} differs among the groups of {group}, so its "
            f"interval is too narrow. Let it vary: ({atom} | {written.get(group, _spelt(group))})."
        )
        notes.append(Note("varying slopes", False, detail))
    return notes


def _classes(margins: Margins, name: str, rows: Array) -> Array:
    """A factor's codes, or the third of a number's values that each row is in."""
    column = margins.frame[name].iloc[rows]
    return (
        pd.factorize(column)[0]
        if margins.has_levels(name)
        else misfit.classes(column.to_numpy(), 3)
    )


def _spread(
    model: Records,
    margins: Margins,
    level: Level,
    eta: Array,
    groups: Mapping[str, Array],
    slopes: Mapping[Any, Pattern],
) -> dict[str | None, Pattern]:
    """By column, and under None along the fitted values."""
    if model.response.family.spread is None:
        return {}
    residuals, columns = level.residuals, _main_effects(model)
    for atom, group in slopes:  # they fan out, which is not the noise's doing
        for x in (x for (own, _), x in columns.items() if own == atom):
            residuals = residuals.without_slopes(x[level.rows], groups[group][level.rows])
    filled = [g.name for g in model.predictor.groupings if 5 * len(g.levels) <= len(g.codes)]
    names, sizes = dict.fromkeys(margins.names + filled), np.abs(residuals.values)
    classes: dict[str | None, Array] = {n: _classes(margins, n, level.rows) for n in names}
    classes[None] = misfit.classes(eta, 3)
    return misfit.clear({name: misfit.unequal(sizes, codes) for name, codes in classes.items()})


def _zeros(model: Records, margins: Margins, rows: Array, simulated: Array) -> dict[str, Pattern]:
    """Where the extra zeros are not as common as elsewhere."""
    if "zero_inflation" not in model.response.family.parameters:
        return {}
    zero = (np.vstack([model.response.y[rows], simulated[:, rows]]) == 0).astype(float)
    zero += 1 - zero[1:].mean(axis=0)  # about 1 in every row
    found = {
        name: misfit.unequal(zero, _classes(margins, name, rows), 1.15) for name in margins.names
    }
    return misfit.clear(found)


def _spread_notes(
    model: Records,
    margins: Margins,
    spread: Mapping[str | None, Pattern],
    zeros: Mapping[str, Pattern],
) -> list[Note]:
    def formula(part: str, names: list[str]) -> str:
        terms = [_spelt(n) if n in margins.table else f"(1 | {n})" for n in names]
        before = model.spec.get("others", {}).get(part, {}).get("formula", "1")
        terms = [
            f"s({t})" if t == before and n not in margins.factors else t
            for n, t in zip(names, terms, strict=True)
        ]
        return f"{part}='~ {' + '.join(dict.fromkeys([before] * (before != '1') + terms))}'"

    if zeros:
        name = next(iter(zeros))
        mend = formula("zero_inflation", [name])
        detail = f"The share of extra zeros changes with {name}. Try {mend}."
        return [Note("varying zeros", False, detail)]
    if not spread:
        return []
    first, pattern = next(iter(spread.items()))
    named = [name for name in spread if name in margins.names] or [n for n in spread if n]
    mend = formula("dispersion", named[:1] or margins.names[:MOST_NAMED] or ["1"])
    if None in spread and model.response.family.support == "real" and model.response.y.min() > 0:
        mend += ", or family='gamma' if it grows with the mean"
    along = "the fitted value" if first is None else first
    detail = (
        f"Unequal spread: the residuals' size changes {min(pattern.size, 1000):.1f}-fold with "
        f"{along}, so some intervals are too narrow and others too wide. Try {mend}."
    )
    return [Note("unequal spread", False, detail)]


def _serial(
    model: Records,
    margins: Margins,
    levels: list[Level],
    groups: Mapping[str, Array],
    kept: Mapping[str, pd.Series],
) -> dict[tuple[str, str, bool], Pattern]:
    """The clearest, by time, series and whether rows of a series share times."""
    if model.predictor.series:
        return {}
    size, found = len(model.table), {}
    series = {"": np.zeros(size, int), **groups}
    series |= {name: pd.factorize(margins.table[name])[0] for name in margins.factors[:5]}
    for time in (column for key, column in kept.items() if key.startswith("time")):
        for name, codes in series.items():
            own = [
                (v, t, s)
                for v in levels
                if (t := v.of(time)) is not None and (s := v.of(codes)) is not None
            ]
            level, times, whose = min(own[::-1], key=lambda each: len(each[1]))
            shared = bool(pd.DataFrame({0: time, 1: codes}).duplicated().any())
            found[str(time.name), name, shared] = level.residuals.serial(times, whose)
    return dict(list(misfit.clear(found).items())[:1])


def _serial_notes(serial: Mapping[tuple[str, str, bool], Pattern]) -> list[Note]:
    return [
        Note(
            "serial correlation",
            False,
            f"Residuals that are next to each other in {time}{f' within {series}' * bool(series)} "
            f"are correlated (about {pattern.size:.1f}), so intervals are too narrow, above all a "
            f"trend's. Add ar1({_spelt(time)}{f' | {_series(series)}' * bool(series)}"
            f"{', shared=TRUE' * shared}).",
        )
        for (time, series, shared), pattern in serial.items()
    ]


def _series(name: str) -> str:
    return ":".join(map(_spelt, name.split(":")))


def _spatial(model: Records, levels: list[Level], kept: Mapping[str, pd.Series]) -> list[Note]:
    if "east" not in kept or model.predictor.fields:
        return []
    east, north = kept["east"], kept["north"]
    degrees = east.abs().max() <= 360 and north.abs().max() <= 90
    across = east * np.cos(np.radians(north.mean())) if degrees else east
    found = {
        i: level.residuals.spatial(x, y)
        for i, level in enumerate(levels)
        if (x := level.of(across)) is not None and (y := level.of(north)) is not None
    }
    arguments = [_spelt(name) for name in dict.fromkeys([east.name, north.name])]
    arguments += ["crs=..."] * (not degrees and len(arguments) == 2)
    return [
        Note(
            "spatial correlation",
            False,
            f"Residuals of neighbouring places are correlated (Moran's I {pattern.size:.2f}), so "
            f"intervals are too narrow. Add spatial({', '.join(arguments)}).",
        )
        for pattern in list(misfit.clear(found).values())[:1]
    ]


def _family(model: Records, simulated: Array, unequal: bool) -> list[Note]:
    """Counts or 0s and 1s that were fitted as measurements. Whole numbers alone are no sign: masses
    and dates are rounded too."""
    y, name = model.response.y, tables.outcome(model)
    if model.response.family.support != "real" or y.min() < 0 or (y % 1).any():
        return []
    if y.max() == 1:
        detail = (
            f"{name} is only 0 or 1, which a bell curve cannot describe. Use family='bernoulli'."
        )
        return [Note("family", False, detail)]
    impossible = (simulated < -0.5).mean()
    if impossible > IMPOSSIBLE_SHARE:
        sign = f"the fit puts {impossible:.0%} of them below zero"
    elif unequal and y.min() <= np.median(y) / 2:
        sign = "their spread is unequal"
    else:
        return []
    detail = f"The values of {name} look like counts, and {sign}. Try family='negative_binomial'."
    return [Note("family", False, detail)]
