"""A regression's figures."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecobayes.formula import design
from ecobayes.maths import Array
from ecobayes.models.regression import findings
from ecobayes.models.regression.records import Records
from ecobayes.names import INTERCEPT
from ecobayes.results import drawing
from ecobayes.results.fit import Fit
from ecobayes.results.prediction import Prediction
from ecobayes.results.summaries import intervals, lookup, pooled
from ecobayes.tables.columns import named_columns
from ecobayes.tables.covariates import MOST_LEVELS
from ecobayes.terms.term import spread

GRID = 60
MOST_PANELS = 12
MOST_POINTS = 20_000


def coefficients(model: Records, fit: Fit, ax: Axes | None = None) -> Figure:
    """Each coefficient with its 95% interval. Numeric ones are for one SD, so that they compare."""
    predictor, names, draws = model.predictor, [], []
    for name, column in zip(predictor.names, predictor.design.T, strict=True):
        if name != INTERCEPT or len(predictor.names) == 1:
            step = 1.0 if np.isin(column, (0, 1)).all() else spread(column)
            names.append(name if step == 1 else f"{name} (per {step:.3g})")
            draws.append(step * pooled(fit, name))
    figure, (ax,) = drawing.panels(ax=ax, size=(7.5, 1.5 + 0.28 * len(names)))
    drawing.forest(ax, intervals(np.column_stack(draws), 0.95)[::-1], names[::-1])
    ax.axvline(0, color=drawing.DATA, linewidth=0.8, linestyle=":")
    ax.set_xlabel(drawing.literal(f"Effect and 95% interval\n({findings.scale(model)})"))
    return figure


def effects(model: Records, fit: Fit, predictors: Any = None, ax: Axes | None = None) -> Figure:
    """The expected response along each predictor, with its 95% interval, over the data.

    It is that of a typical group, with other predictors at their mean or commonest level.
    """
    table, coding = model.table, model.spec["coding"]
    names = design.needed({**coding, "offsets": []}, table.columns)
    chosen = named_columns(table[names], predictors, "predictors") or names[:MOST_PANELS]
    figure, axes = drawing.panels(
        max(1, len(chosen)), ax=ax, columns=3, size=(4.6, 3.8), sharey=True
    )
    for ax, name in itertools.zip_longest(axes, chosen):
        _panel(ax, model, fit, name, _partner(model, name, names))
    successes = model.response.family.support == "successes"
    label = f"Probability of {findings.outcome(model)}" if successes else findings.outcome(model)
    for ax in axes[::3]:
        ax.set_ylabel(drawing.literal(label + ", at the mean offset" * bool(coding["offsets"])))
    if len(names) > len(chosen) and predictors is None:
        figure.suptitle(f"{len(chosen)} of {len(names)} predictors; choose with predictors=")
    return figure


def _discrete(model: Records, name: str) -> bool:
    in_factors = design.names_in(model.spec["coding"]["factors"], [name])
    column = model.table[name]
    labelled = bool(in_factors) and column.nunique() <= MOST_LEVELS
    return design.is_factor(column) or labelled or column.nunique() == 2


def _partner(model: Records, name: str | None, names: list[str]) -> str | None:
    """The predictor that gets a colour for each level: one that interacts, or else a factor."""
    terms = [design.names_in(design.coded_atoms([t]), names) for t in model.spec["coding"]["terms"]]
    interacting = [other for term in terms if name in term for other in term]
    for other in interacting + [other for other in names if _discrete(model, other)]:
        few = not _discrete(model, other) or model.table[other].nunique() <= len(drawing.PALETTE)
        if other != name and few:
            return other
    return None


def _observed(model: Records) -> Array:
    """The data on the scale of the expected response."""
    response, offset = model.response, model.predictor.offset
    with np.errstate(invalid="ignore"):
        y = response.y / response.known.get("trials", 1)
    if response.link == "log":
        return y * np.exp(offset.mean() - offset)
    return y + (offset.mean() - offset) * (response.link == "identity")


def _expected(model: Records, fit: Fit, grid: pd.DataFrame) -> pd.DataFrame:
    predictor = design.predictor(grid, {**model.spec["coding"], "offsets": []}, typical=True)
    predictor = replace(predictor, offset=predictor.offset + model.predictor.offset.mean())
    others = model.others_at(grid, typical=True)
    draws = Prediction(predictor, model.response, lookup(fit), fit.rng(), others)
    return intervals(draws.expected(), 0.95)


def _knowable(model: Records, grid: pd.DataFrame, shown: list[str | None]) -> pd.DataFrame:
    """Where the commonest levels never occur together, take the commonest that do."""
    table, coding = model.table, model.spec["coding"]
    names = design.names_in(design.coded_atoms(coding["terms"]), table.columns)
    factors = [name for name in names if _discrete(model, name)]
    given = [name for name in factors if name in shown]
    for row in grid.index[design.unknowable(grid, coding)]:
        alike = table.loc[(table[given] == grid.loc[row, given]).all(axis=1), factors]
        if len(alike):
            grid.loc[row, factors] = list(alike.value_counts().index[0])
    return grid


def _panel(ax: Axes, model: Records, fit: Fit, name: str | None, by: str | None) -> None:
    table, y, rng = model.table, _observed(model), fit.rng()
    shown = rng.random(len(table)) < MOST_POINTS / len(table)
    discrete = name is None or _discrete(model, name)
    x, levels = np.zeros(len(table)), pd.Index(["All rows"])
    if name is not None:
        x, levels = pd.factorize(table[name], sort=True)
        x = x if discrete else table[name].to_numpy()
    everything = np.ones(len(table), bool)
    series: list[tuple[Any, Array]] = [(None, everything)]
    if by is not None and _discrete(model, by):
        series = [(v, (table[by] == v).to_numpy()) for v in table[by].sort_values().unique()]
    elif by is not None:
        series = [(v, everything) for v in table[by].quantile([0.1, 0.5, 0.9]).unique()]
    for i, (level, rows) in enumerate(series):
        colour, width = drawing.PALETTE[i], 0.7 / len(series)
        own = by is not None and rows is not everything
        at = np.unique(x[rows]) if discrete else np.linspace(x[rows].min(), x[rows].max(), GRID)
        grid = table.iloc[np.zeros(len(at), int)].reset_index(drop=True)
        for other, column in table.items():
            typical = column.mode().iloc[0] if _discrete(model, str(other)) else column.mean()
            grid.loc[:, other] = level if other == by else typical
        if name is not None:
            grid[name] = pd.Series(levels[at] if discrete else at, dtype=table[name].dtype)
        expected = _expected(model, fit, _knowable(model, grid, [name, by]))
        label = drawing.literal(f"{level:.4g}" if isinstance(level, float) else level)
        place = x.astype(float)
        if discrete:
            shift = (i - (len(series) - 1) / 2) * width
            place += shift * own + rng.uniform(-0.3, 0.3, len(x)) * (width if own else 0.7)
            ax.vlines(at + shift, expected["lower"], expected["upper"], colour, linewidth=2.5)
            style: dict[str, Any] = {"color": colour, "markeredgecolor": "black", "zorder": 3}
            ax.plot(at + shift, expected["mean"], "o", label=f" {label}", **style)
        else:
            drawing.band(ax, at, expected, colour, label=f" {label}")
        if own or i == 0:
            faint = {"alpha": 0.3} if discrete and shown.sum() < 1000 else {}
            keep = rows & shown
            drawing.points(ax, place[keep], y[keep], color=colour if own else drawing.DATA, **faint)
    if discrete:
        ticks = [drawing.literal(f"{v:g}" if isinstance(v, float) else v) for v in levels]
        step = -(-len(ticks) // 25)
        crowded = sum(map(len, ticks)) > 40
        ax.set_xticks(range(0, len(ticks), step), ticks[::step], rotation=90 * crowded)
    ax.set_xlabel(drawing.literal(name or ""))
    if by is not None:
        ax.legend(title=drawing.literal(by), fontsize="small", framealpha=0.6)
