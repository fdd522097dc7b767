"""Occupancy fits: the reference answers, the tables, and the checks."""

import functools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ecobayes
from ecobayes import occupancy, simulate

pytestmark = pytest.mark.xdist_group("occupancy")


def assert_agrees(fit, reference, spreads=True):
    """Within half an SD, and with an SD within a quarter."""
    table = fit.summary().set_index("parameter")
    for name, (mean, sd) in reference.items():
        assert table.loc[name, "mean"] == pytest.approx(mean, abs=sd / 2), name
        assert not spreads or table.loc[name, "sd"] == pytest.approx(sd, rel=0.25), name


def failed(fit):
    return fit.check().query("not ok").set_index("check")["detail"]


def test_weta(real_data, each_seed):
    table = pd.read_csv(real_data / "weta.csv")
    fit = occupancy(table, "D ~ Browsed", detection="ObsD").fit(seed=each_seed)
    from_unmarked = [(-0.06, 0.43), (1.18, 0.70), (-1.25, 0.36), (0.75, 0.44), (1.03, 0.43)]
    from_spoccupancy = [(0.11, 0.48), (1.22, 0.78), (-1.21, 0.35), (0.63, 0.42), (0.91, 0.41)]
    for reference in (from_unmarked, from_spoccupancy):
        assert_agrees(fit, dict(zip(fit.model.priors, reference, strict=True)))
    share = fit.summary("seasons").iloc[0]
    assert (share["sites_seen"], share["sites_surveyed"]) == (35, 72)
    assert 72 * share["median"] == pytest.approx(44.3, abs=72 * share["sd"] / 2)
    assert failed(fit).empty


def test_crossbills(real_data, each_seed):
    table = pd.read_csv(real_data / "crossbill.csv")
    fit = occupancy(table, "det ~ 1").fit(seed=each_seed)
    reference = [(-0.80, 0.15), (-1.96, 0.11), (-1.56, 0.15), (0.07, 0.06)]
    assert_agrees(fit, dict(zip(fit.model.priors, reference, strict=True)))
    fit = occupancy(
        table,
        "det ~ scale(ele) + scale(forest)",
        colonisation="scale(forest)",
        extinction="scale(forest)",
        detection="scale(date)",
    ).fit(seed=each_seed)
    reference = [(-1.05, 0.18), (0.76, 0.19), (0.85, 0.18), (-1.78, 0.11), (0.52, 0.10)]
    reference += [(-1.09, 0.16), (-0.76, 0.19), (0.12, 0.06), (0.23, 0.05)]
    assert_agrees(fit, dict(zip(fit.model.priors, reference, strict=True)))
    seasons = fit.summary("seasons")
    assert seasons["season"].tolist() == list(range(1999, 2008))
    shares = [0.300, 0.378, 0.322, 0.375, 0.431, 0.380, 0.391, 0.353, 0.391]
    assert seasons["mean"].tolist() == pytest.approx(shares, rel=0.02)


def test_hubbard_brook(real_data, each_seed):
    fit = occupancy(
        pd.read_csv(real_data / "hubbard_brook.csv.gz"),
        "detected ~ scale(elevation) + I(scale(elevation)^2)",
        detection="scale(day) + scale(tod)",
        species="species",
    ).fit(seed=each_seed)
    names = [name for name in fit.model.priors if "_sd" not in name] + ["occupancy:species_sd"]
    reference = [(0.43, 0.86), (0.27, 0.50), (-0.21, 0.25), (-0.80, 0.47), (0.06, 0.09)]
    reference = dict(zip(names, [*reference, (-0.03, 0.08), (3.3, 0.9)], strict=True))
    # The reference's prior keeps the small SDs among species from zero, which widens these two.
    widened = {name: reference.pop(name) for name in names[4:6]}
    assert_agrees(fit, reference)
    assert_agrees(fit, widened, spreads=False)
    richness = fit.summary("richness")
    assert richness["mean"].mean() == pytest.approx(6.72, abs=0.37 / 2)
    assert richness["species_seen"].mean() == pytest.approx(4.62, abs=0.005)


