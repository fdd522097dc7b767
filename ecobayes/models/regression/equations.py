"""What the print of an unfitted regression shows."""

from ecobayes.formula import design
from ecobayes.models.regression import findings
from ecobayes.models.regression.records import Records
from ecobayes.models.regression.tables import outcome
from ecobayes.results import term_findings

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
    "ordered_beta": "0 with probability logistic(zero_cut - logit(mean)), 1 with probability "
    "logistic(logit(mean) - zero_cut - cut_gap), or else Beta(mean, concentration)",
}


def columns(model: Records) -> dict[str, str]:
    spec, codings = model.spec, model.codings.values()
    groups = [group for coding in codings for group in coding["groups"]]
    slopes = [term for group in groups for block in group["blocks"] for term in block["terms"]]
    fixed = [term for coding in codings for term in coding["terms"]]
    smooths, series, fields = (
        [term for coding in codings for term in coding.get(kind, ())]
        for kind in ("smooths", "series", "fields")
    )
    curved = [atom for smooth in smooths for atom in (smooth["x"], smooth["by"]) if atom]
    roles = {
        "response": [spec["response"]],
        **{argument: [atom] for argument, atom in spec["known"].items()},
        "predictors": design.coded_atoms([*fixed, *slopes]) + curved,
        "offset": [atom for coding in codings for atom in coding["offsets"]],
        "groups": [atom for group in groups + series for atom in group["by"]],
        "time": [serial["time"] for serial in series],
        "coordinates": [atom for field in fields for atom in field["axes"]],
    }
    found = {role: design.names_in(atoms, spec["sources"]) for role, atoms in roles.items()}
    return {
        role: ", ".join(spec["sources"][name] for name in names)
        for role, names in found.items()
        if names
    }


def equations(model: Records) -> list[str]:
    spec, centre = model.spec, findings.centre(model)
    base = spec["family"].removeprefix("zero_inflated_").removeprefix("hurdle_")
    distribution = DISTRIBUTIONS[base]
    if base != spec["family"]:
        distribution = f"0 with probability zero_inflation, or else {distribution}"
    if "se" in spec["known"]:
        distribution = distribution.replace("sigma", "sqrt(sigma² + se²)")
    lefts = [centre if spec["link"] == "identity" else f"{spec['link']}({centre})"]
    lefts += [f"{'logit' if name == 'zero_inflation' else 'log'}({name})" for name in model.others]
    lines = [f"{outcome(model)} ~ {distribution}"]
    for left, (name, predictor) in zip(lefts, model.predictors.items(), strict=True):
        offsets = list(map(design.title, model.codings[name]["offsets"]))
        lines += term_findings.equations(left, predictor, model.priors, offsets)
    return lines + findings.baselines(model)
