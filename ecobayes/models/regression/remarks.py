"""Gross misfit in plain words, each with the term that would mend it."""

import re
from typing import Any

import pandas as pd

from ecobayes.formula import design
from ecobayes.formula.smooths import LEAST_DISTINCT
from ecobayes.maths import Array
from ecobayes.messages import Note
from ecobayes.models.regression.patterns import Search
from ecobayes.models.regression.records import Records
from ecobayes.results.fit import Fit

MOST_NAMED = 3
IMPOSSIBLE_SHARE = 0.01


def remarks(model: Records, fit: Fit, seen: Array, expected: Array, simulated: Array) -> list[Note]:
    """From the (sample, row) draws of `checks.replicate`."""
    found = Search(model, fit, seen, expected, simulated)
    notes = _family(found, simulated)
    # With zeros, the wrong family alone would skew the residuals; and it spreads them unequally.
    notes += [] if notes and not model.response.y.all() else _curves(found)
    notes += [] if any(note.check == "family" for note in notes) else _zeros(found) + _spread(found)
    notes += [*_groups(found), *_slopes(found), *_serial(found), *_spatial(found)]
    quiet = "The residuals show no clear curve, varying slope, unequal spread or correlation."
    return notes or [Note("residual patterns", True, quiet)]


def _spelt(name: Any) -> str:
    """A column, as a formula takes it."""
    return str(name) if re.fullmatch(r"[^\W\d][\w. ]*", str(name)) else f"`{name}`"


def _grouping(found: Search, name: str) -> str:
    """A grouping or a column, as it is written after a bar."""
    groups = found.model.spec["coding"]["groups"]
    written = {":".join(map(design.title, g["by"])): ":".join(g["by"]) for g in groups}
    return written.get(name, _spelt(name))


def _may_be_counts(found: Search) -> bool:
    response = found.model.response
    whole = response.y.min() >= 0 and not (response.y % 1).any()
    return response.family.support == "real" and bool(whole)


def _family(found: Search, simulated: Array) -> list[Note]:
    """Counts or 0s and 1s that were fitted as measurements. Whole numbers alone are no sign: masses
    and dates are rounded too."""
    y, name = found.model.response.y, found.margins.outcome
    if not _may_be_counts(found):
        return []
    if y.max() == 1:
        detail = f"{name} is only 0 or 1, which no bell curve describes. Use family='bernoulli'."
        return [Note("family", False, detail)]
    if (impossible := (simulated < -0.5).mean()) <= IMPOSSIBLE_SHARE:
        return []
    amounts = "gamma" if y.all() else "hurdle_gamma"
    detail = (
        f"The values of {name} are whole and never negative, yet the fit puts {impossible:.0%} of "
        f"them below zero. Try family='negative_binomial' if they are counts, or {amounts!r} if "
        "they are amounts."
    )
    return [Note("family", False, detail)]


def _curves(found: Search) -> list[Note]:
    notes, margins = [], found.margins
    for name in list(found.curves)[:MOST_NAMED]:
        x, mend = _spelt(name), f"factor({_spelt(name)})"
        if margins.table[name].nunique() >= LEAST_DISTINCT:
            by = [f", by={_spelt(p)}" for p in margins.partners(name) if p in margins.factors]
            mend = f"s({x}{''.join(by[:1])})"
        wander = found.model.spec["sources"][name] in found.times and not found.serial
        detail = (
            f"The response curves along {name} in a way that the formula misses. Try {mend} in its "
            f"place{f', or add ar1({x}) if it only wanders' * wander}."
        )
        notes.append(Note("curvature", False, detail))
    return notes


def _groups(found: Search) -> list[Note]:
    notes = []
    for name, pattern in list(found.missing_groups.items())[:MOST_NAMED]:
        curve = f", or s({_spelt(name)}) if they follow a curve" * (name in found.times)
        detail = (
            f"Rows of the same {name} are alike: it holds {pattern.size:.0%} of the residuals' "
            f"variance, so intervals are too narrow. Add (1 | {_spelt(name)}){curve}."
        )
        notes.append(Note("missing groups", False, detail))
    return notes


