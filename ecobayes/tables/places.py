"""Coordinates, from two columns or a GeoDataFrame's geometry, as longitude and latitude."""

from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import DataError
from ecobayes.tables import values


def system(crs: Any) -> Any:
    """A coordinate reference system, from whatever pyproj takes for one."""
    import pyproj

    try:
        return pyproj.CRS.from_user_input(int(crs) if isinstance(crs, float) else crs)
    except pyproj.exceptions.CRSError:
        raise ValueError(f"crs={crs!r} is not known. Give one such as 'EPSG:32611'.") from None


def points(shapes: Any, given: Any = None) -> tuple[pd.Series, pd.Series, Any]:
    """A GeoSeries' two coordinates, and its own system or else the `given` one."""
    if given is not None and shapes.crs is not None and not given.equals(shapes.crs, True):
        raise DataError(f"crs={given.srs!r} differs from the table's own, {shapes.crs.name}.")
    present = shapes.mask(shapes.is_empty)
    kinds = present.geom_type.rename(shapes.name)
    cause = "but each row must be one point. For areas, take their centroids."
    values.refuse(kinds, kinds.notna() & (kinds != "Point"), cause)
    east, north = present.x.rename(f"{shapes.name}.x"), present.y.rename(f"{shapes.name}.y")
    return east, north, shapes.crs or given


def degrees(east: pd.Series, north: pd.Series, system: Any) -> tuple[pd.Series, pd.Series]:
    """Longitude and latitude. Without a `system`, the coordinates must be those already."""
    in_bounds, known = (east.abs() <= 360) & (north.abs() <= 90), (east + north).notna()
    outside, pair = known & ~in_bounds, f"Columns {east.name!r} and {north.name!r}"
    if system is not None and system.is_projected:
        if known.any() and not outside.any() and system.axis_info[0].unit_conversion_factor < 1000:
            raise DataError(
                f"{pair} look like degrees, but the CRS, {system.name}, is projected. "
                "For longitude and latitude, use EPSG:4326 or no CRS."
            )
    elif outside.any():
        share = outside.sum() / known.sum()
        if east.abs().max() <= 90 and north.abs().max() <= 360 and share > 0.01:
            advice = f"Are the axes swapped? Try x={north.name!r}, y={east.name!r}."
            values.refuse(north, outside, f"which is not a latitude. {advice}")
        if share > 0.5:
            raise DataError(
                f"{pair} are beyond the bounds of degrees in {values.rows(outside)}. If they "
                "are projected, say how with crs=, such as crs='EPSG:32611' for UTM zone 11N."
            )
        values.refuse(east, east.abs() > 360, "which is not a longitude.")
        values.refuse(north, outside, "which is not a latitude.")
    if system is None:
        return east, north
    import pyproj

    converted = pyproj.Transformer.from_crs(system, 4326, always_xy=True).transform(east, north)
    longitude, latitude = (pd.Series(axis, east.index).where(known) for axis in converted)
    lost = known & ~np.isfinite(longitude + latitude)
    values.refuse(east, lost, f"which is nowhere in {system.name}. Check crs= and the columns.")
    return longitude, latitude
