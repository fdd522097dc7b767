"""Whether the model suits the data."""

from collections.abc import Collection

import numpy as np

from ecobayes.formula import design
from ecobayes.maths import Array
from ecobayes.messages import Note, count
from ecobayes.models.regression import remarks
from ecobayes.models.regression.records import Records
from ecobayes.results.checks import TAIL, overdispersion
from ecobayes.results.fit import Fit
from ecobayes.terms.identifiability import near_collinearity
from ecobayes.terms.predictor import Predictor

MORE_SPREAD = {
    "poisson": "Try family='negative_binomial'.",
    "zero_inflated_poisson": "Try family='zero_inflated_negative_binomial'.",
    "binomial": "Try family='beta_binomial'.",
}
MORE_ZEROS = {
    "poisson": "Try family='negative_binomial' or 'zero_inflated_poisson'.",
    "negative_binomial": "Try family='zero_inflated_negative_binomial'.",
    "binomial": "Try family='beta_binomial'.",
}


def collinearity(predictor: Predictor, coding: design.Coding, names: Collection[str]) -> list[Note]:
    """Among numeric main effects. Powers of one column are meant to go together."""
    columns = dict(zip(predictor.names, predictor.design.T, strict=True))
    atoms = [atom for atom in design.coded_atoms(coding["terms"]) if design.title(atom) in columns]
    one_each = {
        frozenset(design.names_in([atom], names)): design.title(atom) for atom in atoms[::-1]
    }
    varying = [name for name in columns if name in one_each.values() and np.ptp(columns[name])]
    return near_collinearity({name: columns[name] for name in varying})


def posterior_predictive(model: Records, fit: Fit) -> list[Note]:
    """Compare the data with tables simulated from the fit."""
    response, name = model.response, model.response.family_name
    normal = name in ("gaussian", "lognormal")
    seen, expected, simulated = model.replicate(fit)
    notes = remarks.remarks(model, fit, seen, expected, simulated)
    if normal:
        # A wrong family explains its own outliers.
        suited = all(note.ok for note in notes if note.check == "family")
        return notes + [_outliers(model, seen, expected)] * suited
    if not (response.family.counts or np.max(response.known.get("trials", 0)) > 1):
        return notes
    advice = MORE_SPREAD.get(name, "Look for outliers, or a missing predictor or group.")
    zeros = _zeros(name, int((response.y == 0).sum()), (simulated == 0).sum(axis=1))
    return [*notes, overdispersion(seen, expected, advice), zeros]


def _zeros(family: str, seen: int, expected: Array) -> Note:
    lower, upper = np.quantile(expected, [0.025, 0.975])
    detail = f"The data hold {count(seen, 'zero')}; the model expects {lower:,.0f} to {upper:,.0f}."
    if seen > 1.05 * expected.mean() and (expected >= seen).mean() < TAIL:
        return Note("excess zeros", False, f"Excess zeros. {detail} {MORE_ZEROS.get(family, '')}")
    return Note("excess zeros", True, detail)


def _outliers(model: Records, seen: Array, expected: Array) -> Note:
    residuals = np.abs(seen.mean(axis=0))
    row = model.table.index[residuals.argmax()]
    detail = f"The farthest value, in row {row}, is {residuals.max():.1f} SDs from the model."
    if (np.abs(expected).max(axis=1) >= np.abs(seen).max(axis=1)).mean() < TAIL:
        return Note("outliers", False, f"{detail} Check it, or try family='student_t'.")
    return Note("outliers", True, detail)
