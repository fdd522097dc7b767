"""Coefficients made fit to compare: as odds and rate ratios, and never at a far-off zero."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import design
from ecobayes.formula.expressions import is_factor
from ecobayes.maths import Array
from ecobayes.results.margins import Margins
from ecobayes.results.summaries import intervals, pooled
from ecobayes.terms.term import spread

RATIOS = {"log": "ratio", "logit": "odds ratio", "cloglog": "hazard ratio"}


@dataclass(frozen=True)
class Coefficient:
    name: str
    draws: Array
    step: float = 1.0  # the product of the SDs of the numbers that it multiplies
    at: tuple[
        str, ...
    ] = ()  # the numbers that it interacts with, if they were moved to their means
    baselines: tuple[str, ...] = ()  # where the other predictors that it interacts with are
    compares: bool = True  # and is neither a level's own mean nor a part of a curve


def coefficients(margins: Margins, fit: Any, centred: bool = False) -> list[Coefficient]:
    """All but the intercept. One that interacts with a number is taken at that number's mean, if
    `centred` or if its range leaves out zero, as that of the year does."""
    fixed, coding, table = margins.fitted.fixed, margins.coding, margins.table
    if coding is None:
        named = list(zip(fixed.names, fixed.design.T, strict=True))[1:]
        return [Coefficient(name, pooled(fit, name), _step(column)) for name, column in named]
    names = dict(zip(design.coefficients(table, coding), fixed.names, strict=True))
    atoms = [a for a in design.coded_atoms(coding["terms"]) if a not in coding["factors"]]
    columns = design.columns([[[atom, False]] for atom in atoms], table, coding)
    numbers = {part: column for (part,), column in columns.items()}
    reads = {part: design.names_in([part[0]], table.columns) for part in numbers}
    moved = {
        name
        for part, x in numbers.items()
        for name in reads[part]
        if (centred and name not in margins.factors) or not x.min() <= 0 <= x.max()
        if not is_factor(table[name])
    }
    middle = table.head(1).assign(**{name: table[name].mean() for name in moved})
    at_means = design.columns([[[atom, False]] for atom in atoms], middle, coding)
    far = {part: x[0] for (part,), x in at_means.items() if moved >= {*reads[part]}}
    level_means = {term[0][0] for term in coding["terms"] if len(term) == 1 and term[0][1]}
    found = []
    for key, name in names.items():
        higher = {other: [p for p in other if p not in key] for other in names if {*key} < {*other}}
        partners = dict.fromkeys(part for rest in higher.values() for part in rest)
        draws = pooled(fit, name) + sum(
            np.prod([far[part] for part in rest]) * pooled(fit, names[other])
            for other, rest in higher.items()
            if far.keys() >= {*rest}
        )
        baselines = [
            f"{design.title(atom)} = {coding['factors'].get(atom, [0])[0]}"
            for atom in dict.fromkeys(part[0] for part in partners if part not in far)
        ]
        held = dict.fromkeys(name for part in partners if part in far for name in reads[part])
        at = [f"{name} = {margins.shown_mean(name)}" for name in held]
        step = float(np.prod([_step(numbers[part]) for part in key if part in numbers]))
        powers = design.names_in([atom for atom, _ in key], margins.polynomial)
        compares = not powers and not (len(key) == 1 and key[0][0] in level_means)
        found += [Coefficient(name, draws, step, (*at,), (*baselines,), compares)] * bool(key)
    return found


def _step(column: Array) -> float:
    return 1.0 if abs(np.ptp(column) - 1) < 1e-9 and spread(column) == 0.5 else spread(column)


def offered(parts: Mapping[str, Margins]) -> dict[str, Margins]:
    """The predictors that have ratios."""
    return {
        name: margins
        for name, margins in parts.items()
        if margins.link in RATIOS and len(margins.fitted.names) > 1
    }


def table(parts: Mapping[str, Margins], fit: Any, prob: float) -> pd.DataFrame:
    """The exponential of each coefficient that compares one thing with another."""
    found = [
        (c, RATIOS[margins.link])
        for margins in offered(parts).values()
        for c in coefficients(margins, fit)
        if c.compares
    ]
    labels = pd.DataFrame(
        [(c.name, ", ".join([*c.baselines, *c.at]), scale) for c, scale in found],
        columns=["parameter", "at", "scale"],
    )
    logs = np.column_stack([c.draws for c, _ in found] or [np.empty((2, 0))])
    ratios = intervals(np.exp(logs.clip(-300, 300)), prob)
    return labels.join(ratios).assign(prob_positive=(logs > 0).mean(axis=0))
