"""A log likelihood as a compiled function of its parameters and predictors."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ecobayes.maths import Array
from ecobayes.sampling import cache
from ecobayes.sampling.target import Callback, as_inputs


@dataclass(frozen=True)
class Likelihood:
    """module: has `log_likelihood(structure, data, etas, parameters)`, a PyTensor scalar. It is
        imported only to compile.
    structure: all that it branches on, with a stable `repr`. Each value is compiled once.
    parameters: the names of the scalars that it takes, which have priors.
    """

    module: str
    structure: Any
    data: Mapping[str, Any]
    parameters: Sequence[str] = ()

    def compiled(self, rows: Sequence[int], start: Array) -> Callback:
        """Its vector is the parameters, and then predictors of so many rows."""
        data = as_inputs(self.data)
        kinds = [(name, array.dtype.name, array.ndim) for name, array in data.items()]
        shapes = [*[()] * len(self.parameters), *((length,) for length in rows)]
        callback = Callback(start, shapes, list(data.values()))
        signature = repr((self.structure, kinds, list(self.parameters), len(rows)))
        cache.load(self.module, signature, lambda: self._compile(kinds, len(rows)), callback.attach)
        return callback

    def _compile(self, kinds: list[tuple[str, str, int]], predictors: int) -> Any:
        import pytensor
        import pytensor.tensor as pt
        from pytensor.graph import rewrite_graph

        from ecobayes.sampling.native import graphs

        parameters = {name: pt.dscalar() for name in self.parameters}
        etas = [pt.dvector() for _ in range(predictors)]
        data = {name: pt.tensor(dtype=dtype, shape=[None] * ndim) for name, dtype, ndim in kinds}
        with pytensor.config.change_flags(floatX="float64"):
            build = importlib.import_module(self.module).log_likelihood
            logp = build(self.structure, data, etas, parameters)
            logp = rewrite_graph(logp, include=["canonicalize", "stabilize"])
            free = [*parameters.values(), *etas]
            gradients = pt.grad(logp, free, disconnected_inputs="ignore")
            return [graphs.logp([*free, *data.values()], len(free), [logp, *gradients])], None
