"""A regression and its findings, in plain words."""

from collections.abc import Sequence
from typing import Any

from ecobayes.formula import aliasing, design
from ecobayes.messages import count
from ecobayes.models.regression import inputs
from ecobayes.models.regression.records import Records
from ecobayes.names import INTERCEPT
from ecobayes.results import effects
from ecobayes.results.effects import ratio
from ecobayes.results.fit import Fit
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import pooled

MOST_SENTENCES = 20
DISTRIBUTIONS = {
    "gaussian": "Normal(mean, sigma)",
    "student_t": "StudentT(nu, mean, sigma)",
    "bernoulli": "Bernoulli(probability)",
    "binomial": "Binomial(trials, probability)",
    "beta_binomial": "BetaBinomial(trials, probability, concentration)",
    "poisson": "Poisson(mean)",
    "negative_binomial": "NegativeBinomial(mean, dispersion); variance mean + mean² / dispersion",
    "gamma": "Gamma(mean, shape); variance mean² / shape",
    "lognormal": "LogNormal(log(median), sigma)",
    "beta": "Beta(mean, concentration)",
}
PARAMETERS = {
    "sigma": "The residual SD (sigma)",
    "nu": "The degrees of freedom (nu; smaller means heavier tails)",
    "dispersion": "The dispersion (smaller means more clumped)",
    "shape": "The gamma shape (smaller means more scatter)",
    "concentration": "The concentration (smaller means more scatter)",
    "zero_inflation": "The probability of an extra zero (zero_inflation)",
}


def outcome(model: Records) -> str:
    """The response's name, with the level that counts as a success if it has labels."""
    name = design.title(model.spec["response"])
    if name.startswith("cbind"):
        return design.names_in([model.spec["response"]], model.spec["sources"])[0]
    if model.response.family.support == "successes":
        value = design.checked(model.spec["response"], model.table, model.spec["frozen_response"])
        if design.is_factor(value) and not model.spec["known"]:
            return f"{name} = {inputs.success(value, model.spec)}"
    return name


def scale(model: Records) -> str:
    """The scale of the coefficients."""
    link = model.spec["link"]
    return f"in units of {outcome(model)}" if link == "identity" else f"on the {link} scale"


def title(model: Records) -> str:
    spec = model.spec
    return (
        f"Regression: {spec['formula']} ({spec['family']}, {spec['link']} link), "
        f"from {count(model.data.sizes['row'], 'row')}."
    )


def columns(model: Records) -> dict[str, str]:
    spec, coding = model.spec, model.spec["coding"]
    groups = [atom for group in coding["groups"] for atom in group["by"]]
    slopes = [term for g in coding["groups"] for block in g["blocks"] for term in block["terms"]]
    roles = {
        "response": [spec["response"]],
        **{argument: [atom] for argument, atom in spec["known"].items()},
        "predictors": design.coded_atoms([*coding["terms"], *slopes]),
        "offset": coding["offsets"],
        "groups": groups,
    }
    found = {role: design.names_in(atoms, spec["sources"]) for role, atoms in roles.items()}
    return {
        role: ", ".join(spec["sources"][name] for name in names)
        for role, names in found.items()
        if names
    }


def _centre(model: Records) -> str:
    """What the link is applied to."""
    if model.response.family.support == "successes":
        return "probability"
    return "median" if model.spec["family"] == "lognormal" else "mean"


