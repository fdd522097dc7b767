"""Gaussian stand-ins for the other families: a working response, and its weights."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import optimize

from ecobayes.maths import Array
from ecobayes.models.changepoint.design import Design
from ecobayes.models.changepoint.priors import within_sites
from ecobayes.models.changepoint.records import Records
from ecobayes.priors import Prior

ROWS_FOR_PARAMETERS = 2000


def first(records: Records) -> tuple[Array, Array]:
    """From the data alone."""
    if records.family.counts:
        return records.linked, records.response + 0.5
    if records.spec["family"] == "gaussian":
        return records.linked, np.ones(len(records.time))
    # A far outlier starts with little weight, or a site with one record would simply absorb it.
    kept = np.where(records.linked == records.response, 1.0, 1e-3)
    return records.linked, kept / within_sites(records) ** 2


def for_evidence(design: Design, values: Mapping[str, float], eta: Array) -> Design:
    """Fisher scoring: the Gaussian with the likelihood's slope and expected curvature."""
    family, centre = design.records.family, eta.mean(axis=0)
    own = {name: values[name] for name in family.parameters}
    weights = family.information(centre, **own)
    working = centre + family.score(design.records.response, centre, **own) / weights
    return replace(design, working=working, weights=weights)


def for_sampling(design: Design, values: Mapping[str, float], eta: Array) -> Design:
    """The same, but a Student-t outlier gets the little weight that it has in the posterior."""
    if design.records.family.counts:
        return for_evidence(design, values, eta)
    y, nu = design.records.response, values["nu"]
    weights = (nu + 1) / (nu * values["sigma"] ** 2 + ((y - eta) ** 2).mean(axis=0))
    return replace(design, working=y, weights=weights)


def family_parameters(
    records: Records, priors: Mapping[str, Prior], start: Mapping[str, float], eta: Array
) -> dict[str, float]:
    """Their best values. Draws of eta, unlike its mean, leave residuals of the right size."""
    family = records.family
    free = {name: priors[name].scipy for name in family.parameters if not priors[name].fixed}
    if not free:
        return {}
    rows = slice(None, None, max(1, len(records.time) // ROWS_FOR_PARAMETERS))
    y, some = records.response[rows], eta[:4, rows]

    def cost(logs: Array) -> float:
        own = {name: start[name] for name in family.parameters}
        own |= dict(zip(free, np.exp(logs), strict=True))
        prior = sum(distribution.logpdf(own[name]) for name, distribution in free.items())
        return -float(family.logp(y, some, **own).sum() / len(some) + prior + logs.sum())

    bounds = [np.log(priors[name].landmark(np.array([1e-7, 0.9999]))) for name in free]
    first_guess = np.log([start[name] for name in free])
    found = optimize.minimize(cost, first_guess, method="Nelder-Mead", bounds=bounds, tol=0.02)
    return dict(zip(free, np.exp(found.x).tolist(), strict=True))
