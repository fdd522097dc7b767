"""The headline, and the questions of groups, visits, effort and gradients, on simulated data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ecobayes
from ecobayes import DataError, changepoint
from ecobayes.models.changepoint.shapes import of_a_break
from ecobayes.simulate import changepoint as simulate

pytestmark = pytest.mark.xdist_group("changepoint")

SAVED = Path(__file__).parents[2] / "saved"
ANSWERS = json.loads((SAVED / "changepoint_format_1_answers.json").read_text())
YEARS = np.arange(1985, 2025)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def printed(fit):
    return " ".join(str(fit).split())


def trend(fit):
    return fit.summary("trends").iloc[0]


def doubts(model):
    return {note.check for note in model.notes if not note.ok}


def test_a_decline_that_levels_off_is_a_plateau(rng):
    curve = 100.0 - np.minimum(YEARS - 1985, 20)
    fit = changepoint({"year": YEARS, "mass": curve + rng.normal(0, 2, 40)}).fit(seed=1)
    assert fit.model.spec["shape"] == "plateau"
    assert "The shape fitted is a plateau" in printed(fit)
    assert trend(fit)["lower"] < 10 * np.polyfit(YEARS, curve, 1)[0] < trend(fit)["upper"] < -4
    assert fit.summary("shapes")["probability"].sum() == pytest.approx(1)


def test_a_rejected_shape_gives_way_in_the_headline(rng):
    mass = 20.0 * (YEARS < 2000) + rng.normal(0, 2, 40)
    fit = changepoint({"year": YEARS, "mass": mass}, shape="hockey_stick").fit(seed=1)
    assert "prefer a step in 2000" in printed(fit)
    assert trend(fit)["mean"] == pytest.approx(10 * np.polyfit(YEARS, mass, 1)[0], abs=0.5)


@pytest.mark.parametrize("year", [0, 1, 20, 38, 39])
def test_one_outlier_is_no_break(rng, year):
    doy = rng.normal(130, 2, 40) + 20 * (np.arange(40) == year)
    assert of_a_break(changepoint({"year": YEARS, "doy": doy}).weighing().probabilities) < 0.5


def test_a_break_that_rests_on_two_years_says_so(rng):
    fit = changepoint({"year": YEARS, "mass": rng.normal(100, 3, 40) + 30 * (YEARS > 2022)})
    assert "with 2 times beyond it" in printed(fit.fit(seed=1))


def test_without_a_break_predictions_follow_the_print(rng):
    fit = changepoint({"year": YEARS, "level": -0.05 * YEARS + rng.normal(0, 1, 40)}).fit(seed=1)
    assert "not established" in printed(fit)
    predicted = fit.predict()["mean"]
    assert 10 * np.polyfit(YEARS, predicted, 1)[0] == pytest.approx(trend(fit)["mean"])
    assert np.allclose(fit.summary("years")["trend"], predicted)


def test_rare_counts_have_no_false_trend(rng):
    site, year = np.divmod(np.arange(500), 25)
    table = pd.DataFrame({"site": site, "year": 2000 + year, "count": rng.poisson(0.03, 500)})
    fit = changepoint(table, family="poisson").fit(seed=1)
    assert trend(fit)["lower"] < 0 < trend(fit)["upper"]
    assert fit.predict()["mean"].sum() == pytest.approx(table["count"].sum(), rel=0.2)


def test_a_step_to_no_counts_is_dated_by_the_first_zero(rng):
    count = np.where(YEARS < 2008, rng.poisson(50, 40), 0)
    fit = changepoint({"year": YEARS, "count": count}, family="poisson").fit(seed=1)
    years = fit.summary("years").set_index("year")
    assert years.loc[2008, "break_probability"] > 0.97
    assert years.loc[2008, "expected"] < 2


def test_more_effort_is_no_trend(rng):
    effort = np.linspace(10, 100, 40).round()
    table = pd.DataFrame({"year": YEARS, "trap_nights": effort, "count": rng.poisson(0.8 * effort)})
    assert "effort" in doubts(changepoint(table, family="poisson"))
    fit = changepoint(table, family="poisson", exposure="trap_nights").fit(seed=1)
    assert abs(trend(fit)["mean"]) < 6
    assert fit.predict({"year": [2005], "trap_nights": [50]})["mean"][0] == pytest.approx(
        40, rel=0.08
    )


def test_more_frequent_visits_are_no_earlier_spring(rng):
    site, year = np.divmod(np.arange(240), 30)
    gap = np.round(21 - 18 * year / 29)
    seen = np.ceil(rng.normal(130, 4, 240)) + np.floor(gap * rng.random(240))
    table = pd.DataFrame(
        {"site": site, "year": 1990 + year, "prior_visit": seen - gap, "doy": seen}
    )
    assert "visits" in doubts(changepoint(table))
    fit = changepoint(table, response=("prior_visit", "doy")).fit(seed=1)
    assert abs(trend(fit)["mean"]) < 1  # the first sightings came 3 days a decade earlier
    assert "outlier" not in printed(fit)
    with pytest.raises(DataError, match="It must come first"):
        changepoint(table, response=("doy", "prior_visit"))


@pytest.mark.parametrize("by", [False, True])
def test_regions_have_springs_of_their_own(rng, by):
    site, year = np.divmod(np.arange(320), 40)
    springs = rng.normal(0, 5, (2, 40))
    doy = (
        120 + (springs + np.outer([0, -0.8], np.arange(40)))[site % 2, year] + rng.normal(0, 1, 320)
    )
    table = {"site": site, "year": 1985 + year, "region": np.where(site % 2, "west", "east")}
    options = {"by": "region"} if by else {"covariates": "region", "slope_covariates": "region"}
    fit = changepoint(table | {"doy": doy}, shape="linear", **options).fit(seed=1)
    slope, covariance = np.polyfit(np.arange(40) / 10, springs[1] - springs[0], 1, cov=True)
    if by:
        found = fit.summary("contrasts").set_index(["level", "against"]).loc["west", "east"]
        assert len(fit.plot().legends[0].texts) == 2
    else:
        found = 10 * fit.summary().set_index("parameter").loc["slope:region[west]"]
    assert found["sd"] == pytest.approx(covariance[0, 0] ** 0.5, rel=0.3)
    assert found["mean"] == pytest.approx(slope[0] - 8, abs=found["sd"])


def test_a_groups_trend_is_over_its_years(rng):
    spans = {"full": YEARS, "new": YEARS[23:], "old": YEARS[:20]}
    table = pd.DataFrame(
        [(name, year) for name in spans for year in spans[name]], columns=["species", "year"]
    )
    table["doy"] = 120 - (table["year"] - 2005).clip(0) + rng.normal(0, 1, len(table))
    fit = changepoint(table, by="species").fit(seed=1)
    assert fit.summary("trends")["mean"][2:].tolist() == pytest.approx([-10, 0], abs=1)
    assert "Trend of old, 1985 to 2004" in printed(fit)


def test_a_group_with_a_break_of_its_own_is_named(rng):
    table = pd.DataFrame(
        {"species": np.repeat(["ash", "elm", "fir", "oak"], 40), "year": np.tile(YEARS, 4)}
    )
    table["doy"] = rng.normal(120, 2, 160) - 2 * (table["year"] - 2008).clip(0) * (
        table["species"] == "oak"
    )
    assert "most of all those of 'oak'" in printed(changepoint(table, by="species").fit(seed=1))


def test_the_trend_includes_what_came_with_the_warming(rng):
    warmth = 8 + 0.05 * (YEARS - 1985) + rng.normal(0, 0.5, 40)
    doy = 160 - 4 * warmth + rng.normal(0, 1, 40)
    fit = changepoint({"year": YEARS, "warmth": warmth, "doy": doy}, covariates="warmth").fit(
        seed=1
    )
    assert trend(fit)["mean"] == pytest.approx(10 * np.polyfit(YEARS, doy, 1)[0], abs=0.1)
    assert "At constant 'warmth'" in printed(fit)


def test_sites_differ_in_their_response(rng):
    site, year = np.divmod(np.arange(200), 25)
    warmth, response = rng.normal(size=200), np.linspace(-8, -1, 8)
    doy = 130 + response[site] * warmth + rng.normal(size=200)
    table = {"site": site, "year": 2000 + year, "warmth": warmth, "doy": doy}
    fit = changepoint(table, covariates="warmth", shape="linear").fit(seed=1)
    assert np.allclose(fit.summary("sites")["effect:warmth"], response, atol=0.7)


@pytest.mark.parametrize("argument", ["gradient", "time"])
def test_a_gradient_keeps_its_units(rng, argument):
    height = rng.uniform(200, 3600, 100)
    table = {
        "elevation": height,
        "cover": 40 - 0.01 * (height - 1800).clip(0) + rng.normal(size=100),
    }
    fit = changepoint(table, **{argument: "elevation"}).fit(seed=1)
    assert fit.summary().set_index("parameter").loc["changepoint", "mean"] == pytest.approx(
        1800, abs=120
    )
    assert trend(fit)["unit"] == "cover per unit of elevation"
    assert not {"decade", "year", "years"} & set(printed(fit).lower().split())


@pytest.mark.parametrize("name", ["spp", "phen_stage", "BBCH", "phase_id", "treatment"])
def test_rows_that_a_column_tells_apart_are_not_averaged(name):
    one = simulate(sites=3, years=10, seed=1)
    table = pd.concat([one.assign(**{name: 11}), one.assign(**{name: 61}, bloom=one["bloom"] + 20)])
    model = changepoint(table)
    assert model.data.sizes["row"] == 60
    assert f"{name}[61]" in model.priors
    assert changepoint(table, covariates=name).data.sizes["row"] == 60


def test_tables_are_read_as_by_every_builder(rng):
    doy = rng.integers(110, 125, 40)
    clean = changepoint({"year": YEARS, "doy": doy}).data.drop_dims("table_row")
    days = pd.to_datetime(YEARS.astype(str)) + pd.to_timedelta(doy - 1, "D")
    total = pd.DataFrame({"year": [*map(str, YEARS), "Total"], "doy": [*doy, doy.sum()]})
    for table, options in (
        ({"year": YEARS, "bloom_date": (days - pd.Timestamp("1899-12-30")).days}, {}),
        ({"year": YEARS, "bloom": days.strftime("%d-%b")}, {}),
        ({"year": [f"{y}/{(y + 1) % 100:02}" for y in YEARS], "doy": doy}, {}),
        ({"year": [*YEARS, 2025], "doy": [*doy, -99]}, {"missing": [-99]}),
        ({"year": YEARS, "first_swift": doy}, {"units": "doy"}),
        (total, {}),
    ):
        model = changepoint(table, **options)
        assert model.data.drop_dims("table_row").equals(clean)
        assert model.spec["is_day"]


def test_predictions_keep_the_tables_labels_and_figures_take_an_axis():
    table = simulate(sites=3, years=12, seed=1).sample(frac=1, random_state=0)
    table.index = [f"r{i}" for i in table.index]
    fit = changepoint(table, shape="hockey_stick").fit(seed=1)
    pd.testing.assert_series_equal(fit.predict()["mean"], fit.predict(table)["mean"])
    for name, options in (("trend", {}), ("changepoint", {}), ("sites", {"sites": "S1"})):
        ax = Figure().subplots()
        assert fit.plot(name, ax=ax, **options) is ax.figure
        assert ax.has_data()


def test_site_breaks_are_refused_without_a_break():
    model = changepoint(
        simulate(sites=6, shape="linear", slope=-0.1, seed=1), site_changepoints=True
    )
    with pytest.raises(DataError, match="needs a clear break"):
        model.fit(seed=1)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_format_1_fit_keeps_its_answers(name):
    fit, answers = ecobayes.load(SAVED / f"changepoint_{name}_format_1.nc"), ANSWERS[name]
    assert fit.recipe["format"] == 1
    for key, found in {
        "mean": fit.summary()["mean"],
        "probability": fit.summary("shapes")["probability"],
        "site_trend": fit.summary("sites")["trend"],
        "year_trend": fit.summary("years")["trend"][::4],
        "fitted": fit.predict()["mean"][::9],
    }.items():
        assert found.tolist() == pytest.approx(answers[key], rel=1e-5, abs=1e-9), key
    assert answers["printed"] in printed(fit)
    assert all(fit.plot(figure).axes for figure in fit.model.plots())
