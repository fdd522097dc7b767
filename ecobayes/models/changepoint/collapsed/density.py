"""The kernel, bound to a system: a target for NUTS, and exact draws of what it integrates out."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ecobayes.maths import Array
from ecobayes.models.changepoint import shapes
from ecobayes.models.changepoint.collapsed import candidates
from ecobayes.models.changepoint.collapsed.breaks import Candidates
from ecobayes.models.changepoint.collapsed.inputs import MOST_COEFFICIENTS, VALUE, Inputs
from ecobayes.models.changepoint.collapsed.system import ONE, VANISHED, System
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.noise import Noise
from ecobayes.priors import Prior
from ecobayes.sampling import cache, laplace
from ecobayes.sampling.coordinates import inputs, scalars
from ecobayes.sampling.likelihood import Likelihood
from ecobayes.sampling.target import Callback

KERNEL = "ecobayes.models.changepoint.collapsed.kernel"
START = "start"  # the scalar that stands for the break of a shape that has none
SPARE = "spare"

type Values = dict[str, float]


def _compile() -> Any:
    from ecobayes.models.changepoint.collapsed import kernel
    from ecobayes.sampling.native import callbacks

    return [callbacks.portable(kernel.callback, callbacks.LOGP_SIGNATURE)], None


@functools.cache
def _compile_publicly() -> Any:
    """Through numba's public interface alone, so for this process only."""
    import numba

    from ecobayes.models.changepoint.collapsed import kernel

    doubles = numba.types.CPointer(numba.float64)
    signature = numba.int64(numba.uint64, doubles, doubles, doubles, numba.types.voidptr)
    return numba.cfunc(signature)(kernel.callback)


