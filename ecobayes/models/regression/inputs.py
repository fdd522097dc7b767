"""Read and check a regression's table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.families.response import Response
from ecobayes.formula import design
from ecobayes.formula.expressions import is_factor
from ecobayes.formula.syntax import Formula
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count
from ecobayes.names import INTERCEPT
from ecobayes.tables import covariates, proportions, values
from ecobayes.terms import identifiability
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor

SCREENED_ROWS = 5000


def distribution(family: str) -> str:
    """The family's key in FAMILIES."""
    return "binomial" if family == "bernoulli" else family


def success(outcome: pd.Series, spec: Mapping[str, Any]) -> values.Label:
    """Which of a response's two labels counts as 1."""
    levels = values.encode(outcome)[1]
    # Only a fit of format 1 lacks "dates". Its columns keep their order, but ifelse() sorts anew.
    by_code_point = "dates" not in spec and spec["response"].startswith("ifelse")
    return max(levels, key=str) if by_code_point else levels[-1]


def response(table: pd.DataFrame, spec: Mapping[str, Any], learn: bool = False) -> Response:
    """The response at the fitted rows, refused if its family cannot give it."""
    atom, family = spec["response"], spec["family"]
    support = FAMILIES[distribution(family)].support
    y = design.checked(atom, table, spec["frozen_response"], learn)
    known = {name: design.checked(a, table, []) for name, a in spec["known"].items()}
    known = {k: values.numbers(v.rename(design.title(v.name)), codes=()) for k, v in known.items()}
    if isinstance(y, pd.DataFrame):
        if not atom.startswith("cbind") or support != "successes" or known:
            raise ValueError(
                "A response of two columns is cbind(successes, failures), with family='binomial' "
                "or 'beta_binomial' and no trials=."
            )
        if (over := y[2] < 0).any():
            raise DataError(
                f"{atom} has negative failures in {values.rows(over)}: there cannot be more "
                "successes than trials."
            )
        y, known = y[1].rename(atom), {"trials": (y[1] + y[2]).rename(atom)}
    elif is_factor(y) and support == "successes" and not known and y.nunique() == 2:
        y = (y == success(y, spec)).astype(float).rename(atom)
    y = values.numbers(y.rename(design.title(atom)), codes=())

    if "trials" in spec["known"]:
        y = proportions.successes(y, values.counts(known["trials"], codes=()))
    elif support == "successes" and not known and proportions.are_shares(y):
        cause = "a proportion. Give its trials with trials=, or use family='beta' if it has none."
        values.refuse(y, y % 1 > 0, cause)
    if support in ("counts", "successes"):
        y = values.counts(y, codes=())
    if support == "successes":
        if "trials" not in known or family == "bernoulli":
            cause = "but without trials the response is 0 or 1. For counts, use family='binomial' "
            values.refuse(y, y > 1, cause + "with trials= or cbind(successes, failures).")
        known["trials"] = trials = values.counts(known.get("trials", 0 * y + 1), codes=())
        values.refuse(y, y > trials, f"which is more than the trials in {trials.name!r}.")
    elif support == "positive":
        values.refuse(y, y < 0, f"but a {family} response is above zero.")
        advice = f"For amounts with zeros, use family='hurdle_{family}'."
        values.refuse(y, y == 0, f"but a {family} response is above zero. {advice}")
    elif support == "non-negative":
        values.refuse(y, y < 0, f"but a {family} response is zero or more.")
        _refuse_few_amounts(y, y > 0, "above zero")
    elif support == "closed proportion":
        cause = "but an ordered_beta response lies from 0 to 1. Divide percentages by 100."
        values.refuse(y, (y < 0) | (y > 1), cause)
        _refuse_few_amounts(y, y % 1 > 0, "between 0 and 1")
    elif support == "proportion":
        cause = "but a beta response lies strictly between 0 and 1. Divide percentages by 100; "
        advice = "for exact 0s and 1s, use family='ordered_beta'; for counts, 'beta_binomial'."
        values.refuse(y, (y <= 0) | (y >= 1), cause + advice)
    if "se" in known:
        values.refuse(known["se"], known["se"] <= 0, "but a standard error is above zero.")
    arrays = {name: column.to_numpy() for name, column in known.items()}
    return Response(distribution(family), spec["link"], y.to_numpy(), arrays)


def _refuse_few_amounts(y: pd.Series, measured: pd.Series, where: str) -> None:
    if (distinct := y[measured].nunique()) < 2:
        raise DataError(
            f"The response {y.name!r} has {count(distinct, 'distinct value')} {where}, too few to "
            "show a spread. For presence and absence, use family='bernoulli'."
        )


