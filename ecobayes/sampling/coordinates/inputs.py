"""The numbers that the kernel reads."""

from typing import Any, NamedTuple

import numpy as np

from ecobayes.maths import Array

type Floats = Any
type Integers = Any
type Indices = Any  # unsigned, so that numba need not check them for a count from the end
DTYPES = {"Floats": np.float64, "Integers": np.int64, "Indices": np.uint32}

# A row of `scalars`. The sampler's x gives CENTRE + SPREAD * x, which is eased within the bounds
# over about WIDTH. The prior is on the inverse LINK of that, and its last seven are `Prior.form`.
CENTRE, SPREAD, LOWER, UPPER, WIDTH, LINK = range(6)
POWER, COMPLEMENT, RATE, LOGGED, LOCATION, SCALE, FREEDOM = range(6, 13)
ROW = 13
LINKS = ("identity", "log", "logit")


class Inputs(NamedTuple):
    """The sampler's vector is the scalars that are not held, and then the effects.

    Each list of lists is flat, with the places at which its lists end beside it, after a zero.
    """

    sampled: int
    scalar_count: int
    scalars: Floats  # rows: sampled, then held at their CENTRE, then one for each of `special`
    mixing: Floats  # symmetric; it gives the sampled scalars their posterior correlations
    # An SD with an effect for each row competes with the noise, and only their total is well known.
    # So the two are sampled as the total's logarithm and the logit of the SD's share of it.
    rival_sd: int  # or -1
    rival_noise: int
    rival_logit: Floats  # at the scalars' centres
    special_count: int
    special: Integers  # the effects whose priors are not normal
    # The data's precision is divided by 1 - share + share * (scalar / value) ** power.
    noise: Floats  # for each scalar: share, value, power
    # SDs and Cholesky entries: each is a product of factors, and each factor (scalar, kind).
    product_count: int
    factor_ends: Integers
    factors: Integers
    # A block's effects are its mean plus a product times standard normals. The mean is a sum over
    # (the first effect of an earlier block, product), of that block's standard normals.
    block_count: int
    block_ends: Integers
    block_products: Integers
    parent_ends: Integers
    parents: Integers
    processes: Integers  # by block: the kind of `terms.form.Process` or zero, and its scalar
    process_at: Floats  # by effect
    noisy_from: int  # the first block whose information follows the data's precision
    # Given the effects before it, a coordinate has this information, and its score less a row of
    # the coupling times those effects.
    information: Floats
    score: Floats
    coupling_ends: Integers
    coupling_effects: Indices
    coupling: Floats
    rotation_ends: Integers  # by block; an empty one is not rotated
    rotations: Floats
    # The state is the effects, some scratch, the likelihood's parameters, and the predictors.
    # Each pass is (target, rows, source, values, codes), and adds source * values to the target.
    state_size: int
    pass_count: int
    passes: Integers  # values or codes of -1 are ones, and one source for all rows
    values: Floats
    codes: Indices
    offset_count: int
    offsets: Floats
    parameter_count: int
    parameters: Integers  # the likelihood's, among the scalars
    likelihood: int
    likelihood_table: int


def table(fields: dict[str, Any], record: Any = Inputs) -> tuple[Array, list[Array]]:
    """`Inputs` as integers and addresses, and the arrays that must outlive those."""
    kept = {
        name: np.ascontiguousarray(fields[name], DTYPES[kind.__name__])
        for name, kind in record.__annotations__.items()
        if kind is not int
    }
    words = [kept[name].ctypes.data if name in kept else fields[name] for name in record._fields]
    return np.array(words, np.int64), list(kept.values())
