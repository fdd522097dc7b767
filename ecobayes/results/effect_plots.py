"""Figures of effects, marginal means and contrasts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecobayes.maths import Array
from ecobayes.results import drawing, means
from ecobayes.results.interactions import interacting
from ecobayes.results.margins import Margins
from ecobayes.results.means import Parts
from ecobayes.results.misfit import classes
from ecobayes.results.summaries import intervals

GRID = 50
MOST_PANELS = 12
MOST_POINTS = 5000
DRAWS_A_ROW = 500  # of each grid, if it has its full share of the rows
AVERAGED_ROWS = 3000  # of all the panels' grids together
MOST_NAMED_CONTRASTS = 100
BINS = 8


def plots(parts: Parts) -> dict[str, Callable[..., Figure]]:
    """For `Model.plots`."""
    figures: dict[str, Any] = {
        "effects": effects,
        "means": means_figure,
        "contrasts": contrasts_figure,
    }
    offered = ("effects", *means.tables(parts))
    return {name: partial(draw, parts) for name, draw in figures.items() if name in offered}


def effects(
    parts: Parts,
    fit: Any,
    predictors: Any = None,
    by: str | bool | None = None,
    part: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The expected response along each predictor, with its 95% interval, over the data.

    So that it runs through the data, it is averaged over the groups, and over the other factors in
    the proportions in which they were seen. Other numbers are at their means.
    """
    shown = [parts["mean"]] if "mean" in parts else list(parts.values())
    wanted: list[tuple[Margins, Any]] = []
    if predictors is None:
        shown = shown if part is None else [means.chosen(parts, part)]
        wanted = [
            (margins, name) for margins in shown for name in cast(Any, margins.names) or [None]
        ]
    for name in means.listed(predictors):
        margins = means.chosen(parts, part, name)
        wanted.append((margins, margins.column(name, "predictors")))
    drawn = wanted[:MOST_PANELS] if predictors is None else wanted
    alike = len({id(margins) for margins, _ in drawn}) == 1
    figure, axes = drawing.panels(len(drawn), ax=ax, columns=3, size=(4.6, 4.1), sharey=alike)
    for i, (ax, (margins, name)) in enumerate(zip(axes, drawn, strict=True)):
        colours = _partner(margins, name) if by is None else by and margins.column(by, "by")
        colours = None if colours == name else colours or None
        _panel(ax, margins, fit, name, colours, AVERAGED_ROWS // len(drawn))
        if i % 3 == 0 or not alike:
            ax.set_ylabel(drawing.literal(margins.label))
    if len(drawn) < len(wanted):
        figure.suptitle(f"{len(drawn)} of {len(wanted)} predictors; choose with predictors=")
    return figure


def _partner(margins: Margins, name: str | None) -> str | None:
    """The predictor that gets a colour for each level: one that interacts, or else a factor."""
    if name is None:
        return None
    factors = [other for other in margins.names if other in margins.factors and other != name]
    candidates = margins.partners(name) + factors * (not margins.has_levels(name))
    return next((c for c in candidates if len(margins.levels(c)) <= len(drawing.PALETTE)), None)


def _curve(margins: Margins, fit: Any, rows: pd.DataFrame, most_rows: int) -> pd.DataFrame:
    """The expected response at `rows`, averaged over the other factors as they were seen."""
    others = [name for name in margins.factors if name not in rows]
    mixes, shares = pd.DataFrame(index=[0]), np.ones(1)
    if others:
        counts = margins.table.groupby(others, observed=True).size()
        mixes, shares = counts.index.to_frame(index=False), counts.to_numpy(float)
    if len(mixes) > (most := max(8, most_rows // len(rows))):
        # Too many: take them evenly through the rows, in the order of their effects.
        effect = margins.draws(fit, rows.head(1).merge(mixes, "cross"), 20).linear.mean(axis=0)
        order = np.argsort(effect, kind="stable")
        steps = (np.arange(most) + 0.5) / most * shares.sum()
        mixes = mixes.iloc[order[np.searchsorted(shares[order].cumsum(), steps)]]
        shares = np.ones(most)
    grid = rows.merge(mixes, "cross")
    expected = margins.draws(fit, grid, DRAWS_A_ROW * max(1, most_rows // len(grid))).expected()
    expected = expected.reshape(len(expected), len(rows), len(mixes))
    weights = shares * ~np.isnan(expected).all(axis=0)  # a combination may be beyond the data
    with np.errstate(invalid="ignore"):
        average = (np.where(weights > 0, expected, 0) * weights).sum(axis=2) / weights.sum(axis=1)
    table = intervals(average, 0.95)
    return table.assign(mean=table["median"]) if margins.link != "identity" else table


def _observed(margins: Margins, rows: pd.DataFrame) -> Array | None:
    """The data, moved to the offset at which the curves are drawn."""
    if margins.observed is None or not margins.fitted.offset.any():
        return margins.observed
    gap = margins.at(margins.grid(rows.head(1))[0]).offset.mean() - margins.fitted.offset
    if margins.link == "log":
        return margins.observed * np.exp(gap)
    return margins.observed + gap * (margins.link == "identity")


def _panel(
    ax: Axes, margins: Margins, fit: Any, name: str | None, by: str | None, most_rows: int
) -> None:
    table, rng = margins.frame, fit.rng()
    discrete = name is None or margins.has_levels(name)
    levels = ["All rows"] if name is None else margins.levels(name)
    x = np.zeros(len(table)) if name is None else table[name].to_numpy()
    if discrete and name is not None:
        x = pd.Index(levels).get_indexer(x)
    series = [None] if by is None else margins.levels(by)
    coloured = by is not None and margins.has_levels(by)
    members = [(table[by] == s).to_numpy() if coloured else np.ones(len(x), bool) for s in series]
    places = [
        np.unique(x[member]) if discrete else np.linspace(x[member].min(), x[member].max(), GRID)
        for member in members
    ]
    grids = []
    for level, at in zip(series, places, strict=True):
        settings = {name: [levels[int(i)] for i in at] if discrete else at, by: [level]}
        grids.append(margins.crossed({k: v for k, v in settings.items() if k is not None}))
    rows = pd.concat(grids, keys=range(len(grids)))
    curves = _curve(margins, fit, rows.reset_index(drop=True), most_rows).set_axis(rows.index)
    y, width = _observed(margins, rows), 0.7 / len(series)
    shown = rng.random(len(table)) < MOST_POINTS / len(table)
    for i, (level, member, at) in enumerate(zip(series, members, places, strict=True)):
        colour = drawing.colour(i)
        label = drawing.level(margins.spelt(by, [level])[0])
        shift = (i - (len(series) - 1) / 2) * width * discrete
        if discrete:
            drawing.dots(ax, at + shift, curves.loc[i], colour, label=label)
        else:
            drawing.band(ax, at, curves.loc[i], colour, label=label)
        if y is not None and (coloured or i == 0):
            jitter = rng.uniform(-0.3, 0.3, len(x)) * (width if coloured else 0.7) * discrete
            place, shade = x + shift * coloured + jitter, colour if coloured else drawing.DATA
            faint = {"alpha": 0.3} if discrete and shown.sum() < 1000 else {}
            drawing.points(ax, place[member & shown], y[member & shown], color=shade, **faint)
            if not discrete and np.isin(y, (0, 1)).all():
                _shares(ax, x[member], y[member], shade)
    if discrete:
        drawing.level_ticks(ax, margins.spelt(name, levels))
    elif name in margins.dates:
        drawing.date_ticks(ax)
    else:
        drawing.number_ticks(ax, x)
    ax.set_xlabel(drawing.literal(name or ""))
    moved = y is not None and y is not margins.observed and not margins.bounded
    drawing.caption(ax, margins.held([name, by]) + "; data scaled to that offset" * moved)
    if by is not None:
        drawing.legend(ax, by)


def _shares(ax: Axes, x: Array, y: Array, colour: str) -> None:
    """0s and 1s are hard to read, so also show their share in each stretch of x."""
    bins = min(BINS, len(x) // 10)
    if bins > 1:
        stretch = classes(x, bins)
        shares = pd.DataFrame({"x": x, "y": y}).groupby(stretch).mean()
        ax.scatter(shares["x"], shares["y"], 22, facecolors="white", edgecolors=colour, zorder=3)


def means_figure(
    parts: Parts,
    fit: Any,
    by: Any = None,
    at: Any = None,
    scale: str | None = None,
    part: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The table of means: medians and 95% intervals, with a colour for the last of `by`."""
    margins = means.chosen(parts, part, by, at)
    table = means.means(parts, fit, 0.95, by, at, scale, part)
    labels = table.iloc[:, : table.columns.get_loc("mean")]
    table["mean"] = table["median"]
    varying = [name for name in labels if labels[name].nunique() > 1]
    few = [name for name in varying if labels[name].nunique() <= len(drawing.PALETTE)]
    colours = min(few[::-1], key=lambda n: labels[n].nunique()) if varying[1:] and few else None
    across = [name for name in labels if name != colours]
    x, ticks = pd.factorize(pd.Series(_joined(labels, across) if across else ["All rows"]))
    codes, series = pd.factorize(labels[colours] if colours else np.zeros(len(table)))
    figure, (ax,) = drawing.panels(ax=ax, size=(min(12, max(4.6, 2 + 0.3 * len(table))), 4.2))
    for i, level in enumerate(series):
        shift, member = (i - (len(series) - 1) / 2) * 0.5 / len(series), codes == i
        drawing.dots(
            ax, x[member] + shift, table[member], drawing.colour(i), label=drawing.level(level)
        )
    drawing.level_ticks(ax, list(ticks))
    ax.set_xlabel(drawing.literal(", ".join(across)))
    label = {"link": f"{margins.outcome} ({margins.link} scale)"}.get(str(scale), margins.label)
    if scale == "response" and margins.untransform is not np.positive:
        label = f"{label}, back-transformed"
    ax.set_ylabel(drawing.literal(f"{label}, with 95% interval"))
    drawing.caption(ax, margins.held([*labels, *(name.removesuffix("_") for name in labels)]))
    if colours:
        drawing.legend(ax, colours)
    return figure


def _joined(labels: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    rows = labels[list(columns)].itertuples(index=False)
    return [", ".join(map(drawing.spelt, row)) for row in rows]


def contrasts_figure(
    parts: Parts,
    fit: Any,
    of: Any = None,
    by: Any = None,
    at: Any = None,
    against: Any = None,
    scale: str | None = None,
    part: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The table of contrasts: medians and 95% intervals. By default, of the first predictor,
    or across the first interaction."""
    if part is None and of is None:
        part = next(name for name, margins in parts.items() if margins.names)
    margins = means.chosen(parts, part, of, by, at)
    if of is None:
        first, *partners = [*interacting(margins, margins.terms), margins.names[:1]][0]
        by, of = partners[:1] if by is None and at is None else by, first
    of = means.listed(of)
    table = means.compare(margins, fit, of, by, at, against, scale).table(0.95)
    shown, measure = list(table.columns[: table.columns.get_loc("level")]), table["scale"][0]
    sign = " / " if measure.endswith("ratio") else " − "
    labels = [
        drawing.spelt(level) + (f"{sign}{drawing.spelt(other)}" if other != "per unit" else "")
        for level, other in zip(table["level"], table["against"], strict=True)
    ]
    if shown:
        places = _joined(table, shown)
        labels = [f"{where}: {label}" for where, label in zip(places, labels, strict=True)]
    height = 1.8 + 0.2 * min(len(table), MOST_NAMED_CONTRASTS)
    figure, (ax,) = drawing.panels(ax=ax, size=(6.5, height))
    table["mean"] = table["median"]
    if len(table) > MOST_NAMED_CONTRASTS:
        drawing.ranked(ax, table, labels, "Contrast")
    else:
        drawing.forest(ax, table[::-1], labels[::-1])
    within = [name for name in shown if name != "effect"]
    heading = " by ".join([" and ".join(of), *[", ".join(within)] * bool(within)])
    ax.set_title(drawing.literal(heading), loc="left", fontsize="medium")
    ax.axvline(measure.endswith("ratio"), color=drawing.DATA, linewidth=0.8, linestyle=":")
    if measure.endswith("ratio"):
        drawing.log_ticks(ax)
    ax.set_xlabel(drawing.literal(f"{margins.outcome}: {measure}, with 95% interval"))
    return figure
