"""Code s(): cubic splines, scaled so that standard normal effects give the usual penalty."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.formula import variables
from ecobayes.formula.calls import Call
from ecobayes.formula.tokens import title
from ecobayes.formula.variables import Coding
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count, within_limit
from ecobayes.tables import covariates, values
from ecobayes.terms.fixed import Fixed
from ecobayes.terms.smooth import Smooth, axis_label

KNOTS, MOST_KNOTS, LEAST_DISTINCT = 20, 100, 5
YEAR = 365.25
MOST_CURVES = 30
CROWDED = 0.05  # of the range, if it holds three quarters of the knots
# By a word in the column's name: each cycle's length, for values that lie within it.
PERIODS = {
    "month|mon": 12.0,
    "hour|hr|tod": 24.0,
    "week|wk|woy": YEAR / 7,
    "doy|yday|jday|julian|ordinal|dayofyear|day": YEAR,
    "aspect|bearing|direction|dir|azimuth|heading": 360.0,
}


def learn(call: Call, table: pd.DataFrame, coding: Coding, spanned: list[Array]) -> dict[str, Any]:
    """`spanned` holds the unpenalised columns so far, and gains this smooth's lines."""
    (atom,), options = call.numbers, call.options
    x, name = np.sort(variables.axis(atom, table, coding)), title(atom)
    dated, period = atom.strip("`") in coding["dates"], options.get("period")
    if options["cyclic"] and not period:
        period = YEAR if dated else _period(name, np.unique(x))
    distinct = np.unique(x if period is None else (x[0] + (x - x[0]) % period).round(9))
    size = options.get("k", min(KNOTS, len(distinct)))
    within_limit(size, MOST_KNOTS, f"knots in s({name})", "Lower k=.")
    _refuse_few(name, len(distinct), options.get("k", LEAST_DISTINCT))
    knots = np.quantile(distinct, np.linspace(0, 1, size))
    knots = knots if period is None else np.r_[knots, knots[0] + period]
    smooth = {"x": atom, "by": options.get("by"), "period": period, "knots": knots.tolist()}
    smooth["dated"] = dated
    smooth["by_logical"] = smooth["by"] in coding["flags"]

    # The curves lose what the intercept and the line can do, and get a mean variance of 1.
    smooth["heights"] = _heights(knots, period).tolist()
    curves, flat = _curves(x, smooth), _flat(x, x.mean(), period)
    shares = np.linalg.lstsq(flat, curves)[0]
    smooth |= {"centre": float(x.mean()), "shares": shares.tolist(), "curves": []}
    size = np.linalg.norm(curves - flat @ shares) / np.sqrt(len(x))

    x, weights = variables.axis(atom, table, coding), _weights(smooth, table, coding)
    within_limit(len(weights), MOST_CURVES, f"curves in s({name})", "Merge levels, or use groups.")
    for level, weight in weights.items():
        seen, line = x[weight != 0], (x - smooth["centre"]) * weight
        where = "" if level is None else f" where {title(smooth['by'])} is {level}"
        _refuse_few(name, len(np.unique(seen)), 3, where)
        if has_line := period is None and _is_new(line, spanned):
            spanned.append(line)
        scale = float(size * np.sqrt(np.sort(weight[weight != 0] ** 2).mean()))
        limits = [float(seen.min()), float(seen.max())]
        smooth["curves"].append({"line": has_line, "scale": scale, "limits": limits})
    return smooth


def _refuse_few(name: str, distinct: int, least: int, where: str = "") -> None:
    if distinct < least:
        lower = f", or set k={distinct}" if distinct >= LEAST_DISTINCT else ""
        raise DataError(
            f"{name!r} has {count(distinct, 'distinct value')}{where}, too few for s({name}), "
            f"which needs {least}. Use {name} itself or factor({name}){lower}."
        )


