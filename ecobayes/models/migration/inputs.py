"""Read a collar export into fixes: herd, animal, time, longitude and latitude."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import DataError, Note, count, listing
from ecobayes.models.migration.tracks import left_out
from ecobayes.models.migration.tracks.deployments import Deployments
from ecobayes.models.migration.tracks.left_out import Reason
from ecobayes.tables import columns, covariates, values
from ecobayes.tables.dates import dates
from ecobayes.tables.missing import Missing

ANIMAL = (
    "individuallocalidentifier",
    "(animal|individual)(id|name)?|idanimal|organismid",
    "individ|indiv?|aid|id|name",
    "trackid|(collar|tag|device)(id|code|serial|serial(number|no)|number|no)?|idcollar",
    "taglocalidentifier|devicename|serialnumber|ctn",
)
TIME = (
    "timestamp",
    "(utc|gmt)(datetime|timestamp)|(datetime|timestamp|acqtime)(utc|gmt)",
    "(gps|fix)?(datetime|timestamp)|(acquisition|acq|fix)time",
    "(utc|gmt)(date|time)|(date|time)(utc|gmt)",
    "(fix|gps|event|local)?(date|time)|t",
    "gpsfixtime|lmt(date|time)|datetime(local|lmt)",
)
ON, OFF = (
    ("start(date|time)?|from|on|deployon(date|timestamp)",),
    ("end(date|time)?|to|off|deployoff(date|timestamp)",),
)
DEGREES = (columns.LONGITUDE, columns.LATITUDE)
PLANE = (("(gps)?(utm)?easting|utm[xe]|xutm", "x"), ("(gps)?(utm)?northing|utm[yn]|yutm", "y"))
ZONE = ("(gps)?utmzone|zone",)
HERD = ("herd(name|id)?", "(sub)?population")
SPECIES = ("individualtaxoncanonicalname", "species")
CLOCK = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?( ?(Z|UTC|GMT)? ?([+\-−][\d:]+)?)"
ONE_HERD = "all"
YEAR = "year"


@dataclass(frozen=True)
class Fixes:
    """The usable rows, under their own row labels."""

    table: pd.DataFrame  # herd, animal, time, longitude, latitude
    covariates: pd.DataFrame  # without the year, which comes from the season
    columns: dict[str, str]
    notes: list[Note]
    left_out: pd.Series  # the reason for each row that is flagged, or at 0,0


def read(
    table: pd.DataFrame,
    *,
    animal: str | None,
    time: str | None,
    x: str | None,
    y: str | None,
    crs: Any,
    herd: str | bool | Mapping[Any, Any] | None,
    covariate_columns: Iterable[str],
) -> Fixes:
    hidden, notes = _hidden(table)
    table = table[~hidden] if hidden.any() else table
    animal = columns.required_column(table, "animal", animal, ANIMAL, grouping=True)
    animals = values.labels(table[animal])
    herds = _herds(table, herd, animals)
    times = _times(table, time)
    east, north, system = _coordinates(table, x, y, crs)
    others = {name: covariates.read(table[name]) for name in covariate_columns}
    used = {str(c.name): c for c in (herds, animals, times, east, north) if c is not None}
    kept, missing = values.complete_rows(pd.DataFrame(used | others))
    notes += missing
    nowhere = (kept[east.name] == 0) & (kept[north.name] == 0)
    if nowhere.all():
        raise DataError(f"Columns {east.name!r} and {north.name!r} hold 0, 0 in every row.")
    notes += left_out.note("fixes at 0,0", nowhere, "at 0,0")
    kept = kept[~nowhere]
    zones = _zones(table.loc[kept.index], str(east.name)) if system else None
    if zones is None:
        longitude, latitude = _degrees(kept[east.name], kept[north.name], system)
    else:
        longitude, latitude = _degrees_by_zone(kept[east.name], kept[north.name], system, zones)
    if system is None and not columns.matching(kept[[east.name]], columns.LONGITUDE):
        detail = (
            f"{east.name!r} and {north.name!r} lie within the bounds of degrees, so they are taken "
            "as longitude and latitude. If they are projected, give crs=."
        )
        notes.append(Note("coordinates", True, detail))
    fixes = pd.DataFrame({
        "herd": pd.Categorical([ONE_HERD]).repeat(len(kept)) if herds is None else kept[herds.name],
        "animal": kept[animal],
        "time": kept[times.name],
        "longitude": longitude,
        "latitude": latitude,
    })  # fmt: skip
    taken = {"animal": animals, "time": times, "x": east, "y": north, "herd": herds}
    names = {argument: str(c.name) for argument, c in taken.items() if c is not None}
    names |= {} if system is None else {"crs": system.name}
    notes += _mixed_species(table, fixes["herd"])
    reasons = pd.concat([Reason.FLAGGED * hidden[hidden], Reason.AT_ZERO * nowhere[nowhere]])
    return Fixes(fixes, kept[list(others)], names, notes, reasons)


def deployments(data: Any, missing: Missing) -> Deployments:
    """An end with no time of day takes in that whole day."""
    if data is None:
        return Deployments.none()
    table = columns.as_table(data, missing=None if isinstance(missing, Mapping) else missing)
    found = [columns.matching(table.head(0), names)[:1] for names in (ANIMAL, ON, OFF)]
    if not all(found):
        raise DataError(
            f"deployments= needs columns animal, start and end. It has {listing(table.columns)}."
        )
    (animal,), (on,), (off,) = columns.matching(table, ANIMAL)[:1] or found[0], *found[1:]
    never = pd.Series(pd.NaT, table.index, "datetime64[us]")
    start, end = (dates(table[c], utc=True) if table[c].notna().any() else never for c in (on, off))
    end = end.mask(end == end.dt.normalize(), end + pd.Timedelta(days=1, microseconds=-1))
    values.refuse(table[off], end < start, "which is before that deployment's start.")
    animals = table[animal].astype(object).map(values.label)
    return Deployments(
        pd.DataFrame({"animal": animals, "start": start, "end": end})[animals.notna()]
    )


def _hidden(table: pd.DataFrame) -> tuple[pd.Series, list[Note]]:
    name = columns.optional_column(table, "visible", None, ("visible",))
    if name is None:
        return pd.Series(False, table.index), []
    hidden = values.numbers(table[name]) == 0
    if hidden.all():
        raise DataError(f"Column {name!r} is false in every row, so every fix is flagged as bad.")
    return hidden, left_out.note("flagged fixes", hidden, f"where {name!r} is false")


def _herds(
    table: pd.DataFrame, herd: str | bool | Mapping[Any, Any] | None, animals: pd.Series
) -> pd.Series | None:
    if isinstance(herd, Mapping):
        given = {values.label(animal): name for animal, name in herd.items()}
        herd_of = {
            a: given[key] for a in animals.cat.categories if (key := values.label(a)) in given
        }
        absent = animals.notna() & ~animals.isin(list(herd_of))
        values.refuse(animals, absent, "which herd= does not list. Give every animal a herd.")
        return values.labels(animals.astype(object).map(herd_of).rename("herd="))
    name = columns.optional_column(table, "herd", herd, HERD, taken=[animals.name], grouping=True)
    if name is None or (herd is None and table[name].isna().all()):
        return None
    return values.labels(table[name])


def _times(table: pd.DataFrame, time: str | None) -> pd.Series:
    """One column of times, or dates joined to a column of clock times or of hours."""

    def part(pattern: str) -> pd.Series | None:
        return next((table[name] for name in columns.matching(table, [pattern])), None)

    found = columns.matching(table, TIME) if time is None else []
    clocks = {name: clock for name in found if (clock := _clock(table[name])) is not None}
    year, month, day, julian = map(part, (YEAR, "month", "day", "julian(day|date)?|doy|dayofyear"))
    if len(found) == 2 and len(clocks) == 1:
        ((name, clock),), (date,) = clocks.items(), set(found) - set(clocks)
        return (dates(table[date], year).dt.normalize() + clock).rename(f"{date} + {name}")
    if time is None and not found and year is not None and julian is not None:
        days = pd.to_timedelta(values.counts(julian) - 1, unit="D")
        times = (_new_year(year) + days).rename(f"{year.name} + {julian.name}")
    elif time is None and not found and year is not None and month is not None and day is not None:
        parts = {"year": _new_year(year).dt.year, "month": month, "day": day}
        times = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
        times = times.rename(f"{year.name} + {month.name} + {day.name}")
    else:
        times = dates(table[columns.required_column(table, "time", time, TIME)], year, utc=True)
    if time is None and (times.dropna() == times.dropna().dt.normalize()).all():
        for unit, column in (("h", part("hour")), ("min", part("minute"))):
            if column is not None:
                later = pd.to_timedelta(values.numbers(column).fillna(0), unit=unit)
                times = (times + later).rename(f"{times.name} + {column.name}")
    return times.astype("datetime64[us]")


def _new_year(column: pd.Series) -> pd.Series:
    """A collar's two-digit year is of this century."""
    years = values.counts(column)
    years += 2000 * (years < 100)
    return pd.to_datetime(years.astype("Int64").astype("str"), format="%Y", errors="coerce")


