"""Read a collar export into fixes: herd, animal, time, longitude and latitude."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import DataError, Note, count, listing
from ecobayes.tables import columns, covariates, values
from ecobayes.tables.dates import dates

ANIMAL = (
    "individuallocalidentifier",
    "(animal|individual)(id|name)?|idanimal|organismid",
    "individ|indiv?|aid|id|name",
    "trackid|(collar|tag|device)(id|serial)?|taglocalidentifier",
)
TIME = (
    "timestamp",
    "(utc|gmt|gps|fix)?(datetime|timestamp)(utc|gmt)?|(acquisition|fix)time",
    "(utc|gmt)(date|time)|(date|time)(utc|gmt)",
    "(fix|gps|event|local)?(date|time)|t",
)
DEGREES = (columns.LONGITUDE, columns.LATITUDE)
PLANE = (("(utm)?easting|utm[xe]|xutm", "x"), ("(utm)?northing|utm[yn]|yutm", "y"))
HERD = ("herd(name|id)?", "(sub)?population")
SPECIES = ("individualtaxoncanonicalname", "species")
CLOCK = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
ONE_HERD = "all"
YEAR = "year"


@dataclass(frozen=True)
class Fixes:
    """The usable rows, under their own row labels."""

    table: pd.DataFrame  # herd, animal, time, longitude, latitude
    covariates: pd.DataFrame  # without the year, which comes from the season
    columns: dict[str, str]
    notes: list[Note]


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
    table, notes = _visible(table)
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
    notes += dropped("fixes at 0,0", nowhere, "at 0,0")
    kept = kept[~nowhere]
    longitude, latitude = _degrees(kept[east.name], kept[north.name], system)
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
    return Fixes(fixes, kept[list(others)], names, notes + _mixed_species(table, fixes["herd"]))


def dropped(check: str, flagged: pd.Series, why: str) -> list[Note]:
    return [Note(check, True, f"Left out {values.rows(flagged)} {why}.")] if flagged.any() else []


def _visible(table: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    name = columns.optional_column(table, "visible", None, ("visible",))
    if name is None:
        return table, []
    hidden = values.numbers(table[name]) == 0
    if hidden.all():
        raise DataError(f"Column {name!r} is false in every row, so every fix is flagged as bad.")
    return table[~hidden], dropped("flagged fixes", hidden, f"where {name!r} is false")


def _herds(
    table: pd.DataFrame, herd: str | bool | Mapping[Any, Any] | None, animals: pd.Series
) -> pd.Series | None:
    if isinstance(herd, Mapping):
        herd_of = {values.label(animal): name for animal, name in herd.items()}
        absent = animals.notna() & ~animals.isin(list(herd_of))
        values.refuse(animals, absent, "which herd= does not list. Give every animal a herd.")
        return values.labels(animals.astype(object).map(herd_of).rename("herd="))
    name = columns.optional_column(table, "herd", herd, HERD, taken=[animals.name], grouping=True)
    if name is None or (herd is None and table[name].isna().all()):
        return None
    return values.labels(table[name])


def _times(table: pd.DataFrame, time: str | None) -> pd.Series:
    """One column of times, or a column of dates joined to one of clock times."""
    found = columns.matching(table, TIME) if time is None else []
    clocks = [
        name
        for name in found
        if values.text(table[name].dropna().head(100)).dropna().str.fullmatch(CLOCK).all()
    ]
    if len(found) == 2 and len(clocks) == 1:
        (day,) = set(found) - set(clocks)
        codes, written = pd.factorize(values.text(table[clocks[0]]).fillna("0:00"))
        clock = pd.to_datetime(written, format="mixed", errors="coerce")
        since_midnight = (clock - clock.normalize())[codes]
        return (dates(table[day]).dt.normalize() + since_midnight).rename(f"{day} + {clocks[0]}")
    return dates(table[columns.required_column(table, "time", time, TIME)], utc=True)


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
