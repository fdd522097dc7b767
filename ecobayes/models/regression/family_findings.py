"""The family's own parameters, and the formulas for them, in plain words."""

from ecobayes.families.links import parameter_link
from ecobayes.models.regression.records import Records
from ecobayes.models.regression.tables import parts
from ecobayes.results import coefficient_findings, term_findings
from ecobayes.results.fit import Fit
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import pooled

# Each one's name in a sentence, and how to read it.
PARAMETERS = {
    "sigma": ("the residual SD", "sigma"),
    "nu": ("the degrees of freedom", "nu; smaller means heavier tails"),
    "dispersion": ("the dispersion", "smaller means more clumped"),
    "shape": ("the gamma shape", "smaller means more scatter"),
    "concentration": ("the concentration", "smaller means more scatter"),
    "zero_inflation": ("the probability of an extra zero", "zero_inflation"),
}


def findings(model: Records, fit: Fit) -> list[str]:
    scalars = [
        f"T{_called(model, name)[1:]} is {estimate(pooled(fit, name))}."
        for name in model.parameters
        if name in PARAMETERS and not model.priors[name].fixed
    ]
    paragraphs = [" ".join(scalars)] if scalars else []
    if model.response.family.support == "closed proportion":
        paragraphs.append(
            "The effects are on the mean of the values between 0 and 1, and the same predictor "
            "sets the chances of an exact 0 or 1. Means and predictions take in all three."
        )
    return paragraphs + [line for name in model.others for line in _formula(model, fit, name)]


def condition(model: Records) -> str:
    """What the main formula's coefficients leave out, to start a sentence with."""
    family = model.response.family
    if "zero_inflation" not in family.parameters:
        return ""
    return "where it is above zero, " if family.hurdle else "apart from the extra zeros, "


def _called(model: Records, name: str) -> str:
    noun, reading = PARAMETERS[name]
    return f"{noun.replace('an extra', 'a') if model.response.family.hurdle else noun} ({reading})"


def _formula(model: Records, fit: Fit, parameter: str) -> list[str]:
    predictor, called = model.others[parameter], _called(model, parameter)
    middle = predictor.fixed.design.mean(axis=0) @ [pooled(fit, n) for n in predictor.names]
    typical = parameter_link(parameter).inverse(middle + predictor.offset.mean())
    where = ", at the predictors' means," * (len(predictor.names) > 1 or bool(predictor.smooths))
    margins = parts(model)[predictor.fixed.prefix.removesuffix(":")]
    scale = f"on the {margins.link} scale of {called.partition(' (')[0]}"
    return [
        f"T{called[1:]}{where} is {estimate(typical)}.",
        *coefficient_findings.findings(margins, fit, scale, centre=""),
        *term_findings.findings(predictor, scale, fit),
    ]
