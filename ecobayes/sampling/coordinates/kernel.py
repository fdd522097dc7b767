"""The log density in the sampler's coordinates, and its gradient.

A coordinate has an information D and a score r. With its block's SD s, the data's relative
precision t, and the sampler's own variable w, its standard normal effect is

    z = s t r / p + w / sqrt(p),   where p = 1 + s² t D,   and the log Jacobian is -log(p) / 2.

These are plain loops because numba compiles them several times faster than array expressions.
A name that starts with `d_` is the log density's derivative in what follows.
"""

import math
from typing import Any

from ecobayes.sampling.coordinates import processes
from ecobayes.sampling.coordinates.inputs import (
    CENTRE,
    ROW,
    SPREAD,
    WIDTH,
    Floats,
    Inputs,
)
from ecobayes.sampling.coordinates.transforms import scalar, softplus
from ecobayes.sampling.coordinates.work import (
    Work,
    d_score_given_earlier,
    exact,
    score_given_earlier,
    summed,
)
from ecobayes.sampling.native import pointers
from ecobayes.terms.form import CORRELATION, VALUE

STEP = 1e-5
read, allocate = pointers.reader(Inputs), pointers.allocator(Work)


@exact
def _differenced(rows: Floats, i: int, x: float, step: float, work: Work) -> float:
    """`scalar`, with its derivatives."""
    work.value[i], logp = scalar(rows, i * ROW, x)
    low, log_low = scalar(rows, i * ROW, x - step)
    high, log_high = scalar(rows, i * ROW, x + step)
    work.jacobian[i], work.d_prior[i] = (high - low) / (2 * step), (log_high - log_low) / (2 * step)
    return logp


@exact
def _mixed(m: Inputs, i: int, vector: Floats) -> float:
    total = 0.0
    for j in range(m.sampled):
        total += m.mixing[i * m.sampled + j] * vector[j]
    return total


@exact
def _free(m: Inputs, free: Floats, x: Floats) -> float:
    """Mix the sampled scalars, with a constant Jacobian. Returns any rival SD's share."""
    for i in range(m.sampled):
        free[i] = _mixed(m, i, x)
    if m.rival_sd < 0:
        return 0.0
    total, shift = free[m.rival_sd], free[m.rival_noise]
    rest = softplus(m.rival_logit[0]) - softplus(m.rival_logit[0] + shift)
    free[m.rival_sd] = total + (rest + shift) / 2
    free[m.rival_noise] = (2 * total + rest) / m.noise[3 * m.rival_noise + 2]
    return 1 / (1 + math.exp(-m.rival_logit[0] - shift))


@exact
def _d_free(m: Inputs, d_free: Floats, share: float, d_x: Floats) -> None:
    if m.rival_sd >= 0:
        d_sd, d_noise = d_free[m.rival_sd], d_free[m.rival_noise] / m.noise[3 * m.rival_noise + 2]
        d_free[m.rival_sd] = d_sd + 2 * d_noise
        d_free[m.rival_noise] = d_sd * (1 - share) / 2 - d_noise * share
    for i in range(m.sampled):
        d_x[i] = _mixed(m, i, d_free)


@exact
def _factor(kind: int, value: float) -> tuple[float, float]:
    """One of the factors of `terms.form`, and its derivative."""
    if kind == VALUE:
        return value, 1.0
    if kind == CORRELATION:
        return 2 * value - 1, 2.0
    root = math.sqrt(value * (1 - value))
    return 2 * root, (1 - 2 * value) / root


@exact
def _noise(noise: Floats, i: int, value: float) -> tuple[float, float]:
    """What a scalar multiplies the data's variance by, and the derivative of its logarithm."""
    share, power = noise[3 * i], noise[3 * i + 2]
    if share == 0:
        return 1.0, 0.0
    part = share * (value / noise[3 * i + 1]) ** power
    return 1 - share + part, power * part / (1 - share + part) / value


