"""A regression's predictions."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import design, reading
from ecobayes.maths import Array
from ecobayes.messages import DataError, warn
from ecobayes.models.regression import tables
from ecobayes.models.regression.records import Records
from ecobayes.results import predictive
from ecobayes.results.averaging import Averaged, AveragedPrediction, by_row
from ecobayes.results.fit import Fit
from ecobayes.results.prediction import Prediction
from ecobayes.results.summaries import lookup
from ecobayes.tables import values
from ecobayes.terms.predictor import Predictor


def predict(
    model: Records,
    fit: Fit,
    table: pd.DataFrame | None,
    prob: float,
    noise: bool,
    rng: np.random.Generator,
    groups: str,
    scale: str,
    draws: bool,
) -> Any:
    predictive.prediction_options(groups, scale, noise)
    rows = model.table if table is None else _new_rows(model, table, noise, groups)
    every, typical = lookup(fit), groups != "given"
    predictor, others, response = model.predictor, model.others, model.response
    if table is not None or typical:
        predictor = design.predictor(rows, model.spec["coding"], typical=typical)
        others = model.others_at(rows, typical)
    if table is not None:
        known = _known(model, rows) if noise else {}
        response = replace(response, y=np.zeros(len(rows)), known=known)
    plain = Prediction(predictor, response, every, rng, others)
    averaging = partial(_averaged, average=groups == "average", lookup=every, rng=rng)
    links = {name: "logit" if name == "zero_inflation" else "log" for name in others}
    prediction = AveragedPrediction(
        plain,
        averaging(model.predictor, predictor, response.link),
        {name: averaging(model.others[name], others[name], links[name]) for name in others},
    )
    unbounded = np.zeros(len(rows), bool)

    def block(some: slice) -> Array:
        if scale == "link":
            return plain.linear(some)
        if response.link == "inverse":
            unbounded[some] = (plain.linear(some) <= 0).any(axis=0)
        with np.errstate(invalid="ignore"):  # a missing predictor gives a missing prediction
            return prediction.observations(rng, some) if noise else prediction.expected(some)

    result = predictive.predicted(block, rows.index, len(plain), prob, draws, groups)
    if unbounded.any():
        warn(
            "With link='inverse', the fit puts no upper limit on the mean of "
            f"{values.rows(pd.Series(unbounded, rows.index))}, so some of the prediction is "
            "missing. link='log' always gives a mean."
        )
    return result


def _new_rows(model: Records, table: pd.DataFrame, noise: bool, groups: str) -> pd.DataFrame:
    needed = model.needed(noise)
    if groups == "average":  # slopes that vary by group matter even if they are zero on average
        needed = [*needed, *tables.of_mean(model).table.columns]
    rows = reading.read_new(table, model.spec, needed)
    codings = model.codings.values()
    design.warn_beyond(rows, *(c if groups == "given" else {**c, "fields": []} for c in codings))
    for coding in codings:
        if (unknowable := design.unknowable(rows, coding)).any():
            warn(
                f"The prediction is missing for {values.rows(unknowable)}: no fitted row has that "
                "combination of the predictors, so the model cannot estimate it."
            )
    return rows


def _averaged(
    fitted: Predictor, new: Predictor, link: str, average: bool, **draws: Any
) -> Averaged:
    """Over every random term if asked; or else over any effect for each row that is not given."""
    if average:
        return Averaged(fitted.random, new.random, np.ones(len(new.offset), bool), link, **draws)
    noise = by_row(fitted)
    terms = [g for g in new.groupings if g.name in [each.name for each in noise]]
    where = terms[0].codes < 0 if terms else np.ones(len(new.offset), bool)
    return Averaged(noise, terms, where, link, **draws)


def _known(model: Records, rows: pd.DataFrame) -> dict[str, Array]:
    """The new rows' trials, or their standard errors, which are zero unless given."""
    spec, fitted = model.spec, model.response.known
    if "se" in fitted:
        return {"se": design.checked(spec["known"]["se"], rows, []).fillna(0).to_numpy()}
    if "trials" not in fitted:
        return {}
    if spec["response"].startswith("cbind"):
        # In cbind(k, n - k) the trials do not depend on k, so it need not be given.
        first = design.names_in([spec["response"]], rows.columns)[0]
        both = [
            design.checked(spec["response"], rows.fillna({first: k}), spec["frozen_response"])
            for k in (0, 1)
        ]
        trials, again = (pair.sum(axis=1, skipna=False) for pair in both)
        trials = trials.where(trials == again)
    elif "trials" in spec["known"]:
        trials = design.checked(spec["known"]["trials"], rows, [])
    else:
        trials = pd.Series(np.nan, index=rows.index)
    if trials.isna().all():
        if np.ptp(fitted["trials"]):
            source = design.title(spec["known"].get("trials", spec["response"]))
            raise DataError(f"noise=True predicts successes, so it needs {source!r}.")
        trials = trials.fillna(fitted["trials"][0])
    return {"trials": values.counts(trials, codes=()).to_numpy()}
