"""Answers from Stan, lme4 and exact sums on real data. `--seeds 5` repeats each."""

import numpy as np
import pandas as pd
import pytest

import ecobayes
from ecobayes.models.changepoint.averaging import Average
from ecobayes.models.changepoint.draws import Draws
from ecobayes.results import report

pytestmark = pytest.mark.xdist_group("changepoint")

THIRTY = """
41018 55020 107673 240807 243110 243939 244084 244978 245285 245608 246562 248211 262631 294346
351149 351552 356546 356820 416747 421588 422798 423046 426357 453515 456624 457015 481730 483865
485055 487473"""
AFTER_BREAK = {"site_trends": "after_break"}
CLASSROOM = {"site_trends": "after_break", "year_effect": False}


@pytest.fixture(scope="module")
def real(real_data):
    lilac, ice = ecobayes.datasets.lilac(), pd.read_csv(real_data / "lake_ice.csv")
    return {
        "one": lilac[lilac["station"] == 456624],
        "thirty": lilac[lilac["station"].isin(map(int, THIRTY.split()))],
        "all": lilac,
        "swiss": pd.read_csv(real_data / "meteoswiss.csv"),
        "lakes": ice,
        "mendota": ice[ice["lakeid"] == "Lake Mendota"],
        "nile": pd.read_csv(real_data / "nile.csv"),
        "kyoto": pd.read_csv(real_data / "kyoto.csv"),
        "portal": pd.read_csv(real_data / "portal.csv"),
        "tundra": pd.read_csv(real_data / "tundra.csv.gz"),
        "npn": pd.read_csv(real_data / "npn_phenometrics.csv"),
    }


def probability(odds):
    """Of the hockey stick, beside a line and a constant alone, at equal prior weight."""
    return 5 * odds["hockey_stick"] / (5 * odds["hockey_stick"] + odds["linear"] + odds["constant"])


ANSWERS = [
    (
        "one",
        {},
        {
            "baseline": (123.1, 1.8),
            "slope": (-1.82, 0.45),
            "changepoint": (1979.3, 2.5),
            "sigma": (7.1, 1.0),
        },
    ),
    (
        "thirty",
        CLASSROOM,
        {
            "baseline": (127.8, 3.5),
            "baseline_sd": (19.9, 2.7),
            "slope": (-0.59, 0.11),
            "slope_sd": (0.33, 0.09),
            "changepoint": (1974.5, 1.2),
            "sigma": (8.48, 0.22),
        },
    ),
    (
        "thirty",
        AFTER_BREAK,
        {
            "slope": (-0.68, 0.23),
            "changepoint": (1977.4, 2.8),
            "year_sd": (4.7, 0.6),
            "sigma": (7.35, 0.20),
        },
    ),
    (
        "all",
        CLASSROOM,
        {"slope": (-0.507, 0.034), "changepoint": (1975.0, 0.2), "sigma": (8.85, 0.06)},
    ),
    ("thirty", {}, {"changepoint": (1973.9, 6.2)}),
    ("all", {"shape": "linear"}, {"slope": (-0.238, 0.063)}),
    (
        "all",
        {"shape": "linear", "covariates": ["latitude", "elevation"]},
        {"latitude": (3.72, 0.05), "elevation": (0.0273, 0.0004)},
    ),
    (
        "swiss",
        {"shape": "linear", "covariates": "alt"},
        {"slope": (-0.157, 0.043), "alt": (0.0375, 0.0019)},
    ),
    ("mendota", {"shape": "linear", "response": "ice_on"}, {"slope": (0.085, 0.018)}),
    ("mendota", {"shape": "linear", "response": "ice_off"}, {"slope": (-0.090, 0.018)}),
]


@pytest.mark.parametrize(("data", "options", "answers"), ANSWERS)
def test_estimates(real, data, options, answers, each_seed):
    fit = ecobayes.changepoint(real[data], **options).fit(seed=each_seed)
    summary = fit.summary().set_index("parameter")
    for name, (mean, sd) in answers.items():
        assert summary.loc[name, "mean"] == pytest.approx(mean, abs=sd / 2), name
        assert summary.loc[name, "sd"] == pytest.approx(sd, rel=0.25), name


def test_the_break_piles_up_at_the_start_once_years_are_shared(real, each_seed):
    fit = ecobayes.changepoint(real["all"], **AFTER_BREAK).fit(seed=each_seed)
    summary = fit.summary().set_index("parameter")
    assert summary.loc["changepoint", "lower"] < 1957
    assert summary.loc["changepoint", "upper"] == pytest.approx(1967, abs=1.5)
    assert summary.loc["year_sd", "mean"] == pytest.approx(4.6, abs=0.3)
    assert summary.loc["sigma", "mean"] == pytest.approx(8.02, abs=0.03)
    assert "not established" in str(fit)


