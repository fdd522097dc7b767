"""Priors as plain data, in the user's units."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ecobayes.maths import Tensor
from ecobayes.messages import listing
from ecobayes.names import stored

REAL = (-math.inf, math.inf)
POSITIVE = (0.0, math.inf)


@dataclass(frozen=True)
class Distribution:
    """A prior's arguments, under PyMC's names, and its twin in SciPy."""

    pymc: str
    arguments: tuple[str, ...]
    scipy: Callable[..., Any]


DISTRIBUTIONS = {
    "normal": Distribution("Normal", ("mu", "sigma"), lambda s, m, sd: s.norm(m, sd)),
    "student_t": Distribution("StudentT", ("nu", "mu", "sigma"), lambda s, *a: s.t(*a)),
    "cauchy": Distribution("Cauchy", ("alpha", "beta"), lambda s, *a: s.cauchy(*a)),
    "uniform": Distribution("Uniform", ("lower", "upper"), lambda s, a, b: s.uniform(a, b - a)),
    "half_normal": Distribution("HalfNormal", ("sigma",), lambda s, sd: s.halfnorm(0, sd)),
    "half_cauchy": Distribution("HalfCauchy", ("beta",), lambda s, b: s.halfcauchy(0, b)),
    "exponential": Distribution("Exponential", ("lam",), lambda s, r: s.expon(0, 1 / r)),
    "gamma": Distribution("Gamma", ("alpha", "beta"), lambda s, a, r: s.gamma(a, 0, 1 / r)),
    "lognormal": Distribution(
        "LogNormal", ("mu", "sigma"), lambda s, m, sd: s.lognorm(sd, 0, math.exp(m))
    ),
    "beta": Distribution("Beta", ("alpha", "beta"), lambda s, *a: s.beta(*a)),
    "pareto": Distribution("Pareto", ("m", "alpha"), lambda s, m, a: s.pareto(a, 0, m)),
}


@dataclass(frozen=True)
class Prior:
    """A distribution, cut to the values that its parameter can take (`domain`).

    The name "fixed" holds the parameter at its one argument.
    """

    name: str
    arguments: tuple[float, ...]
    domain: tuple[float, float] = REAL
    user: bool = False
    default: Prior | None = field(default=None, compare=False, repr=False)  # that it replaced

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Prior:
        default = cls.from_saved(saved["default"]) if saved.get("default") else None
        arguments, domain = tuple(saved["arguments"]), tuple(saved["domain"])
        return cls(saved["name"], arguments, domain, saved["user"], default)

    def __str__(self) -> str:
        arguments = ", ".join(f"{float(f'{a:.5g}'):.10g}" for a in self.arguments)
        return f"{self.name}({arguments})"

    @property
    def fixed(self) -> bool:
        return self.name == "fixed"

    @property
    def scipy(self) -> Any:
        """The distribution before it is cut to the domain."""
        from scipy import stats

        return DISTRIBUTIONS[self.name].scipy(stats, *self.arguments)

    @property
    def support(self) -> tuple[float, float]:
        first, last = self.arguments[0], self.arguments[-1]
        known = {"fixed": (first, first), "uniform": (first, last), "beta": (0.0, 1.0)}
        known |= {"pareto": (first, math.inf), "normal": REAL, "student_t": REAL, "cauchy": REAL}
        return known.get(self.name, POSITIVE)

    @property
    def bounds(self) -> tuple[float, float]:
        """Where both the distribution and the domain allow the parameter to be."""
        return max(self.support[0], self.domain[0]), min(self.support[1], self.domain[1])

    @property
    def cut(self) -> tuple[float, float] | None:
        """The bounds, if the domain makes them narrower than the distribution's own."""
        return None if self.bounds == self.support else self.bounds

    @property
    def form(self) -> tuple[float, ...]:
        """(a, b, c, logged, m, s, nu): every density is x^a (1 - x)^b exp(-c x), times a Student-t
        in (x - m) / s, or in log(x) if `logged`."""
        first, last, flat, normal = self.arguments[0], self.arguments[-1], math.inf, 1e15
        return {
            "normal": (0, 0, 0, 0, first, last, normal),
            "student_t": (0, 0, 0, 0, *self.arguments[1:], first),
            "cauchy": (0, 0, 0, 0, first, last, 1),
            "uniform": (0, 0, 0, 0, 0, flat, 1),
            "half_normal": (0, 0, 0, 0, 0, first, normal),
            "half_cauchy": (0, 0, 0, 0, 0, first, 1),
            "exponential": (0, 0, first, 0, 0, flat, 1),
            "gamma": (first - 1, 0, last, 0, 0, flat, 1),
            "lognormal": (-1, 0, 0, 1, first, last, normal),
            "beta": (first - 1, last - 1, 0, 0, 0, flat, 1),
            "pareto": (-last - 1, 0, 0, 0, 0, flat, 1),
        }[self.name]

    def quantile(self, share: Any) -> Any:
        if self.fixed:
            return np.full(np.shape(share), self.arguments[0])
        distribution = self.scipy
        lower, upper = distribution.cdf(self.bounds)
        return distribution.ppf(lower + share * (upper - lower))

    def landmark(self, share: Any) -> Any:
        """A quantile to start or bound a search, with shapes below 1 raised to it.

        Most quantiles of gamma(0.001, 0.001) round to zero.
        """
        shapes = {"gamma": 1, "beta": 2}.get(self.name, 0)
        raised = (*(max(1.0, shape) for shape in self.arguments[:shapes]), *self.arguments[shapes:])
        return replace(self, arguments=raised).quantile(share)

    def declare(self, name: str, **options: Any) -> Tensor:
        """Add the parameter to the PyMC model in context. Options, such as dims, go to PyMC."""
        import pymc as pm
        import pytensor.tensor as pt

        name, lower, upper = stored(name), *(b if math.isfinite(b) else None for b in self.bounds)
        if self.fixed:
            lengths = pm.modelcontext(None).dim_lengths
            shape = [lengths[dim] for dim in np.ravel(options.get("dims", ()))]
            return pm.Deterministic(name, pt.full(shape, np.float64(self.arguments[0])), **options)
        distribution = DISTRIBUTIONS[self.name]
        arguments = dict(zip(distribution.arguments, np.array(self.arguments, float), strict=True))
        if not self.cut:
            return getattr(pm, distribution.pymc)(name, **arguments, **options)
        if self.name == "uniform":
            return pm.Uniform(name, *np.array(self.cut, float), **options)
        if self.cut == POSITIVE and self.support == REAL and self.arguments[-2] == 0:
            del arguments[distribution.arguments[-2]]
            return getattr(pm, f"Half{distribution.pymc}")(name, **arguments, **options)
        whole = getattr(pm, distribution.pymc).dist(**arguments)
        return pm.Truncated(name, whole, lower=lower, upper=upper, **options)


