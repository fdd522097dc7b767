"""The kernel's coordinates for a block that is a `terms.form.Process`.

Its effects are placed one at a time, each with its prior mean m and SD s given the one before:

    z = s (r - D m) / p + w / sqrt(p),   where p = 1 + s² D.

In a series, r and D include what the later effects' data say, by a backward Kalman filter.
"""

import math

from ecobayes.sampling.coordinates.inputs import Floats, Inputs
from ecobayes.sampling.coordinates.work import (
    Work,
    d_score_given_earlier,
    exact,
    score_given_earlier,
)
from ecobayes.terms.form import SERIAL, carry_and_scale

_carry_and_scale = exact(carry_and_scale)


@exact
def effects(m: Inputs, work: Work, k: int, x: Floats, precision: float) -> float:
    """Fill in block k's effects. Returns their log prior density, with the Jacobian."""
    first, end, sd = m.block_ends[k], m.block_ends[k + 1], work.product[m.block_products[k]]
    kind, value, logp = m.processes[2 * k], work.value[m.processes[2 * k + 1]], 0.0
    at, carry, scale = math.nan, 0.0, 0.0
    for j in range(end - 1, first - 1, -1):
        if m.process_at[j] != at:  # powers are slow, and most gaps are the same
            at = m.process_at[j]
            carry, scale = _carry_and_scale(kind, value, at)
        work.carry[j], work.scale[j] = carry, scale
        if carry != 0:
            information = precision * m.information[j] + work.later_information[j]
            score = precision * score_given_earlier(m, work, j) + work.later_score[j]
            passed = carry / (1 + sd * sd * scale * scale * information)
            work.later_information[j - 1] = passed * carry * information
            work.later_score[j - 1] = passed * score
    before = 0.0
    for j in range(first, end):
        work.score[j] = score_given_earlier(m, work, j)
        information = precision * m.information[j] + work.later_information[j]
        score = precision * work.score[j] + work.later_score[j]
        mean, s = work.carry[j] * before, sd * work.scale[j]
        p = 1 + s * s * information
        z = s * (score - information * mean) / p + x[m.sampled + j] / math.sqrt(p)
        before = mean + s * z
        work.z[j], work.effect[j] = z, before
        logp -= (z * z + math.log(p)) / 2
    return logp


@exact
def d_effects(m: Inputs, work: Work, k: int, x: Floats, precision: float, d_x: Floats) -> float:
    """`effects` backwards. Returns the derivative in the precision."""
    first, end, sd = m.block_ends[k], m.block_ends[k + 1], work.product[m.block_products[k]]
    d_effect, d_scores, d_informations, d_precision = work.d_state, work.d_score, work.d_z, 0.0
    for j in range(end - 1, first - 1, -1):
        information = precision * m.information[j] + work.later_information[j]
        score = precision * work.score[j] + work.later_score[j]
        before = work.effect[j - 1] if j > first else 0.0
        s = sd * work.scale[j]
        mean, p = work.carry[j] * before, 1 + s * s * information
        pull, root = (score - information * mean) / p, math.sqrt(p)
        d_z = s * d_effect[j] - work.z[j]
        d_p = -(d_z * (s * pull + x[m.sampled + j] / root / 2) + 0.5) / p
        d_x[m.sampled + j], d_scores[j] = d_z / root, d_z * s / p
        d_informations[j] = s * s * d_p - d_scores[j] * mean
        d_mean = d_effect[j] - d_scores[j] * information
        d_s = d_effect[j] * work.z[j] + d_z * pull + 2 * s * information * d_p
        _d_scalars(m, work, k, j, d_mean * before, d_s)
        d_score_given_earlier(m, work, j, precision * d_scores[j])
        if j > first:
            d_effect[j - 1] += work.carry[j] * d_mean
    for j in range(first, end):
        carry = work.carry[j]
        if carry != 0:
            information = precision * m.information[j] + work.later_information[j]
            score, s = precision * work.score[j] + work.later_score[j], sd * work.scale[j]
            p = 1 + s * s * information
            d_information, d_score = d_informations[j - 1] / p, d_scores[j - 1] / p
            d_p = -carry * (d_information * carry * information + d_score * score) / p
            d_carry = 2 * d_information * carry * information + d_score * score
            _d_scalars(m, work, k, j, d_carry, 2 * s * information * d_p)
            d_informations[j] += d_information * carry * carry + s * s * d_p
            d_scores[j] += d_score * carry
            d_score_given_earlier(m, work, j, precision * d_score * carry)
        d_precision += d_scores[j] * work.score[j] + d_informations[j] * m.information[j]
    return d_precision


@exact
def _d_scalars(m: Inputs, work: Work, k: int, j: int, d_carry: float, d_s: float) -> None:
    """Pass the derivatives in an effect's carry and prior SD on to the scalars."""
    scalar, product = m.processes[2 * k + 1], m.block_products[k]
    value, at, carry, scale = work.value[scalar], m.process_at[j], work.carry[j], work.scale[j]
    work.d_product[product] += d_s * scale
    d_scale = d_s * work.product[product]
    if m.processes[2 * k] != SERIAL:
        squared = value * value * at * at
        work.d_value[scalar] += d_scale * scale / value * (1 - 2.5 * squared / (1 + squared))
    elif carry != 0:
        work.d_value[scalar] += (d_carry - d_scale * carry / scale) * at * carry / value
