"""Fitted regressions: their answers, predictions, checks and figures."""

import examples
import numpy as np
import pandas as pd
import pytest
import regression_answers as answers
from scipy import stats

import ecobayes
from ecobayes.results.summaries import pooled

pytestmark = pytest.mark.xdist_group("regression")
FORMULA = "y ~ x + (1 | site)"


def fitted(table, formula=FORMULA, **options):
    return ecobayes.regression(table, formula, **options).fit(seed=1)


def failed(fit):
    return set(fit.check().query("not ok")["check"])


@pytest.mark.parametrize("name", answers.REFERENCES)
def test_answers_agree_with_r(real_data, name):
    fit = answers.fit_reference(real_data, name, seed=1)
    table = answers.agreement(fit, answers.REFERENCES[name][2])
    assert table["agrees"].all(), table


def test_eight_groups_that_hardly_differ_give_no_divergences():
    fit = fitted(ecobayes.simulate.regression(80, 8, site_sd=0.001, seed=1))
    assert not fit["sample_stats"]["diverging"].any()
    assert fit.recipe["sampling"]["tune"] == fit.model.effort().tune  # at the first attempt


@pytest.mark.parametrize("seed", range(3))
def test_three_groups_that_nearly_tell_a_predictor_converge_at_the_first_attempt(seed):
    birds = ecobayes.datasets.penguins()
    fit = ecobayes.regression(birds, "body_mass_g ~ sex + species + (1 | island)").fit(seed=seed)
    assert fit.recipe["sampling"]["tune"] == fit.model.effort().tune


