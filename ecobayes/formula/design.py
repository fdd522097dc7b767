"""Fix how a formula's terms are coded, and build its linear predictor for any table.

The coding is plain JSON, so a saved fit predicts without reading its formula again.
"""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import aliasing, fields, series, smooths, variables
from ecobayes.formula.calls import OPTIONS
from ecobayes.formula.expressions import is_factor, is_logical
from ecobayes.formula.syntax import Formula, Term
from ecobayes.formula.tokens import title
from ecobayes.formula.variables import Coding, checked, names_in
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count, warn, within_limit
from ecobayes.names import INTERCEPT
from ecobayes.tables import covariates, values
from ecobayes.terms.fixed import Fixed
from ecobayes.terms.group import Grouping, announce_new
from ecobayes.terms.predictor import Predictor

MOST_COEFFICIENTS = 500
MOST_GROUP_TERMS = 12
MOST_VALUES = 200_000_000  # rows times coefficients
MOST_BASIS_VALUES = 30_000_000

type CodedTerm = Sequence[Sequence[Any]]  # each atom, and whether a factor keeps its first level
type Key = tuple[tuple[str, Any], ...]  # a column: each atom, and its level or power


def atoms(formula: Formula) -> tuple[list[str], list[str]]:
    """The atoms that give numbers or factors, and those that name groups."""
    terms = [*formula.terms, *(term for bar in formula.bars for term in bar.terms)]
    predictors = [*itertools.chain(*terms), *formula.offsets]
    groups = [atom for bar in formula.bars for atom in bar.by]
    for call in formula.calls:
        spatial = call.function == "spatial"
        predictors += fields.axes(call) if spatial else map(variables.as_number, call.numbers)
        predictors += [call.options["by"]] if "by" in call.options else []
        groups += call.labels
    return list(dict.fromkeys(predictors)), groups


def learn(
    formula: Formula,
    table: pd.DataFrame,
    logical: Collection[str] = (),
    dates: Collection[str] = (),
) -> dict[str, Any]:
    """Freeze the levels, transforms and contrasts, from a cleaned table with no missing values.

    `logical` names the columns whose 1 and 0 were TRUE and FALSE, and `dates` those that are days.
    """
    predictors, grouping_atoms = atoms(formula)
    frozen: dict[str, list[Any]] = {atom: [] for atom in [*predictors, *grouping_atoms]}
    found = {atom: checked(atom, table, state, learn=True) for atom, state in frozen.items()}
    factors = {a: covariates.levels(found[a]) for a in predictors if is_factor(found[a])}
    flags = [atom for atom in predictors if is_logical(atom, logical)]
    with_levels = [*factors, *flags]
    groups: dict[frozenset[str], dict[str, Any]] = {}
    for bar in formula.bars:
        group = groups.setdefault(frozenset(bar.by), {"by": list(bar.by), "blocks": []})
        group["blocks"].append({"terms": _coded(bar.terms, with_levels), "joint": bar.correlated})
        group["levels"] = values.encode(
            variables.group_labels([found[atom] for atom in group["by"]])
        )[1]
    # A smooth is centred, so the levels that each have a curve need a mean of their own too.
    terms, by = formula.terms, [c.options["by"] for c in formula.calls if "by" in c.options]
    lacking = [
        (a,) for a in dict.fromkeys(by) if (a,) not in terms and frozenset([a]) not in groups
    ]
    coding: dict[str, Any] = {
        "frozen": frozen,
        "factors": factors,
        "terms": _coded(sorted(terms + lacking, key=len), with_levels),
        "offsets": formula.offsets,
        "groups": list(groups.values()),
    }
    fixed = columns(coding["terms"], table, coding)
    of_factors = [column_name(key) for key in fixed if any(a in with_levels for a, _ in key)]
    coding["aliased"] = aliasing.find(_by_name(fixed), of_factors) if of_factors else {}
    return coding | _learn_calls(
        formula, table, coding | {"flags": flags, "dates": dates}, list(fixed.values())
    )


