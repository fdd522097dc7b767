"""Code spatial(): a local plane in km, and a box around the places."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import variables
from ecobayes.formula.calls import Call
from ecobayes.formula.tokens import title
from ecobayes.formula.variables import Coding
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count, within_limit
from ecobayes.tables import places, values
from ecobayes.terms.spatial import Field, sines, waves

EARTH_RADIUS = 6371.0  # km
FUNCTIONS, FUNCTIONS_PER_PLACE, MOST_FUNCTIONS = 150, 4, 1000
LEAST_PLACES = 8
MARGIN = 0.2  # of the places' extent, on each side, since the field is pinned at the box's edge
GRID_UNITS = {"m": 0.001, "km": 1.0}  # what crs= may be for a grid that is on no map
WIDEST_UNNAMED = 8  # degrees
FARTHEST = 8  # times as far from the middle as nine places in ten are
FLAT_WITHIN = 5000  # km from the centre, where the plane stretches distances by 11%


def geometry_column(call: Call) -> str | None:
    return call.numbers[0].strip("`") if len(call.numbers) == 1 else None


def axes(call: Call) -> list[str]:
    """The atoms of its coordinates. A geometry is read into two columns of degrees."""
    if column := geometry_column(call):
        return [f"`{column}.longitude`", f"`{column}.latitude`"]
    latitude_first = re.match(r"(?i)(decimal)?lat|north|y$", title(call.numbers[0]))
    return call.numbers[:: -1 if latitude_first else 1]


def learn(call: Call, table: pd.DataFrame, coding: Coding) -> dict[str, Any]:
    crs = None if geometry_column(call) else call.options.get("crs")
    field: dict[str, Any] = {"axes": axes(call), "crs": crs}
    located = coordinates(field, table, coding)
    distinct, repeats = np.unique(located, axis=0, return_counts=True)
    if len(distinct) < LEAST_PLACES:
        raise DataError(
            f"spatial() has {count(len(distinct), 'distinct place')}, too few for a field, which "
            f"needs {LEAST_PLACES}. Make the places a group, as in (1 | site)."
        )
    if crs is None and not geometry_column(call):
        _refuse_unnamed_grid(field, distinct)
    x, y, z = _on_sphere(distinct).mean(axis=0)
    field["centre"] = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).tolist()
    _refuse_strays(field, located, table.index)
    points = _on_plane(field, distinct)
    # Along the places' longest axis, so that a coast or a river needs no larger a box.
    turn = np.linalg.eigh(np.cov(points.T))[1][:, ::-1]
    points = points @ turn
    extents, middle = np.ptp(points, axis=0), (points.min(axis=0) + points.max(axis=0)) / 2
    size = call.options.get("k", min(FUNCTIONS, FUNCTIONS_PER_PLACE * len(distinct)))
    within_limit(size, MOST_FUNCTIONS, "basis functions in spatial()", "Lower k=.")
    half_widths = (extents / 2 + MARGIN * extents.max()).tolist()
    # Its mean over the rows is zero, so that the intercept is theirs.
    means = repeats @ sines(points - middle, half_widths, size) / len(located)
    field |= {"turn": turn.tolist(), "middle": middle.tolist(), "extents": extents.tolist()}
    return field | {"half_widths": half_widths, "means": means.tolist()}


def _refuse_unnamed_grid(field: Coding, located: Array) -> None:
    """A plot's grid of 0 to 50 m is within the bounds of degrees, but it is wide or starts at 0."""
    (east, north), spans = map(title, field["axes"]), np.ptp(located, axis=0)
    from_zero = (np.abs(located).min(axis=0) <= spans).all()
    if "lat" not in north.lower() and (from_zero or spans[1] >= WIDEST_UNNAMED):
        raise DataError(
            f"{east!r} and {north!r} may not be degrees: they are not named as such, and look like "
            "a grid. In spatial(), give crs='m' or 'km' for a grid, or crs=4326 for degrees."
        )


