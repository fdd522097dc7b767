"""The likelihood of each whole year, given the years that are not near it.

A record left out alone still has its year in the fit, and a year left out alone can be guessed from
its neighbours through the autocorrelation. Neither would test the trend.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ecobayes.maths import Array
from ecobayes.models.changepoint import autoregression
from ecobayes.models.changepoint.draws import Draws, own_rows
from ecobayes.sampling.compiled import Compiled
from ecobayes.sampling.threads import single_threaded

if TYPE_CHECKING:
    from ecobayes.models.changepoint.pilot import Pilot

EXACT_DRAWS, OTHER_DRAWS, NODES = 700, 1000, 15


def far_from(years: Array, year: int) -> Array:
    """Two years on each side go too, or fewer in a short record."""
    return abs(years - years[year]) > min(2, len(years) // 12)


def by_year(pilot: "Pilot", draws: Draws) -> tuple[Array, Array]:
    """(sample, year) log likelihoods: of the year, and of all that is left out with it."""
    records = draws.records
    ramped = records.after_break and records.shape == "step"  # its draws of the break are rounded
    with single_threaded():
        if not (pilot.density().structure.by_row or ramped):
            return _all_integrated(pilot, draws.thinned(EXACT_DRAWS))
    draws, each = draws.thinned(OTHER_DRAWS), range(len(records.years))
    alone = [year_integrated(draws, i, far_from(records.years, i)) for i in each]
    among = [year_integrated(draws, i, records.years != records.years[i]) for i in each]
    return np.column_stack(alone), np.column_stack(among)


def _all_integrated(pilot: "Pilot", draws: Draws) -> tuple[Array, Array]:
    """Ratios of evidence, given only what NUTS sampled."""
    records, density = draws.records, pilot.density()
    named = {**draws.values, "site_trend_sd": draws.values.get(records.site_trend_sd)}
    free = [name for name, prior in density.priors.items() if not prior.fixed]
    points = np.array([density.priors[name].unconstrain(named[name]) for name in free]).T
    points = points.reshape(len(draws), len(free))

    def log_evidence(kept: Array) -> Array:
        design = replace(pilot.design, weights=kept.astype(float))
        compiled = Compiled(
            design.density(records.shape, pilot.cells(), density.priors, density.start)
        )
        return (
            np.array([compiled.logp(point)[0] for point in points])
            - kept.sum() * np.log(2 * np.pi) / 2
        )

    far = [far_from(records.years, year)[records.year] for year in range(len(records.years))]
    without = np.array([log_evidence(rows) for rows in far])
    with_year = np.array([log_evidence(rows | (records.year == i)) for i, rows in enumerate(far)])
    return (with_year - without).T, (log_evidence(records.year >= 0) - without).T


def year_integrated(draws: Draws, year: int, given: Array) -> Array:
    """Given each draw's other effects and its `given` years, by quadrature over the year's own."""
    records, rows = draws.records, draws.records.year == year
    family, parameters = records.family, draws.family_parameters()
    eta, y = draws.at(own_rows(records)[rows]), records.response[rows]
    if not records.year_effect:
        return family.logp(y, eta, **parameters).sum(axis=1)
    kept = given | (records.years == records.years[year])
    steps = np.diff(np.r_[0, autoregression.gaps(records.years).cumsum()][kept])
    known = autoregression.given_the_rest(
        draws["year_effect"][:, kept], draws["year_autocorrelation"], steps
    )
    centre, scale = (values[:, kept[:year].sum()] for values in known)
    off, scale = draws["year_effect"][:, year] - centre, scale * draws["year_sd"]
    # The nodes span the year's posterior, which is far narrower than its prior.
    width = (family.information(eta, **parameters).sum(axis=1) + scale**-2) ** -0.5
    pull = family.score(y, eta, **parameters).sum(axis=1) - off / scale**2
    nodes, weights = special.roots_hermitenorm(NODES)
    terms = []
    for node in nodes:
        shift = width**2 * pull + width * node
        fit = family.logp(y, eta + shift[:, None], **parameters).sum(axis=1)
        terms.append(fit + (node**2 - ((off + shift) / scale) ** 2) / 2 + np.log(width / scale))
    return special.logsumexp(terms, b=weights[:, None] / weights.sum(), axis=0)
