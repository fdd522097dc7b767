"""Whether the visits can tell occupancy from detection, and whether the model fits them."""

import numpy as np
from scipy import sparse

from ecobayes.maths import Array
from ecobayes.messages import Note, count, listing
from ecobayes.models.detection import presence, unusual
from ecobayes.models.detection.histories import NEVER
from ecobayes.models.occupancy import states
from ecobayes.models.occupancy.records import Records
from ecobayes.results.fit import Fit

FEW_REPEATS = 3
LEAST_FOUND = 0.4  # as the chance of any detection at an occupied site
MOST_PERIODS = 6
VALUES = 6_000_000
CANNOT_TELL = "The data cannot tell occupancy from detection"


def before_fitting(model: Records) -> list[Note]:
    visits = (model.histories.detection != NEVER).sum(axis=2)
    repeats = int((model.histories.seen.sum(axis=2) > 1).sum())
    product = "Only their product is known, and how it is split rests on the priors and formulas."
    if visits.max() < 2:
        detail = f"{CANNOT_TELL}: no site was visited twice in a season. {product}"
    elif repeats < FEW_REPEATS and not model.stops_when_seen:
        sites = f"only {count(repeats, 'site')}" if repeats else "no site"
        detail = f"{CANNOT_TELL}: {sites} had a second detection in a season. {product}"
    elif model.detections.any(axis=2).all() and not model.is_dynamic:
        detail = (
            "Every site has a detection. If sites where nothing was seen were left out of the "
            "table, put them back: without them, occupancy is overstated."
        )
        return [Note("empty sites", False, detail)]
    else:
        return []
    return [Note("identifiability", False, detail)]


def low_detection(model: Records, drawn: states.States) -> list[Note]:
    """Where most occupied sites go unseen, a rare species and an elusive one look alike."""
    found = np.median(drawn.found, axis=0)
    if any(note.check == "identifiability" for note in model.notes):
        return []
    if not (low := found < LEAST_FOUND).any():
        detail = f"A season's visits find an occupied site with probability {found.min():.2f}"
        return [Note("detection", True, detail + " or more" * model.is_community + ".")]
    if model.is_community:
        names = [name for name, is_low in zip(model.labels["species"], low, strict=True) if is_low]
        detail = (
            f"Detection is very low for {listing(names)}: the visits find under {LEAST_FOUND:.0%} "
            "of the sites that each occupies. The data can hardly tell their occupancy from their "
            "detection, so their estimates lean on the other species."
        )
    else:
        detail = (
            f"Detection is very low: a season's visits find only {found[0]:.0%} of the occupied "
            "sites. The data can hardly tell a widespread species that is seldom detected from a "
            "rare one, so occupancy leans on the priors and formulas. More visits would settle it."
        )
    return [Note("detection", False, detail)]


def fit_to_seasons(model: Records, fit: Fit) -> list[Note]:
    """Set each season's detections beside those of tables simulated from the fit."""
    if not model.is_dynamic or model.visits_follow_detections:
        return []
    used, rng = model.histories.detection != NEVER, fit.rng()
    visits = used.sum(axis=2)
    surveyed = visits > 0
    again = surveyed[:, 1:] & surveyed[:, :-1]

    def statistics(seen: Array) -> Array:
        detections = seen.sum(axis=-1)
        found = detections > 0
        share = unusual.share(found.sum(axis=-2), surveyed.sum(axis=0))
        change = (np.diff(found.astype(np.int8)) * again).sum(axis=-2) / again.sum(axis=0).clip(1)
        repeats = unusual.share((detections - found).sum(-2), (found * (visits - 1)).sum(-2))
        return np.stack([share, np.insert(change, 0, 0, axis=-1), repeats], axis=-2)

    chances = model.chances(model.some_draws(fit, VALUES // 2, 40, 400), rng)
    simulated = np.vstack([statistics(presence.draw(*each, rng)) for each in chances])
    observed = statistics(model.histories.seen)
    if (place := unusual.most(observed, simulated)) is None:
        return [Note("seasons", True, "The model accounts for the detections of every season.")]
    what, unit = (
        ("the share of sites with a detection was", "%"),
        ("the share of sites with a detection changed by", " points"),
        ("the share of further visits that repeated a detection was", "%"),
    )[place[0]]
    detail = (
        f"The seasons differ more than the formulas allow: in {model.labels['season'][place[1]]}, "
        f"{what} {100 * observed[place]:.0f}{unit}, and the model expects "
        f"{100 * simulated.mean(axis=0)[place]:.0f}{unit}. Do not report occupancy by season, or "
        "its trend, from this fit. Add (1 | season) to each of colonisation=, extinction= and "
        "detection=."
    )
    return [Note("seasons", False, detail)]


def fit_to_histories(model: Records, fit: Fit) -> list[Note]:
    """MacKenzie and Bailey's (2004) chi-square, for the data and for tables simulated from the fit.

    It compares the count of each history with its expectation, among sites that share a season and
    the visits made. Many visits are first merged into a few periods, since otherwise no two
    histories would be alike.
    """
    histories, rng = model.histories, fit.rng()
    used = histories.detection != NEVER
    if used.sum(axis=2).max() < 2:
        return []
    if model.visits_follow_detections:
        detail = "Which visits were made depends on what was seen, so the fit is not tested."
        return [Note("fit", True, detail)]
    visits = used.shape[2]
    starts = np.unique(np.arange(MOST_PERIODS) * visits // MOST_PERIODS)
    kinds = 2 ** len(starts)

    def code(flags: Array) -> Array:
        return np.logical_or.reduceat(flags, starts, axis=-1) @ 2 ** np.arange(len(starts))

    _, cohort = np.unique(code(used) + kinds * np.arange(used.shape[1]), return_inverse=True)
    members = sparse.csr_array((np.ones(cohort.size), (cohort.ravel(), np.arange(cohort.size))))

    def chi_square(seen: Array, expected: Array) -> float:
        counts = np.bincount((cohort * kinds + code(seen)).ravel(), minlength=expected.size)
        return float(((counts - expected) ** 2 / expected.clip(1e-12)).sum())

    pairs = []
    lookup = model.some_draws(fit, VALUES * visits // max(visits, kinds), 60, 500)
    for entry, stay, p in model.chances(lookup, rng):
        psi, simulated = presence.expected(entry, stay), presence.draw(entry, stay, p, rng)
        missed = np.multiply.reduceat(1 - p, starts, axis=-1)
        for i in range(len(p)):
            chance = psi[i].reshape(1, -1)
            for none in missed[i].reshape(-1, len(starts)).T:
                chance = np.vstack([chance * none, chance * (1 - none)])
            chance[0] += 1 - psi[i].ravel()
            expected = (members @ chance.T).ravel()
            pairs.append([chi_square(seen, expected) for seen in (histories.seen, simulated[i])])
    ours, theirs = np.transpose(pairs)
    ratio, chance = np.median(ours) / np.median(theirs), (theirs >= ours).mean()
    p_value = f"= {chance:.2f}" if chance >= 0.01 else f"< {max(0.01, 1 / len(ours)):.2f}"
    test = f"(MacKenzie-Bailey c-hat {ratio:.2f}, Bayesian p {p_value})"
    if chance >= 0.025:
        return [Note("fit", True, f"The model fits the detection histories {test}.")]
    detail = (
        f"The model does not fit the detection histories {test}. Detection may differ among sites "
        "or visits in ways that its formula leaves out, which understates occupancy and its "
        "uncertainty. Try more terms in detection=, such as visit or (1 | site)"
        f"{', or (1 | season)' * model.is_dynamic}."
    )
    return [Note("fit", False, detail)]