def _period(name: str, distinct: Array) -> float:
    """The length of a cycle. December is not January, and a summer is not a year."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    span, gaps = float(np.ptp(distinct)), np.diff(distinct)
    for pattern, period in PERIODS.items():
        named = any(re.fullmatch(f"({pattern})s?", word) for word in words)
        # Small numbers called a day or a direction may be days of the month, or radians.
        fills = distinct[-1] > 31 or period < 100
        if named and fills and distinct[0] >= -1 and distinct[-1] <= np.ceil(period) + 1:
            return period
    regular = len(gaps) and np.allclose(gaps, gaps[0])
    closed = np.isclose(span, [1, 2 * np.pi, 24, 360]).any()
    return span + float(gaps[0]) if regular and not closed else span or 1.0


def _is_new(column: Array, spanned: Sequence[Array]) -> bool:
    others = np.column_stack(spanned)
    basis, widths, _ = np.linalg.svd(others / np.abs(others).max(axis=0).clip(1e-300), False)
    basis = basis[:, widths > 1e-12 * widths[0]]
    return bool(np.linalg.norm(column - basis @ (column @ basis)) > 1e-7 * np.linalg.norm(column))


def _flat(x: Array, centre: float, period: float | None) -> Array:
    """The functions that the penalty leaves free."""
    return np.vander(x - centre, 1 if period else 2, increasing=True)


def _spline(knots: Array, heights: Array, period: float | None) -> Any:
    """Cubic splines through (knot, function) heights, on an axis from 0 to 1."""
    from scipy.interpolate import CubicSpline

    axis = (knots - knots[0]) / np.ptp(knots)
    if period:
        return CubicSpline(axis, np.vstack([heights, heights[0]]), bc_type="periodic")
    return CubicSpline(axis, heights, bc_type="natural")


def _heights(knots: Array, period: float | None) -> Array:
    """Of the splines whose second derivatives are orthonormal, smoothest first."""
    spline = _spline(knots, np.eye(len(knots) - bool(period)), period)
    # Two Gauss points in each interval integrate a squared straight line exactly.
    half = np.diff(spline.x) / 2
    nodes = (spline.x[:-1] + half * (1 + np.array([[-1], [1]]) / np.sqrt(3))).ravel()
    root = spline(nodes, 2) * np.sqrt(np.tile(half, 2))[:, None]
    _, widths, axes = np.linalg.svd(root, full_matrices=False)
    return axes[: len(knots) - 2][::-1].T / widths[: len(knots) - 2][::-1]


def _curves(x: Array, smooth: Coding) -> Array:
    """(row, function) values. Beyond the knots they are straight, or periodic."""
    knots, period = np.array(smooth["knots"]), smooth["period"]
    x = (x - knots[0]) / np.ptp(knots)
    x = x % 1 if period else x
    spline, inside = _spline(knots, np.array(smooth["heights"]), period), x.clip(0, 1)
    return spline(inside) + (x - inside)[:, None] * spline(inside, 1)


def _weights(smooth: Coding, table: pd.DataFrame, coding: Coding) -> dict[Any, Array]:
    """What multiplies each curve: 0 and 1 for each level of a factor, or else a number."""
    if (by := smooth["by"]) is None:
        return {None: np.ones(len(table))}
    value = variables.checked(by, table, coding["frozen"][by])
    if smooth["by_logical"]:
        return {"False": 1 - value.to_numpy(), "True": value.to_numpy()}
    return covariates.coded(value, coding["factors"].get(by), baseline=True)


def name(smooth: Coding, level: Any = None) -> str:
    by = "" if smooth["by"] is None else f":{covariates.name(title(smooth['by']), level)}"
    return f"s({title(smooth['x'])}){by}"


def terms(smooth: Coding, table: pd.DataFrame, coding: Coding, prefix: str) -> list[Smooth]:
    x, period, found = variables.axis(smooth["x"], table, coding), smooth["period"], []
    curves = _curves(x, smooth)
    curves -= _flat(x, smooth["centre"], period) @ np.array(smooth["shares"])
    weights, by = _weights(smooth, table, coding), smooth["by"] and title(smooth["by"])
    for (level, weight), curve in zip(weights.items(), smooth["curves"], strict=True):
        stem, column = prefix + name(smooth, level), (x - smooth["centre"]) * weight
        line = Fixed([f"{stem}_linear"], column[:, None]) if curve["line"] else None
        basis, at = curves * (weight / curve["scale"])[:, None], np.where(weight == 0, np.nan, x)
        found.append(
            Smooth(stem, basis, line, title(smooth["x"]), at, weight, period, smooth["dated"], by)
        )
    return found


def notes(smooth: Coding) -> list[Note]:
    name, knots = title(smooth["x"]), smooth["knots"]
    if smooth["period"] is None:
        if np.quantile(knots, 0.75) - knots[0] > CROWDED * np.ptp(knots):
            return []
        detail = (
            f"Most values of {name} lie in the lowest {CROWDED:.0%} of its range, where s({name}) "
            f"cannot curve enough. Try s({'log' if knots[0] > 0 else 'log1p'}({name}))."
        )
        return [Note("basis", False, detail)] * (knots[0] >= 0)
    unit = "days" if smooth["dated"] else f"of {name}"
    detail = f"s({name}) repeats every {smooth['period']:.5g} {unit}; period= changes that."
    return [Note("cycle", True, detail)]


def beyond(smooth: Coding, table: pd.DataFrame, coding: Coding) -> Iterator[str]:
    x = variables.axis(smooth["x"], table, coding)
    weights = _weights(smooth, table, coding) if smooth["period"] is None else {}
    for (level, weight), curve in zip(weights.items(), smooth["curves"], strict=False):
        low, high = curve["limits"]
        outside = (np.abs(weight) > 0) & (np.abs(x - x.clip(low, high)) > 1e-9 * (high - low))
        if outside.any():
            first, last = (axis_label(end, smooth["dated"]) for end in (low, high))
            rows = values.rows(pd.Series(outside, table.index))
            yield (
                f"{name(smooth, level)} was fitted from {first} to {last}, and is "
                f"extrapolated beyond that range in {rows}. "
                "The data say nothing of its shape there."
            )
