"""Predictors and a likelihood, as a target for NUTS.

A pilot finds the effects' mode by Newton steps, and the scalars at which the effects' approximate
integral is highest. It only shapes the coordinates: a poor pilot costs time, and changes no result.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ecobayes.maths import Array
from ecobayes.priors import Prior
from ecobayes.sampling import cache, laplace
from ecobayes.sampling.coordinates import inputs, scalars
from ecobayes.sampling.coordinates.curvature import Curvature, by_effect
from ecobayes.sampling.coordinates.elimination import Elimination
from ecobayes.sampling.coordinates.layout import Layout
from ecobayes.sampling.likelihood import Likelihood
from ecobayes.sampling.target import Callback, ImpossibleError
from ecobayes.terms.form import MATERN
from ecobayes.terms.predictor import Predictor

KERNEL = "ecobayes.sampling.coordinates.kernel"
MOST_ROUNDS, MOST_STEPS = 20, 8
WIDE = 0.9  # as the posterior SD of a logarithm


def _compile() -> Any:
    from ecobayes.sampling.coordinates import kernel
    from ecobayes.sampling.native import callbacks

    return [callbacks.portable(kernel.callback, callbacks.LOGP_SIGNATURE)], None


class Hierarchy(Callback):
    """units: for each predictor, the unit of the likelihood's sum that each row is in.
    start: for each predictor, rough values by row, at which the data are possible.
    at_median: scalars whose priors may be too wide to start anywhere else.
    separable: false if units share rows. That suits few effects, and no likelihood parameters.
    """

    def __init__(
        self,
        predictors: Sequence[Predictor],
        priors: Mapping[str, Prior],
        likelihood: Likelihood,
        units: Sequence[Array] | None = None,
        start: Sequence[Array] | None = None,
        at_median: Collection[str] = (),
        separable: bool = True,
    ) -> None:
        self._separable = separable
        self.layout = layout = Layout(predictors, priors, likelihood.parameters)
        self._inputs: dict[str, Any] = layout.inputs() | {"mixing": np.eye(layout.sampled)}
        self._inputs |= {"rival_sd": -1, "rival_noise": -1, "rival_logit": [0.0]}
        self._priors = list(layout.scalars.values())
        shares = [0.5 if name in at_median else 0.4 for name in layout.scalars]
        self._values = np.array(list(map(Prior.landmark, self._priors, shares, strict=True)), float)
        self._spreads = np.full(len(self._priors), 0.1)  # posterior SDs, on a free scale
        self._effects = np.zeros(layout.size)
        if start is not None:  # at the means of a user's priors, the response's mean may overflow
            wanted = np.concatenate(start) - layout.offsets
            self._effects[layout.dense_effects] = np.linalg.lstsq(layout.dense, wanted)[0]
        rows = [len(predictor.offset) for predictor in predictors]
        self._likelihood = likelihood.compiled(rows, self._arguments(layout.eta(self._effects)))
        if self._fit(layout.eta(self._effects)) == -math.inf:
            raise ImpossibleError
        self._inputs["likelihood"] = self._likelihood.logp_address
        self._inputs["likelihood_table"] = self._likelihood.table.ctypes.data
        self.start = np.zeros(layout.sampled + layout.size)
        with np.errstate(all="ignore"):
            self._pilot(Curvature(np.concatenate(units or list(map(np.arange, rows)))))

    def results(self, points: Array, rng: np.random.Generator | None = None) -> dict[str, Array]:
        return self.layout.report(*self._at(points))

    def _at(self, points: Array) -> list[Array]:
        """The scalars and the effects, at each point."""
        points = np.ascontiguousarray(points)
        out = np.empty((len(points), len(self._priors) + self.layout.size))
        source, target, table = points.ctypes.data, out.ctypes.data, self.table.ctypes.data
        for i in range(len(points)):
            self._call(0, source + i * points.strides[0], target + i * out.strides[0], None, table)
        return np.split(out, [len(self._priors)], axis=1)

    def _arguments(self, eta: Array, values: Array | None = None) -> Array:
        return np.r_[(self._values if values is None else values)[self.layout.parameters], eta]

    def _fit(self, eta: Array) -> float:
        return self._likelihood.logp(self._arguments(eta))[0]

    def _score(self, eta: Array, values: Array | None = None) -> Array:
        """The log likelihood's gradient in the predictors."""
        return self._likelihood.logp(self._arguments(eta, values))[1][len(self.layout.parameters) :]

    def _pilot(self, curvature: Curvature) -> None:
        layout, sampled = self.layout, self.layout.sampled
        top, spreads, precision = np.zeros(sampled), self._spreads, np.eye(sampled)
        # Opposite pairs of points, one SD out, stand for the effects' whole distribution.
        pairs = 4 if layout.size < 200 else 1
        signs = np.random.default_rng(0).choice([-1, 1], (pairs, layout.size))
        averaged: Any = SimpleNamespace(logp=partial(self._averaged, np.vstack([signs, -signs])))
        for _ in range(MOST_ROUNDS):
            moved = self._approximate(curvature, within=10 + layout.size)
            if sampled:
                top, _ = laplace.peak(averaged, np.zeros(sampled), steps=4)
                precision = np.nan_to_num(laplace.curvature(averaged, top, sampled))
                spreads[:sampled] = np.diag(precision).clip(1 / 4, 1e12) ** -0.5
                self._values = self._scalars_at(top)
            settled = np.abs(top) <= np.maximum(0.02, 0.2 * spreads[:sampled])
            if moved < 1 + layout.size / 100 and settled.all():
                break
        # Where the noise is hardly known, the effects' place matters most when it is small.
        _, _, power = self._inputs["noise"][:sampled].T
        if (away := 2 * np.sign(power) * spreads[:sampled] * (spreads[:sampled] > WIDE)).any():
            peak, self._values = self._values, self._scalars_at(top - away)
            self._approximate(curvature, within=1e-4)
            self._values = peak
        self._inputs["mixing"] = scalars.mixing(precision)
        self._bind(self._pair_rivals(spreads.clip(0, 1)), final=True)

    def _pair_rivals(self, spreads: Array) -> Array:
        """Set up any SD that competes with the noise, as `Inputs` says. Returns the spreads."""
        sd, shares = self.layout.by_row, self._inputs["noise"][:, 0]
        if sd is None or shares.max() < 0.1:
            return spreads
        pair, mixing = [sd, noise := int(shares.argmax())], self._inputs["mixing"]
        mixing[pair], mixing[:, pair] = 0, 0
        mixing[pair, pair] = spreads[pair].min(), 1
        spreads[pair] = 1
        odds = self._values[sd] ** 2 * self._weights.diagonal().mean() / shares[noise]
        self._inputs |= {"rival_sd": sd, "rival_noise": noise, "rival_logit": [math.log(odds)]}
        return spreads

    def _approximate(self, curvature: Curvature, within: float) -> float:
        """Bring the coordinates up to date, by Newton steps until one is `within` this length."""
        for _ in range(MOST_STEPS):
            elimination, moved = self._newton(curvature)
            if moved <= within:
                break
        blocks = [self.layout.blocks[key] for key in self.layout.stages]
        self._inputs |= elimination.inputs(blocks) | {"noise": self._noise(curvature)}
        self._bind(np.ones(len(self._priors)))
        return moved

    def _scalars_at(self, point: Array) -> Array:
        return self._at(np.r_[point, self.start[len(point) :]][None])[0][0]

    def _averaged(self, probes: Array, point: Array) -> tuple[float, Array]:
        logps, gradients = zip(*(self.logp(np.r_[point, w]) for w in probes), strict=True)
        return sum(logps) / len(probes), np.mean(gradients, axis=0)[: len(point)]

    def _newton(self, curvature: Curvature) -> tuple[Elimination, float]:
        """One step, halved until it helps. Also gives its squared length, in posterior SDs."""
        layout, effects = self.layout, self._effects
        eta, whitening = layout.eta(effects), layout.whitening(self._values)
        fit, gradient = self._fit(eta), self._score(eta)
        if self._separable:
            self._weights = curvature(self._score, eta)
            information = layout.information(self._weights)
        else:
            information = by_effect(self._score, eta, layout)
        score = layout.score(gradient) + information @ effects
        elimination = Elimination(
            information, score, whitening, layout.stage_ends, layout.first_large
        )
        step, self._eta = elimination.mean - effects, eta

        def squared(effects: Array) -> float:
            return float(((whitening @ effects) ** 2).sum())

        least = fit - squared(effects) / 2 - 1e-6
        for share in 0.5 ** np.arange(40):
            tried = effects + share * step
            if self._fit(layout.eta(tried)) - squared(tried) / 2 >= least:
                self._effects = tried
                break
        return elimination, float(step @ (information @ step)) + squared(step)

    def _noise(self, curvature: Curvature) -> Array:
        """How the information moves with each parameter, such as an SD or a concentration."""
        noise = np.zeros((len(self._priors), 3))
        for i in self.layout.parameters:
            if i >= self.layout.sampled or self._priors[i].bounds[0] < 0:
                continue
            reach, gains = 2 * self._spreads[i], {}
            for power in (2, -1):
                values = self._values.copy()
                values[i] *= math.exp(-math.copysign(reach, power))
                weights = curvature(partial(self._score, values=values), self._eta)
                gains[power] = weights.trace() / self._weights.trace()
            power = max(gains, key=lambda power: gains[power])
            share = (1 - 1 / gains[power]) / -math.expm1(-abs(power) * reach)
            noise[i] = np.nan_to_num(share).clip(0, 1), self._values[i], power
        return noise

    def _bind(self, spreads: Array, final: bool = False) -> None:
        """Centre the sampler's scale on the scalars' values, and hand the kernel its numbers."""
        layout = self.layout
        # A field's SD lies on a straight ridge with its range, as long as both are logarithms.
        kneed = [b for b in layout.blocks.values() if b.sd and b.kind != MATERN and final]
        levels = {block.sd[0][0]: block.size for block in kneed}
        if (rival := self._inputs["rival_sd"]) >= 0:
            del levels[list(layout.scalars)[rival]]
        rows = [
            scalars.row(
                p, value, spread, scalars.knee(p, value, levels[n]) if n in levels else None
            )
            for (n, p), value, spread in zip(
                layout.scalars.items(), self._values, spreads, strict=True
            )
        ]
        special = layout.special if final else {}
        if special:
            points = np.random.default_rng(0).standard_normal((40, len(self.start)))
            points[:, : layout.sampled] = 0
            widths = self._at(points)[1].std(axis=0)
            rows += [scalars.special_row(s, s.spread * widths[j]) for j, s in special.items()]
        fields = self._inputs | {"scalars": rows, "special_count": len(special)}
        self.table, self._kept = inputs.table(fields)
        cache.load(KERNEL, "", _compile, self.attach)
