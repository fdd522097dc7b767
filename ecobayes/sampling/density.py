"""A posterior to sample: which graph to build, and the numbers that go into it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ecobayes.maths import Array
from ecobayes.priors import Prior
from ecobayes.sampling.target import as_inputs


@dataclass(frozen=True)
class Density:
    """Everything needed to build a `pm.Model`, or to run its compiled form without building it.

    graph: the module whose `build(structure, data, prior)` declares the model. `data` maps names
        to `pm.Data`; `prior(name)` declares that parameter, and `prior(name, shape)` an array of
        them. It is imported only to compile.
    structure: all that the graph branches on, with a stable `repr`. Sizes do not belong here:
        whatever is in it makes a new compilation.
    start: a value near the posterior for each variable that NUTS samples. Those in `priors` are
        in their own units; the rest are on the sampler's scale, where the jitter is ±0.5.
    afterwards: the shapes of standard normal variables on which only Deterministics depend.
        They are drawn directly, so effects that are integrated out cost the sampler nothing.
    bends: a table, from `core.bends`, for each parameter whose posterior may be lopsided.
    """

    graph: str
    structure: Any
    data: Mapping[str, Any]
    priors: Mapping[str, Prior]
    start: Mapping[str, Any]
    afterwards: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    bends: Mapping[str, Array] = field(default_factory=dict)

    def inputs(self) -> dict[str, Array]:
        """The data and the priors' numbers, in the types that `pm.Data` keeps."""
        given = dict(self.data) | {f"{name}_bend": table for name, table in self.bends.items()}
        for name, prior in self.priors.items():
            given |= {f"{name}_prior_{i}": float(a) for i, a in enumerate(prior.arguments)}
        return as_inputs(given)

    def free_start(self) -> dict[str, Array]:
        """The start, unconstrained but not bent, in the order of the sampler's vector."""
        return {
            name: np.asarray(prior.unconstrain(value) if prior else value, "float64")
            for name, value in self.start.items()
            if not ((prior := self.priors.get(name)) and prior.fixed)
        }

    def signature(self) -> str:
        """What the compiled code depends on."""
        return repr((
            self.graph,
            self.structure,
            [(name, array.dtype.name, array.ndim) for name, array in self.inputs().items()],
            [(name, prior.name, prior.cut) for name, prior in self.priors.items()],
            [(name, value.ndim) for name, value in self.free_start().items()],
            [(name, len(shape)) for name, shape in self.afterwards.items()],
        ))  # fmt: skip
