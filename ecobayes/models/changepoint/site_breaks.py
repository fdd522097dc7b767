"""Rough breaks for each site. They shape the sampler's scale, and leave the posterior alone."""

from dataclasses import replace

import numpy as np
from scipy import special

from ecobayes.maths import Array
from ecobayes.models.changepoint import mean
from ecobayes.models.changepoint.design import Design
from ecobayes.models.changepoint.draws import Draws, own_rows

GRID = 121
ROUNDS = 8


def guess(
    design: Design, draws: Draws, noise: float
) -> tuple[Design, dict[str, Array], dict[str, float]]:
    """The design without the sites' shifts; each site's break and its precision; start values."""
    records, weights = design.records, design.weights
    rows, counts = own_rows(records), np.bincount(records.site)
    coefficients = [np.median(value, axis=0)[:, None] for value in draws.coefficients(rows)]
    centre, span = float(np.median(draws["changepoint"])), float(np.ptp(records.times))
    grid = centre + span * np.linspace(-0.6, 0.6, GRID)

    def change(origin: Array | float) -> Array:
        return mean.trend(records.shape, records.time[:, None], origin, coefficients)

    def by_site(values: Array) -> Array:
        return records.site_means(weights[:, None] * values) * counts[:, None]

    # Under each break a site refits its own level and, unless it follows the shape, its own line.
    moved = change(grid) - change(centre)
    shared = draws.at(replace(rows, site=np.full_like(rows.site, -1))).mean(axis=0)
    misfit = (design.working - shared)[:, None] - moved
    total = by_site(np.ones((len(weights), 1)))
    misfit -= (by_site(misfit) / total)[records.site]
    time = records.time[:, None] - (by_site(records.time[:, None]) / total)[records.site]
    squares = by_site(misfit**2)
    tilt, leverage = by_site(time * misfit) ** 2, by_site(time**2)
    # The fit's site trends have absorbed part of the shifts, so they get half their SD here.
    trend_sd = 0.0 if records.after_break else float(draws[records.site_trend_sd][0]) / 2
    sd = span / 8
    for _ in range(ROUNDS):
        left = squares - tilt * trend_sd**2 / (noise**2 + leverage * trend_sd**2)
        shares = special.softmax(-0.5 * (left / noise**2 + ((grid - centre) / sd) ** 2), axis=1)
        middle = shares @ grid
        variance = (shares * (grid - middle[:, None]) ** 2).sum(axis=1) + (span / GRID) ** 2 / 12
        information = np.maximum(1 / variance - 1 / sd**2, 0)
        estimate = centre + (middle - centre) / np.maximum(variance * information, 0.05)
        noise = float(np.sqrt(max((shares * left).sum(), 1e-12) / len(weights)))
        sd = float(np.sqrt(np.mean((middle - centre) ** 2 + variance)))
    start = {"changepoint": float(middle.mean()), "changepoint_sd": sd}
    if draws["changepoint"].std() > sd:
        # These guesses hold near one common break, and would mislead wherever else it may lie.
        return design, {"shift_information": 0 * information, "site_breaks": estimate}, start
    shifted = np.take_along_axis(
        moved, abs(grid - middle[:, None]).argmin(1)[records.site, None], 1
    )
    shifted = shifted + change(centre) - change(float(middle.mean()))
    data = {"shift_information": information, "site_breaks": estimate}
    return replace(design, working=design.working - shifted[:, 0]), data, start
