"""Every form of survey table gives the same model, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ecobayes
from ecobayes import DataError, occupancy


def long(**options):
    return ecobayes.simulate.occupancy(30, 3, detection=0.6, seed=1, **options)


def wide(table, name=lambda stem, visit: f"{stem}{visit}", by="visit"):
    spread = table.pivot(index=["site", "forest"], columns=by, values=["seen", "wind"])
    spread.columns = [name(*column) for column in spread.columns]
    return spread.reset_index()


def build(table, **options):
    return occupancy(table, "seen ~ forest", detection="wind", **options)


def said(model):
    return " ".join(note.detail for note in model.notes)


@pytest.mark.parametrize(
    "name", ["{}{}", "{}_{}", "{}.{}", "{} {}", "{}_v{}", "{}_visit{}", "{}0{}"]
)
def test_numbered_columns_are_visits(name):
    model = build(wide(long(), name.format))
    xr.testing.assert_equal(model.data, build(long()).data)
    assert f"wind: {name.format('wind', 1)}" in said(model)


def test_covariates_are_matched_by_number_or_else_in_order():
    table, usual = wide(long()), build(long()).data
    xr.testing.assert_equal(
        build(table[[*table.columns[:5], "wind3", "wind1", "wind2"]]).data, usual
    )
    renamed = table.rename(columns={"wind1": "wind30", "wind2": "wind20", "wind3": "wind10"})
    xr.testing.assert_equal(build(renamed).data, usual)
    with pytest.raises(DataError, match=r"'wind' has 2 columns.*each of the 3 visits"):
        build(table.drop(columns="wind3"))


def test_a_repeated_header_is_a_set_of_visits():
    text = wide(long(), lambda stem, visit: stem).to_csv(index=False)
    xr.testing.assert_allclose(build(pd.read_csv(io.StringIO(text))).data, build(long()).data)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (lambda year, visit: f"{year % 100:02}{visit}", {}),
        (lambda year, visit: f"_{year}_{visit}", {}),
        (lambda year, visit: f".{visit}.{year}", {}),
        (lambda year, visit: f"{year}{visit:02}", {"season": "year"}),
        (lambda year, visit: f"{3 * (year - 1998) + visit}", {"season": [1998, 1999, 2000, 2001]}),
    ],
)
def test_seasons_in_one_row(name, options):
    table = long(seasons=4).assign(season=lambda t: t["season"] + 1997)
    spread = wide(table, lambda stem, *when: stem + name(*when), ["season", "visit"])
    model = build(spread, **options)
    xr.testing.assert_equal(model.data, build(table, season="season").data)
    assert model.labels["season"] == [1998, 1999, 2000, 2001]
    assert build(spread, season=False).shape == (30, 1, 1)


def test_a_covariate_for_each_season():
    table = long(seasons=3).assign(rain=lambda t: np.sin(t["site"] * t["season"]))
    spread = wide(table, lambda stem, s, v: f"{stem}_{s}_{v}", ["season", "visit"])
    spread = spread.assign(**{f"rain{s}": np.sin(spread["site"] * s) for s in (1, 2)})
    usual = build(table, season="season", extinction="rain")
    xr.testing.assert_equal(build(spread, extinction="rain").data, usual.data)


def test_a_year_with_no_survey_is_still_a_step():
    model = build(long(seasons=5).query("season != 3"), season="season", colonisation="season")
    assert model.labels["season"] == [1, 2, 3, 4, 5]
    assert model.rows["colonisation"]["season"].unique().tolist() == [1, 2, 3, 4]
    assert not model.visits[..., 2].any()


def test_a_column_for_each_species():
    table = long(species=3)
    spread = table.pivot(
        index=["site", "visit", "forest", "wind"], columns="species", values="seen"
    )
    model = occupancy(spread, "~ forest", detection="wind", species=["sp1", "sp2", "sp3"])
    xr.testing.assert_equal(model.data, build(table, species="species").data)


@pytest.mark.parametrize(
    "spell", [lambda y: 7 * y, lambda y: y > 0, lambda y: y.map({0: "No", 1: "yes"})]
)
def test_counts_and_words_mean_seen(spell):
    xr.testing.assert_equal(
        build(long().assign(seen=spell(long()["seen"]))).data, build(long()).data
    )


def test_an_empty_cell_is_a_visit_not_made():
    table = long()
    gone = table.index % 7 == 0
    blank = build(table.assign(seen=table["seen"].mask(gone)))
    coded = build(wide(table.assign(seen=table["seen"].mask(gone, -9))), missing=[-9])
    assert blank.visits.sum() == build(table[~gone]).visits.sum() == 90 - gone.sum()
    xr.testing.assert_equal(coded.data, blank.data)
    with pytest.raises(DataError, match="missing="):
        build(table.assign(seen=table["seen"].mask(gone, -1)))


def test_a_sites_covariate_may_stand_on_one_row_but_must_not_vary():
    table = long()
    once = table.assign(forest=table["forest"].where(table["visit"] == 1))
    for formula in ("wind", "forest"):
        one, other = (occupancy(t, "seen ~ forest", detection=formula) for t in (once, table))
        xr.testing.assert_equal(one.data, other.data)
    with pytest.raises(DataError, match=r"'wind' varies among the rows of 30 sites.*detection="):
        occupancy(table, "seen ~ wind")
    with pytest.raises(DataError, match="'wind' varies"):
        occupancy(long(species=3), "seen ~ wind", species="species")


def test_a_site_where_nothing_was_seen_is_never_lost():
    table = long()
    empty = table.groupby("site")["seen"].transform("max") == 0
    with pytest.raises(DataError, match="only at sites where nothing was seen"):
        build(table.assign(forest=table["forest"].mask(empty)))
    with pytest.raises(DataError, match="whether or not anything was seen"):
        build(table.assign(wind=table["wind"].where(table["seen"] == 1)))
    with pytest.raises(DataError, match="at sites where nothing was seen"):
        build(table.assign(wind=table["wind"].mask(empty)))
    assert "Every site has a detection" in said(build(table[~empty]))
    one = build(table.assign(forest=table["forest"].mask(table["site"] == 4)))
    assert "Left out 1 site (4), where 'forest' is missing" in said(one)


def test_detections_alone_are_refused():
    one, many = long(), long(species=4)
    anywhere = many.groupby(["site", "species"])["seen"].transform("max") == 1
    nothing = pd.DataFrame({"site": [31], "visit": 1, "forest": 0.0, "wind": 0.0, "seen": 0})
    for table in (one.query("seen == 1"), wide(one).replace(0, np.nan)):
        with pytest.raises(DataError, match=r"detections alone\. Supply a 0"):
            build(table)
    listed = many.query("seen == 1")
    for table in (
        many[anywhere],
        *(pd.concat([listed, nothing.assign(species=s)]) for s in (None, "none")),
    ):
        with pytest.raises(DataError, match="Every species needs a row"):
            build(table, species="species")


def test_seasons_and_species_are_not_pooled_unasked():
    for role, table in (("season", long(seasons=2)), ("species", long(species=2))):
        with pytest.raises(DataError, match=f"Pass {role}='{role}'"):
            build(table)
        assert build(table, **{role: False}).shape == (30, 1, 1)
    with pytest.raises(DataError, match="site=False"):
        build(pd.concat([wide(long())] * 2))
    with pytest.raises(ValueError, match="give season="):
        build(long(), colonisation="forest")


def test_dates_are_days_of_the_field_year():
    table = long()
    days = pd.to_timedelta(10 * table["visit"] + table["site"] % 5, "D")
    for start, first in (("2021-05-01", 131), ("2021-12-10", 354)):
        dated = table.assign(date=(pd.Timestamp(start) + days).dt.strftime("%d/%m/%Y"))
        rows = occupancy(dated, "seen ~ 1", detection="date").rows["detection"]
        assert (rows["date"].min(), rows["date"].max()) == (first, first + 24)


def test_one_visit_cannot_tell_occupancy_from_detection():
    assert "no site was visited twice" in said(build(long().query("visit == 1")))


def test_too_much_is_refused_quickly():
    table = pd.DataFrame({"site": np.r_[np.arange(3000), np.zeros(3000)], "seen": [0, 1] * 3000})
    with pytest.raises(DataError, match="the limit is 4,000,000"):
        occupancy(table, "seen ~ 1")


@pytest.mark.parametrize("name", ["SurveyYear", "year_id", "Sampling.Year", "AOU", "date"])
def test_years_and_species_are_noticed_under_other_names(name):
    table = long(seasons=2)
    years = (2019 + 3 * table["season"]).astype(str)
    column = years + "-05-1" + table["visit"].astype(str) if name == "date" else years
    with pytest.raises(DataError, match=f"{name}.*=False"):
        build(table.drop(columns="season").assign(**{name: column}))
    assert build(long().assign(day_of_year=lambda t: 100 + t["visit"], date=140)).shape == (
        30,
        1,
        1,
    )


def test_years_are_not_taken_for_visits():
    with pytest.raises(DataError, match="seem to be years"):
        build(wide(long(), "{}202{}".format))


@pytest.mark.parametrize("kind", [str, int])
def test_histories_as_strings(kind):
    table = wide(long())
    visits = table[["seen1", "seen2", "seen3"]].astype(int).astype(str)
    strings = table.drop(columns=list(visits)).assign(seen=visits.sum(axis=1).astype(kind))
    xr.testing.assert_equal(build(strings).data, build(table).data)
    counted = occupancy(strings.groupby("seen").size().reset_index(name="freq"), "seen ~ 1")
    assert (counted.visits.sum(), counted.detections.sum()) == (90, long()["seen"].sum())


def test_formulas_that_cannot_be_answered_are_refused():
    with pytest.raises(DataError, match="Each level of 'site' has one yes or no"):
        occupancy(long(), "seen ~ (1 | site)")
    with pytest.raises(ValueError, match="'y' for y1, y2"):
        occupancy(wide(long()), "cbind(seen1, seen2) ~ 1")
