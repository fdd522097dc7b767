"""Build a density's `pm.Model`, and from it the graphs to compile."""

import importlib
import math
from collections.abc import Mapping
from functools import partial

import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval
from pytensor.graph import clone_replace, rewrite_graph

from ecobayes.maths import Tensor
from ecobayes.priors import DISTRIBUTIONS, Prior
from ecobayes.sampling import transforms
from ecobayes.sampling.density import Density


@pytensor.config.change_flags(floatX="float64")
def to_pymc(density: Density) -> pm.Model:
    with pm.Model(model=None) as model:
        declare(density)
    return model


def declare(density: Density) -> None:
    data = {name: pm.Data(name, array) for name, array in density.inputs().items()}
    prior = partial(_declare, density.priors, data)
    importlib.import_module(density.graph).build(density.structure, data, prior)


def _declare(
    priors: Mapping[str, Prior], data: Mapping[str, Tensor], name: str, shape: Tensor = ()
) -> Tensor:
    prior = priors[name]
    arguments = [data[f"{name}_prior_{i}"] for i in range(len(prior.arguments))]
    if prior.fixed:
        return pm.Deterministic(name, arguments[0] * pt.ones(shape))
    distribution = DISTRIBUTIONS[prior.name]
    options = dict(zip(distribution.arguments, arguments, strict=True))
    if prior.cut:
        # The transform alone cuts the distribution; the mass that is lost is a constant.
        options["default_transform"] = Interval(
            *(b if math.isfinite(b) else None for b in prior.cut)
        )
        if not prior.cut[0] < prior.scipy.median() < prior.cut[1]:
            options["initval"] = float(prior.landmark(0.5))
    return getattr(pm, distribution.pymc)(name, shape=shape, **options)


@pytensor.config.change_flags(floatX="float64")
def functions(density: Density) -> tuple[list[Tensor], list[Tensor], dict[str, Tensor]]:
    """The inputs; the log density and its gradients; and the named results of one draw.

    Inputs come in the order: sampled variables, variables drawn afterwards, data.
    """
    model = to_pymc(density)
    sampled = [model[name] for name in density.free_start()]
    later = [model[name] for name in density.afterwards]
    if stray := set(model.free_RVs) - {*sampled, *later}:
        raise ValueError(f"{stray} must be in the density's start or afterwards.")
    values = [model.rvs_to_values[variable] for variable in sampled + later]
    logp = model.logp(vars=[*sampled, *model.observed_RVs, *model.potentials])
    logp = rewrite_graph(
        logp, include=["canonicalize", "stabilize", "local_remove_check_parameter"]
    )
    reported = [v for v in sampled if v.name in density.priors] + model.deterministics
    results = model.replace_rvs_by_values(reported)
    for name in density.bends:
        plain = model.rvs_to_values[model[name]]
        free = values[values.index(plain)] = plain.clone()
        bent, slope = transforms.follow(model[f"{name}_bend"], free)
        logp, *results = clone_replace([logp + pt.log(slope), *results], {plain: bent})
    gradients = pt.grad(logp, values[: len(sampled)])
    shared = [model[name] for name in density.inputs()]
    data = [
        pt.tensor(name, dtype=a.dtype, shape=[None] * a.ndim)
        for name, a in density.inputs().items()
    ]
    outputs = clone_replace([logp, *gradients, *results], dict(zip(shared, data, strict=True)))
    split = 1 + len(gradients)
    named = {v.name: out for v, out in zip(reported, outputs[split:], strict=True)}
    return values + data, outputs[:split], named
