"""Simulated animals whose year is not their herd's. Nothing here samples but the last test."""

import numpy as np
import pandas as pd
import pytest

import ecobayes

DATES = ["departure", "arrival"]


def track(name, knots, days=(1, 450), scatter=1.0):
    """Daily fixes about straight lines through (day, km east, km north)."""
    day, rng = np.arange(*days), np.random.default_rng(list(name.encode()))
    east, north = (
        np.interp(day, np.array(knots)[:, 0], np.array(knots)[:, axis])
        + rng.normal(0, scatter, len(day))
        for axis in (1, 2)
    )
    time = pd.Timestamp("2020-12-31 12:00") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"animal": name, "time": time, "lon": east / 111, "lat": north / 111})


def trip(out, back, north=80):
    return [(out, 0, 0), (out + 10, 0, north), (back, 0, north), (back + 10, 0, 0)]


def with_herd(knots, days=(1, 450), **options):
    herd = [track(f"N{i}", trip(118 + 2 * i, 273 + 2 * i)) for i in range(8)]
    table = pd.concat([*herd, track("odd", knots, days, **options)], ignore_index=True)
    return ecobayes.migration(table, seasons="both", herd=False)


def of_the_odd_one(model):
    return model.tracks.query("animal == 'odd' and year == 2021").set_index("season")


@pytest.mark.parametrize(("out", "back"), [(125, 370), (125, 420), (215, 300), (125, 170)])
def test_a_move_far_outside_the_herds_season_is_dated(out, back):
    model = with_herd(trip(out, back), days=(1, 470))
    found = of_the_odd_one(model)
    assert list(found["status"]) == ["migrant"] * 2
    assert np.allclose(found[DATES], [[out, out + 10], [back, back + 10]], atol=1.5)
    assert not model.tracks["reason"].str.contains("against").any()


@pytest.mark.parametrize("second", [(25, 85), (0, 100)])
def test_a_second_summer_range_is_no_start_of_the_return(second):
    knots = [*trip(120, 200)[:3], (203, *second), (275, *second), (285, 0, 0)]
    found = of_the_odd_one(with_herd(knots))
    assert list(found.loc["return", DATES]) == pytest.approx([275, 285], abs=1.5)


def test_a_range_is_judged_from_the_whole_stay_in_it():
    model = with_herd([*trip(120, 218)[:3], (220, 0, 40), (250, 0, 40), (252, 0, 0)])
    found = of_the_odd_one(model).loc["return"]
    assert found["reason"].endswith("from one range to another.")
    assert list(found[DATES]) == pytest.approx([218, 252], abs=1.5)


def test_an_animal_that_did_not_return_is_described_within_the_season():
    foray = [(190, 0, 0), (192, 0, 20), (196, 0, 20), (198, 0, 0)]
    reason = of_the_odd_one(with_herd(foray)).at["return", "reason"]
    assert float(reason.partition("at most ")[2].split()[0]) < 5
    assert list(of_the_odd_one(with_herd(trip(120, 275), days=(1, 180))).index) == ["outward"]


def test_the_start_of_the_next_outward_move_is_no_return():
    # The tracks end before any return, so its season is the rest of the year, and overlaps.
    table = pd.concat(track(f"N{i}", trip(96 + 3 * i, 300), (85, 250)) for i in range(6))
    tracks = ecobayes.migration(table, seasons="both").tracks
    assert list(tracks["season"][tracks["departure_seen"]]) == ["outward"] * 6


def test_a_move_in_neither_season_is_named():
    def knots(i):
        return [*trip(100 + i, 180 + i)[:3], (190 + i, 0, 40), (270, 0, 40), (400, 0, 0)]

    table = pd.concat([track(f"N{i}", knots(i)) for i in range(6)])
    assert "in neither season" in " ".join(str(ecobayes.migration(table, seasons="both")).split())
    assert "in neither season" not in " ".join(str(with_herd(trip(125, 280))).split())


def test_an_animal_may_winter_where_the_others_summer():
    found = of_the_odd_one(with_herd([(day, 0, north + 80) for day, _, north in trip(125, 280)]))
    assert list(found["status"]) == ["migrant"] * 2


def test_a_track_that_starts_in_flight_has_no_departure():
    knots = [(118, 0, 0), (178, 0, 6000), (280, 0, 6000), (340, 0, 0), (483, 0, 0), (543, 0, 6000)]
    table = pd.concat([track(name, knots, (119, 700)) for name in "AB"])
    found = ecobayes.migration(table, seasons="both").tracks.query("season == 'outward'")
    assert list(found["departure_seen"]) == [False, False, True, True]


def test_the_herd_does_not_decide_whether_a_long_stay_is_a_range():
    model = with_herd([*trip(125, 250)[:3], (255, 0, 35), (340, 0, 35), (344, 0, 0)])
    animals = model.fit(seed=1).summary("animals").set_index(["animal", "season"]).sort_index()
    odd = animals.loc[("odd", "return")]
    assert odd["arrival_lower"] < 255 and odd["arrival_upper"] > 344
    assert not 260 < odd["arrival"] < 339
