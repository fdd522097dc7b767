"""The `trends`, `contrasts`, `shapes`, `sites` and `years` tables."""

import itertools

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.models.changepoint import wording
from ecobayes.models.changepoint.averaging import Average, probabilities
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.records import Records, means_by
from ecobayes.results.summaries import estimates, intervals
from ecobayes.tables.dates import calendar_day


def quoted_trends(records: Records, fit: xr.DataTree) -> tuple[Array, str]:
    """By (sample, group), with all the groups first; and their unit."""
    span, per = wording.period(records)
    headline = Average.of(fit, records).each(Draws.headline)
    values, unit = wording.quoted(records, span * headline[..., 0])
    return values, f"{unit or records.spec['columns']['response']} {per}"


def trends(records: Records, fit: xr.DataTree, prob: float) -> pd.DataFrame:
    values, unit = quoted_trends(records, fit)
    table = intervals(values, prob).assign(unit=unit)
    table.insert(0, "group", ["all", *records.spec["groups"]])
    return table


def contrasts(records: Records, fit: xr.DataTree, prob: float) -> pd.DataFrame:
    values, names = quoted_trends(records, fit)[0][:, 1:], pd.Series(records.spec["groups"])
    against, level = np.transpose(list(itertools.combinations(range(records.groups), 2)))
    pairs = pd.DataFrame({"level": names[level].to_numpy(), "against": names[against].to_numpy()})
    return pairs.join(intervals(values[:, level] - values[:, against], prob))


def shapes(records: Records, fit: xr.DataTree, prob: float) -> pd.DataFrame:
    odds = probabilities(fit)
    return pd.DataFrame({"shape": list(odds), "probability": list(odds.values())})


def site_trends(draws: Draws) -> Array:
    """Each site's whole trend over the record, as (sample, site)."""
    every = draws.records.typical(np.zeros(draws.records.sites), np.arange(draws.records.sites))
    return draws.trends(every, draws.records.times) + draws.through_covariates(every)


def borrowed(draws: Draws) -> Array:
    """The share of each site's own trend that comes from the other sites, from 0 to 1."""
    records = draws.records
    if not records.site_trends:
        return np.full(records.sites, float(records.network))
    sd, by_site = draws[records.site_trend_sd], draws["site_trend"]
    if not sd.any():
        return np.ones(records.sites)
    # The variance left in the site's standardised effect, which has a variance of 1 with no data.
    standardised = (by_site - by_site.mean(axis=1, keepdims=True)) / sd[:, None]
    return np.minimum(standardised.var(axis=0) / (1 - 1 / records.sites), 1)


def sites(records: Records, fit: xr.DataTree, prob: float) -> pd.DataFrame:
    draws = Draws.of(fit, records)
    every = records.typical(np.zeros(records.sites), np.arange(records.sites))
    whole = (records.times % 1 == 0).all()
    times = pd.Series(records.time.astype(int if whole else float)).groupby(records.site)
    table = {"site": records.spec["sites"] or ["all"], "records": times.size()}
    table |= {"first": times.min(), "last": times.max()}
    places = fit.children["constant_data"].to_dataset().items()
    table |= {str(name): place.values for name, place in places if "site_row" in place.dims}
    table |= estimates("baseline", draws.level(every), prob)
    if names := records.coefficients:
        last = draws[names[-1]][:, None] + np.zeros(records.sites)
        last += draws.combined(records.slope_names, every.slope_covariates)
        last += draws.effect("site_trend", every.site) * (
            records.after_break or names[-1] == "slope"
        )
        last += draws.effect("group_trend", every.group) * (names[-1] == "slope")
        table |= estimates(names[-1], last, prob)
    if records.site_breaks:
        table |= estimates("changepoint", draws["site_changepoint"], prob)
    for name in records.spec["site_covariates"]:
        by_site = draws[name][:, None] + draws[f"site_effect:{name}"]
        table |= estimates(f"effect:{name}", by_site, prob)
    table |= estimates("trend", Average.for_curves(fit, records).each(site_trends), prob)
    share = borrowed(draws)
    return pd.DataFrame(table | {"borrowed": share, "mostly_borrowed": share > 0.5})


def years(records: Records, fit: xr.DataTree, prob: float) -> pd.DataFrame:
    draws = Draws.of(fit, records)
    average = Average.for_curves(fit, records)
    trend = average.each(Draws.at, records.typical(means_by(records.year, records.time)))
    table = {"year": records.years, "records": np.bincount(records.year)}
    table |= estimates("trend", records.family.mean(trend), prob)
    if records.year_effect:
        effect = average.each(Draws.__getitem__, "year_effect")
        table |= estimates("effect", effect, prob)
        table |= estimates("expected", records.family.mean(trend + effect), prob)
    if records.spec["is_day"]:
        days = table["expected" if records.year_effect else "trend"]
        table["date"] = np.array([calendar_day(day) for day in days])
    importance = np.linspace(0, 1, len(records.years))
    if records.breaks:
        table["break_probability"] = break_by_year(draws).reindex(records.years).to_numpy()
        importance = importance + 1000 * table["break_probability"]
    result = pd.DataFrame(table)
    # Where a report cannot show every year, it keeps those of the break, and then the latest.
    result.attrs["importance"] = importance.tolist()
    return result


def break_by_year(draws: Draws) -> pd.Series:
    """The probability that a break fell in each year, given the shape."""
    records = draws.records
    times = np.concatenate([draws[name] for name in records.breaks])
    years = np.floor(times + 0.5 * (records.times % 1 == 0).all()).astype(int)
    every = np.arange(records.years[0], max(records.years[-1], years.max()) + 1)
    return pd.Series(years).value_counts().reindex(every, fill_value=0) / len(draws)
