"""Draws from all the shapes, in numbers that follow their probabilities."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from ecobayes.maths import Array
from ecobayes.models.changepoint import effects, shapes
from ecobayes.models.changepoint.draws import Draws
from ecobayes.models.changepoint.records import Records
from ecobayes.names import shown, stored

DRAWS = 2000
GROUP, SHAPE = "other_shapes", "shape of the draw"


def probabilities(fit: Any) -> dict[str, float]:
    found = fit["conclusions/probability"]
    return dict(zip(map(str, found["shape"].values), found.values.tolist(), strict=True))


def is_averaged(records: Records, odds: Mapping[str, float]) -> bool:
    """Whoever asks for a straight line wants that line's slope, if the data allow it."""
    return records.shape != "linear" or shapes.rejected(records.shape, odds)


def packed(records: Records, others: Sequence[Draws]) -> xr.Dataset:
    """The draws of the shapes that were not fitted, as one group of a fit."""
    if not others:
        return xr.Dataset()
    terms, found = effects.terms(records.plain(), records.rows), {}
    for name in dict.fromkeys(name for draws in others for name in draws.values):
        if name in terms:
            found[stored(name)] = ("sample", terms[name].dim), np.vstack([d[name] for d in others])
        elif all(np.ndim(draws.values.get(name, [])) == 1 for draws in others):
            parts = [draws.values.get(name, np.zeros(len(draws))) for draws in others]
            found[stored(name)] = ("sample",), np.concatenate(parts)  # type: ignore[assignment]
    codes = [list(shapes.PRIOR).index(draws.records.shape) for draws in others]
    return xr.Dataset(found).assign({SHAPE: ("sample", np.repeat(codes, list(map(len, others))))})


@dataclass(frozen=True)
class Average:
    parts: Sequence[Draws]

    @classmethod
    def of(cls, fit: Any, records: Records) -> Self:
        """The fitted shape's part is NUTS's draws. A fit may hold no others."""
        fitted = Draws.of(fit, records)
        if GROUP not in fit:
            return cls([fitted])
        values = {shown(name): variable.values for name, variable in fit[GROUP].data_vars.items()}
        codes, names = values.pop(SHAPE), list(shapes.PRIOR)
        # Weighing leaves out a few of the family's parameters.
        values = {
            n: np.resize(v, len(codes)) for n, v in fitted.values.items() if v.ndim == 1
        } | values
        parts = [Draws(records.plain(names[c]), values).take(codes == c) for c in np.unique(codes)]
        rest = np.linspace(0, len(fitted) - 1, DRAWS - len(codes)).astype(int)
        return cls([*parts, fitted.take(rest)] if len(rest) else parts)

    @classmethod
    def for_curves(cls, fit: Any, records: Records) -> Self:
        """The fitted shape; but not if it is a default that assumes a break that is not there."""
        unsupported = shapes.of_a_break(probabilities(fit)) < shapes.SUPPORTED
        if records.spec["shape_choice"] == "made" and unsupported:
            return cls.of(fit, records)
        return cls([Draws.of(fit, records)])

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def each(self, function: Callable[..., Array], *arguments: Any) -> Array:
        """A function of `Draws`, with all the shapes' samples end to end."""
        return np.concatenate([function(part, *arguments) for part in self.parts])
