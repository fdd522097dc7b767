"""Marginal means, contrasts, slopes and ratios."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.families.links import LINKS
from ecobayes.formula import design
from ecobayes.maths import Array
from ecobayes.messages import choose, count, listing, warn, within_limit
from ecobayes.results.margins import Margins
from ecobayes.results.summaries import intervals
from ecobayes.tables.columns import has

type Parts = Mapping[str, Margins]  # a model's predictors, by name

SCALES = {"log": "ratio", "logit": "odds ratio"}  # any other link gives differences
SCALE_LINKS = {"difference": "identity", "ratio": "log", "odds ratio": "logit"}
MOST_PAIRED_LEVELS = 20
MOST_DEFAULT_MEANS = 200
MOST_CONTRASTS = 5000
RESULTS = ("mean", "sd", "lower", "median", "upper")
CONTRAST_COLUMNS = ("of", "effect", "level", "against", "scale", "prob_positive", *RESULTS)


@dataclass(frozen=True)
class Contrasts:
    labels: pd.DataFrame  # the `by` columns, `level`, `against` and `scale`
    draws: Array  # (sample, row) differences: of logs, if the scale is a ratio

    def table(self, prob: float) -> pd.DataFrame:
        ratio = self.labels["scale"].str.endswith("ratio").to_numpy()
        shown = np.where(ratio, np.exp(self.draws.clip(-700, 700)), self.draws)
        table = pd.concat([self.labels, intervals(shown, prob)], axis=1)
        positive = pd.Series((self.draws > 0).mean(axis=0))
        return table.assign(prob_positive=positive.mask(table["mean"].isna()))


def tables(parts: Parts) -> dict[str, Callable[..., pd.DataFrame]]:
    """For `Model.tables`."""
    named: dict[str, Callable[..., pd.DataFrame]] = {"means": partial(means, parts)}
    if any(part.names for part in parts.values()):
        named["contrasts"] = partial(contrasts, parts)
    return named


def listed(names: Any) -> list[Any]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def chosen(parts: Parts, part: str | None, *names: Any) -> Margins:
    """The predictor that was named, or else the first that has these columns."""
    if part is not None:
        return parts[choose("part", part, parts)]
    wanted = [name for some in names for name in listed(some)]
    fitting = (m for m in parts.values() if all(has(m.frame, name) for name in wanted))
    return next(fitting, next(iter(parts.values())))


def settings(margins: Margins, by: Any, at: Any) -> tuple[dict[str, list[Any]], list[str]]:
    """The values of the columns that are named, and which of them tell the table's rows apart."""
    given = margins.settings(at)
    shown = list(dict.fromkeys([*(margins.column(name, "by") for name in listed(by)), *given]))
    return {name: given.get(name) or margins.levels(name) for name in shown}, shown


def default_by(margins: Margins) -> list[str]:
    """As many of the factors as make a readable table."""
    factors = [name for name in margins.names if margins.has_levels(name)]
    sizes = np.cumprod([float(len(margins.levels(name))) for name in factors])
    return factors[: max(1, int((sizes <= MOST_DEFAULT_MEANS).sum()))]


def _plain(margins: Margins, rows: pd.DataFrame, taken: Sequence[str]) -> pd.DataFrame:
    """Labels as the user typed them, under names that the results do not use."""
    columns = {
        f"{name}{'_' * (name in taken)}": margins.spelt(name, column.tolist())
        for name, column in rows.items()
    }
    return pd.DataFrame(columns, index=range(len(rows)))


def _say_if_missing(table: pd.DataFrame, noun: str) -> None:
    if missing := table["mean"].isna().sum():
        warn(
            f"{count(missing, noun)} cannot be estimated, and missing values stand in: no fitted "
            "row has some combination of levels that is needed. Choose levels with at=, or name "
            "every interacting factor in by=."
        )


def means(
    parts: Parts,
    fit: Any,
    prob: float,
    by: Any = None,
    at: Any = None,
    scale: str | None = None,
    part: str | None = None,
) -> pd.DataFrame:
    """The expected response for each combination of `by`; by default, of the factors."""
    margins = chosen(parts, part, by, at)
    rows = margins.crossed(settings(margins, default_by(margins) if by is None else by, at)[0])
    if at:
        margins.warn_beyond(rows)
    estimates = margins.draws(fit, rows)
    if scale is None:
        draws = estimates.expected()
    elif choose("scale", scale, ("link", "response")) == "link":
        draws = estimates.linear
    else:
        draws = _untransformed(margins, estimates.expected())
    table = pd.concat([_plain(margins, rows, RESULTS), intervals(draws, prob)], axis=1)
    offsets = margins.coding["offsets"] if margins.coding else ()
    for name in design.names_in(offsets, margins.table.columns.difference(rows.columns)):
        if name not in margins.factors:  # the exposure that the means are for
            table[f"{name}{'_' * (name in RESULTS)}"] = margins.table[name].mean()
    if by is None:  # the combinations that cannot be estimated were not asked for
        return table.dropna(subset="mean", ignore_index=True)
    _say_if_missing(table, "mean")
    return table


def _untransformed(margins: Margins, expected: Array) -> Array:
    if margins.untransform is None:
        raise ValueError(
            f"{margins.outcome} cannot be turned back into its column's units. Leave out scale=, "
            "or fit the column itself with a family that suits it."
        )
    return margins.untransform(expected)


