"""Collar exports as people bring them. Nothing here samples."""

import geopandas
import numpy as np
import pandas as pd
import pyproj
import pytest
from scipy import signal

import ecobayes
from ecobayes import DataError

DATES = ["departure", "arrival"]


def simulated(**options):
    options = {"animals": 5, "days": (85, 175), "fix_hours": 8, "seed": 2} | options
    return ecobayes.simulate.migration(**options)


@pytest.fixture
def clean():
    return simulated().drop(columns="herd")


def found(table, **options):
    model = ecobayes.migration(table, **options)
    return model.tracks


def notes(table, **options):
    return {note.check: note for note in ecobayes.migration(table, **options).notes}


def assert_same(one, other):
    columns = ["animal", "year", "status", *DATES]
    pd.testing.assert_frame_equal(one[columns], other[columns])


@pytest.mark.parametrize("joint", "-._")
def test_a_movebank_export_is_read_as_it_stands(clean, joint):
    export = pd.DataFrame({
        "event-id": np.arange(len(clean)),
        "visible": "true",
        "timestamp": clean["timestamp"].dt.strftime("%Y-%m-%d %H:%M:%S.000"),
        "location-long": clean["longitude"],
        "location-lat": clean["latitude"],
        "tag-local-identifier": np.arange(len(clean)) // 400,
        "individual-local-identifier": clean["animal"],
        "study-name": "Simulated",
    })  # fmt: skip
    flagged = export[:60].assign(visible="false", **{"location-lat": 10.0})
    export = pd.concat([flagged, export]).rename(columns=lambda name: name.replace("-", joint))
    assert_same(found(export), found(clean))
    assert "60 rows" in notes(export)["flagged fixes"].detail


def test_any_coordinates_give_the_same_answer(clean):
    points = geopandas.points_from_xy(clean["longitude"], clean["latitude"], crs=4326)
    shapes = geopandas.GeoDataFrame(clean[["animal", "timestamp"]], geometry=points).to_crs(3979)
    flat = clean[["animal", "timestamp"]].assign(X=shapes.geometry.x, Y=shapes.geometry.y)
    degrees = clean.rename(columns={"longitude": "X", "latitude": "Y"})
    expected = found(clean)
    assert_same(found(shapes), expected)
    assert_same(found(flat, crs=3979.0), expected)
    assert_same(found(degrees), expected)
    assert_same(found(clean.assign(longitude=clean["longitude"] % 360)), expected)
    assert "taken as longitude and latitude" in notes(degrees)["coordinates"].detail
    with pytest.raises(DataError, match="crs="):
        found(flat)
    with pytest.raises(DataError, match="look like degrees"):
        found(degrees, crs=3979)
    with pytest.raises(DataError, match="swapped"):
        found(clean, x="latitude", y="longitude")
    with pytest.raises(DataError, match="one point"):
        found(shapes.set_geometry(shapes.buffer(1)))


def test_times_are_read_however_they_are_written(clean):
    time, expected = clean["timestamp"], found(clean)
    zoned = time.dt.tz_localize("UTC").dt.tz_convert("Pacific/Auckland")
    apart = clean.drop(columns="timestamp").assign(
        Date=time.dt.strftime("%d/%m/%Y"), Time=time.dt.strftime("%H:%M")
    )
    for table in (clean.assign(timestamp=zoned), apart, clean.assign(timestamp=time.dt.date)):
        assert_same(found(table.sample(frac=1, random_state=0)), expected)


@pytest.mark.parametrize(("distance", "fix_hours"), [(20, 0.25), (400, 8), (10_000, 24)])
def test_bad_fixes_are_dropped_and_counted(distance, fix_hours):
    table = simulated(distance=distance, fix_hours=fix_hours, animals=3, origin=(20, -20))
    assert set(notes(table)) == {"season"}
    messy = table.copy()
    messy.loc[[20, 21, 70], "longitude"] -= distance / 111
    messy.loc[[5, 6], ["longitude", "latitude"]] = 0
    messy.loc[9, "latitude"] = np.nan
    messy = pd.concat([messy, table[30:34]], ignore_index=True)
    said = notes(messy)
    assert "3 rows" in said["impossible jumps"].detail
    assert "2 rows" in said["fixes at 0,0"].detail
    assert "4 rows" in said["duplicate fixes"].detail
    assert "1 row" in said["missing values"].detail
    assert np.allclose(found(messy)[DATES], found(table)[DATES], atol=1)


