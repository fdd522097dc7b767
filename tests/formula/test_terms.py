"""How s(), ar1() and spatial() are read and coded, with no sampling."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import make_smoothing_spline

import ecobayes
from ecobayes import DataError, FitWarning
from ecobayes.formula import design, reading
from ecobayes.terms.form import MATERN, carry_and_scale


def table(rows=60):
    rng, i = np.random.default_rng(1), np.arange(rows)
    x, y, lon, lat = rng.uniform([[0], [0], [7], [46]], [[10], [1], [9], [47]], (4, rows))
    found = pd.DataFrame({"x": x, "y": y, "lon": lon, "lat": lat, "f": np.array([*"ab"])[i % 2]})
    return found.assign(site=i % 4, year=2000 + i // 4, month=i % 12 + 1)


def at(model, **columns):
    rows = reading.read_new(pd.DataFrame(columns), model.spec, [])
    design.warn_beyond(rows, model.spec["coding"])
    return design.predictor(rows, model.spec["coding"])


def test_normal_effects_make_scipys_smoothing_spline():
    rows = table(15).sort_values("x")
    model = ecobayes.regression(rows, "y ~ s(x)")
    grid = np.linspace(rows.x.min(), rows.x.max(), 20_001)
    curves = at(model, x=grid).smooths[0].values
    second = np.diff(curves, 2, axis=0) / np.diff(grid)[0] ** 2
    penalty = second.T @ second * np.diff(grid)[0]
    assert penalty / penalty[0, 0] == pytest.approx(np.eye(13), abs=0.01)

    (smooth,) = model.predictor.smooths
    assert (smooth.values**2).sum(axis=1).mean() == pytest.approx(1)
    both = np.column_stack([np.ones(15), smooth.line.design, smooth.values])
    ridge = np.diag([0, 0, *[0.3 * penalty[0, 0]] * 13])
    ours = both @ np.linalg.solve(both.T @ both + ridge, both.T @ rows.y)
    assert ours == pytest.approx(make_smoothing_spline(rows.x, rows.y, lam=0.3)(rows.x), abs=1e-4)


def test_beyond_its_range_a_smooth_is_straight_and_says_so():
    model = ecobayes.regression(table(), "y ~ s(x)")
    with pytest.warns(FitWarning, match=r"s\(x\) was fitted from .* beyond that range in 3 rows"):
        values = at(model, x=[5, 11, 12, 13, np.nan]).smooths[0].values
    assert np.diff(values[1:4], 2, axis=0) == pytest.approx(0, abs=1e-9)
    assert np.isnan(values[4]).all()


@pytest.mark.parametrize(
    ("name", "values", "option", "period"),
    [
        ("month", range(1, 13), "", 12),
        ("month", range(4, 10), "", 12),
        ("doy", range(120, 250, 7), "", 365.25),
        ("dayOfYear", range(1, 367, 5), "", 365.25),
        ("hour", range(24), "", 24),
        ("aspect", range(0, 361, 20), "", 360),
        ("day", range(1, 30), "", 29),
        ("phase", range(8), "", 8),
        ("phase", range(8), ", period=29.5", 29.5),
    ],
)
def test_a_cycle_has_its_natural_length(name, values, option, period):
    rows = table().assign(**{name: np.resize(values, 60)})
    model = ecobayes.regression(rows, f"y ~ s({name}, bs='cc'{option})")
    first, later = at(model, **{name: [2.5, 2.5 + period]}).smooths[0].values
    assert first == pytest.approx(later)
    assert f"repeats every {period:g} " in str(model)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("x + s(x)", "x s(x)_sd"),
        ("s(x, by=f)", "f[b] s(x):f[a]_linear s(x):f[a]_sd s(x):f[b]_linear s(x):f[b]_sd"),
        (
            "s(x, by=f) + s(x)",
            "f[b] s(x)_linear s(x)_sd s(x):f[a]_linear s(x):f[a]_sd s(x):f[b]_sd",
        ),
        ("s(log(x), by=lat)", "lat s(log(x)):lat_linear s(log(x)):lat_sd"),
    ],
)
def test_each_line_and_each_levels_mean_is_in_the_model_once(formula, names):
    model = ecobayes.regression(table(), f"y ~ {formula}")
    assert list(model.priors) == ["Intercept", *names.split(), "sigma"]


def test_new_times_are_drawn_given_the_fitted_ones():
    rows = table().query("year not in (2003, 2004)")
    model = ecobayes.regression(rows, "y ~ ar1(year | site)")
    years, draws = np.array([2016, 2003, 2004, 1998, 2018, 2005]), 100_000
    with pytest.warns(FitWarning, match="'site' has 1 label"):
        (serial,) = at(model, year=[*years, 2005, np.nan], site=[*[1] * 6, 9, 1]).series
    effects = np.random.default_rng(0).normal(size=52)
    values = dict(
        zip([*serial.parameters, *serial.named("effect")], [2, 0.7, effects], strict=True)
    )
    drawn = serial.draws(
        lambda name: np.broadcast_to(values[name], (draws, *np.shape(values[name]))),
        np.random.default_rng(1),
    )(slice(None))

    every = np.r_[years, rows.year.unique()]
    joint = 4 * 0.7 ** np.abs(every[:, None] - every)
    weights = np.linalg.solve(joint[6:, 6:], joint[6:, :6]).T
    assert drawn[:, :6].mean(axis=0) == pytest.approx(weights @ effects[13:26], abs=0.03)
    assert np.cov(drawn[:, :6].T) == pytest.approx(
        joint[:6, :6] - weights @ joint[6:, :6], abs=0.07
    )
    assert drawn[:, 6:].std(axis=0) == pytest.approx([2, 0], abs=0.02)


def test_dates_cycle_yearly_and_are_shown_as_dates():
    rows = table().assign(date=pd.date_range("2010-01-01", periods=60, freq="21D"))
    assert "every 365.25 days" in str(ecobayes.regression(rows, "y ~ s(date, bs='cc')"))
    with pytest.warns(FitWarning, match="from 2010-01-01 to 2013-05-24"):
        at(ecobayes.regression(rows, "y ~ s(date)"), date=["2020-01-01"])


def test_a_crowded_axis_is_pointed_out():
    rows = table().assign(area=lambda t: np.exp(2 * t.x))
    assert "Try s(log(area))" in ecobayes.regression(rows, "y ~ s(area)").notes[-1].detail


def test_dates_and_uneven_steps():
    weekly = pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 7, 14, 28, 35], "D")
    model = ecobayes.regression(table(5).assign(date=weekly), "y ~ ar1(date)")
    assert model.predictor.series[0].steps.tolist() == [1, 1, 2, 1]
    assert "times 7 days apart" in str(model)
    uneven = ecobayes.regression(table(), "y ~ ar1(x)")
    assert uneven.priors["ar1(x)_autocorrelation"].bounds == (0, 1)


@pytest.mark.parametrize(
    "term",
    ["ar1(year) + (1 | site)", "ar1(year, shared=TRUE)", "ar1(year) + ar1(year | site)"],
)
def test_rows_may_share_a_time_if_the_formula_says_why(term):
    assert len(ecobayes.regression(table(), f"y ~ {term}").predictor.series[0].levels) == 15


def test_glmmtmbs_spelling_is_read():
    model = ecobayes.regression(table(), "y ~ ar1(factor(year) + 0 | site)")
    assert "ar1(year | site)_sd" in model.priors


@pytest.mark.parametrize("shift", [0, 172])
def test_the_field_has_the_matern_variogram_on_the_globe(shift):
    import pyproj

    rows = table(100).assign(lon=lambda t: (t.lon + shift + 180) % 360 - 180)
    (field,) = ecobayes.regression(rows, "y ~ spatial(lon, lat, k=600)").predictor.fields
    weighted = field.values * carry_and_scale(MATERN, 35.0, field.frequencies / 12**0.5)[1]
    i, j = np.triu_indices(100, 1)
    lon, lat = rows.lon.to_numpy(), rows.lat.to_numpy()
    apart = pyproj.Geod(ellps="WGS84").inv(lon[i], lat[i], lon[j], lat[j])[2] / 35_000 * 12**0.5
    semivariance = ((weighted[i] - weighted[j]) ** 2).sum(axis=1) / 2
    assert semivariance == pytest.approx(
        1 - (1 + apart) * np.exp(-apart), abs=0.04
    )  # at the corners


def test_every_way_to_give_places_gives_one_field():
    import geopandas

    rows = table()
    located = geopandas.GeoDataFrame(rows, geometry=geopandas.points_from_xy(rows.lon, rows.lat))
    swiss = located.set_crs(4326).to_crs(2056)
    usual = ecobayes.regression(rows, "y ~ spatial(lon, lat)").predictor.fields[0].values
    for data, term in [
        (rows, "spatial(lat, lon)"),
        (located, "spatial(geometry)"),
        (swiss.rename_geometry("geom"), "spatial()"),
        (rows.assign(e=swiss.geometry.x, n=swiss.geometry.y), "spatial(e, n, crs=2056)"),
    ]:
        model = ecobayes.regression(data, f"y ~ {term}")
        assert model.predictor.fields[0].values == pytest.approx(usual, abs=1e-7)
        again = design.predictor(reading.read_new(data[:3], model.spec, []), model.spec["coding"])
        assert again.fields[0].values == pytest.approx(usual[:3], abs=1e-7)
    with pytest.raises(DataError, match=r"beyond the bounds of degrees.*crs="):
        ecobayes.regression(swiss.set_crs(None, allow_override=True), "y ~ spatial(geometry)")


def test_a_grid_in_metres_is_not_taken_for_degrees():
    rows = table().assign(east=lambda t: 50 * (t.lon - 7), north=lambda t: 50 * (t.lat - 46))
    with pytest.raises(DataError, match=r"may not be degrees.*crs='m'"):
        ecobayes.regression(rows, "y ~ spatial(east, north)")
    (field,) = ecobayes.regression(rows, "y ~ spatial(east, north, crs='m')").predictor.fields
    assert field.extent == pytest.approx(0.1, rel=0.1)


def test_a_stray_place_is_named():
    rows = table()
    rows.loc[7, ["lon", "lat"]] = 0
    with pytest.raises(DataError, match=r"far from the others in 1 row \(first: row 7\): \(0, 0\)"):
        ecobayes.regression(rows, "y ~ spatial(lon, lat)")


def test_a_place_far_away_is_announced_and_a_missing_one_has_no_effect():
    model = ecobayes.regression(table(), "y ~ spatial(lon, lat)")
    with pytest.warns(FitWarning, match="outside the area that was sampled in 1 row"):
        assert not at(model, lon=[8, 20, np.nan], lat=[46.5] * 3).fields[0].values[2].any()


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("s(site)", "'site' has 4 distinct values, too few"),
        ("s(month, k=20)", "12 distinct values, too few.*k=12"),
        ("s(site, k=4, by=f)", "2 distinct values where f is a"),
        ("s(f)", "'f'"),
        ("s(lon, lat)", r"spatial\(longitude, latitude\)"),
        ("te(lon, lat)", r"spatial\(longitude, latitude\)"),
        ("s(site, bs='re')", r"\(1 \| site\)"),
        ("s(x, sp=2)", "no option 'sp'"),
        ("s(x):f", r"s\(x, by=f\)"),
        ("s(x) + s(x, k=5)", "twice"),
        ("s(y)", "both sides"),
        ("ar1(year)", r"repeated times within a series.*ar1\(year \| "),
        ("ar1(year | f)", "repeated times within a series"),
        ("ar1(year | x)", "series of 3 times"),
        ("spatial(I(1000 * lon), I(1000 * lat))", "beyond the bounds of degrees.*crs="),
        ("spatial(site, site)", "4 distinct places"),
        ("spatial(geometry)", "needs a GeoDataFrame"),
    ],
)
def test_a_clear_error(term, message):
    with pytest.raises(ValueError, match=message):
        ecobayes.regression(table(), f"y ~ {term}")
