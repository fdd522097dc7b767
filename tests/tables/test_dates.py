import numpy as np
import pandas as pd
import pytest

from ecobayes import DataError
from ecobayes.tables import dates

YEARS = pd.Series(range(1990, 2020), name="year")
DAYS = pd.to_timedelta(np.random.default_rng(0).integers(105, 135, 30), "D")
TRUE = (pd.to_datetime(YEARS.astype(str)) + DAYS).dt.as_unit("us")


def spelt(spelling, kind=str):
    return TRUE.dt.strftime(spelling).astype(kind)


def since(origin):
    return (TRUE - pd.Timestamp(origin)).dt.days


@pytest.mark.parametrize("name", ["bloom_date", "peak"])
@pytest.mark.parametrize(
    "column",
    [
        since("1899-12-30"),
        since("1899-12-30").astype(str),
        since("1904-01-01"),
        since("1970-01-01"),
        spelt("%Y%m%d", int),
        spelt("%m%d", int),
        spelt("%m%d"),
        spelt("%d%m", int),
        spelt("%d.%m", float),
        spelt("%m.%d", float),
        spelt("%d-%b"),
        spelt("%B %d"),
    ],
)
def test_numbers_and_days_beside_a_year_are_read_as_dates(column, name):
    column = column.rename(name).mask(YEARS == 2000)
    assert dates.is_dates(column, YEARS)
    pd.testing.assert_series_equal(
        dates.dates(column, YEARS), TRUE.rename(name).mask(YEARS == 2000)
    )


@pytest.mark.parametrize(
    "column",
    [
        since("1899-12-30"),
        since("1970-01-01") * 86_400,
        spelt("%d%m%Y", int),
        spelt("%Y%j", int),
        spelt("%Y%m%d%H%M", int),
        spelt("%d%b%Y"),
    ],
)
def test_a_whole_date_needs_no_year(column):
    assert dates.is_dates(column.rename("date"))
    assert dates.dates(column.rename("date")).tolist() == TRUE.tolist()


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("bloom_date", TRUE.dt.day_of_year),
        ("ice_on_date", TRUE.dt.day_of_year + 250),
        ("date", YEARS),
        ("time", YEARS + 0.25),
        ("date", TRUE.dt.day_of_year / 4),
        ("mass", pd.Series(np.random.default_rng(0).normal(42_000, 900, 30).round())),
        ("mass", pd.Series(np.arange(401, 431))),
        ("ratio", pd.Series(np.arange(101, 113) / 100)),
    ],
)
def test_measurements_are_not_dates(name, column):
    assert not dates.is_dates(column.rename(name), YEARS)


@pytest.mark.parametrize(
    ("column", "years", "message"),
    [
        (since("1970-01-01"), None, "could be 1920-"),
        (since("1899-12-30").mask(YEARS == 1993, 0), None, r"row 3.*missing=\[0\]"),
        (spelt("%d-%b"), None, "no year"),
        (pd.Series([4.05, 5.06]), YEARS[:2], "day or the month"),
        (pd.Series(["29-Feb", "1-Mar"]), YEARS[:2], "not a date in its 'year'"),
        (spelt("%Y%m%d", int).mask(YEARS == 1993, 19930431), None, "row 3"),
    ],
)
def test_doubtful_numbers_are_refused(column, years, message):
    with pytest.raises(DataError, match=message):
        dates.dates(column.rename("date"), years)


def test_a_season_is_the_year_in_which_it_starts():
    seasons = pd.Series(["1998/99", "1999-00", "2000–2001", None, "2001/2"], name="winter")
    np.testing.assert_array_equal(dates.read_years(seasons), [1998, 1999, 2000, np.nan, 2001])
    frozen = dates.dates(pd.Series(["20-Dec", "3 Jan"]), seasons[:2])
    assert frozen.tolist() == [pd.Timestamp("1998-12-20"), pd.Timestamp("2000-01-03")]
    assert not dates.is_seasons(pd.Series([f"2001-{month:02}" for month in range(1, 13)]))


@pytest.mark.parametrize(
    ("name", "written", "utc"),
    [
        ("time", "2020-05-01 14:00 GMT-7", "21:00"),
        ("time", "2020-05-01 2:00 PM UTC-07:00", "21:00"),
        ("time", "1 May 2020 14:00:00 (UTC+5:30)", "08:30"),
        ("time", "2020-05-01 14:00 GMT+0200", "12:00"),
        ("Date Time, GMT-07:00", "2020-05-01 14:00", "21:00"),
        ("Date Time, GMT-07:00", "2020-05-01 14:00 -07:00", "21:00"),
    ],
)
def test_an_offset_from_greenwich_has_its_everyday_sign(name, written, utc):
    column = pd.Series([written], name=name)
    assert dates.dates(column, utc=True)[0] == pd.Timestamp(f"2020-05-01 {utc}")
    assert dates.dates(column)[0] == pd.Timestamp("2020-05-01 14:00")


def test_a_zone_given_by_name_keeps_its_day_but_is_not_converted():
    column = pd.Series(["2020-05-01 23:00 CST"], name="time")
    assert dates.dates(column)[0] == pd.Timestamp("2020-05-01 23:00")
    with pytest.raises(DataError, match="zone"):
        dates.dates(column, utc=True)
