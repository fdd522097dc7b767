"""Pooled rates against published answers, quadrature and simulated truth."""

import examples
import numpy as np
import pandas as pd
import pytest
import rates_answers as answers
from regression_answers import agreement
from scipy import stats
from scipy.special import expit, logit

import ecobayes
from ecobayes.results.summaries import pooled

pytestmark = pytest.mark.xdist_group("rates")


def test_batting(real_data):
    fit = ecobayes.rates(pd.read_csv(real_data / "batting.csv")).fit(seed=1)
    assert agreement(fit, answers.BATTING)["agrees"].all()
    top = fit.summary("units").nsmallest(10, "rank").set_index("unit")["mean"]
    assert top.to_dict() == pytest.approx(answers.TOP_TEN, abs=0.001)


def test_complete_pooling_is_one_beta_distribution(real_data):
    table = pd.read_csv(real_data / "batting.csv")
    fit = ecobayes.rates(table, pooling="complete").fit(seed=1)
    exact = stats.beta(1.0 + table.H.sum(), 1.0 + (table.AB - table.H).sum())
    units = fit.summary("units")
    assert units["mean"].to_numpy() == pytest.approx(exact.mean(), abs=0.1 * exact.std())
    assert units["sd"].to_numpy() == pytest.approx(exact.std(), rel=0.08)
    assert (units[["rank", "rank_lower", "rank_upper"]] == 1).all(axis=None)
    assert "Try pooling='partial'" in " ".join(fit.check()["detail"])


def test_seeds(real_data):
    # Enough draws to hold a median's Monte Carlo error well inside 2%.
    fit = ecobayes.rates(pd.read_csv(real_data / "seeds.tsv", sep="\t")).fit(seed=1, draws=10_000)
    assert pooled(fit, "mean_rate").mean() == pytest.approx(0.493, rel=0.02)
    assert np.median(pooled(fit, "concentration")) == pytest.approx(9.6, rel=0.02)
    rates = fit.summary("units").set_index("unit")["mean"]
    assert rates[["P1", "P2", "P3"]].tolist() == pytest.approx([0.306, 0.389, 0.308], rel=0.02)


@pytest.mark.parametrize("name", answers.EDGES)
def test_edges_agree_with_quadrature(name):
    fit = answers.fit_edge(name, seed=1)
    # Four Monte Carlo errors at the least ESS that passes.
    assert answers.error_in_sds(fit, answers.quadrature(*answers.EDGES[name])) < 0.2


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("one unit", "rests on the prior"),
        ("all zeros", "no successes"),
        ("all successes", "no failures"),
        ("units that do not differ", "may not differ"),
    ],
)
def test_data_that_cannot_answer_are_said_to(name, words):
    assert words in " ".join(str(answers.fit_edge(name, seed=1)).split())


def test_intervals_and_ranks_cover_the_simulated_truth():
    table = ecobayes.simulate.rates(600, group_sd=0.5, slope=0.4, seed=1)
    truth = table.attrs["truth"]
    fit = ecobayes.rates(table, groups="group", covariates="x").fit(seed=1)
    units, rates = fit.summary("units", above=0.3), pd.Series(truth["rate"])
    ranks = rates.rank(ascending=False)
    assert rates.between(units["lower"], units["upper"]).mean() == pytest.approx(0.95, abs=0.03)
    assert ranks.between(units.rank_lower, units.rank_upper).mean() == pytest.approx(0.95, abs=0.03)
    assert units["prob_above"].mean() == pytest.approx((rates > 0.3).mean(), abs=0.04)
    found = fit.summary()
    assert (abs(found["mean"] - found["parameter"].map(truth)) < 3 * found["sd"]).all()


def test_predictions_for_new_and_known_units():
    fit, table = examples.fit("rates"), examples.EXAMPLES["rates"][0]()
    new = fit.predict({"x": [1.0], "group": [2]}).iloc[0]
    shift = pooled(fit, "x") * (1 - table.x.mean()) + pooled(fit, "group_effect")[:, 1]
    mean = expit(logit(pooled(fit, "mean_rate")) + shift)
    within = mean * (1 - mean) / (pooled(fit, "concentration") + 1)
    assert new["mean"] == pytest.approx(mean.mean())
    assert new["sd"] == pytest.approx(np.sqrt(mean.var() + within.mean()), rel=0.05)

    future = fit.predict({"x": [1.0], "group": [2], "trials": [20]}, noise=True).iloc[0]
    variance = 20 * new["mean"] * (1 - new["mean"]) + 20 * 19 * new["sd"] ** 2
    assert future["mean"] == pytest.approx(20 * new["mean"], rel=0.03)
    assert future["sd"] == pytest.approx(np.sqrt(variance), rel=0.05)

    known = fit.summary("units")["mean"].to_numpy()
    assert fit.predict(table[::-1])["mean"].to_numpy() == pytest.approx(known[::-1])
    assert fit.predict({"unit": [3]})["mean"].item() == pytest.approx(known[2])
    with pytest.warns(ecobayes.FitWarning, match="not seen"):
        elsewhere = fit.predict({"x": [1.0], "group": ["far"]}).iloc[0]
    assert elsewhere["sd"] > new["sd"]
    with pytest.raises(ecobayes.DataError, match="'x', which a new unit needs"):
        fit.predict({"group": [2]})


def test_a_prior_on_the_mean_rate_is_on_the_rate():
    table, priors = {"successes": [3, 4], "trials": [10, 10]}, {"mean_rate": "beta(30, 10)"}
    found = ecobayes.rates(table, pooling="complete", priors=priors).fit(seed=1).summary()
    exact = stats.beta(37, 23)
    assert found["mean"].item() == pytest.approx(exact.mean(), abs=0.1 * exact.std())
    assert found["sd"].item() == pytest.approx(exact.std(), rel=0.08)


def test_a_held_mean_rate_and_concentration_give_each_unit_its_beta():
    table = ecobayes.simulate.rates(seed=1)
    fit = ecobayes.rates(table, priors={"mean_rate": 0.3, "concentration": 10}).fit(seed=1)
    units = fit.summary("units")
    exact = stats.beta(3 + units["successes"], 7 + units["trials"] - units["successes"])
    assert fit.summary()["mean"][0] == pytest.approx(0.3)
    assert (abs(units["mean"] - exact.mean()) < 0.1 * exact.std()).all()
    assert "The mean rate is 0.3 (held fixed)" in str(fit)


def test_haldanes_prior_gives_the_raw_rate():
    table, priors = {"successes": [3, 4], "trials": [10, 10]}, {"mean_rate": "beta(0.001, 0.001)"}
    found = ecobayes.rates(table, pooling="complete", priors=priors).fit(seed=1).summary()
    assert found["mean"][0] == pytest.approx(7 / 20, abs=0.01)
