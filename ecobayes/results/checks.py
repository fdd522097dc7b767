"""Whether a fitted model suits its data."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.messages import Note, listing
from ecobayes.names import INTERCEPT
from ecobayes.priors import Prior
from ecobayes.results.summaries import pooled

REPLICATED_VALUES = 2_000_000
TAIL = 0.01


def uninformed(names: Sequence[str], priors: Mapping[str, Prior], fit: xr.DataTree) -> list[Note]:
    """Whether the data narrowed each coefficient's default prior."""
    weak = [
        name
        for name in names
        if name != INTERCEPT
        and not priors[name].user
        and pooled(fit, name).std() > 0.4 * priors[name].arguments[1]
    ]
    if not weak:
        return []
    detail = f"The data say little about {listing(weak)}: the interval depends on the prior."
    return [Note("information", False, detail)]


def replicates(rows: int) -> int:
    """How many tables of so many rows a quick check can simulate."""
    return int(np.clip(REPLICATED_VALUES // rows, 20, 500))


def replicate(
    response: Response, eta: Array, parameters: Mapping[str, Array], rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """By (sample, row): the standardised residuals of the data and of tables simulated from the
    fit, and those tables."""
    family, arguments = response.family, response.arguments(parameters)
    simulated = family.draw(rng, eta, **arguments)
    with np.errstate(all="ignore"):  # a row with no trials has no information
        sd = np.sqrt(family.information(eta, **arguments))
        seen, expected = (
            np.nan_to_num(family.score(y, eta, **arguments) / sd, posinf=0, neginf=0)
            for y in (response.y, simulated)
        )
    return seen, expected, simulated


def overdispersion(seen: Array, expected: Array, advice: str) -> Note:
    """Whether the data's residuals are as large as the simulated ones."""
    seen, expected = (seen**2).sum(axis=1), (expected**2).sum(axis=1)
    ratio = np.median(seen) / np.median(expected)
    detail = f"The data vary {ratio:.2f} times as much as the model expects"
    if ratio > 1.1 and (expected >= seen).mean() < 2 * TAIL:
        detail = f"Overdispersion. {detail}, so its intervals are too narrow. {advice}"
        return Note("overdispersion", False, detail)
    if ratio < 0.8 and (expected <= seen).mean() < TAIL:
        return Note("overdispersion", False, f"Underdispersion. {detail}.")
    return Note("overdispersion", True, f"{detail}.")