def test_the_dead_neither_arrive_nor_reside():
    table = simulated(animals=40, deaths=0.4)
    truth, tracks = pd.DataFrame(table.attrs["truth"]["animals"]), found(table)
    assert f"{truth['cut_short'].sum()} tracks stopped moving" in notes(table)["deaths"].detail
    assert (tracks["status"][~truth["cut_short"]] == "migrant").all()
    assert (tracks["status"] != "resident").all()
    assert (tracks[DATES] - truth[DATES]).abs().max(axis=None) < 3


@pytest.mark.parametrize(
    ("origin", "distance"),
    [((179.9, 52), 20), ((175, 60), 900), ((150, -45), 10_000), ((0, 86), 900)],
)
def test_any_place_and_scale(origin, distance):
    table = simulated(origin=origin, distance=distance)
    model, truth = ecobayes.migration(table), pd.DataFrame(table.attrs["truth"]["animals"])
    assert np.allclose(model.tracks[DATES], truth[DATES], atol=2.5)
    ends = table.groupby("animal")[["longitude", "latitude"]].last().to_numpy()
    centres = model.data["track_centres"].values[:, 1]
    assert pyproj.Geod(ellps="WGS84").inv(*ends.T, *centres.T)[2].max() / 1000 < 0.08 * distance


def test_separate_herds_are_never_pooled_in_silence():
    north, south = simulated(), simulated(origin=(135, -30), distance=60, departure=130)
    table = pd.concat([north, south.assign(herd="Roos", animal="S" + south["animal"])])
    with pytest.raises(DataError, match=r"(?s)2 groups.*1\. 'A1'.*2\. 'SA1'.*herd="):
        found(table.drop(columns="herd"))
    assert not notes(table, herd=False)["one herd"].ok
    mapping = dict(zip(table["animal"], table["herd"], strict=True))
    assert_same(found(table.drop(columns="herd"), herd=mapping), found(table))
    assert_same(found(table)[:5], found(north))


@pytest.mark.parametrize(
    "options", [{"residents": 1}, {"residents": 0.6}, {"late": 0.5, "stopped": 0.4}]
)
def test_one_herd_is_not_split(options):
    for seed in range(10):
        assert "one herd" not in notes(simulated(fix_hours=48, seed=seed, **options))


def test_year_round_tracks_need_no_window():
    table = simulated(days=(1, 365), return_after=130, fix_hours=24, animals=8)
    truth = pd.DataFrame(table.attrs["truth"]["animals"])
    assert np.allclose(found(table)[DATES], truth[DATES], atol=2.5)
    assert "first range shift" in str(ecobayes.migration(table))
    autumn = found(table, window=["08-15", "12-15"])
    assert np.allclose(autumn["departure"], truth["arrival"] + 130, atol=2.5)
    # A window that also holds the return still gives the outward trip.
    assert np.allclose(found(table, window=("01-01", "12-31"))[DATES], truth[DATES], atol=2.5)


def test_a_season_may_cross_new_year():
    table = simulated(days=(300, 430), departure=358, years=2, herds=2, year_sd=1, herd_sd=1)
    truth = pd.DataFrame(table.attrs["truth"]["animals"])
    for window in (
        ("11-01", "03-01"),
        {"Herd 1": ("11-01", "03-01"), "Herd 2": ("10-20", "02-29")},
    ):
        tracks = found(table, window=window)
        assert (tracks["year"] == truth["year"]).all()
        assert np.allclose(tracks[DATES], truth[DATES], atol=2.5)
    tracks = found(table)
    days = tracks[DATES].add(365.5 * (tracks["year"] - truth["year"]), axis=0)
    assert np.allclose(days, truth[DATES], atol=3)


@pytest.mark.parametrize(
    "window", ["04-01", ("04-01", "04-03"), ("31-01", "05-01"), {"Nobody": (1, 99)}]
)
def test_a_wrong_window_is_refused(clean, window):
    with pytest.raises(ValueError, match="window="):
        found(clean, window=window)


def test_a_season_with_no_fixes_is_refused(clean):
    with pytest.raises(DataError, match="No animal has positions"):
        found(clean, window=("09-01", "12-01"))


