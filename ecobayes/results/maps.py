"""A spatial field's table and map."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.formula import fields
from ecobayes.formula.variables import Coding
from ecobayes.maths import Array
from ecobayes.messages import choose
from ecobayes.results.summaries import intervals_in_blocks, pooled
from ecobayes.terms.spatial import Field

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PIXELS = 150  # on each side
NEAR = 0.15  # of the places' extent: farther from all of them, the map is blank

# By each formula's prefix, or "mean" for none: its fitted rows, its coding and its scale in words.
type Formulas = Mapping[str, tuple[pd.DataFrame, Coding, str]]


def with_fields(formulas: Formulas) -> Formulas:
    return {name: formula for name, formula in formulas.items() if formula[1].get("fields")}


class _Places:
    """The distinct places of one formula's field."""

    def __init__(self, formulas: Formulas, part: str | None) -> None:
        part = next(iter(formulas)) if part is None else choose("part", part, formulas)
        rows, coding, self.scale = formulas[part]
        self.coding, self.prefix = coding["fields"][0], "" if part == "mean" else f"{part}:"
        self.located = np.unique(fields.coordinates(self.coding, rows, coding), axis=0)
        self.unit = self.coding["crs"] if self.coding["crs"] in fields.GRID_UNITS else "°"
        self.names = ["longitude", "latitude"] if self.unit == "°" else ["x", "y"]

    def field(self, located: Array) -> Field:
        return fields.term(self.coding, located, self.prefix)


def table(
    formulas: Formulas, fit: xr.DataTree, prob: float, part: str | None = None
) -> pd.DataFrame:
    """The field at each fitted place, on the link's scale."""
    places = _Places(formulas, part)
    field = places.field(places.located)
    effects = pooled(fit, field.effect)
    found = intervals_in_blocks(
        lambda rows: effects @ field.values[rows].T, len(field.values), len(effects), prob
    )
    return pd.DataFrame(places.located, columns=places.names).join(found)


def figure(
    formulas: Formulas,
    fit: xr.DataTree,
    part: str | None = None,
    show: str = "mean",
    ax: "Axes | None" = None,
) -> "Figure":
    """The field's posterior mean, or with show="sd" its uncertainty, around the fitted places."""
    from matplotlib.colors import CenteredNorm
    from scipy.spatial import KDTree

    from ecobayes.results import drawing

    places, is_mean = _Places(formulas, part), choose("show", show, ["mean", "sd"]) == "mean"
    (east, north), middle, stretch = places.located.T, places.coding["centre"], 1.0
    if places.unit == "°":
        east = (east - middle[0] + 180) % 360 - 180 + middle[0]  # with no seam at 180°
        stretch = 1 / max(0.1, np.cos(np.radians(middle[1])))
    margin = 0.04 * max(np.ptp(east) / stretch, np.ptp(north))
    x = np.linspace(east.min() - margin * stretch, east.max() + margin * stretch, PIXELS)
    y = np.linspace(north.min() - margin, north.max() + margin, PIXELS)
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    field = places.field(grid)
    effects = pooled(fit, field.effect)
    if is_mean:
        value = field.values @ effects.mean(axis=0)
    else:
        value = np.sqrt((field.values @ np.cov(effects.T) * field.values).sum(axis=1))
    sampled, pixels = (fields.in_box(places.coding, each) for each in (places.located, grid))
    value[KDTree(sampled).query(pixels)[0] > NEAR * field.extent] = np.nan

    drawn, (ax,) = drawing.panels(ax=ax, size=(6.5, 5.0))
    style = {"cmap": "RdBu_r", "norm": CenteredNorm()} if is_mean else {"cmap": "YlGnBu"}
    mesh = ax.pcolormesh(x, y, value.reshape(PIXELS, -1), rasterized=True, **style)
    drawing.points(ax, east, north, color="black", s=4)
    across, up = (f"{name.capitalize()} ({places.unit})" for name in places.names)
    ax.set(xlabel=across, ylabel=up, aspect=stretch)
    ax.locator_params(nbins=5)
    ax.ticklabel_format(useOffset=False)
    label = f"Spatial effect{'' if is_mean else ': posterior SD'}\n({places.scale})"
    drawn.colorbar(mesh, ax=ax, label=drawing.literal(label), shrink=0.8)
    return drawn
