"""The collapsed log density and its gradient, for any change-point model.

The model is data, so this is compiled once. These are plain loops because numba compiles them
several times faster than array expressions. `d_` marks a derivative of the log density, or a
function that runs its namesake backwards. Constants are not passed as arguments (the first row is
`m.row_ends[0]`, not 0), because numba would compile a function anew for each.
"""

import math
from typing import Any

from ecobayes.models.changepoint.collapsed import cholesky
from ecobayes.models.changepoint.collapsed.cholesky import Work
from ecobayes.models.changepoint.collapsed.inputs import (
    AFTER,
    BEFORE,
    CROSS,
    CURRENT,
    LINE,
    MOST_COEFFICIENTS,
    NODE_COUNT,
    NODE_STEP,
    PRECISION,
    STEP,
    VALUE,
    Inputs,
)
from ecobayes.sampling.coordinates.inputs import CENTRE, ROW, Floats
from ecobayes.sampling.coordinates.transforms import scalar, softplus
from ecobayes.sampling.coordinates.work import exact, summed
from ecobayes.sampling.native import pointers

NUDGE = 1e-5

read, allocate = pointers.reader(Inputs), pointers.allocator(Work)


@exact
def _warped(table: Floats, at: int, x: float) -> tuple[float, float]:
    """The value and log slope of lines through a table, rounded where they meet."""
    past = x / NODE_STEP + NODE_COUNT // 2
    slope = table[at + 1] - table[at]
    value = table[at] + slope * past
    for j in range(1, NODE_COUNT - 1):
        turn = table[at + j + 1] - 2 * table[at + j] + table[at + j - 1]
        value += turn * softplus(2 * (past - j)) / 2
        slope += turn / (1 + math.exp(2 * (j - past)))
    return value, math.log(slope / NODE_STEP)


@exact
def _factor(m: Inputs, f: int, value: float) -> float:
    kind, power = m.factors[2 * f], m.factor_numbers[3 * f + 2]
    if kind == VALUE:
        return value
    if kind == PRECISION:
        share = m.factor_numbers[3 * f]
        return 1 / (1 - share + share * (value / m.factor_numbers[3 * f + 1]) ** power)
    carry = value**power
    return (1.0 if kind == CURRENT else -carry if kind == CROSS else carry * carry) / (
        1 - carry * carry
    )


@exact
def _factors(m: Inputs, work: Work, x: Floats, d_x: Floats) -> float:
    """The scalars and their factors, with derivatives by differences. Returns the log prior."""
    total = 0.0
    for i in range(m.scalar_count):
        change = 0.0
        for side in range(3):
            work.value[3 * i + side] = m.scalars[i * ROW + CENTRE]
            if i < m.sampled:
                free, log_slope = x[i] + NUDGE * (side - 1), 0.0
                if m.warp_starts[i] >= 0:
                    free, log_slope = _warped(m.warps, m.warp_starts[i], free)
                work.value[3 * i + side], logp = scalar(m.scalars, i * ROW, free)
                total += (logp + log_slope) * (side == 1)
                change += (logp + log_slope) * (side - 1)
        if i < m.sampled:
            d_x[i] = change / (2 * NUDGE)
    for f in range(m.factor_count):
        at = 3 * m.factors[2 * f + 1]
        work.factor[f] = _factor(m, f, work.value[at + 1])
        change = _factor(m, f, work.value[at + 2]) - _factor(m, f, work.value[at])
        work.jacobian[f] = change / (2 * NUDGE)
        if m.log_powers[f] != 0:
            total += m.log_powers[f] * math.log(work.factor[f])
            work.d_factor[f] = m.log_powers[f] / work.factor[f]
    if m.ordering[0] > 0:
        # Either order gives the same curve, and this sigmoid and its mirror image sum to one.
        wrong = (work.factor[m.early] - work.factor[m.late]) / m.ordering[0]
        total -= softplus(wrong)
        work.d_factor[m.late] = 1 / (1 + math.exp(-wrong)) / m.ordering[0]
        work.d_factor[m.early] = -work.d_factor[m.late]
    return total


