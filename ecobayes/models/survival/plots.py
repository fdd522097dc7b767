"""A survival fit's figure."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecobayes.messages import choose
from ecobayes.models.survival import findings, tables
from ecobayes.models.survival.records import Records
from ecobayes.models.survival.tables import PRODUCT, RECAPTURE, SURVIVAL
from ecobayes.results import drawing
from ecobayes.results.fit import Fit
from ecobayes.results.summaries import intervals


def occasions(
    model: Records, fit: Fit, parameter: str | None = None, by: Any = None, ax: Axes | None = None
) -> Figure:
    """Survival over each interval, and recapture at each occasion, with 95% intervals."""
    shown = [SURVIVAL, RECAPTURE]
    if parameter is not None or ax is not None:
        shown = [choose("parameter", parameter or SURVIVAL, shown)]
    found, times, surveys = tables.by_occasion(model, fit, by), model.times, model.surveys
    table = intervals(found.draws, 0.95)
    start, end = (times[found.labels[name]] for name in ("start", "end"))
    names = list(
        dict.fromkeys(n for kind in (*shown, PRODUCT) for n in findings.by_group(found, kind))
    )
    width = 0.4 * np.diff(times[surveys]).min() / len(names)
    figure, axes = drawing.panels(len(shown), ax=ax, size=(7.0, 4.0 if len(shown) == 1 else 3.0))
    for ax, kind in zip(axes, shown, strict=True):
        x = (start + end) / 2 if kind == SURVIVAL else end
        for each in (kind, PRODUCT) if kind == SURVIVAL else (kind,):
            for name, rows in findings.by_group(found, each).items():
                i, group = names.index(name), table.iloc[rows]
                at, colour = x[rows] + (i - (len(names) - 1) / 2) * width, drawing.colour(i)
                ax.vlines(at, group["lower"], group["upper"], color=colour)
                if each == PRODUCT:
                    label = "Survival × recapture" * (i == 0)
                    ax.plot(at, group["mean"], "D", color=colour, markerfacecolor="w", label=label)
                else:
                    style: dict[str, Any] = {"linewidth": 0.6, "markersize": 4, "color": colour}
                    ax.plot(at, group["mean"], "o-", label=drawing.literal(name), **style)
        labels = [drawing.literal(model.spec["labels"][i]) for i in surveys]
        step = 1 + len(labels) * (2 + max(map(len, labels))) // 75
        ax.set_xticks(times[surveys][::step], labels[::step])
        margin = 0.03 * times[-1] + width * len(names) / 2
        ax.set(xlim=(-margin, times[-1] + margin), ylim=(0, 1.02), xlabel="Occasion")
        ax.set_ylabel(
            f"Apparent survival per {model.spec['unit']}" if kind == SURVIVAL else "Recapture"
        )
    if axes[0].get_legend_handles_labels()[0]:
        place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1)}
        axes[0].legend(frameon=False, fontsize="small", ncols=3, **place)
    return figure
