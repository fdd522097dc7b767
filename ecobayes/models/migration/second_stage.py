"""Stage two: given each draw of the timing, draw the animals' dates, the ranges and scatters."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.models.migration import cells, layout, ramp, space
from ecobayes.models.migration.layout import ENDS
from ecobayes.models.migration.timing import QUANTITIES

SAMPLES = 1000
RANGE = ("longitude", "latitude", "east_sd", "north_sd", "correlation")
LOCATIONS = (
    *(f"{end}_{name}" for end in ENDS for name in RANGE),
    "ranging_scatter",
    "transit_scatter",
    "distance",
    "animal_distance",
)
PRIOR_DEGREES = 3  # of freedom of a range's covariance: the fewest that leave it no pull of its own


def cell_likelihoods(
    data: xr.Dataset, timing: Mapping[str, Array]
) -> Iterator[tuple[int, Array, Array]]:
    """For each track with cells: its number, its cells, and their (sample, cell) likelihoods.

    `timing` is by sample and group. A track outside any group has only its own evidence.
    """
    from scipy.special import erfc

    every, groups = data["cells"].values, data["track_group"].values
    for track, rows in enumerate(layout.spans(data["cell_track"].values, len(groups))):
        own = every[rows]
        if len(own) and groups[track] >= 0:
            tables = cells.index(own, np.full(len(own), groups[track]))
            yield track, own, cells.likelihoods(timing, tables, erfc)
        elif len(own):
            yield track, own, own[None, :, 4]


def draw(
    data: xr.Dataset,
    spec: Mapping[str, Any],
    groups: Mapping[str, xr.Dataset],
    rng: np.random.Generator,
) -> xr.Dataset:
    timing, samples = {}, SAMPLES
    if data.sizes["group"]:
        both = {**groups["posterior"].data_vars, **groups["group_effects"].data_vars}
        every = {q: both[q].values.reshape(-1, data.sizes["group"]) for q in QUANTITIES}
        chosen = np.linspace(0, len(every["departure"]) - 1, samples).astype(int)
        timing = {quantity: values[chosen] for quantity, values in every.items()}
    tracks = layout.tracks(data, spec)
    seen = tracks[["departure_seen", "arrival_seen"]].to_numpy()
    dates = np.full((samples, len(tracks), 2), np.nan, np.float32)
    for track, own, likelihood in cell_likelihoods(data, timing):
        if seen[track].any():
            running = np.cumsum(likelihood + 1e-300 * own[:, 4], axis=1)
            cell = own[(running < rng.random((samples, 1)) * running[:, -1:]).sum(axis=1)]
            departure = cell[:, :2].mean(axis=1)
            pair = np.column_stack([departure, departure + cell[:, 2:4].mean(axis=1)])
            dates[:, track] = np.where(seen[track], pair, np.nan)

    moved = tracks[seen.any(axis=1) & (tracks["group"] >= 0)]
    located = np.full((samples, data.sizes["group"], len(LOCATIONS)), np.nan)
    positions, centres = layout.positions(data), data["track_centres"].values
    for _, herd in moved.groupby("herd_code"):
        spreads = [_herd_covariance(herd, centres[:, end], seen[:, end]) for end in (0, 1)]
        for group, members in herd.groupby("group"):
            located[:, group] = _locations(members, positions, centres, dates, spreads, rng)

    # A date is known only to lie between two days' positions.
    dates += rng.uniform(-0.5, 0.5, dates.shape).astype(np.float32)
    dates = np.where(dates[..., :1] > dates[..., 1:], dates[..., ::-1], dates)
    return xr.Dataset(
        {
            "departure": (("sample", "track"), dates[..., 0]),
            "arrival": (("sample", "track"), dates[..., 1]),
        }
        | {name: (("sample", "group"), located[..., i]) for i, name in enumerate(LOCATIONS)}
    )


def _herd_covariance(herd: pd.DataFrame, centres: Array, seen: Array) -> Array:
    """Of one end's centres about their year's mean, or about the herd's if that says too little."""
    herd = herd[seen[herd.index]]
    if len(herd) < 2:
        return np.zeros((2, 2))
    places = pd.DataFrame(space.to_plane(centres[herd.index], space.middle(centres[herd.index])))
    years = herd["year"].to_numpy() * (len(herd) - herd["year"].nunique() >= 3)
    offsets = (places - places.groupby(years).transform("mean")).to_numpy()
    return offsets.T @ offsets / (len(herd) - len(set(years)))


