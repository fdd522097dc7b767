"""A term as numbers, for the sampler: blocks of effects that are normal given some scalars."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ecobayes.maths import Array
from ecobayes.priors import Prior

# What a factor makes of a scalar v: v itself; the correlation r = 2 v - 1; and sqrt(1 - r²).
VALUE, CORRELATION, REMAINDER = range(3)

type Product = Sequence[tuple[str, int]]  # each factor's scalar and kind


@dataclass(frozen=True)
class Special:
    """A prior that is not normal, on the inverse link of centre + spread * an effect."""

    prior: Prior
    link: str
    centre: float
    spread: float


@dataclass(frozen=True)
class Block:
    """Effects that are `sd` times standard normals, plus multiples of their parents' normals.

    With `codes`, a row gets its value times its level's effect. Without, `values` is (row, effect).
    """

    size: int
    values: Array
    codes: Array | None = None
    sd: Product = ()  # the empty product is 1
    parents: Sequence[tuple[int, Product]] = ()  # earlier blocks of the term, of the same size
    special: Mapping[int, Special] = field(default_factory=dict)


@dataclass(frozen=True)
class Form:
    blocks: Sequence[Block]
    scalars: Mapping[str, Prior]
    # From draws of the scalars, and (sample, effect) draws of each block, to named variables.
    report: Callable[[Mapping[str, Array], Sequence[Array]], dict[str, Array]]
    offset: Array | float = 0.0
