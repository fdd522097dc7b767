"""Fits to simulated herds, against the truth that made them."""

import examples
import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import ecobayes
from benchmarks.migration_recovery import CASES, recover
from ecobayes import FitWarning
from ecobayes.models.migration import ranges

pytestmark = pytest.mark.xdist_group("migration")


@pytest.fixture(scope="module")
def network():
    table = ecobayes.simulate.migration(
        herds=3, years=8, animals=6, days=(70, 195), climate_effect=-5, year_sd=1.5, seed=1
    )
    # One herd-year is missing, and one holds only residents.
    year = table["timestamp"].dt.year
    stayed = table["animal"][(table["herd"] == "Herd 2") & (year == 2017)]
    kept = table[(table["herd"] != "Herd 1") | (year != 2016)]
    status = dict.fromkeys(stayed, "resident")
    model = ecobayes.migration(
        kept.assign(climate=1000 * kept["climate"]), covariates="climate", status=status
    )
    return model.fit(seed=1), pd.DataFrame(table.attrs["truth"]["herd_years"])


def test_a_network_recovers_its_dates_and_its_covariate(network):
    fit, truth = network
    table = fit.summary("herd_years").merge(truth, on=["herd", "year"], suffixes=("", "_true"))
    table = table[table["migrants"] > 0]
    for date in ("departure", "duration", "arrival"):
        assert (
            table[f"{date}_true"].between(table[f"{date}_lower"], table[f"{date}_upper"]).mean()
            > 0.8
        )
    slopes = fit.summary().set_index("parameter")
    assert (
        slopes.at["departure:climate", "lower"]
        < -5 / 1000
        < slopes.at["departure:climate", "upper"]
        < 0
    )
    assert slopes.at["duration:climate", "lower"] < 0 < slopes.at["duration:climate", "upper"]
    assert "Each unit of climate changes departure by" in str(fit)


def test_a_herd_year_of_residents_says_so_and_has_no_dates(network):
    fit, _ = network
    row = fit.summary("herd_years").set_index(["herd", "year"]).loc["Herd 2", 2017]
    assert (row["share_migrating"], row["note"]) == (0, "No migrants, so no dates.")
    assert row.filter(regex="^(departure|arrival|duration|distance)").isna().all()
    assert "'Herd 2 2017': No migrants" in " ".join(str(fit).split())
    with pytest.warns(FitWarning, match="only residents"):
        assert (
            fit.predict({"herd": ["Herd 2"], "year": [2017], "climate": [0]})["departure_mean"]
            .isna()
            .all()
        )
    fit.plot(herd="Herd 2", year=2017.0).canvas.draw()


def test_predictions_widen_with_what_is_unseen(network):
    fit, _ = network
    seen = fit.summary("herd_years").dropna(subset="departure")
    again = fit.predict(seen[["herd", "year"]][::-1])
    assert np.allclose(again["arrival_mean"], seen["arrival"][::-1])
    rows = pd.DataFrame({"herd": ["Herd 1"] * 3 + ["New"], "year": [2016, 2030, 2030, 2030]})
    rows["climate"] = [0, 0, 1000, 0]
    with pytest.warns(FitWarning, match="not seen"):
        new, animal = fit.predict(rows), fit.predict(rows, noise=True)
    assert again["departure_sd"].median() < new["departure_sd"][1] < new["departure_sd"][3]
    slope = fit.posterior["departure:climate"].mean().item()
    assert new["departure_mean"][2] - new["departure_mean"][1] == pytest.approx(1000 * slope)
    assert (animal["departure_sd"][:3] > 1.3 * new["departure_sd"][:3]).all()


@pytest.fixture(scope="module")
def herd():
    table = ecobayes.simulate.migration(animals=60, days=(70, 190), origin=(179, 55), seed=1)
    return ecobayes.migration(table).fit(seed=1), pd.DataFrame(table.attrs["truth"]["animals"])


def test_spread_among_animals_is_apart_from_uncertainty(herd):
    fit, truth = herd
    row = fit.summary("herd_years").iloc[0]
    assert row["departure_sd"] == pytest.approx(truth["departure"].std(), rel=0.1)
    assert row["departure_upper"] - row["departure_lower"] == pytest.approx(
        2 * 1.96 * truth["departure"].sem(), rel=0.15
    )
    for name in ("departure", "arrival"):
        for share in (10, 50, 90):
            assert row[f"{name}_{share}"] == pytest.approx(truth[name].quantile(share / 100), abs=2)
        assert row[f"{name}_date"].day_of_year == round(row[name])
        own = fit.summary("animals")
        assert truth[name].between(own[f"{name}_lower"], own[f"{name}_upper"]).mean() > 0.85


def test_ranges_and_scatters_are_recovered(herd):
    table = herd[0].summary("locations").set_index("parameter")
    truth = {"distance": 400, "animal_distance": 402, "ranging_scatter": 6, "start_longitude": 179}
    truth |= {"start_latitude": 55, "start_correlation": 0, "end_correlation": 0}
    truth |= {
        f"{end}_{axis}_sd": sd
        for end, sd in (("start", 32), ("end", 16))
        for axis in ("east", "north")
    }
    for name, value in (truth | {"transit_scatter": 6}).items():
        assert abs(table.at[name, "mean"] - value) < 3.5 * table.at[name, "sd"], name