@functools.cache
def frogs():
    table = ecobayes.datasets.frogs()
    return occupancy(table, "heard ~ forest + fish", detection="temperature").fit(seed=1)


def test_a_sites_probability_follows_bayes_rule():
    fit, table = frogs(), ecobayes.datasets.frogs()
    b = {name: column.to_numpy()[:, None] for name, column in fit.draws().items()}
    psi = b["occupancy:forest"] * table["forest"].to_numpy() + b["occupancy:Intercept"]
    psi = expit(psi + b["occupancy:fish[yes]"] * (table["fish"] == "yes").to_numpy())
    warmth = table.filter(like="temperature").to_numpy().T[:, None]
    missed = np.nanprod(expit(-b["detection:Intercept"] - b["detection:temperature"] * warmth), 0)
    heard = table.filter(like="heard").sum(axis=1) > 0
    expected = np.where(heard, 1, (psi * missed / (psi * missed + 1 - psi)).mean(axis=0))
    sites = fit.summary("sites")
    assert sites["mean"].to_numpy() == pytest.approx(expected, abs=1e-5)
    assert sites["expected"].to_numpy() == pytest.approx(psi.mean(axis=0), abs=1e-5)
    assert fit.predict(table)["mean"].to_numpy() == pytest.approx(psi.mean(axis=0))
    warm = fit.predict(pd.DataFrame({"temperature": [15]}), part="detection")["mean"][0]
    assert warm == pytest.approx(
        expit(b["detection:Intercept"] + 15 * b["detection:temperature"]).mean()
    )


def test_a_report_has_no_coordinates_unless_asked(tmp_path):
    table = ecobayes.datasets.frogs()
    fit = occupancy(table, "heard ~ latitude").fit(seed=1)
    pages = {}
    for asked in (False, True):
        fit.report(tmp_path / "page.html", locations=asked)
        pages[asked] = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<th>longitude" in pages[True].replace(' scope="col"', "")
    assert "longitude" not in pages[False]
    assert pages[False].count("<img") == pages[True].count("<img") - 4  # the map, and three effects


def test_compare_leaves_out_sites():
    table = ecobayes.datasets.frogs()
    ranked = ecobayes.compare(plain=occupancy(table, "heard ~ 1").fit(seed=1), true=frogs())
    assert ranked[["name", "held_out", "verdict"]].iloc[0].tolist() == [
        "true",
        "sites",
        "clearly best",
    ]


def surveys(occupied, p, visits=3):
    """From (site, season) occupancy, and the chance of detection there."""
    luck = np.random.default_rng(0).random((*occupied.shape, visits))
    site, season, _ = np.indices(luck.shape).reshape(3, -1)
    seen = luck < (occupied * p)[..., None]
    return pd.DataFrame({"site": site, "year": 2010 + season, "seen": seen.ravel()})


def test_visits_needed_allow_for_sites_that_are_hard_to_search():
    dense = np.arange(600) % 2
    table = surveys(
        np.random.default_rng(1).random((600, 1)) < 0.8, np.where(dense, 0.15, 0.8)[:, None], 8
    )
    fit = occupancy(table.assign(dense=table["site"] % 2), "seen ~ 1", detection="dense").fit(
        seed=1
    )
    needed = fit.summary("detection").iloc[0]
    assert (
        needed["visits_needed_lower"] < np.log(0.1) / np.log(0.85) < needed["visits_needed_upper"]
    )
    by_site = fit.summary("sites")["visits_needed"][:2].tolist()
    assert by_site == pytest.approx(np.log(0.05) / np.log([0.2, 0.85]), rel=0.15)
    assert failed(fit).empty
    assert "c-hat" in failed(occupancy(table, "seen ~ 1").fit(seed=1))["fit"]


