"""Example tables: shipped with the package, or downloaded once."""

import os
from pathlib import Path

import pandas as pd

from ecobayes.files import cache_folder

PACKAGE = Path(__file__).parents[1]


def shipped(name: str) -> pd.DataFrame:
    """A table from `data/`, which is inside the package in a wheel and beside it in a clone."""
    folder = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent / "data"
    return pd.read_csv(folder / name)


def download(address: str, sha256: str) -> Path:
    """The file at `address`: from the folder ECOBAYES_DATA, the cache, or the network."""
    import pooch

    name = address.rpartition("/")[2]
    folder = os.environ.get("ECOBAYES_DATA")
    if folder and (local := Path(folder).expanduser() / name).is_file():
        if pooch.file_hash(str(local)) != sha256:
            raise OSError(f"{local} is not the published file. Replace it with {address}.")
        return local
    cache = cache_folder() / "data"
    try:
        fetch = pooch.HTTPDownloader(timeout=30)
        return Path(pooch.retrieve(address, f"sha256:{sha256}", name, cache, downloader=fetch))
    except (OSError, ValueError) as error:
        raise OSError(
            f"Could not download {name} ({type(error).__name__}). Fetch {address} some other way, "
            f"and put it in {cache} or in the folder named by ECOBAYES_DATA."
        ) from error
