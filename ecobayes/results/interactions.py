"""What a print says of predictors that interact. Their coefficients hold where the others are zero
or at their baselines, which is seldom the question, so it gives contrasts and means."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.results import effects, means
from ecobayes.results.margins import Margins
from ecobayes.results.printing import estimate, wrap

MOST_INTERACTIONS = 3
MOST_LEVELS = 3  # of a factor that gets a sentence for each
MOST_LINES = 24


def interacting(margins: Margins, terms: Sequence[Sequence[str]]) -> list[list[str]]:
    """The columns of each interaction that is part of no larger one. First comes the one whose
    effect is told: a number, or else the factor with fewest levels."""
    sets = {frozenset(term): term for term in terms if len(term) > 1}
    return [
        sorted(term, key=lambda name: (name in margins.factors) * len(margins.levels(name)))
        for columns, term in sets.items()
        if not any(columns < other for other in sets)
    ]


def findings(margins: Margins, fit: Any, interactions: Sequence[Sequence[str]]) -> list[str]:
    """Each predictor's overall effect, then a table for each interaction."""
    names = dict.fromkeys(name for columns in interactions for name in columns)
    paragraphs = [sentence for name in names for sentence in overall(margins, fit, name)]
    for name, *by in interactions[:MOST_INTERACTIONS]:
        paragraphs += _by_level(margins, fit, name, by)
    if len(interactions) > MOST_INTERACTIONS:
        paragraphs.append("summary('contrasts', of=, by=) has the other interactions.")
    return paragraphs


def _effects(
    margins: Margins, fit: Any, name: str, by: Sequence[str] = ()
) -> tuple[pd.DataFrame, Array]:
    """Against the baseline, or for a step in a number."""
    if name not in margins.factors:
        found = means.compare(margins, fit, [name], by)
        return found.labels, found.draws * effects.step(margins.table[name].to_numpy())
    levels = margins.levels(name)
    found = means.compare(margins, fit, [name], by, against=levels[0])
    if len(levels) == 2 and margins.link in means.SCALES:
        # "12 times as many" reads better than "0.08 times".
        usual = np.nan_to_num(found.draws).mean()
        found = means.compare(margins, fit, [name], by, against=levels[int(usual < 0)])
    return found.labels, found.draws


def _subject(margins: Margins) -> str:
    """What a contrast is of."""
    plain = margins.link in means.SCALES or margins.label == margins.outcome
    return margins.outcome if plain else _centre(margins)


def _amount(margins: Margins, draws: Array) -> str:
    return effects.ratio(draws) if margins.link in means.SCALES else estimate(draws)


def _straight(margins: Margins, name: str) -> bool:
    """Whether a number has one slope all along its range."""
    along = np.linspace(margins.table[name].min(), margins.table[name].max(), 4)
    columns = margins.at(margins.grid(margins.crossed({name: along}))[0]).design
    columns = np.nan_to_num(columns).reshape(len(along), -1)
    curved = np.abs(np.diff(columns, 2, axis=0)) > 1e-6 * np.ptp(columns, axis=0) + 1e-9
    return not curved.any()


def _step(margins: Margins, name: str) -> str:
    step = effects.step(margins.table[name].to_numpy())
    curved = not _straight(margins, name) or any(name in o.names for o in margins.others.values())
    where = f" near {margins.shown_mean(name)}" * curved
    return f"for each increase of {step:g} in {name}{where}"


def overall(margins: Margins, fit: Any, name: str) -> list[str]:
    """A predictor's effect, over those that it interacts with."""
    if name in margins.polynomial:
        return [_along(margins, fit, name)]
    if name in margins.factors and len(margins.levels(name)) > MOST_LEVELS:
        return []
    labels, draws = _effects(margins, fit, name)
    held, sentences = margins.held([name], margins.partners(name)), []
    for row, effect in zip(labels.to_dict("records"), draws.T, strict=True):
        if np.isnan(effect).any():
            continue
        change = _step(margins, name) if name not in margins.factors else ""
        change = change or f"when {name} is {_spelt(row['level'])} rather than "
        change += _spelt(row["against"]) * (name in margins.factors)
        said = effects.change(_subject(margins), margins.link, effect)
        sentences.append(
            f"{name}: {said} {change}{f', {held}' * bool(held)}.{effects.doubt(effect)}"
        )
    return sentences


