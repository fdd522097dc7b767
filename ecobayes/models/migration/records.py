"""The arrays that a migration model keeps and a fit saves, and tables read back from them.

track: an animal in one season of one year. group: a herd-year that has dates, in one season.
bin: see `bins.of_track`. position: a track's daily mean. Each is in the order of the one before.
day: a daily mean of an animal's whole record. fix: a row of the user's table.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.models.migration import bins
from ecobayes.models.migration.tracks import space
from ecobayes.models.migration.tracks.animal_years import ON_THE_WAY, Season, animals_shown
from ecobayes.models.migration.tracks.cleaning import AXES
from ecobayes.models.migration.tracks.status import MIGRANT, RESIDENT, STATUSES, UNSETTLED, Track
from ecobayes.models.model import Model
from ecobayes.tables.values import Label

ENDS = ("start", "end")
USUAL_SD, USUAL_CV, LEAST_UNSEEN_DURATION = 7.0, 0.4, 10.0


class Records(Model):
    @cached_property
    def tracks(self) -> pd.DataFrame:
        """With labels. Dates are by the track alone, and NaN if it did not see them."""
        table = pd.DataFrame({
            str(name).removeprefix("track_"): variable.values
            for name, variable in self.data.data_vars.items()
            if variable.dims == ("track",)
        })  # fmt: skip
        labels = {name: self.spec[f"{name}s"] for name in ("herd", "animal", "reason", "season")}
        for name, levels in (labels | {"status": STATUSES}).items():
            table[f"{name}_code"] = table[name]
            table[name] = pd.Series(levels).take(table[name].to_numpy()).to_numpy()
        for date in ("departure", "arrival"):
            table[f"{date}_seen"] = table[f"{date}_seen"].astype(bool)
            table[date] = table[date].where(table[f"{date}_seen"])
        return table.assign(unsettled=table["reason"].str.contains(UNSETTLED, regex=False))

    @cached_property
    def informative(self) -> pd.DataFrame:
        """The tracks that say something of a herd-year's dates."""
        tracks = self.tracks
        return tracks[(tracks["group"] >= 0) & tracks.index.isin(self.data["bin_track"].values)]

    @cached_property
    def herd_years(self) -> pd.DataFrame:
        """A row for each group."""
        table = self.informative.drop_duplicates("group").set_index("group")
        table = table[["herd", "year", "season", "herd_code", "season_code"]]
        return table.assign(herd_year=keys(table)["herd_year"])

    @property
    def labels(self) -> list[str]:
        """The columns that name a row of results."""
        return ["herd", "year"] + ["season"] * bool(self.spec["seasons"][0])

    @cached_property
    def covariates(self) -> Array:
        return self.data["track_covariates"].values

    @cached_property
    def normals(self) -> dict[str, Array]:
        """The informative tracks' evidence, as the likelihood takes it."""
        row = self.informative.index.get_indexer(self.data["bin_track"].values)
        found = bins.merged(self.data["bins"].values[row >= 0], row[row >= 0])
        return found | {"stay": self.informative["stay"].to_numpy()}

    @cached_property
    def rough(self) -> pd.DataFrame:
        """Each group's timing from its tracks alone, and the fewest animals `seen` at a date."""
        tracks = self.informative.copy()
        tracks["duration"] = np.maximum(tracks["arrival"] - tracks["departure"], 0.5)
        usual = tracks["duration"].mean() if tracks["duration"].count() else self._unseen_duration()
        by_group = tracks.groupby("group")
        n = by_group[["departure", "duration"]].count().to_numpy()
        duration = by_group["duration"].mean().fillna(usual)
        departure = by_group["departure"].mean().fillna(by_group["arrival"].mean() - duration)
        spreads = np.c_[by_group["departure"].std(), by_group["duration"].std() / duration]
        # Few animals say little about a spread, so lean on that of all herd-years.
        free = np.maximum(n - 1, 0)
        squares = free * np.nan_to_num(spreads) ** 2
        overall = (squares.sum(axis=0) + np.square([USUAL_SD, USUAL_CV])) / (free.sum(axis=0) + 1)
        sd, cv = np.sqrt((squares + overall) / (free + 1)).T
        found = {"departure": departure, "duration": duration, "departure_sd": sd}
        return pd.DataFrame(found | {"duration_cv": cv, "seen": n.min(axis=1)})

    def _unseen_duration(self) -> float:
        """Where no track holds a whole trip, each is taken to hold half of one."""
        tracks = self.informative
        first, last = np.reshape([self.positions[i][0][[0, -1]] for i in tracks.index], (-1, 2)).T
        on_the_way = (last - tracks["departure"]).fillna(tracks["arrival"] - first)
        return float(np.fmax(2 * on_the_way.mean(), LEAST_UNSEEN_DURATION))

    @cached_property
    def positions(self) -> list[tuple[Array, Array]]:
        """Each track's days and positions in degrees."""
        day, degrees = (self.data[f"position_{name}"].values for name in ("day", "degrees"))
        rows = spans(self.data["position_track"].values, self.data.sizes["track"])
        return [(day[at].astype(float), degrees[at]) for at in rows]


