"""The Gaussian model with its coefficients, year effects and site effects integrated out.

Given the variances and the break, the model is linear in all else, so its evidence needs only
cross-products of columns. *Shared* columns are the baseline, covariates and years. Each candidate
break has its *own* few trend columns, and the response comes after all of those.

These are plain loops because numba compiles them several times faster than array expressions.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from ecobayes.maths import Array

# Places in the vector of parameters.
NOISE, BASELINE_SD, TREND_SD, YEAR_SD, YEAR_RHO, RHO, BREAK = range(7)

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
kernel = numba.njit(**OPTIONS)
# For loops that allocate nothing: counting references would take longer than their arithmetic.
in_place = numba.njit(**OPTIONS, _nrt=False, fastmath={"reassoc", "contract"})


class Sums(NamedTuple):
    """The data. Arrays that a model does not use are empty."""

    counts: Array  # of rows and of year effects
    log_prior: Array  # of each candidate, with the normalising constants of the coefficients
    prior_shared: Array  # precisions
    prior_pull: Array  # precisions times means
    prior_own: Array  # cross-products of the trend columns and the response
    # AR(1) terms, from `autoregression.table`: of the years' prior, and of a single series.
    year_table: Array
    year_steps: Array
    year_repeats: Array
    row_table: Array
    row_steps: Array
    row_repeats: Array
    # A network works in a dictionary of columns that starts with the shared ones.
    products: Array
    columns: Array  # own columns and response, in terms of the dictionary
    level_sums: Array  # each site's sum of each dictionary column
    trend_sums: Array  # the same, weighted by the course of the site's own trend
    trend_squares: Array
    # A sampled break interpolates between candidates at these times.
    knots: Array
    # Where site trends follow that break, `course` picks out the own column that they follow, and
    # trend_sums.flat[place] += weight * that column[entry].
    course: Array
    sum_places: Array
    sum_entries: Array
    sum_weights: Array


class Sites(NamedTuple):
    """Each site's posterior, given the dictionary's coefficients v, in units of the noise."""

    level: Array  # the level's mean is (baseline_sd / noise)² * level @ v
    trend: Array  # likewise
    roots: Array  # the level's SD, the trend's slope on the level, and its SD given the level
    log_det: float
    log_det_slopes: Array  # in the two squared ratios


class Solved(NamedTuple):
    log_evidence: Array
    shared_root: Array  # the inverse Cholesky factor of the shared precision
    regressions: Array  # of each own column and the response on the shared columns
    own_roots: Array  # [z, 1] @ own_roots[k] is [-coefficients, 1], for standard normal z
    blocks: Array  # the data's shared, cross and own products, end to end
    columns: Array
    sites: Sites


@kernel
def zeros(rows: int, columns: int) -> Array:
    return np.zeros((rows, columns))


@in_place
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@in_place
def add(target: Array, scale: float, source: Array) -> None:
    """Over the length of the shorter."""
    for i in range(min(len(target), len(source))):
        target[i] += scale * source[i]


@kernel
def inner(left: Array, right: Array) -> Array:
    return left.T @ right


@kernel
def transposed(matrix: Array) -> Array:
    result = zeros(matrix.shape[1], len(matrix))
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            result[j, i] = matrix[i, j]
    return result


@in_place
def column(candidate: int, j: int, size: int) -> int:
    """Where own column j of a candidate stands. The last of each is the response."""
    return candidate * (size - 1) + j if j < size - 1 else -1


@kernel
def split(blocks: Array, sums: Sums) -> tuple[Array, Array, Array]:
    """Views of the shared, cross and own blocks. Own blocks are stacked, one a candidate."""
    shared, own, candidates = len(sums.prior_shared), len(sums.prior_own), len(sums.log_prior)
    columns, at = candidates * (own - 1) + 1, shared * shared
    return (
        blocks[:at].reshape((shared, shared)),
        blocks[at : at + columns * shared].reshape((columns, shared)),
        blocks[at + columns * shared :].reshape((candidates * own, own)),
    )


@kernel
def autoregressive(rho: float, steps: Array, repeats: Array) -> Array:
    """Weights for an AR(1) table, then the log determinant; and below them, their slopes."""
    count = len(steps)
    terms = zeros(2, 2 * count + 2)
    terms[0, 0] = 1.0
    for i in range(count):
        carried, slope = rho ** steps[i], steps[i] * rho ** (steps[i] - 1)
        boost = 1 / (1 - carried * carried)
        terms[0, 1 + i], terms[1, 1 + i] = boost, 2 * carried * boost * boost * slope
        terms[0, 1 + count + i] = carried * boost
        terms[1, 1 + count + i] = (1 + carried * carried) * boost * boost * slope
        terms[0, -1] -= repeats[i] * math.log(boost)
        terms[1, -1] -= repeats[i] * 2 * carried * boost * slope
    return terms


@in_place
def _invert_root(matrix: Array) -> None:
    """Replace a matrix by the inverse of its lower Cholesky factor."""
    for i in range(len(matrix)):
        pivot, row = matrix[i, i], matrix[i]
        row[i], scale = 1.0, 1 / math.sqrt(pivot)
        for j in range(len(row)):
            row[j] *= scale
        for j in range(i + 1, len(row)):
            matrix[j, i] = 0.0
            add(matrix[j], -row[j], row)
            row[j] = 0.0


@kernel
def _narrowed(matrix: Array, shared: int, columns: Array) -> Array:
    """A matrix over the dictionary, as one over the shared columns and then `columns`."""
    narrow = zeros(len(matrix), shared + len(columns))
    _narrow(narrow, matrix, columns)
    return narrow


@in_place
def _narrow(narrow: Array, matrix: Array, columns: Array) -> None:
    shared = narrow.shape[1] - len(columns)
    for i in range(len(matrix)):
        for j in range(shared):
            narrow[i, j] = matrix[i, j]
        for j in range(len(columns)):
            narrow[i, shared + j] = dot(matrix[i], columns[j])


@kernel
def _following(columns: Array, sums: Sums) -> tuple[Array, Array]:
    """The trend sums and squares of site trends that follow one of these own `columns`."""
    shared, course = len(sums.prior_shared), zeros(1, len(sums.products))[0]
    for j in range(len(sums.course)):
        add(course, sums.course[j], columns[j])
    wide = zeros(len(sums.level_sums), len(course))
    flat = wide.reshape(-1)
    for i in range(len(sums.sum_places)):
        place, entry = np.uint32(sums.sum_places[i]), np.uint32(sums.sum_entries[i])
        flat[place] += sums.sum_weights[i] * course[entry]
    trend_sums, squares = _narrowed(wide, shared, columns), zeros(1, len(wide))[0]
    for i in range(len(squares)):
        squares[i] = dot(sums.course, trend_sums[i, shared:])
    return trend_sums, squares


@kernel
def _at_break(time: float, sums: Sums) -> tuple[Array, Array, Array, Array, Array]:
    """A network's sums for a break that is sampled, in a dictionary of only what it needs."""
    count, shared, knots, k = len(sums.prior_own) - 1, len(sums.prior_shared), sums.knots, 0
    while k < len(knots) - 2 and knots[k + 1] < time:
        k += 1
    share = (time - knots[k]) / (knots[k + 1] - knots[k])
    columns, units = zeros(count + 1, len(sums.products)), zeros(count + 1, shared + count + 1)
    add(columns[count], 1.0, sums.columns[-1])
    for j in range(count):
        add(columns[j], 1 - share, sums.columns[k * count + j])
        add(columns[j], share, sums.columns[(k + 1) * count + j])
    for j in range(count + 1):
        units[j, shared + j] = 1.0
    if len(sums.sum_places):
        trend_sums, squares = _following(columns, sums)
    else:
        trend_sums, squares = _narrowed(sums.trend_sums, shared, columns), sums.trend_squares
    products = _narrowed(transposed(_narrowed(sums.products, shared, columns)), shared, columns)
    return products, units, _narrowed(sums.level_sums, shared, columns), trend_sums, squares


