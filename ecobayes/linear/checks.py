"""Whether a model with a linear predictor suits its data, and whether they can answer it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ecobayes.linear.predictor import INTERCEPT, Draws, Grouping, Predictor, Response
from ecobayes.linear.results import lookup
from ecobayes.maths import Array
from ecobayes.messages import Note, count, listing
from ecobayes.priors import Prior
from ecobayes.results.summaries import pooled

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

FEW_GROUPS = 5
MOST_INFLATION = 20
SCREENED_ROWS = 2000
REPLICATED_VALUES = 2_000_000
TAIL = 0.01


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


def uninformed(names: Sequence[str], priors: Mapping[str, Prior], fit: "Fit") -> list[Note]:
    """Whether the data narrowed each coefficient's default prior."""
    weak = [
        name
        for name in names
        if name != INTERCEPT
        and not priors[name].user
        and pooled(fit, name).std() > 0.4 * priors[name].arguments[1]
    ]
    if not weak:
        return []
    detail = f"The data say little about {listing(weak)}: the interval depends on the prior."
    return [Note("information", False, detail)]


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


def replicate(predictor: Predictor, response: Response, fit: "Fit") -> tuple[Array, Array, Array]:
    """By (sample, row): the standardised residuals of the data and of tables simulated from the
    fit, and those tables."""
    some = lookup(fit, int(np.clip(REPLICATED_VALUES // len(response.y), 20, 500)))
    family, rng = response.family, fit.rng()
    draws = Draws(predictor, response, some, rng)
    eta, arguments = draws.eta(), draws.arguments()
    simulated = family.draw(rng, eta, **arguments)
    with np.errstate(all="ignore"):  # a row with no trials has no information
        sd = np.sqrt(family.information(eta, **arguments))
        seen, expected = (
            np.nan_to_num(family.score(y, eta, **arguments) / sd, posinf=0, neginf=0)
            for y in (response.y, simulated)
        )
    return seen, expected, simulated


def dispersion(seen: Array, expected: Array, advice: str) -> Note:
    """Whether the data's residuals are as large as the simulated ones."""
    seen, expected = (seen**2).sum(axis=1), (expected**2).sum(axis=1)
    ratio = np.median(seen) / np.median(expected)
    detail = f"The data vary {ratio:.2f} times as much as the model expects"
    if ratio > 1.1 and (expected >= seen).mean() < 2 * TAIL:
        detail = f"Overdispersion. {detail}, so its intervals are too narrow. {advice}"
        return Note("overdispersion", False, detail)
    if ratio < 0.8 and (expected <= seen).mean() < TAIL:
        return Note("overdispersion", False, f"Underdispersion. {detail}.")
    return Note("overdispersion", True, f"{detail}.")