def contrasts(
    parts: Parts,
    fit: Any,
    prob: float,
    of: Any = None,
    by: Any = None,
    at: Any = None,
    against: Any = None,
    scale: str | None = None,
    part: str | None = None,
) -> pd.DataFrame:
    """The levels of `of` compared, or its slope, within each combination of `by`.

    With two columns in `of`, the first one's effect is compared between the second's levels.
    """
    margins = chosen(parts, part, of, by, at)
    if of is not None:
        table = compare(margins, fit, listed(of), by, at, against, scale).table(prob)
        _say_if_missing(table, "contrast")
        return table
    if part is None and not margins.names:
        margins = next(other for other in parts.values() if other.names)
    shown = settings(margins, by, at)[1]
    names = [name for name in margins.names if name not in shown]
    if against is not None or not names:
        raise ValueError(f"Say what to compare with of=, from {listing(margins.names) or 'none'}.")
    each = [compare(margins, fit, [name], by, at, None, scale).table(prob) for name in names]
    return pd.concat(each, keys=names, names=["of"]).reset_index("of").reset_index(drop=True)


def compare(
    margins: Margins,
    fit: Any,
    of: Sequence[str],
    by: Any = None,
    at: Any = None,
    against: Any = None,
    scale: str | None = None,
) -> Contrasts:
    of = list(dict.fromkeys(margins.column(name, "of") for name in of))
    if not 1 <= len(of) <= 2:
        raise ValueError("of= names one predictor, or two to measure their interaction.")
    first, last = of[0], of[-1]
    natural = SCALES.get(margins.link, "difference")
    offered = ["difference", "ratio", *["odds ratio"] * margins.bounded]
    measure = natural if scale is None else choose("scale", scale, offered)
    given, _ = settings(margins, by, at)
    sloped = not margins.has_levels(first) and (against is None or len(of) == 2)
    compared = of[sloped:]
    if twice := [name for name in listed(by) if margins.column(name, "by") in compared]:
        raise ValueError(f"{twice[0]!r} cannot be in both of= and by=.")
    levels = {name: given.pop(name, []) or margins.levels(name) for name in compared}
    reference = None if against is None else margins.settings({last: against})[last][0]
    if reference is not None and reference not in levels[last]:
        levels[last].append(reference)
    rows = margins.crossed(given | levels)
    if at:
        margins.warn_beyond(rows)
    if sloped:
        step = 1e-6 * np.ptp(margins.table[first])
        middle = rows.get(first, margins.table[first].mean())
        rows = pd.concat([rows.assign(**{first: middle + h}) for h in (-step, 0, step)])

    estimates = margins.draws(fit, rows.reset_index(drop=True))
    if scale is None and margins.link in ("identity", *SCALES):
        draws = estimates.linked()
    else:
        expected = estimates.expected()
        # A ratio of logs would look right, and mean nothing.
        expected = expected if measure == "difference" else _untransformed(margins, expected)
        draws = _on_scale(expected, measure)
    if sloped:
        # On the gentler side, since the mean may be just where a term such as I(x > 3) jumps.
        left, right = np.diff(np.split(draws, 3, axis=1), axis=0) / step
        draws = np.where(np.abs(left).sum(axis=0) < np.abs(right).sum(axis=0), left, right)

    labels = _plain(margins, margins.crossed(given), CONTRAST_COLUMNS)
    draws = draws.reshape(len(draws), len(labels), *map(len, levels.values()))
    named = [pd.DataFrame({"level": [first], "against": ["per unit"]})] * sloped
    for axis, (name, choices) in enumerate(levels.items(), 2):
        one, other = _pairs(name, choices, reference if name == last else None)
        size = draws[0].size // len(choices) * len(one)
        within_limit(size, MOST_CONTRASTS, "contrasts", "Choose fewer with against= or at=.")
        before, draws = draws, draws.take(one, axis) - draws.take(other, axis)
        spelt = pd.Series(margins.spelt(name, choices)).to_numpy()
        named.append(pd.DataFrame({"level": spelt[one], "against": spelt[other]}))
    if len(named) == 2:
        if np.nan_to_num(np.abs(draws)).max() < 1e-6 * np.nan_to_num(np.abs(before)).max():
            raise ValueError(
                f"The model assumes that {first!r} and {last!r} do not interact. To ask whether "
                f"they do, fit a formula with {first} * {last}."
            )
        effects = [first] if sloped else [f"{a} against {b}" for a, b in named[0].to_numpy()]
        named[0] = pd.DataFrame({"effect": effects})
    for frame in named:
        labels = labels.merge(frame, "cross")
    if sloped and (scale is None or measure == "difference"):
        measure = "slope" if measure == "difference" else f"slope ({margins.link})"
    return Contrasts(labels.assign(scale=measure), draws.reshape(len(draws), -1))


def _on_scale(expected: Array, scale: str) -> Array:
    if scale != "difference" and (expected <= 0).any():
        raise ValueError(f"A mean may be zero or below, so it has no {scale}. Use differences.")
    return LINKS[SCALE_LINKS[scale]].forward(expected)


def _pairs(name: str, levels: Sequence[Any], reference: Any) -> tuple[list[int], list[int]]:
    """The places of each level and of the one that it is compared with, in emmeans' order."""
    if len(levels) < 2:
        raise ValueError(f"A contrast needs two levels of {name!r}, and has {listing(levels)}.")
    if reference is None and len(levels) <= MOST_PAIRED_LEVELS:
        one, other = zip(*itertools.combinations(range(len(levels)), 2), strict=True)
        return list(one), list(other)
    base = 0 if reference is None else levels.index(reference)
    return [i for i in range(len(levels)) if i != base], [base] * (len(levels) - 1)
