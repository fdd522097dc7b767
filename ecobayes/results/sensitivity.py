"""How much the priors matter, by ArviZ's power scaling."""

import warnings
from typing import TYPE_CHECKING

import xarray as xr

from ecobayes.messages import Note, listing
from ecobayes.results.summaries import shown

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

THRESHOLD = 0.05


def _varying(group: xr.Dataset) -> xr.Dataset:
    return group[[name for name, draws in group.items() if draws.max() > draws.min()]]


def prior_sensitivity(fit: "Fit") -> Note:
    import arviz as az

    posterior = _varying(fit.children["posterior"].to_dataset())
    log_prior = _varying(fit.model.log_prior(fit))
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
