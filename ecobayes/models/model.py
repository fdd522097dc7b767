"""The unfitted model that every builder returns, and what each kind of model must supply."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.maths import Array
from ecobayes.messages import Note, choose, warn, whole_number
from ecobayes.names import stored
from ecobayes.priors import Prior
from ecobayes.results import printing, sensitivity
from ecobayes.results.encoding import printable
from ecobayes.results.fit import KINDS, Fit, assemble
from ecobayes.results.held_out import HeldOut
from ecobayes.results.storage import RECIPE
from ecobayes.results.summaries import pooled
from ecobayes.sampling import diagnostics, plain
from ecobayes.sampling.effort import Effort, room
from ecobayes.sampling.memory import reuse_freed_memory, uncollected
from ecobayes.sampling.progress import showing
from ecobayes.sampling.target import CompileError, Target
from ecobayes.sampling.threads import single_threaded

if TYPE_CHECKING:
    import pymc as pm

BACKENDS = ("compiled", "pymc")


@dataclass(frozen=True, eq=False, repr=False)
class Model(ABC):
    """An unfitted model. Print it to see the columns, equations and priors that it will use.

    >>> model = ecobayes.changepoint(ecobayes.datasets.flowering())
    >>> print(model)
    >>> fit = model.fit(seed=1)

    Its four fields are all its state, and all that a fit saves of it. `data` holds plain numeric
    arrays; `spec` holds options, column names and labels, as JSON values.
    """

    data: xr.Dataset
    spec: Mapping[str, Any]
    priors: Mapping[str, Prior]
    notes: tuple[Note, ...]

    kind: ClassVar[str]
    method: ClassVar[str]  # a sentence for a methods section
    # What shows where animals were, which a report leaves out unless asked.
    sensitive_tables: ClassVar[tuple[str, ...]] = ()
    sensitive_plots: ClassVar[tuple[str, ...]] = ()
    needs_options: ClassVar[tuple[str, ...]] = ()  # tables that cannot be made without them

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            cls.kind, KINDS[kind] = kind, cls

    @abstractmethod
    def title(self) -> str:
        """One line: what is modelled, and from how much data."""

    @abstractmethod
    def columns(self) -> Mapping[str, str]:
        """The column taken for each argument."""

    @abstractmethod
    def equations(self) -> list[str]: ...

    @abstractmethod
    def declare(self) -> None:
        """Add the textbook model, from `graph.py`, to the PyMC model in context."""

    def start(self) -> Mapping[str, Any]:
        """Where PyMC starts the free variables whose priors alone would start them badly."""
        return {}

    @abstractmethod
    def target(self) -> Target:
        """A faster way to the same posterior."""

    def named(self, results: dict[str, Array]) -> dict[str, Array]:
        """The target's results, by chain and draw, under the PyMC model's names."""
        return results

    @abstractmethod
    def effects(self) -> int:
        """About how many values one draw holds, so that too many are refused before any work."""

    def effort(self) -> Effort:
        """The sampler's first attempt."""
        return Effort()

    def exact(self, shape: tuple[int, int], rng: np.random.Generator) -> xr.Dataset | None:
        """The posterior by chain and draw, if it can be drawn without a sampler."""
        return None

    @abstractmethod
    def groups(self, draws: dict[str, Array]) -> dict[str, xr.Dataset]:
        """The fit's groups, from the PyMC model's variables by chain and draw.

        `posterior` holds what `summary()` shows and `group_effects` the other draws, which keeps
        ArviZ's tables and plots readable. Both are checked for convergence.
        """

    def conclusions(
        self, groups: Mapping[str, xr.Dataset], rng: np.random.Generator, backend: str
    ) -> dict[str, xr.Dataset]:
        """Further groups, worked out once sampling is over."""
        return {}

    @abstractmethod
    def findings(self, fit: Fit) -> list[str]:
        """What the fit found, as paragraphs in plain words."""

    def checks(self, fit: Fit) -> list[Note]:
        """How well the model suits the data. Every print calls this, so keep it quick."""
        return []

    @abstractmethod
    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        """Functions of (fit, prob, **options). The first is the default."""

    @abstractmethod
    def plots(self) -> Mapping[str, Callable[..., Any]]:
        """Functions of (fit, **options) that return a Figure. The first is the default."""

    @abstractmethod
    def predict(
        self,
        fit: Fit,
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
    ) -> pd.DataFrame:
        """One row for each row of `table`, or of the model's own data."""

    def residuals(self, fit: Fit, rng: np.random.Generator) -> pd.DataFrame:
        """`fitted`, `residual` and `quantile` for each row of the model's own data."""
        raise ValueError(f"A {self.kind} fit has no residuals. See check() and with_predictive().")

    @abstractmethod
    def predictive(self, fit: Fit, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        """observed_data, log_likelihood and posterior_predictive."""

    def held_out(self, fit: Fit, rng: np.random.Generator) -> HeldOut:
        groups = self.predictive(fit, rng)
        (logs,) = groups["log_likelihood"].values()
        observed, replicated = (
            groups[name].to_dataarray().values for name in ("observed_data", "posterior_predictive")
        )
        scores, whole = logs.values, not (replicated % 1 > 0).any()
        return HeldOut("rows", observed, scores, scores, probability=whole)

    def where_priors_hold(self, fit: Fit) -> dict[str, Array]:
        """Draws, chains end to end, of any parameter whose prior is not on it as it is reported."""
        return {}

    def log_prior(self, fit: Fit) -> xr.Dataset:
        """At each draw, for the parameters that have a prior."""
        posterior, moved = fit.children["posterior"].to_dataset(), self.where_priors_hold(fit)
        logs = {}
        for name, prior in self.priors.items():
            if stored(name) in posterior and not prior.fixed:
                draws = posterior[stored(name)]
                values = moved.get(name, draws.values).reshape(draws.shape)
                logs[stored(name)] = draws.copy(data=prior.scipy.logpdf(values))
        return xr.Dataset(logs)

    def to_pymc(self) -> "pm.Model":
        """The model as a textbook states it, in PyMC, to sample yourself or to extend.

        >>> with model.to_pymc():
        ...     trace = pm.sample()
        """
        import pymc as pm
        import pytensor

        with pytensor.config.change_flags(floatX="float64"), pm.Model(model=None) as model:
            self.declare()
        return model

    def fit(
        self,
        *,
        draws: int | None = None,
        tune: int | None = None,
        chains: int = 4,
        cores: int | None = None,
        seed: int | None = None,
        progress: bool | None = None,
        backend: str = "compiled",
    ) -> Fit:
        """Sample the posterior, check it, and try up to twice more if it falls short.

        `draws` and `tune` are for each chain, and are kept as given. One `seed` gives the same
        draws on any number of `cores`. `progress` defaults to on in terminals and notebooks.
        `backend="pymc"` samples `to_pymc()` with `pm.sample`, which is slower.

        >>> fit = model.fit(seed=1)
        """
        fit = self.sample(
            draws=draws,
            tune=tune,
            chains=chains,
            cores=cores,
            seed=seed,
            progress=progress,
            backend=backend,
        )
        if failed := diagnostics.problems(fit.convergence, fit["sample_stats"].sizes["draw"]):
            warn(f"The fit did not converge. {' '.join(failed)}")
        return fit

    def sample(
        self,
        *,
        chains: int,
        cores: int | None,
        seed: int | None,
        progress: bool | None,
        draws: int | None = None,
        tune: int | None = None,
        backend: str = "compiled",
    ) -> Fit:
        """`fit`, without its warning."""
        chains = whole_number("chains", chains, 1)
        cores = min(
            chains, whole_number("cores", os.cpu_count() or 1 if cores is None else cores, 1)
        )
        if seed is None:
            seed = int(np.random.default_rng().integers(2**31))
        asked = {
            name: whole_number(name, value, least)
            for name, value, least in (("draws", draws, 8), ("tune", tune, 1))
            if value is not None
        }
        run = partial(self._run, whole_number("seed", seed, 0), chains, cores, asked, progress)
        try:
            return self._with_priors_checked(run(choose("backend", backend, BACKENDS)), cores)
        except CompileError as error:
            warn(f"{error} Sampling with backend='pymc' instead: the same model, more slowly.")
            return self._with_priors_checked(run("pymc"), cores)

    def _with_priors_checked(self, fit: Fit, cores: int) -> Fit:
        """The fit, with a note of any prior of the user's that overrules the data."""
        sampling = fit.recipe["sampling"]

        def draws(fit: Fit) -> dict[str, Array]:
            named = [name for name in self.priors if stored(name) in fit["posterior"].data_vars]
            return {name: pooled(fit, name) for name in named} | self.where_priors_hold(fit)

        def refit(priors: dict[str, Prior]) -> dict[str, Array]:
            short, backend = {"draws": 300, "tune": 300}, sampling.get("backend", BACKENDS[0])
            other = replace(self, priors=priors)
            return draws(other._run(sampling["seed"], 2, min(2, cores), short, False, backend))

        if any(prior.user for prior in self.priors.values()):
            notes = sensitivity.against_data(self.priors, draws(fit), refit)
            fit.attrs[RECIPE] = json.dumps(fit.recipe | {"conflicts": list(map(asdict, notes))})
        return fit

    def _run(
        self,
        seed: int,
        chains: int,
        cores: int,
        asked: Mapping[str, Any],
        progress: bool | None,
        backend: str,
    ) -> Fit:
        rng = np.random.default_rng(seed)
        effort = replace(self.effort() if backend == "compiled" else plain.EFFORT, **asked)
        longest, draws = room(effort, chains, self.effects()), effort.draws
        if (posterior := self.exact((chains, draws), rng)) is not None:
            never = {"diverging": (("chain", "draw"), np.zeros((chains, draws), bool))}
            groups = {"posterior": posterior, "sample_stats": xr.Dataset(never)}
            notes = [Note("exact", True, "The draws are independent, and needed no sampler.")]
            return assemble(self, groups, notes, {"seed": seed, "chains": chains, "draws": draws})
        with uncollected():
            import arviz_stats  # noqa: F401  (every fit is checked with it)
        reuse_freed_memory()
        with single_threaded(), showing(progress) as progress:
            if backend == "compiled":
                sample, named = self._nuts(), self.named
            else:
                sample, named = partial(plain.sample, self.to_pymc(), self.start()), dict  # type: ignore[assignment]
            for retries_left in (2, 1, 0):
                results, statistics = sample(
                    effort, chains=chains, cores=cores, rng=rng, progress=progress
                )
                groups = self.groups(named(results)) | {"sample_stats": statistics}
                effects = groups.get("group_effects", xr.Dataset())
                notes = diagnostics.convergence(groups["posterior"], effects, statistics)
                harder = replace(effort.harder(notes), **asked)
                if harder == effort or not retries_left or harder.length > longest:
                    break
                effort = harder
            groups |= self.conclusions(groups, rng, backend)
        settings = {"seed": seed, "chains": chains, "backend": backend, **asdict(effort)}
        return assemble(self, groups, notes, settings)

    def _nuts(self) -> Callable[..., tuple[dict[str, Array], xr.Dataset]]:
        with uncollected():
            from ecobayes.sampling.native import nuts
        return partial(nuts.sample, self.target())

    def recipe(self) -> dict[str, Any]:
        """Everything but the data, as JSON values."""
        return {
            "model": self.kind,
            "spec": self.spec,
            "priors": {name: asdict(prior) for name, prior in self.priors.items()},
            "notes": [asdict(note) for note in self.notes],
        }

    @classmethod
    def from_recipe(cls, recipe: Mapping[str, Any], data: xr.Dataset) -> Self:
        priors = {name: Prior.from_saved(saved) for name, saved in recipe["priors"].items()}
        return cls(data, recipe["spec"], priors, tuple(Note(**note) for note in recipe["notes"]))

    def __getstate__(self) -> dict[str, Any]:
        # What a model has cached may hold compiled code, which cannot be pickled.
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return printable("\n\n".join([
            *printing.wrap([self.title()]),
            *printing.section("Columns", (f"{k}: {v}" for k, v in self.columns().items()), "  "),
            *printing.section("Data", (note.detail for note in self.notes)),
            *printing.section("Model", self.equations(), "  "),
            *printing.section("Priors", printing.priors(self.priors), "  "),
            "Not fitted yet: call .fit().",
        ]))  # fmt: skip
