"""Code ar1(): the times of each series, and the steps between them."""

from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import variables
from ecobayes.formula.calls import Call
from ecobayes.formula.tokens import title
from ecobayes.formula.variables import Coding
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note
from ecobayes.names import INTERCEPT
from ecobayes.priors import Prior
from ecobayes.tables import values
from ecobayes.terms.group import announce_new
from ecobayes.terms.serial import Neighbours, Serial

LEAST_TIMES = 3
MOST_STEPS_IN_A_GAP = 3  # in the median one, for the shortest to count as the step


def name(serial: Coding) -> str:
    series = ":".join(map(title, serial["by"]))
    return f"ar1({title(serial['time'])}{series and ' | '}{series})"


def learn(call: Call, table: pd.DataFrame, coding: Coding) -> dict[str, Any]:
    serial: dict[str, Any] = {"time": call.numbers[0], "by": call.labels, **call.options}
    serial["dated"] = serial["time"].strip("`") in coding["dates"]
    if call.labels:
        serial["labels"] = values.encode(variables.labels(call.labels, table, coding))[1]
    series, times = np.unique(_places(serial, table, coding)[0], axis=0).T
    if (longest := np.bincount(series.astype(int)).max()) < LEAST_TIMES:
        raise DataError(
            f"{name(serial)} needs a series of {LEAST_TIMES} times or more, and the longest has "
            f"{longest}. Leave the term out."
        )
    gaps = np.diff(times)[np.diff(series) == 0]
    step = gaps.min()
    whole = np.allclose(gaps / step, np.round(gaps / step), rtol=0, atol=1e-6)
    if not whole or np.median(gaps) > MOST_STEPS_IN_A_GAP * step:
        step, whole = np.median(gaps), False
    found = {"series": series.astype(int).tolist(), "times": times.tolist()}
    return serial | found | {"step": float(step), "whole": bool(whole)}


def _places(serial: Coding, table: pd.DataFrame, coding: Coding) -> tuple[Array, list[Any]]:
    """Each row's series and time, NaN if it is missing; and the labels of any new series."""
    codes, new = np.zeros(len(table), int), list[Any]()
    if serial["by"]:
        codes, new = values.look_up(variables.labels(serial["by"], table, coding), serial["labels"])
    times = variables.axis(serial["time"], table, coding)
    return np.column_stack([np.where(codes < 0, np.nan, codes), times]), new


def _steps(serial: Coding, earlier: Array, later: Array) -> Array:
    """Between pairs of series and time."""
    steps = (later - earlier)[..., 1] / serial["step"]
    steps = np.where(np.abs(steps - steps.round()) < 1e-6 * steps, steps.round(), steps)
    return np.where((earlier[..., 0] == later[..., 0]) & (steps > 0), steps, np.inf)


def term(serial: Coding, table: pd.DataFrame, coding: Coding, prefix: str, typical: bool) -> Serial:
    fitted = np.column_stack([serial["series"], serial["times"]])
    codes, new = np.full(len(table), -1), list[Neighbours]()
    if not typical:
        places, unseen = _places(serial, table, coding)
        announce_new(":".join(map(title, serial["by"])), unseen)
        known = ~np.isnan(places).any(axis=1)
        codes[known], new = _locate(serial, fitted, places[known])
    levels = [f"{time:.12g}" for time in serial["times"]]
    if serial["by"]:
        pairs = zip(serial["series"], levels, strict=True)
        levels = [f"{serial['labels'][series]}:{time}" for series, time in pairs]
    domain = (-1.0 if serial["whole"] else 0.0, 1.0)
    return Serial(
        name(serial),
        levels,
        codes,
        [INTERCEPT],
        np.ones((len(table), 1)),
        [0],
        prefix=prefix,
        steps=_steps(serial, fitted[:-1], fitted[1:]),
        autocorrelation=f"{prefix}{name(serial)}_autocorrelation",
        default_autocorrelation=Prior("uniform", domain, domain),
        new=new,
    )


def _locate(serial: Coding, fitted: Array, places: Array) -> tuple[Array, list[Neighbours]]:
    """Each place's code, and the neighbours of the new ones, which are drawn in order of time."""
    merged, position = np.unique(np.vstack([fitted, places]), axis=0, return_inverse=True)
    old = position[: len(fitted)]
    added = np.setdiff1d(np.arange(len(merged)), old)
    codes = np.argsort(np.r_[old, added])
    following = old[np.searchsorted(old, added).clip(max=len(old) - 1)]
    since = _steps(serial, merged[added - 1], merged[added])
    until = _steps(serial, merged[added], merged[following])
    neighbours = map(Neighbours, codes[added - 1], since, codes[following], until, strict=True)
    return codes[position[len(fitted) :]], list(neighbours)


def refuse_repeats(serial: Coding, table: pd.DataFrame, coding: Coding) -> None:
    """Rows that share a time must be told apart by a factor or a group of the formula."""
    others = [*coding["factors"], *(atom for group in coding["groups"] for atom in group["by"])]
    others += [atom for other in coding["series"] for atom in other["by"]]
    keys = pd.DataFrame(_places(serial, table, coding)[0], table.index)
    for i, atom in enumerate(others, 2):
        keys[i] = variables.labels([atom], table, coding)
    if not serial["shared"] and (repeated := keys.duplicated(keep=False)).any():
        time, by = title(serial["time"]), [*map(title, serial["by"]), "plot"]
        raise DataError(
            f"{name(serial)} has repeated times within a series: {time!r} is "
            f"{keys.loc[repeated, 1].iloc[0]:.12g} more than once, among {values.rows(repeated)} "
            f"that repeat. If they are separate series, name them, as in ar1({time} | "
            f"{':'.join(by)}). If rows at one time share its effect, write "
            f"{name(serial)[:-1]}, shared=TRUE). If they are copies, keep one."
        )


def notes(serial: Coding) -> list[Note]:
    if serial["step"] == 1:
        return []
    detail = (
        f"The autocorrelation of {name(serial)} is that between times {serial['step']:.4g} "
        f"{'days ' * serial['dated']}apart."
    )
    return [Note("time step", True, detail)]
