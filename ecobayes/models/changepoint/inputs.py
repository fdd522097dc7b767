"""From a user's table to one clean row for each site and time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.messages import DataError, Note, count, listing, within_limit
from ecobayes.models.changepoint import seasons
from ecobayes.models.changepoint.mean import BREAKLESS
from ecobayes.tables import columns, covariates, dates, values

RESPONSE = (
    "firstyesdoy|meanfirstyesdoy",
    ".*(doy|dayofyear)|yday|julianday|jday|ordinalday",
    "(first|peak|full)?(bloom|flower(ing)?|leaf(out)?|budburst|arrival|onset|emergence)(day)?"
    "|ice(on|off|in|out)",
    "(first|peak|full)?(bloom|flower(ing)?|leaf(out)?|budburst|arrival|onset|emergence|lay(ing)?)"
    "date",
    "response|value|measurement|counts?|abundance",
)
TIME = (
    "firstyesyear|meanfirstyesyear",
    "years?|yr|jahr|ann[eé]e|año|ano",
    "season|winter",
    "time|date|datetime|timestamp",
)
SITE = (
    "(site|station)(id|name|code|number|no)?",
    "(location|locality|plot|lake|transect|colony|population)(id|name|code)?",
)
SPECIES = ("(species|taxon)(name)?|commonname|scientificname", "(species|taxon)(id|code)")
PHENOPHASE = ("phenophase(description|name)?", "phenophaseid")
MOST_ROWS, MOST_SERIES_ROWS, MOST_SITES = 2_000_000, 50_000, 20_000
MOST_YEARS, MOST_SLOPE_TERMS = 1000, 10


def find_columns(table: pd.DataFrame, given: Mapping[str, Any]) -> dict[str, Any]:
    """The response, time and site columns, and the two lists of covariates."""
    found: dict[str, Any] = {
        name: columns.named_columns(table, given[name], name)
        for name in ("covariates", "slope_covariates")
    }
    roles = [role for role in ("response", "time", "site") if given[role] not in (None, False)]
    named = [columns.named_column(table, given[role], role) for role in roles]
    taken = [*named, *found["covariates"], *found["slope_covariates"]]
    site = columns.optional_column(table, "site", given["site"], SITE, taken=taken, grouping=True)
    time = columns.optional_column(table, "time", given["time"], TIME, taken=taken)
    response = columns.optional_column(table, "response", given["response"], RESPONSE, taken=taken)
    if response is None:
        places = (*columns.LATITUDE, *columns.LONGITUDE, r"unnamed:\d+|id|elev.*|alt(itude)?")
        unused = [c for c in table.columns if c not in (site, time, *taken)]
        unused = [c for c in unused if not columns.matching(table[[c]], places)]
        usable = [c for c in unused if values.is_numeric(table[c]) or dates.is_dates(table[c])]
        only = usable[0] if len(usable) == 1 else None
        response = columns.required_column(table, "response", only, ())
    if time is None and not dates.is_dates(table[response]):
        columns.required_column(table, "time", None, ())
    if response in (site, *found["covariates"], *found["slope_covariates"]) or (
        time == response and not dates.is_dates(table[response])
    ):
        raise DataError(f"Column {response!r} is the response, so it cannot be used for more.")
    return found | {"response": response, "time": time or response, "site": site}


def read_time(column: pd.Series) -> pd.Series:
    if dates.is_dates(column):
        return dates.decimal_years(dates.dates(column))
    years = values.numbers(column)
    advice = "Give years, or dates such as 2015-04-25."
    values.refuse(years, years > 3000, f"which is not a year. {advice}")
    if years.median() > 1000 and not years.between(100, 1000).any():
        values.refuse(years, years < 100, "among four-digit years. Write it in full, or as NaN.")
    if years.between(0, 99).all() and np.diff(np.unique(years), prepend=years.min()).max() > 50:
        values.refuse(years, years < 50, "which looks like a two-digit year. Write years in full.")
    return years


def _response_and_time(
    table: pd.DataFrame, found: Mapping[str, Any], sites: pd.Series, family: str
) -> tuple[pd.Series, pd.Series, bool, bool]:
    """The response and time; whether the response is a day; whether its season crosses a year."""
    column = table[found["response"]]
    time = None if found["time"] == found["response"] else read_time(table[found["time"]])
    if not FAMILIES[family].counts and dates.is_dates(column):
        days, time, crosses = seasons.from_dates(dates.dates(column), time)
        return days, time, True, crosses
    if time is None or FAMILIES[family].counts:
        return values.counts(column), time, False, False
    if not seasons.are_days(response := values.numbers(column, codes=())):
        return values.numbers(column), time, False, False
    seasons.refuse_impossible(response)
    days, time, crosses = seasons.from_days(response, time, sites)
    return days, time, True, crosses


def read(
    table: pd.DataFrame, found: Mapping[str, Any], options: Mapping[str, Any]
) -> tuple[xr.Dataset, dict[str, Any], list[Note]]:
    """The model's data, spec and notes."""
    within_limit(len(table), MOST_ROWS, "rows", "Average them by site and year first.")
    site = found["site"]
    sites = values.labels(table[site] if site else pd.Series(0, index=table.index))
    response, time, is_day, crosses = _response_and_time(table, found, sites, options["family"])
    extras = dict.fromkeys(found["covariates"] + found["slope_covariates"])
    used = {name: covariates.read(table[name]) for name in extras}
    used |= {found["time"]: time, found["response"]: response} | ({site: sites} if site else {})
    clean, notes = values.complete_rows(pd.DataFrame(used))
    kept = clean.index
    response, time = response[kept].rename(found["response"]), time[kept].rename(found["time"])
    site_codes, site_labels = values.encode(sites[kept])
    if site is None and options["site"] is None:
        advice = (
            "If they are different places, name that column with site=; if not, pass site=False."
        )
        values.refuse(time, time.duplicated(), f"which an earlier row has too. {advice}")

    coding = {n: covariates.learn(clean, found[n]) for n in ("covariates", "slope_covariates")}
    coded = [covariates.matrix(clean, each) for each in coding.values()]
    cells = pd.DataFrame(np.column_stack([response, np.ones(len(kept)), *coded]), index=kept)
    # Sorting first makes the means the same to the last digit in any order of rows.
    order = np.lexsort(cells.to_numpy().T)
    grouped = cells.iloc[order].groupby([site_codes[order], time.to_numpy()[order]])
    means = grouped.mean()
    data = xr.Dataset({
        "response": ("row", means[0].to_numpy()),
        "site_code": ("row", means.index.get_level_values(0).to_numpy()),
        "time": ("row", means.index.get_level_values(1).to_numpy()),
        "coded": (("row", "term"), means.to_numpy()[:, 1:]),
    })  # fmt: skip
    network = len(site_labels) > 1
    if network:
        data = data.assign(_coordinates(table.loc[kept], site_codes))
    spec = {key: value for key, value in options.items() if key != "site"} | coding
    spec |= {"columns": {role: found[role] for role in ("response", "time", "site")}}
    spec |= {"sites": site_labels if site else [], "is_day": is_day}
    spec["year_effect"] = _year_effect(data, network, options["year_effect"])
    _refuse_unanswerable(data, spec)
    notes += _repeats(grouped.size(), network) + _mixtures(table.loc[kept], found)
    notes += seasons.notes(response, crosses) if is_day else []
    return data, spec, notes + _long_gap(time)


