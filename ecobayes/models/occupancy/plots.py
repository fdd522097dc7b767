"""An occupancy fit's figures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ecobayes.messages import choose
from ecobayes.models.occupancy import states, tables
from ecobayes.models.occupancy.records import Records
from ecobayes.results import drawing
from ecobayes.results.fit import Fit
from ecobayes.results.summaries import intervals
from ecobayes.tables import values

MOST_PANELS = 12
MOST_VISITS_DRAWN = 200


def _chosen(model: Records, table: pd.DataFrame, key: str, given: Any) -> pd.DataFrame:
    """The rows of one species or season; by default, of the last."""
    labels = model.labels[key]
    if key not in table:
        if given is not None:
            raise ValueError(f"{key}= needs a model of several.")
        return table
    known = list(map(values.label, labels))
    wanted = known[-1] if given is None else choose(key, values.label(given), known)
    return table[table[key] == labels[known.index(wanted)]]


def _title(ax: Axes, table: pd.DataFrame) -> None:
    named = [f"{key}: {table[key].iloc[0]}" for key in ("species", "season") if key in table]
    ax.set_title(drawing.literal(", ".join(named)), loc="left", fontsize="medium")


def occupancy(model: Records, fit: Fit, ax: Axes | None = None) -> Figure:
    """The posterior of the share of sites that are occupied, beside the share seen."""
    occupied, sites = states.draw(model, fit).occupied.sum(axis=(1, 2, 3)), model.shape[0]
    figure, (ax,) = drawing.panels(ax=ax)
    step = 1 + np.ptp(occupied) // 40
    edges = (np.arange(occupied.min(), occupied.max() + step + 1, step) - 0.5) / sites
    weights = np.full(len(occupied), 1 / len(occupied))
    label = "Allowing for missed detections"
    ax.hist(occupied / sites, list(edges), weights=weights, color=drawing.FITTED, label=label)
    ax.axvline((model.detections > 0).mean(), color=drawing.ACCENT, label="Seen")
    ax.set(xlim=(0, 1), xlabel=f"Share of the {sites:,} sites occupied", ylabel="Probability")
    ax.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return figure


def seasons(model: Records, fit: Fit, species: Any = None, ax: Axes | None = None) -> Figure:
    """The share of sites occupied in each season, over the share seen."""
    table = tables.seasons(model, fit, 0.95)
    parts = [_chosen(model, table, "species", species)]
    if model.is_community and species is None:
        commonest = table.groupby("species")["mean"].mean().nlargest(MOST_PANELS).index
        parts = [table[table["species"] == name] for name in commonest]
    size = (6.5, 4.0) if len(parts) == 1 else (3.6, 2.6)
    figure, axes = drawing.panels(len(parts), ax=ax, columns=3, size=size, sharey=True)
    x, labels = np.arange(model.shape[2]), model.labels["season"]
    for ax, part in zip(axes, parts, strict=True):
        drawing.band(ax, x, part, label="Occupied, with 95% interval")
        ax.plot(x, part["share_seen"], "o", color=drawing.DATA, markersize=4, label="Seen")
        step = 1 + len(x) * max(len(str(label)) + 2 for label in labels) // int(10 * size[0])
        ax.set_xticks(x[::step], [drawing.literal(label) for label in labels[::step]])
        ax.set(xlabel="Season", ylabel="Share of sites")
        _title(ax, part.drop(columns="season"))
    axes[0].set_ylim(0, min(1.02, 1.3 * max(part["upper"].max() for part in parts)))
    axes[0].legend(fontsize="small")
    return figure


def _ranked(table: pd.DataFrame, key: str, seen: str | None, label: str, ax: Axes | None) -> Figure:
    rows = min(len(table), drawing.MOST_LABELS)
    height = 4.5 if len(table) > rows else max(3.5, 1.4 + 0.18 * rows)
    figure, (ax,) = drawing.panels(ax=ax, size=(6.5, height))
    drawing.ranked(ax, table, table[key], key.capitalize())
    if seen is not None:
        ordered = table[seen].iloc[np.argsort(table["mean"].to_numpy(), kind="stable")]
        places = np.arange(rows) if len(table) == rows else np.arange(len(table), 0, -1)
        ax.plot(ordered, places, "x", color=drawing.DATA, markersize=4, label="Seen")
        ax.legend(loc="lower right")
    ax.set_xlabel(f"{label}, with 95% interval")
    _title(ax, table.drop(columns=key))
    return figure


def species(model: Records, fit: Fit, ax: Axes | None = None) -> Figure:
    table = tables.species(model, fit, 0.95)
    return _ranked(table, "species", "share_seen", "Share of sites occupied", ax)


def richness(model: Records, fit: Fit, season: Any = None, ax: Axes | None = None) -> Figure:
    table = _chosen(model, tables.richness(model, fit, 0.95), "season", season)
    return _ranked(table, "site", "species_seen", "Number of species", ax)


def sites(model: Records, fit: Fit, season: Any = None, ax: Axes | None = None) -> Figure:
    table = _chosen(model, tables.sites(model, fit, 0.95), "season", season)
    table = table.assign(seen=np.where(table["detections"] > 0, 1.0, np.nan))
    return _ranked(table, "site", "seen", "Probability that the site is occupied", ax)


def detection(model: Records, fit: Fit, ax: Axes | None = None) -> Figure:
    """The chance of at least one detection at an occupied site, by the number of visits; or, in
    a community, at one visit for each species."""
    if model.is_community:
        table = tables.detection(model, fit, 0.95)
        return _ranked(table, "species", None, "Chance of a detection at a visit", ax)
    drawn = states.draw(model, fit)
    most = np.clip(1.2 * np.quantile(drawn.visits_needed, 0.975), 5, MOST_VISITS_DRAWN)
    visits = np.unique(np.linspace(1, int(most), 40).round())
    figure, (ax,) = drawing.panels(ax=ax)
    table = intervals(1 - np.hstack([drawn.missed(n)[0] for n in visits]), 0.95)
    drawing.band(ax, visits, table, marker="o" * (len(visits) < 30), markersize=4)
    ax.axhline(states.SURE, color=drawing.DATA, linewidth=0.8, linestyle=":")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Visits", ylabel="Chance of a detection, where present", ylim=(0, 1.02))
    return figure


def on_map(
    model: Records, fit: Fit, season: Any = None, species: Any = None, ax: Axes | None = None
) -> Figure:
    """Each site's probability of being occupied; or, for a whole community, its richness."""
    counted = model.is_community and species is None
    table = (tables.richness if counted else tables.sites)(model, fit, 0.95)
    table = _chosen(model, _chosen(model, table, "season", season), "species", species)
    (east, north), names = model.data["location"].values.T, model.spec["axes"]
    seen = np.zeros(len(table), bool) if counted else table["detections"].to_numpy() > 0
    figure, (ax,) = drawing.panels(ax=ax, size=(6.5, 5.2))
    low, high = (table["mean"].min(), table["mean"].max()) if counted else (0, 1)
    size = float(np.clip(8000 / len(table), 6, 50))
    for rows, marker, label in ((~seen, "o", "Not seen"), (seen, "^", "Seen")):
        style: dict[str, Any] = {"vmin": low, "vmax": high, "edgecolors": "k", "linewidths": 0.3}
        colours = table["mean"][rows]
        dots = ax.scatter(
            east[rows], north[rows], size, colours, marker=marker, label=label, **style
        )
    figure.colorbar(dots, ax=ax, label="Number of species" if counted else "Probability occupied")
    if not counted:
        legend = ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
        for handle in legend.legend_handles:
            handle.set(array=None, facecolor="white")  # type: ignore[union-attr]
    in_degrees = "lat" in names[1].lower() and np.nanmax(np.abs(north)) < 90
    ax.set_aspect(1 / np.cos(np.radians(np.nanmean(north))) if in_degrees else 1, "datalim")
    ax.ticklabel_format(useOffset=False, style="plain")
    ax.locator_params(nbins=5)
    ax.set(xlabel=drawing.literal(names[0]), ylabel=drawing.literal(names[1]))
    _title(ax, table)
    return figure
