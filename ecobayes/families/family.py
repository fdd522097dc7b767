"""What every response distribution supplies."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ecobayes.families.links import LINKS, RELINK
from ecobayes.maths import Array, Tensor
from ecobayes.priors import POSITIVE, Prior

SPREADS = ("sigma", "dispersion", "shape", "concentration")


@dataclass(frozen=True)
class Family:
    """A distribution of the response y, given the linear predictor eta and named parameters.

    Families of successes also take `trials`, and their mean is a probability.
    """

    support: str  # real, counts, successes, positive, proportion, non-negative or closed proportion
    links: tuple[str, ...]  # eta is on the first
    parameters: tuple[str, ...]
    kernel: Callable[..., Tensor]  # (y, eta, **parameters): logp without `constant`
    draw: Callable[..., Array]  # (rng, eta, **parameters)
    score: Callable[..., Array]  # (y, eta, **parameters): the slope of logp in eta
    information: Callable[..., Tensor]  # (eta, **parameters): about the variance of the score
    # (y, **parameters): the costly part of logp, which a graph needs once for each distinct y.
    constant: Callable[..., Tensor] = lambda y, **_: 0.0
    # (the inverse link of eta, eta, **parameters): the mean of y.
    expectation: Callable[..., Array] = lambda centre, eta, **_: centre

    @property
    def counts(self) -> bool:
        return self.support == "counts"

    @property
    def hurdle(self) -> bool:
        """Whether `zero_inflation` gives all the zeros, and not only extra ones."""
        return self.support == "non-negative"

    @property
    def spread(self) -> str | None:
        """The parameter that a formula for the dispersion describes."""
        return next((name for name in self.parameters if name in SPREADS), None)

    def logp(self, y: Tensor, eta: Tensor, **parameters: Tensor) -> Tensor:
        return self.kernel(y, eta, **parameters) + self.constant(y, **parameters)

    def distinct(self, rows: Mapping[str, Array], spreads: Array | None = None) -> dict[str, Array]:
        """The data that `total` needs beyond `rows`: the `response`, and any `trials` or `se`.

        If the spread has a formula, `spreads` numbers the rows alike where it must be the same.
        """
        if not (self.spread and self.support in ("counts", "successes")):
            return {}
        keys = [*rows.values(), *([] if spreads is None else [spreads])]
        values, place, repeats = np.unique(keys, axis=1, return_inverse=True, return_counts=True)
        data = {f"distinct_{name}": column for name, column in zip(rows, values, strict=False)}
        data["distinct_rows"] = repeats.astype(float)
        return data if spreads is None else data | {"distinct_place": place}

    def total(
        self,
        data: Mapping[str, Tensor],
        eta: Tensor,
        parameters: Mapping[str, Tensor],
        known: Sequence[str] = (),
    ) -> Tensor:
        """A graph's log likelihood, summed over the rows, without what no parameter changes."""
        arguments = with_known(parameters, {name: data[name] for name in known})
        logp = self.kernel(data["response"], eta, **arguments).sum(axis=-1)
        if "distinct_rows" not in data:
            return logp
        if "distinct_place" in data:  # by their mean, so that each row keeps its own gradient
            name, repeats = str(self.spread), data["distinct_rows"]
            sums = repeats.zeros_like()[data["distinct_place"]].inc(parameters[name])
            parameters = {**parameters, name: sums / repeats}
        arguments = with_known(parameters, {name: data[f"distinct_{name}"] for name in known})
        constants = self.constant(data["distinct_response"], **arguments)
        return logp + (data["distinct_rows"] * constants).sum()

    def mean(self, eta: Array, **parameters: Array) -> Array:
        return self.expectation(LINKS[self.links[0]].inverse(eta), eta, **parameters)

    def relink(self, eta: Tensor, link: str) -> Tensor:
        """A linear predictor on any of `links`, as the eta that the other functions take."""
        return eta if link == self.links[0] else RELINK[self.links[0], link](eta)

    def priors(self, scale: float) -> Mapping[str, Prior]:
        """Default priors of the parameters, for a response whose SD is `scale`."""
        defaults = {
            "sigma": Prior("half_normal", (2.5 * scale,), POSITIVE),
            "nu": Prior("gamma", (2.0, 0.1), (1.0, math.inf)),
            "dispersion": Prior("lognormal", (1.5, 2.0), POSITIVE),
            "shape": Prior("lognormal", (1.5, 3.0), POSITIVE),
            "concentration": Prior("lognormal", (2.5, 2.5), POSITIVE),
            "zero_inflation": Prior("uniform", (0.0, 1.0), (0.0, 1.0)),
            "zero_cut": Prior("normal", (-2.0, 3.0)),
            "cut_gap": Prior("lognormal", (1.5, 1.0), POSITIVE),
        }
        return {name: defaults[name] for name in self.parameters}


def with_known(parameters: Mapping[str, Tensor], known: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A family's arguments, given the rows' `trials`, or their `se`, which adds to sigma."""
    arguments = {**parameters, **known}
    if "se" in arguments:
        arguments["sigma"] = (arguments["sigma"] ** 2 + arguments.pop("se") ** 2) ** 0.5
    return arguments