def _coordinates(table: pd.DataFrame, site_codes: np.ndarray) -> dict[str, Any]:
    """Each site's place, for the map. The fit does not need it, so a bad value is only left off."""
    places = {}
    for name, patterns, limit in (
        ("longitude", columns.LONGITUDE, 360),
        ("latitude", columns.LATITUDE, 90),
    ):
        if len(found := columns.matching(table, patterns)) != 1:
            return {}
        degrees = pd.to_numeric(values.text(table[found[0]]), errors="coerce").astype(float)
        degrees = degrees.where(degrees.abs() <= limit)
        places[name] = ("site_row", degrees.groupby(site_codes).median().to_numpy())
    return places if (~np.isnan(sum(place for _, place in places.values()))).any() else {}


def _year_effect(data: xr.Dataset, network: bool, asked: bool | None) -> bool:
    years = np.floor(data["time"].values)
    distinct = len(np.unique(years))
    if asked is None:
        return distinct >= 3 and len(years) >= (distinct + 1 if network else 2 * distinct)
    if asked and distinct < 3:
        raise DataError(f"A year effect needs 3 years or more, and the table has {distinct}.")
    if asked and len(years) == distinct:
        raise DataError(
            "A year effect needs years with several records, or it cannot be told from the noise."
        )
    return bool(asked)


