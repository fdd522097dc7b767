"""Which sites were occupied: drawn after the fit, given each site's history."""

from dataclasses import dataclass, replace

import numpy as np

from ecobayes.maths import Array
from ecobayes.models.detection import presence
from ecobayes.models.detection.histories import ALWAYS, NEVER
from ecobayes.models.occupancy.records import Records
from ecobayes.results import summaries
from ecobayes.results.fit import Fit

VALUES, LEAST_DRAWS = 6_000_000, 500
SURE = 0.95


@dataclass(frozen=True)
class States:
    """Draws, by sample."""

    # By site, species and season.
    occupied: Array
    chance: Array  # given the site's history
    expected: Array  # from its covariates and groups alone
    # By species and step between seasons, averaged over the sites that could change.
    colonisation: Array
    extinction: Array
    # By species.
    detection: Array  # at a visit, averaged over the visits to occupied sites
    found: Array  # the chance of a detection at any of a season's visits to an occupied site

    @property
    def visits_needed(self) -> Array:
        """To detect a species that is there with probability SURE."""
        return np.log1p(-SURE) / np.log1p(-self.detection.clip(1e-9, SURE))


def draw(model: Records, fit: Fit, few: bool = False) -> States:
    """The same for every table, figure and sentence of a fit. A `few` give only rough medians."""
    rng, histories = fit.rng(), model.histories
    # A detection proves presence, even if a missing covariate kept its visit out of the fit.
    seen = np.asfortranarray(model.data["seen"].values == 1)
    proved = np.where(seen & (histories.detection == NEVER), ALWAYS, histories.detection)
    used = np.asfortranarray(histories.detection != NEVER)
    visits = used.sum(axis=2).reshape(model.shape)
    blocks = []
    lookup = summaries.lookup(fit, 50) if few else model.some_draws(fit, VALUES, LEAST_DRAWS)
    for entry, stay, p in model.chances(lookup, rng, replace(histories, detection=proved)):
        chance, occupied = presence.given_history(seen, entry, stay, p, rng)
        p *= used
        by_unit = [occupied, chance, presence.expected(entry, stay), entry, 1 - stay]
        by_unit += [p.sum(axis=-1), 1 - (1 - p).prod(axis=-1)]
        occupied, chance, expected, gamma, epsilon, summed, found = (
            array.reshape(-1, *model.shape) for array in by_unit
        )
        before = chance[..., :-1]
        blocks.append((
            occupied,
            chance.astype(np.float32),
            expected.astype(np.float32),
            _mean(gamma[..., 1:], 1 - before, 1),
            _mean(epsilon[..., 1:], before, 1),
            _mean(summed / visits.clip(1), chance * visits, (1, 3)),
            _mean(found, chance * (visits > 0), (1, 3)),
        ))  # fmt: skip
    return States(*map(np.concatenate, zip(*blocks, strict=True)))


def _mean(values: Array, weights: Array, axis: int | tuple[int, ...]) -> Array:
    return np.average(values, axis, weights + 1e-12)
