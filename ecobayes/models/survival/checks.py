"""What the captures cannot tell, and tests for transients and trap response."""

import numpy as np

from ecobayes.maths import Array
from ecobayes.messages import Note
from ecobayes.models.detection import presence, unusual
from ecobayes.models.detection.histories import NEVER
from ecobayes.models.survival.records import Records
from ecobayes.results.fit import Fit

FEW_RECAPTURES = 10
VALUES = 2_000_000
CLEAR = 2.5  # as a number of SDs
FEW_OCCASIONS = "There are too few occasions or recaptures to test for"


def last_is_product(model: Records) -> bool:
    """Whether the last survival and the last recapture each have a coefficient to themselves."""
    for part, start in (("survival", model.surveys[-2]), ("detection", model.surveys[-1])):
        kinds, last = model.distinct[part][1], model.occasions(part) >= start
        rows = np.unique(2 * kinds + last, return_index=True)[1]
        design = model.predictors[part].design[rows]
        basis = np.linalg.qr(design)[0]
        if not np.allclose(basis @ (basis.T @ last[rows]), last[rows], atol=1e-6):
            return False
    return True


def before_fitting(model: Records) -> list[Note]:
    notes = []
    if model.spec["last_is_product"]:
        start, end = (model.spec["labels"][i] for i in model.surveys[-2:])
        detail = (
            f"Survival from {start} to {end} and recapture at {end} cannot be told apart, so only "
            "their product is reported. Their coefficients in summary() rest on the priors."
        )
        notes.append(Note("identifiability", False, detail))
    if (recaptures := (model.caught & ~model.marking).sum()) < FEW_RECAPTURES:
        detail = (
            f"With so few recaptures ({recaptures}), the data can hardly tell an animal that died "
            "from one that was missed. Survival and recapture lean on the priors."
        )
        notes.append(Note("recaptures", False, detail))
    return notes


def _association(among: Array, first: Array, second: Array) -> Array:
    """The Mantel-Haenszel z of two (..., animal, occasion) flags, corrected for continuity."""
    n, a, b, both = (
        np.sum(among & x, axis=-2, dtype=float) for x in (True, first, second, first & second)
    )
    variance = (a * b * (n - a) * (n - b) / (n**2 * (n - 1)).clip(1)).sum(axis=-1)
    excess = (both - a * b / n.clip(1)).sum(axis=-1)
    return (excess - excess.clip(-0.5, 0.5)) / np.sqrt(variance + 1e-12)


def _statistics(model: Records, caught: Array) -> Array:
    """Pradel's tests 3.SR and 2.CT, signed so that transients and trap-happiness are positive."""
    looked = (model.histories.detection[..., 0] != NEVER)[:, model.surveys]
    caught, new = caught[..., model.surveys], model.marking[:, model.surveys][:, :-1]
    later = np.maximum.accumulate(caught[..., :0:-1], axis=-1)[..., ::-1]
    both = looked[:, :-1] & looked[:, 1:]
    transients = _association(caught[..., :-1] & both, new, ~later)
    return np.array([transients, _association(later & both, caught[..., :-1], caught[..., 1:])])


def _by_occasion(model: Records, caught: Array) -> Array:
    """(..., 2, occasion): the share caught of the animals known to be alive, which recapture sets;
    and the share ever seen again of those released on the occasion before, which survival does."""
    looked = (model.histories.detection[..., 0] != NEVER)[:, model.surveys][:, 1:]
    caught, marked = caught[..., model.surveys], model.marking.cumsum(axis=1)[:, model.surveys] > 0
    again = np.maximum.accumulate(caught[..., :0:-1], axis=-1)[..., ::-1]
    alive, released = np.zeros_like(again), caught[..., :-1] & looked
    alive[..., :-1] = again[..., 1:] & (marked[:, :-1] & looked)[:, :-1]
    pairs = ((alive & caught[..., 1:], alive), (released & again, released))
    return np.stack([unusual.share(k.sum(axis=-2), n.sum(axis=-2)) for k, n in pairs], axis=-2)


def _occasions(model: Records, simulated: Array) -> Note:
    observed = _by_occasion(model, model.caught)
    if (place := unusual.most(observed, simulated)) is None:
        return Note("occasions", True, "The model accounts for the recaptures of every occasion.")
    start, end = (model.spec["labels"][i] for i in model.surveys[place[1] : place[1] + 2])
    what = (
        f"of the animals known to be alive at {end} were caught then",
        f"of the animals released at {start} were seen again",
    )[place[0]]
    detail = (
        f"The occasions differ more than the formulas allow: {observed[place]:.0%} {what}, and the "
        f"model expects {simulated.mean(axis=0)[place]:.0%}. A change in recapture that is left "
        "out passes for one in survival. Add (1 | time) to detection= and to the main formula."
    )
    return Note("occasions", False, detail)


def assumptions(model: Records, fit: Fit) -> list[Note]:
    """Each statistic is set beside its values in histories simulated from the fit, so whatever the
    formulas already allow for raises no alarm."""
    rng, lookup = fit.rng(), model.some_draws(fit, VALUES, 30, 400)
    blocks = (presence.draw(*chances, rng)[..., 0] for chances in model.chances(lookup, rng))
    tests, shares = zip(
        *((_statistics(model, c), _by_occasion(model, c)) for c in blocks), strict=True
    )
    simulated = np.hstack(tests)
    spread = simulated.std(axis=1)
    transients, trap = (_statistics(model, model.caught) - simulated.mean(axis=1)) / spread.clip(1)
    notes = {
        "transients": f"No sign of transients (test 3.SR, z = {transients:.1f}).",
        "trap response": f"No sign of a response to trapping (test 2.CT, z = {trap:.1f}).",
    }
    found = {
        name: Note(name, True, detail if sd > 1e-3 else f"{FEW_OCCASIONS} {name}.")
        for (name, detail), sd in zip(notes.items(), spread, strict=True)
    }
    if transients > CLEAR:
        age = "since_marking" if "age" in model.spec["of_animals"] else "age"
        detail = (
            "Newly marked animals are seen again less often than the model expects (test 3.SR, "
            f"z = {transients:.1f}). Some may be transients, or young, which understates the "
            f"survival of residents. Add I({age} == 0) to the formula for survival."
        )
        found["transients"] = Note("transients", False, detail)
    if abs(trap) > CLEAR:
        cause = "trap-happy, or some are easier to catch" if trap > 0 else "trap-shy"
        detail = (
            f"An animal that was just caught is {'more' if trap > 0 else 'less'} likely to be "
            f"caught next time than the model expects (test 2.CT, z = {trap:.1f}): animals are "
            f"{cause}. Survival may be {'under' if trap > 0 else 'over'}stated."
        )
        advice = " Try covariates of the animal, or (1 | animal), in detection=." * int(trap > 0)
        found["trap response"] = Note("trap response", False, detail + advice)
    return [_occasions(model, np.vstack(shares)), *found.values()]
