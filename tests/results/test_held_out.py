"""Scores with small groups' effects integrated out, against SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import ecobayes
from ecobayes.families.response import Response
from ecobayes.results.held_out import row_scores
from ecobayes.terms.fixed import Fixed
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor

CODES = np.array([0, 1, 1, 2, 3, 2, 2, 4])
COUNTS = np.array([0, 900, 3, 0, 4000, 1, 7, 2.0])


def scores(response, groupings, **values):
    rows = len(response.y)
    predictor = Predictor([Fixed(["Intercept"], np.ones((rows, 1))), *groupings], np.zeros(rows))
    return row_scores(predictor, response, lambda name: np.array([values[name]]), None)[0]


@pytest.mark.parametrize("sd", [0.3, 2.0])
@pytest.mark.parametrize(
    ("response", "parameters", "logp"),
    [
        (Response("poisson", "log", COUNTS), {}, lambda y, e: stats.poisson.logpmf(y, np.exp(e))),
        (
            Response("negative_binomial", "log", COUNTS),
            {"dispersion": 3.0},
            lambda y, e: stats.nbinom.logpmf(y, 3, 3 / (3 + np.exp(e))),
        ),
        (
            Response("binomial", "cloglog", COUNTS.clip(0, 9), {"trials": np.full(8, 9.0)}),
            {},
            lambda y, e: stats.binom.logpmf(y, 9, -np.expm1(-np.exp(e))),
        ),
    ],
)
def test_a_row_is_scored_given_the_rest_of_its_group(response, parameters, logp, sd):
    z = np.linspace(-30, 30, 60_001)

    def marginal(rows):
        heights = logp(response.y[rows, None], 0.5 + sd * z).sum(axis=0) + stats.norm.logpdf(z)
        return special.logsumexp(heights) + np.log(z[1] - z[0])

    same, others = CODES[:, None] == CODES, ~np.eye(8, dtype=bool)
    expected = [marginal(same[i]) - marginal(same[i] & others[i]) for i in range(8)]
    grouping = Grouping.intercepts("g", range(5), CODES)
    found = scores(response, [grouping], Intercept=0.5, g_sd=sd, g_effect=np.ones(5), **parameters)
    assert found == pytest.approx(expected, abs=0.005)


def test_correlated_slopes_match_the_normal_conditional():
    rng = np.random.default_rng(1)
    design, y = np.column_stack([np.ones(8), rng.normal(size=8)]), rng.normal(0, 2000, 8)
    grouping = Grouping("g", range(5), CODES, ["Intercept", "x"], design, [0, 0])
    values = {"g_sd": 2000.0, "g_sd[x]": 1000.0, "g_cor[Intercept, x]": 0.5, "sigma": 300.0}
    values |= dict.fromkeys(grouping.named("effect"), np.ones(5))
    found = scores(Response("gaussian", "identity", y), [grouping], Intercept=0.0, **values)
    shared = design @ np.array([[4e6, 1e6], [1e6, 1e6]]) @ design.T * (CODES[:, None] == CODES)
    precision = np.linalg.inv(shared + 300**2 * np.eye(8))
    variance = 1 / np.diag(precision)
    assert found == pytest.approx(stats.norm.logpdf(precision @ y * variance, 0, variance**0.5))


@pytest.mark.xdist_group("regression")
def test_an_effect_for_each_row_does_not_falsely_beat_a_negative_binomial():
    counts = np.random.default_rng(1).negative_binomial(0.7, 0.7 / 40.7, 300)
    table = pd.DataFrame({"y": counts, "plot": range(300)})
    rows = ecobayes.regression(table, "y ~ 1 + (1 | plot)", family="poisson").fit(seed=1)
    true = ecobayes.regression(table, "y ~ 1", family="negative_binomial").fit(seed=1)
    ranking = ecobayes.compare(rows=rows, true=true)
    assert ranking["name"].tolist() == ["true", "rows"]
    assert ranking["reliable"].all()

    # Leaving one row of 300 out costs about one unit for each of the two parameters.
    mean, sd = rows.summary()["mean"]
    z = np.linspace(-8, 8, 4001)
    joint = stats.poisson.pmf(counts[:, None], np.exp(mean + sd * z)) * stats.norm.pdf(z)
    assert ranking["elpd"][1] == pytest.approx(
        np.log(integrate.simpson(joint, x=z)).sum() - 2, abs=1
    )

    measured = ecobayes.regression(table, "y ~ 1").fit(seed=1)
    for fits in ({"true": true, "normal": measured}, {"normal": measured, "true": true}):
        with pytest.raises(ecobayes.DataError, match="'true' gives values a probability"):
            ecobayes.compare(fits)


@pytest.mark.xdist_group("rates")
def test_an_unpooled_unit_is_predicted_from_the_prior():
    nests = ecobayes.datasets.nests()
    fits = {p: ecobayes.rates(nests, pooling=p).fit(seed=1) for p in ("none", "partial")}
    elpd = ecobayes.compare(fits).set_index("name")["elpd"]
    trials = fits["none"].summary("units")["trials"]
    assert elpd["none"] == pytest.approx(-np.log(trials + 1).sum())
    assert elpd["partial"] > elpd["none"]
