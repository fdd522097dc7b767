"""What collar files hold besides an animal's movements. Nothing here samples."""

import numpy as np
import pandas as pd
import pyproj
import pytest

import ecobayes
from ecobayes import DataError

DATES = ["departure", "arrival"]


def simulated(**options):
    options = {"animals": 5, "days": (60, 190), "fix_hours": 8, "seed": 2} | options
    return ecobayes.simulate.migration(**options).drop(columns="herd")


def notes(table, **options):
    return {note.check: note.detail for note in ecobayes.migration(table, **options).notes}


def assert_same(table, clean, **options):
    found, expected = ecobayes.migration(table, **options).tracks, ecobayes.migration(clean).tracks
    assert list(found["status"]) == list(expected["status"])
    assert np.allclose(found[DATES], expected[DATES], atol=1, equal_nan=True)


def test_days_on_a_shelf_are_left_out_and_counted():
    table = simulated(shelf=12)
    assert_same(table, simulated())
    assert "180 rows" in notes(table)["not on an animal"]


def test_deployments_overrule_what_a_track_suggests():
    table = simulated(deaths=1)
    assert "deaths" in notes(table)
    given = pd.DataFrame({"animal": table["animal"].unique(), "start": "2015-03-11"})
    said = notes(table, deployments=given.assign(end="2015-12-31"))
    assert "deaths" not in said
    assert f"{(table['timestamp'] < '2015-03-11').sum()} rows" in said["outside deployments"]
    assert "deaths" in notes(table, deployments=given.assign(end=None))
    with pytest.raises(DataError, match="No fix lies"):
        notes(table, deployments=given.assign(start="2020-01-01", end=None))


def test_a_commuter_is_alive():
    table = simulated(fix_hours=2, distance=100)
    late = table.index[(table["animal"] == "A1") & (table["timestamp"] > "2015-06-20")]
    table.loc[late, "longitude"] = table.loc[late[0], "longitude"]
    by_day = table.loc[late, "timestamp"].dt.hour.between(8, 16)
    table.loc[late, "latitude"] = table.loc[late[0], "latitude"] + 0.02 * by_day
    assert "deaths" not in notes(table)


def test_sparse_fixes_that_meet_by_chance_are_no_shelf():
    table = simulated(fix_hours=168, distance=100)
    table.loc[2, ["longitude", "latitude"]] = table.loc[0, ["longitude", "latitude"]]
    assert "not on an animal" not in notes(table)


def test_a_real_fix_in_a_quick_migration_is_no_jump():
    table = simulated(duration=1, duration_sd=0.2, scatter=0.001, curve=0.4, fix_hours=4)
    assert "impossible jumps" not in notes(table)


def test_a_wrong_clock_adds_no_year():
    table = simulated()
    table.loc[200, "timestamp"] = pd.Timestamp("2039-05-01")
    assert set(ecobayes.migration(table).tracks["year"]) == {2015}


def test_a_year_that_only_touches_a_season_is_not_counted():
    model = ecobayes.migration(simulated(days=(1, 375), return_after=130), seasons="both")
    assert list(model.tracks["year"]) == [2015] * 10


def test_a_season_across_new_year_has_the_year_of_its_middle():
    table = simulated(days=(340, 470), departure=410)
    tracks = ecobayes.migration(table, window=("12-10", "04-10")).tracks
    assert set(tracks["year"]) == {2016}
    assert tracks["departure"].between(30, 60).all()


def test_an_animal_that_goes_the_other_way_is_not_pooled():
    table = simulated(animals=6)
    rows = table.index[table["animal"] == "A6"]
    table.loc[rows, "timestamp"] = table.loc[rows, "timestamp"].to_numpy()[::-1]
    tracks = ecobayes.migration(table, window=(60, 190)).tracks
    assert list(tracks["status"]) == ["migrant"] * 5 + ["incomplete"]
    assert "against the other migrants" in tracks["reason"][5]


def test_a_long_round_trip_is_no_residency():
    table = simulated(days=(1, 365), fix_hours=24, residents=1, distance=100)
    day = table["timestamp"].dt.day_of_year
    table["latitude"] += (table["animal"] == "A1") * np.interp(day, [100, 175, 250], [0, 2.2, 0])
    status = ecobayes.migration(table, window=(1, 365)).tracks["status"]
    assert list(status == "resident") == [False] + [True] * 4


