"""Which sites were occupied: drawn after the fit, given each site's history."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ecobayes.maths import Array
from ecobayes.models.detection import presence
from ecobayes.models.detection.histories import ALWAYS, NEVER
from ecobayes.models.occupancy.records import Records
from ecobayes.results import summaries
from ecobayes.results.fit import Fit

VALUES, LEAST_DRAWS = 6_000_000, 400
SURE, MOST_STEPS = 0.95, 30


@dataclass(frozen=True)
class States:
    """Draws, by sample."""

    # By site, species and season.
    occupied: Array
    chance: Array  # given the site's history
    expected: Array  # from its covariates and groups alone
    hazard: Array  # n visits like its own all miss the species with probability exp(-n hazard)
    # By species and step between seasons, averaged over the sites that could change.
    colonisation: Array
    extinction: Array
    # By species.
    detection: Array  # at a visit, averaged over the visits to occupied sites
    found: Array  # the chance of a detection at any of a season's visits to an occupied site

    @cached_property
    def _by_species(self) -> tuple[Array, Array]:
        """(sample, species, site and season): the hazards, and weights for the occupied sites."""
        hazard, weights = (
            np.moveaxis(each, 2, 1).reshape(*self.found.shape, -1)
            for each in (self.hazard, (self.chance + 1e-12) * (self.hazard > 0))
        )
        return hazard, weights / weights.sum(axis=-1, keepdims=True).clip(1e-30)

    def missed(self, visits: Any) -> tuple[Array, Array]:
        """The share of occupied sites that so many visits miss, and how fast that falls."""
        hazard, weights = self._by_species
        left = weights * np.exp(-hazard * np.asarray(visits, np.float32)[..., None])
        return left.sum(axis=-1), (left * hazard).sum(axis=-1)

    @cached_property
    def visits_needed(self) -> Array:
        """To detect the species at a share SURE of its sites, easy and hard alike."""
        visits = np.zeros(self.found.shape)
        for _ in range(MOST_STEPS):  # Newton's method, which never overshoots here
            share, fall = (each.clip(1e-30) for each in self.missed(visits))
            visits += (step := np.log(share / (1 - SURE)).clip(0) * share / fall)
            if (step <= 0.002 * visits).all():
                break
        return visits.clip(1)


def draw(model: Records, fit: Fit, few: bool = False) -> States:
    """The same for every table, figure and sentence of a fit. A `few` give only rough medians."""
    rng, histories = fit.rng(), model.histories
    # A detection proves presence, even if a missing covariate kept its visit out of the fit.
    seen = np.asfortranarray(model.data["seen"].values == 1)
    proved = np.where(seen & (histories.detection == NEVER), ALWAYS, histories.detection)
    used = np.asfortranarray(histories.detection != NEVER)
    visits = used.sum(axis=2).reshape(model.shape)
    blocks, planned = [], visits
    if model.stops_when_seen:
        planned = np.maximum(visits, np.median(visits[(model.detections == 0) & (visits > 0)]))
    lookup = summaries.lookup(fit, 50) if few else model.some_draws(fit, VALUES, LEAST_DRAWS)
    for entry, stay, p in model.chances(lookup, rng, replace(histories, detection=proved)):
        chance, occupied = presence.given_history(seen, entry, stay, p, rng)
        p *= used
        by_unit = [occupied, chance, presence.expected(entry, stay), entry, 1 - stay]
        by_unit += [p.sum(axis=-1), -np.log1p(-p).sum(axis=-1)]
        occupied, chance, expected, gamma, epsilon, summed, hazard = (
            array.reshape(-1, *model.shape) for array in by_unit
        )
        before, hazard = chance[..., :-1], hazard / visits.clip(1)
        found = -np.expm1(-hazard * planned)
        blocks.append((
            occupied,
            chance.astype(np.float32),
            expected.astype(np.float32),
            hazard.astype(np.float32),
            _mean(gamma[..., 1:], 1 - before, 1),
            _mean(epsilon[..., 1:], before, 1),
            _mean(summed / visits.clip(1), chance * visits, (1, 3)),
            _mean(found, chance * (visits > 0), (1, 3)),
        ))  # fmt: skip
    return States(*map(np.concatenate, zip(*blocks, strict=True)))


def _mean(values: Array, weights: Array, axis: int | tuple[int, ...]) -> Array:
    return np.average(values, axis, weights + 1e-12)
