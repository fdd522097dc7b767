"""Stage two: given each draw of the timing, draw the animals' dates, the ranges and scatters."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.models.migration import bins, draws
from ecobayes.models.migration.records import ENDS, Records, spans
from ecobayes.models.migration.tracks import ramp, space

SAMPLES = 1000
TIMING_SAMPLES = 125  # each serves several of those
RANGE = ("longitude", "latitude", "east_sd", "north_sd", "correlation")
LOCATIONS = (
    *(f"{end}_{name}" for end in ENDS for name in RANGE),
    "ranging_scatter",
    "transit_scatter",
    "distance",
    "animal_distance",
)
PRIOR_DEGREES = 3  # of freedom of a range's covariance: the fewest that leave it no pull of its own


def draw(model: Records, groups: draws.Groups, rng: np.random.Generator) -> xr.Dataset:
    tracks, dates = model.tracks, _dates(model, groups, rng)
    seen = tracks[["departure_seen", "arrival_seen"]].to_numpy()
    moved = tracks[seen.any(axis=1) & (tracks["group"] >= 0)]
    located = np.full((SAMPLES, len(model.herd_years), len(LOCATIONS)), np.nan)
    positions, centres = model.positions, model.data["track_centres"].values
    for _, herd in moved.groupby(["season_code", "herd_code"]):
        spreads = [_herd_covariance(herd, centres[:, end], seen[:, end]) for end in (0, 1)]
        whole = centres[herd.index[seen[herd.index].all(axis=1)]]
        travelled = space.distance(whole[:, 0], whole[:, 1])
        usual = float(travelled.var(ddof=1)) if len(whole) > 1 else 0.0
        for group, members in herd.groupby("group"):
            located[:, group] = _locations(members, positions, centres, dates, spreads, usual, rng)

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


def _dates(model: Records, groups: draws.Groups, rng: np.random.Generator) -> Array:
    """(sample, track, departure and arrival). A track in no group has only its evidence."""
    tracks, every = model.tracks, model.data["bins"].values
    seen = tracks[["departure_seen", "arrival_seen"]].to_numpy()
    row = model.informative.index.get_indexer(tracks.index)
    timing = draws.of_tracks(model, groups, TIMING_SAMPLES) if len(model.herd_years) else None
    dates = np.full((SAMPLES, len(tracks), 2), np.nan, np.float32)
    for track, rows in enumerate(spans(model.data["bin_track"].values, len(tracks))):
        if not seen[track].any():
            continue
        weight = every[rows, 4] * np.full((TIMING_SAMPLES, 1), 1e-280)
        # Whether a stay is a stopover is a matter of words, which the herd's dates cannot settle.
        if timing and row[track] >= 0 and not tracks["unsettled"][track]:
            weight += bins.likelihoods(bins.as_normals(every[rows]), timing.take([row[track]]))
        # Each sample's shares are laid end to end, so that one search serves them all.
        running = np.cumsum(weight / weight.sum(axis=1, keepdims=True))
        wanted = np.arange(SAMPLES) * TIMING_SAMPLES // SAMPLES + rng.random(SAMPLES)
        chosen = every[rows][np.searchsorted(running, wanted) % weight.shape[1]]
        departure = chosen[:, :2].mean(axis=1)
        pair = np.column_stack([departure, departure + chosen[:, 2:4].mean(axis=1)])
        dates[:, track] = np.where(seen[track], pair, np.nan)
    return dates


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
    usual: float,
    rng: np.random.Generator,
) -> Array:
    """(sample, location) draws for one herd-year."""
    seen = members[["departure_seen", "arrival_seen"]].to_numpy()
    # Each range has a map of its own, so that its north is true and its kilometres are too.
    located = [members.index[at | ~at.any()] for at in seen.T]
    origins = np.array([space.middle(centres[at, end]) for end, at in enumerate(located)])
    animals = [
        _animal(positions[track], row, dates[:, track], origins, rng)
        for track, row in zip(members.index, members.itertuples(), strict=True)
    ]
    drawn, squares, free = (np.stack(part, axis=1) for part in zip(*animals, strict=True))
    squares, free = squares.sum(axis=1), free.sum(axis=1)
    with np.errstate(invalid="ignore"):
        scatters = np.sqrt(
            squares / rng.chisquare(np.maximum(free, 1e-9)) * np.where(free > 0, 1, np.nan)
        )
    columns = []
    for end in (0, 1):
        prior = spreads[end] + np.eye(2) * (squares[:, 0].mean() / max(free[:, 0].mean(), 1) + 1e-9)
        mean, covariance = _bivariate_normal(drawn[:, seen[:, end], end], prior, rng)
        centre = space.from_plane(mean, origins[end])
        # Kept on one side of the date line, so that draws can be averaged.
        longitude = origins[end, 0] + (centre[:, 0] - origins[end, 0] + 180) % 360 - 180
        east, north = np.sqrt(covariance[:, 0, 0]), np.sqrt(covariance[:, 1, 1])
        columns += [longitude, centre[:, 1], east, north, covariance[:, 0, 1] / (east * north)]
    whole = seen.all(axis=1)
    distances = _distances(drawn[:, whole], centres[members.index[whole]], origins, usual, rng)
    return np.column_stack([*columns, scatters, *distances])


def _distances(
    drawn: Array, centres: Array, origins: Array, usual: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Between the mean centres, and the mean of the animals' distances, from whole tracks.

    An animal's two centres go together, so a distance is far better known than either range's
    place. `usual` is the variance of distances in the herd, and is worth one animal.
    """
    samples, n = drawn.shape[:2]
    if not n:
        return np.full(samples, np.nan), np.full(samples, np.nan)
    ends = space.from_plane(drawn.mean(axis=1), origins)
    between, travelled = (
        space.distance(ends[:, 0], ends[:, 1]),
        space.distance(*centres.swapaxes(0, 1)),
    )
    error = np.sqrt((n * travelled.var() + usual) / n**2) * rng.standard_t(max(n, 3), samples)
    return (between + error).clip(0), (travelled.mean() + between - between.mean() + error).clip(0)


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
