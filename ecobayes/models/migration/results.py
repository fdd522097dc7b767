"""The tables of a migration fit."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.models.migration import layout, seasons, space, timing
from ecobayes.models.migration.layout import ENDS
from ecobayes.models.migration.second_stage import LOCATIONS, RANGE
from ecobayes.models.migration.status import INCOMPLETE, MIGRANT, RESIDENT
from ecobayes.results import summaries
from ecobayes.results.summaries import estimates, intervals, pooled

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

SHARES = (10, 50, 90)
ELLIPSES = (0.5, 0.95)
FEW = 3  # animals with a date


def tracks_of(fit: "Fit") -> pd.DataFrame:
    model = fit.model
    return layout.tracks(model.data, model.spec)


def later(fit: "Fit", name: str) -> Array:
    """Draws from the second stage, by sample."""
    return fit["second_stage"].variables[name].values


def timing_draws(fit: "Fit") -> dict[str, Array]:
    """(sample, group) draws of each herd-year's timing."""
    if "departure" not in fit["posterior"].data_vars:
        found = dict.fromkeys(timing.QUANTITIES, np.empty((2, 0)))
    else:
        found = {quantity: pooled(fit, quantity) for quantity in timing.QUANTITIES}
    return found | timing.derived(found)


def census(tracks: pd.DataFrame) -> pd.DataFrame:
    """One row for each herd-year, with or without dates: what was seen, and a note on it."""
    counted = {
        "animals": True,
        "migrants": tracks["status"] == MIGRANT,
        "residents": tracks["status"] == RESIDENT,
        "incomplete": tracks["status"] == INCOMPLETE,
        "departures_seen": tracks["departure_seen"],
        "arrivals_seen": tracks["arrival_seen"],
        "durations_seen": tracks["departure_seen"] & tracks["arrival_seen"],
    }
    keys = ["herd", "year", "group"]
    table = tracks[keys].assign(**counted).groupby(keys, sort=False).sum().reset_index()
    fewest = table[["departures_seen", "arrivals_seen"]].min(axis=1)
    notes = {
        "No migrants seen, as no track is complete, so no dates.": (table["group"] < 0)
        & (table["incomplete"] == table["animals"]),
        "No migrants, so no dates.": table["group"] < 0,
        "No animal was seen to arrive, so no arrival or duration.": table["arrivals_seen"] == 0,
        "No animal was seen to leave, so no departure or duration.": table["departures_seen"] == 0,
        "Few migrants, so dates and ranges lean on other herd-years or the priors.": fewest < FEW,
    }
    return table.assign(note=np.select(list(notes.values()), list(notes), ""))


def known(counts: pd.DataFrame, name: str) -> Array:
    """Which herd-years saw enough for a quantity, such as `arrival` or `departure_sd`."""
    seen = counts[f"{name.partition('_')[0]}s_seen"]
    return ((counts["group"] >= 0) & (seen > 0)).to_numpy()


def parameters(fit: "Fit", prob: float) -> pd.DataFrame:
    """Each herd-year's timing, then what they share."""
    table = summaries.parameters(fit, prob)
    if "herd_year" not in table:
        return table
    counts = census(tracks_of(fit)).query("group >= 0").astype({"herd": object, "year": "Int64"})
    shared = table.pop("herd_year").isna()
    own = [
        counts[["herd", "year", "group"]].set_axis(rows.index).join(rows)[known(counts, str(name))]
        for name, rows in table[~shared].groupby("parameter", sort=False)
    ]
    ordered = pd.concat(own).sort_values("group", kind="stable").drop(columns="group")
    return pd.concat([ordered, table[shared]], ignore_index=True)


def _calendar(days: Any, years: pd.Series) -> pd.Series:
    first = pd.Series(seasons.new_year(years.to_numpy()), years.index).astype("datetime64[s]")
    return first + pd.to_timedelta(np.round(np.asarray(days, float)) - 1, unit="D").as_unit("s")


