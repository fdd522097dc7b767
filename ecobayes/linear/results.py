"""What any model with a linear predictor and group effects reports."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.linear.predictor import (
    INTERCEPT,
    Draws,
    Grouping,
    Lookup,
    Predictor,
    Response,
    from_prior,
)
from ecobayes.maths import Array
from ecobayes.priors import Prior
from ecobayes.results.predictive import PRIOR_DRAWS, by_row, refuse_large
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import intervals, pooled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ecobayes.results.fit import Fit


def lookup(fit: "Fit", about: int | None = None) -> Lookup:
    """The fit's draws by name: all of them, or an evenly spaced `about`."""
    if about is None:
        return partial(pooled, fit)

    def thinned(name: str) -> Array:
        draws = pooled(fit, name)
        return draws[:: max(1, len(draws) // about)]

    return thinned


def groups_table(groupings: Sequence[Grouping], fit: "Fit", prob: float) -> pd.DataFrame:
    """Each group's departure from the population, on the link's scale."""
    tables = [
        intervals(pooled(fit, name), prob).assign(
            group=grouping.name, level=pd.Series(grouping.levels, dtype=object), parameter=term
        )
        for grouping in groupings
        for term, name in zip(grouping.terms, grouping.named("effect"), strict=True)
    ]
    columns = ["group", "level", "parameter", "mean", "sd", "lower", "median", "upper"]
    return pd.concat(tables or [pd.DataFrame(columns=columns)], ignore_index=True)[columns]


def groups_figure(groupings: Sequence[Grouping], scale: str, fit: "Fit") -> "Figure":
    from ecobayes.results import drawing

    table = groups_table(groupings, fit, 0.95)
    if table.empty:
        raise ValueError("This model has no group effects to draw.")
    parts = table.groupby(["group", "parameter"], sort=False)
    longest = min(parts.size().max(), drawing.MOST_LABELS)
    figure, axes = drawing.panels(len(parts), columns=3, size=(4.5, max(3, 1 + 0.16 * longest)))
    for ax, ((group, term), part) in zip(axes, parts, strict=True):
        drawing.ranked(ax, part, part["level"], group)
        ax.axvline(0, color=drawing.DATA, linewidth=0.8, linestyle=":")
        ax.set_xlabel(drawing.literal(f"{term}: difference from the population\n({scale})"))
    return figure


def group_findings(groupings: Sequence[Grouping], scale: str, fit: "Fit") -> list[str]:
    """A paragraph for each grouping."""
    paragraphs = []
    for grouping in groupings:
        spreads = [
            estimate(pooled(fit, name))
            + (" in their intercepts" if term == INTERCEPT else f" in the effect of {term}")
            for term, name in zip(grouping.terms, grouping.named("sd"), strict=True)
        ]
        paragraphs.append(
            f"The {len(grouping.levels):,} groups of {grouping.name} differ with an SD ({scale}) "
            f"of {', and '.join(spreads)}."
        )
    return paragraphs


def step(column: Array) -> float:
    """One unit of a predictor, or a power of ten if one unit is out of scale with its range."""
    width = np.ptp(column)
    return 1.0 if 1 <= width <= 100 or not width else float(10 ** np.floor(np.log10(width / 2)))


def ratio(draws: Array) -> str:
    """`estimate` for the exponential of draws, which may span powers of ten."""
    lower, middle, upper = np.exp(np.quantile(draws, [0.025, 0.5, 0.975]).clip(-700, 700))
    if upper < 10 * lower:
        return estimate(np.exp(draws.clip(-700, 700)))
    low, mid, high = (f"{float(f'{value:.2g}'):g}" for value in (lower, middle, upper))
    return f"{mid} (95% interval {low} to {high})"


def doubt(draws: Array) -> str:
    """What to add to a sentence about an effect whose 95% interval holds zero."""
    lower, upper = np.quantile(draws, [0.025, 0.975])
    return " The data do not settle its direction." if lower < 0 < upper else ""


def predictive(
    predictor: Predictor,
    response: Response,
    priors: Mapping[str, Prior],
    name: str,
    fit: "Fit",
    rng: np.random.Generator,
) -> dict[str, xr.Dataset]:
    """The groups that `Fit.with_predictive` adds."""
    refuse_large(fit, len(response.y))
    draws = Draws(predictor, response, lookup(fit), rng)
    prior, effects = from_prior(predictor, priors, PRIOR_DRAWS, rng)
    with np.errstate(all="ignore"):  # a wide prior can overflow
        imagined = Draws(predictor, response, (prior | effects).__getitem__, rng).observations(rng)
    return by_row(
        fit,
        name,
        response.y,
        response.family.logp(response.y, draws.eta(), **draws.arguments()),
        draws.observations(rng),
        prior,
        imagined,
    )
