"""The figures of a migration fit."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ecobayes.maths import Array
from ecobayes.messages import choose, listing, whole_number
from ecobayes.models.migration import layout, ramp, results, seasons, space
from ecobayes.models.migration.layout import ENDS
from ecobayes.models.migration.status import INCOMPLETE, MIGRANT, RESIDENT
from ecobayes.results import drawing
from ecobayes.results.drawing import ACCENT, DATA, FITTED, PALETTE, literal
from ecobayes.results.summaries import intervals
from ecobayes.tables import values
from ecobayes.tables.dates import calendar_day

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

COLOURS = {MIGRANT: DATA, RESIDENT: PALETTE[2], INCOMPLETE: PALETTE[3]}
END_COLOURS = (FITTED, ACCENT)
PAGE = 24


def _select(tracks: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    for name, given in wanted.items():
        if given is not None:
            several = given if isinstance(given, list | tuple | np.ndarray | pd.Series) else [given]
            written = tracks[name].astype(str)
            chosen = [choose(name, str(values.label(v)), written.unique()) for v in several]
            tracks = tracks[written.isin(chosen)]
    return tracks


def _page(n: int, page: int) -> tuple[slice, str]:
    """Which of `n` panels to draw, and a remark if there are more."""
    pages = -(-n // PAGE)
    page = choose("page", whole_number("page", page, 1), range(1, pages + 1))
    remark = f" Page {page} of {pages}: page= shows another." if pages > 1 else ""
    return slice((page - 1) * PAGE, page * PAGE), remark


def _dates_axis(axis: Any, year: int, most: int) -> None:
    """Label days as dates: at the starts of months, if there is room for a few."""
    first, last = axis.get_view_interval()
    months = np.arange(f"{year - 1}-01", f"{year + 2}-01", dtype="datetime64[M]")
    starts = seasons.day_of_year(months.astype("datetime64[D]"), year)
    starts = starts[(first <= starts) & (starts <= last)]
    if len(starts) >= 3:
        axis.set_ticks(starts[:: -(-len(starts) // most)])
    else:
        axis.set_major_locator(MaxNLocator(most, integer=True))
    axis.set_major_formatter(FuncFormatter(lambda day, _: calendar_day(day, year)))


def _title(fit: "Fit", herd: Any, rest: object) -> str:
    return literal(f"{herd} {rest}" if "herd" in fit.model.spec["columns"] else rest).strip()


def herd_year(fit: "Fit", herd: Any = None, year: Any = None) -> Figure:
    """A herd-year's map beside position against day. By default, the one with most migrants."""
    tracks = _select(results.tracks_of(fit), herd=herd, year=year)
    positions = layout.positions(fit.model.data)
    tracks = tracks[[len(positions[i][0]) > 0 for i in tracks.index]]
    if tracks.empty:
        raise ValueError(f"No animal has positions in the season of {listing([herd, year])}.")
    chosen = results.census(tracks).sort_values("migrants", ascending=False, kind="stable").iloc[0]
    tracks = tracks[(tracks["herd"] == chosen["herd"]) & (tracks["year"] == chosen["year"])]
    origin = space.middle(np.vstack([positions[i][1] for i in tracks.index]))

    figure, (chart, east, north) = drawing.panels(3, size=(11, 5.5 / 3))
    grid = figure.add_gridspec(2, 2, width_ratios=(1, 1.3))
    for ax, spot in ((chart, grid[:, 0]), (east, grid[0, 1]), (north, grid[1, 1])):
        ax.set_subplotspec(spot)
    faint: dict[str, Any] = {"linewidth": 0.7, "alpha": float(np.clip(8 / len(tracks), 0.15, 0.7))}
    for track, status in tracks["status"].items():
        day, place = positions[track][0], space.to_plane(positions[track][1], origin)
        chart.plot(*place.T, color=COLOURS[status], **faint)
        for ax, axis in zip((east, north), place.T, strict=True):
            ax.plot(day, axis, color=COLOURS[status], **faint)
    handles = [
        Line2D([], [], color=c, label=s) for s, c in COLOURS.items() if s in set(tracks["status"])
    ]
    if chosen["group"] >= 0:
        handles += _fitted(fit, chosen, origin, chart, (east, north))
    chart.set_aspect("equal", adjustable="datalim")
    longitude, latitude = origin.tolist()
    place_name = (
        f"{abs(latitude):.2f}°{'NS'[latitude < 0]}, {abs(longitude):.2f}°{'EW'[longitude < 0]}"
    )
    chart.set(xlabel=f"km east of {place_name}", ylabel="km north")
    for ax, label in ((east, "km east"), (north, "km north")):
        ax.set_ylabel(label)
        _dates_axis(ax.xaxis, int(chosen["year"]), 7)
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=len(handles),
        frameon=False,
        fontsize="small",
    )
    remark = "" if chosen["group"] >= 0 else ": no migrants seen"
    figure.suptitle(_title(fit, chosen["herd"], f"{chosen['year']}{remark}"))
    return figure


