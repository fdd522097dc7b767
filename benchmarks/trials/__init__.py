"""Simulated data sets whose parameters are drawn from known priors, a file for each model.

They are written from the manual's equations. Only migration's tracks, and the basis of a smooth,
come from the library.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import stats

FROM_SCIPY = {
    "normal": stats.norm,
    "half_normal": lambda sd: stats.halfnorm(0, sd),
    "exponential": lambda rate: stats.expon(0, 1 / rate),
    "uniform": lambda lower, upper: stats.uniform(lower, upper - lower),
    "lognormal": lambda mean, sd: stats.lognorm(sd, 0, np.exp(mean)),
    "gamma": lambda shape, rate: stats.gamma(shape, 0, 1 / rate),
    "pareto": lambda least, shape: stats.pareto(shape, 0, least),
    "student_t": stats.t,
}


@dataclass
class Trial:
    rng: np.random.Generator
    build: Callable | None = None  # takes priors= and `wrong`, and gives the unfitted model
    wrong: dict = field(default_factory=dict)  # options that make it the wrong model
    priors: dict = field(default_factory=dict)
    truth: dict = field(default_factory=dict)
    # For what is not simply a parameter: functions of the fit that give its draws.
    draws: dict = field(default_factory=dict)

    def draw(self, name, distribution, *arguments, within=(-np.inf, np.inf)):
        """A parameter's true value, from its prior."""
        self.priors[name] = f"{distribution}({', '.join(repr(float(a)) for a in arguments)})"
        prior = FROM_SCIPY[distribution](*arguments)
        self.truth[name] = float(prior.ppf(self.rng.uniform(*prior.cdf(within))))
        return self.truth[name]

    def size(self, least, most):
        """A whole number, spread evenly on a log scale."""
        return round(least * (most / least) ** self.rng.random())

    def uneven(self, groups, rows):
        """Each row's group. All groups have a row, and some may have most of them."""
        shares = self.rng.dirichlet(np.full(groups, self.rng.choice([0.5, 2, 50])))
        return np.r_[np.arange(groups), self.rng.choice(groups, max(rows - groups, 0), p=shares)]


def observe(trial, family, eta, unit=1.0, trials=None, spread=None):
    """Draw the family's own parameters, but for any `spread` by row, and then a response."""
    rng, draw, base = trial.rng, trial.draw, family.removeprefix("zero_inflated_")
    if family.startswith("hurdle_"):
        present = rng.random(len(eta)) >= draw("zero_inflation", "uniform", 0, 0.6)
        return observe(trial, family.removeprefix("hurdle_"), eta) * present
    if family == "zero_inflated_ordered_beta":
        present = rng.random(len(eta)) >= draw("zero_inflation", "uniform", 0, 0.6)
        return observe(trial, "ordered_beta", eta) * present
    if family == "ordered_beta":
        lower, latent = draw("zero_cut", "normal", -1.5, 0.7), rng.logistic(eta)
        upper = lower + draw("cut_gap", "lognormal", 1.4, 0.3)
        return np.select(
            [latent < lower, latent > upper], [0, 1], observe(trial, "beta", eta, spread=spread)
        )
    if base in ("gaussian", "student_t", "lognormal"):
        sigma = draw("sigma", "half_normal", unit) if spread is None else spread
        if base == "student_t":
            nu = draw("nu", "gamma", 2, 0.1, within=(1, np.inf))
            return eta + sigma * rng.standard_t(nu, len(eta))
        return (np.exp if base == "lognormal" else np.asarray)(rng.normal(eta, sigma))
    if base in ("poisson", "negative_binomial"):
        mean = np.exp(eta)
        if base == "negative_binomial":
            dispersion = draw("dispersion", "lognormal", 1, 1) if spread is None else spread
            mean = rng.gamma(dispersion, mean / dispersion)
        extra = draw("zero_inflation", "uniform", 0, 0.6) if base != family else 0
        return rng.poisson(mean) * (rng.random(len(eta)) >= extra)
    if base == "gamma":
        shape = draw("shape", "lognormal", 1.5, 1)
        return rng.gamma(shape, np.exp(eta) / shape)
    rate = 1 / (1 + np.exp(-eta))
    if base.startswith("beta"):
        concentration = draw("concentration", "lognormal", 3, 0.8) if spread is None else spread
        rate = rng.beta(rate * concentration, (1 - rate) * concentration)
    return rate if base == "beta" else rng.binomial(1 if base == "bernoulli" else trials, rate)