@summed
def _effects(m: Inputs, work: Work, x: Floats, relative: float) -> float:
    """Fill in the effects. Returns their log prior density, with the Jacobian."""
    logp, effect, z = 0.0, work.effect, work.z
    for k in range(m.block_count):
        first, size = m.block_ends[k], m.block_ends[k + 1] - m.block_ends[k]
        sd, axes = work.product[m.block_products[k]], m.rotation_ends[k]
        precision = relative if k >= m.noisy_from else 1.0
        if m.processes[2 * k]:
            logp += processes.effects(m, work, k, x, precision)
            continue
        for parent in range(m.parent_ends[k], m.parent_ends[k + 1]):
            source, weight = m.parents[2 * parent], work.product[m.parents[2 * parent + 1]]
            for j in range(size):
                effect[first + j] += weight * z[source + j]
        for j in range(first, first + size):
            score = score_given_earlier(m, work, j)
            p = 1 + sd * sd * precision * m.information[j]
            drawn = sd * precision * score / p + x[m.sampled + j] / math.sqrt(p)
            work.score[j], work.rotated[j] = score, drawn
            logp -= (drawn * drawn + math.log(p)) / 2
        for j in range(size):
            drawn = work.rotated[first + j]
            if axes < m.rotation_ends[k + 1]:
                drawn = 0.0
                for i in range(size):
                    drawn += m.rotations[axes + j * size + i] * work.rotated[first + i]
            z[first + j] = drawn
            effect[first + j] += sd * drawn
    return logp


@summed
def _d_effects(m: Inputs, work: Work, x: Floats, relative: float, d_x: Floats) -> float:
    """`_effects` backwards. Returns the derivative in the precision."""
    d_precision, d_effect, d_z, d_score = 0.0, work.d_state, work.d_z, work.d_score
    for k in range(m.block_count - 1, -1, -1):
        first, size = m.block_ends[k], m.block_ends[k + 1] - m.block_ends[k]
        sd, axes, d_sd = work.product[m.block_products[k]], m.rotation_ends[k], 0.0
        noisy = k >= m.noisy_from
        precision = relative if noisy else 1.0
        if m.processes[2 * k]:
            d_precision += noisy * processes.d_effects(m, work, k, x, precision, d_x)
            continue
        for j in range(first, first + size):
            d_sd += d_effect[j] * work.z[j]
            d_drawn = d_z[j] + sd * d_effect[j]
            if axes < m.rotation_ends[k + 1]:
                for i in range(size):
                    d_score[first + i] += m.rotations[axes + (j - first) * size + i] * d_drawn
            else:
                d_score[j] = d_drawn
        for j in range(first, first + size):
            p = 1 + sd * sd * precision * m.information[j]
            d_drawn, pull, root = d_score[j] - work.rotated[j], work.score[j] / p, math.sqrt(p)
            d_p = -(d_drawn * (sd * precision * pull + x[m.sampled + j] / root / 2) + 0.5) / p
            d_sd += precision * (d_drawn * pull + 2 * sd * d_p * m.information[j])
            d_precision += noisy * sd * (d_drawn * pull + sd * d_p * m.information[j])
            d_x[m.sampled + j] = d_drawn / root
            d_score_given_earlier(m, work, j, d_drawn * sd * precision / p)
        work.d_product[m.block_products[k]] += d_sd
        for parent in range(m.parent_ends[k], m.parent_ends[k + 1]):
            source, product = m.parents[2 * parent], m.parents[2 * parent + 1]
            for j in range(size):
                work.d_product[product] += d_effect[first + j] * work.z[source + j]
                d_z[source + j] += work.product[product] * d_effect[first + j]
    return d_precision


@summed
def _pass(m: Inputs, k: int, state: Floats, backwards: bool) -> None:
    """Add one column to a predictor; or, backwards, gather its derivatives."""
    target, rows, source = m.passes[5 * k], m.passes[5 * k + 1], m.passes[5 * k + 2]
    values, codes = m.passes[5 * k + 3], m.passes[5 * k + 4]
    if codes >= 0:
        for i in range(rows):
            weight, at = 1.0 if values < 0 else m.values[values + i], source + m.codes[codes + i]
            if backwards:
                state[at] += weight * state[target + i]
            else:
                state[target + i] += weight * state[at]
    elif backwards:
        total = 0.0
        for i in range(rows):
            total += m.values[values + i] * state[target + i]
        state[source] += total
    else:
        coefficient = state[source]
        for i in range(rows):
            state[target + i] += m.values[values + i] * coefficient