def _fitted(
    fit: "Fit", chosen: pd.Series, origin: Array, chart: Axes, axes: tuple[Axes, Axes]
) -> list[Line2D]:
    """Draw the ellipses and the herd's ramp, and return their legend."""
    group, handles, centres = int(chosen["group"]), [], []
    for end, colour in zip(ENDS, END_COLOURS, strict=True):
        centre, ellipses = results.outlines(fit, group, end)
        centres.append(space.to_plane(centre, origin))
        for _, outline, _ in ellipses:
            place = space.to_plane(outline, origin)
            chart.fill(*place.T, facecolor=(colour, 0.15), edgecolor=colour, zorder=3)
        handles += [Line2D([], [], color=colour, label=f"{end} range (50%, 95%)")] * bool(ellipses)
    if len(handles) < 2:
        return handles
    draws = results.timing_draws(fit)
    day = np.linspace(axes[0].dataLim.x0, axes[0].dataLim.x1, 400)
    departure, arrival = (draws[name][::4, group, None] for name in ("departure", "arrival"))
    expected = ramp.position(ramp.progress(day, departure, arrival), *centres)
    for axis, ax in enumerate(axes):
        # The median keeps the ramp's corners, which the mean would round off.
        line = intervals(expected[..., axis], 0.95).eval("mean = median")
        drawing.band(ax, day, line, "black", linewidth=2, zorder=4)
        for dates, colour in zip((departure, arrival), END_COLOURS, strict=True):
            ax.axvspan(*np.quantile(dates, [0.025, 0.975]), color=colour, alpha=0.2, linewidth=0)
    return [*handles, Line2D([], [], color="black", linewidth=2, label="mean ramp and dates (95%)")]


def timing(fit: "Fit", herd: Any = None, page: int = 1) -> Figure:
    """Departure and arrival by year, one panel for each herd."""
    table = _select(fit.summary("herd_years"), herd=herd)
    herds = list(table.groupby("herd", sort=False))
    shown, more = _page(len(herds), page)
    herds = herds[shown]
    figure, axes = drawing.panels(len(herds), columns=2, size=(5.5, 3.4), sharex=True)
    for ax, (name, rows) in zip(axes, herds, strict=True):
        for date, colour, side in zip(
            ("departure", "arrival"), END_COLOURS, (-0.08, 0.08), strict=True
        ):
            x = rows["year"] + side
            spread = ax.vlines(x, rows[f"{date}_10"], rows[f"{date}_90"], colour, lw=6, alpha=0.2)
            ax.vlines(x, rows[f"{date}_lower"], rows[f"{date}_upper"], colour, lw=1.5)
            ax.plot(x, rows[date], "o", color=colour, markersize=4, label=f"mean {date} (95%)")
        for year in rows["year"][rows["departure"].isna() & rows["arrival"].isna()]:
            where: dict[str, Any] = {
                "transform": ax.get_xaxis_transform(),
                "ha": "center",
                "va": "center",
            }
            ax.text(
                year, 0.5, "no migrants seen", rotation=90, color=DATA, fontsize="small", **where
            )
        ax.set(
            title=_title(fit, name, ""), xlim=(table["year"].min() - 0.5, table["year"].max() + 0.5)
        )
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.xaxis.set_major_formatter("{x:.0f}")
        _dates_axis(ax.yaxis, 2001, 6)
        ax.yaxis.set_visible(bool(rows[["departure", "arrival"]].notna().any(axis=None)))
    handles, labels = axes[0].get_legend_handles_labels()
    legend = ([*handles, spread], [*labels, "middle 80% of animals"])
    figure.legend(
        *legend, loc="outside lower center", ncols=3, frameon=False, title=more, fontsize="x-small"
    )
    return figure


def animals(
    fit: "Fit", herd: Any = None, year: Any = None, animal: Any = None, page: int = 1
) -> Figure:
    """Each animal's distance from its start, with its fitted ramp, 24 to a page."""
    data = fit.model.data
    positions, centres = layout.positions(data), data["track_centres"].values
    tracks = _select(results.tracks_of(fit), herd=herd, year=year, animal=animal)
    tracked = tracks[[len(positions[i][0]) > 0 for i in tracks.index]]
    tracks = tracks if tracked.empty else tracked
    shown, more = _page(len(tracks), page)
    tracks = tracks.iloc[shown]
    figure, axes = drawing.panels(
        len(tracks), columns=4, size=(3.0, 1.9) if len(tracks) > 2 else (5.5, 3.5)
    )
    dates = [results.later(fit, name) for name in ("departure", "arrival")]
    for ax, track in zip(axes, tracks.itertuples(), strict=True):
        day, degrees = positions[track.Index]
        ax.set_title(literal(f"{track.animal} {track.year}: {track.status}"), fontsize="small")
        ax.tick_params(labelsize="x-small")
        if not len(day):
            continue
        start, end = centres[track.Index]
        if np.isnan(start[0]):
            start = space.to_degrees(np.median(space.to_space(degrees[day < day[0] + 10]), axis=0))
        away = space.distance(start, degrees)
        drawing.points(ax, day, away, color=COLOURS[track.status], s=6, alpha=0.8)
        departure, arrival = (own[:, track.Index] for own in dates)
        for own, colour in zip((departure, arrival), END_COLOURS, strict=True):
            if not np.isnan(own[0]):
                ax.axvspan(*np.quantile(own, [0.025, 0.975]), color=colour, alpha=0.35)
        if track.departure_seen and track.arrival_seen:
            line = np.array([day[0], departure.mean(), arrival.mean(), track.fitted_until])
            ax.plot(
                line, ramp.progress(line, *line[1:3]) * space.distance(start, end), "black", lw=1
            )
        ax.set_xlim(np.add(fit.model.spec["windows"][track.herd_code], [-3, 3]))
        _dates_axis(ax.xaxis, track.year, 4)
    figure.supylabel("km from the start range", fontsize="medium")
    figure.supxlabel(f"Bands: departure and arrival (95%).{more}", fontsize="small")
    return figure
