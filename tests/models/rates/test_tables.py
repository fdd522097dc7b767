"""Tables as users bring them, and everything about rates that needs no sampler."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ecobayes
from ecobayes.models.rates.sums import shortened

NESTS = pd.DataFrame({
    "site": ["a", "a", "a", "b", "b", "c"],
    "year": [1, 1, 2, 1, 1, 2],
    "fledged": [1, 2, 3, 0, 4, 0],
    "eggs": [4, 4, 5, 3, 4, 0],
})  # fmt: skip


def units(table, above=None, **options):
    fit = ecobayes.rates(table, pooling="none", **options).fit(seed=1)
    return fit.summary("units", above=above)


@pytest.mark.parametrize(
    ("options", "successes", "trials"),
    [
        ({}, [6, 4, 0], [13, 7, 0]),
        ({"groups": "year"}, [3, 3, 4, 0], [8, 5, 7, 0]),
        ({"covariates": ["year"]}, [3, 3, 4, 0], [8, 5, 7, 0]),
        ({"unit": False, "groups": "year"}, [1, 2, 3, 0, 4, 0], [4, 4, 5, 3, 4, 0]),
    ],
)
def test_rows_are_summed_only_when_every_key_matches(options, successes, trials):
    table = units(NESTS, **options)
    assert (table["successes"].tolist(), table["trials"].tolist()) == (successes, trials)


@pytest.mark.parametrize(
    "mess",
    [
        lambda t: t.sample(frac=1, random_state=0).reindex([*range(9)][::-1]),
        lambda t: t.astype(str).assign(site=t.site + " "),
        lambda t: t.rename(columns={"fledged": "N.Successes", "eggs": "n trials"}),
        lambda t: t.assign(failures=t.eggs - t.fledged).drop(columns="eggs"),
    ],
)
def test_a_messy_table_gives_the_same_units(mess):
    pd.testing.assert_frame_equal(units(mess(NESTS)), units(NESTS))


@pytest.mark.parametrize("spelling", [(0, 1), (False, True), ("No", "Yes")])
def test_rows_of_zeros_and_ones_are_counted(spelling):
    table = pd.DataFrame({"nest": [*"aabbb"], "survived": np.array(spelling)[[0, 1, 1, 1, 0]]})
    assert units(table)[["successes", "trials"]].to_numpy().tolist() == [[1, 2], [2, 3]]


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"fledged": [1, 2, 6, 0, 4, 0]}, {}, "'fledged' holds 6.*row 2.*more than the trials"),
        ({"fledged": [1, 2, -1, 0, 4, 0]}, {}, "row 2.*negative"),
        ({"fledged": [1, 2, 0.5, 0, 4, 0]}, {}, "row 2.*whole number"),
        ({"eggs": [4, 4, 9999, 3, 4, 0]}, {}, "row 2.*code means missing"),
        ({"eggs": 0, "fledged": 0}, {}, "no trials at all"),
        ({"fledged": [1, 0, 1, 0, 1, 0]}, {}, "'eggs' may not be its trials"),
        ({}, {"trials": False}, "0 or 1"),
        ({"site": [*"aAabbc"]}, {}, "only by case"),
        ({"plot": [*"xyzxyz"]}, {}, "could each be the unit"),
        ({"year": 1}, {"groups": "year"}, "one level"),
        ({"year": 1}, {"covariates": "year"}, "one value"),
        ({"twice": NESTS.year * 2}, {"covariates": ["year", "twice"]}, "collinear"),
        ({"rank": NESTS.year}, {"groups": "rank"}, "Rename"),
    ],
)
def test_a_wrong_table_is_explained(change, options, cause):
    with pytest.raises(ecobayes.DataError, match=cause):
        ecobayes.rates(NESTS.assign(**change), **options)


def test_no_pooling_is_exact():
    table = units({"successes": [20, 5, 0], "trials": [60, 5, 0]}, above=0.3)
    exact = stats.beta([21, 6, 1], [41, 1, 1])
    assert table["mean"].to_numpy() == pytest.approx(exact.mean())
    assert table["sd"].to_numpy() == pytest.approx(exact.std())
    assert table["lower"].to_numpy() == pytest.approx(exact.ppf(0.025))
    assert table["prob_above"].to_numpy() == pytest.approx(exact.sf(0.3))
    assert table["rank"].tolist() == [3, 1, 2]


def test_the_unpooled_average_has_its_exact_mean_and_sd():
    table = ecobayes.simulate.rates(2000, seed=1)
    fit = ecobayes.rates(table, pooling="none", priors={"rate": "beta(2, 3)"}).fit(seed=1)
    exact = stats.beta(2 + table.successes, 3 + table.trials - table.successes)
    sd = np.sqrt(exact.var().sum()) / 2000
    assert fit.summary()["mean"].item() == pytest.approx(exact.mean().mean(), abs=0.06 * sd)
    assert fit.summary()["sd"].item() == pytest.approx(sd, rel=0.05)


def test_an_unpooled_fit_saves_prints_and_draws(tmp_path):
    ecobayes.rates(NESTS, pooling="none").fit(seed=1).with_predictive().save(tmp_path / "fit.nc")
    fit = ecobayes.load(tmp_path / "fit.nc")
    assert "no pooling" in str(fit)
    assert fit.model.to_pymc()["rate"].eval(mode="FAST_COMPILE").shape == (3,)
    for name in fit.model.plots():
        fit.plot(name).canvas.draw()


def test_a_difference_names_its_units():
    fit = ecobayes.rates(NESTS, pooling="none", groups="year").fit(seed=1)
    found = fit.summary("difference", a=["a", 1.0], b={"unit": "b"}).iloc[0]
    x, y = stats.beta(4, 6), stats.beta(5, 4)
    assert (found["a"], found["b"]) == ("a, 1", "b, 1")
    assert found["mean"] == pytest.approx(x.mean() - y.mean())
    assert found["prob_a_higher"] == pytest.approx(x.expect(y.cdf), abs=0.025)
    with pytest.raises(ValueError, match="matches 2 units"):
        fit.summary("difference", a="a", b="b")
    with pytest.raises(ValueError, match="not a unit"):
        fit.summary("difference", a="z", b="b")


@pytest.mark.parametrize("start", [1e-6, 0.7, 300, 1e7])
def test_short_sums_equal_long_ones(start):
    rng = np.random.default_rng(0)
    counts, cells = np.exp(rng.uniform(-1, 16, 50_000)).round(), rng.integers(2, size=50_000)
    short_strata, values, weights = shortened(counts, cells)
    assert len(values) < 700
    short = np.bincount(short_strata, weights * special.gammaln(start + values))
    assert short == pytest.approx(np.bincount(cells, special.gammaln(start + counts)), rel=1e-12)


def test_other_data_and_covariates_need_no_compilation(compilations):
    models = [
        ecobayes.rates(ecobayes.simulate.rates(size, seed=1), covariates=covariates)
        for size, covariates in ((1, None), (5000, None), (50, "x"))
    ]
    assert compilations(models) == 0
