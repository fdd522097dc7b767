"""The parts' formulas and effects, in plain words."""

from collections.abc import Mapping

import numpy as np

from ecobayes.formula import design
from ecobayes.messages import Note, listing
from ecobayes.models.detection.records import DetectionModel
from ecobayes.results import coefficient_findings, term_findings
from ecobayes.results.fit import Fit
from ecobayes.results.margins import Margins
from ecobayes.results.summaries import pooled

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
        paragraphs += coefficient_findings.findings(
            margins, fit, "on the logit scale", untold=model.untold
        )
        predictor = model.predictors[part]
        slopes = any(len(grouping.terms) > 1 for grouping in predictor.groupings)
        units = scale(part) + ", for each 1 of a predictor" * slopes
        paragraphs += term_findings.findings(predictor, units, fit)
    return paragraphs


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
