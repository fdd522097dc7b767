"""What R users need, so that `reticulate::import("ecobayes")` is all they type."""

import sys
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import FitWarning

OFFSETS = "ecobayes.utc_offsets"
_waiting: list[str] = []


def set_up() -> None:
    """Teach R our conversions, and send our warnings there."""
    if "rpycall" not in sys.modules:
        return
    sys.modules["__main__"].r[Path(__file__).with_suffix(".R").read_text("utf-8")]
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if issubclass(category, FitWarning):
            _waiting.append(str(message))
        else:
            usual(message, category, *args, **kwargs)

    warnings.showwarning = show
    # Every call from R has the same Python line, so the default would show each warning once.
    warnings.filterwarnings("always", category=FitWarning)


def take_warnings() -> list[str]:
    taken, _waiting[:] = _waiting[:], []
    return taken


def keep_offsets(table: pd.DataFrame, offsets: Mapping[str, Any]) -> None:
    """Note each time's seconds from UTC, leaving the table as other packages expect it."""
    table.attrs[OFFSETS] = {
        name: np.nan_to_num(s).astype(int).tobytes() for name, s in offsets.items()
    }


def with_zones(table: pd.DataFrame) -> pd.DataFrame:
    """R's times as text with their offsets, so that both the instant and the local day survive."""
    zoned = {}
    for name, packed in table.attrs.get(OFFSETS, {}).items():
        seconds = np.frombuffer(packed, int)
        if name in table and len(seconds) == len(table) and seconds.any():
            local = table[name] + pd.to_timedelta(seconds, "s")
            minutes = pd.Series(seconds // 60, index=table.index)
            suffix = {
                m: f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}"
                for m in set(minutes)
            }
            zoned[name] = local.dt.strftime("%Y-%m-%d %H:%M:%S") + minutes.map(suffix)
    return table.assign(**zoned)


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """The table with columns that R takes as ordinary vectors."""
    if not table.columns.is_unique:
        return table
    table = table.copy()
    for name, column in table.items():
        kind = pd.api.types.infer_dtype(column) if column.dtype.kind == "O" else ""
        if kind in ("string", "mixed-integer"):
            texts = [None if pd.isna(cell) else str(cell) for cell in column]
            table[name] = pd.Series(texts, index=table.index, dtype=object)
        elif kind in ("integer", "floating", "mixed-integer-float"):
            table[name] = pd.to_numeric(column)
    return table


def as_text(table: Any) -> dict[str, Any]:
    """A GeoDataFrame in parts that R can take."""
    crs = table.crs and table.crs.to_wkt()
    return {"table": table.to_wkt(), "column": table.geometry.name, "crs": crs}
