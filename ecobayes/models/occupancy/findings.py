"""An occupancy model and its findings, in plain words."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import Note, count
from ecobayes.models.occupancy import states, tables
from ecobayes.models.occupancy.checks import CANNOT_TELL
from ecobayes.models.occupancy.records import Records
from ecobayes.results.printing import estimate

GRAVE = {
    "identifiability": f"{CANNOT_TELL}, so do not report either by itself: see Take care.",
    "seasons": "The model does not fit the seasons, so those below mislead: see Take care.",
}


def title(model: Records) -> str:
    sites, species, seasons = model.shape
    who = f" of {species:,} species" * model.is_community
    when = f" over {seasons} seasons" * model.is_dynamic
    visits = model.visits.max(axis=1).sum()
    return f"Occupancy{who} at {count(sites, 'site')}{when}, from {count(visits, 'visit')}."


def equations(model: Records) -> list[str]:
    lines = ["occupied ~ Bernoulli(occupancy)" + " in the first season" * model.is_dynamic]
    if model.is_dynamic:
        lines.append("occupied later ~ Bernoulli(1 - extinction if it was, or else colonisation)")
    lines.append("seen at a visit ~ Bernoulli(occupied · detection)")
    return lines


def _percent(draws: Array) -> str:
    lower, middle, upper = 100 * np.quantile(draws, [0.025, 0.5, 0.975])
    digits = int(upper - lower < 5)
    return f"{middle:.{digits}f}% (95% interval {lower:.{digits}f}% to {upper:.{digits}f}%)"


def findings(model: Records, drawn: states.States, notes: Iterable[Note]) -> list[str]:
    """`notes` may hold doubts so grave that they come first."""
    warnings = [GRAVE[note.check] for note in notes if not note.ok and note.check in GRAVE]
    if model.is_dynamic and (steady := _steady(model)):
        warnings.append(f"This model takes {', '.join(steady)} to be the same in every season.")
    if model.is_community:
        return warnings + _community(model, drawn)
    return [
        *warnings,
        *(_seasons if model.is_dynamic else _one)(model, drawn),
        _detection(model, drawn),
    ]


def _steady(model: Records) -> list[str]:
    """The parts whose formulas read nothing that changes at a site."""
    steady = []
    for part in ["colonisation", "extinction"] * (model.shape[2] > 2) + ["detection"]:
        per_unit = model.data["seen"][0].size if part == "detection" else model.shape[2]
        kinds = pd.Series(model.distinct[part][1]).groupby(model.places(part) // per_unit)
        steady += [part] * bool((kinds.nunique() == 1).all())
    return steady


def _one(model: Records, drawn: states.States) -> list[str]:
    seen, sites = (model.detections > 0).sum(), model.shape[0]
    expected = drawn.expected.mean(axis=(1, 2, 3))
    return [
        f"The species was seen at {seen:,} of {sites:,} sites ({seen / sites:.0%}). Allowing for "
        f"those where it was missed, it occupies {_percent(drawn.occupied.mean(axis=(1, 2, 3)))} "
        f"of them. Among all sites like these, it occupies {_percent(expected)}."
    ]


def _detection(model: Records, drawn: states.States) -> str:
    lower, middle, upper = np.ceil(np.quantile(drawn.visits_needed, [0.025, 0.5, 0.975]))
    usual = model.visits[model.visits > 0].mean()
    return (
        f"Where it is present, a visit detects it with probability {estimate(drawn.detection)}. To "
        f"detect it at 95% of such sites, and so to call one empty, takes {count(middle, 'visit')} "
        f"(95% interval {lower:,.0f} to {upper:,.0f}). A site had {usual:.1f}"
        f"{' in a season' * model.is_dynamic}, on average."
    )


def _seasons(model: Records, drawn: states.States) -> list[str]:
    labels, share = model.labels["season"], drawn.occupied.mean(axis=1)[:, 0]
    surveyed, seen = ((each[:, 0] > 0).sum(axis=0) for each in (model.visits, model.detections))
    width = max(6, *(len(str(label)) for label in labels))
    lines = [f"  {'Season':<{width}}  Seen at  Occupied"] + [
        f"  {label!s:<{width}}  {f'{k / n:.0%}' if n else '-':>7}  {_percent(draws)}"
        for label, n, k, draws in zip(labels, surveyed, seen, share.T, strict=True)
    ]
    change = estimate(100 * (share[:, -1] - share[:, 0]), "percentage points")
    gamma, epsilon = (each.mean(axis=(1, 2)) for each in (drawn.colonisation, drawn.extinction))
    return [
        "\n".join(["The share of the sites, as seen and allowing for missed detections:", *lines]),
        f"From {labels[0]} to {labels[-1]}, occupancy changed by {change}. From one season to the "
        f"next, an empty site is colonised with probability {estimate(gamma)}, and an occupied one "
        f"is lost with probability {estimate(epsilon)}. Turnover, the share of occupied sites that "
        f"are newly so, averages {_percent(tables.turnover(drawn.occupied).mean(axis=(1, 2)))}.",
    ]


def _community(model: Records, drawn: states.States) -> list[str]:
    surveyed, names = model.visits.any(axis=1), model.labels["species"]
    seen = (model.detections > 0).sum(axis=1)[surveyed].mean()
    present = drawn.occupied.sum(axis=2)[:, surveyed].mean(axis=1)
    share = drawn.occupied.mean(axis=(1, 3))
    least, most = share.mean(axis=0).argmin(), share.mean(axis=0).argmax()
    detection = np.median(drawn.detection, axis=0)
    hard, easy = detection.argmin(), detection.argmax()
    return [
        f"An average site{' in a season' * model.is_dynamic} holds {estimate(present)} of the "
        f"{len(names):,} species, of which {seen:.2f} were seen. Species that are not in the table "
        "are not counted.",
        f"The share of sites occupied runs from {_percent(share[:, least])} for {names[least]} to "
        f"{_percent(share[:, most])} for {names[most]}. The chance that a visit detects a species "
        f"that is present runs from {detection[hard]:.2f} for {names[hard]} to "
        f"{detection[easy]:.2f} for {names[easy]}. summary('species') has them all.",
        "The effects below are the community's means, and may hide species that respond in "
        "opposite ways. summary('coefficients') has each species' own.",
    ]
