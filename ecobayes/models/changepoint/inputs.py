"""From a user's table to clean records, sorted by site, group and time."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.families.likelihoods import FAMILIES
from ecobayes.messages import DataError, Note, count, within_limit
from ecobayes.models.changepoint import roles, seasons, shapes
from ecobayes.models.changepoint.effects import places
from ecobayes.models.changepoint.records import Records, within
from ecobayes.tables import columns, covariates, dates, values

MOST_TIMES, MOST_SITES, MOST_GROUPS = 50_000, 20_000, 200
MOST_YEARS, MOST_GROUP_YEARS, MOST_SLOPE_TERMS = 1000, 5000, 10
OPEN = 1e6  # SDs of the response: how far an open end reaches
COUNTS = r"count|abund|number|individuals|pairs|captures|catch|caught|total|^n$|^no$"
LISTS = ("covariates", "slope_covariates")


def read_time(column: pd.Series, in_years: bool = True) -> pd.Series:
    if not in_years:
        return values.numbers(column)
    if not dates.is_seasons(column) and dates.is_dates(column):
        return dates.decimal_years(dates.dates(column))
    years = dates.read_years(column)
    advice = "Give years, or dates such as 2015-04-25. For any other axis, use gradient=."
    values.refuse(years, years > 3000, f"which is not a year. {advice}")
    if years.median() > 1000 and not years.between(100, 1000).any():
        values.refuse(years, years < 100, "among four-digit years. Write it in full, or as NaN.")
    if years.between(0, 99).all() and np.diff(np.unique(years), prepend=years.min()).max() > 50:
        values.refuse(years, years < 50, "which looks like a two-digit year. Write years in full.")
    return years


def read_exposure(column: pd.Series) -> pd.Series:
    exposure = values.numbers(column)
    values.refuse(exposure, exposure <= 0, "but an exposure is above zero. Leave those rows out.")
    return exposure


def _response_and_time(
    table: pd.DataFrame, found: Mapping[str, Any], sites: pd.Series, spec: Mapping[str, Any]
) -> tuple[pd.Series, pd.Series, list[pd.Series], bool | None]:
    """The response and time; how far any interval reaches below and above the response; and, for
    a day, whether its season crosses New Year."""
    both = [table[name] for name in (found["after"], found["response"]) if name]
    raw = None if found["time"] == found["response"] else table[found["time"]]
    time = None if raw is None else read_time(raw, spec["in_years"])
    if FAMILIES[spec["family"]].counts:
        return values.counts(both[-1]), time, [], None
    years = raw if spec["in_years"] and raw is not None and not dates.is_dates(raw) else None
    if dated := dates.is_dates(both[-1], years):
        ends = [dates.dates(column, years) for column in both]
    else:
        is_day = spec["units"] or seasons.are_days(values.numbers(both[-1], codes=()))
        ends = [seasons.read_days(c) if is_day else values.numbers(c) for c in both]
    response, calendar, crosses = ends[-1].fillna(ends[0]), time if spec["in_years"] else None, None
    if dated:
        response, calendar, crosses = seasons.from_dates(response, calendar)
    elif is_day:
        response, calendar, crosses = seasons.from_days(response, calendar, sites)
    time = calendar if spec["in_years"] else time
    if len(ends) == 1:
        return response, time, [], crosses
    width = (ends[1] - ends[0]) / (pd.Timedelta(days=1) if dated else 1)
    width += 365 * (width < -180) * bool(crosses and not dated)
    values.refuse(both[0], width < 0, f"which is after {found['response']!r}. It must come first.")
    sd = response.std() or 1.0
    half = width.clip(1e-4 * sd) / 2
    reach = [half.fillna(end.isna() * OPEN * sd) for end in ends]
    return response - half.fillna(0), time, reach, crosses


def read(
    table: pd.DataFrame, found: dict[str, Any], options: Mapping[str, Any]
) -> tuple[xr.Dataset, dict[str, Any], list[Note]]:
    """The model's data, spec and notes."""
    axis = "gradient" if found["gradient"] else roles.axis(table[found["time"]])
    spec = {**options, "gradient": axis == "gradient", "in_years": axis == "years"}
    sites, groups = (
        values.labels(table[name] if name else pd.Series(0, index=table.index))
        for name in (found["site"], found["by"])
    )
    response, time, reach, crosses = _response_and_time(table, found, sites, spec)
    used = {name: covariates.read(table[name]) for kind in LISTS for name in found[kind]}
    used |= {
        name: column for name, column in ((found["site"], sites), (found["by"], groups)) if name
    }
    keys = pd.DataFrame(used | {"": time})
    added, mixtures = roles.telling_apart(table, keys, response, found, not spec["one_series"])
    used |= {name: values.labels(table[name], by_case=True) for name in added}
    if exposure := found["exposure"]:
        used[exposure] = read_exposure(table[exposure])
    clean, notes = values.complete_rows(
        pd.DataFrame(used | {found["time"]: time, found["response"]: response})
    )
    kept, lists = clean.index, {"covariates": found["covariates"] + added}
    response, time = response[kept].rename(found["response"]), time[kept].rename(found["time"])
    site_codes, spec["sites"] = values.encode(sites[kept])
    group_codes, spec["groups"] = values.encode(groups[kept])
    if found["by"] and len(spec["groups"]) < 2:
        raise DataError(f"by={found['by']!r} needs two groups or more, and the table has one.")
    if spec["gradient"] and len(spec["sites"]) == len(kept):  # a site is then only a record
        found, site_codes = found | {"site": None}, 0 * site_codes
    spec |= {role + "s": [] for role, key in (("site", "site"), ("group", "by")) if not found[key]}
    spec |= {kind: covariates.learn(clean, (found | lists)[kind]) for kind in LISTS}
    spec["columns"] = {
        role: found[role] for role in ("response", "after", "time", "site", "by", "exposure")
    }
    spec["is_day"] = crosses is not None

    coded = [covariates.matrix(clean, spec[kind]) for kind in LISTS]
    keys = np.column_stack([site_codes, group_codes, time, np.ones(len(kept)), *coded])
    measured = np.column_stack([response, *(side[kept] for side in reach)])
    if exposure:
        measured = np.column_stack([response, clean[exposure]])
    data, sizes = _records(keys, measured, averaged=not (reach or spec["gradient"] or exposure))
    data = data.assign(row_label=("table_row", values.row_labels(kept)))
    if not (found["site"] or spec["one_series"]) and (sizes > 1).any():
        values.refuse(
            time,
            pd.Series(data["record"].values, kept).duplicated(),
            "which an earlier row has too. If they are different places, name that column with "
            "site=; if not, pass site=False.",
        )
    if len(spec["sites"]) > 1:
        data = data.assign(_coordinates(table.loc[kept], site_codes))
    spec |= _structure(data, spec)
    _refuse_unanswerable(Records(data, spec))
    notes += _repeats(sizes, table, found, data) + mixtures + (counts := _counts(response, spec))
    counted = bool(counts) or FAMILIES[spec["family"]].counts
    notes += roles.overlooked(table, found, counted, spec["is_day"])
    notes += [] if crosses is None else seasons.notes(response, crosses)
    return data, spec, notes + _long_gap(time)


