"""A sparse Cholesky factorisation and its solve, each with its derivative, for the kernel.

A name that starts with `d_` is the log density's derivative in what follows.
"""

import math
from typing import NamedTuple

from ecobayes.models.changepoint.collapsed.inputs import Inputs
from ecobayes.sampling.coordinates.inputs import Floats
from ecobayes.sampling.coordinates.work import summed


class Work(NamedTuple):
    """Memory for one evaluation, all zeros at first."""

    value: Floats  # of each scalar: a little below, at, and a little above the sampler's point
    factor: Floats
    d_factor: Floats
    jacobian: Floats  # each factor's derivative in its scalar's variable
    shift: Floats
    d_shift: Floats
    root: Floats  # the cross-products, and then their factor
    d_root: Floats
    row: Floats
    effect: Floats
    d_effect: Floats
    log_evidence: Floats  # by candidate, up to a constant
    share: Floats
    argument: Floats  # the likelihood's: its parameters, and the means
    d_argument: Floats
    tails: Floats  # the wide rows, by column from the response on
    d_tails: Floats


@summed
def factorise(m: Inputs, work: Work, first: int, last: int) -> None:
    root, row, indices = work.root, work.row, m.indices
    for i in range(first, last):
        for k in range(m.row_ends[i], m.row_ends[i + 1]):
            row[indices[k]] = root[k]
        for update in range(m.update_ends[i], m.update_ends[i + 1]):
            p, q = m.updates[4 * update], m.updates[4 * update + 1]
            scattered, length = m.updates[4 * update + 2], m.updates[4 * update + 3]
            a, b = root[p], root[q] * (p != q)
            for k in range(scattered):
                row[indices[p + k]] -= a * root[p + k] + b * root[q + k]
            start = indices[p + length - 1] - length + 1
            for k in range(scattered, length):
                row[start + k] -= a * root[p + k] + b * root[q + k]
        scale = 1 / math.sqrt(row[indices[m.row_ends[i]]])
        for k in range(m.row_ends[i], m.row_ends[i + 1]):
            root[k] = scale * row[indices[k]]


@summed
def d_factorise(m: Inputs, work: Work, first: int, last: int) -> None:
    root, d_root, row, indices = work.root, work.d_root, work.row, m.indices
    for i in range(last - 1, first - 1, -1):
        diagonal = m.row_ends[i]
        scale, d_diagonal = 1 / root[diagonal], d_root[diagonal]
        for k in range(diagonal + 1, m.row_ends[i + 1]):
            row[indices[k]] = d_root[k] = scale * d_root[k]
            d_diagonal -= d_root[k] * root[k]
        row[indices[diagonal]] = d_root[diagonal] = scale * d_diagonal / 2
        for update in range(m.update_ends[i], m.update_ends[i + 1]):
            p, q = m.updates[4 * update], m.updates[4 * update + 1]
            scattered, length = m.updates[4 * update + 2], m.updates[4 * update + 3]
            a, b, d_a, d_b = root[p], root[q] * (p != q), 0.0, 0.0
            for k in range(scattered):
                d_entry = row[indices[p + k]]
                d_a += d_entry * root[p + k]
                d_b += d_entry * root[q + k]
                d_root[p + k] -= a * d_entry
                d_root[q + k] -= b * d_entry
            start = indices[p + length - 1] - length + 1
            for k in range(scattered, length):
                d_a += row[start + k] * root[p + k]
                d_root[p + k] -= a * row[start + k]
            if p != q:
                for k in range(scattered, length):
                    d_b += row[start + k] * root[q + k]
                    d_root[q + k] -= b * row[start + k]
                d_root[q] -= d_b
            d_root[p] -= d_a


@summed
def solve(m: Inputs, work: Work, first: int, last: int, x: Floats, at: int) -> None:
    """These rows' effects, given the later ones and standard normals from x[at] on."""
    work.effect[m.effects] = -1.0
    for i in range(last - 1, first - 1, -1):
        total = x[at + i - first]
        for k in range(m.row_ends[i] + 1, m.row_ends[i + 1]):
            total -= work.root[k] * work.effect[m.indices[k]]
        work.effect[m.indices[m.row_ends[i]]] = total / work.root[m.row_ends[i]]


@summed
def d_solve(m: Inputs, work: Work, d_x: Floats, at: int) -> None:
    for i in range(m.effects):
        d_total = work.d_effect[i] / work.root[m.row_ends[i]]
        d_x[at + i] += d_total
        for k in range(m.row_ends[i], m.row_ends[i + 1]):
            work.d_root[k] -= d_total * work.effect[m.indices[k]]
            work.d_effect[m.indices[k]] -= d_total * work.root[k]
