"""The log likelihood for the fast sampler: `Timing.of` and `bins.likelihoods`, with a gradient.

PyTensor's gradient of those takes half a minute to compile, so it is written out here. A test holds
it to the PyMC model.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch import numba_funcify

from ecobayes.maths import Array, Tensor
from ecobayes.models.migration.bins import LEAST_LIKELIHOOD
from ecobayes.models.migration.timing import EASING_PER_CV, LEAST_EASING, MOST_CV


def log_likelihood(
    structure: None, data: Mapping[str, Tensor], etas: Sequence[Tensor], parameters: object
) -> Tensor:
    """`etas` is all the predictors as one. `places` finds each track's parts; odds come last."""
    (eta,) = etas
    dates = _Tracks()(eta, *(data[name] for name in ("places", "ends", "normals", "stay")))[0]
    logit = eta[eta.size - data["judged"].size :]
    return dates + (data["migrant"] * logit - data["judged"] * pt.softplus(logit)).sum()


@numba.njit(error_model="numpy")
def _factor(side: float, off: float, variance: float) -> tuple[float, float, float]:
    """A normal's density or tail, and the derivatives of its log in `off` and `variance`."""
    scale = 1 / math.sqrt(variance)
    z = off * scale
    height = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    if side == 0:
        return height * scale, -z * scale, (z * z - 1) * scale * scale / 2
    tail = math.erfc(side * z / math.sqrt(2)) / 2
    hazard = side * scale * height / tail
    return tail, -hazard, hazard * z * scale / 2


@numba.njit(error_model="numpy")
def _tracks(eta: Array, places: Array, ends: Array, normals: Array, stay: Array) -> Any:
    """`d_x` is the derivative in x of a normal's log likelihood; `sum_x`, of a track's total."""
    logp, gradient = np.zeros(()), np.zeros(len(eta))
    for track in range(len(stay)):
        at = places[track]
        leaving, taking, compensation = eta[at[5]], eta[at[6]], eta[at[9]]
        factor, sd, usual_cv = math.exp(eta[at[3]]), math.exp(eta[at[7]]), math.exp(eta[at[8]])
        usual, shift, spread = eta[at[2]] * factor, eta[at[1]] + leaving * sd, sd * sd
        duration = usual * (1 + taking * usual_cv) + eta[at[4]] - compensation * shift
        easing = LEAST_EASING + EASING_PER_CV * usual_cv
        if usual <= 0:
            logp[()] = -np.inf
        likelihood = stay[track] + LEAST_LIKELIHOOD
        sum_late = sum_duration = sum_usual = sum_spread = sum_log_cv = sum_compensation = 0.0
        for i in range(ends[track], ends[track + 1]):
            late, error, covariance = (
                normals[i, 0] - eta[at[0]] - shift,
                normals[i, 2],
                normals[i, 4],
            )
            total = spread + error
            left, d_late, d_total = _factor(normals[i, 5], late, total)
            line = (duration - compensation * late) / usual - easing**2 / 4
            eased = math.sqrt(line * line + easing**2)
            mean = (line + eased) / 2
            quartic = mean**4 + (usual_cv / MOST_CV) ** 4
            cv, cube = (
                usual_cv / math.sqrt(math.sqrt(quartic)),
                math.exp(math.log(mean * usual) / 3),
            )
            root, root_sd = cube * (1 - cv * cv / 9), cube * cv / 3
            per_day = -1 / (3 * usual * eased)
            tilt = compensation * root * per_day
            carried = (tilt * error - covariance) / total
            per_spread = tilt * (carried - covariance / total)
            shared = spread * per_spread - covariance**2 / total
            took, d_long, d_variance = _factor(
                normals[i, 6],
                normals[i, 1] - root + late * carried,
                root_sd**2 + normals[i, 3] + shared,
            )
            weight = normals[i, 7] * left * took
            if not weight > 0:
                continue
            d_tilt = d_long * late * error / total + 2 * d_variance * spread * carried
            d_total -= (d_long * late * carried + d_variance * shared) / total
            d_root, d_root_sd = d_tilt * compensation * per_day - d_long, 2 * d_variance * root_sd
            d_log_cube = d_root * root + d_root_sd * root_sd
            d_log_cv = (d_root_sd * root_sd - 2 * d_root * cube * cv * cv / 9) * mean**4 / quartic
            d_log_mean, d_eased = d_log_cube / 3 - d_log_cv, -d_tilt * tilt / eased
            d_line = (d_log_mean + d_eased * line) / eased
            d_easing = easing * ((d_log_mean / (2 * mean) + d_eased) / eased - d_line / 2)
            d_duration = d_line / usual
            likelihood += weight
            sum_late += weight * (d_late + d_long * carried - d_duration * compensation)
            sum_duration += weight * d_duration
            sum_usual += weight * (d_log_cube / 3 - d_tilt * tilt - d_line * (line + easing**2 / 4))
            sum_spread += weight * (d_total + d_variance * per_spread)
            sum_log_cv += weight * (d_log_cv + d_easing * EASING_PER_CV * usual_cv)
            sum_compensation += weight * (d_tilt * root * per_day - d_duration * late)
        logp[()] += math.log(likelihood)
        sum_shift, sum_taking = (
            -sum_late - sum_duration * compensation,
            sum_duration * usual * usual_cv,
        )
        sum_usual += sum_duration * usual + sum_taking * taking
        sums = (
            -sum_late,
            sum_shift,
            sum_usual / eta[at[2]],
            sum_usual,
            sum_duration,
            sum_shift * sd,
            sum_taking,
            2 * spread * sum_spread + sum_shift * leaving * sd,
            sum_log_cv + sum_taking * taking,
            sum_compensation - sum_duration * shift,
        )
        for part in range(len(sums)):
            gradient[at[part]] = sums[part] / likelihood
    return logp, gradient


class _Tracks(Op):
    def make_node(self, *inputs: Tensor) -> Apply:
        return Apply(self, inputs, [pt.dscalar(), pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: Any) -> None:
        outputs[0][0], outputs[1][0] = _tracks(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[i == 0, False] for i in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, upstream: Any) -> list[Tensor]:
        return [upstream[0] * outputs[1], *(disconnected_type() for _ in inputs[1:])]


numba_funcify.register(_Tracks)(lambda op, **options: _tracks)