def keys(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's label at each level of effects."""
    herd, year = rows["herd"].astype(str), rows["year"].astype(int).astype(str)
    season = (" " + rows["season"].astype(object).fillna("").astype(str)).str.rstrip()
    animal = herd + " " + rows["animal"].astype(str) if "animal" in rows else None
    labels = {"herd": herd, "year": year, "herd_year": herd + " " + year + season}
    return pd.DataFrame(labels | {"animal": animal})


def spans(owner: Array, n: int) -> list[slice]:
    """The rows of each of `n` owners, from a sorted column of them."""
    edges = np.searchsorted(owner, np.arange(n + 1)).tolist()
    return list(map(slice, edges[:-1], edges[1:], strict=True))


def arrange(
    seasons: Sequence[Season], herds: Sequence[Label], days: pd.DataFrame
) -> tuple[xr.Dataset, dict[str, Any]]:
    """The arrays, and the labels that their codes stand for."""
    tracks = [track for season in seasons for track in season.tracks]
    day_animal, animals = pd.factorize(days["animal"].to_numpy(object))
    herd_codes = pd.Index(herds, dtype=object).get_indexer
    table = pd.DataFrame({
        "season": np.repeat(np.arange(len(seasons)), [len(s.tracks) for s in seasons]),
        "herd": herd_codes([track.herd for track in tracks]),
        "animal": pd.Index(animals, dtype=object).get_indexer([track.animal for track in tracks]),
        "year": [track.year for track in tracks],
        "status": [STATUSES.index(track.status) for track in tracks],
        "departure_seen": [int(track.departure_seen) for track in tracks],
        "arrival_seen": [int(track.arrival_seen) for track in tracks],
        "fitted_until": [track.sketch.day[-1] if track.sketch else np.nan for track in tracks],
    })  # fmt: skip
    table["reason"], reasons = pd.factorize(np.array([t.reason for t in tracks], dtype=object))
    by = ["season", "herd", "year"]
    shown = table[by].assign(n=list(map(animals_shown, tracks))).groupby(by)["n"].transform("sum")
    groups = table[shown >= ON_THE_WAY].groupby(by).ngroup()
    table["group"] = groups.reindex(table.index, fill_value=-1)

    residents, migrants = (
        (table["status"] == STATUSES.index(s)).groupby([table[c] for c in by[:2]]).transform("sum")
        for s in (RESIDENT, MIGRANT)
    )
    shares = (residents + 0.5) / (residents + migrants + 1)
    known = [bins.of_track(track, share) for track, share in zip(tracks, shares, strict=True)]
    table["stay"] = [stay for _, stay in known]
    sketched = [_sketched(track) for track in tracks]
    table[["departure", "arrival"]] = [dates for dates, _ in sketched]
    number = np.arange(len(tracks), dtype=np.int32)
    arrays = {f"track_{name}": ("track", column.to_numpy()) for name, column in table.items()} | {
        "track_centres": (("track", "end", "axis"), np.array([centres for _, centres in sketched])),
        "bin_track": ("bin", number.repeat([len(rows) for rows, _ in known])),
        "bins": (("bin", "bound"), np.vstack([rows for rows, _ in known])),
        "position_track": ("position", number.repeat([len(track.day) for track in tracks])),
        "position_day": ("position", np.concatenate([t.day for t in tracks]).astype(np.int16)),
        "position_degrees": (("position", "axis"), np.vstack([t.degrees for t in tracks])),
        "day_herd": ("day", herd_codes(days["herd"].to_numpy(object)).astype(np.int32)),
        "day_animal": ("day", day_animal.astype(np.int32)),
        "day_date": ("day", days["date"].to_numpy("datetime64[D]").astype(np.int32)),
        "day_degrees": (("day", "axis"), space.to_degrees(days[AXES].to_numpy())),
        "day_reason": ("day", days["reason"].to_numpy(np.int8)),
    }
    # Among names, a number is a name too.
    names = [str(a) for a in animals] if any(isinstance(a, str) for a in animals) else list(animals)
    spec = {"animals": names, "reasons": reasons.tolist(), "herds": list(herds)}
    spec["seasons"] = [season.name for season in seasons]
    spec["windows"] = [list(map(list, season.windows)) for season in seasons]
    return xr.Dataset(arrays), spec


def _sketched(track: Track) -> tuple[list[float], Array]:
    """Dates by the track alone, and its two centres in degrees."""
    if not (track.evidence and (sketch := track.sketch)):
        return [np.nan] * 2, np.full((2, 2), np.nan)
    return [sketch.departure, sketch.arrival], space.from_plane(sketch.centres, track.centre)
