"""Where each herd-year's two ranges lie."""

from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.models.migration import draws
from ecobayes.models.migration.records import ENDS, Records
from ecobayes.models.migration.second_stage import LOCATIONS, RANGE
from ecobayes.models.migration.tables import census
from ecobayes.models.migration.tracks import space
from ecobayes.results.fit import Fit
from ecobayes.results.summaries import intervals

ELLIPSES = (0.5, 0.95)


def locations(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """Each herd-year's two bivariate normals, its scatters and distances, in degrees and km."""
    labels = model.herd_years[model.labels].loc[lambda t: t.index.repeat(len(LOCATIONS))]
    drawn = np.stack([draws.second_stage(fit, name) for name in LOCATIONS], axis=-1)
    table = labels.reset_index(drop=True).assign(parameter=np.tile(LOCATIONS, drawn.shape[1]))
    table = table.join(intervals(drawn.reshape(len(drawn), -1), prob))
    return table.dropna(subset="mean").reset_index(drop=True)


def outlines(fit: Fit, group: int, end: str) -> tuple[Array, list[tuple[float, Array, float]]]:
    """A range's centre, and the share, outline in degrees and area of each of its ellipses."""
    longitude, latitude, east, north, correlation = (
        np.median(draws.second_stage(fit, f"{end}_{name}")[:, group]) for name in RANGE
    )
    centre = np.array([longitude, latitude])
    if np.isnan(longitude):
        return centre, []
    angle = np.linspace(0, 2 * np.pi, 121)
    across = np.sqrt(1 - correlation**2)
    unit = np.column_stack(
        [east * np.cos(angle), north * (correlation * np.cos(angle) + across * np.sin(angle))]
    )
    squares = {share: -2 * np.log(1 - share) for share in ELLIPSES}
    return centre, [
        (share, space.from_plane(np.sqrt(r2) * unit, centre), np.pi * r2 * east * north * across)
        for share, r2 in squares.items()
    ]


def ranges(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """The ellipses that hold 50% and 95% of animals' range centres, as a GeoDataFrame."""
    import geopandas

    rows = []
    for herd_year in census(model).query("group >= 0").itertuples():
        labels = [getattr(herd_year, name) for name in model.labels]
        for end, n in zip(ENDS, (herd_year.departures_seen, herd_year.arrivals_seen), strict=True):
            (longitude, latitude), ellipses = outlines(fit, herd_year.group, end)
            centre = ((longitude + 180) % 360 - 180, latitude)
            rows += [
                (*labels, end, share, n, area, *centre, _polygon(outline))
                for share, outline, area in ellipses
            ]
    names = [*model.labels, "range", "level", "animals", "area_km2", "longitude", "latitude"]
    return geopandas.GeoDataFrame(
        pd.DataFrame(rows, columns=[*names, "geometry"]), geometry="geometry", crs=4326
    )


def _polygon(outline: Array) -> Any:
    """A shape that maps draw rightly: cut at the date line, and closed over a pole."""
    import shapely

    ring = np.column_stack([np.unwrap(outline[:, 0], period=360), outline[:, 1]])
    if abs(ring[-1, 0] - ring[0, 0]) > 180:
        pole = np.copysign(90, ring[:, 1].mean())
        ring = np.vstack([ring, [ring[-1, 0], pole], [ring[0, 0], pole]])
    else:
        ring = ring[:-1]
    world = shapely.box(-180, -90, 180, 90)
    copies = [
        shapely.make_valid(shapely.Polygon(ring + np.array([turn, 0]))) for turn in (-360, 0, 360)
    ]
    parts = shapely.get_parts(shapely.union_all(shapely.intersection(copies, world)))
    return shapely.MultiPolygon([part for part in parts if part.area > 0])
