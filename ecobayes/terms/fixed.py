"""Fixed effects: a coefficient for each column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ecobayes.families.links import LINKS
from ecobayes.maths import Array, Tensor
from ecobayes.names import INTERCEPT, stored
from ecobayes.priors import Prior
from ecobayes.terms.form import Block, Form, Special
from ecobayes.terms.term import AtRows, Lookup, rounded, spread

PRIOR_WIDTH = 2.5


@dataclass(frozen=True)
class Fixed:
    """design @ coefficients."""

    names: Sequence[str]  # an intercept comes first
    design: Array  # (row, coefficient)
    # With "logit" or "log", the first coefficient is an intercept that is reported, and given its
    # prior, as a rate or a mean.
    intercept_link: str = "identity"
    prefix: str = ""  # that each name starts with, such as "detection:"

    @property
    def has_intercept(self) -> bool:
        return self.names[0] == self.prefix + INTERCEPT

    @property
    def parameters(self) -> Sequence[str]:
        return self.names

    @property
    def effect_labels(self) -> dict[str, dict[str, Sequence[Any]]]:
        return {}

    def columns(self) -> list[Array]:
        return list(self.design.T)

    def uncentring(self, priors: Mapping[str, Prior]) -> Array:
        """The matrix from the coefficients that the priors describe to those that are reported.

        The default prior of a formula's intercept holds at the predictors' means.
        """
        matrix = np.eye(len(self.names))
        if self.has_intercept and not priors[self.names[0]].user:
            # Sorted, so that the order of the rows cannot change the last digit.
            matrix[0, 1:] = [-np.sort(column).mean() for column in self.design.T[1:]]
        return matrix

    def default_priors(self, centre: float, scale: float) -> dict[str, Prior]:
        """Each is as wide as the response over the part of its column that no other explains, so
        that neither interactions nor powers of an uncentred predictor make it strong."""
        design, size = self.design, len(self.names)
        first = int(self.intercept_link != "identity" or self.has_intercept)
        means, widths = np.zeros(size), np.full(size, 2.0)
        columns = design[:, 1:] - design[:, 1:].mean(axis=0) if first else design
        if columns.size:
            inverse = np.linalg.inv(np.linalg.qr(columns, mode="r"))
            inflation = np.linalg.norm(inverse, axis=1) * np.sqrt(len(design))
            widths[first:] = inflation * [
                c.std() / spread(c) if spread(c) else 1 for c in columns.T
            ]
        if first:
            means[0] = centre
        else:
            means = centre * inverse @ (inverse.T @ design.sum(axis=0))
        return {
            name: Prior("normal", (rounded(mean, sd), rounded(sd)))
            for name, mean, sd in zip(self.names, means, PRIOR_WIDTH * scale * widths, strict=True)
        }

    def declare(self, priors: Mapping[str, Prior]) -> Tensor:
        import pymc as pm
        import pytensor.tensor as pt

        first, *others = self.names
        uncentring = self.uncentring(priors)
        centred = uncentring[0, 1:].any()
        intercept = priors[first].declare(f"{first}_at_means" if centred else first)
        slopes = [priors[name].declare(name) for name in others]
        coefficients = pt.stack([LINKS[self.intercept_link].forward(intercept), *slopes])
        if centred:
            pm.Deterministic(stored(first), pt.dot(uncentring[0], coefficients))
        return pt.dot(self.design @ uncentring, coefficients)

    def form(self, priors: Mapping[str, Prior]) -> Form:
        size, uncentring = len(self.names), self.uncentring(priors)
        means, sds, special = np.zeros(size), np.zeros(size), {}
        for j, name in enumerate(self.names):
            prior, link = priors[name], self.intercept_link if j == 0 else "identity"
            if prior.name == "normal" and link == "identity":
                means[j], sds[j] = prior.arguments
                continue
            low, means[j], high = LINKS[link].forward(prior.landmark(np.array([0.16, 0.5, 0.84])))
            if not prior.fixed:
                # Its tails may be long, so the normal that stands in for it is a wide one.
                sds[j] = high - low
                special[j] = Special(prior, link, means[j], sds[j])
        design = self.design @ uncentring
        # If all are held, one stays and moves nothing, so that there is something to sample.
        normal = [j for j in range(size) if sds[j] and j not in special] if sds.any() else [0]
        # Orthogonal columns keep their digits when they are squared.
        triangle = np.linalg.qr(design[:, normal] * sds[normal], mode="r")
        basis = np.eye(size)[:, [*special, *normal]] * sds[:, None]
        basis[:, len(special) :] = basis[:, len(special) :] @ np.linalg.svd(triangle)[2].T

        def report(scalars: Mapping[str, Array], effects: Sequence[Array]) -> dict[str, Array]:
            coefficients = uncentring @ (means + effects[0] @ basis.T).T
            coefficients[0] = LINKS[self.intercept_link].inverse(coefficients[0])
            return dict(zip(self.names, coefficients, strict=True))

        block = Block(basis.shape[1], design @ basis, special=dict(enumerate(special.values())))
        return Form([block], {}, report, design @ means)

    def take(self, rows: Array) -> Self:
        return replace(self, design=self.design[rows])

    def draws(self, lookup: Lookup, rng: np.random.Generator) -> AtRows:
        coefficients = np.column_stack([lookup(name) for name in self.names])
        coefficients[:, 0] = LINKS[self.intercept_link].forward(coefficients[:, 0])
        return lambda rows: coefficients @ self.design[rows].T

    def where_priors_hold(self, priors: Mapping[str, Prior], lookup: Lookup) -> dict[str, Array]:
        centring = np.linalg.inv(self.uncentring(priors))[0]
        return {self.names[0]: centring @ [lookup(name) for name in self.names]}
