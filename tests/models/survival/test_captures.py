"""Every form of capture table gives the same model, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ecobayes
from ecobayes import DataError, survival


def birds(occasions=6):
    return ecobayes.simulate.survival(120, occasions, seed=1)


def matrix(table):
    return np.array([list(map(int, history)) for history in table["ch"]])


def by_column(table, names):
    return table.drop(columns="ch").join(pd.DataFrame(matrix(table), columns=names))


def log(table, when):
    animal, occasion = np.nonzero(matrix(table))
    rows = table.drop(columns="ch").iloc[animal]
    return rows.assign(date=when(occasion, animal)).sample(frac=1, random_state=0)


def assert_same(one, other):
    xr.testing.assert_equal(*(model.data.drop_vars("row_label") for model in (one, other)))
    assert one.spec["times"] == pytest.approx(other.spec["times"])


def said(model):
    return " ".join(note.detail for note in model.notes)


@pytest.mark.parametrize("occasions", [6, 19, 20, 25])
def test_leading_zeros_come_back(occasions):
    table = birds(occasions)
    saved = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    assert_same(survival(saved, "ch ~ sex"), survival(table, "ch ~ sex"))


def test_histories_that_cannot_be_trusted_are_refused():
    with pytest.raises(DataError, match=r"lost digits.*dtype="):
        survival(birds(19).astype({"ch": float}), "ch ~ 1")
    for history, cause in (
        ("01011", "have 6 occasions"),
        ("01020A", "made of 1"),
        ("1.1E+5", "rounded"),
    ):
        table = birds()
        table.loc[7, "ch"] = history
        with pytest.raises(DataError, match=f"row 7.*{cause}"):
            survival(table, "ch ~ 1")
    assert_same(survival(birds().astype({"ch": float})), survival(birds()))


@pytest.mark.parametrize(
    ("name", "formula"),
    [("y{}", "y ~ sex"), ("y_200{}", "y ~ sex"), ("200{}", "~ sex"), ("X200{}", "~ sex")],
)
def test_a_column_for_each_occasion(name, formula):
    table = by_column(birds(), [name.format(i) for i in range(1, 7)])
    assert_same(survival(table, formula), survival(birds(), "ch ~ sex"))
    with pytest.raises(DataError, match="captures alone"):
        survival(table.replace(0, np.nan), formula)


def test_counts_of_histories():
    table = birds().sort_values(["ch", "sex"])
    counts = table.groupby(["ch", "sex"]).size().reset_index(name="freq")
    assert_same(survival(counts, "ch ~ sex"), survival(table, "ch ~ sex"))
    captures = table.assign(n=matrix(table).sum(axis=1))
    assert_same(survival(captures, "ch ~ sex"), survival(table, "ch ~ sex"))


@pytest.mark.parametrize(
    ("when", "unit"),
    [
        (lambda t, i: 2001 + t, "year"),
        (lambda t, i: 1 + t, "unit of time"),
        (lambda t, i: pd.Timestamp("2001-05-01") + pd.to_timedelta(365 * t + i % 60, "D"), "year"),
        (lambda t, i: pd.Timestamp("2001-12-01") + pd.to_timedelta(365 * t + i % 60, "D"), "year"),
        (lambda t, i: pd.Timestamp("2001-06-01") + pd.to_timedelta(7 * t + i % 2, "D"), "week"),
        (lambda t, i: pd.Timestamp("2001-06-01") + pd.to_timedelta(t, "D"), "day"),
    ],
)
def test_a_log_of_captures(when, unit):
    table = log(birds(), when)
    twice = pd.concat([table, table.head(9)])  # caught again within an occasion
    model = survival(twice, "~ sex + mass", animal="animal", time="date")
    assert_same(model, survival(birds(), "ch ~ sex + mass"))
    assert model.spec["unit"] == unit


def test_every_way_to_say_that_a_year_had_no_survey():
    table = birds()
    dotted, zeros, cut = (
        table.assign(ch=table["ch"].str[:3] + c + table["ch"].str[4:]) for c in (".", "0", "")
    )
    columns = by_column(table, list(map(str, range(2001, 2007))))
    usual = survival(dotted, "~ time + age")
    assert usual.spec["labels"] == [1, 2, 3, 3, 5, 6]
    for other, options in (
        (zeros, {}),
        (cut, {"intervals": [1, 1, 2, 1]}),
        (columns.drop(columns="2004"), {}),
        (columns.assign(**{"2004": np.nan}), {}),
        (log(table, lambda t, i: 2001 + t).query("date != 2004"), {}),
    ):
        assert_same(survival(other, "~ time + age", **options), usual)
    with pytest.raises(DataError, match="have 5 between them"):
        survival(table, intervals=[1, 1])


def test_animals_not_released():
    table = birds().assign(released=lambda t: t["animal"] % 5 > 0)
    usual = survival(table)
    assert_same(survival(birds().assign(freq=2 * table["released"] - 1)), usual)
    rows = log(table, lambda t, i: 2001 + t)
    with pytest.raises(DataError, match="not released, yet is caught later"):
        survival(rows)
    rows["released"] |= rows["date"] < rows.groupby("animal")["date"].transform("max")
    assert_same(survival(rows), usual)
    assert len(usual.places("survival")) < len(survival(birds()).places("survival"))


def test_covariates_of_the_occasion():
    rain = np.array([3.0, 1, 4, 2, 5, 9])
    table, formulas = birds(), {"formula": "~ rain", "detection": "rain"}
    usual = survival(table, **formulas, occasions={"rain": rain})
    for part in ("survival", "detection"):
        assert (usual.rows[part]["rain"] == rain[usual.occasions(part)]).all()
    numbered = table.assign(**{f"rain{i + 1}": value for i, value in enumerate(rain)})
    rows = log(table, lambda t, i: 2001 + t)
    years = pd.DataFrame({"year": np.arange(2006, 1999, -1), "rain": [*rain[::-1], 0]})
    assert_same(survival(numbered, **formulas), usual)
    assert_same(survival(rows.assign(rain=rain[rows["date"] - 2001]), **formulas), usual)
    assert_same(survival(rows, **formulas, occasions=years), usual)
    between = survival(table, "~ a", detection="b", occasions={"a": rain[:-1], "b": rain[1:]})
    assert_same(between, usual)
    with pytest.raises(DataError, match="one for each of the 6 occasions"):
        survival(table, "~ rain", occasions={"rain": rain[:3]})
    with pytest.raises(DataError, match="whether or not the animal was caught"):
        survival(numbered.assign(rain2=numbered["rain2"].mask(table.index < 60)), "~ rain")


def test_a_covariate_learnt_on_recapture_is_pointed_out():
    table = birds()
    once = (matrix(table).sum(axis=1) == 1) & (table.index % 2 == 0)
    assert "biases survival" in said(survival(table.assign(sex=table["sex"].mask(once)), "~ sex"))


def test_age_is_the_time_since_marking_unless_the_table_has_one():
    table = pd.DataFrame({"ch": ["1101", "0110", "1011"], "Age": ["young", "old", "old"]})
    ages = [0, 0.5, 2.5, 0, 2, 0, 0.5, 2.5]
    own = survival(table, "~ age + since_marking", intervals=[0.5, 2, 1]).rows["survival"]
    assert own["since_marking"].tolist() == ages
    assert own["age"].tolist() == ["young"] * 3 + ["old"] * 5
    plain = survival(table[["ch"]], "~ age", intervals=[0.5, 2, 1])
    assert plain.rows["survival"]["age"].tolist() == ages


def test_what_cannot_be_fitted_is_refused():
    for histories, cause in (
        (["11", "10", "01"], "takes three"),
        (["100", "010", "001"], "caught twice"),
    ):
        with pytest.raises(DataError, match=cause):
            survival(pd.DataFrame({"ch": histories}))
    with pytest.raises(DataError, match="the limit is 2,000,000"):
        survival(pd.DataFrame({"ch": ["101", "110"], "freq": [1e9, 5]}))


def test_a_row_for_every_occasion_is_not_a_capture():
    caught = matrix(birds())
    animal, year = np.indices(caught.shape).reshape(2, -1)
    table = pd.DataFrame({"ring": animal, "year": 2001 + year, "caught": caught.ravel()})
    assert_same(survival(table), survival(birds()))
    renamed = table.rename(columns={"caught": "y"})
    assert_same(survival(renamed, "y ~ 1", time="year"), survival(birds()))
    with pytest.raises(DataError, match="not all captures"):
        survival(renamed)


def test_sessions_coded_by_year_and_month():
    table = log(birds(), lambda t, i: 201003 + 100 * (t // 2) + 6 * (t % 2))
    assert_same(survival(table), survival(birds(), intervals=[0.5] * 5))
    with pytest.raises(DataError, match="no measure of time"):
        survival(
            log(birds(), lambda t, i: 20101 + 10 * (t // 2) + t % 2).rename(
                columns={"date": "session"}
            )
        )


def test_many_levels_do_not_widen_the_priors():
    priors = survival(birds(), "~ sex * time").priors
    assert max(prior.arguments[1] for prior in priors.values()) <= 2
