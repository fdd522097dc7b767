"""Families that add exact zeros, or zeros and ones, to another."""

from dataclasses import replace

import numpy as np

from ecobayes.families.family import Family
from ecobayes.maths import Array, Tensor, maths


def _with_zeros(base: Family) -> Family:
    """The draws and mean of a response that is zero with probability `zero_inflation`."""

    def draw(rng: np.random.Generator, eta: Array, zero_inflation: Array, **others: Array) -> Array:
        kept = np.sign(rng.random(eta.shape) - zero_inflation).clip(0)  # NaN stays NaN
        return base.draw(rng, eta, **others) * kept

    def expectation(centre: Array, eta: Array, zero_inflation: Array, **others: Array) -> Array:
        return (1 - zero_inflation) * base.expectation(centre, eta, **others)

    parameters = (*base.parameters, "zero_inflation")
    return replace(base, parameters=parameters, draw=draw, expectation=expectation)


def inflated(base: Family) -> Family:
    """Values that are zero with probability `zero_inflation`, and otherwise follow `base`."""

    def kernel(y: Tensor, eta: Tensor, zero_inflation: Tensor, **others: Tensor) -> Tensor:
        m = maths(y, eta, zero_inflation)
        counted = m.log1p(-zero_inflation) + base.kernel(y, eta, **others)
        extra = m.log(zero_inflation + 1e-300)
        return m.where(y > 0, counted, extra + m.softplus(counted - extra))

    def chance_extra(eta: Tensor, zero_inflation: Tensor, **others: Tensor) -> Tensor:
        """The probability that a zero is an extra one."""
        counted = (1 - zero_inflation) * maths(eta).exp(base.kernel(0.0, eta, **others))
        return zero_inflation / (zero_inflation + counted + 1e-300)

    def score(y: Array, eta: Array, zero_inflation: Array, **others: Array) -> Array:
        extra = (y == 0) * chance_extra(eta, zero_inflation, **others)
        return (1 - extra) * base.score(y, eta, **others)

    def information(eta: Tensor, zero_inflation: Tensor, **others: Tensor) -> Tensor:
        zero = maths(eta).exp(base.kernel(0.0, eta, **others))
        lost = zero * base.score(0.0, eta, **others) ** 2
        lost = lost * chance_extra(eta, zero_inflation, **others)
        return (1 - zero_inflation) * (base.information(eta, **others) - lost)

    return replace(
        _with_zeros(base),
        kernel=kernel,
        score=score,
        information=information,
        constant=lambda y, zero_inflation, **others: base.constant(y, **others),
    )


def hurdle(base: Family) -> Family:
    """Amounts that are zero with probability `zero_inflation`, and otherwise follow `base`."""

    def kernel(y: Tensor, eta: Tensor, zero_inflation: Tensor, **others: Tensor) -> Tensor:
        m = maths(y, eta, zero_inflation)
        present = m.log1p(-zero_inflation) + base.kernel(y + (y <= 0), eta, **others)
        return m.where(y > 0, present, m.log(zero_inflation + 1e-300))

    return replace(
        _with_zeros(base),
        support="non-negative",
        links=("log",),
        kernel=kernel,
        score=lambda y, eta, zero_inflation, **others: (
            (y > 0) * base.score(y + (y <= 0), eta, **others)
        ),
        information=lambda eta, zero_inflation, **others: (
            (1 - zero_inflation) * base.information(eta, **others)
        ),
    )


def ends(eta: Tensor, zero_cut: Tensor, cut_gap: Tensor) -> tuple[Tensor, Tensor]:
    """The ordered beta's probabilities of an exact 0 and of an exact 1."""
    sigmoid = maths(eta, zero_cut, cut_gap).sigmoid
    return sigmoid(zero_cut - eta), sigmoid(eta - zero_cut - cut_gap)


def ordered(beta: Family) -> Family:
    """An ordered logistic chooses among 0, 1 and the values between, which follow `beta`.

    Kubinec (2023). Its two cutpoints are zero_cut and zero_cut + cut_gap.
    """

    def between(y: Tensor) -> tuple[Tensor, Tensor]:
        inside = (y > 0) & (y < 1)
        return inside, maths(y).where(inside, y, 0.5)

    def kernel(y: Tensor, eta: Tensor, zero_cut: Tensor, cut_gap: Tensor, **rest: Tensor) -> Tensor:
        m, (inside, share) = maths(y, eta, zero_cut, cut_gap), between(y)
        low, high = eta - zero_cut, eta - zero_cut - cut_gap
        zero, not_one = -m.softplus(low), -m.softplus(high)
        middle = low + zero + not_one + m.log(-m.expm1(-cut_gap)) + beta.kernel(share, eta, **rest)
        return m.where(inside, middle, m.where(y > 0, high + not_one, zero))

    def draw(
        rng: np.random.Generator, eta: Array, zero_cut: Array, cut_gap: Array, **rest: Array
    ) -> Array:
        (zero, one), luck = ends(eta, zero_cut, cut_gap), rng.random(eta.shape)
        return np.select([luck < zero, luck > 1 - one], [0, 1], beta.draw(rng, eta, **rest))

    def score(y: Array, eta: Array, zero_cut: Array, cut_gap: Array, **rest: Array) -> Array:
        (zero, one), (inside, share) = ends(eta, zero_cut, cut_gap), between(y)
        middle = zero - one + beta.score(share, eta, **rest)
        return np.where(inside, middle, np.where(y > 0, 1 - one, zero - 1))

    def information(eta: Array, zero_cut: Array, cut_gap: Array, **rest: Array) -> Array:
        zero, one = ends(eta, zero_cut, cut_gap)
        middle = (zero - one) ** 2 + beta.information(eta, **rest)
        return zero * (1 - zero) ** 2 + one * (1 - one) ** 2 + (1 - zero - one) * middle

    def expectation(mean: Array, eta: Array, zero_cut: Array, cut_gap: Array, **_: Array) -> Array:
        zero, one = ends(eta, zero_cut, cut_gap)
        return one + (1 - zero - one) * mean

    parameters = (*beta.parameters, "zero_cut", "cut_gap")
    return Family(
        "closed proportion",
        ("logit",),
        parameters,
        kernel,
        draw,
        score,
        information,
        expectation=expectation,
    )
