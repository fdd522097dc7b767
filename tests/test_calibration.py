"""A small, seeded version of benchmarks/calibration.py."""

import calibration
import pytest
from trials import changepoint, migration, occupancy, rates, regression, survival

# Kinds that other tests compile too.
KINDS = {
    "changepoint": changepoint.KINDS[:6],
    "migration": [migration.ONE],
    "occupancy": occupancy.KINDS[:3],
    "survival": survival.KINDS,
    "rates": rates.KINDS[::2],
    "regression": [("gaussian", regression.INTERCEPTS), ("poisson", regression.INTERCEPTS)],
}

pytestmark = pytest.mark.parametrize(
    "model", [pytest.param(model, marks=pytest.mark.xdist_group(model)) for model in KINDS]
)


@pytest.mark.parametrize(("study", "sets"), [("known", 18), ("default", 6)])
def test_ranks_are_uniform_and_fits_converge(model, study, sets):
    fits = calibration.study(model, study, sets, 0, KINDS[model])
    assert calibration.verdicts(fits, uniform=study == "known")["passes"].all()
    assert fits["converged"].all()


def test_a_wrong_model_fails(model):
    kinds = changepoint.KINDS[1:2] if model == "changepoint" else KINDS[model][:1]
    assert not calibration.verdicts(calibration.study(model, "wrong", 18, 0, kinds))["passes"].all()
