"""An expert's PyMC for the lilacs: the sites' baselines and trends are integrated out."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from peers.by_hand import main, population


def network(d):
    means, course, sigma, baseline_sd, slope_sd = population(d)
    counts, totals = np.zeros((2, d.site.max(), d.years.size))
    np.add.at(counts, (d.site - 1, d.year - 1), 1)
    np.add.at(totals, (d.site - 1, d.year - 1), d.y)
    n0, n1, n2 = counts.sum(axis=1), counts @ course, counts @ course**2
    r0, r1 = totals.sum(axis=1) - counts @ means, totals @ course - counts @ (course * means)
    squares = d.y @ d.y - 2 * means @ totals.sum(axis=0) + counts.sum(axis=0) @ means**2
    p0, p2 = n0 + (sigma / baseline_sd) ** 2, n2 + (sigma / slope_sd) ** 2
    det = p0 * p2 - n1**2
    squares -= ((p2 * r0**2 - 2 * n1 * r0 * r1 + p0 * r1**2) / det).sum()
    log_det = pt.log(det).sum() + 2 * len(n0) * pt.log(baseline_sd * slope_sd / sigma**2)
    pm.Potential("sites", -0.5 * (squares / sigma**2 + log_det) - d.y.size * pt.log(sigma))


main(network, adaptation="low_rank", tune=400)