def refuse_others(
    predictors: Mapping[str, Predictor], formulas: Mapping[str, Formula], table: pd.DataFrame
) -> None:
    """Refuse other formulas that the rows cannot determine, and a name for two parameters."""
    response = design.names_in([formulas["mean"].response], table.columns)
    for argument, predictor in predictors.items():
        if argument == "mean":
            continue
        identifiability.refuse_undetermined(predictor)
        used = design.names_in(design.atoms(formulas[argument])[0], response)
        if len(response) == 1 and used:
            raise DataError(f"{argument}= cannot depend on the response, {used[0]!r}.")
    names = [name for predictor in predictors.values() for name in predictor.parameters]
    covariates.refuse_reserved(names, [name for name in names if names.count(name) > 1])


def refuse_unanswerable(predictor: Predictor, response: Response, name: str) -> None:
    """Refuse a model that these rows cannot determine."""
    names, y, family = predictor.names, response.y, response.family
    trials = response.known.get("trials", np.ones(len(y)))
    matrix, shares = predictor.design[trials > 0], y[trials > 0] / trials[trials > 0]
    has_noise = family.support not in ("counts", "successes") and "se" not in response.known
    if len(matrix) < len(names) + has_noise:
        raise DataError(
            f"Too few rows ({len(matrix)}) to estimate {count(len(names), 'coefficient')}"
            f"{' and the noise' if has_noise else ''}."
        )
    at_limit = shares[0] == 0 or (family.support == "successes" and shares[0] == 1)
    if np.ptp(shares) == 0 and (has_noise or at_limit):
        raise DataError(f"The response {name!r} has one value, so there is nothing to explain.")
    identifiability.refuse_undetermined(predictor.take(trials > 0))
    if has_noise and response.link == "identity":
        left = y - predictor.offset
        left = left - left.mean() * (names[0] == INTERCEPT)
        basis = np.linalg.qr(matrix)[0]
        if np.linalg.norm(left - basis @ (basis.T @ left)) <= 1e-10 * np.linalg.norm(left):
            raise DataError(
                f"The predictors give {name!r} exactly, with no noise. Is one made from it?"
            )
    for grouping in predictor.groupings:
        single = family.support == "successes" and trials.max() == 1
        if len(grouping.levels) == len(y) and (has_noise or single):
            raise DataError(
                f"Group {grouping.name!r} has one row for each level, so its effects cannot be "
                "told from noise. Leave its term out."
            )
        if has_noise and _fixed_within(y, grouping):
            raise DataError(
                f"The response {name!r} does not vary within any level of {grouping.name!r}, so "
                "its rows are copies of one measurement. Keep one row for each level, and leave "
                "that group's term out."
            )
        if has_noise and response.link == "identity":
            _refuse_exact_within(predictor, y, grouping, name)
    if response.family_name == "beta_binomial" and trials.max() == 1:
        raise DataError(f"{name!r} is only 0 or 1, which shows no overdispersion. Use 'bernoulli'.")
    covariates.refuse_reserved(names, family.parameters)


def _fixed_within(y: Array, grouping: Grouping) -> bool:
    by_level = pd.Series(y).groupby(grouping.codes)
    return bool((by_level.max() - by_level.min()).max() <= 1e-10 * np.ptp(y))


def _refuse_exact_within(predictor: Predictor, y: Array, grouping: Grouping, name: str) -> None:
    """Refuse a response that leaves no noise once the predictors and this group are allowed for."""
    # If the rows of the first levels hold noise, so do all of them.
    rows = np.argsort(grouping.codes, kind="stable")[:SCREENED_ROWS]
    for some in (rows, slice(None)):
        both = pd.DataFrame(np.column_stack([(y - predictor.offset)[some], predictor.design[some]]))
        by_level = both.groupby(grouping.codes[some])
        within = (both - by_level.transform("mean")).to_numpy()
        weights, _, rank, _ = np.linalg.lstsq(within[:, 1:], within[:, 0])
        if np.std(within[:, 0] - within[:, 1:] @ weights) > 1e-10 * np.std(y):
            return
    if len(y) > by_level.ngroups + rank:
        raise DataError(
            f"The predictors and {grouping.name!r} give {name!r} exactly, with no noise. Is it "
            "made from them?"
        )


def notes(
    table: pd.DataFrame, spec: Mapping[str, Any], predictor: Predictor, response: Response
) -> list[Note]:
    """On a response given as proportions, and on counts that are copied down a group's rows."""
    name, found = design.title(spec["response"]), []
    if "trials" in spec["known"]:
        given = design.checked(spec["response"], table, spec["frozen_response"])
        found += (
            [proportions.note(name)]
            if proportions.are_shares(values.numbers(given, codes=()))
            else []
        )
    for grouping in predictor.groupings:
        repeated = response.y[pd.Series(grouping.codes).duplicated().to_numpy()]
        if len(repeated) >= 10 and np.ptp(repeated) and _fixed_within(response.y, grouping):
            detail = (
                f"{name!r} does not vary within any level of {grouping.name!r}. If it was recorded "
                "once for each level, keep one row for each: the copies are not evidence."
            )
            found.append(Note("copied response", False, detail))
    return found
