"""What the model concludes from simulated data with known truth."""

import examples
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ecobayes
from ecobayes.models.changepoint.shapes import of_a_break
from ecobayes.results.summaries import pooled
from ecobayes.simulate import changepoint as simulate

pytestmark = pytest.mark.xdist_group("changepoint")


def supported(data):
    return of_a_break(ecobayes.changepoint(data).weighing().probabilities) >= 0.9


def assert_recovers(fit, truth, names):
    summary = fit.summary().set_index("parameter")
    for name in names:
        assert abs(summary.loc[name, "mean"] - truth[name]) < 3.5 * summary.loc[name, "sd"], name


def test_autocorrelated_noise_seldom_passes_for_a_break():
    lines = [
        simulate(
            sites=1 + 7 * (i % 2),
            shape="linear",
            slope=-0.3 * (i % 3),
            autocorrelation=0.5,
            year_autocorrelation=0.5,
            seed=i,
        )
        for i in range(240)
    ]
    assert np.mean([supported(data) for data in lines]) <= 0.05


def test_a_clear_break_is_found_although_sites_drift():
    noise = np.sqrt(3**2 + 5**2 / 10)
    networks = [simulate(sites=10, slope=6 * noise / 15.6, slope_sd=0.4, seed=i) for i in range(30)]
    assert np.mean([supported(data) for data in networks]) >= 0.9


def test_two_plausible_breaks_are_both_shown():
    noise = np.random.default_rng(0).normal(size=30)
    # Turned end to end and upside down, this series is itself, so its two steps are equally good.
    flow = np.r_[noise, -noise[::-1]] + np.repeat([-3, 3, -3, 3], [28, 2, 2, 28])
    data = pd.DataFrame({"year": 1960 + np.arange(60), "flow": flow})
    fit = ecobayes.changepoint(data, shape="step", priors={"autocorrelation": 0}).fit(seed=1)
    assert (pooled(fit, "changepoint") <= 1990).mean() == pytest.approx(0.5, abs=0.04)
    assert "plausible: about 1988 (probability" in " ".join(str(fit).split())
    by_year = fit.summary("years").set_index("year")["break_probability"]
    assert set(by_year.nlargest(2).index) == {1988, 1992}


def test_a_sharp_break_is_not_blurred_by_the_grid():
    data = simulate(sites=1, changepoint=2003.37, sigma=0.01, seed=1)
    fit = ecobayes.changepoint(data).fit(seed=1)
    assert pooled(fit, "changepoint").std() < 0.02
    assert_recovers(fit, data.attrs["truth"], ["changepoint", "slope", "sigma"])


def test_negative_binomial_counts():
    data = simulate(sites=8, years=25, family="negative_binomial", slope=-0.1, seed=1)
    fit = ecobayes.changepoint(data, family="negative_binomial").fit(seed=1)
    assert_recovers(fit, data.attrs["truth"], ["baseline", "slope", "changepoint", "dispersion"])
    assert "percent per decade" in str(fit)
    assert (fit.predict(noise=True)["lower"] >= 0).all()


def test_overdispersed_counts_are_pointed_out():
    data = simulate(sites=1, shape="step", family="negative_binomial", dispersion=1, seed=1)
    model = ecobayes.changepoint(data, shape="linear", family="poisson", year_effect=False)
    fit = model.fit(seed=1)
    assert "family='negative_binomial'" in str(fit)


def test_a_straight_poisson_trend_matches_quadrature():
    data = simulate(sites=1, years=20, shape="linear", family="poisson", baseline=1.5, seed=1)
    model = ecobayes.changepoint(data, shape="linear", family="poisson", year_effect=False)
    level, slope = np.meshgrid(np.linspace(0, 3, 150), np.linspace(-0.25, 0.15, 150))
    expected = np.exp(level[..., None] + slope[..., None] * np.arange(20))
    logs = stats.poisson.logpmf(data["count"], expected).sum(axis=-1)
    logs += model.priors["baseline"].scipy.logpdf(level) + model.priors["slope"].scipy.logpdf(slope)
    posterior, found = special.softmax(logs), model.fit(seed=1).summary().set_index("parameter")
    mean = (posterior * slope).sum()
    sd = np.sqrt((posterior * (slope - mean) ** 2).sum())
    assert found.loc["slope", ["mean", "sd"]].tolist() == pytest.approx([mean, sd], abs=0.1 * sd)


def test_breaks_that_vary_by_site():
    data = simulate(sites=8, years=30, changepoint_sd=3, slope=-4, slope_sd=0, seed=1)
    fit = ecobayes.changepoint(data, site_changepoints=True).fit(seed=1)
    assert_recovers(fit, data.attrs["truth"], ["slope", "changepoint", "changepoint_sd", "sigma"])
    assert fit.summary("sites")["changepoint"].std() > 1
    assert np.std(fit.predict()["mean"] - data["bloom"]) < 5.5


