"""Figures of a change-point fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from ecobayes.maths import Array
from ecobayes.messages import listing
from ecobayes.models.changepoint import shapes, tables, wording
from ecobayes.models.changepoint.averaging import Average, probabilities
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.records import Records, means_by
from ecobayes.results import drawing
from ecobayes.results.summaries import intervals
from ecobayes.tables import values
from ecobayes.tables.dates import calendar_day

PANELS, MOST_PANELS, MOST_LISTED = 12, 60, 24
DASHES = ("-", "--", ":", "-.")
FIRSTS = pd.date_range("2001-01-01", periods=12, freq="MS").day_of_year.to_numpy()


def _times(records: Records, group: int) -> Array:
    """Where to draw the fitted shape. A step needs both sides of each observed time."""
    observed = records.times_of(group)
    times = np.linspace(observed[0], observed[-1], 150)
    if records.shape != "step" or len(records.times) >= 500:
        return times
    inner = records.times[(records.times > times[0]) & (records.times <= times[-1])]
    return np.sort(np.r_[times[0], inner, inner - 1e-6])


def _band(
    ax: Axes, records: Records, times: Array, curve: Array, prob: float, **style: Any
) -> None:
    table = intervals(records.family.mean(curve).clip(records.floor), prob)
    if records.family.counts:  # the mean of a skewed curve can lie outside its own band
        table["mean"] = table["median"]
    drawing.band(ax, times, table, **style)


def _time_axis(ax: Axes, records: Records, ticks: int = 8) -> None:
    whole = records.in_years and len(records.years) > 3
    ax.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=whole))
    ax.ticklabel_format(axis="x", useOffset=False)


def _time(records: Records) -> str:
    return "Year" if records.in_years else drawing.literal(records.spec["columns"]["time"])


def _axes(ax: Axes, records: Records, ticks: int = 8) -> None:
    _time_axis(ax, records, ticks)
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
    names = records.spec["columns"]
    return drawing.literal(" / ".join(filter(None, [names["response"], names["exposure"]])))


def _title(ax: Axes, records: Records, fit: xr.DataTree, averaged: bool = False) -> None:
    total = shapes.of_a_break(probabilities(fit))
    state = "supported" if total >= shapes.SUPPORTED else "not established"
    shape = "all shapes averaged" if averaged else wording.SHAPE_NAMES[records.shape]
    text = f"A break is {state} (probability {wording.chance(total)}). Drawn: {shape}"
    ax.set_title(text if total else "", loc="left", fontsize="medium")


def trend(records: Records, fit: xr.DataTree, prob: float = 0.95, ax: Axes | None = None) -> Figure:
    """The trend over the data, with a line for each group."""
    draws, given = Draws.of(fit, records).thinned(1000), ax is not None
    figure, (ax,) = drawing.panels(ax=ax, size=(6.5 + 1.5 * bool(records.groups), 4.0))
    means = Draws(records, {k: v.mean(axis=0, keepdims=True) for k, v in draws.values.items()})
    handles: list[Any] = []
    average = Average.for_curves(fit, records)
    for group in range(records.groups) or [-1]:
        members = (records.group == group) | (group < 0)
        rows = records.rows[members]
        times = _times(records, group)
        curve = average.each(Draws.curve, times, group)
        usual = means.level(records.typical(rows.time[:1], -1, group))[0] + means.among_sites(group)
        apart, y = means.level(rows)[0] - usual, records.per_exposure[members]
        y = y / np.exp(apart) if records.family.counts else y - apart
        year = np.unique(records.year[members], return_inverse=True)[1]
        dots: dict[str, Any] = {"marker": "o", "markersize": 3.5, "ls": "", "zorder": 3}
        if records.groups:
            colour, dash = drawing.PALETTE[group % 7], DASHES[group // 7 % 4]
            points = (
                (rows.time, y)
                if records.spec["gradient"]
                else (means_by(year, rows.time), means_by(year, y))
            )
            ax.plot(*points, color=colour, alpha=0.6, marker="o", markersize=2.5, ls="")
            label = drawing.literal(str(records.spec["groups"][group])[:30])
            _band(ax, records, times, curve, prob, colour=colour, ls=dash, label=f" {label}")
            if records.groups > 4:  # so many bands would hide the lines
                ax.collections[-1].set_alpha(0.08)
        else:
            drawing.points(ax, rows.time, y)
            label = (
                f"Records, adjusted to the average {'site' if records.network else 'covariates'}"
            )
            label = label if apart.any() else "Records"
            label = label.replace("Records", "Midpoints") if records.censored else label
            handles.append(Line2D([], [], color=drawing.DATA, label=label, **dots))
            if records.year_effect and len(records.years) < len(records.time):
                yearly = means_by(year, rows.time), means_by(year, y)
                handles += ax.plot(*yearly, color=drawing.ACCENT, label="Year means", **dots)
            _band(ax, records, times, curve, prob, label=f"Trend and {prob:.0%} interval")
        handles.append(ax.lines[-1])
    _axes(ax, records)
    ax.set(xlabel=_time(records), ylabel=_response(records))
    _title(ax, records, fit, len(average.parts) > 1)
    legend: dict[str, Any] = {
        "handles": handles[:MOST_LISTED],
        "frameon": False,
        "fontsize": "small",
    }
    if given:
        ax.legend(**legend)
    elif records.groups:
        figure.legend(loc="outside right center", **legend)
    else:
        figure.legend(loc="outside lower center", ncols=3, **legend)
    return figure


def trends(
    records: Records, fit: xr.DataTree, prob: float = 0.95, ax: Axes | None = None
) -> Figure:
    """Each group's mean trend."""
    table = tables.trends(records, fit, prob)[1:]
    figure, (ax,) = drawing.panels(ax=ax, size=(6.5, min(1.5 + 0.2 * len(table), 9)))
    ax.axvline(0, color=drawing.DATA, linewidth=0.6)
    drawing.ranked(ax, table, table["group"], records.spec["columns"]["by"])
    ax.set_xlabel(
        drawing.literal(f"Mean trend ({table['unit'].iloc[0]}), with {prob:.0%} interval")
    )
    return figure