@exact
def _evaluate(m: Inputs, work: Work, x: Floats, out: Floats, logp: Floats, values: bool) -> int:
    total, precision, effects = 0.0, 1.0, m.block_ends[m.block_count]
    share = _free(m, work.free, x)
    for i in range(m.scalar_count):
        work.value[i] = m.scalars[i * ROW + CENTRE]
        if i < m.sampled:
            total += _differenced(m.scalars, i, work.free[i], STEP, work)
        precision /= _noise(m.noise, i, work.value[i])[0]
    for k in range(m.product_count):
        work.product[k] = 1.0
        for i in range(m.factor_ends[k], m.factor_ends[k + 1]):
            work.product[k] *= _factor(m.factors[2 * i + 1], work.value[m.factors[2 * i]])[0]
    total += _effects(m, work, x, precision)
    for j in range(effects):
        work.state[j] = work.effect[j]
    for i in range(m.scalar_count, m.scalar_count + m.special_count):
        j, centre = m.special[i - m.scalar_count], m.scalars[i * ROW + CENTRE]
        step = STEP * m.scalars[i * ROW + WIDTH] / m.scalars[i * ROW + SPREAD]
        total += _differenced(m.scalars, i, work.effect[j], step, work) + work.effect[j] ** 2.0 / 2
        work.state[j] = (work.value[i] - centre) / m.scalars[i * ROW + SPREAD]
    if values:
        for i in range(m.scalar_count + effects):
            out[i] = work.value[i] if i < m.scalar_count else work.state[i - m.scalar_count]
        return 0

    predictors = m.state_size - m.offset_count
    first = predictors - m.parameter_count
    for i in range(m.parameter_count):
        work.state[first + i] = work.value[m.parameters[i]]
    for i in range(m.offset_count):
        work.state[predictors + i] = m.offsets[i]
    for k in range(m.pass_count):
        _pass(m, k, work.state, values)
    if pointers.call(m.likelihood, work.state, work.d_state, first, logp, m.likelihood_table):
        return 1
    logp[0] += total

    for k in range(m.pass_count - 1, -1, -1):
        _pass(m, k, work.d_state, not values)
    for i in range(m.parameter_count):
        work.d_value[m.parameters[i]] += work.d_state[first + i]
    for i in range(m.scalar_count, m.scalar_count + m.special_count):
        j = m.special[i - m.scalar_count]
        work.d_state[j] *= work.jacobian[i] / m.scalars[i * ROW + SPREAD]
        work.d_state[j] += work.d_prior[i] + work.effect[j]
    d_precision = _d_effects(m, work, x, precision, out)
    for k in range(m.product_count):
        for i in range(m.factor_ends[k], m.factor_ends[k + 1]):
            chain = work.d_product[k]
            for j in range(m.factor_ends[k], m.factor_ends[k + 1]):
                factor, derivative = _factor(m.factors[2 * j + 1], work.value[m.factors[2 * j]])
                chain *= derivative if i == j else factor
            work.d_value[m.factors[2 * i]] += chain
    for i in range(m.sampled):
        work.d_value[i] -= d_precision * precision * _noise(m.noise, i, work.value[i])[1]
        work.d_value[i] = work.d_value[i] * work.jacobian[i] + work.d_prior[i]
    _d_free(m, work.d_value, share, out)
    for i in range(m.sampled + effects):
        total += out[i]
    return 0 if math.isfinite(total + logp[0]) else 1


def callback(size: int, x: Floats, out: Floats, logp: Floats, table: Any) -> int:
    """nutpie's signature. With a size of zero, `out` gets the scalars and effects instead."""
    m = read(table)
    scalars, effects = m.scalar_count + m.special_count, m.block_ends[m.block_count]
    products, state = m.product_count, m.state_size
    for_scalars = (scalars, scalars, scalars, scalars, scalars, products, products)
    five = (effects, effects, effects, effects, effects)
    work = allocate(for_scalars + five + five + (state, state))
    failed = _evaluate(m, work, x, out, logp, size == 0)
    pointers.free(work.value)
    return failed
