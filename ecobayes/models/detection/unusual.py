"""Find a season or an occasion that the model does not account for."""

import numpy as np

from ecobayes.maths import Array

FALSE_ALARM = 0.01  # for all the statistics and times together


def share(successes: Array, trials: Array) -> Array:
    """Steadied, so that it exists with no trials."""
    return (successes + 0.5) / (trials + 1)


def most(observed: Array, simulated: Array) -> tuple[int, ...] | None:
    """The place of the statistic farthest from its (sample, ...) simulations, if too far."""
    from scipy.special import stdtrit

    spread, samples = simulated.std(axis=0, ddof=1), len(simulated)
    distance = np.abs(observed - simulated.mean(axis=0)) / np.where(spread > 1e-9, spread, np.inf)
    limit = -stdtrit(samples - 1, FALSE_ALARM / 2 / distance.size) * np.sqrt(1 + 1 / samples)
    # Small counts are not normal, so it must also lie beyond every simulation.
    distance *= (observed > simulated.max(axis=0)) | (observed < simulated.min(axis=0))
    place = np.unravel_index(distance.argmax(), distance.shape)
    return tuple(map(int, place)) if distance[place] > limit else None
