"""A model of rates, its findings and its checks, in plain words."""

import numpy as np

from ecobayes.maths import Array
from ecobayes.messages import Note, count
from ecobayes.models.rates import tables
from ecobayes.models.rates.records import Records
from ecobayes.results import effects
from ecobayes.results.checks import overdispersion, uninformed
from ecobayes.results.fit import Fit
from ecobayes.results.printing import estimate
from ecobayes.results.summaries import pooled
from ecobayes.tables import covariates

SCALE = "on the logit scale"
POOLING = {"partial": "partial pooling", "none": "no pooling", "complete": "complete pooling"}


def title(model: Records) -> str:
    won, tried = model.response.y, model.response.known["trials"]
    return (
        f"Rates of {model.spec['columns']['successes']} in {count(len(won), 'unit')}, with "
        f"{POOLING[model.pooling]}: {won.sum():,.0f} of {count(tried.sum(), 'trial')}."
    )


def equations(model: Records) -> list[str]:
    lines = ["successes ~ Binomial(trials, rate)"]
    if model.pooling == "none":
        return [*lines, "Each unit has its own rate; mean_rate is their average."]
    predictor, mean = model.predictor, "mean" if model.pooling == "partial" else "rate"
    if model.pooling == "partial":
        lines.append("rate ~ Beta(mean · concentration, (1 − mean) · concentration)")
    parts = [f"b·{name}" for name in predictor.names[1:]]
    parts += [grouping.named("effect")[0] for grouping in predictor.groupings]
    if not parts:
        return [*lines, f"{mean} = mean_rate"]
    lines.append(f"logit({mean}) = {' + '.join(['logit(mean_rate)', *parts])}")
    lines += [
        f"{g.named('effect')[0]} ~ Normal(0, {g.named('sd')[0]})" for g in predictor.groupings
    ]
    return lines + ["Covariates are measured from their means."] * (len(predictor.names) > 1)


def findings(model: Records, fit: Fit) -> list[str]:
    predictor, mean, units = model.predictor, pooled(fit, "mean_rate"), model.data.sizes["unit"]
    where = " at the covariates' means" * (len(predictor.names) > 1)
    where += " in a typical group" * bool(predictor.groupings)
    whose = "The average of the units' rates" if model.pooling == "none" else "The mean rate"
    first = f"{whose}{where} is {estimate(mean)}."
    if model.pooling == "partial" and _comparable(model):
        concentration = pooled(fit, "concentration")
        spread = np.sqrt(mean * (1 - mean) / (concentration + 1))
        first += (
            f" Units' true rates scatter about it with an SD of {estimate(spread)}. The population "
            f"counts for as much as {np.median(concentration):,.0f} of a unit's own trials."
        )
    paragraphs = [first, *_covariates(model, fit)]
    paragraphs += effects.group_findings(predictor.groupings, SCALE, fit)
    if units > 1 and model.pooling != "complete":
        paragraphs.append(_extremes(model, fit))
    return paragraphs


def _comparable(model: Records) -> bool:
    """Whether the data can show how far the units differ."""
    return bool((model.response.known["trials"] > 1).sum() > 1)


def _covariates(model: Records, fit: Fit) -> list[str]:
    sentences, predictor = [], model.predictor
    baselines = covariates.baselines(model.spec["covariates"])
    for name, column, baseline in zip(
        predictor.names[1:], predictor.design.T[1:], baselines, strict=True
    ):
        step = effects.step(column) if baseline is None else 1.0
        change = (
            f"for each increase of {step:g}" if baseline is None else f"compared with {baseline}"
        )
        draws = pooled(fit, name)
        sentences.append(
            f"{name}: the odds are multiplied by {effects.ratio(step * draws)} {change}."
            + effects.doubt(draws)
        )
    return sentences


def _extremes(model: Records, fit: Fit) -> str:
    every = tables.UnitRates(model, fit, fit.rng(), tables.affordable(model.data.sizes["unit"]))
    first, _ = every.distinct()
    means = np.concatenate([every.mean(block) for block in every.blocks(first)])
    if len(first) == 1:
        return "All units have the same estimate."
    pair = first[[means.argmax(), means.argmin()]]
    high, low = tables.UnitRates(model, fit, fit.rng()).draw(pair).T
    top, bottom = tables.names(model).iloc[pair]
    doubt = " Even these two may not differ." if (high > low).mean() < 0.975 else ""
    return (
        f"Highest: {top}, at {estimate(high)}. Lowest: {bottom}, at {estimate(low)}.{doubt} "
        "summary('units') has them all."
    )


def checks(model: Records, fit: Fit) -> list[Note]:
    if model.pooling == "none":
        return []
    notes = uninformed(model.predictor.names[1:], model.priors, fit)
    won, tried = model.response.y, model.response.known["trials"]
    columns = model.spec["columns"]
    unit = columns["unit"]
    if unit and unit not in columns["groups"] and (repeats := model.keys[unit].duplicated()).any():
        detail = (
            f"{count(model.keys[unit][repeats].nunique(), 'label')} in {unit!r} each stand for "
            f"several units, which are taken as independent. If they are alike, add {unit!r} to "
            "groups=."
        )
        notes.append(Note("repeated units", False, detail))
    if not won.any() or (won == tried).all():
        what = "successes" if not won.any() else "failures"
        detail = f"There are no {what}, so the data only bound the rates. The prior sets the rest."
        return [*notes, Note("information", False, detail)]
    if model.pooling == "partial":
        notes += _concentration(model, pooled(fit, "concentration"))
    if _comparable(model):
        advice = "Try pooling='partial'." if model.pooling == "complete" else "Add a covariate."
        seen, expected, _ = model.replicate(fit)
        notes.append(overdispersion(seen, expected, advice))
    return notes


def _concentration(model: Records, draws: Array) -> list[Note]:
    prior, trials = model.priors["concentration"], model.response.known["trials"]
    if prior.fixed:
        return []
    if not _comparable(model):
        detail = (
            "It takes two units with two or more trials to show how far units differ, so the "
            "pooling rests on the prior."
        )
    elif not prior.user and np.quantile(draws, 0.975) < 1.5:
        detail = (
            "Units are more often all successes or all failures than the prior allows. "
            "Try priors={'concentration': 'lognormal(0, 2)'}."
        )
    elif np.quantile(draws, 0.975) > 20 * trials.max():
        detail = "The units may not differ at all: chance alone could give their scatter."
    else:
        return [Note("differences", True, "The units differ by more than chance.")]
    return [Note("differences", False, detail)]
