"""A normal approximation to a mixed model's posterior, by penalised least squares and EM.

It only tells the sampler where to look and how far to step. A poor one costs time, and changes
no result.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.linalg import splu

from ecobayes.families.links import LINKS
from ecobayes.families.response import Response
from ecobayes.maths import Array
from ecobayes.messages import DataError
from ecobayes.priors import Prior
from ecobayes.terms.group import Grouping

MOST_STEPS = 40
MOST_ROWS_FOR_PARAMETERS = 2000


def indicators(grouping: Grouping) -> sparse.csr_array:
    """The (row, level and term) matrix that takes effects to the linear predictor."""
    rows, size = grouping.values.shape
    columns = grouping.codes[:, None] * size + np.arange(size)
    parts = (grouping.values.ravel(), columns.ravel(), size * np.arange(rows + 1))
    return sparse.csr_array(parts, shape=(rows, size * len(grouping.levels)))


def totals(grouping: Grouping, loadings: Array, columns: Array) -> Array:
    """Each group's `loadings.T @ columns`, as (loading, column, group)."""
    size = len(grouping.levels)
    return np.array([
        [np.bincount(grouping.codes, loading * column, size) for column in columns.T]
        for loading in loadings.T
    ])  # fmt: skip


def nested(inner: Grouping, outer: Grouping) -> bool:
    parent = np.zeros(len(inner.levels), int)
    parent[inner.codes] = outer.codes
    return bool((parent[inner.codes] == outer.codes).all())


class Smoother:
    """Fits some groupings' effects, with known covariances, to columns of weighted rows."""

    def __init__(
        self, groupings: Sequence[Grouping], covariances: Sequence[Array], weights: Array
    ) -> None:
        self.weights = weights[:, None]
        self.matrix = sparse.csr_array((len(weights), 0))
        if groupings:
            # The finest grouping goes first, which keeps the factors sparse.
            self.matrix = sparse.hstack([indicators(g) for g in groupings[::-1]], format="csr")
            penalty = sparse.block_diag([
                sparse.kron(sparse.eye_array(len(grouping.levels)), np.linalg.inv(covariance))
                for grouping, covariance in zip(groupings[::-1], covariances[::-1], strict=True)
            ])  # fmt: skip
            precision = self.matrix.T @ (self.matrix * self.weights) + penalty
            self.factors = splu(precision.tocsc(), "NATURAL", diag_pivot_thresh=0)

    def effects(self, columns: Array) -> Array:
        pull = self.matrix.T @ (self.weights * columns)
        return self.factors.solve(pull) if len(pull) else pull

    def loadings(self, columns: Array) -> Array:
        """The columns times the precision that the rows have once the effects are summed over."""
        return self.weights * (columns - self.matrix @ self.effects(columns))


