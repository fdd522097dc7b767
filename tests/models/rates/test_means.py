"""What rates shares with regression after the fit."""

import examples
import numpy as np
import pytest
from scipy.special import expit, logit

import ecobayes
from ecobayes.results.summaries import pooled

pytestmark = pytest.mark.xdist_group("rates")


def test_means_and_contrasts_of_groups_and_covariates():
    fit = examples.fit("rates")
    groups = pooled(fit, "group_effect")
    expected = expit(logit(pooled(fit, "mean_rate"))[:, None] + groups).mean(axis=0)
    assert fit.summary("means", by="group")["mean"].tolist() == pytest.approx(expected)
    first = fit.summary("contrasts", of="group").iloc[0]
    assert first[["level", "against", "scale"]].tolist() == [1, 2, "odds ratio"]
    assert first["mean"] == pytest.approx(np.exp(groups[:, 0] - groups[:, 1]).mean())
    assert fit.summary("contrasts", of="x")["mean"][0] == pytest.approx(pooled(fit, "x").mean())
    assert fit.summary("ratios")["mean"][0] == pytest.approx(np.exp(pooled(fit, "x")).mean())
    assert [ax.get_xlabel() for ax in fit.plot("effects").axes] == ["x", "group"]


def test_predictions_of_the_population_and_their_draws():
    fit, rows = examples.fit("rates"), {"x": [2.0], "trials": [1000]}
    average = fit.predict(rows, groups="average")["mean"][0]
    assert average == pytest.approx(fit.summary("means", by=[], at={"x": 2})["mean"][0])
    assert average > fit.predict(rows, groups="typical")["mean"][0] - 0.05
    successes = fit.predict(rows, groups="average", noise=True)["mean"][0]
    assert successes == pytest.approx(1000 * average, rel=0.03)
    draws = fit.predict(draws=True)
    assert draws.mean(axis=0) == pytest.approx(fit.summary("units")["mean"], abs=0.01)
    assert len(fit.residuals()) == draws.shape[1]


def test_units_with_equal_trials_stand_apart_in_the_shrinkage_figure():
    fit = ecobayes.rates(ecobayes.simulate.rates(trials=20, seed=1)).fit(seed=1)
    _, raw, estimated = (c.get_offsets() for c in fit.plot("shrinkage").axes[0].collections)
    assert sorted(raw[:, 0]) == list(range(1, 41))
    assert np.ptp(estimated[:, 1]) < np.ptp(raw[:, 1])


def test_many_units_have_the_intervals_of_their_draws():
    table = ecobayes.simulate.rates(2100, group_sd=0.5, seed=1)
    fit = ecobayes.rates(table, groups="group").fit(seed=1)
    units = fit.summary("units").head(100)
    ends = np.quantile(fit.predict(units[["unit"]], draws=True), [0.025, 0.975], axis=0)
    assert (np.abs(ends - units[["lower", "upper"]].T) < 0.25 * units["sd"]).all(axis=None)
