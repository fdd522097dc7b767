"""A regression and its findings, in plain words."""

from ecobayes.formula import design
from ecobayes.messages import count
from ecobayes.models.regression import family_findings
from ecobayes.models.regression.records import Records
from ecobayes.models.regression.tables import parts, scale
from ecobayes.names import INTERCEPT
from ecobayes.results import coefficient_findings, term_findings
from ecobayes.results.fit import Fit
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import pooled


def title(model: Records) -> str:
    spec = model.spec
    others = "".join(f", {name} ~ {o['formula']}" for name, o in spec.get("others", {}).items())
    return (
        f"Regression: {spec['formula']}{others} ({spec['family']}, {spec['link']} link), "
        f"from {count(model.data.sizes['row'], 'row')}."
    )


def centre(model: Records) -> str:
    """What the link is applied to."""
    if model.response.family.support == "successes":
        return "probability"
    return "median" if model.spec["family"].endswith("lognormal") else "mean"


def baselines(model: Records) -> list[str]:
    coding = model.spec["coding"]
    compared = [atom for term in coding["terms"] for atom, full in term if not full]
    levels = [
        f"{design.title(atom)} = {levels[0]}"
        for atom, levels in coding["factors"].items()
        if atom in compared
    ]
    return [f"Baseline: {'; '.join(levels)}."] if levels else []


def findings(model: Records, fit: Fit) -> list[str]:
    called = family_findings.condition(model) + centre(model)
    paragraphs = coefficient_findings.findings(parts(model)["mean"], fit, scale(model), called)
    if list(model.predictor.names) == [INTERCEPT]:
        paragraphs.append(f"{INTERCEPT}: {estimate(pooled(fit, INTERCEPT))} {scale(model)}.")
    paragraphs += baselines(model)
    paragraphs += term_findings.findings(model.predictor, scale(model), fit)
    return paragraphs + family_findings.findings(model, fit)
