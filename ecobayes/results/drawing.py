"""The look that all figures share."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Told apart in grey and with colour blindness.
FITTED, ACCENT, DATA = "#0072B2", "#D55E00", "#555555"
PALETTE = (FITTED, ACCENT, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MOST_LABELS = 50
_off_screen = ContextVar("off_screen", default=False)


def literal(text: object) -> str:
    """A user's text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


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


def forest(ax: Axes, table: pd.DataFrame, labels: Any) -> None:
    """One labelled interval for each row of a table from `summaries.intervals`, from the bottom."""
    rows = np.arange(len(table))
    ax.hlines(rows, table["lower"], table["upper"], color=FITTED)
    ax.plot(table["mean"], rows, "o", color=FITTED, markersize=4)
    texts = [text if len(text) <= 50 else f"{text[:24]}…{text[-25:]}" for text in map(str, labels)]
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
