"""How well the model suits the data."""

from dataclasses import replace

import numpy as np
import xarray as xr

from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count
from ecobayes.models.changepoint import shapes, wording
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.records import Records, means_by
from ecobayes.results import checks

FAR = 5  # robust SDs from the fit
FEW_SITES = 5
OVERSHOOT = 2.5  # times the largest count


def refuse_site_breaks(odds: dict[str, float]) -> None:
    if (total := shapes.of_a_break(odds)) < shapes.SUPPORTED:
        raise DataError(
            "site_changepoints=True needs a clear break, and these data do not establish one even "
            f"with all sites together (its probability is {wording.chance(total)}). They cannot "
            "say how its date varies, so leave that option out."
        )


def notes(records: Records, fit: xr.DataTree) -> list[Note]:
    fitted, draws = np.asarray(fit["conclusions/fitted"]), Draws.of(fit, records)
    expected, found = records.family.mean(fitted), []
    residuals = records.response - expected
    if records.censored:
        residuals = expected.clip(*records.ends) - expected
    if records.family.counts:
        dispersion = np.median(draws["dispersion"]) if records.family.parameters else np.inf
        found += [] if records.family.parameters else [_overdispersion(draws)]
        found += _overshoot(draws.thinned(200))
        # Counts are skewed, and their square roots much less so.
        roots = np.sqrt(records.response + 0.375) - np.sqrt(expected + 0.375)
        residuals = 2 * roots / np.sqrt(1 + expected / dispersion)
    least = np.median(draws["sigma"]) if records.censored else 1.0 * records.family.counts
    found += [_outliers(records, residuals, least), *_set_aside(records, fit)]
    if records.network and records.sites < FEW_SITES:
        detail = (
            f"With {records.sites} sites, the data say little about how sites differ, so intervals "
            "for the average site are wider than those for each site."
        )
        found.append(Note("few sites", False, detail))
    shared = records.network and len(records.years) < len(records.time)
    if shared and not (records.year_effect or records.spec["gradient"]):
        detail = (
            "There is no year effect. If the sites share good and bad years, the intervals are too "
            "narrow and a break looks more certain than it is."
        )
        found.append(Note("shared years", False, detail))
    return found


def _outliers(records: Records, residuals: Array, least_sd: float) -> Note:
    scale = 1.4826 * np.median(abs(residuals - np.median(residuals)))
    scale = max(scale, least_sd or residuals.std() / 4)
    far = np.flatnonzero(abs(residuals - np.median(residuals)) > FAR * scale)
    if not far.size:
        return Note("outliers", True, "No record is far from the fit.")

    def describe(row: int) -> str:
        site = f" at {records.spec['sites'][records.site[row]]}" if records.network else ""
        when = f"{'in' if records.in_years else 'at'} {wording.moment(records, records.time[row])}"
        return f"{records.response[row]:.6g}{site} {when}"

    worst = "; ".join(map(describe, far[np.argsort(-abs(residuals[far]))][:3]))
    advice = {
        "gaussian": "Check them, or use family='student_t', which gives them less weight.",
        "student_t": "The Student-t gives them little weight.",
    }.get("" if records.censored else records.spec["family"], "Check them.")
    detail = f"{count(far.size, 'outlier')} far from the fit (worst: {worst}). {advice}"
    return Note("outliers", False, detail)


def _set_aside(records: Records, fit: xr.DataTree) -> list[Note]:
    if "set_aside" not in fit["conclusions"] or not fit["conclusions/set_aside"].any():
        return []
    times = records.time[np.asarray(fit["conclusions/set_aside"]) > 0]
    named = list(dict.fromkeys(wording.moment(records, time) for time in np.unique(times)))
    detail = (
        f"The values at {' and '.join(named[:2])} lie far from their neighbours. So few cannot "
        "establish a break, so they were set aside while the shapes were weighed. They are still "
        "in summary() and the figures."
    )
    return [Note("set aside", False, detail)]


def _overdispersion(draws: Draws) -> Note:
    records = draws.records
    eta = draws.thinned(checks.replicates(len(records.time))).at(records.rows)
    response = Response("poisson", "log", records.response)
    seen, expected, _ = checks.replicate(response, eta, {}, np.random.default_rng(0))
    return checks.overdispersion(seen, expected, "Use family='negative_binomial'.")


def _overshoot(draws: Draws) -> list[Note]:
    """Counts that rise fast and then slow down leave a log-linear curve far above them."""
    records, usual = draws.records, np.zeros(len(draws.records.time), bool)
    curve = np.median(draws.at(replace(records.rows, in_its_year=usual)), axis=0)
    expected, seen = (means_by(records.year, each) for each in (np.exp(curve), records.response))
    if expected.max() <= OVERSHOOT * seen.max():
        return []
    worst = expected.argmax()
    detail = (
        f"The curve expects {expected[worst]:,.0f} at {records.years[worst]}, where "
        f"{seen[worst]:,.0f} were counted, so its shape does not suit these counts. See "
        "summary('shapes'), or fit only the years since the species arrived."
    )
    return [Note("curve", False, detail)]