def _learn_calls(
    formula: Formula, table: pd.DataFrame, coding: Coding, fixed: list[Array]
) -> dict[str, Any]:
    calls = {f: [call for call in formula.calls if call.function == f] for f in OPTIONS}
    # Shared curves come first, and take the line that they have in common with a level's.
    curves = sorted(calls["s"], key=lambda call: "by" in call.options)
    found = {
        "smooths": [smooths.learn(call, table, coding, fixed) for call in curves],
        "series": [series.learn(call, table, coding) for call in calls["ar1"]],
        "fields": [fields.learn(call, table, coding) for call in calls["spatial"]],
    }
    names = [*map(smooths.name, found["smooths"]), *map(series.name, found["series"])]
    names += ["spatial()"] * len(found["fields"])
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"The formula has {twice[0]} twice. Keep one.")
    functions = sum(len(smooth["knots"]) * len(smooth["curves"]) for smooth in found["smooths"])
    functions += sum(len(field["means"]) for field in found["fields"])
    what = "values in the bases of s() and spatial(), which is rows times functions"
    within_limit(len(table) * functions, MOST_BASIS_VALUES, what, "Lower k=, or sum rows.")
    return found


def _coded(terms: Sequence[Term], factors: Collection[str]) -> list[CodedTerm]:
    """Drop a factor's first level wherever earlier terms already account for it."""
    from formulae.contrasts import pick_contrasts

    by_numbers: dict[frozenset[str], dict[Term, list[str]]] = {}
    for term in terms:
        numbers = frozenset(atom for atom in term if atom not in factors)
        by_numbers.setdefault(numbers, {})[term] = [atom for atom in term if atom in factors]
    codings = {t: c for same in by_numbers.values() for t, c in pick_contrasts(same).items()}
    return [
        [[atom, full.get(atom, False)] for atom in term if atom in full or atom not in factors]
        for term in terms
        for full in codings[term]
    ]


def coded_atoms(terms: Iterable[CodedTerm]) -> list[str]:
    return list(dict.fromkeys(atom for term in terms for atom, _ in term))


def _atom_columns(atom: str, full: bool, table: pd.DataFrame, coding: Coding) -> dict[Any, Array]:
    """An atom's columns, by level or power. A plain number's key is None."""
    value = checked(atom, table, coding["frozen"][atom])
    if isinstance(value, pd.DataFrame):
        return {power: column.to_numpy() for power, column in value.items()}
    if full and atom not in coding["factors"]:  # a logical, which is otherwise its own 0 and 1
        return {"False": 1 - value.to_numpy(), "True": value.to_numpy()}
    return covariates.coded(value, coding["factors"].get(atom), baseline=full)