def test_raw_years_in_an_interaction_and_a_square_are_not_shrunk():
    table = ecobayes.simulate.regression(400, 20, slope=0, site_sd=0, seed=1)
    table = table.assign(year=1990.0 + np.arange(400) // 20, treated=np.arange(400) // 2 % 2)
    table["y"] += 0.01 * (table.year - 2000) ** 2 + 0.1 * table.treated * (table.year - 2000)
    fit = fitted(table, "y ~ year * treated + I(year^2) + (1 | site)")
    matrix = np.column_stack([table.year**0, table.year, table.treated, table.year**2])
    matrix = np.column_stack([matrix, table.year * table.treated])
    scales = matrix.max(axis=0)
    least_squares = np.linalg.lstsq(matrix / scales, table.y)[0] / scales
    ours = fit.summary().head(5)
    assert (abs(ours["mean"] - least_squares) < 0.3 * ours["sd"]).all()


def test_a_coefficient_held_at_a_value_is_an_offset():
    table = ecobayes.simulate.regression(80, 8, seed=1).assign(x=lambda t: t.x + 10)
    held = fitted(table, priors={"x": 0.4}).summary().set_index("parameter")
    offset = fitted(table, "y ~ offset(0.4 * x) + (1 | site)").summary().set_index("parameter")
    assert held.loc["x", ["lower", "upper"]].tolist() == [0.4, 0.4]
    assert ((held["mean"] - offset["mean"]).dropna().abs() < 0.15 * offset["sd"].sort_index()).all()


def test_crossed_groups_give_the_exact_normal_posterior():
    rng, table = np.random.default_rng(0), ecobayes.simulate.regression(150, 15, seed=1)
    table["year"] = rng.integers(4, size=150)
    priors = {"Intercept": "normal(0, 2)", "x": "normal(0, 1)", "site_sd": 3, "year_sd": 1}
    fit = fitted(table, "y ~ x + (1 | site) + (1 | year)", priors=priors | {"sigma": 0.5})
    matrix = np.column_stack(
        [table.x**0, table.x, np.eye(15)[table.site - 1], np.eye(4)[table.year]]
    )
    prior = np.diag(np.repeat([2.0, 1, 3, 1], [1, 1, 15, 4]) ** -2)
    covariance = np.linalg.inv(matrix.T @ matrix / 0.25 + prior)
    mean, sd = covariance @ matrix.T @ table.y / 0.25, np.sqrt(np.diag(covariance))
    ours = pd.concat([fit.summary().head(2), fit.summary("groups")], ignore_index=True)
    assert (abs(ours["mean"] - mean) < 0.1 * sd).all()
    assert np.allclose(ours["sd"], sd, rtol=0.08)
    assert fit["sample_stats"]["n_steps"].mean() < 16


def test_slopes_on_raw_years_predict_as_centred_ones_do():
    table = ecobayes.simulate.regression(200, 12, slope_sd=0.4, seed=1)
    table["x"] -= table["x"].mean()
    rows = pd.DataFrame({"x": [-2.0, 0, 2, 2], "site": [1, 2, 3, 99]})
    fits = [fitted(table.assign(x=table.x + shift), "y ~ x + (x | site)") for shift in (0, 2000)]
    first, second = (fit.model.log_prior(fit).mean().to_dataarray().values for fit in fits)
    assert first == pytest.approx(second, abs=0.02)
    with pytest.warns(ecobayes.FitWarning, match="not seen"):
        centred, raw = fits[0].predict(rows), fits[1].predict(rows.assign(x=rows.x + 2000))
    assert (abs(centred["mean"] - raw["mean"]) < 0.1 * centred["sd"]).all()
    assert np.allclose(centred["sd"], raw["sd"], rtol=0.1)


def test_predictions_for_the_population_a_known_group_and_a_new_one():
    fit = examples.fit("regression")
    rows = pd.DataFrame({"x": [1, 1, 1, 1, np.nan], "site": [None, 3, "new", "new", 3]}, [*"abcde"])
    with pytest.warns(ecobayes.FitWarning, match="1 label that the fit has not seen"):
        found = fit.predict(rows)
    line = pooled(fit, "Intercept") + pooled(fit, "x")
    site = line + pooled(fit, "site_effect")[:, 2]
    assert found.loc["a"].tolist() == pytest.approx(fit.predict({"x": [1]}).iloc[0].tolist())
    assert found.loc[["a", "b"], "mean"].tolist() == pytest.approx([line.mean(), site.mean()])
    new_sd = np.sqrt(line.var() + (pooled(fit, "site_sd") ** 2).mean())
    assert found.loc["c", "sd"] == pytest.approx(new_sd, rel=0.06)
    assert found.loc["c"].equals(found.loc["d"])
    assert found.loc["e"].isna().all()
    noisy = fit.predict(rows.loc[["b"]], noise=True)["sd"].item()
    assert noisy == pytest.approx(
        np.sqrt(site.var() + (pooled(fit, "sigma") ** 2).mean()), rel=0.05
    )
    assert fit.predict(rows.head(0)).empty


def test_predictions_use_offsets_and_refuse_an_unseen_level():
    table = ecobayes.simulate.regression(family="poisson", seed=1)
    table = table.assign(hours=np.arange(200) % 3 + 1, kind=np.where(table.x > 0, "wet", "dry"))
    fit = fitted(table, "y ~ kind + offset(log(hours)) + (1 | site)", family="poisson")
    one, ten = fit.predict({"kind": ["wet", "wet "], "hours": [1, 10]})["mean"]
    assert ten == pytest.approx(10 * one)
    with pytest.raises(ecobayes.DataError, match=r"'bog'.*has not seen"):
        fit.predict({"kind": ["bog"], "hours": [1]})
    with pytest.raises(ecobayes.DataError, match="no column 'hours'"):
        fit.predict({"kind": ["wet"]})


def test_a_binomial_predicts_a_probability_and_with_noise_successes():
    table = ecobayes.simulate.regression(family="binomial", seed=1)
    table["trials"] += np.arange(200) % 2
    fit = fitted(table, "cbind(y, trials - y) ~ x + (1 | site)", family="binomial")
    rows = {"x": [0], "site": [1], "trials": [1000]}
    rate = fit.predict(rows)["mean"].item()
    assert fit.predict(rows, noise=True)["mean"].item() == pytest.approx(1000 * rate, rel=0.01)
    with pytest.raises(ecobayes.DataError, match="needs"):
        fit.predict({"x": [0]}, noise=True)


def test_separation_gives_finite_estimates_and_is_said():
    table = ecobayes.simulate.regression(40, seed=1).assign(y=lambda t: t.x > 0)
    fit = fitted(table, "y ~ x", family="bernoulli")
    assert 0 < fit.summary()["lower"][1] < fit.summary()["upper"][1] < 30
    assert "Perfect separation: 'x'" in str(fit)


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        ("poisson", set()),
        ("negative_binomial", {"overdispersion", "excess zeros"}),
        ("zero_inflated_poisson", {"overdispersion", "excess zeros"}),
    ],
)
def test_a_poisson_model_notices_other_counts(truth, expected):
    table = ecobayes.simulate.regression(400, family=truth, intercept=1.5, seed=1)
    assert failed(fitted(table, family="poisson")) == expected


