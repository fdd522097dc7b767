import warnings

import arviz as az
import pytest

import ecobayes
from ecobayes.simulate import changepoint as simulate

pytestmark = pytest.mark.xdist_group("changepoint")


def fits(data, *shapes):
    return {shape: ecobayes.changepoint(data, shape=shape).fit(seed=1) for shape in shapes}


def test_a_clear_break_wins_with_years_held_out():
    table = ecobayes.compare(fits(ecobayes.datasets.flowering(), "constant", "hockey_stick"))
    assert table["name"].tolist() == ["hockey_stick", "constant"]
    assert table["verdict"].tolist() == ["clearly best", "clearly worse"]
    assert set(table["held_out"]) == {"years"}


def test_a_needless_term_makes_no_clear_difference():
    data = simulate(sites=1, shape="constant", seed=1)
    table = ecobayes.compare(*fits(data, "constant", "linear").values())
    assert table["verdict"].tolist() == ["best, but not clearly", "not clearly worse"]


def test_fits_of_different_data_are_refused():
    data = simulate(sites=1, seed=1)
    one = ecobayes.changepoint(data).fit(seed=1)
    for other in (
        data[1:],
        data.assign(bloom=data["bloom"] + 1),
        data.assign(year=data["year"] + 1),
    ):
        with pytest.raises(ecobayes.DataError, match="different data"):
            ecobayes.compare(one=one, other=ecobayes.changepoint(other).fit(seed=1))


def test_a_prior_that_fights_the_data_is_pointed_out():
    data = simulate(sites=1, shape="linear", years=60, seed=1)
    for prior, ok in (("normal(0, 10)", True), ("normal(0, 0.05)", False)):
        fit = ecobayes.changepoint(
            data, shape="linear", priors={"slope": prior, "autocorrelation": 0}
        )
        row = fit.fit(seed=1).check(sensitivity=True).set_index("check").loc["prior sensitivity"]
        assert row["ok"] == ok
    assert "'slope'" in row["detail"]


def test_a_flat_prior_has_nothing_to_vary():
    fit = ecobayes.rates(ecobayes.datasets.nests(), pooling="complete").fit(seed=1)
    row = fit.check(sensitivity=True).set_index("check").loc["prior sensitivity"]
    assert row["ok"]
    assert "flat" in row["detail"]


def test_scores_are_arvizs():
    table = ecobayes.simulate.regression(40, seed=1)
    table.loc[0, "y"] += 4 * table["y"].std()  # so that some weights need smoothing
    both = {
        formula: ecobayes.regression(table, formula).fit(seed=1) for formula in ("y ~ 1", "y ~ x")
    }
    with warnings.catch_warnings(action="ignore"):
        found = ecobayes.compare(both).set_index("name")["elpd"]
        for formula, fit in both.items():
            assert found[formula] == pytest.approx(
                az.loo(fit.with_predictive(), reff=1.0).elpd, abs=0.02
            )