@kernel
def _sites(a: float, b: float, level_sums: Array, trend_sums: Array, squares: Array) -> Sites:
    level, trend, roots = (
        np.empty_like(level_sums),
        np.empty_like(level_sums),
        zeros(len(level_sums), 3),
    )
    log_det, slopes = 0.0, zeros(1, 2)[0]
    for i in range(len(level_sums)):
        n0, n1, n2 = level_sums[i, 0], trend_sums[i, 0], squares[i]
        spread = n0 * n2 - n1 * n1
        share = 1 / (1 + a * n0 + b * n2 + a * b * spread)
        log_det -= math.log(share)
        slopes[0] += (n0 + b * spread) * share
        slopes[1] += (n2 + a * spread) * share
        for j in range(level.shape[1]):
            level[i, j] = ((1 + b * n2) * level_sums[i, j] - b * n1 * trend_sums[i, j]) * share
            trend[i, j] = ((1 + a * n0) * trend_sums[i, j] - a * n1 * level_sums[i, j]) * share
        given_level = b / (1 + b * n2)
        roots[i, 0], roots[i, 2] = math.sqrt(a * (1 + b * n2) * share), math.sqrt(given_level)
        roots[i, 1] = -n1 * given_level
    return Sites(level, trend, roots, log_det, slopes)