@pytest.mark.parametrize(("along", "days", "settled"), [(0.2, 40, True), (0.11, 40, False)])
def test_a_long_stay_is_a_stopover_or_in_doubt(along, days, settled):
    table = simulated(days=(20, 220), fix_hours=24, scatter=0.004)
    left = table.attrs["truth"]["animals"]["departure"][0]
    early = (table["animal"] == "A1") & (table["timestamp"].dt.day_of_year < left - days)
    table.loc[early, "latitude"] -= along / (1 - along) * 400 / 111
    model = ecobayes.migration(table, window=(20, 220))
    first, _, _, _, weight = model.data["bins"].values[model.data["bin_track"] == 0].T
    before_the_stay = weight[first < left - days + 3].sum()
    assert before_the_stay > 0.99 if settled else 0.1 < before_the_stay < 0.9
    assert ("may be a range or a stopover" in model.tracks["reason"][0]) != settled


def test_an_early_return_is_a_return():
    herd = simulated(days=(1, 365), return_after=130, animals=8, fix_hours=24)
    early = simulated(days=(1, 365), return_after=30, animals=1, fix_hours=24)
    back = early.attrs["truth"]["animals"]["arrival"][0] + 30
    table = pd.concat([herd, early.assign(animal="B")], ignore_index=True)
    tracks = ecobayes.migration(table, seasons="both").tracks.query("animal == 'B'")
    assert list(tracks["status"]) == ["migrant"] * 2
    assert tracks["departure"].iloc[1] == pytest.approx(back, abs=2)


def test_age_is_taken_at_departure():
    table = simulated()
    table["age"] = table["animal"].str[1].astype(int) + (table["timestamp"] > "2015-06-01")
    assert list(ecobayes.migration(table, covariates="age").covariates[:, 0]) == [-2, -1, 0, 1, 2]


def test_makers_headers_codes_and_marks():
    clean = simulated()
    export = pd.DataFrame({
        "AnimalID": np.nan,
        "CollarID": clean["animal"],
        "Date & Time [GMT]": clean["timestamp"].dt.strftime("%d/%m/%y %H:%M"),
        "GPS Latitude": clean["latitude"].mask(clean.index == 7, -99),
        "Longitude [°]": clean["longitude"],
    })  # fmt: skip
    export.loc[9, "CollarID"] = "-"
    assert_same(export, clean, missing=[-99])
    with pytest.raises(DataError, match="-99"):
        ecobayes.migration(export)
    export["AnimalID"] = export["CollarID"].where(export["CollarID"] != "A5")
    assert "'A5' of 'CollarID'" in notes(export, missing=[-99])["collars"]


def test_utm_zones_that_vary():
    clean = simulated(origin=(-115, 55))
    zone = ((clean["longitude"] + 186) // 6).astype(int)
    table = clean[["animal", "timestamp"]].assign(**{"utm-zone": zone.astype(str) + "N"})
    for number in (11, 12):
        place = pyproj.Proj(32600 + number)(clean["longitude"], clean["latitude"])
        table.loc[zone == number, ["utm-easting", "utm-northing"]] = np.transpose(place)[
            zone == number
        ]
    assert zone.nunique() == 2
    assert_same(table, clean, crs=32611)
    assert_same(table.join(clean[["longitude", "latitude"]]), clean, crs=32611)
    with pytest.raises(DataError, match="utm-zone"):
        ecobayes.migration(table)


def test_labels_stay_as_typed_and_are_matched_loosely():
    table = simulated().assign(animal=lambda t: "Cow  " + t["animal"])
    herds = {" ".join(name.split()): "Upper  Valley" for name in table["animal"]}
    tracks = ecobayes.migration(table, herd=herds, window={"Upper Valley": (70, 180)}).tracks
    assert (tracks["animal"][0], tracks["herd"][0]) == ("Cow  A1", "Upper  Valley")


def test_a_trait_may_be_on_one_row_of_each_animal():
    table = simulated(sex_effect=5)
    sparse = table.assign(sex=table["sex"].where(~table["animal"].duplicated()))
    one, other = (ecobayes.migration(t, covariates="sex").covariates for t in (table, sparse))
    assert np.array_equal(one, other)