def _clock(column: pd.Series) -> pd.Series | None:
    """The time since midnight in UTC, if the column holds times of day."""
    if column.dtype.kind == "m":
        return column.fillna(pd.Timedelta(0))
    if column.dtype.kind in "iuf":
        number, top = column.astype(float).fillna(0), column.max()
        if "time" not in columns.plain(column.name) or top >= 240_000 or column.min() < 0:
            return None
        if top <= 24:  # a spreadsheet's share of a day, or hours
            return pd.to_timedelta(number * (24 if top < 1 else 1), unit="h").dt.round("s")
        number *= 100 if top < 2400 else 1  # 1430 and 143000 are 14:30
        hours, minutes, seconds = number // 10_000, number // 100 % 100, number % 100
        digits = max(minutes.max(), seconds.max()) < 60
        return pd.to_timedelta(
            3600 * hours + 60 * minutes + seconds if digits else number, unit="s"
        )
    if not values.text(column.dropna().head(100)).dropna().str.fullmatch(CLOCK).all():
        return None
    codes, written = pd.factorize(values.text(column).fillna("0:00"))
    times = dates(pd.Series("2001-01-01 " + written, name=column.name), utc=True)
    return pd.Series((times - pd.Timestamp("2001-01-01")).to_numpy()[codes], column.index)


