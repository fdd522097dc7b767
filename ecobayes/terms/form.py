"""A term as numbers, for the sampler: blocks of effects that are normal given some scalars."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ecobayes.maths import Array, Tensor
from ecobayes.priors import Prior

# What a factor makes of a scalar v: v itself; the correlation r = 2 v - 1; and sqrt(1 - r²).
VALUE, CORRELATION, REMAINDER = range(3)
SERIAL, MATERN = 1, 2

type Product = Sequence[tuple[str, int]]  # each factor's scalar and kind


@dataclass(frozen=True)
class Special:
    """A prior that is not normal, on the inverse link of centre + spread * an effect."""

    prior: Prior
    link: str
    centre: float
    spread: float


@dataclass(frozen=True)
class Process:
    """Each effect is `carry` times the one before, plus `scale` times the SD and a standard normal.

    SERIAL: an AR(1), in a block with codes. The scalar is its autocorrelation, and `at` each
        effect's gap from the one before, which is infinite where a series starts.
    MATERN: a field on a plane, of smoothness 3/2, in a block without codes. The scalar is its
        range, and `at` each basis function's frequency, rising. Constants go in the block's values.
    """

    kind: int
    scalar: str
    at: Array


def carry_and_scale(kind: int, value: Tensor, at: Tensor) -> tuple[Tensor, Tensor]:
    if kind == SERIAL:
        carry = value**at
        return carry, (1 - carry * carry) ** 0.5
    return 0.0 * at, value * (1 + (value * at) ** 2.0) ** -1.25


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
    process: Process | None = None  # in place of parents

    @property
    def kind(self) -> int:
        return self.process.kind if self.process else 0


@dataclass(frozen=True)
class Form:
    blocks: Sequence[Block]
    scalars: Mapping[str, Prior]
    # From draws of the scalars, and (sample, effect) draws of each block, to named variables.
    report: Callable[[Mapping[str, Array], Sequence[Array]], dict[str, Array]]
    offset: Array | float = 0.0
