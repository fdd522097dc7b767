"""The values of a formula's atoms, checked."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula.expressions import as_factor, evaluate, is_factor, uses
from ecobayes.formula.tokens import title
from ecobayes.maths import Array
from ecobayes.messages import DataError
from ecobayes.tables import values

type Coding = Mapping[str, Any]


def names_in(atoms: Iterable[str], among: Collection[str]) -> list[str]:
    """The columns that the atoms read."""
    return list(dict.fromkeys(name for atom in atoms for name, _ in uses(atom) if name in among))


def checked(atom: str, table: pd.DataFrame, frozen: list[Any], learn: bool = False) -> Any:
    """`evaluate`, refusing a row whose values are there but give no number, such as log(0)."""
    value = evaluate(atom, table, frozen, learn)
    names = names_in([atom], table.columns)
    if not names:
        raise ValueError(f"{atom!r} in the formula uses no column.")
    if not is_factor(value):
        finite = np.isfinite(pd.DataFrame(value)).all(axis=1)
        broken = ~finite & table[names].notna().all(axis=1)
        if broken.any():
            first = table.loc[broken, names].iloc[0]
            held = " and ".join(f"{name!r} is {cell}" for name, cell in first.items())
            exposure = "An exposure must be above zero. " if atom.startswith("offset") else ""
            raise DataError(
                f"{title(atom)} is not a finite number in {values.rows(broken)}, where {held}. "
                f"{exposure}Correct those rows or leave them out."
            )
    return value


def group_labels(parts: Sequence[Any]) -> pd.Series:
    """One label for each combination of the parts, such as 'north:3'."""
    if any(isinstance(part, pd.DataFrame) for part in parts):
        raise ValueError("A group, after the bar, is a column of labels.")
    labelled = list(map(as_factor, parts))
    if len(labelled) == 1:
        return labelled[0]
    codes = np.column_stack([part.cat.codes for part in labelled])
    seen, position = np.unique(codes, axis=0, return_inverse=True)
    spelt = [
        [repr(level) if ":" in str(level) else str(level) for level in part.cat.categories]
        for part in labelled
    ]
    joined = [
        None if -1 in row else ":".join(words[code] for words, code in zip(spelt, row, strict=True))
        for row in seen.tolist()
    ]
    column = pd.Categorical(joined, [label for label in joined if label])[position]
    return pd.Series(column, index=parts[0].index, name=":".join(str(p.name) for p in parts))


def as_number(atom: str) -> str:
    """The atom, with any dates as days."""
    return f"as.numeric({atom})"


def axis(atom: str, table: pd.DataFrame, coding: Coding) -> Array:
    """The values of a smooth's predictor, or of a series' times."""
    return checked(as_number(atom), table, coding["frozen"][as_number(atom)]).to_numpy()


def labels(atoms: Sequence[str], table: pd.DataFrame, coding: Coding) -> pd.Series:
    return group_labels([evaluate(atom, table, coding["frozen"][atom]) for atom in atoms])