def parse(key: str, written: str | float, default: Prior) -> Prior:
    """Read 'normal(0, 1)', or a number to hold the parameter at."""
    spelt = str(written).replace("−", "-")
    call = re.fullmatch(r"\s*([A-Za-z_ \-]+)\((.*)\)\s*", spelt)
    spellings = {name.replace("_", ""): name for name in [*DISTRIBUTIONS, "fixed"]}
    try:
        name = spellings[re.sub(r"[_ \-]", "", call[1].lower())] if call else "fixed"
        arguments = tuple(map(float, (call[2] if call else spelt).split(",")))
    except KeyError, ValueError:
        raise ValueError(
            f"Cannot read the prior {written!r} for {key!r}. Give a number, or text such as "
            f"'normal(0, 1)' with one of {listing(DISTRIBUTIONS, 20)}."
        ) from None
    expected = ("value",) if name == "fixed" else DISTRIBUTIONS[name].arguments
    signed = {"value", "mu", "lower", "upper"} | ({"alpha"} if name == "cauchy" else set())
    if len(arguments) != len(expected) or not all(
        math.isfinite(value) and (value > 0 or argument in signed)
        for argument, value in zip(expected, arguments, strict=True)
    ):
        raise ValueError(
            f"The prior {written!r} for {key!r} must be {name}({', '.join(expected)}), with "
            "finite numbers, and scales and shapes above zero."
        )
    prior = replace(default, name=name, arguments=arguments, user=True, default=default)
    lower, upper = prior.bounds
    if lower > upper or (lower == upper and not prior.fixed):
        raise ValueError(
            f"The prior {written!r} for {key!r} allows no value between {default.domain[0]:g} "
            f"and {default.domain[1]:g}."
        )
    return prior


def resolve(
    defaults: Mapping[str, Prior], given: Mapping[str, Any] | None, may_vanish: Collection[str] = ()
) -> dict[str, Prior]:
    """The default priors, with those that the user replaced.

    None may be held at a limit of its domain, except those of `may_vanish` at zero.
    """
    if given and not isinstance(given, Mapping):
        raise ValueError("priors= takes names and text, such as {'slope': 'normal(0, 1)'}.")
    given = given or {}
    if unknown := [key for key in given if key not in defaults]:
        raise ValueError(
            f"This model has no prior for {listing(unknown)}. It has {listing(defaults, 60)}."
        )
    users = {key: parse(key, written, defaults[key]) for key, written in given.items()}
    for key, prior in users.items():
        value = prior.arguments[0]
        if prior.fixed and value in prior.domain and not (value == 0 and key in may_vanish):
            raise ValueError(f"{key!r} cannot be held at {value:g}, its limit.")
    return {**defaults, **users}