def _slopes(found: Search) -> list[Note]:
    notes = []
    for atom, by in list(found.slopes.items())[:MOST_NAMED]:
        start = f"The effect of {design.title(atom)} differs among the"
        if by in found.groups:
            mend = f"Let its slope vary: ({atom} | {_grouping(found, by)})."
            detail = f"{start} groups of {by}, so its interval is too narrow. {mend}"
        else:
            detail = f"{start} levels of {by}. Add their interaction: {atom} * {_spelt(by)}."
        notes.append(Note("varying slopes", False, detail))
    return notes


def _formula(found: Search, part: str, names: list[str]) -> str:
    """The argument for the dispersion or the zeros, with these terms added."""
    before = found.model.spec.get("others", {}).get(part, {}).get("formula", "1")
    terms = [before] * (before != "1")
    for name in names:
        term = _spelt(name) if name in found.margins.table else f"(1 | {_grouping(found, name)})"
        curved = term == before and not found.margins.has_levels(name)
        terms = [f"s({term})"] if curved else [*terms, term]
    return f"{part}='~ {' + '.join(dict.fromkeys(terms))}'"


def _zeros(found: Search) -> list[Note]:
    details = [
        f"The share of extra zeros changes with {name}. "
        f"Try {_formula(found, 'zero_inflation', [name])}."
        for name in found.zeros
    ]
    return [Note("varying zeros", False, detail) for detail in details[:1]]


def _spread(found: Search) -> list[Note]:
    predictors, response = found.margins.names, found.model.response
    named = [name for name in found.spread if name in predictors] or [*filter(None, found.spread)]
    if not (found.spread and (named or predictors)):
        return []
    mend = _formula(found, "dispersion", [*map(str, named[:1] or predictors[:MOST_NAMED])])
    families = ["family='gamma'"] * bool(response.family.support == "real" and response.y.min() > 0)
    families += ["family='negative_binomial' for counts"] * _may_be_counts(found)
    if None in found.spread and families:
        mend += f"; or, if it grows with the mean, {', or '.join(families)}"
    along = named[0] if named else None
    detail = (
        f"Unequal spread: the residuals' size changes {min(found.spread[along].size, 1000):.1f}"
        f"-fold with {along or 'the fitted value'}, so some intervals are too narrow and others "
        f"too wide. Try {mend}."
    )
    return [Note("unequal spread", False, detail)]


def _serial(found: Search) -> list[Note]:
    notes = []
    for (time, series), pattern in found.serial.items():
        shared = pd.DataFrame({0: found.times[time], 1: found.codes(series)}).duplicated()
        term = _spelt(time) + (f" | {_grouping(found, series)}" if series else "")
        trend = f", or s({_spelt(time)}) if they follow a trend or a season"
        detail = (
            f"Serial correlation: residuals that are neighbours in {time}"
            f"{f' within {series}' * bool(series)} are correlated (about {pattern.size:.1f}), so "
            f"intervals are too narrow, above all a trend's. Add ar1({term}"
            f"{', shared=TRUE' * bool(shared.any())}){trend * (not found.in_formula(time))}."
        )
        notes.append(Note("serial correlation", False, detail))
    return notes


def _spatial(found: Search) -> list[Note]:
    if found.spatial is None:
        return []
    axes = list(dict.fromkeys(_spelt(found.kept[axis].name) for axis in ("east", "north")))
    axes += ["crs=..."] * ("projected" in found.model.spec["context"] and len(axes) == 2)
    advice = f"Add spatial({', '.join(axes)})."
    if found.model.predictor.fields:
        advice = "It is finer than the field can show: raise k in spatial(), or add a group."
    detail = (
        "Spatial correlation: the residuals of neighbouring places are alike (Moran's I "
        f"{found.spatial.size:.2f}), so intervals are too narrow. {advice}"
    )
    return [Note("spatial correlation", False, detail)]
