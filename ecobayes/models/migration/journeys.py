"""What each animal did between its fitted dates: its path, its stopovers, and each fix's phase."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import DataError
from ecobayes.models.migration import draws
from ecobayes.models.migration.records import Records
from ecobayes.models.migration.tracks import seasons, space, stays
from ecobayes.models.migration.tracks.left_out import Reason
from ecobayes.models.migration.tracks.status import RESIDENT
from ecobayes.results.fit import Fit

PHASES = (
    "out of season",
    "unknown",
    "resident",
    "start range",
    "migration",
    "stopover",
    "end range",
)


class Journey(NamedTuple):
    track: Any  # a row of `Records.tracks`
    departure: float  # infinite if it was not seen
    arrival: float
    origin: Array  # of the stopovers' map
    stopovers: list[stays.Stay]


def journeys(model: Records, fit: Fit) -> Iterator[Journey]:
    """Of the tracks that saw a date."""
    tracks = model.tracks
    left, came = (np.median(draws.second_stage(fit, d), axis=0) for d in ("departure", "arrival"))
    for track in tracks[tracks["departure_seen"] | tracks["arrival_seen"]].itertuples():
        day, degrees = model.positions[track.Index]
        dates = (
            float(np.fmax(left[track.Index], -np.inf)),
            float(np.fmin(came[track.Index], np.inf)),
        )
        origin = space.middle(degrees)
        yield Journey(
            track, *dates, origin, stays.stopovers(day, space.to_plane(degrees, origin), *dates)
        )


def measures(model: Records, fit: Fit) -> pd.DataFrame:
    """By track: its km from one daily position to the next, and its stopovers."""
    rows = {}
    for track, departure, arrival, _, found in journeys(model, fit):
        if np.isfinite(arrival - departure):
            day, degrees = model.positions[track.Index]
            first, last = np.searchsorted(day, [departure, arrival])
            path = degrees[max(first - 1, 0) : last + 1]
            length = space.distance(path[:-1], path[1:]).sum()
            rows[track.Index] = length, len(found), sum(stay.days + 1 for stay in found)
    names = ["path_length", "stopovers", "stopover_days"]
    table = pd.DataFrame(list(rows.values()), list(rows), names, float)
    return table.reindex(model.tracks.index)


def stopovers(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """Each stay of three days or more on the way, as a point in a GeoDataFrame."""
    import geopandas

    found = [
        (track.Index, stay.first, stay.last, *space.from_plane(stay.centre, origin))
        for track, _, _, origin, rests in journeys(model, fit)
        for stay in rests
    ]
    track, first, last, longitude, latitude = np.reshape(found, (-1, 5)).T
    table = model.tracks.loc[track.astype(int), ["herd", "animal", *model.labels[1:]]]
    table = table.reset_index(drop=True)
    table["start"], table["end"] = (seasons.as_dates(day, table["year"]) for day in (first, last))
    table["days"] = (last - first + 1).astype(int)
    points = geopandas.points_from_xy(longitude, latitude, crs=4326)
    return geopandas.GeoDataFrame(table, geometry=points)


def fixes(model: Records, fit: Fit, prob: float) -> pd.DataFrame:
    """Each row of the user's table: its phase, or the reason why it was left out."""
    data = model.data
    if "fix_day" not in data:
        raise DataError("This fit was saved without its fixes. Fit the table again to have them.")
    phase, season = _phases(model, fit)
    day, reason = data["fix_day"].values, data["fix_reason"].values.astype(int)
    reasons = [member.name.lower().replace("_", " ") for member in Reason][1:]

    def labelled(codes: Array, labels: Any) -> pd.Categorical:
        return pd.Categorical.from_codes(np.where(reason, -1, codes[day]), labels)

    table = {
        "phase": labelled(phase, PHASES),
        "reason": pd.Categorical.from_codes(reason - 1, reasons),
    }
    if "season" in model.labels:
        table["season"] = labelled(season, model.spec["seasons"])
    return pd.DataFrame(table, index=data["fix_label"].values)


def whole_records(model: Records) -> dict[tuple[int, int], Array]:
    """The rows among the days of each herd's and animal's code."""
    herd, animal = model.data["day_herd"].values, model.data["day_animal"].values
    return pd.Series(herd).groupby([herd, animal]).indices


def _phases(model: Records, fit: Fit) -> tuple[Array, Array]:
    """Each day's phase and season. Where seasons overlap, the nearer move has the say."""
    dates, rows_of = model.data["day_date"].values, whole_records(model)
    phase, season = np.zeros(len(dates), int), np.full(len(dates), -1)
    nearest = np.full(len(dates), np.inf)
    moved = {journey.track.Index: journey for journey in journeys(model, fit)}
    for track in model.tracks.itertuples():
        day, rows = model.positions[track.Index][0], rows_of[track.herd_code, track.animal_code]
        rows = rows[
            np.searchsorted(dates[rows], seasons.new_year(track.year).astype(int) + day - 1)
        ]
        found = np.full(
            len(day), PHASES.index("resident" if track.status == RESIDENT else "unknown")
        )
        middle = np.mean(model.spec["windows"][track.season_code][track.herd_code])
        away = seasons.YEAR + np.abs(day - middle)
        if journey := moved.get(track.Index):
            away = np.maximum(journey.departure - day, day - journey.arrival).clip(0)
            spells = [(-np.inf, np.inf, "start range"), (journey.departure, np.inf, "migration")]
            spells += [(stay.first, stay.last, "stopover") for stay in journey.stopovers]
            spells += [(journey.arrival, np.inf, "end range")]
            for first, last, name in [*spells, (track.fitted_until + 1, np.inf, "unknown")]:
                found[(first <= day) & (day <= last)] = PHASES.index(name)
            away += seasons.YEAR * (day > track.fitted_until)
        nearer = away < nearest[rows]
        rows = rows[nearer]
        phase[rows], season[rows], nearest[rows] = found[nearer], track.season_code, away[nearer]
    return phase, season
