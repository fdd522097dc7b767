"""The parts' formulas and effects, in plain words."""

from collections.abc import Mapping

import numpy as np

from ecobayes.formula import design
from ecobayes.messages import Note, listing
from ecobayes.models.detection.records import DetectionModel
from ecobayes.results import effects, interactions, ratios, term_findings
from ecobayes.results.fit import Fit
from ecobayes.results.margins import Margins
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import pooled

MOST_LEVELS = 4  # of a factor whose coefficients each get a sentence
MOST_SENTENCES = 10  # for each part
LEAST_NARROWING = 0.65  # as the posterior's share of the prior's SD


def scale(part: str) -> str:
    return f"on the logit scale of {part}"


def equations(model: DetectionModel) -> list[str]:
    lines = []
    for part, predictor in model.predictors.items():
        offsets = list(map(design.title, model.spec["parts"][part]["coding"]["offsets"]))
        lines += term_findings.equations(f"logit({part})", predictor, model.priors, offsets)
    return lines


def findings(model: DetectionModel, parts: Mapping[str, Margins], fit: Fit) -> list[str]:
    paragraphs = []
    for part, margins in parts.items():
        coding = model.spec["parts"][part]["coding"]
        products = [design.coded_atoms([term]) for term in coding["terms"] if len(term) > 1]
        crossed = [design.names_in(atoms, margins.table.columns) for atoms in products]
        crossed = interactions.interacting(margins, crossed)
        paragraphs += interactions.findings(margins, fit, crossed)
        said = _sentences(margins, coding, fit, {name for each in crossed for name in each})
        paragraphs += said[:MOST_SENTENCES]
        if len(said) > MOST_SENTENCES:
            paragraphs.append(f"summary() has more coefficients of {part}.")
        predictor = model.predictors[part]
        slopes = any(len(grouping.terms) > 1 for grouping in predictor.groupings)
        units = scale(part) + ", for each 1 of a predictor" * slopes
        paragraphs += term_findings.findings(predictor, units, fit)
    return paragraphs


def _sentences(margins: Margins, coding: design.Coding, fit: Fit, told: set[str]) -> list[str]:
    """For each coefficient, except those of the columns `told` already."""
    keys, part = design.coefficients(margins.table, coding), margins.outcome
    compares = {found.name: found.compares for found in ratios.coefficients(margins, fit)}
    sentences = []
    for key, name, column in zip(keys, margins.fitted.names, margins.fitted.design.T, strict=True):
        names = design.names_in([atom for atom, _ in key], margins.table.columns)
        if not key or told & set(names) or not column.any():
            continue
        (atom, level), draws = key[0], pooled(fit, name)
        title, levels = design.title(atom), coding["factors"].get(atom, ())
        if not np.ptp(draws):
            sentences.append(f"{name} is held at {draws[0]:g}.")
        elif len(levels) > MOST_LEVELS:
            sentences.append(
                f"For {part} by {title}, see summary('means', by={names[0]!r}, part={part!r})."
            )
        elif len(key) > 1 or not compares[name]:
            sentences.append(f"{name} is {estimate(draws)} on the logit scale.")
        else:
            step = effects.step(column)
            change = f"for each increase of {step:g} in {title}"
            if levels or np.array_equal(np.unique(column), [0, 1]):
                change = f"when {title} is " + (
                    f"{level} rather than {levels[0]}" if levels else "true"
                )
            effect = effects.change(part, "logit", step * draws)
            sentences.append(f"{name}: {effect} {change}.{effects.doubt(draws)}")
    return list(dict.fromkeys(sentences))


def unsettled(model: DetectionModel, fit: Fit) -> list[Note]:
    """Point out coefficients that only their default priors hold in check.

    That is where maximum likelihood gives an absurd estimate, with a vast standard error.
    """
    loose = []
    for part, predictor in model.predictors.items():
        used = predictor.design[model.estimable(part)].any(axis=0)
        for name in np.array(predictor.names)[used][int(predictor.fixed.has_intercept) :].tolist():
            prior, draws = model.priors[name], pooled(fit, name)
            width, far = draws.std() / prior.arguments[-1], abs(draws.mean()) / prior.arguments[-1]
            if not prior.user and (width > LEAST_NARROWING or (width > 0.4 and far > 1.2)):
                loose.append(name)
    detail = (
        f"The data put no firm limit on {listing(loose)}, perhaps because a probability is near 0 "
        "or 1 in some class, or the groups are few. The interval depends on the prior."
    )
    return [Note("information", False, detail)] if loose else []
