"""The PyMC model and the fast way are one posterior, for every shape of model."""

import numpy as np
import pytest
from densities import assert_same_posterior
from scipy import special, stats

import ecobayes
from ecobayes.models.migration import bins, predictors
from ecobayes.models.migration.timing import Timing
from ecobayes.terms.group import Grouping

pytestmark = [pytest.mark.density, pytest.mark.xdist_group("migration")]

YEAR_ROUND = {"days": (40, 340), "return_after": 120, "fix_hours": 48}
SHAPES = {
    "one herd-year": ({"animals": 12, "stopped": 0.3, "late": 0.4, "residents": 0.2}, {}),
    "priors of other kinds": (
        {"years": 2},
        {"pooling": "none", "priors": {"departure": "uniform(100, 140)", "duration_cv": 0.3}},
    ),
    "herds and years": ({"herds": 2, "years": 2}, {}),
    "animals": (
        {"years": 2, "animals": 8, "repeatability": 0.5, "sex_effect": 5, "residents": 0.3},
        {"covariates": "sex"},
    ),
    "both seasons": (YEAR_ROUND | {"years": 2}, {"seasons": "both", "covariates": "year"}),
    "both seasons apart": (YEAR_ROUND, {"seasons": "both"}),
    "residents": ({"residents": 1}, {}),
}


def log_posterior(model, groupings, values):
    """From SciPy's densities and NumPy's `bins.likelihoods`, which is itself held to SciPy."""
    priors = predictors.with_held(model)
    values = {name: np.full(1, p.arguments[0]) for name, p in priors.items() if p.fixed} | values
    total = sum(p.scipy.logpdf(values[name]).sum() for name, p in priors.items() if not p.fixed)
    for grouping in groupings:
        sds = np.hstack([values[name] for name in grouping.named("sd")])
        correlation = np.eye(len(sds))
        for name in grouping.correlations:
            correlation[0, 1] = correlation[1, 0] = values[name]
        effects = np.column_stack([values[name] for name in grouping.named("effect")])
        total += (
            stats.multivariate_normal(cov=np.outer(sds, sds) * correlation).logpdf(effects).sum()
        )

    def lookup(name):
        if name in priors and priors[name].fixed:
            unpooled = "_sd:" not in name
            return np.full((1, len(model.herd_years)) if unpooled else 1, values[name])
        return np.asarray(values[name])[None]

    if seasons := predictors.dated(model):
        parts = [season.timing(season.rows(), lookup, None) for season in seasons]
        timing, track = Timing(*map(np.hstack, zip(*parts, strict=True))), model.normals["track"]
        (each,) = bins.likelihoods(model.normals, timing.take(track))
        total += np.log(model.normals["stay"] + np.bincount(track, each)).sum()
    for predictor, tracks in predictors.shares(model):
        (logit,) = predictor.draws(lookup, None)(slice(None))
        total += stats.bernoulli(special.expit(logit)).logpmf(tracks["status"] == "migrant").sum()
    return total


@pytest.mark.parametrize("shape", SHAPES)
def test_the_graph_and_the_fast_way_have_one_posterior(shape):
    simulated, options = SHAPES[shape]
    tracks = ecobayes.simulate.migration(**{"animals": 4, "days": (80, 180), "seed": 3} | simulated)
    model = ecobayes.migration(tracks, **options)
    groupings = [term for term in model._terms() if isinstance(term, Grouping)]
    names = [name for name, prior in model.priors.items() if not prior.fixed]
    names += [name for g in groupings for name in (*g.correlations, *g.named("effect"))]

    def textbook(*values):
        return log_posterior(model, groupings, dict(zip(names, values, strict=True)))

    assert_same_posterior(model, textbook, names)