def test_ranges_write_to_geopackage_across_the_date_line(herd, tmp_path):
    fit, _ = herd
    fit.summary("ranges").to_file(tmp_path / "ranges.gpkg")
    shapes = geopandas.read_file(tmp_path / "ranges.gpkg")
    assert shapes.is_valid.all()
    assert np.allclose(shapes.to_crs(6933).area / 1e6, shapes["area_km2"], rtol=0.01)
    centres = fit.model.data["track_centres"].values
    for row in shapes.itertuples():
        inside = shapely.contains_xy(row.geometry, *centres[:, int(row.range == "end")].T)
        assert inside.mean() == pytest.approx(row.level, abs=0.13)


def test_a_range_may_hold_a_pole():
    outline = np.column_stack([np.linspace(-170, 190, 121), np.full(121, 88.0)])
    assert ranges._polygon(outline).area == pytest.approx(720)


def test_no_pooling_keeps_herd_years_apart():
    make, _ = examples.EXAMPLES["migration"]
    table, priors = make(), {"departure": "normal(120, 30)", "duration": "lognormal(3, 1)"}
    fit = ecobayes.migration(table, pooling="none", priors=priors).fit(seed=1)
    alone = ecobayes.migration(table[table["timestamp"].dt.year == 2015], priors=priors).fit(seed=1)
    together, single = fit.summary().query("year == 2015"), alone.summary()
    assert np.allclose(together["median"], single["median"], atol=0.15 * single["sd"])
    with pytest.warns(FitWarning, match="No dates"):
        assert list(fit.predict({"year": [2016, 2030]})["arrival_mean"].isna()) == [False, True]


def test_a_herd_still_on_its_way_gives_departure_alone():
    table = ecobayes.simulate.migration(days=(60, 140), duration=45, departure_sd=3, seed=1)
    fit = ecobayes.migration(table).fit(seed=1)
    row = fit.summary("herd_years").iloc[0]
    assert row["departure_lower"] < 120 < row["departure_upper"]
    assert row[["arrival", "duration", "distance"]].isna().all()
    assert set(fit.summary()["parameter"]) == {"departure", "departure_sd"}
    assert fit.predict()["arrival_mean"].isna().all()
    assert list(fit.summary("ranges")["range"]) == ["start"] * 2
    assert "seen to arrive" in str(fit)
    fit.plot().canvas.draw()


def test_a_herd_collared_on_its_way_gives_arrival_alone():
    table = ecobayes.simulate.migration(days=(145, 230), duration=45, departure_sd=3, seed=1)
    row = ecobayes.migration(table).fit(seed=1).summary("herd_years").iloc[0]
    true = pd.Series(table.attrs["truth"]["animals"]["arrival"])
    assert row["arrival"] == pytest.approx(true.mean(), abs=1)
    assert row["arrival_upper"] - row["arrival_lower"] == pytest.approx(4.2 * true.sem(), rel=0.25)
    assert row[["departure", "duration", "distance"]].isna().all()


def test_a_table_of_residents_gives_no_dates(tmp_path):
    table = ecobayes.simulate.migration(residents=1, animals=8, seed=1)
    ecobayes.migration(table).fit(seed=1).save(tmp_path / "fit.nc")
    fit = ecobayes.load(tmp_path / "fit.nc")
    assert "No migrants were found" in str(fit)
    assert set(fit.summary("animals")["status"]) == {"resident"}
    assert fit.summary("herd_years")["departure"].isna().all()
    assert fit.summary("ranges").empty and fit.summary("locations").empty
    assert fit.predict()["departure_mean"].isna().all()
    for name in fit.model.plots():
        fit.plot(name).canvas.draw()


def test_a_stray_animal_is_named():
    table = ecobayes.simulate.migration(animals=30, days=(40, 260), seed=1)
    table.loc[table["animal"] == "A07", "timestamp"] += pd.Timedelta(days=50)
    fit = ecobayes.migration(table, window=("02-10", "09-15")).fit(seed=1)
    assert "A07 in 2015" in fit.check().set_index("check").at["stray animals", "detail"]


def test_names_stay_text_in_figures():
    table = ecobayes.simulate.migration(animals=3, days=(85, 175), seed=1)
    fit = ecobayes.migration(table.assign(herd=r"$\bad$/é", animal=table["animal"] + r" $\x$")).fit(
        seed=1
    )
    for name in fit.model.plots():
        fit.plot(name).canvas.draw()
    assert fit.summary()["herd"][0] == r"$\bad$/é"


@pytest.mark.parametrize("case", ["gradual", "40-day stopover", "weekly fixes", "stopped collars"])
def test_dates_are_recovered_with_an_assumption_broken(case):
    result = recover(8, **CASES[case])
    means = result.loc[["departure", "arrival"]]
    assert (means["bias"].abs() < 1.5).all()
    assert (means["coverage"] >= 0.75).all()