@pytest.mark.parametrize(
    ("data", "prior", "answer"),
    [
        ("one", "autocorrelation", 0.997),
        ("thirty", "year_autocorrelation", 0.79),
        ("all", "year_autocorrelation", 0.69),
    ],
)
def test_probabilities_under_independent_noise(real, data, prior, answer, each_seed):
    model = ecobayes.changepoint(real[data], priors={prior: 0})
    assert probability(model.weighing().probabilities) == pytest.approx(answer, abs=0.05)


def test_verdicts_on_the_lilacs(real, each_seed):
    assert real["all"].shape == (11_316, 6)
    assert "A break is supported" in str(ecobayes.changepoint(real["one"]).fit(seed=each_seed))
    printed = str(ecobayes.changepoint(real["all"]).fit(seed=each_seed))
    assert printed.index("Mean trend") < printed.index("A break is not established")
    assert "it came in" not in printed.lower()
    assert "that is, earlier" in " ".join(printed.split())
    assert "no break" not in printed.lower()


def test_the_nile_steps_down_in_1899(real, each_seed):
    fit = ecobayes.changepoint(real["nile"], shape="step").fit(seed=each_seed)
    assert fit.summary().set_index("parameter").loc["changepoint", "median"] == 1899
    levels = fit.predict({"year": [1880, 1950]})["mean"]
    assert levels.tolist() == pytest.approx([1098, 850], rel=0.02)


def test_both_lakes_freeze_later(real, each_seed):
    fit = ecobayes.changepoint(real["lakes"], response="ice_on", shape="linear").fit(seed=each_seed)
    sites = fit.summary("sites").set_index("site")
    assert sites.loc["Lake Mendota", "trend"] == pytest.approx(0.085, abs=0.009)
    assert (sites["trend_lower"] > 0).all()


def test_a_portal_export_has_its_quirks_named(real, each_seed):
    fit = ecobayes.changepoint(real["npn"]).fit(seed=each_seed)
    failed = set(fit.check().query("not ok")["check"])
    assert {"repeats", "mixed species", "outliers: season"} <= failed
    assert "197 records at 106 sites" in str(fit)
    assert "not established" in str(fit)


def test_kyotos_break_is_not_dragged_early(real, each_seed):
    fit = ecobayes.changepoint(real["kyoto"]).fit(seed=each_seed)
    summary = fit.summary().set_index("parameter")["mean"]
    assert summary["changepoint"] == pytest.approx(1918, abs=8)
    assert 10 * summary["slope"] == pytest.approx(-1.12, abs=0.1)
    assert np.ptp(fit.plot("changepoint").axes[0].get_xlim()) < 300
    kept = {int(row[0]) for row in report._table(fit.summary("years"))["rows"]}
    assert set(range(1900, 1915)) & set(real["kyoto"]["year"]) <= kept


def test_a_rodent_that_dies_out_has_declined(real, each_seed):
    fit = ecobayes.changepoint(real["portal"].query("species == 'DS'")).fit(seed=each_seed)
    trend = fit.summary("trends").iloc[0]
    assert -216 < trend["lower"] < trend["upper"] < -66
    assert "counts" in set(fit.check().query("not ok")["check"])
    assert " -" not in next(line for line in fit.model.findings(fit) if "Expected" in line)


def test_a_colonists_curve_ends_near_its_last_count(real, each_seed):
    colonist = real["portal"].query("species == 'PB'")
    fit = ecobayes.changepoint(colonist, family="negative_binomial").fit(seed=each_seed)
    assert all(note.ok for note in fit.convergence)
    assert 892 / 2.5 < np.exp(np.median(headline(fit)[:, 0, 3])) < 892 * 2.5
    assert "times per decade" in " ".join(str(fit).split())


def headline(fit):
    return Average.of(fit, fit.model.records).each(Draws.headline)


def test_the_tundras_phases_are_told_apart(real, each_seed):
    poppies = real["tundra"].query("spp == 'PAPRAD' and site_name == 'ALEXFIORD'")
    fit = ecobayes.changepoint(poppies, site="plot_id", shape="linear").fit(seed=each_seed)
    difference = fit.summary().set_index("parameter").loc["phen_stage[green_up]", "mean"]
    assert difference == pytest.approx(-21.9, abs=0.15)


def test_the_tundra_fits_by_species_between_visits(real, each_seed):
    tundra = real["tundra"]
    model = ecobayes.changepoint(tundra, response=("prior_visit", "doy"), by="spp")
    fit = model.fit(seed=each_seed)
    assert all(note.ok for note in fit.convergence)
    assert fit.summary("trends")["group"].tolist() == ["all", *sorted(tundra["spp"].unique())]
    assert len(fit.summary("contrasts")) == 14 * 13 / 2
    predicted = fit.predict()["mean"]
    visits = tundra.loc[predicted.index, ["prior_visit", "doy"]]
    assert visits["prior_visit"].mean() < predicted.mean() < visits["doy"].mean()
    assert np.corrcoef(predicted, visits.mean(axis=1))[0, 1] > 0.8
