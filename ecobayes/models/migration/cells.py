"""What each track knows, as weighted cells of departure by duration, and their probabilities."""

from collections.abc import Callable, Mapping

import numpy as np

from ecobayes.maths import Array, Tensor
from ecobayes.models.migration.status import Track

# Days before a track starts, as edges of the bins in which its unseen departure may lie.
EARLIER = np.r_[0:40:2, 40:145:5]
FAR = 1e6  # stands for infinity, which has no gradient


def of_track(track: Track, resident_share: float) -> tuple[Array, float]:
    """Rows of (departure from, to, duration from, to, weight), and the weight of not migrating."""
    found = track.evidence
    if found is None and track.still is not None:
        arrived_by, left_after = track.still
        leaves, middle = _before(arrived_by)
        late = _rows(left_after, np.inf, 0, np.inf, 1 - resident_share)
        early = _rows(*leaves, 0, arrived_by - middle, 1 - resident_share)
        return np.vstack([late, early]), resident_share
    if found is None:
        return np.empty((0, 5)), 1.0
    if track.arrived_after is not None:
        day, weight = _marginal(found.departure, found.weight)
        return _rows(day - 0.5, day + 0.5, track.arrived_after - day, np.inf, weight), 0.0
    if track.left_before is not None:
        day, weight = _marginal(found.arrival, found.weight)
        leaves, middle = _before(track.left_before)
        duration = np.maximum(day[:, None] - middle, 0)
        return _rows(*leaves, duration - 0.5, duration + 0.5, weight[:, None]), 0.0
    day, duration = found.departure, found.arrival - found.departure
    return _rows(day - 0.5, day + 0.5, duration - 0.5, duration + 0.5, found.weight), 0.0


def _rows(*columns: Array | float) -> Array:
    return np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, 5)


def _marginal(dates: Array, weight: Array) -> tuple[Array, Array]:
    days, which = np.unique(dates, return_inverse=True)
    return days, np.bincount(which, weight)


def _before(day: float) -> tuple[tuple[Array, Array], Array]:
    lower, upper = day - EARLIER[1:], day - EARLIER[:-1]
    return (lower, upper), (lower + upper) / 2


def index(cells: Array, group: Array) -> dict[str, Array]:
    """Cells as look-ups, so that each bin of a herd-year is worked out once."""
    # On the cube-root scale, where a gamma is normal, the first bin takes all below zero.
    durations = np.where(cells[:, 2:4] > 0, np.cbrt(cells[:, 2:4]), -np.inf)
    tables = {"weight": cells[:, 4]}
    for name, bounds in (("departure", cells[:, :2]), ("duration", durations)):
        days, day = np.unique(np.clip(bounds, -FAR, FAR), return_inverse=True)
        edges, edge = np.unique(group[:, None].astype(int) * len(days) + day, return_inverse=True)
        bins, which = np.unique(edge[:, 0] * len(edges) + edge[:, 1], return_inverse=True)
        tables |= {
            f"{name}_edge": days[edges % len(days)],
            f"{name}_group": edges // len(days),
            f"{name}_from": bins // len(edges),
            f"{name}_to": bins % len(edges),
            f"{name}_bin": which,
        }
    return tables


def cube_root_normal(duration: Tensor, cv: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and SD of a gamma's cube root, which is normal (Wilson and Hilferty's form).

    It gives the probability of any span of days, with a cheap gradient.
    """
    root = duration ** (1 / 3)
    return root * (1 - cv**2 / 9), root * cv / 3


def likelihoods(
    timing: Mapping[str, Tensor], tables: Mapping[str, Tensor], erfc: Callable[[Tensor], Tensor]
) -> Tensor:
    """Each cell's weight times its probability. Herd-years are the last axis of `timing`."""
    normals = {
        "departure": (timing["departure"], timing["departure_sd"]),
        "duration": cube_root_normal(timing["duration"], timing["duration_cv"]),
    }
    result = tables["weight"]
    for name, (mean, sd) in normals.items():
        edge, group, start, end, which = (
            tables[f"{name}_{part}"] for part in ("edge", "group", "from", "to", "bin")
        )
        z = (edge - mean[..., group]) / sd[..., group]
        # Measured from the nearer tail, so that a far bin is not lost to rounding.
        side = (z > 0) - 0.5
        tail = side * erfc(2**0.5 * side * z)
        chance = (side[..., end] - side[..., start]) + (tail[..., start] - tail[..., end])
        result = result * chance[..., which]
    return result
