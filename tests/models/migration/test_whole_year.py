"""Both seasons, animals' effects and journeys, against the truth of a simulated herd."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import ecobayes

pytestmark = pytest.mark.xdist_group("migration")


@pytest.fixture(scope="module")
def year():
    table = ecobayes.simulate.migration(
        years=3,
        animals=24,
        days=(1, 365),
        return_after=120,
        repeatability=0.6,
        sex_effect=8,
        staging=12,
        seed=1,
    )
    truth = pd.DataFrame(table.attrs["truth"]["animals"])
    stay = dict.fromkeys(["A02", "A04", "A06", "A08", "A10", "A12"], "resident")
    table = pd.concat([table, table[:3]], ignore_index=True).rename(index="row {}".format)
    model = ecobayes.migration(table, seasons="both", covariates="sex", status=stay)
    return model.fit(seed=1), table, truth[~truth["animal"].isin(stay)]


def test_the_days_on_the_far_range(year):
    fit, _, _ = year
    assert all(note.ok for note in fit.convergence)
    table = fit.summary("herd_years")
    assert list(table["season"]) == ["outward", "return"] * 3
    assert {"migrants", "departure_date", "arrival_date_upper", "duration"} < set(
        table.columns[:12]
    )
    assert np.allclose(table["days_on_far_range"], 120, atol=3)
    assert np.allclose(fit.summary("animals")["days_on_far_range"].dropna(), 120, atol=5)
    assert np.allclose(fit.predict(table[["year", "season"]])["arrival_mean"], table["arrival"])


def test_sex_and_repeatability(year):
    table = year[0].summary().set_index("parameter")
    animals = year[2].eval("duration = arrival - departure")
    male = animals["animal"].str[1:].astype(int) % 2 == 0
    for name in ("departure", "duration", "arrival"):
        truth = animals[name][male].mean() - animals[name][~male].mean()
        lower, upper = table.loc[f"outward:{name}:sex[male]", ["lower", "upper"]]
        assert lower < truth < upper
    assert table.at["outward:share_migrating:sex[male]", "upper"] < 0
    row = year[0].summary("repeatability").iloc[0]
    assert 0.1 < row["lower"] < 0.6 < row["upper"]


def test_stopovers_paths_and_phases(year):
    fit, table, truth = year
    stopovers = fit.summary("stopovers")
    assert list(stopovers["season"]) == ["outward"] * len(truth)
    assert stopovers["days"].mean() == pytest.approx(12, abs=2)
    back = fit.summary("animals").query("status == 'migrant' and season == 'return'")
    assert (back["path_length"] / back["distance"]).between(0.95, 1.3).all()
    fixes = fit.summary("fixes")
    assert fixes.index.equals(table.index)
    assert fixes["reason"].value_counts()["duplicate"] == 3 == fixes["phase"].isna().sum()
    on_the_way = fixes.query("season == 'outward'")["phase"].isin(["migration", "stopover"])
    assert on_the_way.sum() == pytest.approx(
        (truth["arrival"] - truth["departure"]).sum(), rel=0.08
    )


def test_figures_name_the_season_and_take_an_axes(year, tmp_path):
    fit = year[0]
    assert "return 2016" in fit.plot(year=2016, season="return").get_suptitle()
    one = {"animal": "A01", "year": 2015, "season": "return"}
    for name, options in (
        ("herd_year", {}),
        ("timing", {"season": "return"}),
        ("animals", one),
        ("displacement", {"animal": "A01"}),
    ):
        figure, ax = plt.subplots()
        assert fit.plot(name, ax=ax, **options) is figure
        assert ax.has_data() and len(figure.axes) == 1
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(
        ecobayes.load(tmp_path / "fit.nc").summary("fixes"), fit.summary("fixes")
    )


def test_animals_that_arrive_together():
    options = {"departure": 95, "departure_sd": 17, "duration": 60, "duration_sd": 2}
    table = ecobayes.simulate.migration(
        compensation=1, days=(15, 210), scatter=0.005, seed=1, **options
    )
    row = ecobayes.migration(table).fit(seed=1).summary("herd_years").iloc[0]
    assert list(row[["arrival_10", "arrival_90"]]) == pytest.approx([152.4, 157.6], abs=1.5)


def test_a_lone_migrants_distance_is_its_own():
    years = [
        ecobayes.simulate.migration(
            animals=1, distance=50, origin=(-112 + i, 63), first_year=2018 + i, seed=i
        )
        for i in range(3)
    ]
    fit = ecobayes.migration(pd.concat(years, ignore_index=True)).fit(seed=1)
    assert np.allclose(
        fit.summary("herd_years")["distance"], fit.summary("animals")["distance"], rtol=0.03
    )


def test_a_move_that_fell_in_a_gap_is_named():
    table = ecobayes.simulate.migration(animals=8, seed=1)
    gap = (table["animal"] == "A3") & table["timestamp"].dt.day_of_year.between(100, 165)
    assert "'A3 in 2015' was never seen" in " ".join(
        str(ecobayes.migration(table[~gap]).fit(seed=1)).split()
    )
