"""The log likelihood of detection histories, for the fast sampler.

It is `presence.log_likelihood` as one loop, so that any number of seasons or occasions compiles
once. Its gradient comes from the expected count of each outcome, given the histories.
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

# Probabilities are multiplied until they are this small, since a logarithm costs far more.
SMALL = 1e-100
MOST_LOGIT = 100.0
DATA = ("spans", "weights", "unit_ends", "entry", "stay", "detected", "visit_ends", "visits")
u: Any = np.uint32  # numba checks a signed index for a count from the end


@numba.njit(inline="always")
def _exp(x: float) -> float:
    """To 12 digits within MOST_LOGIT. Unlike a call to the library's, it runs on many x at once."""
    small, power = x / 1024, 1.0
    for order in range(9, 0, -1):
        power = 1 + power * small * (1 / order)
    for _ in range(10):
        power *= power
    return power


@numba.njit(error_model="numpy", no_cfunc_wrapper=True)
def forward_backward(
    logits: Array,
    spans: Array,
    weights: Array,
    unit_ends: Array,
    entry: Array,
    stay: Array,
    detected: Array,
    visit_ends: Array,
    visits: Array,
) -> tuple[Array, Array]:
    """A row's probability is its inverse logit to the power of its span. See `Histories.ragged`."""
    rows = len(logits)
    chance, counts = np.empty(2 * rows + 2), np.zeros(2 * rows + 2)
    gradient, was_here, was_away = np.empty(rows), np.empty(len(entry)), np.empty(len(entry))
    arrived, if_here = np.empty(len(entry)), np.empty(len(entry))
    chance[0], chance[1] = 0.0, 1.0
    for row in range(rows):
        gradient[row] = _exp(-min(max(logits[row], -MOST_LOGIT), MOST_LOGIT))
    for row in range(rows):
        against = gradient[row]
        yes, gradient[row] = 1 / (1 + against), 1.0
        chance[2 * row + 2], chance[2 * row + 3] = against * yes, yes
    for row in range(len(spans)):
        if spans[row] != 1:
            no, yes = chance[2 * row + 2], chance[2 * row + 3]
            logarithm = -spans[row] * math.log1p(no / yes)
            chance[2 * row + 2], chance[2 * row + 3] = -math.expm1(logarithm), math.exp(logarithm)
            gradient[row] = spans[row] * no / chance[2 * row + 2]

    total, product = 0.0, 1.0
    for unit in range(len(weights)):
        # The chances of being here or away, and of the visits since the last detection.
        weight, here, away, likelihood = weights[unit], 0.0, 1.0, 1.0
        first, last = unit_ends[unit], unit_ends[unit + 1]
        for step in range(u(last - first)):
            time = u(first + step)
            enters, stays, visited = u(entry[time]), u(stay[time]), 1.0
            was_here[step], was_away[step] = here, away
            here, away = (
                here * chance[stays] + away * chance[enters],
                here * chance[u(stays ^ 1)] + away * chance[u(enters ^ 1)],
            )
            for visit in range(u(visit_ends[time]), u(visit_ends[u(time + 1)])):
                visited *= chance[u(visits[visit])]
                if visited < SMALL and detected[time]:
                    total, visited = total + weight * math.log(visited), 1.0
            arrived[step], if_here[step], here = here, visited, here * visited
            if detected[time]:
                likelihood, here, away = likelihood * here, 1.0, 0.0
                if likelihood < SMALL:
                    total, likelihood = total + weight * math.log(likelihood), 1.0
        likelihood *= here + away
        if weight != 1:
            total += weight * math.log(likelihood)
        elif (product := product * likelihood) < SMALL:
            total, product = total + math.log(product), 1.0

        # Backwards, these are the derivatives of the unit's weighted log likelihood in those.
        here = away = weight / (here + away)
        for back in range(last - first):
            step, time = u(last - first - 1 - back), u(last - 1 - back)
            here *= if_here[step]
            if detected[time]:
                here, away = weight / arrived[step], 0.0
            for visit in range(u(visit_ends[time]), u(visit_ends[u(time + 1)])):
                counts[u(visits[visit])] += here * arrived[step]
            enters, stays = u(entry[time]), u(stay[time])
            stayed, left = here * chance[stays], away * chance[u(stays ^ 1)]
            entered, kept_out = here * chance[enters], away * chance[u(enters ^ 1)]
            if step:
                counts[stays] += was_here[step] * stayed
                counts[u(stays ^ 1)] += was_here[step] * left
            if enters:
                counts[enters] += was_away[step] * entered
                counts[u(enters ^ 1)] += was_away[step] * kept_out
            here, away = stayed + left, entered + kept_out

    for row in range(rows):
        fails, happens = 2 * row + 2, 2 * row + 3
        gradient[row] *= counts[happens] * chance[fails] - counts[fails] * chance[happens]
    return np.array(total + math.log(product)), gradient


class ForwardBackward(Op):
    __props__ = ()

    def make_node(self, *inputs: Tensor) -> Apply:
        return Apply(self, list(inputs), [pt.dscalar(), pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Array], storage: Sequence[list[Any]]) -> None:
        storage[0][0], storage[1][0] = forward_backward(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True, False], *[[False, False]] * len(DATA)]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Tensor]:
        return [cotangents[0] * outputs[1], *(disconnected_type() for _ in DATA)]


@numba_funcify.register(ForwardBackward)
def _(op: ForwardBackward, **_: Any) -> Any:
    return forward_backward


def log_likelihood(
    structure: None,
    data: Mapping[str, Tensor],
    etas: Sequence[Tensor],
    parameters: Mapping[str, Tensor],
) -> Tensor:
    return ForwardBackward().make_node(pt.concatenate(etas), *map(data.get, DATA)).outputs[0]