def _locations(
    members: pd.DataFrame,
    positions: list[tuple[Array, Array]],
    centres: Array,
    dates: Array,
    spreads: list[Array],
    rng: np.random.Generator,
) -> Array:
    """(sample, location) draws for one herd-year."""
    seen = members[["departure_seen", "arrival_seen"]].to_numpy()
    # Each range has a map of its own, so that its north is true and its kilometres are too.
    located = [members.index[own | ~own.any()] for own in seen.T]
    origins = np.array([space.middle(centres[own, end]) for end, own in enumerate(located)])
    animals = [
        _animal(positions[track], row, dates[:, track], origins, rng)
        for track, row in zip(members.index, members.itertuples(), strict=True)
    ]
    own_centres, squares, free = (np.stack(part, axis=1) for part in zip(*animals, strict=True))
    squares, free = squares.sum(axis=1), free.sum(axis=1)
    with np.errstate(invalid="ignore"):
        scatters = np.sqrt(
            squares / rng.chisquare(np.maximum(free, 1e-9)) * np.where(free > 0, 1, np.nan)
        )
    columns, means = [], []
    for end in (0, 1):
        prior = spreads[end] + np.eye(2) * (squares[:, 0].mean() / max(free[:, 0].mean(), 1) + 1e-9)
        mean, covariance = _bivariate_normal(own_centres[:, seen[:, end], end], prior, rng)
        means.append(space.from_plane(mean, origins[end]))
        # Kept on one side of the date line, so that draws can be averaged.
        longitude = origins[end, 0] + (means[end][:, 0] - origins[end, 0] + 180) % 360 - 180
        east, north = np.sqrt(covariance[:, 0, 0]), np.sqrt(covariance[:, 1, 1])
        columns += [longitude, means[end][:, 1], east, north, covariance[:, 0, 1] / (east * north)]
    travelled = space.distance(*centres[members.index[seen.all(axis=1)]].transpose(1, 0, 2))
    average = np.full(len(dates), np.nan)
    if len(travelled) > 1:
        error = travelled.std(ddof=1) / np.sqrt(len(travelled))
        average = travelled.mean() + error * rng.standard_t(max(len(travelled) - 1, 3), len(dates))
    return np.column_stack([*columns, scatters, space.distance(*means), average])


def _animal(
    positions: tuple[Array, Array],
    track: Any,
    dates: Array,
    origins: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """By sample: its two centres, and the squares and degrees of freedom of its two scatters."""
    day, degrees = (part[positions[0] <= track.fitted_until] for part in positions)
    seen = np.array([track.departure_seen, track.arrival_seen])
    filled = np.where(seen, dates, [day[0], day[-1]])
    pairs, pair = np.unique(filled[:, 0] + 1j * filled[:, 1], return_inverse=True)
    departure, arrival = pairs.real[:, None], pairs.imag[:, None]
    stays = np.stack([day <= departure, day >= arrival])  # (end, pair, day)
    days = np.maximum(stays.sum(axis=2), 1)
    places = space.to_plane(degrees, origins[:, None])  # (end, day, axis)
    centres = stays @ places / days[..., None]
    ranging = (stays @ (places**2).sum(axis=2)[..., None])[..., 0] - days * (centres**2).sum(axis=2)
    ranging = np.maximum(ranging, 0)

    # Correlated positions are worth fewer independent ones. The size of the steps between them
    # ties their correlation to their variance.
    steps = (stays[..., 1:] & stays[..., :-1])[seen].any(axis=0)
    half_step = (
        steps @ space.length(np.diff(places[0], axis=0)) ** 2 / np.maximum(4 * steps.sum(axis=1), 1)
    )
    most = ramp.MOST_AUTOCORRELATION ** np.median(np.diff(day))
    memory = np.zeros(len(pairs))
    for _ in range(4):
        worth = np.maximum(days * (1 - memory) / (1 + memory), np.minimum(days, 2))
        about_centre = (days * (1 - 1 / worth))[seen].sum(axis=0)
        variance = ranging[seen].sum(axis=0) / np.maximum(2 * about_centre, 1)
        memory = np.clip(1 - half_step / (variance + 1e-12), 0, most)
    error = np.sqrt(variance / worth)[:, pair, None]
    drawn = centres[:, pair] + error * rng.standard_normal((2, len(pair), 2))
    free_ranging = 2 * about_centre * (1 - memory**2) / (1 + memory**2)

    moving = ~stays.any(axis=0) & seen.all()
    start, end = (stays @ places[0] / days[..., None])[:, :, None]
    # Measured across the route, where an error in the dates adds nothing.
    east, north = np.moveaxis((end - start) / (space.length(end - start)[..., None] + 1e-12), -1, 0)
    offset = places[0] - start
    on_the_way = moving.sum(axis=1)
    across = moving * (east * offset[..., 1] - north * offset[..., 0])
    astray = (across**2).sum(axis=1) / np.maximum(on_the_way, 1)
    # A Brownian bridge has 2.5 degrees of freedom, however often it is seen.
    free_transit = np.minimum(on_the_way, 2.5)
    free = np.column_stack([free_ranging, free_transit])
    return drawn.transpose(1, 0, 2), (free * np.column_stack([variance, astray]))[pair], free[pair]


def _bivariate_normal(
    centres: Array, prior: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A mean and an inverse-Wishart covariance for each sample of (sample, animal, axis)."""
    samples, n, _ = centres.shape
    if not n:
        return np.full((samples, 2), np.nan), np.full((samples, 2, 2), np.nan)
    offsets = centres - centres.mean(axis=1, keepdims=True)
    root = np.linalg.cholesky(prior + offsets.transpose(0, 2, 1) @ offsets)
    normal = rng.standard_normal((samples, PRIOR_DEGREES + n - 1, 2))
    covariance = root @ np.linalg.inv(normal.transpose(0, 2, 1) @ normal) @ root.transpose(0, 2, 1)
    error = np.linalg.cholesky(covariance / n) @ rng.standard_normal((samples, 2, 1))
    return centres.mean(axis=1) + error[..., 0], covariance
