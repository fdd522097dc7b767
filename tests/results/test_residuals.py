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