@dataclass
class Mode:
    """The state of the search. Coefficients have mean zero and precision `penalty` a priori.

    `cell` gives each observation's row of the design. Groupings run from coarse to fine.
    """

    design: Array
    offset: Array
    penalty: Array
    groupings: Sequence[Grouping]
    sd_priors: Sequence[Sequence[Prior]]
    response: Response
    cell: Array
    priors: Mapping[str, Prior]  # of the family's parameters

    def __post_init__(self) -> None:
        self.parameters = {name: float(p.landmark(0.5)) for name, p in self.priors.items()}
        self.sd_limits = [
            np.array([prior.landmark(np.array([1e-4, 0.3, 0.999])) for prior in priors]).clip(1e-9)
            for priors in self.sd_priors
        ]
        self.covariances = [np.diag(limits[:, 1] ** 2) for limits in self.sd_limits]
        self.coefficients = self._start()
        self.effects = [np.zeros((len(g.levels), len(g.terms))) for g in self.groupings]
        self.inner = [
            [j for j in range(k + 1, len(self.groupings)) if nested(self.groupings[j], grouping)]
            for k, grouping in enumerate(self.groupings)
        ]
        self.eta = self.offset
        searches = {
            name: (prior.scipy.logpdf, np.log(prior.landmark(np.array([1e-10, 0.9999]))))
            for name, prior in self.priors.items()
            if not prior.fixed
        }
        with np.errstate(all="ignore"):
            for _ in range(MOST_STEPS):
                before = self._scales()
                moved = self._step()
                leverage = self._update_covariances()
                for name, (log_prior, bounds) in searches.items():
                    cost = partial(self._parameter_cost, name, log_prior, *self._probes(leverage))
                    best = optimize.minimize_scalar(cost, bounds=bounds, options={"xatol": 0.01})
                    self.parameters[name] = float(np.exp(best.x))
                if moved < 0.1 and np.allclose(before, self._scales(), rtol=0.03, atol=0):
                    break
            self._step()

    def contribution(self, k: int) -> Array:
        """What one grouping adds to each row."""
        grouping = self.groupings[k]
        return (self.effects[k][grouping.codes] * grouping.values).sum(axis=1)

    def loadings(self, k: int) -> Array:
        """How the rows inform one grouping, once those nested in it are summed over."""
        inner = self.inner[k]
        smoother = Smoother(
            [self.groupings[j] for j in inner], [self.covariances[j] for j in inner], self.weights
        )
        return smoother.loadings(self.groupings[k].values)

    def variances(self) -> Array:
        """Of the noise, which is 1 here, and of each grouping's terms."""
        return np.concatenate([[1.0], *map(np.diag, self.covariances)])

    def precisions_at(self, times: float) -> Iterator[Array]:
        """The coefficients' precision from the data, with each group variance in turn so raised."""
        for k, covariance in enumerate(self.covariances):
            for added in np.diag((times - 1) * np.diag(covariance)):
                raised = list(self.covariances)
                raised[k] = covariance + np.diag(added)
                smoother = Smoother(self.groupings, raised, self.weights)
                yield smoother.loadings(self.design).T @ self.design

    def own_eta(self, eta: Array) -> Array:
        """Each observation's linear predictor, on the family's own link."""
        return self.response.family.relink(eta, self.response.link)[self.cell]

    def _start(self) -> Array:
        """A flat fit. At the means of a user's priors, the response's mean may overflow."""
        link = self.response.link
        level = LINKS[link].forward(self.response.rough_means().mean())
        for wanted in (level - self.offset, np.full_like(self.offset, level - self.offset.min())):
            coefficients = np.linalg.lstsq(self.design, wanted)[0]
            if link != "inverse" or (self.offset + self.design @ coefficients > 0).all():
                return coefficients
        raise DataError(
            "With link='inverse', these terms do not give every row a positive mean. "
            "Give the formula an intercept that is not fixed, or use link='log'."
        )

    def _scales(self) -> Array:
        sds = [np.sqrt(np.diag(covariance)) for covariance in self.covariances]
        return np.concatenate([list(self.parameters.values()), *sds])

    def _objective(self) -> float:
        """The penalised log likelihood, after bringing `eta` up to date."""
        parts = map(self.contribution, range(len(self.groupings)))
        self.eta = self.offset + self.design @ self.coefficients + sum(parts)
        response, arguments = self.response, self.response.arguments(self.parameters)
        penalty = self.coefficients @ self.penalty @ self.coefficients + sum(
            (effects @ np.linalg.inv(covariance) * effects).sum()
            for effects, covariance in zip(self.effects, self.covariances, strict=True)
        )
        fit = response.family.kernel(response.y, self.own_eta(self.eta), **arguments).sum()
        return float(fit - penalty / 2)

    def _step(self) -> float:
        """A step of Fisher scoring, halved until it helps or is slight. Returns its length."""
        objective, eta = self._objective(), self.eta
        family, arguments = self.response.family, self.response.arguments(self.parameters)
        own, rows = self.own_eta(eta), len(eta)
        nudge = 1e-6 * (np.abs(eta) + 1e-3)
        slope = (self.own_eta(eta + nudge) - self.own_eta(eta - nudge)) / (2 * nudge[self.cell])
        weights = np.bincount(self.cell, slope**2 * family.information(own, **arguments), rows)
        score = slope * family.score(self.response.y, own, **arguments)
        self.weights = weights.clip(1e-12 * weights.mean() + 1e-100)
        self.working = eta - self.offset + np.bincount(self.cell, score, rows) / self.weights

        smoother = Smoother(self.groupings, self.covariances, self.weights)
        self.design_loadings = smoother.loadings(self.design)
        self.precision = self.design_loadings.T @ self.design + self.penalty
        coefficients = np.linalg.solve(self.precision, self.design_loadings.T @ self.working)
        flat = smoother.effects((self.working - self.design @ coefficients)[:, None])
        parts = np.split(flat, np.cumsum([e.size for e in self.effects[::-1]]))[-2::-1]
        old = [self.coefficients, *self.effects]
        new = [coefficients, *parts]
        for share in [*0.5 ** np.arange(30), 0]:
            self.coefficients, *self.effects = (
                a + share * (b.reshape(a.shape) - a) for a, b in zip(old, new, strict=True)
            )
            better = (reached := self._objective()) >= objective
            moved = float(np.abs((self.eta - eta) * np.sqrt(self.weights)).max())
            if better or (np.isfinite(reached) and self.weights @ (self.eta - eta) ** 2 < 1):
                break
        return moved

    def _update_covariances(self) -> Array:
        """One step of EM. Returns the rows' leverages, roughly."""
        weighted = self.weights[:, None] * self.design
        solved = np.linalg.solve(weighted.T @ self.design + self.penalty, weighted.T)
        leverage = (solved.T * self.design).sum(axis=1)
        for k, grouping in enumerate(self.groupings):
            values, prior = grouping.values, np.linalg.inv(self.covariances[k])
            weighted = self.weights[:, None] * values
            alone = np.linalg.inv(totals(grouping, weighted, values).T + prior)
            leverage += np.einsum("ra,rab,rb->r", weighted, alone[grouping.codes], values)
            unknown = np.linalg.inv(totals(grouping, self.loadings(k), values).T + prior)
            effects = self.effects[k]
            # One degree of freedom goes to the population's mean.
            covariance = (effects.T @ effects + unknown.sum(axis=0)) / len(effects)
            covariance += self.covariances[k] / len(effects) / 2
            covariance *= np.equal.outer(grouping.blocks, grouping.blocks)
            sds = np.sqrt(np.diag(covariance))
            change = sds.clip(self.sd_limits[k][:, 0], self.sd_limits[k][:, 2]) / sds
            self.covariances[k] = covariance * np.outer(change, change)
        return leverage.clip(0, 0.95)

    def _probes(self, leverage: Array) -> tuple[Response, Array, float]:
        """Some rows, their eta one posterior SD either way, and the rows that each stands for."""
        stride = -(-len(self.cell) // MOST_ROWS_FOR_PARAMETERS)
        some, eta = self.response.take(slice(None, None, stride)), self.own_eta(self.eta)[::stride]
        information = some.family.information(eta, **some.arguments(self.parameters))
        share = (leverage / np.bincount(self.cell))[self.cell][::stride]
        sd = np.sqrt(share / (information + 1e-100))
        sd = sd if some.family.links[0] == "identity" else sd.clip(0, 1)
        return some, np.array([eta - sd, eta + sd]), stride / 2

    def _parameter_cost(
        self, name: str, log_prior: Callable, some: Response, eta: Array, weight: float, x: float
    ) -> float:
        arguments = some.arguments(self.parameters | {name: np.exp(x)})
        fit = weight * some.family.logp(some.y, eta, **arguments).sum()
        return float(np.nan_to_num(-fit - log_prior(np.exp(x)) - x, nan=1e300))