@kernel
def _blocks(parameters: Array, sums: Sums) -> tuple[Array, float, Array, Sites]:
    """Cross-products under the inverse covariance of noise and site effects, and its log det."""
    size, own_size, candidates = len(sums.prior_shared), len(sums.prior_own), len(sums.log_prior)
    blocks = zeros(1, size * (size + candidates * (own_size - 1) + 1) + candidates * own_size**2)[0]
    precision = parameters[NOISE] ** -2.0
    a, b = parameters[BASELINE_SD] ** 2.0 * precision, parameters[TREND_SD] ** 2.0 * precision
    products, columns, level_sums = sums.products, sums.columns, sums.level_sums
    trend_sums, squares = sums.trend_sums, sums.trend_squares
    if len(sums.knots):
        products, columns, level_sums, trend_sums, squares = _at_break(parameters[BREAK], sums)
    sites = _sites(a, b, level_sums, trend_sums, squares)
    terms = autoregressive(parameters[RHO], sums.row_steps, sums.row_repeats)[0]
    for i in range(len(sums.row_table)):
        add(blocks, terms[i] * precision, sums.row_table[i])
    if len(level_sums):
        every = zeros(len(products), len(products))
        flat = every.reshape(-1)
        add(flat, precision, products.reshape(-1))
        add(flat, -a * precision, inner(level_sums, sites.level).reshape(-1))
        add(flat, -b * precision, inner(trend_sums, sites.trend).reshape(-1))
        by_column = inner(transposed(columns), every)
        shared, cross, own = split(blocks, sums)
        for i in range(size):
            add(shared[i], 1.0, every[i])
        for i in range(len(cross)):
            add(cross[i], 1.0, by_column[i])
        _add_own(own, 1.0, by_column, columns)
    return blocks, sites.log_det + terms[-1] - sums.counts[0] * math.log(precision), columns, sites


