"""Means, contrasts, ratios and R², against R and against sums of the draws."""

import itertools
import re
import shutil

import after_the_fit
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import ecobayes
from ecobayes.results.summaries import pooled

pytestmark = pytest.mark.xdist_group("regression")


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 360
    table = pd.DataFrame({"site": np.arange(n) % 12, "year": rng.integers(1990, 2020, n)})
    table = table.assign(trt=rng.choice(["control", "warm"], n, p=[0.7, 0.3]), row=np.arange(n))
    table = table.assign(level=rng.choice([*"abc"], n, p=[0.6, 0.2, 0.2]), x=rng.normal(size=n))
    table = table.assign(hours=rng.integers(1, 5, n), region=np.where(table.site < 4, "e", "w"))
    eta = rng.normal(0, 1, 12)[table.site] + (table.level == "b")
    eta += (table.trt == "warm") * (0.5 + 0.05 * (table.year - 2005))
    return table.assign(
        count=rng.poisson(table.hours * np.exp(eta)),
        clumped=rng.poisson(np.exp(rng.normal(0, 1, n))),
        seen=rng.binomial(1, expit(1.5 * eta - 2)),
        y=eta + rng.normal(size=n),
    )


def fitted(table, formula, **options):
    return ecobayes.regression(table, formula, **options).fit(seed=1)


@pytest.fixture(scope="module")
def counts(table):
    formula = "count ~ year * trt + level + offset(log(hours)) + (1 | site)"
    return fitted(table, formula, family="poisson")


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_answers_agree_with_emmeans_and_lme4(real_data):
    found = after_the_fit.answers(real_data).set_index("question")
    # Shares of variance are skewed, and R gives them at the most likely SDs.
    shares = found.index.str.endswith("variance")
    assert (found["gap"] < np.where(shares, 1, 0.5)).all(), found
    contrasts = found[~found.index.str.endswith("means")]
    assert contrasts[["least_ratio", "most_ratio"]].stack().between(0.8, 1.25).all(), found


def test_a_mean_weighs_levels_equally_and_averages_over_the_groups(table, counts):
    levels = (pooled(counts, "level[b]") + pooled(counts, "level[c]")) / 3
    eta = pooled(counts, "Intercept") + 2000 * pooled(counts, "year") + levels
    sites = pooled(counts, "site_effect")
    average = np.exp(sites - sites.mean(axis=1, keepdims=True)).mean(axis=1)
    found = counts.summary("means", by="trt", at={"year": 2000, "hours": 1})
    assert list(found) == ["trt", "year", "hours", "mean", "sd", "lower", "median", "upper"]
    assert found["median"][0] == pytest.approx(np.median(np.exp(eta) * average))
    assert counts.summary("means").iloc[0, -1] == table["hours"].mean()
    one = counts.summary("means", by="site", at={"year": 2000, "hours": 1, "trt": "Control"})
    assert one["median"].tolist() == pytest.approx(np.median(np.exp(eta[:, None] + sites), axis=0))


def test_contrasts_slopes_and_their_interaction(table, counts):
    slope, extra = pooled(counts, "year"), pooled(counts, "year:trt[warm]")
    warm = pooled(counts, "trt[warm]") + table.year.mean() * extra
    (found,) = counts.summary("contrasts", of="trt", against="control").to_dict("records")
    assert [found[name] for name in ("level", "against", "scale")] == ["warm", "control", "ratio"]
    assert found["median"] == pytest.approx(np.median(np.exp(warm)))
    slopes = counts.summary("contrasts", of="year", by="trt")
    assert slopes["mean"].tolist() == pytest.approx([slope.mean(), (slope + extra).mean()])
    assert counts.summary("contrasts", of=["year", "trt"])["mean"][0] == pytest.approx(
        -extra.mean()
    )
    span = counts.summary("contrasts", of="year", against=1995, at={"year": 2015, "trt": "control"})
    assert span["mean"][0] == pytest.approx(np.exp(20 * slope).mean())
    means = counts.summary("means", by="trt")["mean"]
    gap = counts.summary("contrasts", of="trt", scale="difference")["mean"][0]
    assert gap == pytest.approx(means[0] - means[1])
    assert list(counts.summary("contrasts", of="level", by="trt"))[:3] == [
        "trt",
        "level",
        "against",
    ]