def _coordinates(
    table: pd.DataFrame, x: str | None, y: str | None, crs: Any
) -> tuple[pd.Series, pd.Series, Any]:
    """The two coordinates as given, and their reference system if it is known."""
    system = None if crs is None else _system(crs)
    shapes = getattr(table, "active_geometry_name", None)
    if shapes in table.columns and x is None and y is None:
        if system is not None and table.crs is not None and not system.equals(table.crs, True):
            raise DataError(f"crs={crs!r} differs from the table's own, {table.crs.name}.")
        points = table.geometry.mask(table.geometry.is_empty)
        kinds = points.geom_type.rename(shapes)
        values.refuse(kinds, kinds.notna() & (kinds != "Point"), "but each fix must be one point.")
        east, north = points.x.rename(f"{shapes}.x"), points.y.rename(f"{shapes}.y")
        return east, north, table.crs or system
    in_degrees = x is None and y is None and all(columns.matching(table, axis) for axis in DEGREES)
    eastings = columns.matching(table, PLANE[0])
    if in_degrees and eastings and _zones(table, eastings[0]) is not None:
        system = None  # one CRS cannot describe several zones
    first, second = (PLANE, DEGREES) if system and system.is_projected else (DEGREES, PLANE)
    east_name = columns.required_column(table, "x", x, first[0] + second[0])
    north_name = columns.required_column(table, "y", y, first[1] + second[1], taken=[east_name])
    return values.numbers(table[east_name]), values.numbers(table[north_name]), system


def _system(crs: Any) -> Any:
    import pyproj

    try:
        return pyproj.CRS.from_user_input(int(crs) if isinstance(crs, float) else crs)
    except pyproj.exceptions.CRSError:
        raise ValueError(f"crs={crs!r} is not known. Give one such as 'EPSG:32611'.") from None


