"""How much the priors matter."""

import warnings
from collections.abc import Callable, Mapping

import numpy as np
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import Note, listing
from ecobayes.names import shown
from ecobayes.priors import Prior
from ecobayes.results.printing import estimate, number

THRESHOLD = 0.05
TAIL = 0.005


def against_data(
    priors: Mapping[str, Prior],
    draws: Mapping[str, Array],
    refit: Callable[[dict[str, Prior]], Mapping[str, Array]],
) -> list[Note]:
    """A note for each of the user's priors that holds its parameter away from the data.

    Draws alone cannot tell: a tight prior comes back unchanged whether the data agree or lie a
    thousand of its SDs away. So where one has weight, `refit` gives draws under the defaults.
    """
    defaults = {
        name: prior.default
        for name, prior in priors.items()
        if prior.default and not prior.fixed and name in draws and _has_weight(prior, draws[name])
    }
    if not defaults:
        return []
    free, notes = refit({**priors, **defaults}), []
    for name in defaults:
        for ours, theirs in zip(_columns(draws[name]), _columns(free[name]), strict=True):
            answer = np.median(ours)
            shares = np.array([(theirs < answer).mean(), _shares(priors[name], theirs).mean()])
            if (np.minimum(shares, 1 - shares) < TAIL).all():
                detail = (
                    f"Your prior for {name!r}, {priors[name]}, decides the answer against the "
                    f"data. It gives {number(answer, 4 * ours.std())}, where the default prior "
                    f"gives {estimate(theirs)}. Check its units, or widen it."
                )
                notes.append(Note("prior against data", False, detail))
                break
    return notes


def _columns(draws: Array) -> Array:
    return draws.reshape(len(draws), -1).T


def _shares(prior: Prior, values: Array) -> Array:
    """How much of the prior lies below each value."""
    lower, upper = prior.scipy.cdf(prior.bounds)
    return ((prior.scipy.cdf(values) - lower) / max(upper - lower, 1e-300)).clip(0, 1)


def _has_weight(prior: Prior, draws: Array) -> bool:
    """Whether the prior sets much of the posterior's width, or pulls it by half an SD."""
    from scipy.special import ndtri

    # On this scale the prior is standard normal. Past 7, its tail is lost to rounding.
    scores = ndtri(_shares(prior, _columns(draws))).clip(-7, 7)
    distance, width = np.abs(scores.mean(axis=1)), scores.std(axis=1)
    return bool(((width > 0.5) | (distance * width > 0.5) | (distance > 5)).any())


def _varying(group: xr.Dataset) -> xr.Dataset:
    return group[[name for name, draws in group.items() if draws.max() > draws.min()]]


def prior_sensitivity(posterior: xr.Dataset, log_prior: xr.Dataset) -> Note:
    """ArviZ's power scaling of the priors."""
    import arviz as az

    posterior, log_prior = _varying(posterior), _varying(log_prior)
    if not log_prior.data_vars:
        return Note("prior sensitivity", True, "This model has only flat priors, or none.")
    tree = xr.DataTree.from_dict({"posterior": posterior, "log_prior": log_prior})
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of ArviZ's own calls
        shifts = {shown(name): float(shift.max()) for name, shift in az.psense(tree).items()}
    moved = [name for name, shift in shifts.items() if shift >= THRESHOLD]
    worst = max(shifts, key=lambda name: shifts[name])
    detail = (
        f"The most sensitive to the priors is {worst}, at {shifts[worst]:.2f} (limit {THRESHOLD})."
    )
    if moved:
        detail += f" The priors matter for {listing(moved)}: state them, and try others."
    return Note("prior sensitivity", not moved, detail)
