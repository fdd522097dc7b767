"""The figures of a migration fit."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates as calendar
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ecobayes.maths import Array
from ecobayes.messages import choose, listing, whole_number
from ecobayes.models.migration import draws, journeys, ranges, tables
from ecobayes.models.migration.records import ENDS, Records
from ecobayes.models.migration.tracks import ramp, seasons, space
from ecobayes.models.migration.tracks.status import INCOMPLETE, MIGRANT, RESIDENT
from ecobayes.results import drawing
from ecobayes.results.drawing import ACCENT, DATA, FITTED, PALETTE, literal
from ecobayes.results.fit import Fit
from ecobayes.results.summaries import intervals
from ecobayes.tables import values
from ecobayes.tables.dates import calendar_day

COLOURS = {MIGRANT: DATA, RESIDENT: PALETTE[2], INCOMPLETE: PALETTE[3]}
LEFT_OUT, OUT_OF_SEASON = "left out", "out of season"
SHADES = COLOURS | {OUT_OF_SEASON: "#BBBBBB", LEFT_OUT: PALETTE[4]}
DATES, END_COLOURS = ("departure", "arrival"), (FITTED, ACCENT)
PAGE = 24


def _select(tracks: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    for name, given in wanted.items():
        if given is not None:
            if name == "season" and tracks[name].isna().all():
                raise ValueError("season= needs a fit with seasons=.")
            several = given if isinstance(given, list | tuple | np.ndarray | pd.Series) else [given]
            written = tracks[name].map(lambda label: str(values.label(label)))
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


def _title(model: Records, herd_code: int, season_code: int, year: object = "") -> str:
    """'Porcupine, spring 2014 (1 Mar to 30 Jun)'."""
    herd = f"{model.spec['herds'][herd_code]}, " * ("herd" in model.spec["columns"])
    window = seasons.Window(*model.spec["windows"][season_code][herd_code])
    named = f"{model.spec['seasons'][season_code] or ''} {year}".strip()
    return literal(f"{herd}{named} ({window})" if named else f"{herd}{window}")


def _name(animal: object, width: int) -> str:
    """A long name on two lines; of a longer one, its start and its end."""
    name = str(animal)
    name = name if len(name) <= 2 * width else f"{name[: width - 1]}…{name[-width:]}"
    return literal("\n".join(textwrap.wrap(name, width)))


def herd_year(
    model: Records,
    fit: Fit,
    herd: Any = None,
    year: Any = None,
    season: Any = None,
    ax: Axes | None = None,
) -> Figure:
    """A herd-year's map beside position against day, or alone on `ax`.

    By default it is the one with most migrants.
    """
    positions = model.positions
    counts = _select(tables.census(model), herd=herd, year=year, season=season)
    chosen = counts.sort_values("migrants", ascending=False, kind="stable").iloc[0]
    tracks = model.tracks[(model.tracks[tables.ORDER] == chosen[tables.ORDER]).all(axis=1)]
    tracks = tracks[[len(positions[i][0]) > 0 for i in tracks.index]]
    if tracks.empty:
        raise ValueError(f"No animal has positions in the season of {listing([herd, year])}.")
    origin = space.middle(np.vstack([positions[i][1] for i in tracks.index]))

    figure, (chart, *sides) = drawing.panels(1 if ax else 3, ax=ax, size=(11, 5.5 / 3))
    if sides:
        grid = figure.add_gridspec(2, 2, width_ratios=(1, 1.3))
        for panel, spot in zip([chart, *sides], (grid[:, 0], grid[0, 1], grid[1, 1]), strict=True):
            panel.set_subplotspec(spot)
    faint: dict[str, Any] = {"linewidth": 0.7, "alpha": float(np.clip(8 / len(tracks), 0.15, 0.7))}
    for track, status in tracks["status"].items():
        day, place = positions[track][0], space.to_plane(positions[track][1], origin)
        chart.plot(*place.T, color=COLOURS[status], **faint)
        for panel, axis in zip(sides, place.T, strict=False):
            panel.plot(day, axis, color=COLOURS[status], **faint)
    handles = [
        Line2D([], [], color=c, label=s) for s, c in COLOURS.items() if s in set(tracks["status"])
    ]
    if chosen["group"] >= 0:
        handles += _fitted(model, fit, int(chosen["group"]), origin, chart, sides)
    chart.set_aspect("equal", adjustable="datalim")
    longitude, latitude = origin.tolist()
    place_name = (
        f"{abs(latitude):.2f}°{'NS'[latitude < 0]}, {abs(longitude):.2f}°{'EW'[longitude < 0]}"
    )
    chart.set(xlabel=f"km east of {place_name}", ylabel="km north")
    for panel, label in zip(sides, ("km east", "km north"), strict=False):
        panel.set_ylabel(label)
        _dates_axis(panel.xaxis, int(chosen["year"]), 7)
    _legend(figure, ax, handles)
    title = _title(model, chosen["herd_code"], chosen["season_code"], chosen["year"])
    title += "" if chosen["group"] >= 0 else ": no migrants seen"
    (ax.set_title if ax else figure.suptitle)(title)
    return figure


def _legend(figure: Figure, ax: Axes | None, handles: list[Any], title: str = "") -> None:
    """Under the figure, unless that is the user's."""
    style: dict[str, Any] = {"handles": handles, "frameon": False, "fontsize": "small"}
    if ax:
        ax.legend(**style)
    else:
        columns = min(len(handles), int(figure.get_figwidth() // 1.8))
        figure.legend(loc="outside lower center", ncols=columns, title=title, **style)


def _fitted(
    model: Records, fit: Fit, group: int, origin: Array, chart: Axes, axes: list[Axes]
) -> list[Line2D]:
    """Draw the ellipses and the herd's ramp, and return their legend."""
    handles, centres = [], []
    for end, colour in zip(ENDS, END_COLOURS, strict=True):
        centre, ellipses = ranges.outlines(fit, group, end)
        centres.append(space.to_plane(centre, origin))
        for _, outline, _ in ellipses:
            place = space.to_plane(outline, origin)
            chart.fill(*place.T, facecolor=(colour, 0.15), edgecolor=colour, zorder=3)
        handles += [Line2D([], [], color=colour, label=f"{end} range (50%, 95%)")] * bool(ellipses)
    if len(handles) < 2 or not axes:
        return handles
    drawn = draws.herd_years(model, fit)
    day = np.linspace(axes[0].dataLim.x0, axes[0].dataLim.x1, 400)
    departure, arrival = (drawn[name][::4, group, None] for name in ("departure", "arrival"))
    expected = ramp.position(ramp.progress(day, departure, arrival), *centres)
    for axis, ax in enumerate(axes):
        # The median keeps the ramp's corners, which the mean would round off.
        line = intervals(expected[..., axis], 0.95).eval("mean = median")
        drawing.band(ax, day, line, "black", linewidth=2, zorder=4)
        for dates, colour in zip((departure, arrival), END_COLOURS, strict=True):
            ax.axvspan(*np.quantile(dates, [0.025, 0.975]), color=colour, alpha=0.2, linewidth=0)
    return [*handles, Line2D([], [], color="black", linewidth=2, label="mean ramp and dates (95%)")]


def timing(
    model: Records,
    fit: Fit,
    herd: Any = None,
    season: Any = None,
    page: int = 1,
    ax: Axes | None = None,
) -> Figure:
    """Departure and arrival by year, one panel for each herd and season."""
    table = tables.census(model)[[*tables.ORDER[::2], "season"]]
    table = table.join(tables.herd_years(model, fit, 0.95).drop(columns="season", errors="ignore"))
    table = _select(table, herd=herd, season=season)
    herds = list(table.groupby(tables.ORDER[::2]))
    shown, more = _page(len(herds), page)
    herds = herds[shown]
    figure, axes = drawing.panels(len(herds), ax=ax, columns=2, size=(5.5, 3.4), sharex=True)
    for panel, (codes, rows) in zip(axes, herds, strict=True):
        handles = []
        for date, colour, side in zip(DATES, END_COLOURS, (-0.08, 0.08), strict=True):
            x = rows["year"] + side
            spread = panel.vlines(
                x, rows[f"{date}_10"], rows[f"{date}_90"], colour, lw=6, alpha=0.2
            )
            panel.vlines(x, rows[f"{date}_lower"], rows[f"{date}_upper"], colour, lw=1.5)
            handles += panel.plot(
                x, rows[date], "o", color=colour, ms=4, label=f"mean {date} (95%)"
            )
        spread.set_label("middle 80% of animals")
        for year in rows["year"][rows["departure"].isna() & rows["arrival"].isna()]:
            where: dict[str, Any] = {"transform": panel.get_xaxis_transform(), "rotation": 90}
            panel.text(
                year,
                0.5,
                "no migrants seen",
                ha="center",
                va="center",
                color=DATA,
                size="small",
                **where,
            )
        years = table["year"].min() - 0.5, table["year"].max() + 0.5
        panel.set(title=_title(model, *codes), xlim=years)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        panel.xaxis.set_major_formatter("{x:.0f}")
        _dates_axis(panel.yaxis, 2001, 6)
        panel.yaxis.set_visible(bool(rows[list(DATES)].notna().any(axis=None)))
    _legend(figure, ax, [*handles, spread], more)
    return figure


def animals(
    model: Records,
    fit: Fit,
    herd: Any = None,
    year: Any = None,
    season: Any = None,
    animal: Any = None,
    page: int = 1,
    ax: Axes | None = None,
) -> Figure:
    """Each animal's distance from its start, with its fitted ramp, 24 to a page."""
    positions, centres = model.positions, model.data["track_centres"].values
    tracks = _select(model.tracks, herd=herd, year=year, season=season, animal=animal)
    tracked = tracks[[len(positions[i][0]) > 0 for i in tracks.index]]
    tracks = tracks if tracked.empty else tracked
    shown, more = _page(len(tracks), page)
    tracks = tracks.iloc[shown]
    size = (3.0, 1.9) if len(tracks) > 2 else (5.5, 3.5)
    figure, axes = drawing.panels(len(tracks), ax=ax, columns=4, size=size)
    dates = [draws.second_stage(fit, name) for name in DATES]
    for panel, track in zip(axes, tracks.itertuples(), strict=True):
        day, degrees = positions[track.Index]
        name, about = _name(track.animal, 30), f"{track.season or ''} {track.year}: {track.status}"
        joint = " " if len(name + about) < 34 else "\n"
        panel.set_title(name + joint + literal(about.strip()), fontsize="small")
        panel.tick_params(labelsize="x-small")
        if not len(day):
            continue
        start, end = centres[track.Index]
        start = _first_place(degrees) if np.isnan(start[0]) else start
        away = space.distance(start, degrees)
        drawing.points(panel, day, away, color=COLOURS[track.status], s=6, alpha=0.8)
        departure, arrival = (drawn[:, track.Index] for drawn in dates)
        _bands(panel, departure, arrival)
        if track.departure_seen and track.arrival_seen:
            line = np.array([day[0], departure.mean(), arrival.mean(), track.fitted_until])
            km = ramp.progress(line, *line[1:3]) * space.distance(start, end)
            panel.plot(line, km, "black", lw=1)
        opens, closes = model.spec["windows"][track.season_code][track.herd_code]
        panel.set_xlim(min(opens, day[0]) - 3, closes + 3)
        _dates_axis(panel.xaxis, track.year, 4)
    (ax.set_ylabel if ax else figure.supylabel)("km from the start range", fontsize="medium")
    remark = f"Bands: departure and arrival (95%).{more}"
    (ax.set_xlabel if ax else figure.supxlabel)(remark, fontsize="small")
    return figure


def _first_place(degrees: Array) -> Array:
    return space.to_degrees(np.median(space.to_space(degrees[:3]), axis=0))


def _bands(ax: Axes, departure: Array, arrival: Array) -> None:
    for drawn, colour in zip((departure, arrival), END_COLOURS, strict=True):
        if not np.isnan(drawn[0]):
            ax.axvspan(*np.quantile(drawn, [0.025, 0.975]), color=colour, alpha=0.4)


def displacement(
    model: Records,
    fit: Fit,
    herd: Any = None,
    animal: Any = None,
    page: int = 1,
    ax: Axes | None = None,
) -> Figure:
    """Each animal's whole record as distance from its start, with its fitted dates."""
    data, spec, rows_of = model.data, model.spec, journeys.whole_records(model)
    named = [(spec["herds"][h], spec["animals"][a], h, a) for h, a in rows_of]
    table = pd.DataFrame(named, columns=["herd", "animal", "herd_code", "animal_code"])
    table = _select(table, herd=herd, animal=animal)
    shown, more = _page(len(table), page)
    table = table.iloc[shown]
    size = (4.0, 1.9) if len(table) > 6 else (9.0, 2.2)
    figure, axes = drawing.panels(len(table), ax=ax, columns=3 if len(table) > 6 else 1, size=size)
    dates, used = [draws.second_stage(fit, name) for name in DATES], set()
    for panel, (_, name, herd_code, code) in zip(axes, table.itertuples(False), strict=True):
        date, degrees, reason = (
            data[f"day_{part}"].values[rows_of[herd_code, code]]
            for part in ("date", "degrees", "reason")
        )
        date = calendar.date2num(date.astype("datetime64[D]"))
        kept, label = reason == 0, np.where(reason, LEFT_OUT, OUT_OF_SEASON).astype(object)
        for track in model.tracks.query(
            "herd_code == @herd_code & animal_code == @code"
        ).itertuples():
            eve = calendar.date2num(seasons.new_year(track.year)) - 1
            label[np.isin(date, eve + model.positions[track.Index][0])] = track.status
            _bands(panel, *(eve + drawn[:, track.Index].astype(float) for drawn in dates))
        worn = kept | ~kept.any()
        away = space.distance(_first_place(degrees[worn]), degrees)
        # Days in a distant workshop would flatten the track, so they are drawn along the top.
        away = away.clip(0, 1.1 * away[worn].max())
        drawing.points(panel, date, away, color=[SHADES[each] for each in label], s=5, alpha=0.9)
        used |= set(label)
        locator = calendar.AutoDateLocator(minticks=3, maxticks=7 if len(table) > 6 else 13)
        panel.xaxis.set(
            major_locator=locator, major_formatter=calendar.ConciseDateFormatter(locator)
        )
        panel.xaxis.offsetText.set_fontsize("x-small")
        panel.set_title(_name(name, int(10 * size[0])), fontsize="small")
        panel.tick_params(labelsize="x-small")
    (ax.set_ylabel if ax else figure.supylabel)("km from its start", fontsize="medium")
    handles: list[Any] = [
        Line2D([], [], color=shade, marker=".", ls="", label=name)
        for name, shade in SHADES.items()
        if name in used
    ]
    for name, colour in zip(DATES, END_COLOURS, strict=True):
        handles.append(Line2D([], [], color=colour, alpha=0.5, lw=6, label=f"{name} (95%)"))
    _legend(figure, ax, handles, more)
    return figure
