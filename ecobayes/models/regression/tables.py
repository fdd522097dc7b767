"""A regression's tables."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from ecobayes.formula import design
from ecobayes.maths import Array
from ecobayes.models.regression import inputs
from ecobayes.models.regression.records import Records
from ecobayes.results import effects, maps, means, ratios, summaries, variance
from ecobayes.results.margins import Margins
from ecobayes.terms.term import Lookup

INVERSES: dict[str, Callable[[Array], Array]] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": partial(np.power, 10),
    "log1p": np.expm1,
    "sqrt": lambda root: root.clip(0) ** 2,
}


def tables(model: Records) -> dict[str, Callable[..., pd.DataFrame]]:
    margins = parts(model)
    named = {"parameters": summaries.parameters, **means.tables(margins)}
    if ratios.offered(margins):
        named["ratios"] = partial(ratios.table, margins)
    named["variance"] = partial(variance.table, model.predictor, model.others, model.response)
    series = [serial for predictor in model.predictors.values() for serial in predictor.series]
    if groupings := [*model.groupings, *series]:
        named["groups"] = partial(effects.groups_table, groupings)
    if mapped := fields(model):
        named["field"] = partial(maps.table, mapped)
    return named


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


def fields(model: Records) -> maps.Formulas:
    scales = {"dispersion": "on the log scale", "zero_inflation": "on the logit scale"}
    scales["mean"] = scale(model)
    return maps.with_fields({k: (model.table, c, scales[k]) for k, c in model.codings.items()})


def _untransform(model: Records) -> Callable[[Array], Array] | None:
    """From a response such as log(y + 1) to y."""
    written = re.sub(r"`[^`]*`", "y", model.spec["response"]).replace(" ", "").replace("np.", "")
    call = re.fullmatch(r"(\w+)\(([^(),+\-]+)(?:\+([\d.]+))?\)", written)
    if call and call[1] in INVERSES:
        return lambda mean: INVERSES[call[1]](mean) - float(call[3] or 0)
    plain = not re.search(r"(?<![\w.])(?!(I|cbind|ifelse|as.numeric)\()[\w.]+\(|\^", written)
    return np.positive if plain else None


def of_mean(model: Records) -> Margins:
    """The formula's own predictor."""
    response = model.response
    with np.errstate(invalid="ignore"):
        observed = response.y / response.known.get("trials", 1)
    chance = response.family.support == "successes"
    given = (outcome(model), response.link, model.table, model.spec["coding"], model.predictor)
    kinds = {kind: model.spec.get(kind, ()) for kind in ("dates", "logical")}
    return Margins.of_formula(
        *given, observed=observed, probability=chance, untransform=_untransform(model), **kinds
    )


def parts(model: Records) -> dict[str, Margins]:
    """The expected response, and any of the family's parameters that has a formula."""
    family, named, others = model.response.family, {}, {}
    for parameter, fitted in model.others.items():
        part = fitted.fixed.prefix.removesuffix(":")
        zero = "a zero" if family.hurdle else "an extra zero"
        label, link = (zero, "logit") if part == "zero_inflation" else (parameter, "log")
        named[part] = Margins.of_formula(label, link, model.table, model.codings[part], fitted)
        if part == "zero_inflation" or model.response.family_name.endswith("lognormal"):
            others[parameter] = named[part]

    def mean(lookup: Lookup, linear: Array, **varying: Array) -> Array:
        # A spread that has a formula and is not `varying` has no part in the mean.
        scalars = {name: lookup(name)[:, None] for name in model.parameters}
        parameters = dict.fromkeys(model.others, np.full(1, np.nan)) | scalars | varying
        return family.mean(family.relink(linear, model.response.link), **parameters)

    return {"mean": of_mean(model).including(others, mean), **named}
