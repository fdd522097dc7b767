"""What each track knows, as weighted bins of departure by duration, and their probabilities."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ecobayes.maths import Array, Tensor, maths
from ecobayes.models.migration.timing import Timing, cube_root_normal
from ecobayes.models.migration.tracks.status import Track

# Days before a track starts, as edges of the bins in which its unseen departure may lie.
EARLIER = np.r_[0:40:2, 40:145:5]
TIGHT = 2  # days: a date with a smaller SD is one normal
BLOCKS, BLOCK_DAYS = 8, (4, 8)  # a vaguer one is cut into about so many blocks, of such widths
# A move that fell in a gap has both SDs above VAGUE days, and needs fewer and smoother blocks.
VAGUE, GAP_BLOCKS, OVERLAP = 8, 5, 2.5
UNSEEN = 30  # days: a departure with a larger SD came at any time before the track
COLUMNS = (
    *("departure", "root", "departure_variance", "root_variance", "covariance"),
    *("departure_side", "root_side", "weight"),
)
LEAST_LIKELIHOOD = 1e-250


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


def as_normals(bins: Array) -> dict[str, Array]:
    """Each bin as a normal in departure and in the cube root of duration, with its mean and spread.

    An open bin is its one edge: `_side` is 1 for all above it, and -1 for all below.
    """
    first, last, shortest, longest, weight = bins.T
    later, longer = np.isinf(last), np.isinf(longest)
    shorter = ~longer & (shortest <= 0) & (longest - shortest > 1.001)
    low, high = np.cbrt(shortest.clip(0)), np.cbrt(longest.clip(0))
    days, roots = np.where(later, 0, last - first), np.where(longer | shorter, 0, high - low)
    return {
        "departure": first + days / 2,
        "root": np.select([later, shorter], [-100, high], low + roots / 2),
        "departure_variance": days**2 / 12,
        "root_variance": roots**2 / 12,
        "covariance": np.zeros(len(bins)),
        "departure_side": later.astype(float),
        "root_side": longer - shorter.astype(float),
        "weight": weight * (days + later) * (roots + (longer | shorter)),
    }


def merged(bins: Array, track: Array) -> dict[str, Array]:
    """`as_normals`, with neighbours merged into one normal that keeps their means and spreads.

    A herd's dates vary smoothly over a few days, so most tracks need one, and not dozens.
    """
    normals = as_normals(bins)
    departure, root, weight = normals["departure"], normals["root"], normals["weight"] + 1e-300
    keys = [track, normals["departure_side"], normals["root_side"]]
    whole = _numbered(keys)
    arrival = np.where(normals["root_side"] == 0, departure + root**3, 0)
    dates = departure, arrival
    sds = [_means((d - _means(d, weight, whole)[whole]) ** 2, weight, whole) ** 0.5 for d in dates]
    in_a_gap = ((np.minimum(*sds) > VAGUE)[whole]) & (normals["root_side"] == 0)
    for date, sd in zip(dates, sds, strict=True):
        by_track = pd.Series(date).groupby(whole)
        first, last = by_track.transform("min").to_numpy(), by_track.transform("max").to_numpy()
        width = ((last - first) / BLOCKS).clip(*BLOCK_DAYS).round()
        width = np.where(in_a_gap, (last - first + 1) / GAP_BLOCKS, width)
        keys.append((date - first) // width * (sd[whole] > TIGHT))
    block = _numbered(keys)
    found = {name: _means(column, weight, block) for name, column in normals.items()}
    late, long = departure - found["departure"][block], root - found["root"][block]
    found["departure_variance"] += _means(late**2, weight, block)
    found["root_variance"] += _means(long**2, weight, block)
    found["covariance"] = _means(late * long, weight, block)
    first_bin = np.unique(block, return_index=True)[1]
    # Wide blocks must overlap, or the ripples between them would trap the sampler.
    wide = in_a_gap | (sds[0][whole] > UNSEEN)
    for name in ("departure_variance", "root_variance", "covariance"):
        found[name] *= np.where(wide[first_bin], OVERLAP, 1)
    found |= {side: normals[side][first_bin] for side in ("departure_side", "root_side")}
    return found | {"weight": np.bincount(block, weight), "track": track[first_bin]}


def _numbered(keys: list[Array]) -> Array:
    return pd.Series(keys[0]).groupby(keys).ngroup().to_numpy()


def _means(column: Array, weight: Array, block: Array) -> Array:
    return np.bincount(block, weight * column) / np.bincount(block, weight)


def likelihoods(normals: Mapping[str, Tensor], timing: Timing) -> Tensor:
    """Each normal's weight times its probability, for an animal with this timing.

    Over the few days that a normal spans, the root of duration is a straight line in departure.
    """
    m, error, covariance = maths(*timing), normals["departure_variance"], normals["covariance"]
    late, spread = normals["departure"] - timing.departure, timing.departure_sd**2
    duration, cv = timing.duration_given(normals["departure"])
    root, root_sd = cube_root_normal(duration, cv)
    eased = duration + (timing.easing * timing.usual_duration) ** 2 / (4 * duration)
    tilt, total = -timing.compensation * root / (3 * eased), spread + error
    long = normals["root"] - root + late * (tilt * error - covariance) / total
    shared = (tilt * spread * (tilt * error - 2 * covariance) - covariance**2) / total
    result = normals["weight"]
    for side, off, variance in (
        (normals["departure_side"], late, total),
        (normals["root_side"], long, root_sd**2 + normals["root_variance"] + shared),
    ):
        scale = 1 / m.sqrt(2 * variance)
        density = m.exp(-((off * scale) ** 2)) * scale / math.sqrt(math.pi)
        result = result * ((1 - side**2) * density + side**2 * m.erfc(side * off * scale) / 2)
    return result