@in_place
def _add_own(own: Array, scale: float, left: Array, right: Array) -> None:
    size, response = own.shape[1], dot(left[-1], right[-1])
    for k in range(len(own) // size):
        own[k * size + size - 1, size - 1] += scale * response
        for i in range(size - 1):
            for j in range(i, size):
                own[k * size + i, j] += scale * dot(
                    left[column(k, i, size)], right[column(k, j, size)]
                )
                own[k * size + j, i] = own[k * size + i, j]


@in_place
def _solve_own(own: Array, prior: Array, log_det: float, log_evidence: Array) -> None:
    """Turn each candidate's block into its root, and add to its evidence."""
    size = len(prior)
    for k in range(len(log_evidence)):
        root, volume = own[k * size : (k + 1) * size], 1.0
        for i in range(size):
            add(root[i], 1.0, prior[i])
        _invert_root(root)
        residual = 1 / root[size - 1, size - 1]  # the root of the residual sum of squares
        for j in range(size):
            root[size - 1, j] *= residual
            volume *= root[j, j]
        log_evidence[k] += math.log(volume) - (log_det + residual * residual) / 2


@kernel
def solve(parameters: Array, sums: Sums) -> Solved:
    blocks, log_det, columns, sites = _blocks(parameters, sums)
    posterior = zeros(1, len(blocks))[0]
    add(posterior, 1.0, blocks)
    shared, cross, own = split(posterior, sums)
    terms = autoregressive(parameters[YEAR_RHO], sums.year_steps, sums.year_repeats)[0]
    for i in range(len(sums.year_table)):
        add(posterior, terms[i] / parameters[YEAR_SD] ** 2.0, sums.year_table[i])
    log_det += terms[-1] + 2 * sums.counts[1] * math.log(parameters[YEAR_SD])
    for i in range(len(shared)):
        shared[i, i] += sums.prior_shared[i]
    add(cross[-1], 1.0, sums.prior_pull)
    _invert_root(shared)
    for i in range(len(shared)):
        log_det -= 2 * math.log(shared[i, i])
    whitened = inner(transposed(shared), transposed(cross))
    rows = transposed(whitened)
    _add_own(own, -1.0, rows, rows)
    log_evidence = zeros(1, len(sums.log_prior))[0]
    add(log_evidence, 1.0, sums.log_prior)
    _solve_own(own, sums.prior_own, log_det, log_evidence)
    return Solved(log_evidence, shared, inner(whitened, shared), own, blocks, columns, sites)


@kernel
def log_sum(logs: Array) -> float:
    top, total = -math.inf, 0.0
    for value in logs:
        top = max(top, value)
    for value in logs:
        total += math.exp(value - top)
    return top + math.log(total)


@in_place
def _own_moments(own: Array, cross: Array, mixed: Array, total: float, solved: Solved) -> None:
    size = own.shape[1]
    for k in range(len(solved.log_evidence)):
        share = math.exp(solved.log_evidence[k] - total)
        for i in range(size):
            for j in range(size):
                moment = 0.0
                for r in range(k * size, (k + 1) * size):
                    moment += share * solved.own_roots[r, i] * solved.own_roots[r, j]
                own[k * size + i, j] = moment
                here, there = column(k, i, size), column(k, j, size)
                add(cross[here], -2 * moment, solved.regressions[there])
                if len(solved.columns):
                    add(mixed[here], moment, solved.columns[there])


@kernel
def evidence(parameters: Array, sums: Sums) -> Any:
    """The log evidence, summed over the candidates, and its slope in all but the break.

    The slope is that of the joint density, averaged over the posterior of what was integrated out.
    That needs only `moments`: the expected products of the coefficients, laid out like the blocks.
    For a network it also gives those moments over the dictionary, and the sites' posterior.
    """
    solved = solve(parameters, sums)
    total = log_sum(solved.log_evidence)
    moments = zeros(1, len(solved.blocks))[0]
    shared, cross, own = split(moments, sums)
    mixed = zeros(len(cross), solved.columns.shape[1])
    _own_moments(own, cross, mixed, total, solved)
    add(moments, 1.0, inner(solved.shared_root, solved.shared_root).reshape(-1))
    add(moments, -0.5, inner(cross, solved.regressions).reshape(-1))

    slope, precision = zeros(1, len(parameters))[0], parameters[NOISE] ** -2.0
    slope[NOISE] = (dot(moments, solved.blocks) - sums.counts[0]) / parameters[NOISE]
    terms = autoregressive(parameters[RHO], sums.row_steps, sums.row_repeats)
    slope[RHO] = -terms[1, -1] / 2
    for i in range(len(sums.row_table)):
        slope[RHO] -= terms[1, i] * precision * dot(sums.row_table[i], moments) / 2
    terms = autoregressive(parameters[YEAR_RHO], sums.year_steps, sums.year_repeats)
    slope[YEAR_RHO], slope[YEAR_SD] = -terms[1, -1] / 2, -sums.counts[1] / parameters[YEAR_SD]
    for i in range(len(sums.year_table)):
        squares = dot(sums.year_table[i], moments) / parameters[YEAR_SD] ** 2.0
        slope[YEAR_RHO] -= terms[1, i] * squares / 2
        slope[YEAR_SD] += terms[0, i] * squares / parameters[YEAR_SD]
    every = zeros(0, 0)
    if len(sums.level_sums):
        for i in range(len(cross)):
            add(mixed[i], 1.0, cross[i])
        every = inner(mixed, solved.columns)
        for i in range(len(shared)):
            add(every[i], 1.0, shared[i])
        for i in range(2):
            pulls = solved.sites.trend if i else solved.sites.level
            absorbed = dot(inner(pulls, pulls).reshape(-1), every.reshape(-1)) * precision
            sd = parameters[BASELINE_SD + i]
            slope[BASELINE_SD + i] = (absorbed - solved.sites.log_det_slopes[i]) * sd * precision
            slope[NOISE] -= slope[BASELINE_SD + i] * sd / parameters[NOISE]
    return total, slope, every, solved.sites
