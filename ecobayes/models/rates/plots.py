"""Figures of rates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecobayes.models.rates import tables
from ecobayes.models.rates.records import Records
from ecobayes.results import drawing
from ecobayes.results.fit import Fit
from ecobayes.results.summaries import pooled

MOST_LINES = 300


def shrinkage(model: Records, fit: Fit, ax: Axes | None = None) -> Figure:
    """How far each unit moves from its raw rate, against its trials if those differ enough."""
    rates = tables.UnitRates(model, fit, fit.rng(), tables.LEAST_DRAWS)
    tried = np.flatnonzero(rates.tried)
    estimate = np.concatenate([rates.mean(block) for block in rates.blocks(tried)])
    trials, raw = rates.tried[tried], rates.won[tried] / rates.tried[tried]
    figure, (ax,) = drawing.panels(ax=ax)
    # Units with about the same trials would stand on top of each other.
    alike = len(np.unique(trials)) <= 3 or np.divide(*np.quantile(trials, [0.9, 0.1])) < 2
    x = 1 + np.argsort(np.lexsort([estimate, raw])) if alike else trials
    if len(trials) <= MOST_LINES:
        ax.vlines(x, raw, estimate, color=drawing.DATA, alpha=0.35, linewidth=0.7)
    drawing.points(ax, x, raw, color=drawing.ACCENT, marker="D", label="Raw")
    drawing.points(ax, x, estimate, color=drawing.FITTED, label="Estimated", zorder=3)
    mean = pooled(fit, "mean_rate").mean()
    ax.axhline(mean, color="black", linewidth=0.8, linestyle=":", label="Mean rate", zorder=4)
    ax.set_ylabel(_rate(model))
    if alike:
        sizes = " to ".join(f"{n:,.0f}" for n in dict.fromkeys([trials.min(), trials.max()]))
        ax.set_xlabel(f"Units in order of raw rate (trials: {sizes})")
        drawing.number_ticks(ax, x)
    else:
        ax.set_xlabel("Trials")
        drawing.log_ticks(ax)
    legend = drawing.legend(ax)
    for handle in legend.legend_handles[:2]:
        handle.set(alpha=1, sizes=[20])  # type: ignore[union-attr]
    return figure


def units(model: Records, fit: Fit, ax: Axes | None = None) -> Figure:
    """The units in rank order, with 95% intervals."""
    table = tables.estimates(model, fit, 0.95)
    few = len(table) <= drawing.MOST_LABELS
    figure, (ax,) = drawing.panels(
        ax=ax, size=(6.5, max(2.5, 1.2 + 0.16 * len(table)) if few else 5)
    )
    drawing.ranked(ax, table, tables.names(model), model.spec["columns"]["unit"] or "Unit")
    if few:
        raw = table.sort_values("mean", kind="stable")["raw"]
        ax.plot(raw, range(len(raw)), "D", color=drawing.ACCENT, markersize=3, label="Raw")
    mean = pooled(fit, "mean_rate").mean()
    ax.axvline(mean, color="black", linewidth=0.8, linestyle=":", label="Mean rate")
    ax.set_xlabel(f"{_rate(model)}, with 95% interval")
    drawing.legend(ax)
    return figure


def _rate(model: Records) -> str:
    return drawing.literal(f"Rate of {model.spec['columns']['successes']}")
