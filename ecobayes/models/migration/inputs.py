"""Read a collar export into fixes: herd, animal, time, longitude and latitude."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ecobayes.messages import DataError, Note, count, listing
from ecobayes.models.migration.times import read_times
from ecobayes.models.migration.tracks import left_out
from ecobayes.models.migration.tracks.deployments import Deployments
from ecobayes.models.migration.tracks.left_out import Reason
from ecobayes.tables import columns, covariates, places, values
from ecobayes.tables.dates import dates
from ecobayes.tables.missing import Missing

ANIMAL = (
    "individuallocalidentifier",
    "(animal|individual)(id|name)?|idanimal|organismid",
    "individ|indiv?|aid|id|name",
    "trackid|(collar|tag|device)(id|code|serial|serial(number|no)|number|no)?|idcollar",
    "taglocalidentifier|devicename|serialnumber|ctn",
)
ON = ("(deployment)?start(date|time)?|from|on|deployon(date|timestamp)",)
OFF = ("(deployment)?end(date|time)?|to|off|deployoff(date|timestamp)",)
DEGREES = (columns.LONGITUDE, columns.LATITUDE)
PLANE = (("(gps)?(utm)?easting|utm[xe]|xutm", "x"), ("(gps)?(utm)?northing|utm[yn]|yutm", "y"))
ZONE = ("(gps)?utmzone|zone",)
HERD = ("herd(name|id)?", "(sub)?population")
SPECIES = ("individualtaxoncanonicalname", "species")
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
    chosen, animal = animal, columns.required_column(table, "animal", animal, ANIMAL, grouping=True)
    animals = values.labels(table[animal])
    notes += [] if chosen else _unnamed_collars(table, animals)
    herds = _herds(table, herd, animals)
    times = read_times(table, time)
    east, north, system = _coordinates(table, x, y, crs)
    others = {name: _filled(covariates.read(table[name]), animals) for name in covariate_columns}
    used = {str(c.name): c for c in (herds, animals, times, east, north) if c is not None}
    kept, missing = values.complete_rows(pd.DataFrame(used | others))
    notes += missing
    nowhere = (kept[east.name] == 0) & (kept[north.name] == 0)
    if nowhere.all():
        raise DataError(f"Columns {east.name!r} and {north.name!r} hold 0, 0 in every row.")
    notes += left_out.note("fixes at 0,0", nowhere, "at 0,0")
    kept = kept[~nowhere]
    zones = _zones(table.loc[kept.index], str(east.name))

    if zones is None:
        longitude, latitude = places.degrees(kept[east.name], kept[north.name], system)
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
    names |= (
        {} if system is None else {"crs": system.name if zones is None else f"UTM, by {zones.name}"}
    )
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
    animal, on, off = (columns.matching(table, ANIMAL) or found[0])[0], found[1][0], found[2][0]
    never = pd.Series(pd.NaT, table.index, "datetime64[us]")
    start, end = (dates(table[c], utc=True) if table[c].notna().any() else never for c in (on, off))
    end = end.mask(end == end.dt.normalize(), end + pd.Timedelta(days=1, microseconds=-1))
    values.refuse(table[off], end < start, "which is before that deployment's start.")
    animals = table[animal].astype(object).map(values.label)
    return Deployments(
        pd.DataFrame({"animal": animals, "start": start, "end": end})[animals.notna()]
    )


def _unnamed_collars(table: pd.DataFrame, animals: pd.Series) -> list[Note]:
    for name in columns.matching(table, ANIMAL[3:], [animals.name])[:1] * animals.hasnans:
        collars = values.labels(table[name])
        if unnamed := collars[~collars.isin(collars[animals.notna()])].dropna().unique().tolist():
            detail = (
                f"{listing(unnamed)} of {name!r} have no {animals.name!r}, and are left out. If "
                f"they were on animals, name those, or give animal={name!r}."
            )
            return [Note("collars", False, detail)]
    return []


def _filled(covariate: pd.Series, animals: pd.Series) -> pd.Series:
    """A trait such as sex may be written on only one of an animal's rows."""
    by_animal = covariate.groupby(animals, observed=True)
    is_trait = covariate.hasnans and by_animal.nunique().max() == 1
    return by_animal.transform("first") if is_trait else covariate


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


def _coordinates(
    table: pd.DataFrame, x: str | None, y: str | None, crs: Any
) -> tuple[pd.Series, pd.Series, Any]:
    """The two coordinates as given, and their reference system if it is known."""
    system = None if crs is None else places.system(crs)
    shapes = getattr(table, "active_geometry_name", None)
    if shapes in table.columns and x is None and y is None:
        return places.points(table.geometry, system)
    in_degrees = x is None and y is None and all(columns.matching(table, axis) for axis in DEGREES)
    eastings = columns.matching(table, PLANE[0])
    if in_degrees and eastings and _zones(table, eastings[0]) is not None:
        system = None  # one CRS cannot describe several zones
    first, second = (PLANE, DEGREES) if system and system.is_projected else (DEGREES, PLANE)
    east_name = columns.required_column(table, "x", x, first[0] + second[0])
    north_name = columns.required_column(table, "y", y, first[1] + second[1], taken=[east_name])
    return values.numbers(table[east_name]), values.numbers(table[north_name]), system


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
    if system is None:
        raise DataError(
            f"Column {zones.name!r} holds several UTM zones. To have each row read in its zone, "
            f"name one of them with crs=, such as crs={32600 + int(number.iloc[0])} in the north "
            f"or {32700 + int(number.iloc[0])} in the south."
        )
    if not system.utm_zone or {"N", "S"} <= set(zones.str[-1]):
        raise DataError(
            f"Column {zones.name!r} holds {listing(zones.unique())}, so {system.name} cannot "
            f"describe every {east.name!r}. Give longitude and latitude."
        )
    first = 32700 if system.utm_zone.endswith("S") else 32600
    parts = [
        places.degrees(
            east[number == zone], north[number == zone], places.system(first + int(zone))
        )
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
