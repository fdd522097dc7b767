"""A regression's predictions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ecobayes.formula import design, reading
from ecobayes.maths import Array
from ecobayes.messages import DataError, warn
from ecobayes.models.regression.records import Records
from ecobayes.results.fit import Fit
from ecobayes.results.prediction import Prediction
from ecobayes.results.summaries import intervals_in_blocks, lookup
from ecobayes.tables import values


def predict(
    model: Records,
    fit: Fit,
    table: pd.DataFrame | None,
    prob: float,
    noise: bool,
    rng: np.random.Generator,
) -> pd.DataFrame:
    predictor, response, index = model.predictor, model.response, model.table.index
    others = model.others
    if table is not None:
        spec, coding = model.spec, model.spec["coding"]
        rows = reading.read_new(table, spec, model.needed(noise))
        others = model.others_at(rows)
        for each in model.codings.values():
            design.warn_beyond(rows, each)
        predictor, index = design.predictor(rows, coding), table.index
        if (unknowable := design.unknowable(rows, coding)).any():
            warn(
                f"The prediction is missing for {values.rows(unknowable)}: no fitted row has that "
                "combination of the predictors, so the model cannot estimate it."
            )
        known = _known(model, rows) if noise else {}
        response = replace(response, y=np.zeros(len(rows)), known=known)
    draws = Prediction(predictor, response, lookup(fit), rng, others)
    unbounded = np.zeros(len(index), bool)

    def block(rows: slice) -> Array:
        if response.link == "inverse":
            unbounded[rows] = (draws.linear(rows) <= 0).any(axis=0)
        with np.errstate(invalid="ignore"):  # a missing predictor gives a missing prediction
            return draws.observations(rng, rows) if noise else draws.expected(rows)

    result = intervals_in_blocks(block, len(index), len(draws), prob)
    if unbounded.any():
        warn(
            "With link='inverse', the fit puts no upper limit on the mean of "
            f"{values.rows(pd.Series(unbounded, index))}, so some of the prediction is missing. "
            "link='log' always gives a mean."
        )
    return result[["mean", "sd", "lower", "upper"]].set_axis(index)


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