def _along(margins: Margins, fit: Any, name: str) -> str:
    """No one slope describes a curve."""
    levels = margins.levels(name)
    amounts = _amounts(margins.draws(fit, margins.crossed({name: levels})).expected())
    places = [
        f"{a} at {_spelt(x)}" for a, x in zip(amounts, margins.spelt(name, levels), strict=True)
    ]
    held = margins.held([name])
    return (
        f"{name}: along its curve, {_centre(margins)} is {', '.join(places)} (95% intervals"
        f"{f'; {held}' * bool(held)}). plot('effects') shows it."
    )


def _centre(margins: Margins) -> str:
    chance = margins.label != margins.outcome
    return f"the probability of {margins.outcome}" if chance else f"mean {margins.outcome}"


def _amounts(draws: Array) -> list[str]:
    return [short(effects.amount(column)) if _known(column) else "-" for column in draws.T]


def _curves(margins: Margins, fit: Any, name: str, by: Sequence[str]) -> str:
    """The means at a low, a middling and a high value of a number."""
    levels, rows = margins.levels(name), margins.crossed({c: margins.levels(c) for c in by})
    lines = pd.DataFrame({c: map(_spelt, margins.spelt(c, rows[c].tolist())) for c in by})
    expected = margins.draws(fit, rows.merge(margins.crossed({name: levels}), "cross")).expected()
    for i, level in enumerate(margins.spelt(name, levels)):
        lines[f"{name} {_spelt(level)}"] = _amounts(expected[:, i :: len(levels)])
    return table(f"By {' and '.join(by)}: {_centre(margins)}", [lines])


def _by_level(margins: Margins, fit: Any, name: str, by: Sequence[str]) -> list[str]:
    factor, within = name in margins.factors, " and ".join(by)
    size = np.prod([float(len(margins.levels(column))) for column in by])
    if size * (len(margins.levels(name)) - 1 if factor else 1) > MOST_LINES:
        call = f"summary('contrasts', of={name!r}, by={by if by[1:] else by[0]!r})"
        return [f"{call} has the effect of {name} for each {within}."]
    if name in margins.polynomial:
        return [_curves(margins, fit, name, by)]
    labels, draws = _effects(margins, fit, name, by)
    scale = means.SCALES.get(margins.link, "difference")
    lines = pd.DataFrame({column: labels.iloc[:, i].map(_spelt) for i, column in enumerate(by)})
    amounts = np.array([short(_amount(margins, d)) if _known(d) else "-" for d in draws.T])
    if not factor:
        heading = f"By {within}: the effect on {_subject(margins)} {_step(margins, name)}"
        return [table(heading, [lines, pd.Series(amounts, name=scale)])]
    rows = margins.crossed({column: margins.levels(column) for column in [*by, name]})
    expected = margins.draws(fit, rows).expected()
    levels, tables = margins.spelt(name, margins.levels(name)), []
    held = margins.held([*by, name])
    if margins.fitted.random and scale != "difference":
        held += f"; each {scale} holds within a group"
    for (level, against), part in labels.groupby(["level", "against"], sort=False):
        columns = [lines.loc[part.index].reset_index(drop=True)]
        for side in (level, against):
            texts = _amounts(expected[:, levels.index(side) :: len(levels)])
            columns.append(pd.Series(texts, name=f"{name} {_spelt(side)}"))
        heading = f"By {within}: {_centre(margins)}{f' ({held})' * bool(held)}"
        tables.append(table(heading, [*columns, pd.Series(amounts[part.index], name=scale)]))
    return tables


def _known(draws: Array) -> bool:
    return not np.isnan(draws).any()


def _spelt(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def short(estimate: str) -> str:
    return estimate.replace("95% interval ", "")


def table(heading: str, columns: Sequence[Any]) -> str:
    """As text, which the print keeps as it is."""
    frame = pd.concat(columns, axis=1)
    texts = np.vstack([frame.columns, frame.to_numpy()]).astype(str)
    widths = np.char.str_len(texts).max(axis=0)
    lines = ["  " + "   ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in texts]
    return "\n".join([*wrap([f"{heading}, with 95% intervals"]), *lines])