def test_statuses_match_the_truth():
    table = simulated(
        animals=60, residents=0.2, stopped=0.2, late=0.2, fix_hours=24, days=(60, 210)
    )
    truth, tracks = pd.DataFrame(table.attrs["truth"]["animals"]), found(table)
    whole = ~truth["cut_short"]
    assert (tracks["status"] == np.where(truth["resident"], "resident", "migrant"))[whole].all()
    assert tracks[DATES][truth["resident"]].isna().all(axis=None)
    # What a cut track gives is right, and some give one date alone.
    assert (tracks[DATES] - truth[DATES]).abs().max(axis=None) < 3
    assert set(tracks["departure_seen"].astype(int) - tracks["arrival_seen"]) == {-1, 0, 1}


def test_chance_makes_no_migrants_among_residents():
    for seed in range(20):
        tracks = found(simulated(residents=1, animals=8, fix_hours=24, days=(60, 210), seed=seed))
        assert set(tracks["status"]) == {"resident"}


def test_status_overrides(clean):
    expected = ["resident", "incomplete", "migrant", "migrant", "migrant"]
    given = {"A1": "resident", ("A2", 2015.0): "Incomplete"}
    column = clean.assign(stage=clean["animal"].map({"A1": 0, "A2": "incomplete", "A3": 1}))
    edited = found(clean)[["herd", "animal", "year"]].assign(status=expected)
    for table, status in ((clean, given), (column, "stage"), (clean, edited)):
        tracks = found(table, status=status)
        assert list(tracks["status"]) == expected
        assert tracks[DATES][:2].isna().all(axis=None)
        assert "status=" in tracks["reason"][0]
    with pytest.raises(DataError, match="A9"):
        found(clean, status={"A9": "resident"})
    with pytest.raises(DataError, match="not a status"):
        found(clean, status={"A1": "nomad"})


def test_a_foray_is_not_the_departure(clean):
    expected = found(clean)
    day = clean["timestamp"].dt.day_of_year
    clean.loc[(clean["animal"] == "A1") & day.between(98, 102), "latitude"] += 1.2
    assert np.allclose(found(clean)[DATES], expected[DATES], atol=1)


def test_a_covariate_has_one_value_for_each_herd_year():
    table = simulated(years=3, climate_effect=2)
    with pytest.raises(DataError, match="one value for each herd-year"):
        found(table.assign(climate=table["latitude"]), covariates="climate")
    with pytest.raises(ValueError, match="pooling"):
        found(table, covariates="climate", pooling="none")
    with pytest.raises(DataError, match="one value"):
        found(simulated(), covariates="year")


def test_a_trend_or_a_category_may_be_a_covariate():
    table = simulated(years=5, fix_hours=24)
    table["winter"] = np.where(table["timestamp"].dt.year % 2, "mild", "hard")
    model = ecobayes.migration(table, covariates=("Year", "winter"))
    assert {"departure:year", "duration:winter[mild]"} <= set(model.priors)
    expected = np.column_stack([np.array([1, 0, 1, 0, 1]) - 0.6, np.arange(5) - 2])
    assert np.allclose(model.covariates, expected.repeat(5, axis=0))


def test_a_drifting_range_does_not_move_the_dates():
    table, rng = (
        simulated(animals=20, fix_hours=24, scatter=0, days=(50, 190)),
        np.random.default_rng(0),
    )
    for axis, km in (("longitude", 50), ("latitude", 111)):
        velocity = signal.lfilter([1], [1, -0.7], rng.normal(0, 2, (20, len(table) // 20)))
        table[axis] += signal.lfilter([1], [1, -0.97], velocity).ravel() / km
    errors = found(table)[DATES] - pd.DataFrame(table.attrs["truth"]["animals"])[DATES]
    assert errors.notna().all(axis=None)
    assert (errors.mean().abs() < 1).all()


def test_a_collar_carried_home_is_no_migration():
    table = simulated(residents=1, fix_hours=24, days=(60, 210))
    own = table.index[table["animal"] == "A1"]
    table.loc[own[-30:], ["longitude", "latitude"]] = table.loc[
        own[-31], ["longitude", "latitude"]
    ].to_numpy(float)
    table.loc[own[-2:], "latitude"] += [0.1, 0.2]
    assert "30 rows" in notes(table)["deaths"].detail
    assert found(table)[DATES].isna().all(axis=None)


def test_an_animal_in_two_herds_is_named():
    table = simulated()
    table.loc[3, "herd"] = "Hrd 1"
    assert "'A1'" in notes(table)["herd names"].detail


def test_row_numbers_are_not_taken_for_animals(clean):
    with pytest.raises(DataError, match="animal="):
        found(clean.drop(columns="animal").assign(id=np.arange(len(clean))))