def test_an_outlier_is_named_by_its_row():
    table = ecobayes.simulate.regression(80, 8, seed=1).set_axis(range(100, 180))
    table.loc[150, "y"] += 6
    assert "row 150" in str(fitted(table))
    assert not failed(examples.fit("regression"))


def test_the_log_likelihood_follows_the_rows_as_given():
    table = examples.EXAMPLES["regression"][0]()
    full = examples.fit("regression").with_predictive()
    draw = {name: pooled(full, name)[0] for name in ("Intercept", "x", "sigma", "site_effect")}
    mean = draw["Intercept"] + draw["x"] * table.x + draw["site_effect"][table.site - 1]
    expected = stats.norm.logpdf(table.y, mean, draw["sigma"])
    assert full["log_likelihood"]["y"].values[0, 0] == pytest.approx(expected)


def test_a_users_text_stays_text(tmp_path):
    table = ecobayes.simulate.regression(80, 8, seed=1)
    table = table.assign(site=table.site.map(r"$\x{}/ü".format), kind=["_a$", "$b^"] * 40)
    table = table.rename(columns={"y": "mass ($/kg$)", "x": "y", "site": "plot/site"})
    fit = fitted(table, "`mass ($/kg$)` ~ y:kind + (1 | `plot/site`)")
    fit.with_predictive().save(tmp_path / "fit.nc")
    again = ecobayes.load(tmp_path / "fit.nc")
    assert again.summary()["parameter"].tolist()[1:4] == [
        "y:kind[_a$]",
        "y:kind[$b^]",
        "plot/site_sd",
    ]
    assert set(again.summary("groups")["level"]) == set(table["plot/site"])
    for name in again.model.plots():
        again.plot(name).canvas.draw()


def test_the_effects_figure_shows_the_predictions():
    fit = examples.fit("regression")
    x, y = fit.plot("effects").axes[0].lines[0].get_data()
    assert np.asarray(y) == pytest.approx(fit.predict({"x": x})["mean"].to_numpy())


def assert_alike(fit, other):
    ours, theirs = fit.summary(), other.summary()
    assert (abs(ours["mean"] - theirs["mean"]) < 0.3 * theirs["sd"]).all()


@pytest.mark.parametrize(
    "priors", [{"x": "half_normal(1)"}, {"x": "normal(1, 1)"}, {"Intercept": "normal(900, 900)"}]
)
def test_a_wide_prior_whose_mean_overflows_changes_nothing(priors):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": rng.uniform(200, 3000, 200), "site": np.arange(200) % 10})
    table["y"] = rng.poisson(np.exp(0.5 + 0.0004 * table.x + rng.normal(0, 0.3, 10)[table.site]))
    assert_alike(fitted(table, family="poisson", priors=priors), fitted(table, family="poisson"))


def test_a_gamma_prior_of_tiny_shape_gives_the_classical_sigma():
    table = ecobayes.simulate.regression(40, seed=1)
    fit = fitted(table, "y ~ x", priors={"sigma": "gamma(0.001, 0.001)"})
    squares = np.polyfit(table.x, table.y, 1, full=True)[1][0]
    shares = stats.chi2(38).cdf(squares / pooled(fit, "sigma") ** 2)
    assert stats.kstest(shares, "uniform").statistic < 0.05


@pytest.fixture(scope="module")
def reciprocal():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, 200)
    return pd.DataFrame({"x": x, "y": rng.gamma(5, 1 / (1 + 0.5 * x) / 5)})


def test_the_inverse_link_takes_a_prior_about_zero_and_says_where_it_gives_no_mean(reciprocal):
    options = {"formula": "y ~ x", "family": "gamma", "link": "inverse"}
    fit = fitted(reciprocal, **options, priors={"Intercept": "normal(0, 5)"})
    assert_alike(fit, fitted(reciprocal, **options))
    with pytest.warns(ecobayes.FitWarning, match=r"of 1 row \(first: row 1\)") as caught:
        predicted = fit.predict(pd.DataFrame({"x": [0, -5, np.nan]}))
    assert caught[0].filename == __file__
    assert predicted["mean"].tolist() == pytest.approx([1, np.nan, np.nan], abs=0.1, nan_ok=True)


def test_the_inverse_link_refuses_terms_that_cannot_give_a_positive_mean(reciprocal):
    with pytest.raises(ecobayes.DataError, match="intercept"):
        fitted(reciprocal, "y ~ 0 + x", family="gamma", link="inverse")
