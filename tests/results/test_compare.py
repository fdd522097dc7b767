import examples
import numpy as np
import pytest
from scipy import stats

import ecobayes
from ecobayes.models.changepoint import draws, held_out
from ecobayes.results.summaries import pooled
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


def test_a_held_out_year_has_its_exact_conditional_density():
    data = simulate(sites=4, years=12, missing=0.2, seed=1)
    fit = ecobayes.changepoint(data, shape="linear").fit(seed=1)
    model = fit.model
    v = {name: pooled(fit, name)[0] for name in model.priors}
    t, y = data["year"].to_numpy() - 1980, data["bloom"].to_numpy()
    mean, sd = model.priors["baseline"].arguments
    same_site = np.equal.outer(*[data["site"].to_numpy(object)] * 2)
    covariance = sd**2 + np.outer(t, t) * model.priors["slope"].arguments[1] ** 2
    covariance += same_site * (v["baseline_sd"] ** 2 + np.outer(t, t) * v["slope_sd"] ** 2)
    covariance += v["year_sd"] ** 2 * v["year_autocorrelation"] ** abs(t[:, None] - t)
    covariance += v["sigma"] ** 2 * np.eye(len(t))

    def logp(rows):
        return stats.multivariate_normal(cov=covariance[rows][:, rows]).logpdf(y[rows] - mean)

    expected = [logp(abs(t - year) != 1) - logp(abs(t - year) > 1) for year in np.unique(t)]
    assert np.allclose(model.held_out(fit, None).scored[0, 0], expected)


def test_other_families_integrate_the_year_out_rightly():
    fit = examples.fit("changepoint")
    records = fit.model.records
    some = draws.Draws.of(fit, records).thinned(1)
    rows, (effects,), rho = records.year == 5, some["year_effect"], some["year_autocorrelation"][0]
    mean = some.at(draws.own_rows(records))[0, rows] - effects[5]
    mean += rho * (effects[4] + effects[6]) / (1 + rho**2)
    covariance = some["year_sd"][0] ** 2 * (1 - rho**2) / (1 + rho**2) + some[
        "sigma"
    ] ** 2 * np.eye(6)
    expected = stats.multivariate_normal(mean, covariance).logpdf(records.response[rows])
    assert held_out.year_integrated(some, 5, records.years != 1985)[0] == pytest.approx(expected)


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
