"""The `sites`, `years` and `shapes` tables."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.models.changepoint.draws import Draws, trend_rows
from ecobayes.models.changepoint.mean import SHAPES
from ecobayes.models.changepoint.records import Records
from ecobayes.results.summaries import estimates
from ecobayes.tables.dates import calendar_day

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

TREND_TIMES = 200
SITE_TREND_TIMES = 25


def _through(draws: Draws, site: int, most: int) -> Array:
    """The least-squares slope of the fitted curve over the times of the record."""
    times = draws.records.times
    times = np.quantile(times, (np.arange(most) + 0.5) / most) if len(times) > most else times
    centred = times - times.mean()
    return draws.at(trend_rows(draws.records, times, site)) @ centred / (centred @ centred)


def mean_trend(draws: Draws) -> Array:
    """The average site's trend per year over the whole record."""
    return _through(draws, -1, TREND_TIMES)


def site_trends(draws: Draws) -> Array:
    """Each site's trend per year over the whole record, as (sample, site)."""
    records = draws.records
    if "site_changepoint" in draws.values:
        return np.column_stack([_through(draws, i, SITE_TREND_TIMES) for i in range(records.sites)])
    # With one break, a site differs from the average by a multiple of one curve.
    every = trend_rows(records, np.zeros(records.sites), np.arange(records.sites))
    trends = np.zeros((len(draws), records.sites)) + mean_trend(draws)[:, None]
    own = draws.effect("site_trend", every.site)
    if names := SHAPES[records.shape]:
        unit = mean_trend(Draws(records, {**draws.values, names[-1]: draws[names[-1]] + 1}))
        shift = draws.coefficients(every)[-1] - draws[names[-1]][:, None]
        trends += (unit[:, None] - trends) * (shift + own * records.after_break)
    return trends + own * (not records.after_break)


def borrowed(draws: Draws) -> Array:
    """The share of each site's own trend that comes from the other sites, from 0 to 1."""
    records = draws.records
    if not records.network:
        return np.zeros(1)
    sd, own = draws[records.site_trend_sd], draws["site_trend"]
    if not sd.any():
        return np.ones(records.sites)
    # The variance left in the site's standardised effect, which has a variance of 1 with no data.
    standardised = (own - own.mean(axis=1, keepdims=True)) / sd[:, None]
    return np.minimum(standardised.var(axis=0) / (1 - 1 / records.sites), 1)


def sites(records: Records, fit: "Fit", prob: float) -> pd.DataFrame:
    draws = Draws.of(fit, records)
    every = trend_rows(records, np.zeros(records.sites), np.arange(records.sites))
    times = pd.Series(_plain(records.time)).groupby(records.site)
    table = {"site": records.spec["sites"] or ["all"], "records": times.size()}
    table |= {"first": times.min(), "last": times.max()}
    table |= {
        name: place.values
        for name, place in fit["constant_data"].items()
        if "site_row" in place.dims
    }
    table |= estimates("baseline", draws.level(every), prob)
    if names := SHAPES[records.shape]:
        own = draws.effect("site_trend", every.site) * (records.after_break or names[-1] == "slope")
        last = np.broadcast_to(draws.coefficients(every)[-1] + own, (len(draws), records.sites))
        table |= estimates(names[-1], last, prob)
    if "site_changepoint" in draws.values:
        table |= estimates("changepoint", draws["site_changepoint"], prob)
    table |= estimates("trend", site_trends(draws), prob)
    share = borrowed(draws)
    return pd.DataFrame(table | {"borrowed": share, "mostly_borrowed": share > 0.5})


def years(records: Records, fit: "Fit", prob: float) -> pd.DataFrame:
    draws = Draws.of(fit, records)
    middles = pd.Series(records.time).groupby(records.year).mean().to_numpy()
    trend = draws.at(trend_rows(records, middles))
    table = {"year": records.years, "records": np.bincount(records.year)}
    table |= estimates("trend", records.family.mean(trend), prob)
    if records.year_effect:
        table |= estimates("effect", draws["year_effect"], prob)
        table |= estimates("expected", records.family.mean(trend + draws["year_effect"]), prob)
    if records.spec["is_day"]:
        days = table["expected" if records.year_effect else "trend"]
        table["date"] = np.array([calendar_day(day) for day in days])
    if records.has_break:
        table["break_probability"] = break_by_year(draws).reindex(records.years).to_numpy()
    return pd.DataFrame(table)


def break_by_year(draws: Draws) -> pd.Series:
    """The probability that the break fell in each year, given that there is one."""
    records = draws.records
    whole = (records.times % 1 == 0).all()
    years = np.floor(draws["changepoint"] + 0.5 * whole).astype(int)
    every = np.arange(records.years[0], max(records.years[-1], years.max()) + 1)
    return pd.Series(years).value_counts(normalize=True).reindex(every, fill_value=0.0)


def shapes(records: Records, fit: "Fit", prob: float) -> pd.DataFrame:
    probability = fit.children["conclusions"].to_dataset()["probability"]
    names = list(map(str, probability["shape"].values))
    return pd.DataFrame({"shape": names, "probability": probability.values})


def _plain(times: Array) -> Array:
    return times.astype(int) if (times % 1 == 0).all() else times
