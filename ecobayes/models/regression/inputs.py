"""Read and check a regression's table."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.families.response import Response
from ecobayes.formula import design
from ecobayes.formula.expressions import CONSTANTS, is_factor, uses
from ecobayes.formula.syntax import Formula
from ecobayes.messages import DataError, Note, count
from ecobayes.names import INTERCEPT
from ecobayes.tables import covariates, values
from ecobayes.tables.columns import has, named_column
from ecobayes.tables.missing import NEGATIVE_CODES
from ecobayes.terms.predictor import Predictor


def distribution(family: str) -> str:
    """The family's key in FAMILIES."""
    return "binomial" if family == "bernoulli" else family


def read(
    table: pd.DataFrame, formula: Formula, known: Mapping[str, str]
) -> tuple[pd.DataFrame, dict[str, str], list[Note]]:
    """The complete rows, cleaned and named as the formula spells them; and each one's column.

    `known` has the atoms for trials or se.
    """
    predictors, groups = design.atoms(formula)
    wanted = [use for atom in [formula.response, *predictors] for use in uses(atom)]
    wanted += [use for atom in known.values() for use in uses(atom)]
    wanted += [use for atom in groups for use in uses(atom, as_label=True)]
    cleaned, sources = {}, {}
    for name in dict.fromkeys(name for name, _ in wanted):
        if name in CONSTANTS and name not in table.columns:
            continue
        sources[name] = named_column(table, name, "the formula")
        column = table[sources[name]]
        if (name, False) not in wanted:
            cleaned[name] = values.labels(column)
        elif _holds_dates(column):
            raise DataError(
                f"Column {sources[name]!r} holds dates. Make a number from them, such as the year "
                f"or the day of the year, or write factor({name}) for one effect for each date."
            )
        else:
            cleaned[name] = covariates.read(column)
    complete, notes = values.complete_rows(pd.DataFrame(cleaned))
    for name in filter(lambda name: is_factor(complete[name]), complete):
        complete[name] = complete[name].cat.remove_unused_categories()
    return complete, sources, notes


def _holds_dates(column: pd.Series) -> bool:
    """Stricter than `is_dates`, since a factor's levels may be 'Mar2' or '1-2-3'."""
    if pd.api.types.is_numeric_dtype(column) or is_factor(column):
        return False
    written = values.text(column.dropna().head(100)).dropna()
    return bool(written.str.match(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}$").mean() > 0.5)


def pack(table: pd.DataFrame) -> tuple[xr.Dataset, dict[str, Any]]:
    """A cleaned table as numbered numeric arrays, and the levels of its labelled columns."""
    arrays, levels = values.pack(table, "column")
    if pd.api.types.is_integer_dtype(table.index):
        arrays["row_label"] = table.index.to_numpy(np.int64)
    return xr.Dataset({name: ("row", array) for name, array in arrays.items()}), levels


def unpack(data: xr.Dataset, spec: Mapping[str, Any]) -> pd.DataFrame:
    table = values.unpack(data, "column", spec["sources"], spec["levels"])
    return pd.DataFrame(table, index=data["row_label"].values if "row_label" in data else None)


def read_new(table: pd.DataFrame, spec: Mapping[str, Any], needed: Collection[str]) -> pd.DataFrame:
    """Rows to predict, read as the fitted ones were. Only the `needed` columns must be there."""
    cleaned = {}
    for name, source in spec["sources"].items():
        if name in needed or has(table, source):
            column = table[named_column(table, source, "the prediction")]
        else:
            column = pd.Series(np.nan, index=table.index)
        if name in spec["levels"]:
            cleaned[name] = _spelt_as(column, spec["levels"][name])
        else:
            cleaned[name] = values.numbers(column, codes=NEGATIVE_CODES)
    return pd.DataFrame(cleaned)


def _spelt_as(column: pd.Series, levels: list[values.Label]) -> pd.Series:
    codes, new = values.look_up(column, levels)
    labels = pd.Categorical.from_codes(codes, pd.Index([*levels, *new], dtype=object))
    return pd.Series(labels, index=column.index)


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
        y = y.cat.codes.astype(float).rename(atom)
    y = values.numbers(y.rename(design.title(atom)), codes=())

    if support in ("counts", "successes"):
        y = values.counts(y, codes=())
    if support == "successes":
        if "trials" not in known or family == "bernoulli":
            cause = "but without trials the response is 0 or 1. For counts, use family='binomial' "
            values.refuse(y, y > 1, cause + "with trials= or cbind(successes, failures).")
        known["trials"] = trials = values.counts(known.get("trials", 0 * y + 1), codes=())
        values.refuse(y, y > trials, f"which is more than the trials in {trials.name!r}.")
    elif support == "positive":
        values.refuse(y, y <= 0, f"but a {family} response is above zero.")
    elif support == "proportion":
        cause = "but a beta response lies strictly between 0 and 1. Divide percentages by 100; "
        values.refuse(y, (y <= 0) | (y >= 1), cause + "for counts, use family='beta_binomial'.")
    if "se" in known:
        values.refuse(known["se"], known["se"] <= 0, "but a standard error is above zero.")
    arrays = {name: column.to_numpy() for name, column in known.items()}
    return Response(distribution(family), spec["link"], y.to_numpy(), arrays)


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
    for column, label in zip(matrix.T, names, strict=True):
        if ":" in label and not column.any():
            raise DataError(
                f"No row has the combination {label!r}, so its effect cannot be estimated. Drop "
                "the interaction, or join the factors into one column."
            )
    if names[0] == INTERCEPT:
        covariates.refuse_collinear(matrix[:, 1:], names[1:])
    else:  # mirrored rows have no mean to take away
        covariates.refuse_collinear(np.vstack([matrix, -matrix]), names)
    if has_noise and response.link == "identity":
        left = y - predictor.offset
        left = left - left.mean() * (names[0] == INTERCEPT)
        basis = np.linalg.qr(matrix)[0]
        if np.linalg.norm(left - basis @ (basis.T @ left)) <= 1e-10 * np.linalg.norm(left):
            raise DataError(
                f"The predictors give {name!r} exactly, with no noise. Is one made from it?"
            )
    for grouping in predictor.groupings:
        if len(grouping.levels) < 2:
            raise DataError(f"Group {grouping.name!r} has one level. Leave its term out.")
        single = family.support == "successes" and trials.max() == 1
        if len(grouping.levels) == len(y) and (has_noise or single):
            raise DataError(
                f"Group {grouping.name!r} has one row for each level, so its effects cannot be "
                "told from noise. Leave its term out."
            )
        own = grouping.values
        covariates.refuse_collinear(np.vstack([own, -own]), grouping.named("effect"))
    if response.family_name == "beta_binomial" and trials.max() == 1:
        raise DataError(f"{name!r} is only 0 or 1, which shows no overdispersion. Use 'bernoulli'.")
    others = [*family.parameters, *(n for g in predictor.groupings for n in g.named("sd"))]
    repeated = [label for label in names if names.count(label) > 1]
    covariates.refuse_reserved(names, [*others, *repeated])
