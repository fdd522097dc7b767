"""The shapes that a trend can take."""

from collections.abc import Mapping, Sequence

from ecobayes.maths import Tensor, maths

KINDS = ("line", "before", "between", "after", "step")
# Each shape's coefficients, and the kind of column that each multiplies. Slope covariates and
# `after_break` site trends act on the last.
COEFFICIENTS = {
    "constant": {},
    "linear": {"slope": "line"},
    "hockey_stick": {"slope": "after"},
    "plateau": {"slope": "before"},
    "two_slopes": {"slope_before": "before", "slope": "after"},
    "step": {"step": "step"},
    "two_breaks": {"slope_before": "before", "slope_between": "between", "slope": "after"},
}
BREAKS: dict[str, tuple[str, ...]] = dict.fromkeys(COEFFICIENTS, ("changepoint",))
BREAKS |= {"constant": (), "linear": (), "two_breaks": ("changepoint", "changepoint_2")}
WITH_BREAK = [shape for shape, breaks in BREAKS.items() if breaks]
PRIOR = {shape: 1 / 3 / (len(WITH_BREAK) if breaks else 1) for shape, breaks in BREAKS.items()}
SITE_TRENDS = ("straight", "after_break")
SUPPORTED = 0.9  # the probability that a break needs
DECISIVE = 10  # how many times as probable one shape must be to displace another


def of_a_break(odds: Mapping[str, float]) -> float:
    return sum(odds.get(shape, 0.0) for shape in WITH_BREAK)


def rejected(shape: str, odds: Mapping[str, float]) -> bool:
    """Whether a break is supported, in some shape that is decisively more probable than this."""
    best = max(odds.get(other, 0.0) for other in WITH_BREAK)
    return of_a_break(odds) >= SUPPORTED and best > DECISIVE * odds[shape]


def column(kind: str, time: Tensor, early: Tensor, late: Tensor, rise: Tensor = None) -> Tensor:
    """A step is sharp, or else climbs over the time `rise` before its break."""
    m = maths(time, early, late)
    match kind:
        case "line":
            return time - early
        case "before":
            return m.minimum(time - early, 0.0)
        case "between":
            return m.clip(time, early, late) - early
        case "after":
            return m.maximum(time - late, 0.0)
    return (time >= early) * 1.0 if rise is None else m.clip(1 + (time - early) / rise, 0.0, 1.0)


def basis(
    shape: str, time: Tensor, breaks: Sequence[Tensor], first: float, rise: Tensor = None
) -> list[Tensor]:
    """What each coefficient multiplies. The breaks are in order, and a line starts at `first`."""
    early, late = (breaks[0], breaks[-1]) if len(breaks) else (first, first)
    return [column(kind, time, early, late, rise) for kind in COEFFICIENTS[shape].values()]


def in_order(breaks: Sequence[Tensor]) -> list[Tensor]:
    m = maths(*breaks)
    return [m.minimum(*breaks), m.maximum(*breaks)] if len(breaks) == 2 else list(breaks)
