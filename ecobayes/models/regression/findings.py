"""A regression and its findings, in plain words."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ecobayes.formula import aliasing, design
from ecobayes.messages import count
from ecobayes.models.regression import family_findings
from ecobayes.models.regression.records import Records
from ecobayes.models.regression.tables import outcome, parts, scale
from ecobayes.results import effects, interactions, term_findings
from ecobayes.results.fit import Fit
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import pooled

MOST_SENTENCES = 20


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
    margins, coded = parts(model)["mean"], model.spec["coding"]["terms"]
    terms = [design.names_in(design.coded_atoms([term]), model.table.columns) for term in coded]
    # I(a / b) reads two columns, and is no interaction.
    terms = [columns for columns, term in zip(terms, coded, strict=True) if len(term) > 1]
    crossed = interactions.interacting(margins, terms)
    paragraphs = interactions.findings(margins, fit, crossed)

    def columns_of(key: design.Key) -> set[str]:
        return set(design.names_in([atom for atom, _ in key], model.table.columns))

    # The contrasts stand for an interaction's lesser parts, whose coefficients mislead.
    highest = [key for key in keys if columns_of(key) in map(set, crossed)]
    paragraphs += _interaction_coefficients(model, fit, highest)
    alone = [key for key in keys if not any(columns_of(key) <= set(each) for each in crossed)]
    shown = [key for key in alone if key or len(keys) == 1]
    paragraphs += [_sentence(model, fit, key, keys) for key in shown[:MOST_SENTENCES]]
    if len(shown) > MOST_SENTENCES:
        paragraphs.append(f"summary() has {len(shown) - MOST_SENTENCES} more coefficients.")
    paragraphs += baselines(model)
    paragraphs += term_findings.findings(model.predictor, scale(model), fit)
    return paragraphs + family_findings.findings(model, fit)


def _interaction_coefficients(model: Records, fit: Fit, keys: Sequence[design.Key]) -> list[str]:
    if not 0 < len(keys) <= MOST_SENTENCES:
        return [f"summary() has the interactions' {len(keys)} coefficients."] * bool(keys)
    names = pd.Series(map(design.column_name, keys), name="term")
    values = [interactions.short(estimate(pooled(fit, name))) for name in names]
    heading = f"How far the effects differ: the interactions' coefficients, {scale(model)}"
    return [interactions.table(heading, [names, pd.Series(values, name="coefficient")])]


def _sentence(model: Records, fit: Fit, key: Sequence[tuple[str, Any]], keys: Sequence[Any]) -> str:
    coding, link = model.spec["coding"], model.spec["link"]
    name, atoms = design.column_name(key), [atom for atom, _ in key]
    draws = pooled(fit, name)
    if model.priors[name].fixed:
        return f"{name} is held at {draws[0]:g}."
    doubt = effects.doubt(draws)
    read = set(design.names_in(atoms, model.table.columns))
    others = [atom for atom in design.coded_atoms(coding["terms"]) if atom not in atoms]
    curved = read & set(design.names_in(others, model.table.columns))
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
    if link in ("identity", "log", "logit"):
        effect = effects.change(outcome(model), link, draws, centre(model))
    else:
        effect = f"{link}({centre(model)}) changes by {estimate(draws)}"
    return f"{name}: {effect} {change}.{doubt}"
