"""A linear predictor seen through the columns of its table: what means, contrasts and effects
plots are worked out from, for any model."""

import itertools
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ecobayes.families.likelihoods import PROBABILITY_LINKS
from ecobayes.families.links import LINKS
from ecobayes.formula import design
from ecobayes.formula.expressions import is_factor
from ecobayes.maths import Array
from ecobayes.messages import listing
from ecobayes.results.averaging import Spread, slope_columns
from ecobayes.results.levels import cut, labelled, levelled
from ecobayes.results.printing import number
from ecobayes.results.summaries import BLOCK_VALUES, lookup
from ecobayes.tables import values
from ecobayes.tables.columns import has, named_column
from ecobayes.tables.dates import days_since_1970
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import Lookup, rounded

MOST_GRID_ROWS = 20_000
GRID_VALUES = 8_000_000
LEAST_DRAWS = 500

type Settings = Mapping[str, Any]  # the values that some columns take


@dataclass(frozen=True, eq=False)
class Margins:
    """As in emmeans, the columns that a question leaves out are held at their means if they are
    numbers, and averaged over on the link's scale, with equal weights, if they are factors."""

    outcome: str  # what is predicted, such as "count" or "occupancy"
    link: str
    table: pd.DataFrame  # the fitted rows, cleaned: every column that `at` reads
    terms: Sequence[Sequence[str]]  # the columns of each term that is not random
    factors: Sequence[str]  # the columns that have levels
    fitted: Predictor
    at: Callable[[pd.DataFrame], Predictor]  # at new rows, where the random terms add nothing
    coding: design.Coding | None = None  # if it has a formula
    dates: Sequence[str] = ()  # the columns that hold days since 1970
    # For some columns of numbers, what their values stand for.
    classes: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    # If the response is written as a function of a column, as log(y) is: the way back, or None.
    untransform: Callable[[Array], Array] | None = np.positive
    # By row: the data, as the expected response sees them, to draw under the effects.
    observed: Array | None = None
    probability: bool = True  # whether a mean between 0 and 1 is one, and not a proportion
    # A likelihood's other predictors, and from their values (lookup, linear, **those) the mean.
    others: Mapping[str, Margins] = field(default_factory=dict)
    mean: Callable[..., Array] | None = None

    @classmethod
    def of_formula(
        cls,
        outcome: str,
        link: str,
        table: pd.DataFrame,
        coding: design.Coding,
        fitted: Predictor,
        logical: Collection[str] = (),
        **extras: Any,
    ) -> Self:
        """For `fitted`, which is `design.predictor(table, coding, prefix)`. The columns in
        `logical` were TRUE and FALSE."""
        terms = [design.names_in(design.coded_atoms([t]), table.columns) for t in coding["terms"]]
        terms += [
            design.names_in(filter(None, (smooth["x"], smooth["by"])), table.columns)
            for smooth in coding.get("smooths", ())
        ]
        slopes = [t for g in coding["groups"] for block in g["blocks"] for t in block["terms"]]
        read = design.needed(coding, table.columns)
        read += design.names_in(design.coded_atoms(slopes), table.columns)
        table, classes = cut(table[list(dict.fromkeys(read))], coding)
        factors = levelled(table, [*labelled(coding), *classes])
        factors = [name for name in factors if any(name in term for term in terms)]
        factors += [n for n in table if is_factor(table[n]) and n not in factors]
        prefix = fitted.fixed.prefix.removesuffix(":")
        at = partial(design.predictor, coding=coding, prefix=prefix, typical=True)
        given: dict[str, Any] = {"at": at, "coding": coding} | extras
        given["classes"] = classes | {name: {0: "False", 1: "True"} for name in logical}
        return cls(outcome, link, table, [t for t in terms if t], factors, fitted, **given)

    def including(self, others: Mapping[str, Margins], mean: Callable[..., Array]) -> Self:
        """With other predictors of the same rows, on which the expected response depends."""
        if not others:
            return replace(self, mean=mean)
        parts: list[Margins] = [self, *others.values()]
        columns = {name: column for part in parts for name, column in part.table.items()}
        # What is a plain number in one formula is one for all.
        numbers = {n: p.table[n] for p in parts for n in p.table if n not in p.factors}
        classes = {n: names for p in parts for n, names in p.classes.items() if n not in numbers}
        factors = [name for part in parts for name in part.factors if name not in numbers]
        return replace(
            self,
            table=pd.DataFrame(columns | numbers, self.table.index),
            terms=[term for part in parts for term in part.terms],
            factors=list(dict.fromkeys(factors)),
            classes=classes,
            others=others,
            mean=mean,
        )

    @property
    def names(self) -> list[str]:
        """The predictors' columns."""
        return list(dict.fromkeys(itertools.chain(*self.terms)))

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The table, with a column for each grouping. Those are averaged over unless named."""
        groups = {
            g.name: pd.Categorical.from_codes(g.codes, pd.Index(g.levels, dtype=object))
            for g in self.fitted.groupings
            if g.name not in self.table
        }
        return pd.concat([self.table, pd.DataFrame(groups, self.table.index)], axis=1)

    def has_levels(self, name: str) -> bool:
        return name in self.factors or name not in self.table

    @cached_property
    def polynomial(self) -> list[str]:
        """The numbers that have more than one coefficient of their own, or a smooth."""
        if self.coding is None:
            return []
        keys = design.coefficients(self.table, self.coding)
        parts = {part for key in keys for part in key}
        read = [name for atom, _ in parts for name in design.names_in([atom], self.table.columns)]
        read += 2 * design.names_in([s["x"] for s in self.coding.get("smooths", ())], self.names)
        return [name for name in self.names if name not in self.factors and read.count(name) > 1]

    @cached_property
    def cycles(self) -> dict[str, list[float]]:
        """Values spread along each cyclic predictor, whose mean would mean nothing."""
        smooths = [s for s in (self.coding or {}).get("smooths", ()) if s["period"]]
        names = design.names_in([smooth["x"] for smooth in smooths], self.table.columns)
        shares = (np.arange(12) + 0.5) / 12
        return {
            name: np.quantile(np.unique(self.table[name]), shares, method="inverted_cdf").tolist()
            for name in names
            if name not in self.factors
        }

    @property
    def bounded(self) -> bool:
        """Whether the mean lies between 0 and 1."""
        return self.link in PROBABILITY_LINKS

    @property
    def label(self) -> str:
        """Of an axis that shows the expected response."""
        chance = self.bounded and self.probability
        return f"Probability of {self.outcome}" if chance else self.outcome

    def partners(self, name: str) -> list[str]:
        """The columns that interact with this one."""
        together = (other for term in self.terms if name in term for other in term)
        return [other for other in dict.fromkeys(together) if other != name]

    def column(self, name: Any, argument: str) -> str:
        """The column that the user named."""
        if not has(self.frame, name):
            raise ValueError(
                f"{argument}={name!r} is not a predictor of {self.outcome}. Choose from "
                f"{listing(self.frame.columns, 40) or 'none'}."
            )
        return named_column(self.frame, name, argument)

    def levels(self, name: str) -> list[Any]:
        """A factor's levels; or a low, a middling and a high value of a number."""
        column = self.frame[name]
        if self.has_levels(name):
            return column.drop_duplicates().sort_values().tolist()
        low, high = column.min(), column.max()
        tenths = column.quantile([0.1, 0.5, 0.9], interpolation="nearest")
        chosen = {min(high, max(low, rounded(value, high - low or 1))) for value in tenths}
        return sorted(chosen if len(chosen) > 1 else {low, high})

    def settings(self, at: Mapping[str, Any] | None) -> dict[str, list[Any]]:
        """The user's `at`, read as the fitted columns were."""
        if not isinstance(at, Mapping | None):
            raise TypeError("at= gives values by column, such as at={'depth': [1, 5]}.")
        settings = {}
        for key, given in (at or {}).items():
            name = self.column(key, "at")
            wanted = pd.Series(list(given) if np.ndim(given) else [given], name=name)
            if is_factor(self.frame[name]):
                levels = self.levels(name)
                codes, new = values.look_up(wanted, levels)
                found = [] if new or -1 in codes else [levels[code] for code in codes]
                advice = f"Its levels are {listing(levels, 40)}."
            else:
                named = {label: value for value, label in self.classes.get(name, {}).items()}
                wanted = wanted.map(lambda value, named=named: named.get(str(value), value))
                dated = name in self.dates and not values.is_numeric(wanted)
                numbers = days_since_1970(wanted) if dated else values.numbers(wanted, codes=())
                found, advice = numbers.tolist() if numbers.notna().all() else [], "Give numbers."
            if not found:
                raise ValueError(f"{name!r} cannot be {given!r}. {advice}")
            settings[name] = list(dict.fromkeys(found))
        return settings

    def crossed(self, settings: Settings) -> pd.DataFrame:
        """Every combination, with the last column changing fastest."""
        if (size := math.prod(map(len, settings.values()))) > MOST_GRID_ROWS:
            raise ValueError(
                f"There are {size:,} combinations of {listing(settings)}; the limit is "
                f"{MOST_GRID_ROWS:,}. Name fewer columns, or choose levels with at=."
            )
        codes = np.indices([len(v) for v in settings.values()]).reshape(len(settings), size)
        return self._coded(settings, codes, size)

    def _coded(self, settings: Settings, codes: Any, size: int) -> pd.DataFrame:
        columns = {
            name: pd.array(list(levels), dtype=self.frame[name].dtype)[which]
            for (name, levels), which in zip(settings.items(), codes, strict=True)
        }
        return pd.DataFrame(columns, index=range(size))

    def _nested(self, names: Sequence[str]) -> Iterator[list[str]]:
        """Each two of these factors of which one determines the other."""
        codes = {name: pd.factorize(self.frame[name])[0] for name in names}
        for (one, a), (other, b) in itertools.combinations(codes.items(), 2):
            if len(pd.unique(a * (b.max() + 1) + b)) == 1 + max(a.max(), b.max()):
                yield [one, other]

    def grid(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        """Each of `rows` with each combination of the other factors, and their (row, combination)
        weights. Where combinations are too many, each level is still equally common."""
        others = {name: self.levels(name) for name in self.factors if name not in rows}
        others |= {name: along for name, along in self.cycles.items() if name not in rows}
        most = max([MOST_GRID_ROWS // len(rows), 1, *map(len, others.values())])
        if math.prod(map(len, others.values())) <= most:
            combinations = self.crossed(others)
        else:
            rng = np.random.default_rng(0)
            codes = [rng.permutation(most) % len(levels) for levels in others.values()]
            combinations = self._coded(others, codes, most)
        grid = rows.merge(combinations, "cross")
        for name in self.table.columns.difference(grid.columns):
            grid[name] = self.table[name].mean()
        possible = np.ones(len(grid), bool)
        nested = self._nested([name for name in grid if others and self.has_levels(name)])
        together = [pair for pair in nested if others.keys() & pair]
        # An empty combination of factors that the question leaves out need not stop its answer.
        together += [[*term] for term in self.terms if term[1:] and others.keys() >= {*term}]
        for names in together:
            seen = pd.MultiIndex.from_frame(self.frame[names].drop_duplicates())
            possible &= pd.MultiIndex.from_frame(grid[names]).isin(seen)
        weights = possible.reshape(len(rows), -1)
        with np.errstate(invalid="ignore"):
            return grid, weights / weights.sum(axis=1, keepdims=True)

    def held(self, shown: Collection[Any], among: Collection[str] | None = None) -> str:
        """What becomes of the columns that are not `shown`: 'averaged over site; at depth = 3'."""
        columns = self.table.columns if among is None else among
        rest = [name for name in columns if name not in shown]
        over = [name for name in rest if name in self.factors or name in self.cycles]
        if among is None:
            random = [_noun(term) for term in self.fitted.random]
            over = list(dict.fromkeys(over + [noun for noun in random if noun not in shown]))
        at = [f"{name} = {self.shown_mean(name)}" for name in rest if name not in over]
        phrases = (("averaged over", over), ("at", at))
        return "; ".join(f"{lead} {', '.join(items)}" for lead, items in phrases if items)

    def shown_mean(self, name: str) -> str:
        column = self.table[name]
        return _date(column.mean()) if name in self.dates else number(column.mean(), np.ptp(column))

    def spelt(self, name: Any, levels: Iterable[Any]) -> list[Any]:
        """A column's values as the user knows them: dates as text, and classes by their names."""
        if name in self.classes:
            return [self.classes[name].get(level, level) for level in levels]
        return list(map(_date, levels)) if name in self.dates else list(levels)

    def warn_beyond(self, rows: pd.DataFrame) -> None:
        """Say if the user asks for values beyond a smooth's range."""
        if self.coding is not None and (smooths := self.coding.get("smooths")):
            by = design.names_in([s["by"] for s in smooths if s["by"]], self.table.columns)
            grid = self.grid(rows)[0].drop_duplicates([*rows, *by])
            design.warn_beyond(grid.reset_index(drop=True), {**self.coding, "fields": []})

    def draws(self, fit: Any, rows: pd.DataFrame, most: int | None = None) -> Estimates:
        """At `rows`, which give some of the columns."""
        grid, weights = self.grid(rows)
        about = min(most or GRID_VALUES, max(LEAST_DRAWS, GRID_VALUES // len(grid)))
        return Estimates(self, grid, weights, lookup(fit, about), fit.rng())


class Estimates:
    """(sample, row) draws, each averaged over its part of a grid."""

    def __init__(
        self,
        margins: Margins,
        grid: pd.DataFrame,
        weights: Array,
        draws: Lookup,
        rng: np.random.Generator,
    ) -> None:
        self.margins, self.lookup, self.rng = margins, draws, rng
        predictor, rows = margins.at(grid), np.arange(len(grid)).reshape(weights.shape)
        known = _named_groups(margins, grid)
        steady: list[Any] = [predictor.fixed, *predictor.smooths]
        steady += [replace(g, codes=known[g.name]) for g in predictor.groupings if g.name in known]
        self.random = [term for term in margins.fitted.random if term.name not in known]
        random = [term for term in predictor.random if term.name not in known]
        at_rows = Predictor(steady, predictor.offset).draws(draws, rng)
        blocks = np.array_split(np.arange(len(rows)), 1 + rows.size * 1000 // BLOCK_VALUES)
        self.linear = np.hstack(
            [_weighed(at_rows(rows[b].ravel()), weights[b]) for b in blocks if len(b)]
        )
        self.slopes = [_weighed(v.T, weights).T for v in slope_columns(random, len(grid))]
        self.others = {
            name: Estimates(other, grid, weights, draws, rng)
            for name, other in margins.others.items()
        }

    def _mean(self, **others: Array) -> Callable[[Array], Array]:
        if self.margins.mean is None:
            return LINKS[self.margins.link].inverse
        return partial(self.margins.mean, self.lookup, **others)

    def typical(self) -> Array:
        """The expected response in a group whose effects are zero."""
        return self._mean(**{k: v.typical() for k, v in self.others.items()})(self.linear)

    def expected(self) -> Array:
        """The expected response, averaged over groups, times and places."""
        mean = self._mean(**{name: other.expected() for name, other in self.others.items()})
        spread = Spread(self.random, self.margins.link, self.lookup, self.rng)
        with np.errstate(invalid="ignore", over="ignore"):
            return spread.average(mean, self.linear, self.slopes)

    def linked(self) -> Array:
        """What a contrast is a difference of, within any group."""
        if self.others:  # extra zeros scale the mean too
            return LINKS[self.margins.link].forward(self.typical())
        return self.linear


def _date(days: float) -> str:
    return str(np.datetime64(round(days), "D"))


def _noun(term: Any) -> str:
    return term.name if isinstance(term, Grouping) else "places"


def _named_groups(margins: Margins, grid: pd.DataFrame) -> dict[str, Array]:
    """The grid's codes for the groupings that it names, and for those that they are nested in."""
    codes, groupings = {}, margins.fitted.groupings
    for named in (g for g in groupings if g.name in grid and g.name not in margins.table):
        for other in groupings:
            within = np.zeros(len(named.levels), int)
            within[named.codes] = other.codes
            if (within[named.codes] == other.codes).all():
                codes[other.name] = within[grid[named.name].cat.codes]
    return codes


def _weighed(draws: Array, weights: Array) -> Array:
    """From (sample, row * combination) to (sample, row). What has no weight may be missing."""
    if weights.shape[1] == 1:
        return draws * weights.T
    shaped = draws.reshape(len(draws), *weights.shape)
    return np.einsum("src,rc->sr", np.where(weights == 0, 0, shaped), weights)
