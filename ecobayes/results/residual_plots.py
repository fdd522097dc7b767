"""The figure of residuals."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecobayes.maths import Array
from ecobayes.results import drawing, means
from ecobayes.results.margins import Margins
from ecobayes.results.misfit import classes

MOST_PREDICTORS = 7
MOST_POINTS = 3000
QUARTILES = [0.25, 0.5, 0.75]


def residuals(
    model: Any, margins: Margins, fit: Any, predictors: Any = None, ax: Axes | None = None
) -> Figure:
    """Quantile residuals against a uniform, the fit and each predictor; or against `predictors`.

    If the model is right, the points fill each panel evenly and their quartiles are level.
    """
    table = model.residuals(fit, fit.rng())
    quantile = table["quantile"].to_numpy()
    names = [margins.column(name, "predictors") for name in means.listed(predictors)]
    overall = 2 * (not names)
    names = names or margins.names[:MOST_PREDICTORS]
    size = len(names) + overall
    figure, axes = drawing.panels(size, ax=ax, columns=2 if size == 4 else 3, size=(3.8, 3.4))
    rng = fit.rng()
    if overall:
        _uniform(axes[0], quantile)
        fitted = table["fitted"].rank(pct=True).to_numpy()
        levelled = table["fitted"].nunique() <= 10
        if levelled:
            codes, values = pd.factorize(table["fitted"], sort=True)
            _along(axes[1], codes, quantile, rng, [f"{value:.3g}" for value in values])
        else:
            _along(axes[1], fitted, quantile, rng)
        axes[1].set_xlabel("Fitted value" if levelled else "Fitted value, by rank")
    for panel, name in zip(axes[overall:], names, strict=True):
        x, levels = margins.frame[name].to_numpy(), None
        if margins.has_levels(name):
            x = pd.Index(margins.levels(name)).get_indexer(x)
            levels = margins.spelt(name, margins.levels(name))
        _along(panel, x, quantile, rng, levels)
        if name in margins.dates and levels is None:
            drawing.date_ticks(panel)
        panel.set_xlabel(drawing.literal(name))
    if overall and len(names) < len(margins.names):
        figure.suptitle(f"{len(names)} of {len(margins.names)} predictors; choose with predictors=")
    return figure


def _uniform(ax: Axes, quantile: Array) -> None:
    """With the band that holds all of a uniform sample 95% of the time."""
    some = np.unique(np.linspace(0, len(quantile) - 1, 500).astype(int))
    width = 1.358 / (np.sqrt(len(quantile)) + 0.12)
    ax.fill_between(
        [0, 1],
        [-width, 1 - width],
        [width, 1 + width],
        color=drawing.FITTED,
        alpha=0.2,
        linewidth=0,
    )
    ax.plot([0, 1], [0, 1], color=drawing.FITTED, linewidth=0.8)
    drawing.points(ax, (some + 0.5) / len(quantile), np.sort(quantile)[some], alpha=0.8)
    ax.set(xlabel="Uniform quantile", ylabel="Quantile residual", ylim=(-0.03, 1.03))


def _along(
    ax: Axes, x: Array, quantile: Array, rng: np.random.Generator, levels: list[Any] | None = None
) -> None:
    shown, place = rng.random(len(x)) < MOST_POINTS / len(x), x.astype(float)
    if levels is None:
        bins = int(np.clip(len(x) // 50, 3, 8))
        stretch = classes(x, bins)
        drawing.number_ticks(ax, x)
    else:
        stretch, place = x, x + rng.uniform(-0.3, 0.3, len(x))
        drawing.level_ticks(ax, levels)
    drawing.points(ax, place[shown], quantile[shown])
    rows = pd.DataFrame({"x": x, "quantile": quantile}).groupby(stretch)
    centres = rows["x"].median()
    for share in QUARTILES:
        ax.axhline(share, color=drawing.FITTED, linewidth=0.8, linestyle="--")
        heights = rows["quantile"].quantile(share)
        if levels is None:
            ax.plot(centres, heights, color=drawing.ACCENT)
        else:
            ax.hlines(heights, centres - 0.35, centres + 0.35, color=drawing.ACCENT, linewidth=2)
    ax.set(ylabel="Quantile residual", ylim=(-0.03, 1.03), yticks=[0, *QUARTILES, 1])
