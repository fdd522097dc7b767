"""Regressions and rates of simulated data that 0.3.0 saved, against the means that it gave."""

import json
from pathlib import Path

import pytest

import ecobayes

SAVED = Path(__file__).parents[1] / "saved"
ANSWERS = json.loads((SAVED / "linear_format_1_answers.json").read_text())


@pytest.mark.parametrize("shape", ANSWERS)
def test_a_format_1_fit_gives_its_old_answers(shape, tmp_path):
    ecobayes.load(SAVED / f"{shape}_format_1.nc").save(tmp_path / "again.nc")
    fit = ecobayes.load(tmp_path / "again.nc")
    for name, means in ANSWERS[shape].items():
        table = fit.predict() if name == "predict" else fit.summary(name)
        assert list(table["mean"].head(8)) == pytest.approx(means, rel=1e-6), name
    assert fit.model.title()[:20] in str(fit)
    assert "prior_predictive" in fit.with_predictive()
    fit.plot().canvas.draw()
