"""How models, fits and numbers read on the page."""

import math
import textwrap
from collections.abc import Iterable, Mapping

import numpy as np

from ecobayes.maths import Array
from ecobayes.priors import Prior

WIDTH = 96


def number(value: float, spread: float) -> str:
    """`value`, to the decimals that show two digits of `spread`."""
    if not 1e-7 < spread < 1e12:
        return f"{value:.6g}"
    decimals = max(0, 1 - math.floor(math.log10(spread)))
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def estimate(draws: Array, unit: str = "") -> str:
    """'-2.4 days (95% interval -3.6 to -1.1)', about the posterior median."""
    lower, middle, upper = np.quantile(draws, [0.025, 0.5, 0.975])
    low, mid, high = (number(value, upper - lower) for value in (lower, middle, upper))
    doubt = f"95% interval {low} to {high}" if np.ptp(draws) else "held fixed"
    return f"{mid}{' ' if unit else ''}{unit} ({doubt})"


def wrap(paragraphs: Iterable[str], first: str = "", rest: str = "") -> list[str]:
    """Paragraphs as wrapped lines. One that has its own line breaks, such as a table, is kept."""
    return [
        text
        if "\n" in text
        else textwrap.fill(
            text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
        )
        for text in paragraphs
    ]


def section(heading: str, paragraphs: Iterable[str], bullet: str = "  - ") -> list[str]:
    lines = wrap(paragraphs, bullet, "    ")
    return ["\n".join([heading, *lines])] if lines else []


def priors(given: Mapping[str, Prior]) -> list[str]:
    return [
        f"{name} ~ {prior}{_cut(prior)}  [{'user' if prior.user else 'default'}]"
        for name, prior in given.items()
    ]


def _cut(prior: Prior) -> str:
    if not prior.cut:
        return ""
    lower, upper = prior.cut
    limits = f"above {lower:g}" if upper == math.inf else f"between {lower:g} and {upper:g}"
    return f", cut to {limits}"
