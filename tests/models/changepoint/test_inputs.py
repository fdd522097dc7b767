"""Tables as people bring them. Nothing here samples."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import ecobayes
from ecobayes import DataError, changepoint


@pytest.fixture
def table():
    return ecobayes.datasets.flowering()


def saved(table, before="", **options):
    return pd.read_csv(io.StringIO(before + table.to_csv(index=False, **options)))


def records(table):
    return changepoint(table).data.drop_dims("table_row")


def winters():
    days = np.random.default_rng(0).integers(-20, 20, 30)
    events = pd.to_datetime([f"{year}-12-31" for year in range(1980, 2010)]) + pd.to_timedelta(
        days, "D"
    )
    return pd.Series(events), 365 + pd.Index(range(1980, 2010)).map(lambda y: y % 4 == 0) + days


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.astype(str),
        lambda t: t.convert_dtypes(),
        lambda t: t.astype({"site": "category", "year": float}),
        lambda t: t.reindex([*t.index, -1, -2]).assign(notes="x"),
        lambda t: t.set_index(["site", "year"]),
        lambda t: t.rename(columns={"site": "Site ID", "year": " YEAR", "bloom": "Bloom.DOY"}),
        lambda t: t.assign(site=t["site"].where(t.index % 2 == 0, t["site"] + " ")),
        lambda t: t.assign(site_name="Crête " + t["site"]),
        lambda t: pd.concat([t, t]),
        lambda t: t.assign(
            bloom=pd.to_datetime((t["year"] * 1000 + t["bloom"]).astype(str), format="%Y%j")
        ),
        lambda t: t.assign(
            bloom=pd.to_datetime(
                (t["year"] * 1000 + t["bloom"]).astype(str), format="%Y%j"
            ).dt.tz_localize("Asia/Tokyo")
        ).drop(columns="year"),
    ],
)
def test_the_same_data_in_another_form(table, change):
    xr.testing.assert_equal(records(change(table)), records(table))


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.randoms(use_true_random=False), st.text("αβγ$<>/ é森", min_size=1, max_size=5))
def test_row_order_and_labels_do_not_matter(random, suffix):
    table = ecobayes.datasets.flowering()
    mixed = table.assign(site=table["site"] + suffix).sample(
        frac=1, random_state=random.randint(0, 99)
    )
    xr.testing.assert_equal(records(mixed), records(table))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: "bloom.csv", "read_csv"),
        (lambda t: saved(t, sep=";"), "sep=';'"),
        (lambda t: saved(t, sep=";", decimal=","), "sep=';'"),
        (lambda t: saved(t, sep="\t"), r"sep='\\t'"),
        (lambda t: saved(t, "My survey\n"), "skiprows"),
        (lambda t: saved(t, "My survey,,,,,\n"), "skiprows"),
        (lambda t: saved(t.assign(bloom=t["bloom"] + 0.5), decimal=","), "decimal=','"),
        (
            lambda t: t.assign(bloom=t["bloom"].mask(t.index == 14, 999)),
            "'bloom' holds 999.*row 14",
        ),
        (lambda t: t.assign(bloom=t["bloom"].mask(t.index < 500, -9999)), "-9999 in 500 rows"),
        (lambda t: t.assign(bloom=t["bloom"].mask(t.index == 3, 0)), "not a day of the year"),
        (
            lambda t: t.assign(bloom=t["bloom"].astype(float).mask(t.index == 3, np.inf)),
            "not finite",
        ),
        (lambda t: t.assign(bloom=t["bloom"].astype(str).mask(t.index == 3, "late")), "'late'"),
        (lambda t: t.assign(bloom=100), "constant"),
        (lambda t: t.assign(bloom=np.nan), "No row has all"),
        (lambda t: t.assign(bloom="04/05/" + t["year"].astype(str)), "day or the month"),
        (lambda t: t.assign(year=t["year"] % 100), "two-digit year"),
        (lambda t: t.assign(year=t["year"] * 10_000), "not a year"),
        (lambda t: t.assign(site=t["site"].mask(t.index == 3, "s01")), "only by case"),
        (lambda t: t.assign(leaf=1), "'bloom', 'leaf'"),
        (lambda t: t.assign(station=t.index % 3), "'site', 'station'"),
        (lambda t: t.drop(columns="site"), "site=False"),
        (lambda t: t.drop(columns="year"), "time="),
        (lambda t: t[t["year"] < 1978], "Too few rows"),
        (lambda t: t.head(0), "no rows"),
    ],
)
def test_a_refusal_names_its_cause(table, change, message):
    with pytest.raises(DataError, match=message):
        changepoint(change(table))


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (lambda t: t["elevation"].mask(t.index == 5, -9999), "-9999"),
        (lambda t: 3, "one value"),
        (lambda t: 2 * t["year"] - t["latitude"], "collinear with 'year', 'latitude'"),
    ],
)
def test_a_useless_covariate_is_refused(table, extra, message):
    with pytest.raises(DataError, match=message):
        changepoint(table.assign(extra=extra(table)), covariates=["latitude", "extra"])


@pytest.mark.parametrize(("value", "message"), [(-1, "negative"), (1.5, "whole number")])
def test_counts_must_be_counts(table, value, message):
    table["bloom"] = table["bloom"].astype(float).mask(table.index == 2, value)
    with pytest.raises(DataError, match=message):
        changepoint(table, family="poisson")


def test_only_rows_missing_a_column_in_use_are_dropped(table):
    table = table.astype({"bloom": float, "elevation": float})
    table.loc[:4, "bloom"], table.loc[10:, "elevation"], table.loc[7, "year"] = (
        np.nan,
        np.nan,
        -(2**31),
    )
    model = changepoint(table)
    assert model.data.sizes["row"] == len(table) - 6
    assert "'bloom' in 5 rows (first: row 0)" in " ".join(str(model).split())


@pytest.mark.parametrize("year", ["none", "season", "calendar"])
@pytest.mark.parametrize("as_days", [False, True])
def test_events_across_new_year_stay_together(year, as_days):
    events, expected = winters()
    data = pd.DataFrame({"freeze": events.dt.day_of_year if as_days else events})
    if year == "season" or (as_days and year == "none"):
        data["year"] = range(1980, 2010)
    elif year == "calendar":
        data["year"] = events.dt.year
    model = changepoint(data)
    assert model.data["response"].values.tolist() == list(expected)
    assert model.data["time"].values.tolist() == list(range(1980, 2010))
    assert "New Year" in str(model)


def test_one_autumn_record_does_not_turn_spring_into_winter(table):
    table.loc[0, "bloom"] = 300
    model = changepoint(table)
    assert model.data["response"].max() == 300
    assert "outlier" in str(model)


def test_site_false_averages_each_year(table):
    model = changepoint(table, site=False)
    assert np.allclose(model.data["response"], table.groupby("year")["bloom"].mean())
    assert "Repeats" in str(model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": "bent"}, "hockey_stick"),
        ({"shape": "linear", "site_changepoints": True}, "no break"),
        ({"shape": "step", "slope_covariates": "latitude"}, "no slope"),
        ({"priors": {"slope": "cauchy(0, 1)"}}, "normal"),
        ({"priors": {"sigma": 0}}, "cannot be held"),
        ({"priors": {"changepoint": "normal(1800, 1)"}}, "almost no chance"),
        ({"response": "flowers"}, "no column 'flowers'"),
    ],
)
def test_options_that_make_no_sense(table, options, message):
    with pytest.raises(ValueError, match=message):
        changepoint(table, **options)
