"""Which of a predictor's columns have levels, and what those are called."""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import design
from ecobayes.formula.expressions import is_factor, uses
from ecobayes.terms.term import rounded


def levelled(table: pd.DataFrame, labelled: Collection[str] = ()) -> list[str]:
    """The columns that are factors, or have only two values."""
    return [
        str(name)
        for name, column in table.items()
        if is_factor(column) or name in labelled or column.nunique() <= 2
    ]


def labelled(coding: design.Coding) -> list[str]:
    """The columns inside factor()."""
    return [name for atom in coding["factors"] for name, use in uses(atom) if use == "factor"]


def cut(table: pd.DataFrame, coding: design.Coding) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Make levels of the numbers that the formula only cuts into classes, as I(year > 2005) does.

    Each class takes its lowest value. Also returns, by column, the name of each such value.
    """
    slopes = [t for g in coding["groups"] for block in g["blocks"] for t in block["terms"]]
    atoms = design.coded_atoms([*coding["terms"], *slopes])
    smooth = design.needed({**coding, "terms": []}, table.columns)  # or an offset
    settled, names = [*levelled(table, labelled(coding)), *smooth], {}
    for name in table.columns.difference(settled):
        reading = [atom for atom in atoms if design.names_in([atom], [name])]
        if design.names_in(reading, table.columns) != [name]:
            continue
        coded = design.columns([[[atom, False]] for atom in reading], table, coding)
        if all(np.isin(column, (0, 1)).all() for column in coded.values()):
            classes = table[name].groupby(list(coded.values()))
            ends = classes.agg(["min", "max"]).map(partial(rounded, like=np.ptp(table[name])))
            spans = [
                " to ".join(f"{end:.10g}" for end in dict.fromkeys(e)) for e in ends.to_numpy()
            ]
            names[name] = dict(zip(classes.min(), spans, strict=True))
            table = table.assign(**{name: classes.transform("min")})
    return table, names
