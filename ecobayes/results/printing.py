"""How models, fits and numbers read on the page."""

import math
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ecobayes.maths import Array
from ecobayes.messages import count
from ecobayes.priors import Prior
from ecobayes.sampling.diagnostics import problems

if TYPE_CHECKING:
    from ecobayes.models.model import Model
    from ecobayes.results.fit import Fit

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


def _wrap(paragraphs: Iterable[str], first: str = "", rest: str = "") -> list[str]:
    """Paragraphs as wrapped lines. One that has its own line breaks, such as a table, is kept."""
    return [
        text
        if "\n" in text
        else textwrap.fill(
            text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
        )
        for text in paragraphs
    ]


def _section(heading: str, paragraphs: Iterable[str], bullet: str = "  - ") -> list[str]:
    lines = _wrap(paragraphs, bullet, "    ")
    return ["\n".join([heading, *lines])] if lines else []


def priors(model: "Model") -> list[str]:
    return [
        f"{name} ~ {prior}{_cut(prior)}  [{'user' if prior.user else 'default'}]"
        for name, prior in model.priors.items()
    ]


def model(model: "Model") -> str:
    return "\n\n".join([
        *_wrap([model.title()]),
        *_section("Columns", (f"{k}: {v}" for k, v in model.columns().items()), "  "),
        *_section("Data", (note.detail for note in model.notes)),
        *_section("Model", model.equations(), "  "),
        *_section("Priors", priors(model), "  "),
        "Not fitted yet: call .fit().",
    ])  # fmt: skip


def _cut(prior: Prior) -> str:
    if not prior.cut:
        return ""
    lower, upper = prior.cut
    limits = f"above {lower:g}" if upper == math.inf else f"between {lower:g} and {upper:g}"
    return f", cut to {limits}"


def fit(fit: "Fit") -> str:
    model = fit.model
    if failed := problems(fit.convergence, fit.recipe["sampling"]["draws"]):
        trust = _section("NOT CONVERGED: do not report these numbers.", failed)
    else:
        sizes = fit["sample_stats"].sizes
        sample = f"{count(sizes.get('chain', 1), 'chain')} of {sizes.get('draw', 1):,} draws"
        trust = [f"Converged: {sample} passed every sampling check."]
    doubts = [note for note in (*model.notes, *model.checks(fit)) if not note.ok]
    return "\n\n".join([
        *_wrap([model.title()]),
        *(trust if failed else []),
        *_wrap(model.findings(fit)),
        *_section("Data", (note.detail for note in model.notes if note.ok)),
        *_section("Take care", (note.detail for note in doubts)),
        *([] if failed else trust),
    ])  # fmt: skip