def _records(keys: np.ndarray, measured: np.ndarray, averaged: bool) -> tuple[xr.Dataset, Any]:
    """Rows that agree in every key may be averaged into one record. Also gives their numbers.

    `measured` is the response, and then any exposure, or how far an interval reaches each way.
    """
    # Sorting first makes the means the same to the last digit in any order of rows.
    order = np.lexsort(np.hstack([keys, measured]).T[::-1])
    keys, (response, *more) = keys[order], measured[order].T
    new = np.r_[True, (keys[1:] != keys[:-1]).any(axis=1)] | (not averaged)
    record = new.cumsum() - 1
    sizes = np.bincount(record)
    data = {
        "response": np.bincount(record, response) / sizes,
        "site_code": keys[new, 0].astype(int),
        "group_code": keys[new, 1].astype(int),
        "time": keys[new, 2],
    }
    if len(more) == 2:
        data |= {"after": response - more[0], "until": response + more[1]}
    elif more:
        data["offset"] = np.log(more[0])
    arrays = {name: ("row", column) for name, column in data.items()}
    arrays |= {"coded": (("row", "term"), keys[new, 3:])}  # type: ignore[dict-item]
    return xr.Dataset(arrays | {"record": ("table_row", record[np.argsort(order)])}), sizes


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


