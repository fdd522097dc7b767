"""A regression and its findings, in plain words."""

from collections.abc import Sequence
from typing import Any

from ecobayes.formula import aliasing, design
from ecobayes.messages import count
from ecobayes.models.regression import family_findings, inputs
from ecobayes.models.regression.records import Records
from ecobayes.results import effects, term_findings
from ecobayes.results.effects import ratio
from ecobayes.results.fit import Fit
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import pooled

MOST_SENTENCES = 20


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
    keys = design.coefficients(model.table, model.spec["coding"])
    shown = [key for key in keys if key or len(keys) == 1]
    paragraphs = [_sentence(model, fit, key, keys) for key in shown[:MOST_SENTENCES]]
    if len(shown) > MOST_SENTENCES:
        paragraphs.append(f"summary() has {len(shown) - MOST_SENTENCES} more coefficients.")
    paragraphs += baselines(model)
    paragraphs += term_findings.findings(model.predictor, scale(model), fit)
    return paragraphs + family_findings.findings(model, fit)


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
        effect = f"{centre(model)} {outcome(model)} is multiplied by {ratio(draws)}"
    elif link == "logit":
        effect = f"the odds of {outcome(model)} are multiplied by {ratio(draws)}"
    elif link == "identity":
        effect = f"{outcome(model)} changes by {estimate(draws)}"
    else:
        effect = f"{link}({centre(model)}) changes by {estimate(draws)}"
    return f"{name}: {effect} {change}.{doubt}"
