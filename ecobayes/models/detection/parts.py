"""A model's parts, such as occupancy and detection. Each is a formula with rows of its own."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.formula import design, reading
from ecobayes.formula.expressions import uses
from ecobayes.formula.syntax import Formula
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note
from ecobayes.models.detection.records import DetectionModel
from ecobayes.priors import Prior, resolve
from ecobayes.terms import identifiability
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import rounded

# A wide prior on the logit scale piles up at probabilities of 0 and 1, where the likelihood of a
# hidden presence is flat. This intercept is close to uniform on the probability.
INTERCEPT_SD = 1.75
TWO_LEVELS_SD, MORE_LEVELS_SD = 2.0, 1.5
SCALE = 0.8  # gives a coefficient an SD of 2 for each SD of its predictor


@dataclass(frozen=True)
class Part:
    """As a builder learns it."""

    data: xr.Dataset
    spec: dict[str, Any]
    predictor: Predictor
    notes: list[Note]


def response(formula: Formula) -> str:
    """The name on the left, if there is one."""
    if re.match(r"[\w.]+\(.*\)$", formula.response):
        raise ValueError(
            f"The formula's left side cannot be {formula.response!r}. Give a column's name, or the "
            "name that numbered columns share: 'y' for y1, y2. Any count above 0 is a detection."
        )
    return design.title(formula.response)


def names(formulas: Iterable[Formula]) -> list[str]:
    """The columns that the formulas' right sides read, as they spell them."""
    atoms = [atom for formula in formulas for kind in design.atoms(formula) for atom in kind]
    return list(dict.fromkeys(name for atom in atoms for name, _ in uses(atom)))


def learn(
    name: str,
    formula: Formula,
    written: str,
    cleaned: pd.DataFrame,
    reader: Mapping[str, Any],
    places: Array,
    also: Iterable[str] = (),
) -> Part:
    """`cleaned` and `reader` are from `reading.clean`, with only the part's complete rows.

    `places` are those rows' flat places in the grid of units, times and any visits.
    """
    used = [c for c in dict.fromkeys([*names([formula]), *also]) if c in cleaned]
    table = reading.complete(cleaned[used].reset_index(drop=True))[0]
    try:
        coding = design.learn(formula, table, reader["logical"], reader["dates"])
        predictor = design.predictor(table, coding, name)
        identifiability.refuse_undetermined(predictor)
        for grouping in predictor.groupings:
            if len(grouping.levels) == len(table):
                raise DataError(
                    f"Each level of {grouping.name!r} has one yes or no, which cannot show how the "
                    "levels differ. Leave its term out."
                )
    except DataError as error:
        raise DataError(f"In the formula for {name}: {error}") from None
    data, levels = reading.pack(table, dim=f"{name}_row")
    data = data.drop_vars(f"{name}_row_label").assign({f"{name}_place": (f"{name}_row", places)})
    spec = {**reader, "sources": {column: reader["sources"][column] for column in used}}
    right = " ".join(written.rpartition("~")[2].split())
    spec |= {"levels": levels, "coding": coding, "formula": right}
    notes = design.notes(table, coding) + identifiability.few_groups(predictor.groupings)
    notes = [replace(note, detail=f"For {name}: {note.detail}") for note in notes]
    return Part(data, spec, predictor, notes)


def priors(model: DetectionModel, given: Mapping[str, Any] | None) -> dict[str, Prior]:
    defaults, may_vanish = dict[str, Prior](), []
    for part, predictor in model.predictors.items():
        # Survival is near uniform over a usual interval, whatever the unit of time.
        logarithm = np.log([0.16, 0.84]) / np.median(model.spans(part))
        low, high = logarithm - np.log(-np.expm1(logarithm))
        stretch = max(1.0, round((high - low) / (2 * INTERCEPT_SD), 1))
        defaults |= predictor.default_priors(0.0, SCALE * stretch)
        defaults |= _for_levels(predictor, stretch)
        if predictor.fixed.has_intercept:
            centre = round(float(low + high) / 2, 1) + 0.0
            defaults[predictor.names[0]] = Prior("normal", (centre, INTERCEPT_SD * stretch))
        for grouping in predictor.groupings:
            if grouping.name == "species":  # they differ more than the groups of one species do
                defaults |= grouping.default_priors(0.0, 2 * SCALE * stretch)
        # These would otherwise run far along a ridge, on which the likelihood is level.
        ridge = [name for name in predictor.names if name in model.confounded]
        defaults |= dict.fromkeys(ridge, Prior("normal", (0.0, stretch)))
        may_vanish += predictor.may_vanish
    return resolve(defaults, given, may_vanish)


def _for_levels(predictor: Predictor, stretch: float) -> dict[str, Prior]:
    """Priors for the steps between levels, which the other levels must not widen.

    A number that it interacts with still does, since the step is then at that number's zero.
    """
    steps = np.isin(predictor.design, (0, 1)).all(axis=0)
    numbers = np.column_stack([np.ones(len(predictor.offset)), predictor.design[:, ~steps]])
    basis, found = np.linalg.qr(numbers)[0], {}
    factors = Counter(re.sub(r"\[.*?\]", "", name) for name in predictor.names)
    for j in np.flatnonzero(steps & (np.ptp(predictor.design, axis=0) > 0)).tolist():
        name, column = predictor.names[j], predictor.design[:, j]
        inflation = column.std() / max(
            (column - basis @ (basis.T @ column)).std(), 1e-6 * column.std()
        )
        sd = TWO_LEVELS_SD if factors[re.sub(r"\[.*?\]", "", name)] == 1 else MORE_LEVELS_SD
        found[name] = Prior("normal", (0.0, rounded(sd * stretch * inflation)))
    return found


def differ(outcome: Array, kept: Array) -> bool:
    """Whether an outcome is clearly more, or less, common in the rows that are left out."""
    gap = outcome[kept].mean() - outcome[~kept].mean()
    return bool(abs(gap) > 3 * outcome.std() * (1 / kept.sum() + 1 / (~kept).sum()) ** 0.5)