def _degrees(east: pd.Series, north: pd.Series, system: Any) -> tuple[pd.Series, pd.Series]:
    in_bounds = (east.abs() <= 360) & (north.abs() <= 90)
    pair = f"Columns {east.name!r} and {north.name!r}"
    if system is not None and system.is_projected:
        if in_bounds.all() and system.axis_info[0].unit_conversion_factor < 1000:
            raise DataError(
                f"{pair} look like degrees, but the CRS, {system.name}, is projected. "
                "For longitude and latitude, use EPSG:4326 or no CRS."
            )
    elif not in_bounds.all():
        if (east.abs() <= 90).all() and (north.abs() <= 360).all() and in_bounds.mean() < 0.99:
            advice = f"Are the axes swapped? Try x={north.name!r}, y={east.name!r}."
            values.refuse(north, ~in_bounds, f"which is not a latitude. {advice}")
        if in_bounds.mean() < 0.5:
            raise DataError(
                f"{pair} are beyond the bounds of degrees in {values.rows(~in_bounds)}. If they "
                "are projected, say how with crs=, such as crs='EPSG:32611' for UTM zone 11N."
            )
        values.refuse(east, east.abs() > 360, "which is not a longitude.")
        values.refuse(north, ~in_bounds, "which is not a latitude.")
    if system is None:
        return east, north
    import pyproj

    converted = pyproj.Transformer.from_crs(system, 4326, always_xy=True).transform(east, north)
    longitude, latitude = (pd.Series(axis, east.index) for axis in converted)
    lost = ~np.isfinite(longitude + latitude)
    values.refuse(east, lost, f"which is nowhere in {system.name}. Check crs=, x= and y=.")
    return longitude, latitude


def _zones(table: pd.DataFrame, east: str) -> pd.Series | None:
    """Each row's UTM zone, if `east` is an easting and they are not all in one."""
    names = columns.matching(table, ZONE)
    if not names or not columns.matching(table[[east]], PLANE[0][:1]):
        return None
    zones = values.text(table[names[0]]).str.upper().str.removesuffix(".0")
    numbers = zones.str.extract(r"^(\d\d?) ?[A-Z]?$")[0]
    two_halves = {"N", "S"} <= set(zones.str[-1].dropna())
    return zones.rename(names[0]) if numbers.nunique() > 1 or two_halves else None


def _degrees_by_zone(
    east: pd.Series, north: pd.Series, system: Any, zones: pd.Series
) -> tuple[pd.Series, pd.Series]:
    """The CRS gives the hemisphere, since a zone's S may be the south or a northern band."""
    number = pd.to_numeric(zones.str.extract(r"^(\d\d?) ?[A-Z]?$")[0])
    values.refuse(zones, ~number.between(1, 60), "which is not a UTM zone.")
    if not system.utm_zone or {"N", "S"} <= set(zones.str[-1]):
        raise DataError(
            f"Column {zones.name!r} holds {listing(zones.unique())}, so {system.name} cannot "
            f"describe every {east.name!r}. Give longitude and latitude."
        )
    first = 32700 if system.utm_zone.endswith("S") else 32600
    parts = [
        _degrees(east[number == zone], north[number == zone], _system(first + int(zone)))
        for zone in number.unique()
    ]
    longitude, latitude = (pd.concat(axis).loc[east.index] for axis in zip(*parts, strict=True))
    return longitude, latitude


def _mixed_species(table: pd.DataFrame, herds: pd.Series) -> list[Note]:
    notes = []
    for name in columns.matching(table, SPECIES)[:1]:
        kinds = values.text(table.loc[herds.index, name]).groupby(herds, observed=True).unique()
        for herd, seen in kinds.items():
            if len(species := sorted(pd.Series(seen).dropna())) > 1:
                detail = (
                    f"Herd {herd!r} pools {count(len(species), 'value')} of {name!r} "
                    f"({listing(species)}). To keep them apart, give herd={name!r}."
                )
                notes.append(Note("mixed species", False, detail))
    return notes