def _structure(data: xr.Dataset, spec: Mapping[str, Any]) -> dict[str, Any]:
    """The effects that these data can support."""
    records = Records(data, {**spec, "autocorrelated": False})
    rows, years, counts = len(records.time), len(records.years), records.family.counts
    one_series = rows == len(records.times) and not (records.network or records.groups)
    # Counts have no noise of their own to be autocorrelated, so their years take its place.
    enough = years * (1 if counts else 2) if one_series else years + 1
    asked = False if spec["gradient"] else spec["year_effect"]
    if asked and years < 3:
        raise DataError(f"A year effect needs 3 years or more, and the table has {years}.")
    if asked and rows == years and not counts:
        raise DataError(
            "A year effect needs years with several records, or it cannot be told from the noise."
        )
    year_effect = years >= 3 and rows >= enough if asked is None else bool(asked)

    def varies(codes: np.ndarray, column: np.ndarray) -> bool:
        return bool(within(codes, column).std() > 1e-6 * column.std())

    on_level = zip(spec["covariates"], places(records, "covariates"), strict=True)
    on_slope = zip(spec["slope_covariates"], places(records), strict=True)
    # With one record for each group and year, a group's year effects are its noise.
    each_alone = (
        records.gaussian and not records.network and len(np.unique(records.position)) == rows
    )
    along = not spec["gradient"] or varies(records.site, records.time)
    return {
        "year_effect": year_effect,
        "autocorrelated": (one_series or each_alone)
        and not (counts or records.censored or spec["gradient"]),
        "site_trends": spec["site_trends"] if along else None,
        "site_covariates": [
            c["column"]
            for c, part in on_level
            if records.network and "levels" not in c
            if varies(records.site, records.fixed[:, 1:][:, part])
        ],
        "yearly_covariates": [
            c["column"]
            for c, part in on_slope
            if year_effect and varies(records.year, records.slope_covariates[:, part])
        ],
    }


def _refuse_unanswerable(records: Records) -> None:
    spec, time, distinct = records.spec, records.time, len(records.times)
    names, fixed, slopes = spec["columns"], records.fixed_names[1:], records.slope_names
    least = 3 + 2 * len(shapes.BREAKS[records.shape])
    if distinct < least or len(time) < least + len(fixed) + len(slopes):
        raise DataError(
            f"Too few rows: column {names['time']!r} has {count(distinct, 'distinct value')} in "
            f"{count(len(time), 'usable row')}. This model needs {least} or more, and a further "
            "row for each covariate."
        )
    if np.ptp(records.response) == 0:
        raise DataError(f"Column {names['response']!r} is constant, so there is nothing to fit.")
    years = len(records.years) * records.year_effect
    for size, most, what in (
        (records.sites, MOST_SITES, "sites"),
        (records.groups, MOST_GROUPS, "groups"),
        (distinct, MOST_TIMES, "distinct times"),
        (years, MOST_YEARS, "year effects"),
        (years * (records.groups + len(slopes)), MOST_GROUP_YEARS, "year effects of groups"),
        (len(slopes), MOST_SLOPE_TERMS, "slope covariate terms"),
    ):
        within_limit(size, most, what, "Merge some, or fit the table in parts.")
    if records.site_breaks and not records.site_trends:
        raise DataError("site_changepoints=True needs two sites or more, each with its own series.")
    on_level = np.column_stack([time, records.fixed[:, 1:]])
    covariates.refuse_collinear(on_level, [names["time"], *fixed])
    covariates.refuse_collinear(
        records.slope_covariates, covariates.names(spec["slope_covariates"])
    )


def _repeats(
    sizes: np.ndarray, table: pd.DataFrame, found: Mapping[str, Any], data: xr.Dataset
) -> list[Note]:
    if not (repeated := sizes[sizes > 1]).size:
        return []
    unit = "site and time" if data["site_code"].any() else "time"
    detail = (
        f"Repeats: {repeated.sum():,} rows share their {unit} with another (up to "
        f"{repeated.max()} at once). Each set is averaged and counts as one record, which leaves "
        f"{len(sizes):,}."
    )
    for name in columns.matching(table, roles.SITE, [found["site"]])[:1] * bool(found["site"]):
        if table[name].nunique() > table[found["site"]].nunique():
            detail += f" To keep them apart by column {name!r}, pass site={name!r}."
    return [Note("repeats", False, detail)]


def _counts(response: pd.Series, spec: Mapping[str, Any]) -> list[Note]:
    if FAMILIES[spec["family"]].counts or spec["is_day"] or spec["columns"]["after"]:
        return []
    named = re.search(COUNTS, columns.plain(response.name)) or response.min() == 0
    if not named or (response < 0).any() or (response % 1 > 0).any():
        return []
    detail = (
        f"Column {response.name!r} looks like counts, but is fitted as a measurement, whose trend "
        "is in its own units and can run below zero. For counts, pass family='negative_binomial'."
    )
    return [Note("counts", False, detail)]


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
