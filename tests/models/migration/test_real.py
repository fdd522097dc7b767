"""Other people's tracks: a reference answer, and a bracket that uses no model."""

import numpy as np
import pandas as pd
import pyproj
import pytest

import ecobayes
from benchmarks.migration_real import (
    ANIMAL,
    CLEAR,
    LATER_IN_THE_YEAR,
    POPULATIONS,
    ROE_DEPLOYMENTS,
    VULTURE_HERDS,
    against_brackets,
)

pytestmark = pytest.mark.xdist_group("migration")


def test_simulated_caribou_agree_with_stan(real_data):
    fit = ecobayes.migration(pd.read_csv(real_data / "caribou_simulated.csv")).fit(seed=1)
    table = fit.summary().set_index("parameter")
    stan = {"departure": (119.8, 1.1), "departure_sd": (4.6, 0.9)}
    stan |= {"duration": (22.7, 1.3), "duration_sd": (5.7, 1.1)}
    for name, (mean, sd) in stan.items():
        assert table.at[name, "mean"] == pytest.approx(mean, abs=sd / 2 if "_sd" in name else 1.5)
        assert table.at[name, "sd"] == pytest.approx(sd, rel=0.25)
    centres = fit.summary("ranges").drop_duplicates("range")
    x, y = pyproj.Proj(3979)(centres["longitude"], centres["latitude"])
    assert np.hypot(np.diff(x), np.diff(y)) / 1000 == pytest.approx(386, rel=0.02)


def test_elk(real_data):
    elk = ecobayes.datasets.elk()
    assert (len(elk), elk[ANIMAL].nunique()) == (138_433, 31)
    fit = ecobayes.migration(elk).fit(seed=1)
    animals = fit.summary("animals")
    assert against_brackets(elk, animals, *CLEAR["elk"])["inside"].mean() >= 0.85
    labels = elk.groupby(ANIMAL)["migration.stage"].first().map({0: "resident", 1: "migrant"})
    judged = animals.query("status != 'incomplete'").join(labels.rename("label"), on="animal")
    # YL77 settled 23 km away; YL94 never went 10 km.
    assert set(judged.dropna(subset="label").query("status != label")["animal"]) == {"YL77", "YL94"}


def test_vultures_are_four_herds(real_data):
    with pytest.raises(ecobayes.DataError, match="4 groups") as error:
        ecobayes.migration(pd.read_csv(real_data / "vultures.csv.gz"))
    for birds in POPULATIONS.values():
        assert ", ".join(map(repr, birds)) + " (" in str(error.value)


def test_vultures(real_data):
    vultures = pd.read_csv(real_data / "vultures.csv.gz")
    model = ecobayes.migration(vultures, herd=VULTURE_HERDS)
    # The tracks' own dates, which spares compiling one more structure.
    animals = model.tracks
    assert against_brackets(vultures, animals, *CLEAR["vultures"])["inside"].mean() >= 0.85


def test_return_moves_in_a_whole_year(real_data):
    vultures, missed = pd.read_csv(real_data / "vultures.csv.gz"), set()
    for name, fixes, herd in (
        ("elk", ecobayes.datasets.elk(), None),
        ("vultures", vultures, VULTURE_HERDS),
    ):
        tracks = ecobayes.migration(fixes, herd=herd, seasons="both").tracks
        back = tracks.query("season == 'return'")
        table = against_brackets(fixes, back, LATER_IN_THE_YEAR[name], CLEAR[name][1])
        missed |= set(table[~table["inside"]][["animal", "year", "status"]].itertuples(index=False))
    # Elk 4049 left before the bracket opens, and YL5 in a gap.
    # The birds' tracks start or end in flight.
    assert missed == {
        ("4049", 2002, "migrant"),
        ("YL5", 2003, "migrant"),
        ("Steamhouse 1", 2009, "incomplete"),
        ("Steamhouse 1", 2011, "incomplete"),
        ("Steamhouse 2", 2009, "incomplete"),
    }
    assert tracks.query("animal == 'Mark' and year == 2011")["status"].eq("migrant").all()


def test_raw_roe_deer_match_their_deployments(real_data):
    raw = pd.read_csv(real_data / "roe_deer.csv.gz", sep=";")
    found, known = (
        ecobayes.migration(raw, seasons="both", deployments=given).tracks
        for given in (None, ROE_DEPLOYMENTS)
    )
    labels, dates = ["animal", "year", "season", "status"], ["departure", "arrival"]
    pd.testing.assert_frame_equal(found[labels], known[labels])
    assert (found["status"] == "migrant").sum() == 13
    assert np.allclose(found[dates], known[dates], atol=2, equal_nan=True)


def test_real_caribou_arrive_together(real_data):
    # With one animal a year the spreads have long tails, and their means need many draws.
    fit = ecobayes.migration(pd.read_csv(real_data / "caribou.csv.gz")).fit(seed=1, draws=6000)
    fitted, animals = fit.summary("herd_years").mean(numeric_only=True), fit.summary("animals")
    for percent in (10, 90):
        lower, upper = fitted[[f"arrival_{percent}_lower", f"arrival_{percent}_upper"]]
        assert lower < animals["arrival"].quantile(percent / 100) < upper
    arriving, leaving = (fitted[f"{d}_90"] - fitted[f"{d}_10"] for d in ("arrival", "departure"))
    assert arriving < leaving / 3
