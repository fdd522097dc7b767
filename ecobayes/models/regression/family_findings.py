"""The family's own parameters, and the formulas for them, in plain words."""

from ecobayes.families.links import parameter_link
from ecobayes.formula import design
from ecobayes.models.regression.records import Records
from ecobayes.results import effects, term_findings
from ecobayes.results.fit import Fit
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import pooled

MOST_SENTENCES = 8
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
    if model.response.family_name == "ordered_beta":
        paragraphs.append(
            "The effects are on the mean of the values between 0 and 1, and the same predictor "
            "sets the chances of an exact 0 or 1. Means and predictions take in all three."
        )
    elif "zero_inflation" in model.response.family.parameters:
        part = (
            "counts apart from the extra zeros"
            if model.response.family.counts
            else "amounts above zero"
        )
        paragraphs.append(
            f"The main formula's coefficients describe the {part}. Means and predictions take in "
            "the zeros too."
        )
    return paragraphs + [line for name in model.others for line in _formula(model, fit, name)]


def _called(model: Records, name: str) -> str:
    noun, reading = PARAMETERS[name]
    return f"{noun if model.response.family.counts else noun.replace('an extra', 'a')} ({reading})"


def _formula(model: Records, fit: Fit, parameter: str) -> list[str]:
    predictor = model.others[parameter]
    prefix, zeros = predictor.fixed.prefix, parameter == "zero_inflation"
    coding, called = model.codings[prefix[:-1]], _called(model, parameter)
    middle = predictor.fixed.design.mean(axis=0) @ [pooled(fit, n) for n in predictor.names]
    typical = parameter_link(parameter).inverse(middle + predictor.offset.mean())
    where = ", at the predictors' means," * (len(predictor.names) > 1 or bool(predictor.smooths))
    lines = [f"T{called[1:]}{where} is {estimate(typical)}."]
    noun = called.partition(" (")[0]
    subject = f"{noun.replace('probability', 'odds')} are" if zeros else f"{noun} is"
    scale = f"on the {'logit' if zeros else 'log'} scale of {noun}"
    keys = design.coefficients(model.table, coding)
    shown = [(j, key) for j, key in enumerate(keys) if key]
    for j, key in shown[:MOST_SENTENCES]:
        name, ((atom, level), *_) = predictor.names[j], key
        draws, title = pooled(fit, name), design.title(atom)
        columns = set(design.names_in([atom], model.table.columns))
        # With an interaction or a power, one coefficient is not the predictor's whole effect.
        terms = [t for t in coding["terms"] if design.names_in(design.coded_atoms([t]), columns)]
        if terms != [[[atom, False]]] or (level is not None and atom not in coding["factors"]):
            lines.append(f"{name}: {estimate(draws)} {scale}.{effects.doubt(draws)}")
            continue
        if level is None:
            step = effects.step(predictor.design[:, j])
            draws, change = step * draws, f"for each increase of {step:g} in {title}"
        else:
            change = f"when {title} is {level} rather than {coding['factors'][atom][0]}"
        ratio = effects.ratio(draws)
        lines.append(f"{name}: {subject} multiplied by {ratio} {change}.{effects.doubt(draws)}")
    if len(shown) > MOST_SENTENCES:
        lines.append(f"summary() has {len(shown) - MOST_SENTENCES} more for {prefix[:-1]}.")
    return lines + term_findings.findings(predictor, scale, fit)