def equations(model: Records) -> list[str]:
    spec, predictor = model.spec, model.predictor
    distribution = DISTRIBUTIONS[spec["family"].removeprefix("zero_inflated_")]
    if spec["family"].startswith("zero_inflated"):
        distribution = f"0 with probability zero_inflation, or else {distribution}"
    if "se" in spec["known"]:
        distribution = distribution.replace("sigma", "sqrt(sigma² + se²)")
    left = _centre(model) if spec["link"] == "identity" else f"{spec['link']}({_centre(model)})"
    parts = [name if name == INTERCEPT else f"b·{name}" for name in predictor.names]
    parts += map(design.title, spec["coding"]["offsets"])
    lines = []
    for grouping in predictor.groupings:
        for term, effect, sd in zip(
            grouping.terms, grouping.named("effect"), grouping.named("sd"), strict=True
        ):
            parts.append(effect if term == INTERCEPT else f"{effect}·{term}")
            lines.append(f"{effect} ~ Normal(0, {sd})")
        if grouping.correlations:
            lines.append(f"Correlations of the effects of {grouping.name} ~ LKJ(1)")
        if grouping.uncentring(model.priors)[0, 1:].any():
            lines.append(f"The prior of {grouping.named('sd')[0]} holds at the predictors' means.")
    if predictor.fixed.uncentring(model.priors)[0, 1:].any():
        lines.append("The prior of Intercept holds at the predictors' means.")
    head = [f"{outcome(model)} ~ {distribution}", f"{left} = {' + '.join(parts)}"]
    return head + lines + _baselines(model)


def _baselines(model: Records) -> list[str]:
    coding = model.spec["coding"]
    compared = [atom for term in coding["terms"] for atom, full in term if not full]
    levels = [
        f"{design.title(atom)} = {levels[0]}"
        for atom, levels in coding["factors"].items()
        if atom in compared
    ]
    return [f"Baseline: {'; '.join(levels)}."] if levels else []


def findings(model: Records, fit: Fit) -> list[str]:
    keys = design.coefficients(model.table, model.spec["coding"])
    shown = [key for key in keys if key or len(keys) == 1]
    paragraphs = [_sentence(model, fit, key, keys) for key in shown[:MOST_SENTENCES]]
    if len(shown) > MOST_SENTENCES:
        paragraphs.append(f"summary() has {len(shown) - MOST_SENTENCES} more coefficients.")
    paragraphs += _baselines(model)
    paragraphs += effects.group_findings(model.predictor.groupings, scale(model), fit)
    others = [
        f"{PARAMETERS[name]} is {estimate(pooled(fit, name))}."
        for name in model.response.family.parameters
        if not model.priors[name].fixed
    ]
    return paragraphs + ([" ".join(others)] if others else [])


def _sentence(model: Records, fit: Fit, key: Sequence[tuple[str, Any]], keys: Sequence[Any]) -> str:
    coding, link = model.spec["coding"], model.spec["link"]
    name, atoms = design.column_name(key), [atom for atom, _ in key]
    draws = pooled(fit, name)
    if model.priors[name].fixed:
        return f"{name} is held at {draws[0]:g}."
    doubt = effects.doubt(draws)
    own_columns = set(design.names_in(atoms, model.table.columns))
    others = [atom for atom in design.coded_atoms(coding["terms"]) if atom not in atoms]
    curved = own_columns & set(design.names_in(others, model.table.columns))
    compared = len(key) == 1 and [[atoms[0], False]] in coding["terms"]
    compared &= name not in aliasing.entangled(design.aliases(coding))
    if not compared or curved or (key[0][1] is not None and atoms[0] not in coding["factors"]):
        return f"{name}: {estimate(draws)} {scale(model)}.{doubt if key else ''}"

    atom, level = design.title(atoms[0]), key[0][1]
    if level is None:
        step = effects.step(model.predictor.design[:, keys.index(key)])
        draws, change = step * draws, f"for each increase of {step:g} in {atom}"
    else:
        change = f"when {atom} is {level} rather than {coding['factors'][atoms[0]][0]}"
    partners = {a: None for other in keys if key[0] in other for a, _ in other if a != atoms[0]}
    held = [f"{design.title(a)} is {coding['factors'].get(a, [0])[0]}" for a in partners]
    change += f", where {' and '.join(held)}" if held else ""
    if link == "log":
        effect = f"{_centre(model)} {outcome(model)} is multiplied by {ratio(draws)}"
    elif link == "logit":
        effect = f"the odds of {outcome(model)} are multiplied by {ratio(draws)}"
    elif link == "identity":
        effect = f"{outcome(model)} changes by {estimate(draws)}"
    else:
        effect = f"{link}({_centre(model)}) changes by {estimate(draws)}"
    return f"{name}: {effect} {change}.{doubt}"
