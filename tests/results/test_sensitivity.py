"""A prior that overrules the data is named, and no other."""

import examples
import numpy as np
import pandas as pd
import pytest

import ecobayes
from ecobayes.models.model import KINDS
from ecobayes.priors import Prior, parse
from ecobayes.results.sensitivity import against_data


def named(fit):
    return fit.check().query("check == 'prior against data'")["detail"].tolist()


@pytest.mark.xdist_group("regression")
@pytest.mark.parametrize(
    ("prior", "overrules"),
    [
        ("normal(0, 1)", True),  # the posterior is the prior, as with the next but one
        ("normal(450, 20)", True),
        ("normal(600, 1)", False),
        ("normal(500, 200)", False),
    ],
)
def test_a_slope_of_600(prior, overrules, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(10, 2, 90)
    table = pd.DataFrame({"x": x, "y": 600 * x + rng.normal(0, 500, 90)})
    priors = {"x": prior, "sigma": "half_normal(600)"}
    ecobayes.regression(table, "y ~ x", priors=priors).fit(seed=1).save(tmp_path / "fit.nc")
    fit = ecobayes.load(tmp_path / "fit.nc")
    assert len(named(fit)) == overrules
    assert (f"Your prior for 'x', {prior}, decides" in str(fit)) == overrules
    assert fit.model.priors["x"].default.name == "normal"


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=pytest.mark.xdist_group(kind)) for kind in KINDS]
)
def test_every_model_names_a_prior_far_from_its_data(kind):
    usual = examples.fit(kind)
    assert named(usual) == []
    normal = [name for name, prior in usual.model.priors.items() if prior.name == "normal"]
    row = next(row for _, row in usual.summary().iterrows() if row["parameter"] in normal)
    prior = f"normal({row['mean'] + 8 * row['sd']}, {row['sd'] / 10})"
    model = examples.model(kind, priors={row["parameter"]: prior})
    (detail,) = named(model.sample(chains=2, cores=1, seed=1, progress=False, draws=300, tune=300))
    assert repr(row["parameter"]) in detail


def test_priors_that_hold_the_truth_seldom_raise_an_alarm_and_vague_ones_cost_nothing():
    rng, alarms = np.random.default_rng(1), 0
    for width in np.repeat([0.01, 0.5, 2, 100], 50):
        seen = rng.normal(0, np.hypot(width, 1))
        weight = width**2 / (width**2 + 1)
        draws = {"b": rng.normal(weight * seen, weight**0.5, 1000)}
        priors = {"b": parse("b", f"normal(0, {width})", Prior("normal", (0, 1e4)))}
        refit = None if width == 100 else lambda _, seen=seen: {"b": rng.normal(seen, 1, 600)}
        alarms += len(against_data(priors, draws, refit))
    assert alarms <= 4
