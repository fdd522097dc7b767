"""Tables, figures and sentences about a predictor's effects."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.names import INTERCEPT
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import intervals, lookup, pooled
from ecobayes.terms.group import Grouping

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def groups_table(groupings: Sequence[Grouping], fit: xr.DataTree, prob: float) -> pd.DataFrame:
    """Each group's departure from the population, on the link's scale."""
    tables = [
        intervals(pooled(fit, name), prob).assign(
            group=grouping.prefix + grouping.name,
            level=pd.Series(grouping.levels, dtype=object),
            parameter=term,
        )
        for grouping in groupings
        for term, name in zip(grouping.terms, grouping.named("effect"), strict=True)
    ]
    columns = ["group", "level", "parameter", "mean", "sd", "lower", "median", "upper"]
    return pd.concat(tables or [pd.DataFrame(columns=columns)], ignore_index=True)[columns]


def groups_figure(
    groupings: Sequence[Grouping], scale: str, fit: xr.DataTree, ax: "Axes | None" = None
) -> "Figure":
    from ecobayes.results import drawing

    table = groups_table(groupings, fit, 0.95)
    if table.empty:
        raise ValueError("This model has no group effects to draw.")
    parts = table.groupby(["group", "parameter"], sort=False)
    longest = min(parts.size().max(), drawing.MOST_LABELS)
    figure, axes = drawing.panels(
        len(parts), ax=ax, columns=3, size=(4.5, max(3, 1 + 0.16 * longest))
    )
    for ax, ((group, term), part) in zip(axes, parts, strict=True):
        drawing.ranked(ax, part, part["level"], group)
        ax.axvline(0, color=drawing.DATA, linewidth=0.8, linestyle=":")
        ax.set_xlabel(drawing.literal(f"{term}: difference from the population\n({scale})"))
    return figure


def group_findings(groupings: Sequence[Grouping], scale: str, fit: xr.DataTree) -> list[str]:
    """A paragraph for each grouping."""
    paragraphs = []
    for grouping in groupings:
        spreads = [
            estimate(pooled(fit, name))
            + (" in their intercepts" if term == INTERCEPT else f" in the effect of {term}")
            for term, name in zip(grouping.terms, grouping.named("sd"), strict=True)
        ]
        # Lines that differ in slope lie far apart at a far-off zero, such as the year 0.
        far = (grouping.values.min(axis=0) > 0) | (grouping.values.max(axis=0) < 0)
        if grouping.terms[0] == INTERCEPT and far[1:].any():
            middle = (grouping.values.mean(axis=0) * far) @ grouping.factor(lookup(fit))
            where = " and ".join(np.array(grouping.terms)[far][1:])
            spreads[0] = f"{estimate(np.linalg.norm(middle, axis=1))} at the mean of {where}"
        paragraphs.append(
            f"The {len(grouping.levels):,} groups of {grouping.name} differ with an SD ({scale}) "
            f"of {', and '.join(spreads)}."
        )
    return paragraphs


def step(column: Array) -> float:
    """One unit of a predictor, or a power of ten if one unit is out of scale with its range."""
    width = np.ptp(column)
    return 1.0 if 1 <= width <= 100 or not width else float(10 ** np.floor(np.log10(width / 2)))


def amount(draws: Array) -> str:
    """`estimate`, for what may span powers of ten."""
    lower, middle, upper = np.quantile(draws, [0.025, 0.5, 0.975])
    if not 0 < 10 * lower < upper:
        return estimate(draws)
    low, mid, high = (f"{float(f'{value:.2g}'):g}" for value in (lower, middle, upper))
    return f"{mid} (95% interval {low} to {high})"


def ratio(draws: Array) -> str:
    """`amount` for the exponential of draws."""
    return amount(np.exp(draws.clip(-700, 700)))


def change(outcome: str, link: str, draws: Array, centre: str = "mean") -> str:
    """What an effect does: on the log or logit scale under those links, or else to the outcome."""
    if link == "log":
        return f"{centre} {outcome} is multiplied by {ratio(draws)}".lstrip()
    if link == "logit":
        return f"the odds of {outcome} are multiplied by {ratio(draws)}"
    return f"{outcome} changes by {estimate(draws)}"


def doubt(draws: Array) -> str:
    """What to add to a sentence about an effect whose 95% interval holds zero."""
    lower, upper = np.quantile(draws, [0.025, 0.975])
    return " The data do not settle its direction." if lower < 0 < upper else ""
