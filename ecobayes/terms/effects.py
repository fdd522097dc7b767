"""Non-centred group effects: a location plus a scale times a standard normal."""

import numpy as np

from ecobayes.maths import Array, Tensor, maths


def standard_normal(name: str, shape: Tensor) -> Tensor:
    """The variable behind a set of effects, named `<name>_z`."""
    import pymc as pm

    return pm.Normal(f"{name}_z", 0.0, 1.0, shape=shape)


def non_centred(
    name: str, sd: Tensor, information: Tensor, estimate: Tensor, shape: Tensor = None
) -> Tensor:
    """Effects that are Normal(0, sd), one for each value of `information`.

    The textbook `sd * z` mixes badly when groups hold much data. So the location and scale are
    those of the posterior that each effect would have if its data were one observation,
    `estimate`, of precision `information`. Any values give the same model; good ones make it
    quick. Zero information gives the textbook form. Give `shape`, from the data, if
    `information` depends on parameters.
    """
    import pymc as pm
    import pytensor.tensor as pt

    z = standard_normal(name, information.shape if shape is None else shape)
    weight = sd**2 * information
    standardised = sd * information * estimate / (1 + weight) + z / pt.sqrt(1 + weight)
    pm.Potential(f"{name}_shift", 0.5 * (z**2 - standardised**2 - pt.log1p(weight)).sum())
    return sd * standardised


def non_centred_together(
    name: str, factor: Tensor, information: Tensor, score: Tensor, precision: Tensor, size: int
) -> Tensor:
    """`non_centred` for `size` effects in each group, with covariance `factor @ factor.T`.

    `information` is (size, size, group). `score`, the information times the estimate, and the
    result are (size, group).
    """
    import pymc as pm
    import pytensor.tensor as pt

    z = standard_normal(name, (size, information.shape[2]))
    half = (factor[:, :, None, None] * information[:, None]).sum(axis=0)
    matrix = (factor[None, :, :, None] * half[:, :, None]).sum(axis=1)
    matrix = precision * matrix + np.eye(size)[:, :, None]
    pull = precision * (factor[:, :, None] * score[:, None]).sum(axis=0)
    # Gaussian elimination, in all groups at once, gives each effect given those before it.
    steps = []
    for j in reversed(range(size)):
        pivot, slopes = matrix[j, j], matrix[j, :j] / matrix[j, j]
        steps.append((pivot, slopes, pull[j] / pivot))
        pull = pull[:j] - slopes * pull[j]
        matrix = matrix[:j, :j] - slopes[:, None] * matrix[j, :j]
    rows: list[Tensor] = []
    for j, (pivot, slopes, location) in enumerate(reversed(steps)):
        earlier = sum(slopes[i] * row for i, row in enumerate(rows))
        rows.append(location - earlier + z[j] / pt.sqrt(pivot))
    standardised = pt.stack(rows)
    stretch = sum(pt.log(pivot).sum() for pivot, _, _ in steps)
    pm.Potential(f"{name}_shift", 0.5 * ((z**2 - standardised**2).sum() - stretch))
    return (factor[:, :, None] * standardised).sum(axis=1)


def correlation_factor(partial: Tensor, size: int) -> Tensor:
    """The Cholesky factor of correlations whose partial correlations lie below the diagonal."""
    m = maths(partial)
    left = m.log1p(-(partial**2))
    return (partial + np.eye(size)) * m.exp(0.5 * (m.cumsum(left, axis=-1) - left))


def with_new_groups(known: Array, sd: Array, new: int, rng: np.random.Generator) -> Array:
    """(sample, group) effects, then one draw from the population for each new group.

    A last column of zeros serves code -1: no group, so the population's mean.
    """
    drawn = sd[:, None] * rng.standard_normal((len(sd), new))
    return np.hstack([known, drawn, np.zeros((len(sd), 1))])