def herd_years(fit: "Fit", prob: float) -> pd.DataFrame:
    """Counts, dates and distance. `_lower` and `_upper` are uncertainty; `_sd` is among animals."""
    from scipy.special import betaincinv

    counts, draws = census(tracks_of(fit)), timing_draws(fit)
    judged = (counts["migrants"] + counts["residents"]).where(lambda n: n > 0)
    columns = dict(
        counts[["herd", "year", "animals", "migrants", "residents", "incomplete"]].items()
    )
    share = columns["share_migrating"] = counts["migrants"] / judged
    # Jeffreys' interval, which reaches 0 or 1 when the count does.
    for side, tail, edge in (("lower", (1 - prob) / 2, 0), ("upper", (1 + prob) / 2, 1)):
        bound = betaincinv(counts["migrants"] + 0.5, judged - counts["migrants"] + 0.5, tail)
        columns[f"share_migrating_{side}"] = bound.mask(share == edge, edge)

    def add(name: str, values: Array, needs: str, *, date: bool = False) -> None:
        for label, column in estimates(name, values, prob).items():
            spread = column.reindex(counts["group"]).set_axis(counts.index)
            columns[label] = spread.where(known(counts, needs))
        for side in ("", "_lower", "_upper") if date else ():
            columns[f"{name}_date{side}"] = _calendar(columns[f"{name}{side}"], counts["year"])

    for name in ("departure", "arrival", "duration", "departure_sd", "duration_sd"):
        add(name, draws[name], name, date=name in ("departure", "arrival"))
    for name in ("distance", "animal_distance"):
        add(name, later(fit, name), "duration")
    reached = {share: timing.reached(draws, share / 100) for share in SHARES}
    for i, name in enumerate(("departure", "arrival")):
        for percent in SHARES:
            add(f"{name}_{percent}", reached[percent][i], name, date=True)
    return pd.DataFrame(columns | {"note": counts["note"]})


def animals(fit: "Fit", prob: float) -> pd.DataFrame:
    """Each animal-year's status, and those of its dates that its track saw."""
    tracks = tracks_of(fit)
    departure, arrival = later(fit, "departure"), later(fit, "arrival")
    columns = dict(tracks[["herd", "animal", "year", "status", "reason"]].items())
    for name, draws in zip(timing.DATES, (departure, arrival - departure, arrival), strict=True):
        columns |= estimates(name, draws, prob)
    for name in ("departure", "arrival"):
        columns[f"{name}_date"] = _calendar(columns[name], tracks["year"])
    start, end = fit.model.data["track_centres"].values.transpose(1, 0, 2)
    whole = tracks["departure_seen"] & tracks["arrival_seen"]
    return pd.DataFrame(columns | {"distance": pd.Series(space.distance(start, end)).where(whole)})


def locations(fit: "Fit", prob: float) -> pd.DataFrame:
    """Each herd-year's two bivariate normals, its scatters and distances, in degrees and km."""
    model = fit.model
    labels = layout.modelled(model.data, model.spec).loc[lambda t: t.index.repeat(len(LOCATIONS))]
    draws = np.stack([later(fit, name) for name in LOCATIONS], axis=-1)
    table = labels.reset_index(drop=True).assign(parameter=np.tile(LOCATIONS, draws.shape[1]))
    table = table.join(intervals(draws.reshape(len(draws), -1), prob))
    return table.dropna(subset="mean").reset_index(drop=True)


def outlines(fit: "Fit", group: int, end: str) -> tuple[Array, list[tuple[float, Array, float]]]:
    """A range's centre, and the share, outline in degrees and area of each of its ellipses."""
    longitude, latitude, east, north, correlation = (
        np.median(later(fit, f"{end}_{name}")[:, group]) for name in RANGE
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


def ranges(fit: "Fit", prob: float) -> pd.DataFrame:
    """The ellipses that hold 50% and 95% of animals' range centres, as a GeoDataFrame."""
    import geopandas

    rows = []
    for herd_year in census(tracks_of(fit)).query("group >= 0").itertuples():
        for end, n in zip(ENDS, (herd_year.departures_seen, herd_year.arrivals_seen), strict=True):
            (longitude, latitude), ellipses = outlines(fit, herd_year.group, end)
            centre = ((longitude + 180) % 360 - 180, latitude)
            rows += [
                (herd_year.herd, herd_year.year, end, share, n, area, *centre, _polygon(outline))
                for share, outline, area in ellipses
            ]
    names = ["herd", "year", "range", "level", "animals", "area_km2", "longitude", "latitude"]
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
