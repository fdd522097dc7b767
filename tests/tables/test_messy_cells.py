"""Cells, rows and headers as spreadsheets and vendors write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ecobayes
from ecobayes import DataError
from ecobayes.tables import columns, covariates, values
from ecobayes.tables.totals import without_totals


@pytest.fixture
def plots():
    rng = np.random.default_rng(0)
    x, g = rng.normal(10, 2, 30), np.arange(30) % 3
    return pd.DataFrame({"y": 1.2 * x + rng.normal(size=30), "x": x, "g": g})


def names(table, formula="y ~ g", **options):
    return ecobayes.regression(table, formula, **options).predictor.names[1:]


def spelt(plots, *labels):
    return plots.assign(g=np.array(labels)[plots.g])


@pytest.mark.parametrize("code", [-99, -99.9, -999.9, np.float32(-999.9), -9999, 999, -32768])
def test_a_code_is_refused_until_it_is_named(plots, code):
    table = plots.assign(x=plots.x.mask(plots.index < 3, code))
    with pytest.raises(DataError, match=r"'x'.*3 rows.*missing=\["):
        ecobayes.regression(table, "y ~ x")
    named = round(float(code), 2)
    for missing in ([named], named, {"X": [named]}):
        assert len(ecobayes.regression(table, "y ~ x", missing=missing).table) == 27
    assert ecobayes.regression(table, "y ~ x", missing=[]).table.x[0] == code


def test_naming_one_code_does_not_let_another_through(plots):
    plots.loc[0, "x"], plots.loc[1, "y"] = -99, -9999
    with pytest.raises(DataError, match="'y' holds -9999"):
        ecobayes.regression(plots, "y ~ x", missing=[-99])


def test_codes_may_be_text_or_lie_among_labels(plots):
    table = spelt(plots, "-99", "f", "m").assign(x=plots.x.astype(str).mask(plots.index == 1, "ND"))
    with pytest.raises(DataError, match=r"missing=\['ND'"):
        ecobayes.regression(table, "y ~ x")
    with pytest.raises(DataError, match="-99"):
        ecobayes.regression(table, "y ~ g")
    assert len(ecobayes.regression(table, "y ~ x + g", missing=[-99, "ND"]).table) == 19


def test_a_real_code_reaches_the_rates():
    table = pd.DataFrame({"k": [3, 4, 5, 700], "n": [9, 9, 8, 999], "depth": [1, 3, 2, -99]})
    model = ecobayes.rates(table, successes="k", trials="n", covariates="depth", missing=[])
    assert model.response.known["trials"][3] == 999
    assert model.predictor.design[3, 1] == -99 - table.depth.mean()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (("01", "02", "10"), ["g[02]", "g[10]"]),
        (("0", "2", "10"), ["g"]),
        (("-", "f", "m"), ["g[m]"]),
        (("#REF!", "f", "m"), ["g[m]"]),
        (("f", "ｆ", "m"), ["g[m]"]),
        (("１", "2.5", "３．５"), ["g"]),
        (("+", "-", "-"), ["g[+]"]),
        (("none", "some", "total"), ["g[some]", "g[total]"]),
        (("1A", "1B", "2A"), ["g[1B]", "g[2A]"]),
        (("0-5%", "5-25%", ">25%"), ["g[0-5%]", "g[5-25%]"]),
        (("Survived", "dead", "écarté"), ["g[écarté]", "g[Survived]"]),
    ],
)
def test_text_is_a_number_a_level_or_missing(plots, labels, expected):
    assert names(spelt(plots, *labels)) == expected


@pytest.mark.parametrize("unit", ["%", " m", "kg", " °C", " mg/L"])
def test_a_number_with_a_unit_is_refused_unless_it_is_a_factor(plots, unit):
    table = spelt(plots, "0", f"40{unit}", f"7.5{unit}")
    with pytest.raises(DataError, match=f"unit '{unit.strip()}'"):
        names(table)
    assert len(names(table, "y ~ factor(g)")) == 2
    assert len(names(table, f"y ~ I(g == '40{unit}')")) == 1


def test_spaces_may_part_thousands():
    column = pd.Series(["4 000", "950", "1\u202f200\u202f000.5", "2'500"], name="area")
    assert covariates.read(column).tolist() == [4000, 950, 1200000.5, 2500]


def test_genotypes_are_levels_once_they_are_a_factor(plots):
    table = spelt(plots, "AA", "Aa", "aa")
    with pytest.raises(DataError, match=r"only by case.*factor"):
        names(table)
    assert names(table, "y ~ factor(g)") == ["factor(g)[Aa]", "factor(g)[AA]"]
    model = ecobayes.regression(table.astype({"g": "category"}), "y ~ g")
    assert (model.predictor.design[:, 1:] == np.eye(3)[plots.g, 1:]).all()


@pytest.mark.parametrize(
    "sites",
    [
        ["Big  Lake", "Fen", "Mo\u0308or"],
        ["1", "2", "3a"],
        [3, 1, 2],
    ],
)
def test_labels_come_back_as_typed(sites):
    model = ecobayes.rates(pd.DataFrame({"site": sites, "k": 1, "n": [3, 4, 5]}), pooling="none")
    assert set(model.fit(seed=1).summary("units")["unit"]) == set(sites)


def test_a_label_is_found_however_it_is_typed():
    codes, new = values.look_up(
        pd.Series([12.0, "big lake", "-", "Aa"]), ["Big  Lake", "12", "aa", "AA"]
    )
    assert (codes.tolist(), new) == ([1, 0, -1, 4], ["Aa"])
    assert values.look_up(pd.Series(["-"]), ["-", "f"])[0].tolist() == [0]


NESTS = pd.DataFrame({"region": list("nnnsss"), "site": list("abcdef")})
NESTS = NESTS.assign(k=[3, 5, 2, 8, 1, 4], n=[10, 12, 9, 14, 6, 7])


def below(*rows):
    return pd.concat([NESTS, pd.DataFrame(rows, columns=NESTS.columns)], ignore_index=True)


@pytest.mark.parametrize(
    "table",
    [
        below([None, "Total", 23, 58]),
        below(["GRAND TOTAL:", None, 23, 58]),
        below(["all", "All sites", 23, 58]),
        below([None, None, 23, 58]),
        below(["n", "Subtotal", 10, 31], ["s", "Subtotal", 13, 27], [None, "Total", 23, 58]),
        below([None, "Total", 23, 58], [None, "Mean", 23 / 6, 58 / 6]),
        below([None, "Total", 23, 58]).iloc[::-1].astype("str"),
        below([None, None, 23, 58]).rename(index={6: "Total"}),
    ],
)
def test_a_total_is_left_out_and_counted(table):
    model = ecobayes.rates(table, unit=False)
    assert model.data["trials"].values.sum() == 58
    assert "the total or mean of other rows" in str(model)
    assert len(ecobayes.regression(table, "k ~ n").table) == 6


def test_a_word_alone_makes_no_total():
    grazing = NESTS.assign(grazing=["total", "none", "some"] * 2)
    assert len(without_totals(grazing)[0]) == 6
    remark = NESTS.assign(notes=[None] * 5 + ["total loss"], k=[3, 5, 2, 1, 1, 2])
    assert len(without_totals(remark)[0]) == 6
    kept, (note,) = without_totals(below(["Total", "g", 20, 50]))
    assert len(kept) == 7
    assert not note.ok


@pytest.mark.parametrize(
    ("header", "patterns"),
    [
        ("Latitude [°]", columns.LATITUDE),
        ("GPS Latitude", columns.LATITUDE),
        ("Longitude(deg)", columns.LONGITUDE),
        ("Date & Time [GMT]", ["datetimegmt"]),
        ("Date Time, GMT-07:00", ["datetime"]),
    ],
)
def test_a_header_is_found_under_its_units(header, patterns):
    table = pd.DataFrame({header: [1.0], "Latitude error [m]": [1.0]})
    assert columns.matching(table, patterns) == [header]


def test_a_percentage_is_not_taken_for_the_count_that_it_is_named_after():
    with pytest.raises(DataError, match="No column is recognised as the successes"):
        ecobayes.rates(pd.DataFrame({"Hatched (%)": [40, 55, 60], "eggs": [120, 90, 200]}))


def test_a_stray_stop_makes_no_new_level(plots):
    with pytest.raises(DataError, match="final stop"):
        names(spelt(plots, "north", "north.", "south"))


@pytest.mark.parametrize("empty", [np.nan, " ", "N/A"])
def test_an_empty_column_outranks_nothing(empty):
    table = pd.DataFrame({"AnimalID": empty, "CollarID": [7, 8]})
    assert columns.required_column(table, "animal", None, ["animalid", "collarid"]) == "CollarID"
    with pytest.raises(DataError, match="'AnimalID' is empty"):
        columns.required_column(table, "animal", None, ["animalid"])


def test_a_header_of_two_rows_is_joined(plots):
    means = plots.groupby(plots.index // 3).agg({"y": ["mean", "std"], "x": ["mean"]})
    assert names(means, "y_mean ~ x_mean") == ["x_mean"]


def test_arrow_tables_give_the_same_model(plots):
    table = spelt(plots, "c", "a", "b")
    arrow = pa.table({name: table[name].tolist() for name in table})
    arrow = arrow.set_column(2, "g", arrow["g"].dictionary_encode())
    usual = ecobayes.regression(table, "y ~ x + g").predictor.design
    for data in (arrow, table.convert_dtypes(dtype_backend="pyarrow")):
        assert (ecobayes.regression(data, "y ~ x + g").predictor.design == usual).all()


def test_a_factors_own_contrasts_are_refused_where_they_would_count(plots):
    table = spelt(plots, "a", "b", "c").astype({"g": "category"})
    table.attrs[covariates.CONTRASTS] = ["g"]
    assert names(table, "y ~ x + (1 | g)") == ["x"]
    for formula in ("y ~ g", "y ~ g + (1 | g)"):
        with pytest.raises(DataError, match="contrasts of its own"):
            names(table, formula)


@pytest.mark.parametrize("digits", [2, 3, 16])
def test_proportions_with_trials_are_counts(digits):
    table = NESTS.assign(k=(NESTS.k / NESTS.n).round(digits))
    regression = ecobayes.regression(table, "k ~ region", family="binomial", trials="n")
    for model in (regression, ecobayes.rates(table)):
        assert model.response.y.tolist() == NESTS.k.tolist()
        assert "holds proportions" in str(model)


@pytest.mark.parametrize(
    ("k", "trials", "message"),
    [
        (0.37, "n", "not a whole number of"),
        (37.5, "n", "divide it by 100"),
        (0.5, False, "trials="),
    ],
)
def test_a_proportion_that_gives_no_count_is_refused(k, trials, message):
    with pytest.raises(DataError, match=message):
        ecobayes.rates(NESTS.assign(k=k), trials=trials)


def test_row_labels_and_codes_outlast_saving(plots, tmp_path):
    table = plots.set_axis([f"plot {i}é" for i in range(30)]).rename_axis("plot")
    table.loc["plot 4é", "x"] = -1
    ecobayes.regression(table, "y ~ x", missing=[-1]).fit(seed=1).save(tmp_path / "fit.nc")
    fit = ecobayes.load(tmp_path / "fit.nc")
    assert "row plot 4é" in str(fit.model)
    assert fit.predict().index.tolist() == table.index.drop("plot 4é").tolist()
    assert fit.predict(pa.table({"x": [10, -1]}))["mean"].isna().tolist() == [False, True]

    nests = NESTS.set_axis(list("uvwxyz"))
    ecobayes.rates(nests, unit=False, pooling="none").fit(seed=1).save(tmp_path / "fit.nc")
    fit = ecobayes.load(tmp_path / "fit.nc")
    assert fit.predict().index.tolist() == fit.summary("units")["unit"].tolist() == list("uvwxyz")
    assert len(fit.summary("difference", a="u", b="z")) == 1


@pytest.mark.parametrize(
    "footer",
    [
        {"Mean": "mean", "SD": "std"},
        {"Average": "mean", "S.E.": "sem", "n": "count"},
        {"Min": "min", "Max": "max", "Median": "median"},
        {"Total": "sum", "n": "count"},
        {"All sites combined": "sum"},
        {"合計": "sum"},
    ],
)
def test_a_footer_of_statistics_is_left_out(plots, footer):
    body = plots[["y", "x"]].round(1)
    rows = body.agg(list(footer.values())).round(2).assign(plot=list(footer))
    table = pd.concat([body.assign(plot=[f"P{i}" for i in body.index]), rows], ignore_index=True)
    assert len(without_totals(table)[0]) == 30


def test_sites_that_are_named_like_statistics_stay(plots):
    assert len(without_totals(plots.assign(aspect=np.repeat(["W", "SE", "N"], 10)))[0]) == 30


@pytest.mark.parametrize(
    ("code", "missing"), [(9999, ["ND"]), (9999, [-99]), (-6999, None), (65535, None), (1e20, None)]
)
def test_less_usual_codes_are_refused(plots, code, missing):
    table = plots.assign(x=plots.x.mask(plots.index == 3, code))
    with pytest.raises(DataError, match="far from its other values"):
        ecobayes.regression(table, "y ~ x", missing=missing)


@pytest.mark.parametrize("typed", [-3.4e38, -3.402823e38])
def test_a_rasters_fill_need_not_be_typed_in_full(plots, typed):
    table = plots.assign(x=plots.x.mask(plots.index == 3, np.finfo("float32").min))
    assert len(ecobayes.regression(table, "y ~ x", missing=[typed]).table) == 29


def test_a_lone_code_is_refused():
    with pytest.raises(DataError, match="-9999"):
        values.numbers(pd.Series([-9999], name="x"))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (("40 kg ha-1", "80 kg ha-1", "120 kg ha-1"), "unit"),
        (("45.5 N", "46.1 N", "47.0 N"), "unit"),
        (("4.1 ± 0.2", "5.3 ± 0.1", "6 ± 1"), "unit"),
        (("25-Apr-15", "3-May-15", "9-May-15"), "holds dates"),
        (("April 25, 2015", "May 3, 2015", "May 9, 2015"), "holds dates"),
        (("control", "10", "20"), "categorical"),
    ],
)
def test_measurements_and_dates_do_not_become_factors(plots, cells, cause):
    with pytest.raises(DataError, match=cause):
        names(spelt(plots, *cells))


def test_codes_seasons_and_logicals_with_a_gap(plots):
    assert names(spelt(plots, "1E1", "1E2", "2E1")) == ["g[1E2]", "g[2E1]"]
    assert names(plots.assign(g=[True, False, None] * 10)) == ["g"]
    seasons = ecobayes.regression(
        spelt(plots, "1998/99", "1999/00", "2001/02"), "y ~ as.numeric(g)"
    )
    assert set(seasons.table.g) == {1998, 1999, 2001}


def test_dates_held_as_numbers_are_not_measurements(plots):
    days = pd.date_range("2015-04-20", periods=30)
    with pytest.raises(DataError, match="a date written as a number"):
        names(plots.assign(date=days.strftime("%y%m%d").astype(int)), "y ~ date")
    with pytest.raises(DataError, match="day of the year"):
        names(plots.assign(lay_date=42119 + 364 * plots.g), "lay_date ~ x")


def test_a_date_is_one_label_in_any_type():
    day = pd.Timestamp("2020-05-01")
    assert {values.label(v) for v in (day, day.date(), "2020-05-01", str(day))} == {"2020-05-01"}


def test_trials_as_one_number_and_a_row_as_a_dict(plots):
    assert set(ecobayes.rates(plots, successes="g", trials=20).response.known["trials"]) == {20}
    with pytest.raises(DataError, match="not its values"):
        ecobayes.regression(plots, "g ~ x", family="binomial", trials=plots.g + 1)
    assert columns.as_frame({"x": 2, "f": "low"}).shape == (1, 2)
