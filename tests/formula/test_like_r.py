"""Logical terms, empty cells, nested factors, dates and calls, as R and lme4 have them."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ecobayes
from ecobayes.formula import design, reading
from ecobayes.tables import values

needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")


@pytest.fixture(scope="module")
def table():
    rng, i = np.random.default_rng(0), np.arange(72)
    table = pd.DataFrame({"x": rng.uniform(1, 5, 72), "flag": i % 4 == 0, "site": i // 12})
    table = table.assign(f=np.array(list("abc"))[i % 3], h=np.array(list("pq"))[i // 3 % 2])
    table["region"] = np.where(table.site < 2, "north", "south")
    table["site"] = "s" + table.site.astype(str)
    table["last"] = table.h.mask(table.f == "c", "p")  # no row has c and q
    table["first"] = table.h.mask(table.f == "a", "q")  # no row has a and p
    table["date"] = pd.Timestamp("2020-03-20") + pd.to_timedelta(i // 4 * 3, "D")
    return table.assign(y=table.x + 2 * (table.f == "b") + rng.normal(size=72))


def run_r(script, folder):
    (folder / "script.R").write_text(script, "utf-8")
    subprocess.run(["Rscript", "script.R"], cwd=folder, check=True, capture_output=True)


TERMS = [
    "flag * x",
    "x:flag",
    "0 + flag",
    "0 + flag + f",
    "flag / x",
    "f + f:flag",
    "x:I(x > 3)",
    "0 + I(!flag):f",
    "f * last",
    "f * first",
    "0 + f:last",
    "region + site",
    "site + region",
    "region / site",
    "scale(poly(x, 2))",
    "as.numeric(date)",
    "scale(as.numeric(date)) * h",
]


@needs_r
def test_columns_are_those_that_r_keeps(table, tmp_path):
    table.to_csv(tmp_path / "table.csv")
    run_r(
        f"""d <- read.csv("table.csv"); d$flag <- d$flag == "True"; d$date <- as.Date(d$date)
        for (terms in c({", ".join(map(repr, TERMS))})) {{
          m <- lm(as.formula(paste("y ~", terms)), d)
          kept <- model.matrix(m)[, !is.na(coef(m))]
          write.csv(kept, paste0(length(list.files()) - 2, ".csv"), row.names = FALSE)
        }}""",
        tmp_path,
    )
    for i, terms in enumerate(TERMS):
        ours = ecobayes.regression(table, f"y ~ {terms}").predictor.design
        np.testing.assert_allclose(
            ours, pd.read_csv(tmp_path / f"{i}.csv"), atol=1e-9, err_msg=terms
        )


@needs_r
def test_levels_sort_as_in_r(tmp_path):
    written = "dead Survived AA Aa aa a_b a.b a-b ab a1 a10 a2 <5 >5 10 9 é e f Ø z Z+ _x ß st"
    words = [*written.split(), "a b", "A c"]
    run_r(
        f"""invisible(Sys.setlocale("LC_CTYPE", "C.UTF-8"))
        invisible(Sys.setlocale("LC_COLLATE", "C.UTF-8"))
        if (capabilities("ICU")) icuSetCollate(locale = "en_US")
        words <- c({", ".join(f"intToUtf8(c({str(list(map(ord, w)))[1:-1]}))" for w in words)})
        writeLines(if (capabilities("ICU")) as.character(order(words)) else "", "order.txt")""",
        tmp_path,
    )
    if not (order := (tmp_path / "order.txt").read_text().split()):
        pytest.skip("this R has no ICU")
    ours = values.encode(values.labels(pd.Series(words), by_case=True))[1]
    assert ours == [words[int(i) - 1] for i in order]


def test_a_logical_keeps_its_name_unless_both_levels_are_needed(table):
    assert ecobayes.regression(table, "y ~ flag").predictor.names == ["Intercept", "flag"]
    names = ecobayes.regression(table, "y ~ x:flag").predictor.names
    assert names == ["Intercept", "x:flag[False]", "x:flag[True]"]


def test_the_success_is_the_later_label_whatever_its_case(table):
    fates = table.assign(fate=np.where(table.flag, "Survived", "dead"))
    for response in ("fate", "ifelse(flag, 'Survived', 'dead')"):
        model = ecobayes.regression(fates, f"{response} ~ x", family="bernoulli")
        assert (model.response.y == table.flag).all()
        assert "= Survived" in str(model)


@pytest.mark.parametrize(
    ("terms", "dropped", "cell"),
    [
        ("x + f * last", "f[c]:last[q]", {"f": "c", "last": "q"}),
        ("x + f * first", "f[c]:first[q]", {"f": "a", "first": "p"}),
        ("x + region + site", "site[s5]", {"region": "north", "site": "s3"}),
    ],
)
def test_a_cell_that_cannot_be_estimated_is_never_predicted(table, terms, dropped, cell):
    fit = ecobayes.regression(table, f"y ~ {terms}").fit(seed=1)
    assert dropped not in fit.summary()["parameter"].tolist()
    assert dropped in str(fit)
    columns = fit.model.predictor.design
    least_squares = columns @ np.linalg.lstsq(columns, table.y)[0]
    with pytest.warns(ecobayes.FitWarning, match="row 72.*no fitted row has that combination"):
        found = fit.predict(pd.concat([table, table.head(1).assign(**cell)], ignore_index=True))
    assert found.iloc[-1].isna().all()
    np.testing.assert_allclose(found["mean"][:72], least_squares, atol=0.1)
    for ax in fit.plot().axes[:3]:
        assert all(np.isfinite(line.get_ydata()).all() for line in ax.lines)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%d %B %Y", "%Y%m%d", "serial"])
def test_a_date_as_a_number_counts_days(table, spelling):
    serials = (table.date - pd.Timestamp("1899-12-30")).dt.days
    written = table.assign(
        date=serials if spelling == "serial" else table.date.dt.strftime(spelling)
    )
    model = ecobayes.regression(written, "y ~ as.numeric(date)")
    assert model.predictor.design[[0, 4], 1].tolist() == [18341, 18344]
    rows = reading.read_new(pd.DataFrame({"date": ["2021-01-01"]}), model.spec, [])
    assert design.predictor(rows, model.spec["coding"]).design[0, 1] == 18628


def test_a_date_may_be_both_a_trend_and_a_group(table):
    written = table.assign(date=table.date.dt.strftime("%Y-%m-%d"))
    predictor = ecobayes.regression(written, "y ~ as.numeric(date) + (1 | date)").predictor
    assert (predictor.design[0, 1], predictor.groupings[0].levels[0]) == (18341, "2020-03-20")


def test_the_formula_may_come_first(table):
    for model in (ecobayes.regression("y ~ x", table), ecobayes.regression("y ~ x", data=table)):
        assert model.predictor.names == ["Intercept", "x"]


@pytest.mark.parametrize(
    ("written", "ours"),
    [("Gamma", "gamma"), ("nbinom2", "negative_binomial"), ("student", "student_t")],
)
def test_families_go_by_their_names_in_r(table, written, ours):
    model = ecobayes.regression(table, "ceiling(x) ~ f", family=written)
    assert model.spec["family"] == ours


def test_a_quasi_family_is_pointed_to_its_likelihood(table):
    with pytest.raises(ValueError, match="use 'negative_binomial'"):
        ecobayes.regression(table, "ceiling(x) ~ f", family="quasipoisson")


def test_outcomes_copied_down_a_group_are_pointed_out(table):
    model = ecobayes.regression(table, "region ~ x + (1 | site)", family="bernoulli")
    assert "does not vary within any level of 'site'" in str(model)


def test_a_fit_of_format_1_keeps_its_own_levels_and_answers():
    # Saved by 0.3.0 from simulated rows: ifelse(y > 0, 'dead', 'Survived') ~ sex + plot + x:flag
    fit = ecobayes.load(Path(__file__).parents[1] / "saved" / "regression_levels_format_1.nc")
    assert fit.model.predictor.names == ["Intercept", "sex[M]", "sex[f]", "plot", "x:flag"]
    assert fit.model.response.y.sum() == 28
    assert "= dead" in str(fit)
    rows = pd.DataFrame({"x": 1, "flag": [False, True, True], "sex": list("-fM"), "plot": "02"})
    np.testing.assert_allclose(fit.predict(rows)["mean"], [0.3044643, 0.7171225, 0.9109929], 1e-6)
