"""A small, seeded version of benchmarks/calibration.py."""

import calibration
import pytest
from scipy import stats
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


@pytest.mark.parametrize("study", ["known", "default"])
def test_ranks_are_uniform_and_fits_converge(model, study):
    fits = calibration.study(model, study, 18, 0, KINDS[model])
    assert calibration.verdicts(fits, uniform=study == "known")["passes"].all()
    assert fits["converged"].all()
    # So many sets can tell: intervals three times too wide would fail on 50% coverage alone.
    ranks = fits.columns.difference(calibration.ABOUT_THE_FIT)
    fits[ranks] = stats.norm.cdf(stats.norm.ppf(fits[ranks].clip(0.03, 0.97)) / 3)
    assert not calibration.verdicts(fits, uniform=False)["passes"].all()


def test_a_wrong_model_fails(model):
    kinds = changepoint.KINDS[1:2] if model == "changepoint" else KINDS[model][:1]
    assert not calibration.verdicts(calibration.study(model, "wrong", 18, 0, kinds))["passes"].all()
