"""Where the sites are, if the table says."""

from collections.abc import Hashable, Iterator

import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.tables import values
from ecobayes.tables.columns import LATITUDE, LONGITUDE, matching

AXES = (
    (LONGITUDE, LATITUDE),
    (("(utm)?(easting|east)|utm[ex]",), ("(utm)?(northing|north)|utm[ny]",)),
    (("x|xcoord(inate)?|coordx",), ("y|ycoord(inate)?|coordy",)),
)


def read(
    table: pd.DataFrame, rows: Array, site: pd.Series, response: Hashable
) -> tuple[xr.Dataset, list[str]]:
    """Each site's coordinates, from the table's `rows` at these sites; and the axes' names."""
    for pair in _candidates(table, response):
        by_site = pair.iloc[rows].groupby(site.to_numpy()).mean()
        if by_site.notna().all(axis=1).any():
            return xr.Dataset({"location": (("site", "axis"), by_site.to_numpy())}), list(pair)
    return xr.Dataset(), []


def _candidates(table: pd.DataFrame, response: Hashable) -> Iterator[pd.DataFrame]:
    for _, column in table.items():
        if column.dtype.name == "geometry":
            points = column.array.representative_point()
            degrees = points.crs is not None and points.crs.is_geographic
            east, north = ("longitude", "latitude") if degrees else ("easting", "northing")
            yield pd.DataFrame({east: points.x, north: points.y})
    for axes in AXES:
        found = [name for names in axes for name in matching(table, names, [response])[:1]]
        if len(found) == 2 and all(values.is_numeric(table[name]) for name in found):
            # A map is no reason to refuse a table, so what is not a number is left off it.
            yield table[found].apply(pd.to_numeric, errors="coerce").astype(float)
