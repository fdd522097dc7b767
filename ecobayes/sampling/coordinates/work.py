"""What the kernel's functions share: how they are compiled, and their memory."""

from typing import Any, NamedTuple

import numba

from ecobayes.sampling.coordinates.inputs import Floats, Inputs

OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
exact = numba.njit(**OPTIONS)
summed = numba.njit(**OPTIONS, fastmath={"reassoc", "contract"})


class Work(NamedTuple):
    """Memory for one evaluation, all zeros at first."""

    value: Floats  # by row of the scalars
    free: Floats  # the sampler's variables, mixed
    jacobian: Floats  # the value's derivative in the sampler's variable
    d_prior: Floats
    d_value: Floats
    product: Floats
    d_product: Floats
    effect: Floats  # before any is eased within its bounds
    score: Floats
    rotated: Floats
    z: Floats
    d_z: Floats
    d_score: Floats
    carry: Floats
    scale: Floats
    later_score: Floats  # what the rest of a series says of an effect
    later_information: Floats
    state: Floats
    d_state: Floats


@summed
def score_given_earlier(m: Inputs, work: Work, j: int) -> float:
    score = m.score[j]
    for i in range(m.coupling_ends[j], m.coupling_ends[j + 1]):
        score -= m.coupling[i] * work.effect[m.coupling_effects[i]]
    return score


@summed
def d_score_given_earlier(m: Inputs, work: Work, j: int, d_score: float) -> None:
    for i in range(m.coupling_ends[j], m.coupling_ends[j + 1]):
        work.d_state[m.coupling_effects[i]] -= m.coupling[i] * d_score