def changepoint(records: Records, fit: xr.DataTree, ax: Axes | None = None) -> Figure:
    """The probability of a break at each time. The bars of one break sum to that of any break."""
    draws = Draws.of(fit, records)
    figure, (ax,) = drawing.panels(ax=ax, size=(6.5, 3.2))
    times = np.concatenate([draws[name] for name in records.breaks])
    # On a long record, only the part where the break may lie.
    low, high = np.quantile(times, [0.002, 0.998])
    margin = max(high - low, 40 * np.median(np.diff(records.times))) / 2
    low, high = max(records.first, low - margin), min(records.last, high + margin)
    width = float(np.diff(MaxNLocator(100, steps=[1, 2, 5, 10]).tick_values(low, high))[0])
    yearly = records.in_years and (
        len(records.years) > 10 or len(records.years) == len(records.times)
    )
    width = max(width, 1) if yearly else width
    start = width * np.floor(low / width) - 0.5 * (yearly and (records.times % 1 == 0).all())
    share = shapes.of_a_break(probabilities(fit)) / len(draws)
    edges = np.arange(start, high + width, width)
    ax.hist(
        times, list(edges), weights=np.full(len(times), share), rwidth=0.9, color=drawing.FITTED
    )
    _time_axis(ax, records)
    ends = [wording.moment(records, time) for time in (records.first, records.last)]
    part = f" (of {ends[0]} to {ends[1]})" * bool(low > records.first or high < records.last)
    each = f"\nin {width:g} years" * bool(yearly and width > 1)
    ax.set(xlabel=_time(records) + part, ylabel=f"Probability of a break{each}")
    _title(ax, records, fit)
    return figure


def sites(
    records: Records,
    fit: xr.DataTree,
    sites: Sequence[Any] | Any = None,
    prob: float = 0.95,
    ax: Axes | None = None,
) -> Figure:
    """A panel for each site named, or for those with the most records."""
    average, names = Average.for_curves(fit, records), records.spec["sites"] or ["all"]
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
        ax=ax,
        columns=4 if len(chosen) > 4 else 2,
        size=size,
        sharex=True,
        sharey=not records.family.counts,
    )
    for panel, site in zip(axes, chosen, strict=True):
        for group in np.unique(records.group[records.site == site]):
            members = (records.site == site) & (records.group == group)
            style = {"color": drawing.PALETTE[group % 7]} if records.groups else {}
            drawing.points(
                panel, records.time[members], records.per_exposure[members], s=8, **style
            )
            colour = drawing.PALETTE[group % 7]
            times = _times(records, group)
            curve = average.each(Draws.at, records.typical(times, site, group))
            _band(panel, records, times, curve, prob, colour=colour)
        _axes(panel, records, 4)
        panel.set_title(drawing.literal(str(names[site])[:30]), loc="left", fontsize="small")
        panel.tick_params(labelsize="small")
    if ax is not None:
        ax.set(xlabel=_time(records), ylabel=_response(records))
        return figure
    figure.supxlabel(_time(records), fontsize="medium")
    figure.supylabel(_response(records), fontsize="medium")
    if sites is None and len(chosen) < records.sites:
        title = f"The {len(chosen)} of {records.sites:,} sites with the most records"
        figure.suptitle(title, fontsize="medium")
    return figure


def site_map(records: Records, fit: xr.DataTree, ax: Axes | None = None) -> Figure:
    """Each site's trend over the record, at its longitude and latitude."""
    draws, places = Draws.of(fit, records), fit.children["constant_data"].to_dataset()
    longitude, latitude = places["longitude"].values, places["latitude"].values
    if np.nanstd(longitude % 360) < np.nanstd(longitude) / 2:
        longitude = longitude % 360  # the network straddles the date line
    years, period = wording.period(records)
    trends, unit = wording.quoted(
        records,
        years * np.median(Average.for_curves(fit, records).each(tables.site_trends), axis=0),
    )
    borrowed, reach = tables.borrowed(draws) > 0.5, abs(trends).max()
    given = ax is not None
    figure, (ax,) = drawing.panels(ax=ax, size=(6.5, 4.4))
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
    figure.colorbar(
        dots, ax=ax, label=f"Trend in {_response(records)} ({f'{unit} {period}'.strip()})"
    )
    style = {"frameon": False, "fontsize": "small"}
    legend = (
        ax.legend(**style) if given else figure.legend(loc="outside lower center", ncols=2, **style)
    )
    for handle in legend.legend_handles:
        handle.set(array=None, facecolor="white")  # type: ignore[union-attr]
    return figure
