"""A presence that is hidden: the probability of what was seen, and what that says of the presence.

A unit, such as a site or an animal, starts absent. At each time it enters if it was absent, and
stays if it was present, each with a probability. Each visit may detect it, but only if present.
`entry` and `stay` are (..., time); `seen` and `detection` are (..., time, visit). A visit that
was not made has a detection probability of zero.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ecobayes.maths import Array, Tensor, maths


def _forward(seen: Tensor, entry: Tensor, stay: Tensor, detection: Tensor) -> Iterator[Any]:
    """By time: the log probability of its visits, and the chance of presence given those so far."""
    m, seen = maths(seen, entry, stay, detection), 1.0 * seen
    if_present = m.log(detection * (2 * seen - 1) + (1 - seen)).sum(axis=-1)
    detected, present = seen.sum(axis=-1) > 0, 0.0
    known: Any = getattr(seen, "type", seen)  # a tensor's shape is known to its type
    for t in range(known.shape[-2]):
        expected = present * stay[..., t] + (1 - present) * entry[..., t]
        missed = expected * m.exp(if_present[..., t])
        total = m.where(detected[..., t], expected, missed + (1 - expected))
        present = m.where(detected[..., t], expected, missed) / total
        yield m.log(total) + if_present[..., t] * detected[..., t], present


def log_likelihood(seen: Tensor, entry: Tensor, stay: Tensor, detection: Tensor) -> Tensor:
    """Of each unit's history, with its presence summed out."""
    return sum(logp for logp, _ in _forward(seen, entry, stay, detection))


def given_history(
    seen: Array, entry: Array, stay: Array, detection: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The chance of presence at each time given the whole history, and one draw of the presence."""
    filtered = [present for _, present in _forward(seen, entry, stay, detection)]
    chance, drawn = np.empty_like(entry), np.empty_like(entry, bool)
    chance[..., -1] = filtered[-1]
    drawn[..., -1] = rng.random(entry.shape[:-1]) < filtered[-1]
    for t in range(len(filtered) - 1, 0, -1):
        before = filtered[t - 1]
        stayed, left = before * stay[..., t], before * (1 - stay[..., t])
        if_present = stayed / (stayed + (1 - before) * entry[..., t] + 1e-300)
        if_absent = left / (left + (1 - before) * (1 - entry[..., t]) + 1e-300)
        chance[..., t - 1] = if_absent + chance[..., t] * (if_present - if_absent)
        given_next = np.where(drawn[..., t], if_present, if_absent)
        drawn[..., t - 1] = rng.random(before.shape) < given_next
    return chance, drawn


def expected(entry: Array, stay: Array) -> Array:
    """The chance of presence at each time, before any visit is known."""
    chance = np.copy(entry)
    for t in range(1, entry.shape[-1]):
        chance[..., t] += chance[..., t - 1] * (stay[..., t] - entry[..., t])
    return chance


def draw(entry: Array, stay: Array, detection: Array, rng: np.random.Generator) -> Array:
    """New histories."""
    luck = rng.random(entry.shape)
    present = luck < entry
    for t in range(1, entry.shape[-1]):
        present[..., t] = np.where(
            present[..., t - 1], luck[..., t] < stay[..., t], present[..., t]
        )
    return present[..., None] & (rng.random(detection.shape) < detection)