def test_nothing_is_told_at_the_year_zero(counts):
    text = str(counts)
    assert text.split("\n\n")[1].startswith("year: mean count is multiplied by")
    assert "e+" not in text
    assert "e-" not in text
    warm = counts.summary("ratios").set_index("parameter").loc["trt[warm]"]
    contrast = counts.summary("contrasts", of="trt", against="control")
    assert warm["median"] == pytest.approx(contrast["median"][0])
    assert warm["at"].startswith("year = 200")
    assert np.abs(counts.plot("coefficients").axes[0].get_xlim()).max() < 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"of": "colour"}, "not a predictor of count. Choose from 'year'"),
        ({"of": "trt", "by": "trt"}, "both of= and by="),
        ({"of": "trt", "against": "cold"}, "levels are 'control', 'warm'"),
        ({"of": "trt", "at": {"trt": "warm"}}, "needs two levels"),
        ({"of": "trt", "scale": "odds ratio"}, "Choose from 'difference', 'ratio'"),
        ({"of": ["trt", "level"]}, "assumes that 'trt' and 'level' do not interact"),
        ({"of": ["year", "level"]}, "do not interact"),
        ({"of": "trt", "part": "detection"}, "Choose from 'mean'"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(counts, options, message):
    with pytest.raises(ValueError, match=message):
        counts.summary("contrasts", **options)


def test_a_probability_is_averaged_over_the_groups(table):
    fit = fitted(table, "seen ~ trt + (1 | site)", family="bernoulli")
    observed = table.groupby("trt")["seen"].mean().to_numpy()
    rows = pd.DataFrame({"trt": ["control", "warm"], "site": 3})
    average = fit.predict(rows, groups="average")["mean"].to_numpy()
    assert average == pytest.approx(observed, abs=0.04)
    assert fit.summary("means")["mean"].to_numpy() == pytest.approx(average)
    axes = fit.plot("effects").axes[0]
    assert axes.lines[0].get_ydata() == pytest.approx(fit.summary("means")["median"], abs=0.005)
    assert [text.get_text() for text in axes.texts] == ["Averaged over site"]
    link = fit.predict(rows, groups="typical", scale="link", draws=True)
    assert link[:, 0] == pytest.approx(pooled(fit, "Intercept"))
    assert logit(fit.predict(rows, draws=True)) == pytest.approx(
        link + pooled(fit, "site_effect")[:, [3]]
    )
    new = fit.predict(rows, groups="average", noise=True)["mean"].to_numpy()
    assert new == pytest.approx(average, abs=0.04)


def test_slopes_that_vary_are_averaged_over(table):
    rng = np.random.default_rng(1)
    table = table.assign(
        count=rng.poisson(np.exp(1 + rng.normal(0, 0.4, 12)[table.site] * table.x))
    )
    fit = fitted(table, "count ~ x + (x | site)", family="poisson")
    effects = pooled(fit, "site_effect") + 1.5 * pooled(fit, "site_effect[x]")
    eta = pooled(fit, "Intercept") + 1.5 * pooled(fit, "x") - effects.mean(axis=1)
    expected = np.exp(eta[:, None] + effects).mean()
    assert fit.summary("means", at={"x": 1.5})["mean"][0] == pytest.approx(expected, rel=0.03)


def test_an_effect_for_each_row_is_always_averaged_over(table):
    fit = fitted(table, "clumped ~ x + (1 | row)", family="poisson")
    observed = table["clumped"].mean()
    assert np.exp(pooled(fit, "Intercept")).mean() < 0.7 * observed
    assert fit.predict({"x": [0]})["mean"][0] == pytest.approx(observed, rel=0.1)
    assert fit.predict({"x": [0]}, noise=True)["sd"][0] > 1.3 * np.sqrt(observed)
    assert fit.summary("variance")["mean"][1] < 0.05


def test_extra_zeros_count_in_means_and_contrasts(table):
    rng = np.random.default_rng(2)
    kept = rng.random(len(table)) < np.where(table.trt == "warm", 0.4, 0.9)
    table = table.assign(count=rng.poisson(6, len(table)) * kept)
    fit = fitted(table, "count ~ 1", family="poisson", zero_inflation="~ trt")
    observed = table.groupby("trt")["count"].mean().to_numpy()
    assert fit.summary("means")["mean"].to_numpy() == pytest.approx(observed, rel=0.06)
    ratio = fit.summary("contrasts", of="trt")["median"][0]
    assert ratio == pytest.approx(observed[0] / observed[1], rel=0.1)
    assert str(fit).split("\n\n")[1].startswith("trt: mean count is multiplied by")
    assert fit.summary("variance")["mean"][0] > 0.15
    zeros = fit.summary("means", part="zero_inflation")["mean"].to_numpy()
    assert zeros == pytest.approx(1 - pd.Series(kept).groupby(table.trt).mean(), abs=0.02)


def test_an_empty_combination_has_no_mean_and_a_nested_factor_does(table):
    fit = fitted(table.query("level != 'c' or trt == 'warm'"), "y ~ trt * level")
    with pytest.warns(ecobayes.FitWarning, match="1 mean cannot be estimated"):
        assert fit.summary("means", by="trt")["mean"].isna().tolist() == [True, False]
    assert len(fit.summary("means")) == 5
    unrelated = fitted(table.query("level != 'c' or trt == 'warm'"), "y ~ region + trt * level")
    gap = unrelated.summary("contrasts", of="region", against="e")["mean"][0]
    assert gap == pytest.approx(pooled(unrelated, "region[w]").mean())
    nested = fitted(table, "y ~ region + factor(site)").summary("means", by="region")
    assert nested["mean"].tolist() == pytest.approx(table.groupby("region").y.mean(), abs=0.02)


def test_a_smooth_says_when_it_is_asked_beyond_its_range(table):
    fit = fitted(table, "y ~ s(x)")
    for ask in (lambda x: fit.summary("means", at={"x": x}), lambda x: fit.predict({"x": [x]})):
        with pytest.warns(ecobayes.FitWarning, match="extrapolated"):
            ask(9)
        ask(1)
    # With no groups, both are the classical R².
    assert fit.summary("variance")["mean"][0] == fit.summary("variance")["mean"][1] < 0.05


def test_legends_cover_nothing_and_ticks_do_not_collide(counts):
    figure = counts.plot("effects")
    figure.canvas.draw()
    for ax in figure.axes:
        if legend := ax.get_legend():
            assert legend.get_window_extent().y0 >= ax.get_window_extent().y1
        boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
        assert all(left.x1 < right.x0 for left, right in itertools.pairwise(boxes))
    assert all(label.get_text().isdigit() for label in figure.axes[0].get_xticklabels())


def test_dates_stay_dates(table):
    table = table.assign(date=pd.Timestamp("2020-01-01") + pd.to_timedelta(table.row, "D"))
    fit = fitted(table, "y ~ as.numeric(date) * trt")
    found = fit.summary("means", at={"date": "2020-03-01"})
    assert found["date"].tolist() == ["2020-03-01"] * 2
    predicted = fit.predict({"date": ["2020-03-01"], "trt": ["control"]})
    assert found["mean"][0] == pytest.approx(predicted["mean"][0])
    assert "at date = 2020-06-" in " ".join(str(fit).split())
    figure = fit.plot("effects")
    figure.canvas.draw()
    assert "Jul" in [label.get_text() for label in figure.axes[0].get_xticklabels()]


def test_a_number_that_is_only_cut_is_a_factor(table):
    table = table.assign(warm=table.trt == "warm")
    fit = fitted(table, "y ~ I(year > 2005) * warm")
    observed = table.groupby([table.year > 2005, "warm"]).y.mean()
    found = fit.summary("means")
    assert found["year"].tolist() == ["1990 to 2005"] * 2 + ["2006 to 2019"] * 2
    assert found["mean"].tolist() == pytest.approx(observed.tolist(), abs=0.02)
    after = fit.summary("contrasts", of="year", against="1990 to 2005", at={"warm": True})
    assert after["mean"][0] == pytest.approx(found["mean"][3] - found["mean"][1])
    assert "when warm is True rather than False" in " ".join(str(fit).split())


@pytest.mark.parametrize("sign", [">", ">="])
def test_a_jump_is_no_slope(table, sign):
    fit = fitted(table, f"y ~ year + I(year {sign} 2005)")
    slope = fit.summary("contrasts", of="year", at={"year": 2005})["mean"][0]
    assert slope == pytest.approx(pooled(fit, "year").mean(), rel=1e-4)


def test_a_logged_response_is_turned_back_and_another_function_is_refused(table):
    table = table.assign(mass=np.exp(table.y))
    fit = fitted(table, "log10(mass) ~ trt")
    ratio = fit.summary("contrasts", of="trt", against="control", scale="ratio")["mean"][0]
    assert ratio == pytest.approx((10 ** pooled(fit, "trt[warm]")).mean())
    geometric = np.exp(table.groupby("trt").y.mean()).tolist()
    assert fit.summary("means", scale="response")["median"].tolist() == pytest.approx(
        geometric, 0.02
    )
    with pytest.raises(ValueError, match="cannot be turned back"):
        fitted(table, "scale(mass) ~ trt").summary("contrasts", of="trt", scale="ratio")


def test_a_hump_in_an_interaction_is_told_as_one(table):
    elevation = 1500 + 300 * table.x
    count = np.random.default_rng(3).poisson(np.exp(3 - table.x**2))
    table = table.assign(elevation=elevation, count=count)
    fit = fitted(table, "count ~ (elevation + I(elevation^2)) * trt", family="poisson")
    first = " ".join(str(fit).split("\n\n")[1].split())
    low, middle, high = map(float, re.findall(r"([\d.]+) \([\d.]+ to", first))
    assert middle > 3 * max(low, high)
    ratio = fit.summary("ratios").set_index("parameter").loc["trt[warm]", "median"]
    assert ratio == pytest.approx(
        fit.summary("contrasts", of="trt", against="control")["median"][0]
    )


def test_groups_spread_is_told_at_the_mean_year(table):
    text = " ".join(str(fitted(table, "y ~ year + (year | site)")).split())
    assert 0.5 < float(re.search(r"of ([\d.]+) \([^)]*\) at the mean of year", text)[1]) < 2