def columns(terms: Iterable[CodedTerm], table: pd.DataFrame, coding: Coding) -> dict[Key, Array]:
    """The terms' columns, keyed by each atom and its level."""
    found, most = {}, min(MOST_COEFFICIENTS, MOST_VALUES // max(len(table), 1))
    for term in terms:
        parts = [
            [((atom, key), v) for key, v in _atom_columns(atom, full, table, coding).items()]
            for atom, full in term
        ]
        # As in R, the first factor's levels change fastest.
        for combination in itertools.product(*parts[::-1]):
            key = tuple(part for part, _ in combination[::-1])
            found[key] = np.prod([np.ones(len(table)), *(v for _, v in combination)], axis=0)
            if len(found) > most:
                raise DataError(
                    f"The formula has more than {most} coefficients, the limit for "
                    f"{count(len(table), 'row')}. Drop an interaction, or use a factor with many "
                    "levels as a group."
                )
    return found


def column_name(key: Sequence[tuple[str, Any]]) -> str:
    """'Intercept', 'mass', 'sex[male]:mass'."""
    return ":".join(covariates.name(title(atom), level) for atom, level in key) or INTERCEPT


def _by_name(found: Mapping[Key, Array]) -> dict[str, Array]:
    named = {column_name(key): column for key, column in found.items()}
    names = list(map(column_name, found))
    covariates.refuse_reserved(names, [name for name in names if names.count(name) > 1])
    return named


def aliases(coding: Coding) -> Mapping[str, aliasing.Alias]:
    """The dropped columns. A fit of format 1 has none."""
    return coding.get("aliased", {})


def notes(table: pd.DataFrame, coding: Coding) -> list[Note]:
    """What the print should say of how the formula was read."""
    found = aliasing.notes(aliases(coding))
    for kind, module in (("smooths", smooths), ("series", series), ("fields", fields)):
        found += [note for term in coding.get(kind, ()) for note in module.notes(term)]
    return found


def warn_beyond(table: pd.DataFrame, *codings: Coding) -> None:
    """Say which rows to predict lie beyond a smooth's range, or a field's area."""
    messages = [
        message
        for coding in codings
        for kind, module in (("smooths", smooths), ("fields", fields))
        for term in coding.get(kind, ())
        for message in module.beyond(term, table, coding)
    ]
    for message in dict.fromkeys(messages):
        warn(message)


def coefficients(table: pd.DataFrame, coding: Coding) -> list[Key]:
    """The key of each fixed coefficient."""
    keys = columns(coding["terms"], table.head(1), coding)
    return [key for key in keys if column_name(key) not in aliases(coding)]


def unknowable(table: pd.DataFrame, coding: Coding) -> pd.Series:
    """The rows, such as those of an empty cell, of which the fitted rows say nothing."""
    if not aliases(coding):
        return pd.Series(False, index=table.index)
    fixed = _by_name(columns(coding["terms"], table, coding))
    return pd.Series(aliasing.unknowable(fixed, aliases(coding)), index=table.index)


def needed(coding: Coding, among: Collection[str]) -> list[str]:
    """The columns without which a row has no prediction."""
    curved = [atom for s in coding.get("smooths", ()) for atom in (s["x"], s["by"]) if atom]
    return names_in([*coded_atoms(coding["terms"]), *curved, *coding["offsets"]], among)


def predictor(
    table: pd.DataFrame, coding: Coding, prefix: str = "", typical: bool = False
) -> Predictor:
    """The linear predictor at a cleaned table's rows, with parameters named `<prefix>:<term>`.

    A missing value gives NaN, or no group. So does a row that is `unknowable`. If `typical`,
    no row has a group, a time or a place, and so their effects are zero.
    """
    prefix = prefix and f"{prefix}:"
    fixed = _by_name(columns(coding["terms"], table, coding))
    offset = np.zeros(len(table))
    for atom in coding["offsets"]:
        offset += checked(atom, table, coding["frozen"][atom]).to_numpy()
    names = [name for name in fixed if name not in aliases(coding)]
    design = np.column_stack([fixed[name] for name in names])
    design[aliasing.unknowable(fixed, aliases(coding))] = np.nan
    for name in aliases(coding):
        design[np.isnan(fixed[name])] = np.nan
    terms: list[Any] = [Fixed([prefix + name for name in names], design, prefix=prefix)]
    for smooth in coding.get("smooths", ()):
        terms += smooths.terms(smooth, table, coding, prefix)
    terms += [_grouping(group, table, coding, prefix, typical) for group in coding["groups"]]
    terms += [series.term(s, table, coding, prefix, typical) for s in coding.get("series", ())]
    for field in coding.get("fields", ()):
        nowhere = np.full((len(table), 2), np.nan)
        located = nowhere if typical else fields.coordinates(field, table, coding)
        terms.append(fields.term(field, located, prefix))
    return Predictor(terms, offset)


def _grouping(
    group: Coding, table: pd.DataFrame, coding: Coding, prefix: str, typical: bool
) -> Grouping:
    name = ":".join(map(title, group["by"]))
    codes = np.full(len(table), -1)
    if not typical:
        codes, new = values.look_up(variables.labels(group["by"], table, coding), group["levels"])
        announce_new(name, new)
    found: list[tuple[str, Array, int]] = []
    for block in group["blocks"]:
        first = len(found)
        for key, column in columns(block["terms"], table, coding).items():
            found.append((column_name(key), column, first if block["joint"] else len(found)))
    found.sort(key=lambda entry: entry[0] != INTERCEPT)
    terms, slopes, blocks = zip(*found, strict=True)
    if repeated := [term for term in terms if terms.count(term) > 1]:
        raise ValueError(
            f"{repeated[0]!r} varies by {name!r} twice. Put the terms in one bracket, or start "
            f"the later ones with 0, as in (1 | {name}) + (0 + x | {name})."
        )
    if len(terms) > MOST_GROUP_TERMS:
        raise DataError(
            f"{count(len(terms), 'effect')} vary by {name!r}; the limit is {MOST_GROUP_TERMS}. "
            f"For a factor with many levels, write (1 | {name}) + (1 | {name}:factor)."
        )
    # A row with no group needs none of the columns that vary by group.
    by_row = np.column_stack(slopes)
    by_row[(codes < 0)[:, None] & np.isnan(by_row)] = 0
    return Grouping(name, group["levels"], codes, terms, by_row, blocks, prefix=prefix)