def test_very_low_detection_is_said_plainly():
    fit = occupancy(simulate.occupancy(600, 3, detection=0.08, seed=1), "seen ~ 1").fit(seed=1)
    assert "Detection is very low" in failed(fit)["detection"]


def test_a_removal_design_raises_no_alarm():
    table = surveys(np.random.default_rng(1).random((1000, 1)) < 0.6, 0.4, 5)
    fit = occupancy(table[table.groupby("site")["seen"].cumsum() == table["seen"]], "seen ~ 1").fit(
        seed=1
    )
    assert failed(fit).empty
    assert fit.summary("detection")["any_visit"][0] == pytest.approx(1 - 0.6**5, abs=0.04)


def test_a_crash_that_the_formulas_hide_is_named():
    rng, occupied = np.random.default_rng(1), np.zeros((150, 8), bool)
    occupied[:, 0] = rng.random(150) < 0.7
    for t in range(1, 8):
        stays = 0.5 if t == 7 else 0.97
        occupied[:, t] = rng.random(150) < np.where(occupied[:, t - 1], stays, 0.05)
    table = surveys(occupied, 0.4)
    steady = occupancy(table, "seen ~ 1", season="year").fit(seed=1)
    assert "in 2017" in failed(steady)["seasons"]
    assert "those below mislead" in str(steady)[:200]
    free = occupancy(table, "seen ~ 1", season="year", extinction="(1 | season)").fit(seed=1)
    last = free.summary("seasons").iloc[-1]
    assert last["lower"] < occupied[:, -1].mean() < last["upper"]
    assert "seasons" not in failed(free)
    predicted = free.predict(pd.DataFrame({"year": range(2010, 2018)}))["mean"]
    assert predicted.tolist() == pytest.approx(
        free.summary("seasons")["expected"].tolist(), abs=0.005
    )
    with pytest.raises(ecobayes.DataError, match="run from 2010 to 2017"):
        free.predict(pd.DataFrame({"year": [2030]}))


def test_a_community_does_not_depend_on_where_zero_is():
    table = simulate.occupancy(40, 3, species=8, detection=0.6, seed=1)
    models = [
        occupancy(
            table.assign(forest=a + b * table["forest"]),
            "seen ~ forest + I(forest^2)",
            species="species",
        )
        for a, b in ((0, 1), (600, 100))
    ]
    one, other = (model.predictors["occupancy"].groupings[0].values for model in models)
    assert other == pytest.approx(one * [1, 100, 1e4], rel=1e-3, abs=1e-3)
    fit, forest = models[1].fit(seed=1), np.array([500.0, 750])
    b = fit.summary("coefficients").query("species == 'sp3'")["mean"].to_numpy()
    predicted = fit.predict(pd.DataFrame({"forest": forest, "species": "sp3"}), scale="link")
    assert predicted["mean"].to_numpy() == pytest.approx(
        b[0] + b[1] * forest + b[2] * forest**2, rel=1e-4
    )
    assert fit.summary("richness")["mean"].sum() == pytest.approx(
        40 * fit.summary("species")["mean"].sum()
    )
    for name in ("species", "richness", "detection"):
        fit.plot(name).canvas.draw()


def test_every_formula_takes_groups_smooths_and_a_field():
    table = simulate.occupancy(60, 3, seasons=3, detection=0.6, seed=1)
    table = table.assign(lon=np.sin(table["site"]), lat=50 + np.cos(3 * table["site"]))
    fit = occupancy(
        table,
        "seen ~ s(forest)",
        season="season",
        colonisation="spatial(lon, lat, k=20)",
        extinction="(1 | site)",
        detection="s(wind) + ar1(season, shared=TRUE)",
    ).fit(seed=1)
    assert {name.partition(":")[0] for name in fit["group_effects"]} == set(fit.model.predictors)
    assert len(fit.summary("field")) == 60
    assert "s(wind)" in str(fit)
    calm, windy = fit.predict(pd.DataFrame({"wind": [-1, 1]}), part="detection", groups="typical")[
        "mean"
    ]
    assert calm > windy