@exact
def _shifts(m: Inputs, work: Work, x: Floats, d_x: Floats, backwards: bool) -> float:
    """Each site's shift of the break, in the coordinates that `sampling.coordinates` describes."""
    total, sd = 0.0, work.factor[m.shift_sd]
    for i in range(m.shift_count):
        information, w = m.shifts[2 * i + 1], x[m.sampled + i]
        p = 1 + sd * sd * information
        pull, root = information * (m.shifts[2 * i] - work.factor[m.early]) / p, math.sqrt(p)
        z = sd * pull + w / root
        work.shift[i] = sd * z
        total -= (z * z + math.log(p)) / 2
        if backwards:
            d_z = sd * work.d_shift[i] - z
            d_p = -(d_z * (sd * pull + w / root / 2) + 0.5) / p
            d_x[m.sampled + i] = d_z / root
            work.d_factor[m.shift_sd] += work.d_shift[i] * z + d_z * pull
            work.d_factor[m.shift_sd] += 2 * sd * information * d_p
            work.d_factor[m.early] -= d_z * sd * information / p
    return total


@exact
def _columns(m: Inputs, work: Work, backwards: bool) -> None:
    """The trend's columns at breaks that are sampled, as in `shapes.column`."""
    first, second = m.early, m.late
    if work.factor[second] < work.factor[first]:
        first, second = second, first
    for j in range(m.column_count):
        kind, site = m.columns[2 * j], m.columns[2 * j + 1]
        time = m.column_times[2 * j] - (work.shift[site] if site >= 0 else 0.0)
        early, late = time - work.factor[first], time - work.factor[second]
        value, on_early, on_late = 0.0, 0.0, 0.0
        if kind == STEP:
            value = min(max(1 + early / m.column_times[2 * j + 1], 0.0), 1.0)
            on_early = (0 < value < 1) / m.column_times[2 * j + 1]
        elif kind == AFTER:
            if late > 0:
                value, on_late = late, 1.0
        elif kind == LINE or (kind == BEFORE) == (early < 0):
            value, on_early = early, 1.0
            if kind != LINE and late > 0:
                value, on_late = early - late, -1.0
        work.factor[m.factor_count + j] = value
        if backwards:
            d_value = work.d_factor[m.factor_count + j]
            work.d_factor[first] -= d_value * on_early
            work.d_factor[second] -= d_value * on_late
            if site >= 0:
                work.d_shift[site] -= d_value * (on_early + on_late)


@summed
def _products(m: Inputs, work: Work, backwards: bool) -> None:
    factor = work.factor
    for t in range(m.term_count):
        a, b, c = m.term_factors[3 * t], m.term_factors[3 * t + 1], m.term_factors[3 * t + 2]
        if factor[c] == 0:  # a trend column where it is flat
            continue
        weight, d_weight = factor[a] * factor[b] * factor[c], 0.0
        if backwards:
            for k in range(m.term_ends[t], m.term_ends[t + 1]):
                d_weight += work.d_root[m.term_places[k]] * m.term_values[k]
            work.d_factor[a] += d_weight * factor[b] * factor[c]
            work.d_factor[b] += d_weight * factor[a] * factor[c]
            work.d_factor[c] += d_weight * factor[a] * factor[b]
        else:
            for k in range(m.term_ends[t], m.term_ends[t + 1]):
                work.root[m.term_places[k]] += weight * m.term_values[k]


