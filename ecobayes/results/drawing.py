"""The look that all figures share."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

# Told apart in grey and with colour blindness.
FITTED, ACCENT, DATA = "#0072B2", "#D55E00", "#555555"
PALETTE = (FITTED, ACCENT, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MOST_LABELS = 50
_off_screen = ContextVar("off_screen", default=False)


def literal(text: object) -> str:
    """A user's text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def spelt(value: object) -> str:
    """A level, or a number without its rounding error."""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def level(value: object) -> str:
    """A legend's entry. matplotlib would hide one that starts with an underscore."""
    return f" {literal(spelt(value))}"


def colour(i: int) -> str:
    return PALETTE[i % len(PALETTE)]


@contextmanager
def off_screen() -> Iterator[None]:
    """Make figures that pyplot never sees, and that have no window."""
    token = _off_screen.set(True)
    try:
        yield
    finally:
        _off_screen.reset(token)


def _figure(**options: Any) -> Figure:
    if _off_screen.get():
        return Figure(**options)
    from matplotlib import pyplot as plt

    figure = plt.figure(**options)
    # A notebook shows the returned figure, and would show it again if pyplot still held it.
    if "inline" in plt.get_backend():
        plt.close(figure)
    return figure


def panels(
    n: int = 1,
    *,
    ax: Axes | None = None,
    columns: int = 1,
    size: tuple[float, float] = (6.5, 4.0),
    **options: Any,
) -> tuple[Figure, list[Axes]]:
    """A figure of `n` panels, each about `size` inches. Options go to `subplots`.

    One panel can be the user's own `ax`, whose figure is then returned.
    """
    if ax is not None:
        if not isinstance(ax, Axes):
            raise TypeError(f"ax= takes one matplotlib Axes, not a {type(ax).__name__}.")
        if n > 1:
            raise ValueError(f"ax= takes one panel, and this figure has {n}. Choose one to draw.")
        return cast(Figure, ax.get_figure(root=True)), [ax]
    columns = min(n, columns)
    rows = -(-n // columns)
    figure = _figure(figsize=(size[0] * columns, size[1] * rows), dpi=150, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).ravel())
    for i in range(n, len(axes)):
        axes[i].remove()
        axes[i - columns].tick_params(labelbottom=True)
    for panel in axes[:n]:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes[:n]


def points(ax: Axes, x: Any, y: Any, **style: Any) -> None:
    """The data, fainter and smaller the more there are."""
    crowd = max(1.0, np.size(x) / 100)
    defaults = {"s": max(3, 14 / crowd**0.3), "alpha": max(0.08, 0.8 / crowd**0.4), "color": DATA}
    ax.scatter(x, y, linewidths=0, rasterized=crowd > 20, **(defaults | style))


def band(ax: Axes, x: Any, table: pd.DataFrame, colour: str = FITTED, **style: Any) -> None:
    """The mean and interval in a table from `summaries.intervals`."""
    ax.fill_between(x, table["lower"], table["upper"], color=colour, alpha=0.25, linewidth=0)
    ax.plot(x, table["mean"], color=colour, **style)


def dots(ax: Axes, x: Any, table: pd.DataFrame, colour: str = FITTED, **style: Any) -> None:
    """As `band`, for levels."""
    ax.vlines(x, table["lower"], table["upper"], colour, linewidth=2, zorder=3)
    ax.plot(x, table["mean"], "o", color=colour, mec="black", markersize=4.5, zorder=4, **style)
    for end in ("lower", "upper"):  # so that a short interval shows beside its dot
        ax.scatter(x, table[end], 90, "black", marker="_", linewidths=1, zorder=3)


def level_ticks(ax: Axes, levels: Sequence[Any]) -> None:
    """Label 0, 1, 2... along x, upright if they would collide."""
    texts = [_shortened(spelt(value), 30) for value in levels]
    step = -(-len(texts) // 25)
    room = 14 * ax.get_position().width * cast(Figure, ax.get_figure(root=True)).get_figwidth()
    crowded = len(texts) * (1 + max(map(len, texts))) > room
    ax.set_xticks(range(0, len(texts), step), map(literal, texts[::step]), rotation=90 * crowded)
    ax.set_xlim(-0.6, len(texts) - 0.4)


def number_ticks(ax: Axes, x: Any) -> None:
    """Few enough along x not to collide, written in full, and whole if the data are, as years."""
    whole = bool((np.asarray(x) % 1 == 0).all()) or 1000 < np.min(x) < np.max(x) < 3000
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole))
    ax.ticklabel_format(axis="x", useOffset=False)


def date_ticks(ax: Axes) -> None:
    """For days since 1970 along x, which is how matplotlib counts them too."""
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def log_ticks(ax: Axes) -> None:
    """A log scale along x, with plain numbers."""
    ax.set_xscale("log")
    decades = np.ptp(np.log10(ax.get_xlim()))
    if decades < 0.8:
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())


def legend(ax: Axes, title: str | None = None) -> Legend:
    """Above the panel, where it covers nothing."""
    longest = max(map(len, ax.get_legend_handles_labels()[1]))
    return ax.legend(
        title=title and literal(title),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=max(1, 48 // (longest + 5)),
        frameon=False,
        fontsize="small",
        handlelength=1.2,
        handletextpad=0.2,
        columnspacing=1,
    )


def caption(ax: Axes, text: str) -> None:
    """A small note under the x axis's label."""
    lines = textwrap.fill(text[:1].upper() + text[1:], 62, max_lines=3, placeholder=" …")
    place: dict[str, Any] = {"xycoords": ax.xaxis.label, "textcoords": "offset points"}
    ax.annotate(
        literal(lines), (0.5, 0), (0, -3), **place, ha="center", va="top", size=8, color=DATA
    )


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def forest(ax: Axes, table: pd.DataFrame, labels: Any) -> None:
    """One labelled interval for each row of a table from `summaries.intervals`, from the bottom."""
    rows = np.arange(len(table))
    ax.hlines(rows, table["lower"], table["upper"], color=FITTED)
    ax.plot(table["mean"], rows, "o", color=FITTED, markersize=4)
    texts = [_shortened(str(text), 50) for text in labels]
    ax.set_yticks(rows, [literal(text) for text in texts], fontsize=8 if len(rows) > 12 else None)
    ax.set_ylim(-0.7, len(rows) - 0.3)


def ranked(ax: Axes, table: pd.DataFrame, labels: Any, noun: str) -> None:
    """Intervals with the highest mean on top: labelled if few, and by rank if many."""
    order = np.argsort(table["mean"].to_numpy(), kind="stable")
    table = table.iloc[order]
    if len(table) <= MOST_LABELS:
        forest(ax, table, np.asarray(labels)[order])
        ax.set_ylabel(literal(noun))
        return
    ranks = np.arange(len(table), 0, -1)
    # More lines than pixels would paint one solid block.
    some = np.unique(np.linspace(0, len(table) - 1, 250).round().astype(int))
    lower, upper = table["lower"].iloc[some], table["upper"].iloc[some]
    ax.hlines(ranks[some], lower, upper, color=FITTED, alpha=0.5, linewidth=0.6)
    ax.plot(table["mean"], ranks, color=ACCENT, linewidth=1.2)
    ax.invert_yaxis()
    thinned = f"\n(intervals for {len(some)}, evenly spaced)" * (len(some) < len(table))
    ax.set_ylabel(literal(f"{noun}: rank among {len(table):,}{thinned}"))
