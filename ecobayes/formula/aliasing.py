"""Columns that repeat earlier ones, as empty cells and nested factors give. lme4 drops them too."""

from collections.abc import Collection, Mapping
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from ecobayes.maths import Array
from ecobayes.messages import Note, count, listing

TOLERANCE = 1e-7


class Alias(TypedDict):
    """At the fitted rows, the column is this weighted sum of kept ones, to within `error`."""

    weights: dict[str, float]
    error: float


def find(columns: Mapping[str, Array], of_factors: Collection[str]) -> dict[str, Alias]:
    """The columns to drop. Numbers that repeat only numbers stay, to be refused as a mistake."""
    names, matrix = list(columns), np.column_stack(list(columns.values()))
    lengths = np.linalg.norm(matrix, axis=0)
    lengths[lengths == 0] = 1
    # The triangle has the columns' angles, in as many rows as there are columns.
    triangle = np.linalg.qr(matrix / lengths, mode="r")
    kept: list[int] = []
    basis, aliases = np.empty((len(triangle), 0)), {}
    for j, column in enumerate(triangle.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)  # once more, for the rounding errors
        if (size := np.linalg.norm(rest)) > TOLERANCE / 1000:
            kept.append(j)
            basis = np.column_stack([basis, rest / size])
            continue
        shares = np.linalg.solve(basis.T @ triangle[:, kept], basis.T @ column)
        used = {i: w for i, w in zip(kept, shares, strict=True) if abs(w) > TOLERANCE}
        if any(names[i] in of_factors for i in [j, *used]):
            weights = {names[i]: float(w * lengths[j] / lengths[i]) for i, w in used.items()}
            error = np.abs(_gap(columns, names[j], weights)).max()
            margin = TOLERANCE * np.abs(matrix[:, j]).max()
            aliases[names[j]] = Alias(weights=weights, error=float(2 * error + margin))
    return aliases


def _gap(columns: Mapping[str, Array], name: str, weights: Mapping[str, float]) -> Array:
    return columns[name] - sum(weight * columns[other] for other, weight in weights.items())


def unknowable(columns: Mapping[str, Array], aliases: Mapping[str, Alias]) -> NDArray[np.bool_]:
    """The rows whose mean would depend on a dropped coefficient."""
    found = np.zeros(len(next(iter(columns.values()))), bool)
    for name, alias in aliases.items():
        found |= np.abs(_gap(columns, name, alias["weights"])) > alias["error"]
    return found


def entangled(aliases: Mapping[str, Alias]) -> list[str]:
    """The kept coefficients that take in the effect of a dropped one."""
    return list(dict.fromkeys(name for alias in aliases.values() for name in alias["weights"]))


def notes(aliases: Mapping[str, Alias]) -> list[Note]:
    if not aliases:
        return []
    empty = [name for name, alias in aliases.items() if not alias["weights"]]
    repeats = [name for name in aliases if name not in empty]
    detail = f"Dropped {count(len(aliases), 'coefficient')} that the rows cannot estimate."
    if empty:
        detail += f" No row has the combination {listing(empty, 20)}."
    if repeats:
        detail += (
            f" The effect of {listing(repeats, 20)} cannot be told from that of "
            f"{listing(entangled(aliases))}, as when one factor is nested in another or a "
            "combination has no rows. Those estimates take it in, so do not read them alone; "
            "compare predictions, or make the nested factor a group."
        )
    return [Note("aliased", False, detail)]
