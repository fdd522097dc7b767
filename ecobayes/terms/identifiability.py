"""Whether the data can tell a predictor's parameters apart, judged before any fit."""

from collections.abc import Mapping, Sequence

import numpy as np

from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count, listing
from ecobayes.tables.covariates import refuse_collinear
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor

FEW_GROUPS = 5
MOST_INFLATION = 20
SCREENED_ROWS = 2000


def refuse_undetermined(predictor: Predictor) -> None:
    """Refuse collinear columns, and a group of one level."""
    matrix, names = predictor.design, predictor.names
    if predictor.fixed.has_intercept:
        refuse_collinear(matrix[:, 1:], names[1:])
    else:  # mirrored rows have no mean to take away
        refuse_collinear(np.vstack([matrix, -matrix]), names)
    for grouping in predictor.groupings:
        if len(grouping.levels) < 2:
            raise DataError(f"Group {grouping.name!r} has one level. Leave its term out.")
        refuse_collinear(np.vstack([grouping.values, -grouping.values]), grouping.named("effect"))


def few_groups(groupings: Sequence[Grouping]) -> list[Note]:
    return [
        Note(
            "few groups",
            False,
            f"{grouping.name!r} has only {count(len(grouping.levels), 'level')}, so its SD, and "
            "the uncertainty that it adds to the population's mean, rest largely on the prior.",
        )
        for grouping in groupings
        if len(grouping.levels) < FEW_GROUPS
    ]


def near_collinearity(columns: Mapping[str, Array]) -> list[Note]:
    """Point out predictors that the others almost determine."""
    if len(columns) < 2:
        return []
    inflation = np.diag(np.linalg.pinv(np.corrcoef(list(columns.values())), rcond=1e-15))
    tangled = [name for name, v in zip(columns, inflation, strict=True) if v > MOST_INFLATION]
    if not tangled:
        return []
    detail = (
        f"The other predictors almost determine {listing(tangled)} (variance inflation "
        f"{inflation.max():,.0f}), so the data can hardly tell their effects apart. Leave one out."
    )
    return [Note("collinearity", False, detail)]


def separation(predictor: Predictor, response: Response) -> list[Note]:
    """Point out coefficients that could grow for ever and only fit the data better."""
    if response.family.support not in ("counts", "successes"):
        return []
    trials = response.known.get("trials", np.full(len(response.y), np.inf))
    # Which way each row would be glad to be pushed; 0 for one that must stay where it is.
    sides = ((response.y == trials).astype(float) - (response.y == 0))[trials > 0]
    matrix = predictor.design[trials > 0]
    intercept = (matrix == 1).all(axis=0)
    if intercept.any():
        matrix = matrix - np.median(matrix, axis=0) * ~intercept
    matrix = matrix / np.abs(matrix).max(axis=0)
    # If some of the rows hold every coefficient in check, so do all of them.
    some = slice(None, None, -(-len(matrix) // SCREENED_ROWS))
    full_rank = np.linalg.matrix_rank(matrix[some]) == matrix.shape[1]
    if full_rank and not _escape(matrix[some], sides[some], sides[some] != 0).any():
        return []
    involved, left = np.zeros(len(intercept), bool), sides != 0
    for _ in predictor.names:
        direction = _escape(matrix, sides, left)
        pushed = left & (sides * (matrix @ direction) > 1e-7)
        if not pushed.any():
            break
        involved |= np.abs(direction) > 1e-7
        left &= ~pushed
    if not involved.any():
        return []
    names = [
        predictor.names[j] for j in np.flatnonzero(involved & ~intercept).tolist()
    ] or predictor.names[:1]
    detail = (
        f"Perfect separation: {listing(names)} can predict the response without error in "
        f"{count(((sides != 0) & ~left).sum(), 'row')}. The estimates are finite only because of "
        "the priors, so trust their direction and not their size."
    )
    return [Note("separation", False, detail)]


def _escape(matrix: Array, sides: Array, wanted: Array) -> Array:
    """The smallest change in the coefficients that helps the `wanted` rows and harms no row."""
    from scipy.optimize import LinearConstraint, milp

    rows = np.unique(np.column_stack([sides, matrix]), axis=0)
    side, signed = rows[:, 0], rows[:, 1:] * np.where(rows[:, :1] < 0, -1, 1)
    gain = (sides * wanted) @ matrix
    constraints = [
        LinearConstraint(np.hstack([signed, -signed]), 0, np.where(side == 0, 0, np.inf)),
        LinearConstraint(np.hstack([gain, -gain]), max(1, wanted.sum())),
    ]
    result = milp(np.ones(2 * len(gain)), constraints=constraints)
    return np.subtract(*result.x.reshape(2, -1)) if result.success else np.zeros(len(gain))