class Density(Callback):
    """Of the Gaussian model; or of the true one, if `exact` is set for another family.

    Call `centre` before use. `every` is empty where the break is sampled.
    """

    def __init__(
        self,
        system: System,
        every: Sequence[Candidates] = (),
        exact: bool = False,
        backend: str = "compiled",
    ) -> None:
        self.system, self.every, self.backend = system, every, backend
        records = system.records
        self.exact = exact and not records.gaussian
        fields: dict[str, Any] = dict.fromkeys(Inputs._fields, 0)
        breaks = records.breaks if system.sampled and records.breaks else (START,)
        fields["early"], fields["late"] = (system.factor(VALUE, breaks[j]) for j in (0, -1))
        if records.site_breaks:
            fields["shift_sd"] = system.factor(VALUE, "changepoint_sd")
            fields["shift_count"] = records.sites
        self._parameters = Noise.of(records).parameters * self.exact
        fields["parameters"] = [system.factor(VALUE, name) for name in self._parameters]
        held = {ONE: Prior("fixed", (1.0,)), START: Prior("fixed", (records.first,))}
        priors = {name: held.get(name) or system.priors[name] for _, name, *_ in system.factors}
        if all(prior.fixed for prior in priors.values()):  # NUTS needs something to move
            priors[SPARE] = Prior("uniform", (0.0, 1.0), (0.0, 1.0))
        self.priors = dict(sorted(priors.items(), key=lambda pair: pair[1].fixed))
        self.free = [name for name, prior in self.priors.items() if not prior.fixed]
        self.fields = fields | self._factors() | self._columns() | candidates.arrange(system, every)
        self.start = np.zeros(len(self.free) + fields["shift_count"] + system.size * self.exact)

    def _factors(self) -> dict[str, Any]:
        system, names = self.system, list(self.priors)
        # The approximation's own normalising constant cancels against the true likelihood.
        counted = np.concatenate(system.counted[self.exact :])
        return {
            "sampled": len(self.free),
            "scalar_count": len(names),
            "factor_count": len(system.factors),
            "factors": [(kind, names.index(name)) for kind, name, *_ in system.factors],
            "factor_numbers": [key[2:] for key in system.factors],
            "log_powers": np.bincount(counted, minlength=len(system.factors)) / 2,
        }

    def _columns(self) -> dict[str, Any]:
        system, records = self.system, self.system.records
        rows = np.repeat(np.unique(system.place, return_index=True)[1], len(system.kinds))
        kinds = np.resize([shapes.KINDS.index(kind) for kind in system.kinds], len(rows))
        rise = records.time if records.rise is None else records.rise
        site = records.site[rows] if records.site_breaks else np.full(len(rows), -1)
        return {
            "column_count": len(rows),
            "columns": np.column_stack([kinds, site]),
            "column_times": np.column_stack([records.time[rows], rise[rows]]),
        }

    def centre(
        self,
        values: Values,
        spreads: Values | None = None,
        quantiles: Mapping[str, Array] | None = None,
        **fields: Any,
    ) -> None:
        """Put the sampler's zero at these values. With their posterior `spreads` on the usual free
        scale, or a break's `quantiles`, its scale is one on which they are about normal."""
        levels = {term.named("sd")[0]: len(term.levels) for term in self.system.terms.values()}
        levels["changepoint_sd"] = self.system.records.sites
        self.rows, values = {}, {SPARE: 0.5} | values
        for name, prior in self.priors.items():
            value = prior.arguments[0] if prior.fixed else values[name]
            if name in levels:
                knee = scalars.knee(prior, value, levels[name]) if spreads else None
                value = value or VANISHED
            spread = (spreads or {}).get(name, 1.0)
            self.rows[name] = scalars.row(prior, value, spread, knee if name in levels else None)
        warps = {name: self.coordinates(name, times) for name, times in (quantiles or {}).items()}
        starts = dict(zip(warps, np.cumsum([0, *map(len, warps.values())]), strict=False))
        self.fields = self.fields | fields | {"scalars": list(self.rows.values())}
        self.fields["warps"] = list(warps.values())
        self.fields["warp_starts"] = [starts.get(name, -1) for name in self.priors]
        if self.exact:
            self._bind_likelihood(
                [self.rows[n][0] if n not in self.free else values[n] for n in self._parameters]
            )
        self.table, self._kept = inputs.table(self.fields, Inputs)
        if self.backend == "compiled":
            cache.load(KERNEL, "", _compile, self.attach)
        else:
            self.attach([_compile_publicly().address], None, False)

    def coordinates(self, name: str, values: Array) -> Array:
        """Where these values of a break lie on the sampler's scale, if that has no warp."""
        prior, row = self.priors[name], self.rows[name]
        inside = values.clip(*(prior.bounds + np.ptp(prior.bounds) * np.array([1e-9, -1e-9])))
        free = np.array([scalars.row(prior, value, 1.0)[inputs.CENTRE] for value in inside])
        return (free - row[inputs.CENTRE]) / row[inputs.SPREAD]

    def _bind_likelihood(self, parameters: Sequence[float]) -> None:
        system, records = self.system, self.system.records
        data = {"response": records.response}
        data |= records.family.distinct(data)
        data |= dict(zip(("after", "until"), records.ends, strict=False))
        data |= {"steps": Noise.of(records).steps * 1.0} if records.autocorrelated else {}
        module, family = "ecobayes.models.changepoint.likelihood", records.spec["family"]
        self._likelihood = Likelihood(module, family, data, self._parameters).compiled(
            [len(records.time)], np.r_[parameters, system.approximation.centre]
        )
        self.fields |= system.for_likelihood() | {
            "likelihood": self._likelihood.logp_address,
            "likelihood_table": self._likelihood.table.ctypes.data,
            "parameter_count": len(parameters),
        }

    def climb(self, values: Values, steps: int = 40) -> tuple[Values, Values]:
        """From these values to the peak: the values there, and their spreads."""
        self.centre(values)
        top, _ = laplace.peak(self, self.start, steps=steps)
        precision = np.diag(laplace.curvature(self, top, len(top))) if len(top) else top
        found = self.evaluate(top[None])[1][0, : len(top)]
        spreads = np.nan_to_num(precision).clip(1, 1e12) ** -0.5
        return values | dict(zip(self.free, found, strict=True)), dict(
            zip(self.free, spreads, strict=True)
        )

    def evaluate(
        self, points: Array, random: Array | None = None
    ) -> tuple[Array, Array, Array, Array]:
        """By point: the log density; the scalars and shifts; the candidates' log evidence; and
        a draw for each of its (point, draw, value) `random` numbers."""
        size, scalar_count = self.system.size + MOST_COEFFICIENTS + 1, len(self.priors)
        random = np.empty((len(points), 0, size)) if random is None else random
        flat = random.reshape(len(points), -1)
        given = np.hstack([points, flat, np.full((len(points), 1), np.inf)])
        ends = np.cumsum(
            [1, scalar_count + self.fields["shift_count"], len(self.fields["log_priors"])]
        )
        out = np.zeros((len(points), ends[-1] + flat.shape[1]))
        source, target, table = given.ctypes.data, out.ctypes.data, self.table.ctypes.data
        for i in range(len(points)):
            at = target + i * out.strides[0]
            if self._call(0, source + i * given.strides[0], at + 8, at, table):
                out[i, 0], out[i, ends[1] : ends[2]] = -np.inf, 0
        logp, values, logs, drawn = np.split(out, ends, axis=1)
        return logp[:, 0], values, logs, drawn.reshape(random.shape)

    def random(self, rng: np.random.Generator, points: int, draws: int) -> Array:
        """For `evaluate`. Draws come in mirrored pairs, if there are several at a point."""
        size = self.system.size + MOST_COEFFICIENTS + 1
        random = rng.standard_normal((points, -(-draws // 2), size))
        random[..., -1] = rng.random(random.shape[:2])
        if draws > 1:
            random = np.hstack([random, random * np.r_[-np.ones(size - 1), 1]])
        return random

    def draws(
        self, points: Array, random: Array, rng: np.random.Generator
    ) -> dict[str, dict[str, Array]]:
        """The model's variables, for each shape that was drawn."""
        _, values, _, drawn = self.evaluate(points, random)
        values, drawn = (
            np.repeat(values, random.shape[1], axis=0),
            drawn.reshape(-1, drawn.shape[2]),
        )
        if not self.every:
            return {self.system.records.shape: self._named(values, drawn, None, rng)}
        found = {}
        for each in self.every:
            chosen = (drawn[:, -1] >= 0) & (drawn[:, -1] < len(each.mass))
            if chosen.any():
                part = slice(None) if chosen.all() else chosen
                found[each.shape] = self._named(values[part], drawn[part], each, rng)
            drawn[:, -1] -= len(each.mass)
        return found

    def some(self, points: Array, each: int, rng: np.random.Generator) -> list[Draws]:
        """So many draws at each point, gathered by shape."""
        drawn, records = (
            self.draws(points, self.random(rng, len(points), each), rng),
            self.system.records,
        )
        return [
            Draws(records if s == records.shape else records.plain(s), v) for s, v in drawn.items()
        ]

    def results(self, points: Array, rng: np.random.Generator | None = None) -> dict[str, Array]:
        rng = rng or np.random.default_rng(0)
        random, first = self.random(rng, len(points), 1), self.start.size - self.system.size
        if self.exact:
            points, random[:, 0, : self.system.size] = points[:, :first], points[:, first:]
        return self.draws(points, random, rng)[self.system.records.shape]

    def _named(
        self, values: Array, drawn: Array, each: Candidates | None, rng: np.random.Generator
    ) -> dict[str, Array]:
        system, size = self.system, self.system.size
        records = system.records
        named = dict(zip(self.priors, values.T, strict=False))
        named |= {
            n: drawn.take(system.rank[columns], axis=1) for n, columns in system.columns.items()
        }
        coefficients, priors = named.pop("coefficients").T, each.priors if each else system.priors
        named |= dict(
            zip(
                system.names, coefficients[: len(system.means)] + system.means[:, None], strict=True
            )
        )
        if each is None:
            named |= dict(zip(system.trend_names[::-1], coefficients[::-1], strict=False))
            breaks = [named[name] for name in records.breaks]
        else:
            if each.shape != records.shape:
                records = records.plain(each.shape)
            names = [*records.coefficients, *records.slope_names * records.covariates_follow]
            named |= dict(zip(names, drawn[:, size:].T, strict=False))
            which = drawn[:, -1].astype(int)
            times, widths = each.times[which].T, each.widths[which].T
            if system.carrier:
                columns = shapes.basis(each.shape, records.times, times[..., None], records.first)
                for name, column in zip(names, columns, strict=True):
                    named[system.carrier] -= named[name][:, None] * column
            breaks = list(times + widths * (rng.random(times.shape) - 0.5))
        breaks, step = shapes.in_order(breaks), named.get("step", np.zeros(1))
        named |= {n: np.full(len(drawn), p.arguments[0]) for n, p in priors.items() if p.fixed}
        named |= {
            name: records.dated(time, step)
            for name, time in zip(records.breaks, breaks, strict=True)
        }
        if records.shape == "step":
            named["step_time"] = breaks[0]
        if records.site_breaks:
            named["site_shift"] = values[:, len(self.priors) :]
            named["site_changepoint"] = records.dated(
                breaks[0][:, None] + named["site_shift"], step[:, None]
            )
        return named