@summed
def _evidence(m: Inputs, work: Work) -> float:
    """Factorise. Returns the log evidence, and leaves each candidate's share of it."""
    root, ends = work.root, m.candidate_ends
    cholesky.factorise(m, work, m.row_ends[0], m.effects)
    entries, rows = m.row_ends[m.effects], ends[m.candidate_count]
    total, explained, wide = 0.0, 0.0, m.effects - m.first_wide
    for i in range(m.effects):
        total -= math.log(root[m.row_ends[i]])
        if i < m.first_wide:
            explained += root[m.row_ends[i + 1] - 1] ** 2.0
        else:
            tail = m.row_ends[i + 1] - m.width + m.effects
            for j in range(m.width - m.effects):
                work.tails[j * wide + i - m.first_wide] = root[tail + j]
    for k in range(m.row_ends[rows] - entries):
        left, right, product = m.pairs[2 * k] * wide, m.pairs[2 * k + 1] * wide, 0.0
        for i in range(wide):
            product += work.tails[left + i] * work.tails[right + i]
        root[entries + k] -= product
    for c in range(m.candidate_count):
        root[m.row_ends[ends[c + 1]] - 1] -= explained
    cholesky.factorise(m, work, m.effects, rows)
    top, mass = -math.inf, 0.0
    for c in range(m.candidate_count):
        volume = 1.0
        for i in range(ends[c], ends[c + 1] - 1):
            volume *= root[m.row_ends[i]]
        residual = root[m.row_ends[ends[c + 1]] - 1]
        work.log_evidence[c] = m.log_priors[c] - math.log(volume) - residual * residual / 2
        top = max(top, work.log_evidence[c])
    for c in range(m.candidate_count):
        gap = work.log_evidence[c] - top
        work.share[c] = 0.0 if gap < -40 else math.exp(gap)
        mass += work.share[c]
    for c in range(m.candidate_count):
        work.share[c] /= mass
    return total + top + math.log(mass)


@summed
def _d_evidence(m: Inputs, work: Work) -> None:
    root, d_root, ends = work.root, work.d_root, m.candidate_ends
    entries, rows, d_explained = m.row_ends[m.effects], ends[m.candidate_count], 0.0
    for c in range(m.candidate_count):
        for i in range(ends[c], ends[c + 1]):
            k = m.row_ends[i]
            d_root[k] = -work.share[c] * (1 / root[k] if i < ends[c + 1] - 1 else root[k])
    cholesky.d_factorise(m, work, m.effects, rows)
    for c in range(m.candidate_count):
        d_explained -= d_root[m.row_ends[ends[c + 1]] - 1]
    wide = m.effects - m.first_wide
    for k in range(m.row_ends[rows] - entries):
        d_product = d_root[entries + k]
        for side in range(2 * (d_product != 0)):
            this, other = m.pairs[2 * k + side] * wide, m.pairs[2 * k + 1 - side] * wide
            for i in range(wide):
                work.d_tails[this + i] -= d_product * work.tails[other + i]
    for i in range(m.effects):
        d_root[m.row_ends[i]] -= 1 / root[m.row_ends[i]]
        if i < m.first_wide:
            d_root[m.row_ends[i + 1] - 1] += 2 * d_explained * root[m.row_ends[i + 1] - 1]
        else:
            tail = m.row_ends[i + 1] - m.width + m.effects
            for j in range(m.width - m.effects):
                d_root[tail + j] += work.d_tails[j * wide + i - m.first_wide]
    cholesky.d_factorise(m, work, m.row_ends[0], m.effects)


@summed
def _likelihood(m: Inputs, work: Work, x: Floats, d_x: Floats, logp: Floats) -> float:
    """The effects' density, times the true likelihood over its Gaussian approximation."""
    at, first, total = m.sampled + m.shift_count, m.parameter_count, 0.0
    cholesky.solve(m, work, m.row_ends[0], m.effects, x, at)
    for i in range(at, at + m.effects):
        total -= x[i] * x[i] / 2
        d_x[i] = -x[i]
    for i in range(first):
        work.argument[i] = work.factor[m.parameters[i]]
    for i in range(m.record_count):
        work.argument[first + i] = m.offsets[i]
    for k in range(m.design_count):
        value = m.design_values[k] * work.factor[m.design[3 * k + 2]]
        work.argument[first + m.design[3 * k]] += value * work.effect[m.design[3 * k + 1]]
    if pointers.call(m.likelihood, work.argument, work.d_argument, 0, logp, m.likelihood_table):
        return math.nan
    for i in range(first):
        work.d_factor[m.parameters[i]] += work.d_argument[i]
    for i in range(m.record_count):
        residual = m.working[i] - work.argument[first + i]
        squares = m.weights[i] * residual * residual / 2
        total += work.factor[m.noise[i]] * squares
        work.d_factor[m.noise[i]] += squares
        work.d_argument[first + i] -= work.factor[m.noise[i]] * m.weights[i] * residual
    for k in range(m.design_count):
        column, f = m.design[3 * k + 1], m.design[3 * k + 2]
        d_term = m.design_values[k] * work.d_argument[first + m.design[3 * k]]
        work.d_effect[column] += d_term * work.factor[f]
        if f >= m.factor_count:
            work.d_factor[f] += d_term * work.effect[column]
    cholesky.d_solve(m, work, d_x, at)
    return total + logp[0]


