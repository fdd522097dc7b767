"""Fits of simulated data saved by 0.4.0, against the totals of the columns that it gave."""

import json
from pathlib import Path

import pytest

import ecobayes

SAVED = Path(__file__).parents[1] / "saved"
TOTALS = json.loads((SAVED / "format_2_totals.json").read_text())


@pytest.mark.parametrize("name", TOTALS)
def test_a_saved_fit_opens_with_its_answers(name):
    fit = ecobayes.load(SAVED / f"{name}_format_2.nc")
    assert fit.recipe["format"] == 2
    for table, totals in TOTALS[name].items():
        found = fit.predict() if table == "predict" else fit.summary(table)
        assert dict(found[list(totals)].abs().sum()) == pytest.approx(totals, 1e-5), table
    assert fit.model.title()[:20] in str(fit)
    fit.plot().canvas.draw()
