"""Positions on the globe, and local maps of them. Distances are in km."""

import functools
from typing import Any

import numpy as np

from ecobayes.maths import Array

EARTH_RADIUS = 6371.0


@functools.cache
def ellipsoid() -> Any:
    import pyproj

    return pyproj.Geod(ellps="WGS84")


def to_space(degrees: Array) -> Array:
    """(longitude, latitude) as points in three dimensions, where the date line is no seam."""
    longitude, latitude = np.radians(np.moveaxis(degrees, -1, 0))
    across = np.cos(latitude)
    axes = [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    return EARTH_RADIUS * np.stack(axes, axis=-1)


def to_degrees(points: Array) -> Array:
    x, y, z = np.moveaxis(points, -1, 0)
    return np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], axis=-1))


def middle(degrees: Array) -> Array:
    """The middle of the region that some positions span."""
    points = to_space(degrees)
    return to_degrees((points.min(axis=0) + points.max(axis=0)) / 2)


def to_plane(degrees: Array, centre: Array) -> Array:
    """Km east and north of `centre`, on the azimuthal equidistant map about it."""
    centre, degrees = np.broadcast_arrays(centre, degrees)
    azimuth, _, metres = ellipsoid().inv(*np.moveaxis(centre, -1, 0), *np.moveaxis(degrees, -1, 0))
    angle = np.radians(azimuth)
    return np.stack([metres * np.sin(angle), metres * np.cos(angle)], axis=-1) / 1000


def from_plane(plane: Array, centre: Array) -> Array:
    centre, plane = np.broadcast_arrays(centre, plane)
    azimuth = np.degrees(np.arctan2(plane[..., 0], plane[..., 1]))
    moved = ellipsoid().fwd(*np.moveaxis(centre, -1, 0), azimuth, 1000 * length(plane))
    return np.stack(moved[:2], axis=-1)


def length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def swapped(one: Array, other: Array, within: float = 0.6) -> bool:
    """Whether two moves, each a start and an end in space, go opposite ways between two places."""
    return bool(length(one - other[::-1]).sum() < within * length(one - other).sum())


def distance(start: Array, end: Array) -> Array:
    """Along the ellipsoid, between positions in degrees."""
    return length(to_plane(end, start))
