"""A regression's figures."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecobayes.models.regression import tables
from ecobayes.models.regression.records import Records
from ecobayes.results import drawing, effect_plots, effects, maps, ratios, residual_plots
from ecobayes.results.fit import Fit
from ecobayes.results.summaries import intervals, pooled


def plots(model: Records) -> dict[str, Callable[..., Figure]]:
    parts = tables.parts(model)
    figures = effect_plots.plots(parts)
    figures["coefficients"] = partial(coefficients, model)
    figures["residuals"] = partial(residual_plots.residuals, model, parts["mean"])
    if groupings := model.predictor.groupings:
        figures["groups"] = partial(effects.groups_figure, groupings, tables.scale(model))
    if mapped := tables.fields(model):
        figures["field"] = partial(maps.figure, mapped)
    return figures


def coefficients(model: Records, fit: Fit, ax: Axes | None = None) -> Figure:
    """Each coefficient with its 95% interval. So that they compare, they are for one SD of each
    number, and hold at the means of the numbers that they interact with."""
    found = ratios.coefficients(tables.of_mean(model), fit, centred=True)
    first = model.predictor.names[0]
    found = found or [ratios.Coefficient(first, pooled(fit, first))]
    notes = [[f"per {c.step:.3g}"] * (c.step != 1) + [f"at {at}" for at in c.at] for c in found]
    names = [c.name + f" ({', '.join(n)})" * bool(n) for c, n in zip(found, notes, strict=True)]
    table = intervals(np.column_stack([c.step * c.draws for c in found]), 0.95)
    height = 1.5 + 0.28 * min(len(names), drawing.MOST_LABELS)
    figure, (ax,) = drawing.panels(ax=ax, size=(7.5, height))
    if len(names) > drawing.MOST_LABELS:
        drawing.ranked(ax, table, names, "Coefficient")
    else:
        drawing.forest(ax, table[::-1], names[::-1])
    ax.axvline(0, color=drawing.DATA, linewidth=0.8, linestyle=":")
    ax.set_xlabel(drawing.literal(f"Effect and 95% interval\n({tables.scale(model)})"))
    return figure
