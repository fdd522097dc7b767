"""Residuals by simulation, and the print's remarks on misfit."""

import misfit_remarks as study
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ecobayes

pytestmark = pytest.mark.xdist_group("regression")


def fitted(table, formula, **options):
    return ecobayes.regression(table, formula, **options).fit(seed=1)


def test_a_quantile_is_that_of_the_row_left_out():
    table = ecobayes.simulate.regression(60, site_sd=0, seed=1).set_axis(range(100, 160))
    found = fitted(table, "y ~ x").residuals()
    matrix = np.column_stack([table.x**0, table.x])
    hat = matrix @ np.linalg.pinv(matrix)
    left, free = table.y - hat @ table.y, 1 - np.diag(hat)
    studentised = left / np.sqrt(free * (left @ left - left**2 / free) / 57)
    assert list(found) == ["fitted", "residual", "quantile"]
    assert found.index.equals(table.index)
    assert found["residual"].tolist() == pytest.approx(left.tolist(), abs=0.01)
    assert found["quantile"].tolist() == pytest.approx(stats.t(57).cdf(studentised), abs=0.06)


@pytest.mark.parametrize(
    ("family", "sites"), [("gaussian", 200), ("bernoulli", 20), ("poisson", 200), ("poisson", 600)]
)
def test_quantiles_are_uniform_however_small_the_groups(family, sites):
    table = ecobayes.simulate.regression(600, sites, family=family, site_sd=0.8, seed=1)
    quantile = fitted(table, "y ~ x + (1 | site)", family=family).residuals()["quantile"]
    assert stats.kstest(quantile, "uniform").pvalue > 0.01
    assert quantile.std() == pytest.approx(12**-0.5, rel=0.06)


def test_quantiles_show_overdispersion():
    table = ecobayes.simulate.regression(400, family="negative_binomial", intercept=2, seed=1)
    quantile = fitted(table, "y ~ x + (1 | site)", family="poisson").residuals()["quantile"]
    assert stats.kstest(quantile, "uniform").pvalue < 1e-6


@pytest.mark.parametrize("case", list(study.MENDS)[1:], ids=lambda case: case.__name__)
def test_clear_misfit_is_named_with_its_mend(case):
    found = [study.remarks(case, i)[0] for i in range(4)]
    assert sum(any(study.MENDS[case] in note.detail for note in notes) for notes in found) >= 3


def test_sound_models_are_seldom_remarked_on():
    # Gaussian and Poisson tables of every design.
    found = [study.remarks(study.sound, i)[0] for i in range(40) if i % 5 < 2]
    assert sum(map(bool, found)) <= 3


@pytest.mark.parametrize(
    ("case", "options"),
    [
        (study.curve, {"formula": "y ~ s(x) + (1 | site)"}),
        (study.slopes, {"formula": "y ~ x + (x | site)"}),
        (study.spread, {"formula": "y ~ x + habitat + (1 | site)", "dispersion": "~ habitat"}),
    ],
)
def test_the_mend_ends_the_remark(case, options):
    table, formula, _ = case(np.random.default_rng(0), 0)
    assert "Take care" in str(fitted(table, formula))
    assert "Take care" not in str(fitted(table, **options))


def test_rounded_measurements_are_not_counts():
    fit = fitted(ecobayes.datasets.penguins(), "flipper_length_mm ~ species * sex")
    assert "counts" not in str(fit)


def test_dates_and_points_are_checked_though_the_formula_leaves_them_out():
    import geopandas

    table, *_ = study.serial(np.random.default_rng(0), 1)
    days = pd.date_range("2020-01-01", periods=len(table)).strftime("%d/%m/%Y")
    assert "ar1(Date)" in str(fitted(table[["y", "x"]].assign(Date=days), "y ~ x"))
    table, *_ = study.spatial(np.random.default_rng(0), 0)
    points = geopandas.points_from_xy(table.longitude, table.latitude, crs=4326)
    assert "spatial(geometry)" in str(
        fitted(geopandas.GeoDataFrame(table[["y", "x"]], geometry=points), "y ~ x")
    )


def test_a_predictor_called_x_is_no_coordinate():
    table = ecobayes.simulate.regression(90, seed=1)
    table["large"] = table["y"] > table["y"].median()
    assert "spatial(" not in str(fitted(table, "large ~ x", family="bernoulli"))
    assert "context_east" in ecobayes.regression(table.assign(z=table["y"] ** 2), "z ~ x + y").data


@pytest.mark.parametrize("junk", ["unknown", np.nan, -9999, "31/02/2020", np.inf, "1,5 m"])
def test_columns_outside_the_formula_never_refuse_a_table(junk):
    table = ecobayes.simulate.regression(40, seed=1)
    column = pd.Series([*range(20), *[junk] * 20], dtype=object)
    for values in (junk, column):
        messy = table.assign(**dict.fromkeys(["year", "date", "lon", "lat", "site"], values))
        assert "Converged" in str(fitted(messy, "y ~ x"))


def test_a_fit_does_not_keep_coordinates_that_its_formula_leaves_out():
    table, *_ = study.spatial(np.random.default_rng(0), 0)
    data = ecobayes.regression(table, "y ~ x").data
    assert 0 <= data["context_east"].min() < data["context_north"].max() <= 1


def test_whole_grams_do_not_hide_a_growth_curve():
    rng, age = np.random.default_rng(0), np.tile(np.arange(20), 10)
    grams = np.round(20 * np.exp(0.15 * age + rng.normal(0, 0.1, 200)))
    text = " ".join(str(fitted(pd.DataFrame({"age": age, "grams": grams}), "grams ~ age")).split())
    assert "s(age)" in text
    assert "'gamma'" in text


def test_a_block_design_with_strong_blocks_is_left_in_peace():
    rng, block = np.random.default_rng(0), np.repeat(np.arange(45), 6)
    table = pd.DataFrame({"block": block, "trt": [*"abcdef"] * 45})
    tables = [
        table.assign(y=rng.normal(0, 1.5, 45)[block] + rng.normal(size=270)) for _ in range(4)
    ]
    assert sum("Take care" in str(fitted(each, "y ~ trt + (1 | block)")) for each in tables) <= 1


def test_an_interaction_and_year_effects_get_their_mends():
    rng = np.random.default_rng(0)
    table = study.survey(rng, 12, 15).assign(trt=lambda t: np.where(t.site % 2, "a", "b"))
    noise = study.by_site(rng, table, 0.5) + rng.normal(size=len(table))
    crossed = table.assign(y=np.where(table.trt == "a", 2, -2) * table.x + noise)
    assert "x * trt" in " ".join(str(fitted(crossed, "y ~ x + trt + (1 | site)")).split())
    years = table.assign(y=rng.normal(size=15)[table.year - 2000] + noise)
    assert "(1 | year)" in " ".join(str(fitted(years, "y ~ year + (1 | site)")).split())


def test_series_that_bend_alike_are_a_curve_though_each_wanders():
    rng = np.random.default_rng(0)
    table = study.survey(rng, 30, 12)
    walks = rng.normal(size=(30, 12)).cumsum(axis=1).ravel()
    table["y"] = walks + 0.08 * (table.year - 2005) ** 2
    text = " ".join(str(fitted(table, "y ~ year + (1 | site)")).split())
    assert "s(year)" in text
    assert "ar1(year | site)" in text
