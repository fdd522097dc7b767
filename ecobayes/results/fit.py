"""A fitted model: an ArviZ DataTree that also knows its model."""

import functools
import html
import inspect
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.messages import Note, choose, count, listing, whole_number
from ecobayes.names import SAMPLE
from ecobayes.results import predictive, printing, storage, summaries
from ecobayes.results.encoding import printable
from ecobayes.results.sensitivity import prior_sensitivity
from ecobayes.results.storage import RECIPE
from ecobayes.sampling import diagnostics
from ecobayes.tables.columns import as_frame, as_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each kind of model, by the name that its fits hold. Models know fits, and fits only this table.
KINDS: dict[str, Any] = {}


class Fit(xr.DataTree):
    """A fitted model. Print it for the findings; pass it to ArviZ as it is.

    >>> fit = ecobayes.changepoint(ecobayes.datasets.flowering()).fit()
    >>> print(fit)
    >>> arviz.summary(fit)

    It keeps no Python state: its recipe is one JSON attribute, and its data a group.
    """

    __slots__ = ()

    @property
    def recipe(self) -> dict[str, Any]:
        """The model's options and priors, the sampler's settings, and library versions.

        >>> fit.recipe["sampling"]["seed"]
        """
        if RECIPE not in self.attrs:
            raise ValueError("This is one group of a fit. Call the method on the whole fit.")
        return json.loads(self.attrs[RECIPE])

    @property
    def model(self) -> Any:
        """The unfitted model, to print or to fit again.

        >>> print(fit.model)
        """
        recipe = self.recipe
        data = self.children["constant_data"].to_dataset()
        return KINDS[recipe["model"]].from_recipe(recipe, data)

    @property
    def convergence(self) -> list[Note]:
        """The sampling checks, made again if the fit has since been thinned or cut.

        >>> all(note.ok for note in fit.convergence)
        """
        recipe, posterior = self.recipe, self.children["posterior"].to_dataset()
        sizes = [posterior.sizes.get(dim) for dim in SAMPLE]
        if sizes == [recipe["sampling"]["chains"], recipe["sampling"]["draws"]]:
            return [Note(**note) for note in recipe["convergence"]]
        groups = {name: group.to_dataset() for name, group in self._by_chain().children.items()}
        effects = groups.get("group_effects", xr.Dataset())
        return diagnostics.convergence(groups["posterior"], effects, groups["sample_stats"])

    def summary(self, table: str | None = None, prob: float = 0.95, **options: Any) -> pd.DataFrame:
        """The parameters, or one of the model's named tables, with equal-tailed intervals.

        >>> fit.summary()
        >>> fit.summary("sites", prob=0.9)
        """
        make = _named("table", table, self.model.tables(), options, given=2)
        return make(self._by_chain(), _probability(prob), **options)

    def plot(self, figure: str | None = None, **options: Any) -> "Figure":
        """The model's main figure, or one of its named figures.

        >>> fit.plot("sites").savefig("sites.png")
        """
        make = _named("figure", figure, self.model.plots(), options, given=1)
        return make(self._by_chain(), **options)

    def predict(
        self,
        data: Any = None,
        *,
        prob: float = 0.95,
        noise: bool = False,
        seed: int | None = None,
        **options: Any,
    ) -> Any:
        """The expected response for each row given, in order; by default for the fitted rows.

        `noise=True` adds observation noise. Without `seed`, a fit always predicts the same.
        Regression and rates also take `groups="average"` or `"typical"`, `scale="link"`, and
        `draws=True`, which gives an array with a row for each draw and a column for each row.

        >>> fit.predict(pandas.DataFrame({"year": [2000, 2020]}))
        """
        model = self.model
        predict = _named("method", None, {"predict": model.predict}, options, given=5)
        given, missing = None if data is None else as_frame(data), model.spec.get("missing")
        table = None if given is None else as_table(given, missing=missing, keep_rows=True)
        fit, rng = self._by_chain(), self.rng(seed)
        result = predict(fit, table, _probability(prob), bool(noise), rng, **options)
        return result if given is None or options.get("draws") else result.set_axis(given.index)

    def residuals(self, *, seed: int | None = None) -> pd.DataFrame:
        """`fitted`, `residual` and `quantile` for each fitted row.

        The quantile is the observation's place among simulations of it. If the model is right,
        quantiles are uniform between 0 and 1, whatever the family.

        >>> fit.residuals().sort_values("quantile")
        """
        return self.model.residuals(self._by_chain(), self.rng(seed))

    def check(self, *, sensitivity: bool = False) -> pd.DataFrame:
        """Each check of the sampler, the data and the model: `check`, `ok`, `detail`.

        `sensitivity=True` adds whether the results depend on the priors.

        >>> fit.check().query("not ok")
        """
        model, fit = self.model, self._by_chain()
        notes = [*self.convergence, *model.notes, *self._conflicts(), *model.checks(fit)]
        if sensitivity:
            notes.append(prior_sensitivity(fit.children["posterior"].dataset, model.log_prior(fit)))
        return pd.DataFrame([asdict(note) for note in notes])

    def draws(self) -> pd.DataFrame:
        """The posterior, a row for each draw, as R's `posterior::as_draws_df` takes it.

        >>> fit.draws()["slope"].quantile(0.1)
        """
        return summaries.wide(self._by_chain())

    def report(self, path: str | os.PathLike[str], *, locations: bool = False) -> None:
        """Write one self-contained HTML page. Animals' locations are left out unless asked for.

        >>> fit.report("bloom.html")
        """
        from ecobayes.results.report import write

        write(self._by_chain(), path, bool(locations))

    def with_predictive(self, *, seed: int | None = None) -> Fit:
        """A copy with the log-likelihood, prior and predictive groups that ArviZ needs.

        >>> arviz.loo(fit.with_predictive())
        """
        model, fit, rng = self.model, self._by_chain(), self.rng(seed)
        added = model.predictive(fit, rng) | {"log_prior": model.log_prior(fit)}
        if "prior" not in added:  # a model may reshape its own prior draws
            added |= predictive.from_prior(model.to_pymc(), fit["posterior"].data_vars, rng)
        return Fit.from_dict(fit.to_dict() | {f"/{k}": numbered(v) for k, v in added.items()})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one netCDF file. An interrupted save leaves an older file whole.

        >>> fit.save("bloom.nc")
        """
        storage.save(self, path)

    def rng(self, seed: int | None = None) -> np.random.Generator:
        """Random numbers that depend only on `seed`, or else on the fit's own seed."""
        chosen = self.recipe["sampling"]["seed"] if seed is None else whole_number("seed", seed, 0)
        return np.random.default_rng([chosen, 1])

    def __repr__(self) -> str:  # type: ignore[override]
        return printable(self._by_chain()._text() if self._whole() else super().__repr__())

    def __str__(self) -> str:
        return repr(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>" if self._whole() else super()._repr_html_()

    def _text(self) -> str:
        model, sizes = self.model, self["sample_stats"].sizes
        if failed := diagnostics.problems(self.convergence, self.recipe["sampling"]["draws"]):
            trust = printing.section("NOT CONVERGED: do not report these numbers.", failed)
        else:
            sample = f"{count(sizes['chain'], 'chain')} of {sizes['draw']:,} draws"
            trust = [f"Converged: {sample} passed every sampling check."]
        notes = (*self._conflicts(), *model.notes, *model.checks(self))
        doubts = [note for note in notes if not note.ok]
        return "\n\n".join([
            *printing.wrap([model.title()]),
            *(trust if failed else []),
            *printing.wrap(model.findings(self)),
            *printing.section("Data", (note.detail for note in model.notes if note.ok)),
            *printing.section("Take care", (note.detail for note in doubts)),
            *([] if failed else trust),
        ])  # fmt: skip

    def _conflicts(self) -> list[Note]:
        """The user's priors that were found to overrule the data."""
        return [Note(**note) for note in self.recipe.get("conflicts", [])]

    def _by_chain(self) -> Fit:
        """With a chain and a draw dimension, which `sel(chain=0)` takes away."""
        if all(dim in self["posterior"].dims for dim in SAMPLE):
            return self
        groups = {path: group.copy() for path, group in self.to_dict().items()}
        for path, group in groups.items():
            if lost := [dim for dim in SAMPLE if dim in group.coords and dim not in group.dims]:
                groups[path] = group.expand_dims(lost).transpose(*SAMPLE, ...)
        return Fit.from_dict(groups)

    def _whole(self) -> bool:
        if RECIPE not in self.attrs:
            return False
        return all(name in self.children for name in self.recipe["groups"])


def _named[T](
    argument: str,
    name: str | None,
    choices: Mapping[str, Callable[..., T]],
    options: Mapping[str, Any],
    given: int,
) -> Callable[..., T]:
    """The chosen function, if it takes these options after its `given` arguments."""
    name = next(iter(choices)) if name is None else choose(argument, name, choices)
    valid = list(inspect.signature(choices[name]).parameters)[given:]
    if unknown := [option for option in options if option not in valid]:
        raise TypeError(
            f"The {argument} {name!r} has no option {listing(unknown)}. "
            f"It takes {listing(valid, 40) or 'none'}."
        )
    return choices[name]


def _probability(prob: float) -> float:
    if not 0 < prob < 1:
        raise ValueError(f"prob={prob!r} must be between 0 and 1, such as 0.95.")
    return float(prob)


def numbered(group: xr.Dataset) -> xr.Dataset:
    """ArviZ wants chains and draws to have coordinates."""
    sample = {dim: np.arange(group.sizes[dim]) for dim in ("chain", "draw") if dim in group.dims}
    return group.assign_coords({k: v for k, v in sample.items() if k not in group.coords})


@functools.cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in ("ecobayes", "pymc", "nutpie", "arviz")}


def assemble(
    model: Any,
    groups: Mapping[str, xr.Dataset],
    convergence: Sequence[Note],
    sampling: Mapping[str, Any],
) -> Fit:
    kept = {name: numbered(group) for name, group in groups.items() if group.data_vars}
    kept["constant_data"] = model.data
    recipe = {"format": storage.FORMAT, "versions": _versions(), "sampling": sampling}
    recipe |= {"groups": list(kept), "convergence": [asdict(note) for note in convergence]}
    root = xr.Dataset(attrs={RECIPE: json.dumps(recipe | model.recipe())})
    return Fit.from_dict({"/": root} | kept)


def load(source: str | os.PathLike[str] | xr.DataTree) -> Fit:
    """Open a saved fit, or make a Fit again from its plain DataTree.

    >>> fit = ecobayes.load("bloom.nc")
    """
    return Fit.from_dict(storage.read(source, KINDS).to_dict())
