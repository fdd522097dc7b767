"""The arrays that a migration model keeps and a fit saves, and tables read back from them.

track: an animal-year. group: a herd-year that has dates. cell: see `cells.of_track`.
position: a daily mean. Each of these is in the order of the one before it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.models.migration import cells, space
from ecobayes.models.migration.status import MIGRANT, RESIDENT, STATUSES, Track

ON_THE_WAY = 3  # animals seen under way that show a migration, though none was seen to finish
ENDS = ("start", "end")


def arrange(herds: Sequence[Sequence[Track]]) -> tuple[xr.Dataset, dict[str, Any]]:
    """The arrays, and the labels that their codes stand for."""
    tracks = [track for members in herds for track in members]
    table = pd.DataFrame({
        "herd": np.repeat(np.arange(len(herds)), list(map(len, herds))),
        "year": [track.year for track in tracks],
        "status": [STATUSES.index(track.status) for track in tracks],
        "departure_seen": [int(track.departure_seen) for track in tracks],
        "arrival_seen": [int(track.arrival_seen) for track in tracks],
        "fitted_until": [track.sketch.day[-1] if track.sketch else np.nan for track in tracks],
    })  # fmt: skip
    table["animal"], animals = pd.factorize(np.array([t.animal for t in tracks], dtype=object))
    table["reason"], reasons = pd.factorize(np.array([t.reason for t in tracks], dtype=object))
    shown = pd.Series(list(map(testimony, tracks))).groupby([table["herd"], table["year"]])
    dated = shown.transform("sum") >= ON_THE_WAY
    table["group"] = (
        table[dated].groupby(["herd", "year"]).ngroup().reindex(table.index, fill_value=-1)
    )

    residents, migrants = (
        (table["status"] == STATUSES.index(status)).groupby(table["herd"]).transform("sum")
        for status in (RESIDENT, MIGRANT)
    )
    shares = (residents + 0.5) / (residents + migrants + 1)
    known = [cells.of_track(track, share) for track, share in zip(tracks, shares, strict=True)]
    table["stay"] = [stay for _, stay in known]
    sketched = [_sketched(track) for track in tracks]
    table[["departure", "arrival", "variance"]] = [dates for dates, _ in sketched]
    number = np.arange(len(tracks), dtype=np.int32)
    arrays = {f"track_{name}": ("track", column.to_numpy()) for name, column in table.items()} | {
        "track_centres": (("track", "end", "axis"), np.array([centres for _, centres in sketched])),
        "cell_track": ("cell", number.repeat([len(rows) for rows, _ in known])),
        "cells": (("cell", "bound"), np.vstack([rows for rows, _ in known])),
        "position_track": ("position", number.repeat([len(track.day) for track in tracks])),
        "position_day": ("position", np.concatenate([t.day for t in tracks]).astype(np.int16)),
        "position_degrees": (("position", "axis"), np.vstack([t.degrees for t in tracks])),
    }
    # Among names, a number is a name too.
    names = [str(a) for a in animals] if any(isinstance(a, str) for a in animals) else list(animals)
    return xr.Dataset(arrays), {"animals": names, "reasons": reasons.tolist()}


def testimony(track: Track) -> int:
    """How much a track shows of a migration, in animals seen on the way."""
    return (0, 1, ON_THE_WAY)[track.departure_seen + track.arrival_seen]


def _sketched(track: Track) -> tuple[list[float], Array]:
    """Dates by the track alone and their variance; its two centres in degrees."""
    if not (track.evidence and (sketch := track.sketch)):
        return [np.nan] * 3, np.full((2, 2), np.nan)
    dates = [sketch.departure, sketch.arrival, track.evidence.variance()]
    return dates, space.from_plane(sketch.centres, track.centre)


def tracks(data: xr.Dataset, spec: Mapping[str, Any]) -> pd.DataFrame:
    """One row for each animal-year, with labels. Dates that the track did not see are NaN."""
    table = pd.DataFrame({
        str(name).removeprefix("track_"): variable.values
        for name, variable in data.data_vars.items()
        if variable.dims == ("track",)
    })  # fmt: skip
    table["herd_code"] = table["herd"]
    labels = {"herd": spec["herds"], "animal": spec["animals"], "reason": spec["reasons"]}
    for name, levels in (labels | {"status": STATUSES}).items():
        table[name] = pd.Series(levels).take(table[name].to_numpy()).to_numpy()
    for date in ("departure", "arrival"):
        table[f"{date}_seen"] = table[f"{date}_seen"].astype(bool)
        table[date] = table[date].where(table[f"{date}_seen"])
    return table


def modelled(data: xr.Dataset, spec: Mapping[str, Any]) -> pd.DataFrame:
    """The herd and year of each group."""
    table = tracks(data, spec)
    return (
        table[table["group"] >= 0].drop_duplicates("group")[["herd", "year"]].reset_index(drop=True)
    )


def levels(data: xr.Dataset, spec: Mapping[str, Any]) -> dict[str, tuple[Array, list[Any]]]:
    """For each level of effects: each group's code, and the labels."""
    rows = modelled(data, spec)
    found = {}
    for name in ("herd", "year"):
        codes, labels = pd.factorize(rows[name], sort=name == "year")
        if len(labels) > 1 and spec["pooling"] == "partial":
            found[name] = codes, labels.tolist()
    if len(found) == 2:
        found["herd_year"] = np.arange(len(rows)), names(rows)
    return found


def names(rows: pd.DataFrame) -> list[str]:
    return [f"{herd} {year}" for herd, year in zip(rows["herd"], rows["year"], strict=True)]


def spans(owner: Array, n: int) -> list[slice]:
    """The rows of each of `n` owners, from a sorted column of them."""
    edges = np.searchsorted(owner, np.arange(n + 1)).tolist()
    return list(map(slice, edges[:-1], edges[1:]))


def positions(data: xr.Dataset) -> list[tuple[Array, Array]]:
    """Each track's days and positions in degrees."""
    day, degrees = data["position_day"].values.astype(float), data["position_degrees"].values
    rows = spans(data["position_track"].values, data.sizes["track"])
    return [(day[own], degrees[own]) for own in rows]
