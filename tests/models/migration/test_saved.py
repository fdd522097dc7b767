"""Fits of simulated herds saved in format 1, against the answers that their release gave."""

import json
from pathlib import Path

import numpy as np
import pytest

import ecobayes

SAVED = Path(__file__).parents[2] / "saved"
ANSWERS = json.loads((SAVED / "migration_format_1.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_saved_fit_opens_with_its_answers(name):
    fit = ecobayes.load(SAVED / f"{name}.nc")
    for table, columns in ANSWERS[name].items():
        found = fit.predict() if table == "predict" else fit.summary(table)
        for column, expected in columns.items():
            expected = np.array(expected, float)
            assert np.allclose(found[column], expected, 1e-5, equal_nan=True), (table, column)
    assert fit.model.title()[:20] in str(fit)
    assert fit.model.to_pymc().observed_RVs
    fit.plot("displacement").canvas.draw()


def test_covariates_still_multiply_a_saved_fits_durations():
    fit = ecobayes.load(SAVED / "migration_crossed_format_1.nc")
    rows = fit.predict()[["herd", "year"]][:1]
    cold, warm = (fit.predict(rows.assign(climate=c))["duration_mean"].item() for c in (-3, 3))
    draws = fit.posterior
    since = np.array([-3, 3]) - fit.model.spec["covariates"][0]["centres"] - fit.model.covariates[0]
    rate = (draws["duration:climate"] / draws["mean_duration"]).values[..., None]
    expected = (draws["duration"].values[..., :1] * np.exp(rate * since)).mean(axis=(0, 1))
    assert [cold, warm] == pytest.approx(expected)
