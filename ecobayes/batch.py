"""Fit many models, and stack their tables."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from ecobayes.messages import DataError, count, listing, warn, whole_number
from ecobayes.models.model import Model
from ecobayes.results.fit import Fit, load

OUR_COLUMNS = ("name", "converged", "error", "file")


def fit_many(
    models: Mapping[Any, Any] | Iterable[Any],
    *,
    builder: Callable[[Any], Model] | None = None,
    table: str | None = None,
    prob: float = 0.95,
    folder: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    seed: int | None = None,
) -> pd.DataFrame:
    """Fit each model, and stack their `summary(table, prob)` with `name`, `converged`, `error`.

    models: unfitted models by name, or in a list. With `builder`, they are tables (a `groupby`
        will do), and each is passed to it. One that fails gets a row with its `error`.
    folder: each fit is saved there as it finishes, and a later call reuses those whose data and
        options have not changed. The `file` column says where.
    executor: any `concurrent.futures` executor, such as a Dask client's `get_executor()`.

    >>> sites = ecobayes.datasets.flowering().groupby("site")
    >>> ecobayes.fit_many(sites, builder=ecobayes.changepoint, table="shapes")
    """
    items = _by_name(models)
    options = {"draws": draws, "tune": tune, "chains": chains}
    options = {k: whole_number(k, value, 1) for k, value in options.items() if value is not None}
    if folder is not None:
        Path(folder).expanduser().mkdir(parents=True, exist_ok=True)
    cores = None if executor is None else 1  # an executor has its own plans for the cores
    tables: dict[Any, pd.DataFrame] = {}
    jobs: dict[Any, Callable[[], Fit]] = {}
    paths: dict[Any, Path] = {}

    @contextlib.contextmanager
    def isolated(name: Any) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            failure = {"converged": False, "error": f"{type(error).__name__}: {error}"}
            tables[name] = pd.DataFrame([failure])

    def record(name: Any, fit: Fit) -> None:
        extra = {"converged": all(note.ok for note in fit.convergence), "error": ""}
        file = {"file": str(paths[name])} if paths else {}
        tables[name] = _made_way(fit.summary(table, prob)).assign(**extra, **file)

    for name, item in items.items():
        with isolated(name):
            model = builder(item) if builder else item
            if not isinstance(model, Model):
                raise TypeError("This is not an unfitted model. To pass tables, give builder=.")
            settings: dict[str, Any] = options | {"seed": _named_seed(seed, name)}
            if folder is not None:
                paths[name] = Path(folder).expanduser() / _file_name(name, model, settings)
                # A missing or damaged file is simply fitted again.
                with contextlib.suppress(FileNotFoundError, DataError):
                    record(name, load(paths[name]))
            if name not in tables:
                jobs[name] = partial(model.sample, **settings, cores=cores, progress=False)
    for name, result in _finished(jobs, executor):
        with isolated(name):
            fit = result()
            if paths:
                fit.save(paths[name])
            record(name, fit)
    return _stacked({name: tables[name] for name in items})


def _by_name(models: Mapping[Any, Any] | Iterable[Any]) -> dict[Any, Any]:
    if isinstance(models, DataFrameGroupBy):
        if unnamed := len(models.obj) - int(models.size().sum()):
            raise DataError(f"{count(unnamed, 'row')} have no group. Label them or leave them out.")
        models = dict(iter(models))
    if isinstance(models, pd.DataFrame | Model):
        raise TypeError("Pass several models, or table.groupby(column) together with builder=.")
    items = dict(models) if isinstance(models, Mapping) else dict(enumerate(models))
    if not items:
        raise ValueError("There are no models to fit.")
    return items


def _label(name: Any) -> Any:
    return ", ".join(map(str, name)) if isinstance(name, tuple) else name


def _named_seed(seed: int | None, name: Any) -> int | None:
    """A model's draws do not depend on which others are fitted with it."""
    if seed is None:
        return None
    entropy = [whole_number("seed", seed, 0), *str(_label(name)).encode()]
    return int(np.random.default_rng(entropy).integers(2**31))


def _file_name(name: Any, model: Model, options: Mapping[str, Any]) -> str:
    recipe = [str(_label(name)), model.recipe(), options, version("ecobayes")]
    digest = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode())
    for key, variable in sorted(model.data.variables.items()):
        digest.update(repr((key, variable.shape)).encode() + variable.values.tobytes())
    readable = re.sub(r"[^\w-]+", "_", str(_label(name)))[:40]
    return f"{readable}-{digest.hexdigest()[:20]}.nc"


def _finished(
    jobs: Mapping[Any, Callable[[], Fit]], executor: Executor | None
) -> Iterator[tuple[Any, Callable[[], Fit]]]:
    """Each name, with a call that gives its fit or raises its error."""
    if executor is None:
        yield from jobs.items()
        return
    names = {executor.submit(job): name for name, job in jobs.items()}
    try:
        for future in as_completed(names):
            yield names.pop(future), future.result
    finally:
        for future in names:
            future.cancel()


def _made_way(table: pd.DataFrame) -> pd.DataFrame:
    """A user's column that has one of our names gains an underscore: `name_`."""
    for ours in table.columns.intersection(list(OUR_COLUMNS)):
        free = ours
        while free in table:
            free += "_"
        table = table.rename(columns={ours: free})
    return table


def _stacked(tables: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
    stacked = pd.concat(tables.values(), ignore_index=True)
    stacked.insert(0, "name", [_label(name) for name, part in tables.items() for _ in part.index])
    last = [column for column in OUR_COLUMNS[1:] if column in stacked]
    if poor := stacked.loc[~stacked["converged"], "name"].unique().tolist():
        warn(
            f"{len(poor)} of {count(len(tables), 'fit')} failed or did not converge: "
            f"{listing(poor)}. See the columns 'converged' and 'error'."
        )
    return stacked[[column for column in stacked if column not in last] + last]
