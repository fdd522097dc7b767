"""The likelihood of each whole year, given the years that are not near it.

A record left out alone still has its year in the fit, and a year left out alone can be guessed from
its neighbours through the autocorrelation. Neither would test the trend.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from ecobayes.maths import Array
from ecobayes.models.changepoint import autoregression, effects
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.noise import Noise
from ecobayes.models.changepoint.records import Records
from ecobayes.priors import Prior
from ecobayes.terms.serial import Serial

MOST_REFITS = 80  # years
DRAWS, NEWTON_STEPS, PAIRS = 1000, 3, 3


def reach(records: Records) -> int:
    """Two years on each side go too, or fewer in a short record."""
    return min(2, len(records.years) // 12)


def by_year(
    draws: Draws, priors: Mapping[str, Prior], rng: np.random.Generator
) -> tuple[Array, Array]:
    """(sample, year) log likelihoods: of the year, and of all that is left out with it."""
    records, years = draws.records, draws.records.years
    if records.summed and (
        len(years) <= MOST_REFITS or (records.autocorrelated and records.groups)
    ):
        return (exact := refitted(records, priors)[None]), exact
    draws = draws.thinned(DRAWS)
    eta = draws.at(records.rows)
    if records.year_effect and not records.autocorrelated:
        alone, among = (
            np.column_stack([year_integrated(draws, eta, year, far, rng) for year in years])
            for far in (reach(records), 0)
        )
        return alone, among
    noise, values = Noise.of(records), draws.columns()
    logp = noise.logp(eta, values)
    if not records.autocorrelated:
        order = np.argsort(records.year, kind="stable")
        starts = np.searchsorted(records.year[order], np.arange(len(years)))
        return (sums := np.add.reduceat(logp[:, order], starts, axis=1)), sums
    # One series, in order of time: rows from `first` up to `last`, between `before` and `after`.
    calendar, sums = years[records.year], np.pad(logp.cumsum(axis=1), ((0, 0), (1, 0)))
    before, first = (np.searchsorted(calendar, years - far) for far in (reach(records), 0))
    after, last = (np.searchsorted(calendar, years + far, "right") for far in (reach(records), 0))

    def across(earlier: Array, later: Array) -> Array:
        return noise.across(eta, values, earlier - 1, later)

    scored = across(before, first) + sums[:, last] - sums[:, first + 1] + across(last, after)
    removed = sums[:, after] - sums[:, before] + across(after, after)
    bridged = across(before, after)
    return scored - bridged, removed - bridged


def refitted(records: Records, priors: Mapping[str, Prior]) -> Array:
    """For a Gaussian response, as ratios of the evidence with the year and without it."""
    from ecobayes.models.changepoint.collapsed.density import Density
    from ecobayes.models.changepoint.collapsed.importance import integrate
    from ecobayes.models.changepoint.collapsed.pilot import Pilot
    from ecobayes.models.changepoint.collapsed.system import System

    pilot = Pilot(records, {records.shape: priors})
    points, log_weights, _ = integrate(pilot.density)
    log_weights -= pilot.density.evaluate(points)[0].clip(-1e300)

    def log_evidence(kept: Array) -> float:
        system = System(records, priors, replace(pilot.system.approximation, weights=kept * 1.0))
        density = Density(system, pilot.every)
        density.centre(pilot.values, pilot.spreads)
        total = special.logsumexp(density.evaluate(points)[0] + log_weights)
        return float(total - kept.sum() * np.log(2 * np.pi) / 2)

    apart = abs(records.years[records.year] - records.years[:, None])
    far = apart > reach(records)
    return np.array(
        [log_evidence(f | (a == 0)) - log_evidence(f) for f, a in zip(far, apart, strict=True)]
    )


def year_integrated(
    draws: Draws, eta: Array, year: int, reach: int, rng: np.random.Generator
) -> Array:
    """Given each draw's other effects and its years beyond `reach`, with the year's own effects
    integrated out: by importance sampling about their peak."""
    records = draws.records
    calendar = records.years[records.year]
    rows, rho = calendar == year, draws["year_autocorrelation"]
    ends = [end[rows] for end in records.ends]
    noise, values = Noise(records.family, records.response[rows], ends, None), draws.columns()
    columns, standardised, scales = [], [], []
    for name, term in effects.terms(records, records.rows).items():
        if not isinstance(term, Serial):
            continue
        position = np.r_[0, autoregression.APART, term.steps, autoregression.APART].cumsum()
        given = np.r_[0, np.unique(term.codes[abs(calendar - year) > reach]) + 1, len(position) - 1]
        padded, sd = np.pad(draws[name], ((0, 0), (1, 1))), draws[term.named("sd")[0]]
        for code in np.unique(term.codes[rows]) + 1:
            near = given[np.searchsorted(given, code) + np.array([-1, 0])]
            carried = (rho ** abs(position[other] - position[code]) for other in near)
            centre, relative = autoregression.between(*padded[:, near].T, *carried)
            columns.append(term.values[rows, 0] * (term.codes[rows] + 1 == code))
            scales.append(relative * sd)
            standardised.append((padded[:, code] - centre) / (scales[-1] + 1e-300))
    design, z, scale = np.array(columns), np.transpose(standardised), np.transpose(scales)
    rest = eta[:, rows] - (z * scale) @ design
    squares = (design[:, None] * design).reshape(-1, design.shape[1])
    for _ in range(NEWTON_STEPS):
        score, information = noise.derivatives(rest + (z * scale) @ design, values)
        precision = (information @ squares.T).reshape(len(z), len(design), -1)
        precision = precision * scale[:, None] * scale[..., None] + np.eye(len(design))
        step = np.linalg.solve(precision, (scale * (score @ design.T) - z)[..., None])[..., 0]
        z = (
            z
            + step
            / abs((step * scale) @ design).max(axis=1, keepdims=True).clip(1)
            ** records.family.counts
        )
    root, terms = np.linalg.cholesky(precision), []
    for normal in rng.standard_normal((PAIRS, *z.shape)):
        step = np.linalg.solve(root.mT, normal[..., None])[..., 0]
        for point in (z + step, z - step):
            fit = noise.logp(rest + (point * scale) @ design, values).sum(axis=1)
            terms.append(fit + (normal**2 - point**2).sum(axis=1) / 2)
    volume = np.log(np.einsum("sjj->sj", root)).sum(axis=1)
    return special.logsumexp(terms, axis=0) - np.log(len(terms)) - volume
