"""How well the model suits the data."""

from typing import TYPE_CHECKING

import numpy as np

from ecobayes.maths import Array
from ecobayes.messages import Note, count
from ecobayes.models.changepoint import wording
from ecobayes.models.changepoint.records import Records
from ecobayes.results.summaries import pooled

if TYPE_CHECKING:
    from ecobayes.results.fit import Fit

FAR = 5  # robust SDs from the fit
FEW_SITES = 5


def notes(records: Records, fit: "Fit") -> list[Note]:
    fitted = np.asarray(fit["conclusions/fitted"])
    residuals = records.response - records.family.mean(fitted)
    found = []
    if records.family.counts:
        dispersion = np.median(pooled(fit, "dispersion")) if records.family.parameters else np.inf
        expected = np.exp(fitted)
        pearson = residuals / np.sqrt(expected + expected**2 / dispersion)
        found += [] if records.family.parameters else [_overdispersion(pearson)]
        # Counts are skewed, and their square roots much less so.
        roots = np.sqrt(records.response + 0.375) - np.sqrt(expected + 0.375)
        residuals = 2 * roots / np.sqrt(1 + expected / dispersion)
    found.append(_outliers(records, residuals))
    if records.network and records.sites < FEW_SITES:
        detail = (
            f"With {records.sites} sites, the data say little about how sites differ, so intervals "
            "for the average site are wider than those for each site."
        )
        found.append(Note("few sites", False, detail))
    if records.network and not records.year_effect and len(records.years) < len(records.time):
        detail = (
            "There is no year effect. If the sites share good and bad years, the intervals are too "
            "narrow and a break looks more certain than it is."
        )
        found.append(Note("shared years", False, detail))
    return found + (_missed_break(records, fit) if records.has_break else [])


def _outliers(records: Records, residuals: Array) -> Note:
    scale = 1.4826 * np.median(abs(residuals - np.median(residuals)))
    scale = max(scale, 1.0 if records.family.counts else residuals.std() / 4)
    far = np.flatnonzero(abs(residuals - np.median(residuals)) > FAR * scale)
    if not far.size:
        return Note("outliers", True, "No record is far from the fit.")

    def describe(row: int) -> str:
        site = f" at {records.spec['sites'][records.site[row]]}" if records.network else ""
        return f"{records.response[row]:.6g}{site} in {wording.moment(records, records.time[row])}"

    worst = "; ".join(map(describe, far[np.argsort(-abs(residuals[far]))][:3]))
    advice = {
        "gaussian": "Check them, or use family='student_t', which gives them less weight.",
        "student_t": "The Student-t gives them little weight.",
    }.get(records.spec["family"], "Check them.")
    detail = f"{count(far.size, 'outlier')} far from the fit (worst: {worst}). {advice}"
    return Note("outliers", False, detail)


def _overdispersion(pearson: Array) -> Note:
    ratio = float(np.mean(pearson**2))
    ok = ratio <= max(1.2, 1 + 3 * np.sqrt(2 / len(pearson)))
    detail = f"The counts vary {ratio:.1f} times as much as a Poisson allows."
    advice = " The intervals are too narrow: use family='negative_binomial'."
    return Note("overdispersion", bool(ok), detail + ("" if ok else advice))


def _missed_break(records: Records, fit: "Fit") -> list[Note]:
    """Where NUTS moves the break, all its chains could stay on one of two peaks."""
    if records.spec["site_changepoints"] or not records.network:
        return []
    breaks = pooled(fit, "changepoint")
    times, shares = (np.asarray(fit[f"conclusions/scan_{name}"]) for name in ("time", "share"))
    margin = np.ptp(records.times) / 20
    missed = shares * ((times < breaks.min() - margin) | (times > breaks.max() + margin))
    if missed.sum() < 0.1:
        return []
    detail = (
        f"A break near {wording.moment(records, times[missed.argmax()])} is plausible too, but the "
        "draws never go there. Fit again with a prior on 'changepoint' around it, and compare."
    )
    return [Note("second break", False, detail)]
