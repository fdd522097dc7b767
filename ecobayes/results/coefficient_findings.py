"""What a print says of a formula's coefficients."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import aliasing, design
from ecobayes.results import effects, interactions
from ecobayes.results.margins import Margins
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import pooled

MOST_SENTENCES = 20


def findings(
    margins: Margins, fit: Any, scale: str, centre: str = "mean", untold: Collection[str] = ()
) -> list[str]:
    """Interactions first, as contrasts; then a sentence for each other slope or level.

    `scale` is that of the coefficients, and `centre` what a log link is applied to, if it needs a
    name. `untold` names coefficients to leave out.
    """
    coding, among = margins.coding, margins.table.columns
    assert coding is not None
    # I(a / b) reads two columns, and is no interaction.
    products = [design.coded_atoms([term]) for term in coding["terms"] if len(term) > 1]
    crossed = interactions.interacting(margins, [design.names_in(p, among) for p in products])
    paragraphs = interactions.findings(margins, fit, crossed)

    # Nor do coefficients tell the whole effect of a polynomial, or of what also sets the zeros.
    smoothed = design.names_in([smooth["x"] for smooth in coding.get("smooths", ())], among)
    told = [*smoothed, *(name for columns in crossed for name in columns)]
    shared = [name for other in margins.others.values() for name in other.names]
    for name in dict.fromkeys(name for name in [*shared, *margins.polynomial] if name not in told):
        paragraphs += interactions.overall(margins, fit, name)

    # The contrasts stand for an interaction's lesser parts, whose coefficients mislead.
    keys = dict(zip(margins.fitted.names, design.coefficients(margins.table, coding), strict=True))
    keys = {name: key for name, key in keys.items() if name not in untold}
    reads = {name: {*design.names_in([a for a, _ in key], among)} for name, key in keys.items()}
    highest = [name for name in keys if reads[name] in map(set, crossed)]
    numbers = {name for columns in crossed for name in columns} - {*margins.factors}
    per_unit = " and per unit" * bool(numbers)
    paragraphs += _interaction_coefficients(fit, highest, scale + per_unit)
    alone = [n for n in keys if keys[n] and not any(reads[n] <= {*each} for each in crossed)]
    for name in alone[:MOST_SENTENCES]:
        paragraphs.append(_sentence(margins, coding, fit, name, keys[name], scale, centre))
    if len(alone) > MOST_SENTENCES:
        paragraphs.append(f"summary() has {len(alone) - MOST_SENTENCES} more coefficients.")
    return paragraphs


def _interaction_coefficients(fit: Any, names: Sequence[str], scale: str) -> list[str]:
    if not 0 < len(names) <= MOST_SENTENCES:
        return [f"summary() has the interactions' {len(names)} coefficients."] * bool(names)
    values = [interactions.short(estimate(pooled(fit, name))) for name in names]
    heading = f"The interactions' coefficients, {scale}"
    return [interactions.table(heading, [pd.DataFrame({"term": names, "coefficient": values})])]


def _sentence(
    margins: Margins,
    coding: design.Coding,
    fit: Any,
    name: str,
    key: design.Key,
    scale: str,
    centre: str,
) -> str:
    draws, ((atom, level), *_), among = pooled(fit, name), key, margins.table.columns
    if not np.ptp(draws):
        return f"{name} is held at {draws[0]:g}."
    others = [other for other in design.coded_atoms(coding["terms"]) if other != atom]
    curved = {*design.names_in([atom], among)} & {
        *design.names_in(others, among),
        *margins.polynomial,
    }
    compared = len(key) == 1 and [[atom, False]] in coding["terms"]
    compared &= design.column_name(key) not in aliasing.entangled(design.aliases(coding))
    doubt = effects.doubt(draws)
    if not compared or curved or (level is not None and atom not in coding["factors"]):
        return f"{name}: {estimate(draws)} {scale}.{doubt}"

    column = margins.fitted.design[:, list(margins.fitted.names).index(name)]
    if level is not None:
        change = f"when {design.title(atom)} is {level} rather than {coding['factors'][atom][0]}"
    elif np.isin(column, (0, 1)).all():
        logical = design.names_in([atom], margins.classes)
        change = f"when {design.title(atom)} is {'true' if logical else '1 rather than 0'}"
    else:
        step = effects.step(column)
        draws, change = step * draws, f"for each increase of {step:g} in {design.title(atom)}"
    if margins.link in ("identity", "log", "logit"):
        effect = effects.change(margins.outcome, margins.link, draws, centre)
    else:
        effect = f"{margins.link}({centre}) changes by {estimate(draws)}"
    return f"{name}: {effect} {change}.{doubt}"
