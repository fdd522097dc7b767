"""Let every coefficient vary by species."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import design
from ecobayes.maths import Array
from ecobayes.messages import DataError
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor

SPECIES = "species"
MOST_VARYING = 30
NEAR = 0.01


def learn(rows: pd.DataFrame, coding: design.Coding, traits: Collection[str]) -> dict[str, Any]:
    """The coefficients that vary, and the basis in which species' departures are independent.

    Independent departures in an intercept and a slope would tie the model to where the predictor's
    zero happens to be. So the basis is the one that centred predictors would have: x - mean for x,
    and its square for x². That is each column less its fit by the simpler ones, near the means.
    """
    keys = design.coefficients(rows, coding)
    reads = [set(design.names_in([atom for atom, _ in key], rows.columns)) for key in keys]
    varying = [j for j, names in enumerate(reads) if names.isdisjoint(traits)]
    if len(varying) > MOST_VARYING:
        raise DataError(
            f"{len(varying)} coefficients would vary by species; the limit is {MOST_VARYING}. Use "
            "a factor with many levels as a group, as in (1 | observer)."
        )
    labelled = design.names_in(coding["factors"], rows.columns)
    numbers = rows.drop(columns=labelled).select_dtypes("number")
    near = rows.assign(**dict((numbers.mean() + NEAR * (numbers - numbers.mean())).items()))
    columns = design.columns(coding["terms"], near, coding)
    fixed, basis = np.column_stack([columns[key] for key in keys]), np.eye(len(keys))
    for j in varying:
        is_level = any(atom in coding["factors"] for atom, _ in keys[j])
        within = [
            i for i in range(j) if reads[i] < reads[j] or (reads[i] == reads[j] and not is_level)
        ]
        if within:
            lengths = np.linalg.norm(fixed[:, within], axis=0) + 1e-300
            basis[within, j] = (
                -np.linalg.lstsq(fixed[:, within] / lengths, fixed[:, j])[0] / lengths
            )
    return {"varying": varying, "basis": basis[:, varying].tolist()}


def with_species(
    predictor: Predictor, learnt: Mapping[str, Any], species: list[Any], codes: Array
) -> Predictor:
    prefix = predictor.fixed.prefix
    terms = [predictor.names[j].removeprefix(prefix) for j in learnt["varying"]]
    if not terms:
        return predictor
    values = predictor.design @ np.array(learnt["basis"])
    grouping = Grouping(SPECIES, species, codes, terms, values, range(len(terms)), prefix=prefix)
    return Predictor([*predictor.terms, grouping], predictor.offset)
