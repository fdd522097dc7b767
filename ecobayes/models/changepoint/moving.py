"""The Gaussian model when each site has its own break, so that the trend columns move by row.

`table` holds each row's shared columns, zeros for its trend columns, and its response. `own` has
those trend columns, and `course` is what the site's own trend multiplies.
"""

from typing import Any

from ecobayes.maths import Array
from ecobayes.models.changepoint.linear import (
    BASELINE_SD,
    NOISE,
    TREND_SD,
    Sites,
    Sums,
    add,
    dot,
    in_place,
    inner,
    kernel,
    transposed,
    zeros,
)


@in_place
def _fill(row: Array, own: Array, table: Array, r: int) -> None:
    for j in range(len(row)):
        row[j] = table[r, j]
    for j in range(len(own)):
        row[len(row) - 1 - len(own) + j] = own[j, r]


@kernel
def sums(own: Array, course: Array, table: Array, site: Array, still: Sums) -> Any:
    """The products, level sums, trend sums and trend squares that replace those of `still`."""
    (sites, size), first = still.level_sums.shape, len(still.prior_shared)
    level_sums, trend_sums, squares = zeros(sites, size), zeros(sites, size), zeros(1, sites)[0]
    products, moved, row = still.products.copy(), zeros(len(own), size), zeros(1, size)[0]
    for r in range(len(table)):
        _fill(row, own, table, r)
        for j in range(len(own)):
            add(moved[j], own[j, r], row)
        add(level_sums[site[r]], 1.0, row)
        add(trend_sums[site[r]], course[r], row)
        squares[site[r]] += course[r] * course[r]
    for j in range(len(own)):
        for i in range(size):
            products[first + j, i] = products[i, first + j] = moved[j, i]
    return products, level_sums, trend_sums, squares


@kernel
def slopes(
    parameters: Array,
    own: Array,
    course: Array,
    table: Array,
    site: Array,
    moments: Array,
    sites: Sites,
) -> Any:
    """The evidence's slope in `own` and `course`: the mean of coefficient times residual."""
    precision, size = parameters[NOISE] ** -2.0, len(moments)
    a, b = parameters[BASELINE_SD] ** 2.0 * precision, parameters[TREND_SD] ** 2.0 * precision
    even = zeros(size, size)
    add(even.reshape(-1), 0.5, moments.reshape(-1))
    add(even.reshape(-1), 0.5, transposed(moments).reshape(-1))
    with_level = inner(transposed(sites.level), even)
    with_trend = inner(transposed(sites.trend), even)
    both, square = zeros(2, len(with_level))
    for i in range(len(both)):
        level_sd, tie, trend_sd = sites.roots[i, 0], sites.roots[i, 1], sites.roots[i, 2]
        both[i] = a * b * dot(with_level[i], sites.trend[i]) + level_sd**2.0 * tie / precision
        square[i] = b * b * dot(with_trend[i], sites.trend[i])
        square[i] += ((level_sd * tie) ** 2.0 + trend_sd**2.0) / precision
    on_own, on_course, row = zeros(len(own), len(table)), zeros(1, len(table))[0], zeros(1, size)[0]
    for r in range(len(table)):
        _fill(row, own, table, r)
        i = site[r]
        on_course[r] = precision * (b * dot(with_trend[i], row) - both[i] - course[r] * square[i])
        for j in range(len(own)):
            at = size - 1 - len(own) + j
            by_site = a * with_level[i, at] + b * course[r] * with_trend[i, at]
            on_own[j, r] = precision * (by_site - dot(even[at], row))
    return on_own, on_course