def _refuse_unanswerable(data: xr.Dataset, spec: Mapping[str, Any]) -> None:
    names, time, sites = spec["columns"], data["time"].values, len(spec["sites"])
    fixed, slopes = (covariates.names(spec[n]) for n in ("covariates", "slope_covariates"))
    least, distinct = 3 if spec["shape"] in BREAKLESS else 5, len(np.unique(time))
    if distinct < least or len(time) < least + len(fixed) + len(slopes):
        raise DataError(
            f"Too few rows: column {names['time']!r} has {count(distinct, 'distinct time')} in "
            f"{count(len(time), 'usable row')}. This model needs {least} times or more, and a "
            "further row for each covariate."
        )
    if np.ptp(data["response"].values) == 0:
        raise DataError(f"Column {names['response']!r} is constant, so there is nothing to fit.")
    for size, most, what in (
        (sites, MOST_SITES, "sites"),
        (len(time) * (sites < 2), MOST_SERIES_ROWS, "times in one series"),
        (len(np.unique(np.floor(time))) * spec["year_effect"], MOST_YEARS, "year effects"),
        (len(slopes), MOST_SLOPE_TERMS, "slope covariate terms"),
    ):
        within_limit(size, most, what, "Merge some, or fit the table in parts.")
    if spec["site_changepoints"] and sites < 2:
        raise DataError("site_changepoints=True needs a site column with two sites or more.")
    on_level, on_slope = np.hsplit(data["coded"].values[:, 1:], [len(fixed)])
    covariates.refuse_collinear(np.column_stack([time, on_level]), [names["time"], *fixed])
    covariates.refuse_collinear(on_slope, slopes)


def _repeats(sizes: pd.Series, network: bool) -> list[Note]:
    repeated = sizes[sizes > 1]
    if repeated.empty:
        return []
    unit = "site and time" if network else "time"
    detail = (
        f"Repeats: {repeated.sum():,} rows share their {unit} with another (up to "
        f"{repeated.max()} at once). Each set is averaged and counts as one record, which leaves "
        f"{len(sizes):,}."
    )
    return [Note("repeats", False, detail)]


def _mixtures(table: pd.DataFrame, found: Mapping[str, Any]) -> list[Note]:
    """Notes on species or phenophases that the model treats as one."""
    notes = []
    modelled = [c for c in (found["site"], *found["covariates"]) if c]
    for kind, patterns in (("species", SPECIES), ("phenophases", PHENOPHASE)):
        for name in columns.matching(table, patterns)[:1]:
            kinds = values.text(table[name])
            # A covariate that tells the kinds apart, or a site column that is the kind, has them.
            apart = any(
                kinds.groupby(values.text(table[c])).nunique().max() == 1
                and table[c].nunique() == kinds.nunique()
                for c in modelled
            )
            if kinds.nunique() > 1 and not apart:
                detail = (
                    f"Column {name!r} mixes {kinds.nunique()} {kind} "
                    f"({listing(sorted(kinds.dropna().unique()), 5)}), which are fitted as one. "
                    f"Fit each alone, or pass covariates=[{name!r}]."
                )
                notes.append(Note(f"mixed {kind}", False, detail))
    return notes


def _long_gap(time: pd.Series) -> list[Note]:
    times = np.unique(time)
    widest = np.diff(times).argmax()
    before, after = times[widest : widest + 2]
    if after - before <= np.ptp(times) / 2 or len(times) < 5:
        return []
    detail = (
        f"Column {time.name!r} has nothing between {before:g} and {after:g}, which is more than "
        "half the record. If one of those is mistyped, correct it: it weighs heavily on the trend."
    )
    return [Note("gap", False, detail)]
