"""How well the model suits the data."""

from dataclasses import replace

import numpy as np
import xarray as xr

from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.messages import DataError, Note, count
from ecobayes.models.changepoint import shapes, wording
from ecobayes.models.changepoint.averaging import Average, probabilities
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.records import Records, means_by
from ecobayes.results import checks

FAR = 5  # robust SDs from the fit
FEW_SITES = 5
RUNS = 0.7  # as an autocorrelation of the residuals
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
    rows = replace(records.rows, in_its_year=np.zeros(len(records.time), bool))
    some = Average.for_curves(fit, records).each(lambda d: d.take(slice(None, None, 40)).at(rows))
    curve = np.median(some, axis=0)  # without the years' effects
    if records.censored:
        residuals = expected.clip(*records.ends) - expected
    if records.family.counts:
        dispersion = np.median(draws["dispersion"]) if records.family.parameters else np.inf
        found += [] if records.family.parameters else [_overdispersion(draws)]
        found += _overshoot(records, curve)
        # Counts are skewed, and their square roots much less so.
        roots = np.sqrt(records.response + 0.375) - np.sqrt(expected + 0.375)
        residuals = 2 * roots / np.sqrt(1 + expected / dispersion)
    least = np.median(draws["sigma"]) if records.censored else 1.0 * records.family.counts
    found += [
        _outliers(records, residuals, least),
        *_set_aside(records, fit),
        *_short_side(draws, fit),
    ]
    found += _runs(records, curve)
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
        "Set aside while the shapes were weighed, as far from the neighbouring values: "
        f"{' and '.join(named[:2])}. One odd year cannot establish a break. The parameters in "
        "summary() still include every record."
    )
    return [Note("set aside", False, detail)]


def _short_side(draws: Draws, fit: xr.DataTree) -> list[Note]:
    records = draws.records
    if not records.breaks or shapes.of_a_break(probabilities(fit)) < shapes.SUPPORTED:
        return []
    first, last = (np.median(draws[records.breaks[j]]) for j in (0, -1))
    fewest = min((records.times < first).sum(), (records.times >= last).sum())
    if fewest > 3 or len(records.times) < 12:
        return []
    detail = (
        f"The break lies at the very end of the record, with {count(fewest, 'time')} beyond it. "
        "That may be a lasting change, or a few odd values: check them."
    )
    return [Note("short side", False, detail)]


def _runs(records: Records, curve: Array) -> list[Note]:
    """Whether the records stay on one side of the curve for long, in any group."""
    left, found = records.response - curve, []
    if records.family.counts:
        left = (records.response - np.exp(curve)) / (np.exp(curve) + 1)
    for group in range(max(1, records.groups)):
        members = records.group == group
        means = means_by(np.unique(records.time[members], return_inverse=True)[1], left[members])
        means -= means.mean()
        limit = max(0.3, 3.5 / np.sqrt(len(means))) if records.spec["gradient"] else RUNS
        if len(means) >= 15 and means[1:] @ means[:-1] > limit * (means @ means):
            found.append((-means.std(), group))
    if not found:
        return []
    detail = "The records stay above or below the curve for long stretches"
    if records.groups:
        detail += (
            f", most of all those of {records.spec['groups'][min(found)[1]]!r}. A group may have a "
            "break of its own: fit each alone, with fit_many."
        )
    else:
        detail += ", so it follows them only roughly. Look at plot()."
    return [Note("runs", False, detail)]


def _overdispersion(draws: Draws) -> Note:
    records = draws.records
    eta = draws.thinned(checks.replicates(len(records.time))).at(records.rows)
    response = Response("poisson", "log", records.response)
    seen, expected, _ = checks.replicate(response, eta, {}, np.random.default_rng(0))
    return checks.overdispersion(seen, expected, "Use family='negative_binomial'.")


def _overshoot(records: Records, curve: Array) -> list[Note]:
    """Counts that rise fast and then slow down leave a log-linear curve far above them."""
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
