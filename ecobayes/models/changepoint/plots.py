"""Figures of a change-point fit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from ecobayes.messages import listing
from ecobayes.models.changepoint import findings, tables, wording
from ecobayes.models.changepoint.draws import Draws, own_rows, trend_rows
from ecobayes.models.changepoint.records import Records
from ecobayes.results import drawing
from ecobayes.results.summaries import intervals
from ecobayes.tables import values
from ecobayes.tables.dates import calendar_day

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

PANELS, MOST_PANELS = 12, 60
FIRSTS = pd.date_range("2001-01-01", periods=12, freq="MS").day_of_year.to_numpy()


def _curve(ax: Axes, draws: Draws, site: int, prob: float, **style: Any) -> None:
    records = draws.records
    times = np.linspace(records.first, records.times[-1], 150)
    if records.shape == "step" and len(records.times) < 500:
        times = np.sort(np.r_[records.times, records.times[1:] - 1e-6])
    curve = records.family.mean(draws.at(trend_rows(records, times, site)))
    drawing.band(ax, times, intervals(curve, prob), **style)


def _axes(ax: Axes, records: Records, ticks: int = 8) -> None:
    ax.xaxis.set_major_locator(
        MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=len(records.years) > 3)
    )
    ax.ticklabel_format(axis="x", useOffset=False)
    if records.spec["is_day"]:
        low, high = ax.get_ylim()
        if 35 < high - low < 400:
            every = (0,) if high - low > 12 * ticks else (0, 14)
            days = np.add.outer(np.r_[FIRSTS - 365, FIRSTS, FIRSTS + 365], every).ravel()
            ax.yaxis.set_major_locator(
                FixedLocator([day for day in days if low < day < high], ticks)
            )
        ax.yaxis.set_major_formatter(FuncFormatter(lambda day, _: calendar_day(day)))


def _response(records: Records) -> str:
    return drawing.literal(records.spec["columns"]["response"])


def _verdict(records: Records, fit: "Fit") -> str:
    chance = findings.chance(findings.probabilities(records, fit)[records.shape])
    state = "supported" if findings.supported(records, fit) else "not established"
    return f"A break is {state} (probability {chance})"


def trend(records: Records, fit: "Fit", prob: float = 0.95) -> Figure:
    """The average site's trend over the data, with each site's baseline taken out."""
    draws = Draws.of(fit, records)
    figure, (ax,) = drawing.panels()
    shown, label = records.response, "Records"
    if records.network or len(records.fixed_names) > 1:
        means = Draws(records, {k: v.mean(axis=0, keepdims=True) for k, v in draws.values.items()})
        own = means.level(own_rows(records))[0] - means["baseline"]
        shown = shown / np.exp(own) if records.family.counts else shown - own
        label = f"Records, adjusted to the average {'site' if records.network else 'covariates'}"
    drawing.points(ax, records.time, shown)
    handles = [Line2D([], [], marker="o", markersize=3, color=drawing.DATA, ls="", label=label)]
    if records.year_effect:
        yearly = pd.DataFrame({"time": records.time, "shown": shown}).groupby(records.year).mean()
        style: dict[str, Any] = {
            "marker": "o",
            "markersize": 3.5,
            "color": drawing.ACCENT,
            "ls": "",
        }
        handles += ax.plot(yearly["time"], yearly["shown"], label="Year means", zorder=3, **style)
    _curve(ax, draws, -1, prob, label=f"Trend and {prob:.0%} interval")
    _axes(ax, records)
    ax.set(xlabel="Year", ylabel=_response(records))
    if records.has_break:
        ax.set_title(_verdict(records, fit), loc="left", fontsize="medium")
    figure.legend(
        handles=[*handles, ax.lines[-1]],
        loc="outside lower center",
        ncols=3,
        frameon=False,
        fontsize="small",
    )
    return figure


def changepoint(records: Records, fit: "Fit") -> Figure:
    """The probability of a break in each year. The bars sum to the probability of any break."""
    draws = Draws.of(fit, records)
    figure, (ax,) = drawing.panels(size=(6.5, 3.2))
    overall = findings.probabilities(records, fit)[records.shape]
    if len(records.years) > 10 or len(records.years) == len(records.times):
        by_year = tables.break_by_year(draws)
        middles = by_year.index + (0.0 if (records.times % 1 == 0).all() else 0.5)
        ax.bar(middles, overall * by_year, 0.9 if len(by_year) < 120 else 1, color=drawing.FITTED)
    else:
        weights = np.full(len(draws), overall / len(draws))
        span = (records.times[0], records.times[-1])
        ax.hist(draws["changepoint"], 60, range=span, weights=weights, color=drawing.FITTED)
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=len(records.years) > 3))
    ax.ticklabel_format(axis="x", useOffset=False)
    ax.set(xlabel="Year", ylabel="Probability of a break")
    ax.set_title(_verdict(records, fit), loc="left", fontsize="medium")
    return figure


def sites(
    records: Records, fit: "Fit", sites: Sequence[Any] | Any = None, prob: float = 0.95
) -> Figure:
    """A panel for each site named, or for those with the most records."""
    draws, names = Draws.of(fit, records).thinned(1000), records.spec["sites"] or ["all"]
    if sites is None:
        chosen = np.sort(np.argsort(-np.bincount(records.site), kind="stable")[:PANELS])
    else:
        chosen, unknown = values.look_up(pd.Series(np.atleast_1d(sites)), names)
        if unknown:
            raise ValueError(f"The fit has no site {listing(unknown)}. It has {listing(names)}.")
        if not 0 < len(chosen) <= MOST_PANELS:
            raise ValueError(f"Name between 1 and {MOST_PANELS} sites for one figure.")
    size = (2.2, 1.8) if len(chosen) > 2 else (3.6, 2.8)
    figure, axes = drawing.panels(
        len(chosen),
        columns=4 if len(chosen) > 4 else 2,
        size=size,
        sharex=True,
        sharey=not records.family.counts,
    )
    for ax, site in zip(axes, chosen, strict=True):
        drawing.points(
            ax, records.time[records.site == site], records.response[records.site == site], s=8
        )
        _curve(ax, draws, site, prob)
        _axes(ax, records, 4)
        ax.set_title(drawing.literal(str(names[site])[:30]), loc="left", fontsize="small")
        ax.tick_params(labelsize="small")
    figure.supxlabel("Year", fontsize="medium")
    figure.supylabel(_response(records), fontsize="medium")
    if sites is None and len(chosen) < records.sites:
        title = f"The {len(chosen)} of {records.sites:,} sites with the most records"
        figure.suptitle(title, fontsize="medium")
    return figure


def site_map(records: Records, fit: "Fit") -> Figure:
    """Each site's trend over the record, at its longitude and latitude."""
    draws, places = Draws.of(fit, records), fit.children["constant_data"].to_dataset()
    longitude, latitude = places["longitude"].values, places["latitude"].values
    if np.nanstd(longitude % 360) < np.nanstd(longitude) / 2:
        longitude = longitude % 360  # the network straddles the date line
    years, period = wording.period(records)
    trends, unit = wording.quoted(records, years * np.median(tables.site_trends(draws), axis=0))
    borrowed, reach = tables.borrowed(draws) > 0.5, abs(trends).max()
    figure, (ax,) = drawing.panels(size=(6.5, 4.4))
    size = np.clip(1200 / np.sqrt(records.sites), 15, 90)
    for part, scale, label in (
        (borrowed, 0.3, "Mostly borrowed from other sites"),
        (~borrowed, 1, "Mostly the site's own"),
    ):
        style: dict[str, Any] = {
            "cmap": "RdBu",
            "vmin": -reach,
            "vmax": reach,
            "edgecolors": drawing.DATA,
        }
        dots = ax.scatter(
            longitude[part],
            latitude[part],
            scale * size,
            trends[part],
            linewidths=0.3,
            label=label,
            **style,
        )
    ax.set_aspect(1 / max(np.cos(np.radians(np.nanmean(latitude))), 0.1), adjustable="datalim")
    ax.set(xlabel="Longitude (°)", ylabel="Latitude (°)")
    figure.colorbar(dots, label=f"Trend in {_response(records)} ({f'{unit} per {period}'.strip()})")
    legend = figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize="small")
    for handle in legend.legend_handles:
        handle.set(array=None, facecolor="white")  # type: ignore[union-attr]
    return figure