def test_covariates_shift_baseline_and_slope():
    data = simulate(seed=1)
    number = data["site"].str[1:].astype(int)
    data["habitat"], data["m/km"] = np.where(number % 2, "field", "wood"), number - 10.5
    data["bloom"] += 30 * (data["habitat"] == "wood") + 0.05 * data["m/km"] * (
        data["year"] - 2003.4
    ).clip(0)
    fit = ecobayes.changepoint(data, covariates="habitat", slope_covariates="m/km").fit(seed=1)
    truth = {"habitat[wood]": 30, "slope:m/km": 0.05, "baseline": 140, "slope": -0.8}
    assert_recovers(fit, truth, truth)
    known = data[["site", "year"]]
    pd.testing.assert_frame_equal(fit.predict(known), fit.predict(data))
    with pytest.raises(ecobayes.DataError, match="has not seen"):
        fit.predict({"year": [2000], "habitat": ["bog"]})


def test_dates_as_time():
    rng = np.random.default_rng(1)
    days = pd.Series(pd.date_range("2015-01-01", periods=600, freq="D"))
    data = pd.DataFrame(
        {"date": days.dt.strftime("%d/%m/%Y"), "depth": 5.0 * (days >= "2015-09-10")}
    )
    data["depth"] += rng.normal(size=600)
    fit = ecobayes.changepoint(data, shape="step").fit(seed=1)
    assert "starts in 2015-09-10" in " ".join(str(fit).split())
    assert fit.predict({"date": ["2015-09-01", "2015-09-20"]})["mean"].round().tolist() == [0, 5]


def test_a_site_with_few_records_borrows_its_trend():
    data = simulate(slope_sd=0.5, seed=1)
    data = data[(data["site"] != "S01") | (data["year"] < 1983)]
    sites = ecobayes.changepoint(data).fit(seed=1).summary("sites").set_index("site")
    assert sites["mostly_borrowed"].tolist() == [True] + 19 * [False]
    own = data.groupby("site").apply(lambda site: np.polyfit(site["year"], site["bloom"], 1)[0])
    assert np.allclose(sites["trend"][1:], own[1:], atol=0.08)


def test_predictions_keep_the_rows_and_draw_each_new_site_once():
    fit = examples.model("changepoint", shape="hockey_stick").fit(seed=1)
    rows = pd.DataFrame(
        {"site": ["new", "S1", "new", None, "S1"], "year": [1990, 1990, 1990, 1990, None]},
        index=list("edcba"),
    )
    with pytest.warns(ecobayes.FitWarning, match="'new'"):
        predicted = fit.predict(rows)
    assert list(predicted.index) == list("edcba")
    assert predicted.loc["e"].equals(predicted.loc["c"])
    assert predicted.loc["e", "sd"] > predicted.loc["b", "sd"] > predicted.loc["d", "sd"]
    assert predicted.loc["a"].isna().all()
    average = pooled(fit, "baseline") + pooled(fit, "slope") * (
        1990 - pooled(fit, "changepoint")
    ).clip(0)
    assert predicted.loc["b", "mean"] == pytest.approx(average.mean())
    assert (fit.predict(noise=True)["sd"] > fit.predict()["sd"]).all()


def test_a_users_prior_is_in_their_units():
    data = simulate(sites=1, seed=1)
    priors = {"slope": "normal(-0.5, 0.001)", "changepoint": "uniform(1990, 1995)", "baseline": 120}
    model = ecobayes.changepoint(data, priors=priors)
    assert "slope ~ normal(-0.5, 0.001)  [user]" in str(model)
    fit = model.fit(seed=1)
    assert pooled(fit, "slope").mean() == pytest.approx(-0.5, abs=0.001)
    assert 1990 <= pooled(fit, "changepoint").min() < pooled(fit, "changepoint").max() <= 1995
    assert set(pooled(fit, "baseline")) == {120}


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_units_of_measurement_change_nothing(unit):
    data = simulate(sites=6, years=24, seed=1)
    fit = ecobayes.changepoint(
        data.assign(bloom=unit * data["bloom"]).rename(columns={"bloom": "mass"})
    ).fit(seed=1)
    usual = examples.fit("changepoint")
    assert np.allclose(
        fit.summary("shapes")["probability"], usual.summary("shapes")["probability"], atol=0.005
    )
    slopes = pooled(usual, "slope")
    assert np.median(pooled(fit, "slope")) / unit == pytest.approx(
        np.median(slopes), abs=0.1 * slopes.std()
    )


@pytest.mark.parametrize("start", [1980, 1995])
def test_a_response_with_no_noise_is_refused(start):
    year = np.arange(1980, 2010)
    with pytest.raises(ecobayes.DataError, match="no noise"):
        ecobayes.changepoint({"year": year, "mass": 2.0 * (year - start).clip(0)}).fit()


def test_a_gamma_prior_of_tiny_shape_is_not_taken_for_a_lack_of_noise():
    data = simulate(sites=1, seed=1)
    fit = ecobayes.changepoint(data, priors={"sigma": "gamma(0.001, 0.001)"}).fit(seed=1)
    assert_recovers(fit, data.attrs["truth"], ["sigma"])
