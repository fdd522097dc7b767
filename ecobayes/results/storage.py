"""Fits on disk: one netCDF file, which holds no code."""

import json
import os
from collections.abc import Collection
from pathlib import Path

import xarray as xr

from ecobayes.files import replacing
from ecobayes.messages import DataError

FORMAT = 2
RECIPE = "ecobayes"


def save(tree: xr.DataTree, path: str | os.PathLike[str]) -> None:
    # Checksums turn a damaged value into an error.
    encoding = {
        node.path: {
            name: {"fletcher32": True}
            for name, variable in node.data_vars.items()
            if variable.dtype.kind in "fiub" and variable.size and variable.ndim
        }
        for node in tree.subtree
    }
    # Built in memory, because HDF5 can crash the process when a disk fills under it.
    content = tree.to_netcdf(engine="h5netcdf", encoding=encoding)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def read(source: str | os.PathLike[str] | xr.DataTree, kinds: Collection[str]) -> xr.DataTree:
    name = "The tree" if isinstance(source, xr.DataTree) else repr(str(source))
    damaged = f"{name} is damaged, or is not a fit saved by ecobayes"
    try:
        if isinstance(source, xr.DataTree):
            tree = source
        else:
            tree = xr.load_datatree(Path(source).expanduser().resolve(), engine="h5netcdf")
        recipe = json.loads(tree.attrs[RECIPE])
        newer = recipe["format"] > FORMAT or recipe["model"] not in kinds
        missing = [] if newer else [name for name in recipe["groups"] if name not in tree.children]
    except FileNotFoundError, PermissionError, MemoryError:
        raise
    except Exception as error:  # HDF5 reports damage under many types
        raise DataError(f"{damaged} ({type(error).__name__}: {error}).") from error
    if newer:
        raise DataError(
            f"{name} was saved by a newer ecobayes (format {recipe['format']}; this one reads up "
            f"to {FORMAT}). Upgrade ecobayes to open it."
        )
    if missing:
        raise DataError(f"{damaged}: it has no group {missing[0]!r}.")
    return tree
