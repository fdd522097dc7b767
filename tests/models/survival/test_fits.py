"""Survival fits: the reference answers, the table of occasions, and the checks."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ecobayes
from ecobayes import simulate, survival

pytestmark = pytest.mark.xdist_group("survival")


def assert_agrees(rows, reference):
    """Within half an SD, and with an SD within a quarter."""
    for (_, row), (mean, sd) in zip(rows.iterrows(), reference, strict=True):
        assert row["mean"] == pytest.approx(mean, abs=sd / 2)
        assert row["sd"] == pytest.approx(sd, rel=0.25)


def failed(fit):
    return fit.check().query("not ok").set_index("check")["detail"]


def test_dippers(real_data, each_seed):
    table = pd.read_csv(real_data / "dipper.csv")

    def fit(formula, data=table, **options):
        return survival(data, formula, **options).fit(seed=each_seed)

    constant = fit("ch ~ 1")
    assert_agrees(constant.summary("occasions").iloc[[0, -1]], [(0.560, 0.025), (0.903, 0.029)])
    assert failed(constant).empty
    flood = fit("ch ~ flood", occasions={"flood": [0, 1, 1, 0, 0, 0]})
    assert_agrees(flood.summary()[:2], [(0.44, 0.13), (-0.56, 0.22)])
    by_interval = [(0.622, 0.103), (0.459, 0.066), (0.482, 0.057), (0.623, 0.057), (0.608, 0.054)]
    assert_agrees(fit("ch ~ time").summary("occasions")[:6], [*by_interval, (0.588, 0.058)])
    last = fit("ch ~ time", detection="time").summary("occasions").query("end == 7")
    assert last["parameter"].tolist() == ["survival * recapture"]
    assert last["mean"].item() == pytest.approx(0.531, rel=0.02)
    written = table["ch"].astype(str).str.zfill(7)
    cut = table.assign(ch=written.str[:4] + written.str[5:])
    gap = fit("ch ~ 1", cut, intervals=[1, 1, 1, 2, 1])
    assert_agrees(gap.summary("occasions").iloc[[3]], [(0.563, 0.029)])


def test_occasions_are_for_each_unit_of_time_and_each_group():
    fit = survival(simulate.survival(seed=1), "ch ~ sex", intervals=[1, 2, 0.5, 1, 1, 3]).fit(
        seed=1
    )
    draws, table = fit.draws(), fit.summary("occasions").query("parameter == 'survival'")
    for sex, step in (("female", 0), ("male", draws["survival:sex[male]"])):
        expected = expit(draws["survival:Intercept"] + step).mean()
        assert table.query("sex == @sex")["mean"].tolist() == pytest.approx([expected] * 6)
        assert fit.predict(pd.DataFrame({"sex": [sex]}))["mean"][0] == pytest.approx(expected)


def test_the_unit_of_time_does_not_change_the_answer():
    table = simulate.survival(100, 5, seed=1)
    usual = survival(table).fit(seed=1).summary("occasions").iloc[0]
    for step in (1 / 12, 365):
        fit = survival(table, intervals=[step] * 4).fit(seed=1)
        middle = fit.summary("occasions")["median"][0] ** step
        assert middle == pytest.approx(usual["median"], abs=0.2 * usual["sd"])


def test_only_a_product_is_reported_for_the_last_interval():
    table = simulate.survival(3000, 5, survival=0.7, detection=0.5, sex=0, seed=1)
    fit = survival(table, "ch ~ time", detection="time").fit(seed=1)
    (last,) = fit.summary("occasions").query("end == 5").to_dict("records")
    assert last["lower"] < 0.35 < last["upper"] < last["lower"] + 0.07
    assert fit.summary("means")["time"].tolist() == [1, 2, 3]
    assert fit.predict(pd.DataFrame({"time": [3, 4]}))["mean"].isna().tolist() == [False, True]
    assert list(failed(fit).index) == ["identifiability"]
    assert not survival(table, "ch ~ time", detection="(1 | time)").spec["last_is_product"]


def test_transients_are_found_unless_the_formula_has_them():
    table = simulate.survival(1000, survival=0.75, sex=0, transients=0.4, seed=1)
    plain, aged = (survival(table, f).fit(seed=1) for f in ("ch ~ 1", "ch ~ I(age == 0)"))
    assert "I(age == 0)" in failed(plain)["transients"]
    assert failed(aged).empty
    rates = aged.summary("occasions").query("parameter == 'survival' and start == 3")
    assert rates["marked"].tolist() == ["newly", "earlier"]
    assert rates["mean"].tolist() == pytest.approx([0.45, 0.75], abs=0.05)
    best = ecobayes.compare(plain=plain, aged=aged).iloc[0]
    assert best[["name", "held_out", "verdict"]].tolist() == ["aged", "animals", "clearly best"]


@pytest.mark.parametrize(("response", "word"), [(1.5, "trap-happy"), (-1.5, "trap-shy")])
def test_a_response_to_trapping_is_found(response, word):
    table = simulate.survival(600, survival=0.8, trap_response=response, seed=1)
    assert word in failed(survival(table).fit(seed=1))["trap response"]


def test_a_cut_in_effort_does_not_pass_for_a_decline():
    table = simulate.survival(600, 8, survival=0.7, detection=0.8, sex=0, seed=1)
    caught = np.array([list(map(int, history)) for history in table["ch"]])
    thinned = (caught.cumsum(axis=1) > 1) & (np.random.default_rng(0).random(caught.shape) < 0.7)
    caught[thinned & (np.arange(8) > 3)] = 0
    table["ch"] = ["".join(map(str, row)) for row in caught]
    fit = survival(table, "ch ~ Time").fit(seed=1)
    assert "(1 | time) to detection=" in failed(fit)["occasions"]
    assert "survival may be biased" in str(fit)[:300]
    assert "occasions" not in failed(
        survival(table, "ch ~ Time", detection="(1 | time)").fit(seed=1)
    )


def test_a_class_that_never_returns_is_pointed_out():
    table = simulate.survival(seed=1)
    once = table["ch"].str.count("1") == 1
    fit = survival(table.assign(sick=once & (table.index % 5 == 0)), "ch ~ sick").fit(seed=1)
    assert "survival:sick" in failed(fit)["information"]