@exact
def _draws(m: Inputs, work: Work, x: Floats, out: Floats) -> None:
    """Write the scalars, the shifts and the candidates' log evidence, then any number of draws.

    After the shifts, x holds for each draw its normals and a uniform, and then infinity. A draw is
    its effects, its candidate's coefficients, and which candidate that is.
    """
    for i in range(m.scalar_count):
        out[i] = work.value[3 * i + 1]
    for i in range(m.shift_count):
        out[m.scalar_count + i] = work.shift[i]
    source, target = m.sampled + m.shift_count, m.scalar_count + m.shift_count
    for c in range(m.candidate_count):
        out[target + c] = work.log_evidence[c]
    target, size = target + m.candidate_count, m.effects + MOST_COEFFICIENTS
    while x[source] < math.inf:
        c, left = 0, x[source + size] - work.share[0]
        while left > 0 and c < m.candidate_count - 1:
            c += 1
            left -= work.share[c]
        first, last = m.candidate_ends[c], m.candidate_ends[c + 1] - 1
        cholesky.solve(m, work, first, last, x, source + m.effects)
        cholesky.solve(m, work, m.row_ends[0], m.effects, x, source)
        for i in range(m.effects):
            out[target + i] = work.effect[i]
        for i in range(first, last):
            out[target + m.effects + i - first] = work.effect[m.indices[m.row_ends[i]]]
            work.effect[m.indices[m.row_ends[i]]] = 0.0
        out[target + size] = c
        source, target = source + size + 1, target + size + 1


@exact
def _evaluate(m: Inputs, work: Work, x: Floats, out: Floats, logp: Floats, size: int) -> int:
    forwards, backwards = size < 0, size >= 0
    total = _factors(m, work, x, out) + _shifts(m, work, x, out, forwards)
    _columns(m, work, forwards)
    _products(m, work, forwards)
    total += _evidence(m, work)
    if size == 0:
        _draws(m, work, x, out)
    else:
        if m.likelihood:
            total += _likelihood(m, work, x, out, logp)
        _d_evidence(m, work)
        _products(m, work, backwards)
        _columns(m, work, backwards)
        _shifts(m, work, x, out, backwards)
        for f in range(m.factor_count):
            if m.factors[2 * f + 1] < m.sampled:
                out[m.factors[2 * f + 1]] += work.d_factor[f] * work.jacobian[f]
    logp[0] = total
    for i in range(size):
        total += out[i]
    return 0 if math.isfinite(total) else 1


def callback(size: int, x: Floats, out: Floats, logp: Floats, table: Any) -> int:
    """nutpie's signature. With a size of zero, `out` gets `_draws` in place of the gradient."""
    m = read(table)
    factors, arguments = m.factor_count + m.column_count, m.parameter_count + m.record_count
    entries = m.row_ends[m.candidate_ends[m.candidate_count]]
    small = (3 * m.scalar_count, factors, factors, m.factor_count, m.shift_count, m.shift_count)
    large = (entries, entries, m.width, m.width, m.width, m.candidate_count, m.candidate_count)
    tails = (m.width - m.effects) * (m.effects - m.first_wide)
    work = allocate(small + large + (arguments, arguments, tails, tails))
    failed = _evaluate(m, work, x, out, logp, size)
    pointers.free(work.value)
    return failed
