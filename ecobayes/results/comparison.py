"""Rank fits of the same data by how well they predict what was held out."""

import warnings
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
import pandas as pd
from scipy import special

from ecobayes.maths import Array
from ecobayes.messages import DataError, listing, warn
from ecobayes.results.fit import Fit
from ecobayes.results.held_out import HeldOut

# A difference is clear when it is both this large and this many standard errors.
CLEAR_ELPD, CLEAR_ERRORS = 4.0, 2.0
EVEN, SHARED = 0.5, 0.1  # effective shares of the draws


def compare(*fits: Fit | Sequence[Fit] | Mapping[str, Fit], **named: Fit) -> pd.DataFrame:
    """Rank fits of the same data by Pareto-smoothed leave-one-out, best first, with verdicts.

    A change-point model holds out whole years. `elpd` is the expected
    log predictive density, and `difference` is from the best fit. `reliable` is false when the
    estimate rests on too few draws (a high Pareto k), or the fit did not converge.

    >>> table = ecobayes.datasets.flowering()
    >>> line = ecobayes.changepoint(table, shape="linear").fit()
    >>> ecobayes.compare({"line": line, "break": ecobayes.changepoint(table).fit()})
    """
    given = _by_name(fits) | named
    if len(given) < 2:
        raise ValueError("compare needs two fits or more, such as compare({'a': fit, 'b': other}).")
    rows, pointwise, first = {}, {}, None
    for name, fit in given.items():
        held_out = fit.model.held_out(fit, fit.rng())
        first = first or held_out
        if held_out.unit != first.unit or not np.array_equal(held_out.observed, first.observed):
            raise DataError(
                f"{listing([next(iter(given))])} and {name!r} were fitted to different data, so "
                "they cannot be compared. Fit each to the same rows in the same order, with the "
                "same response; leave out beforehand any rows that one of them drops."
            )
        if held_out.probability != first.probability:
            order = 1 if held_out.probability > first.probability else -1
            counted, measured = (name, next(iter(given)))[::order]
            raise DataError(
                f"{counted!r} gives values a probability, and {measured!r} a density, which "
                "changes with the units, so they cannot be ranked. Compare families for counts "
                "with one another, and likewise those for measurements, and those with exact zeros."
            )
        pointwise[name], reliable = _leave_one_out(held_out)
        reliable &= all(note.ok for note in fit.convergence)
        rows[name] = {
            "held_out": held_out.unit,
            "elpd": pointwise[name].sum(),
            "reliable": reliable,
        }
    table = pd.DataFrame.from_dict(rows, orient="index").sort_values("elpd", ascending=False)
    gaps = np.array([pointwise[name] - pointwise[table.index[0]] for name in table.index])
    table.insert(2, "difference", gaps.sum(axis=1))
    table.insert(3, "se", np.sqrt(gaps.shape[1]) * gaps.std(axis=1))
    clear = -table["difference"] > np.maximum(CLEAR_ELPD, CLEAR_ERRORS * table["se"])
    verdict = np.where(clear, "clearly worse", "not clearly worse").astype(object)
    verdict[0] = "clearly best" if clear.iloc[1:].all() else "best, but not clearly"
    table["verdict"] = verdict + np.where(table["reliable"], "", " (unreliable)")
    if doubtful := table.index[~table["reliable"]].tolist():
        warn(
            f"The estimate for {listing(doubtful)} is unreliable: the fit did not converge, or "
            f"single {held_out.unit} sway it too much. Treat the ranking as rough."
        )
    return table.rename_axis("name").reset_index()


def _leave_one_out(held_out: HeldOut) -> tuple[Array, bool]:
    """Each unit's log predictive density, and whether the importance weights can be trusted."""
    if held_out.scored.shape[:2] == (1, 1):
        return held_out.scored[0, 0], True
    from arviz_stats.base import array_stats

    scored, removed = (
        np.moveaxis(logs, -1, 0).reshape(logs.shape[-1], -1)
        for logs in (held_out.scored, held_out.removed)
    )
    log_weights, k = special.log_softmax(-removed, axis=1), np.zeros(len(removed))
    # Smoothing takes a unit at a time, and changes nothing where the weights are even.
    if (uneven := _evenness(log_weights) < EVEN).any():
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            smoothed, k[uneven] = array_stats.psislw(removed[uneven], axis=-1)
        log_weights[uneven] = special.log_softmax(smoothed, axis=1)
    # Estimates of k are noisy, and a high one does no harm while many draws share the weight.
    k[_evenness(log_weights) >= SHARED] = 0
    reliable = (k > 0.7).mean() <= 0.05 and not (k > 1).any()
    return special.logsumexp(scored + log_weights, axis=1), bool(reliable)


def _evenness(log_weights: Array) -> Array:
    """By unit, the effective share of the draws."""
    return 1 / (log_weights.shape[1] * np.exp(2 * log_weights).sum(axis=1))


def _by_name(fits: Sequence[Fit | Sequence[Fit] | Mapping[str, Fit]]) -> dict[str, Fit]:
    if len(fits) == 1 and not isinstance(fits[0], Fit):
        if isinstance(fits[0], Mapping):
            return {str(name): fit for name, fit in cast(Mapping[str, Fit], fits[0]).items()}
        fits = fits[0]
    return {f"fit {i + 1}": fit for i, fit in enumerate(fits) if isinstance(fit, Fit)}