def _refuse_strays(field: Coding, located: Array, index: pd.Index) -> None:
    """One place at (0, 0), or without its minus sign, would leave the rest in a single spot."""
    points, place = np.unique(_on_plane(field, located), axis=0, return_inverse=True)
    away = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    usual = np.quantile(away, 0.9, method="lower")
    if (stray := pd.Series(away[place] > FARTHEST * usual, index)).any():
        east, north = located[stray.argmax()]
        raise DataError(
            f"The place is far from the others in {values.rows(stray)}: ({east:.7g}, {north:.7g}) "
            f"is {away[place][stray.argmax()]:,.4g} km from their middle, and nine in ten are "
            f"within {usual:,.3g} km. A field that spans both could show no detail. Correct the "
            "coordinates, name a code with missing=, or leave such rows out."
        )


def coordinates(field: Coding, table: pd.DataFrame, coding: Coding) -> Array:
    """(row, 2) longitudes and latitudes, or places on a grid in its unit."""
    east, north = (
        values.numbers(variables.checked(a, table, coding["frozen"][a]).rename(title(a)), codes=())
        for a in field["axes"]
    )
    if field["crs"] not in GRID_UNITS:
        east, north = places.degrees(east, north, field["crs"] and places.system(field["crs"]))
    return np.column_stack([east, north])


def _on_sphere(located: Array) -> Array:
    east, north = np.radians(located.T)
    return np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )


def _on_plane(field: Coding, located: Array) -> Array:
    """Km east and north. Degrees go on the azimuthal equidistant plane, with no seam at 180°."""
    if field["crs"] in GRID_UNITS:
        return located * GRID_UNITS[field["crs"]]
    east, north = centre = field["centre"]
    directions = _on_sphere(np.array([[east + 90, 0], [east, north + 90], centre]))
    along = _on_sphere(located) @ directions.T
    angle = np.arctan2(np.hypot(along[:, 0], along[:, 1]), along[:, 2])
    return EARTH_RADIUS * along[:, :2] / np.sinc(angle / np.pi)[:, None]


def in_box(field: Coding, located: Array) -> Array:
    """(row, 2) km from the box's middle, along its axes."""
    return _on_plane(field, located) @ field["turn"] - field["middle"]


def term(field: Coding, located: Array, prefix: str) -> Field:
    """The field at these coordinates. It is zero where they are missing."""
    size, half_widths = len(field["means"]), field["half_widths"]
    basis = sines(in_box(field, located), half_widths, size)
    basis -= field["means"]
    basis[np.isnan(located).any(axis=1)] = 0
    frequencies = np.hypot(*waves(half_widths, size).T)
    return Field(f"{prefix}spatial", basis, frequencies, max(field["extents"]))


def notes(field: Coding) -> list[Note]:
    long, short = sorted(field["extents"], reverse=True)
    east, north = map(title, field["axes"])
    read = f"in {crs}" if (crs := field["crs"]) in GRID_UNITS else "as longitude and latitude"
    if crs and crs not in GRID_UNITS:
        read = f"in {places.system(crs).name}"
    detail = f"spatial() read {east!r} and {north!r} {read}: {long:,.4g} by {short:,.4g} km."
    if wide := long > 2 * FLAT_WITHIN:
        detail += " That is too much of the globe for a plane, so distances are distorted."
    return [Note("places", not wide, detail)]


def beyond(field: Coding, table: pd.DataFrame, coding: Coding) -> Iterator[str]:
    reach = np.array(field["half_widths"]) - 0.75 * MARGIN * max(field["extents"])
    outside = (np.abs(in_box(field, coordinates(field, table, coding))) > reach).any(axis=1)
    if outside.any():
        yield (
            f"The place is outside the area that was sampled in "
            f"{values.rows(pd.Series(outside, table.index))}. The field fades to its mean there, "
            "and the interval is too narrow."
        )
