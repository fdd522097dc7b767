"""What a model of imperfect detection holds, and how it is sampled."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from ecobayes.formula import design, reading
from ecobayes.maths import Array, maths
from ecobayes.models.detection import presence
from ecobayes.models.detection.histories import NEVER, Histories, happens
from ecobayes.models.linear import PredictorModel
from ecobayes.names import SAMPLE
from ecobayes.priors import Prior
from ecobayes.results import predictive, summaries
from ecobayes.results.fit import Fit
from ecobayes.results.held_out import HeldOut
from ecobayes.sampling.target import Target
from ecobayes.terms.form import Form
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import Lookup, Term

BLOCK_VALUES = 500_000
SCORED_VALUES = 20_000_000
MOST_NUDGED = 500
NOT_MADE = -1


@dataclass(frozen=True)
class AtRows:
    """A term at some of its rows, whose priors still hold at the means of them all."""

    term: Term
    rows: Array

    def form(self, priors: Mapping[str, Prior]) -> Form:
        form, rows = self.term.form(priors), self.rows
        blocks = [
            replace(b, values=b.values[rows], codes=None if b.codes is None else b.codes[rows])
            for b in form.blocks
        ]
        offset = np.asarray(form.offset)
        return replace(form, blocks=blocks, offset=offset[rows] if offset.ndim else offset)


class DetectionModel(PredictorModel):
    """`data["seen"]` is (unit, time, visit), with NOT_MADE where nobody looked.

    `spec["parts"]` has each formula, as `parts.learn` leaves it.
    """

    independent: ClassVar[str]  # what is held out to compare fits
    observed_name: ClassVar[str]

    @property
    @abstractmethod
    def histories(self) -> Histories: ...

    @property
    @abstractmethod
    def dims(self) -> dict[str, Any]:
        """The labels of the units, times and visits."""

    @property
    def together(self) -> int:
        """How many units in a row are held out as one."""
        return 1

    @cached_property
    def rows(self) -> dict[str, pd.DataFrame]:
        """Each part's rows, cleaned, with columns named as its formula spells them."""
        return {
            part: reading.unpack(self.data, spec, f"{part}_row").reindex(
                range(len(self.places(part)))
            )
            for part, spec in self.spec["parts"].items()
        }

    def places(self, part: str) -> Array:
        """Where each row is, in the flattened grid of units and times, and visits for detection."""
        return self.data[f"{part}_place"].values

    def spans(self, part: str) -> Array:
        """The power to which each row's probability is raised."""
        return np.ones(len(self.places(part)))

    def estimable(self, part: str) -> Array:
        """Which rows have a probability that the data can tell from every other."""
        return np.ones(len(self.places(part)), bool)

    @cached_property
    def confounded(self) -> list[str]:
        """The coefficients of levels that no `estimable` row has."""
        return [
            name
            for part, predictor in self.predictors.items()
            for name, column in zip(predictor.names, predictor.design.T, strict=True)
            if np.array_equal(column, column * column) and not column[self.estimable(part)].any()
        ]

    @property
    def untold(self) -> list[str]:
        """The coefficients that a print leaves out."""
        return self.confounded

    @abstractmethod
    def row_labels(self, part: str) -> pd.Index: ...

    def predictor_at(self, part: str, rows: pd.DataFrame, typical: bool = False) -> Predictor:
        return design.predictor(rows, self.spec["parts"][part]["coding"], part, typical)

    @cached_property
    def predictors(self) -> dict[str, Predictor]:
        return {part: self.predictor_at(part, rows) for part, rows in self.rows.items()}

    @cached_property
    def distinct(self) -> dict[str, tuple[Array, Array]]:
        """For each part, one row of each kind, and the kind of every row."""
        found = {}
        for part, rows in self.rows.items():
            keys = pd.DataFrame(dict(enumerate([self.spans(part), *map(rows.get, rows)])))
            kinds = keys.groupby(list(keys), observed=True).ngroup().to_numpy()
            found[part] = np.unique(kinds, return_index=True)[1], kinds
        return found

    @cached_property
    def starts(self) -> dict[str, int]:
        """Where each part's distinct rows start, when all are laid end to end."""
        ends = np.cumsum([0, *(len(first) for first, _ in self.distinct.values())])
        return dict(zip(self.distinct, ends.tolist(), strict=False))

    def outcomes(self, part: str) -> Array:
        """The part's grid, as `Histories` takes it."""
        grid = np.full(self.data["seen"].shape[: 3 if part == "detection" else 2], NEVER, np.int32)
        if part in self.rows:
            grid.flat[self.places(part)] = happens(self.starts[part] + self.distinct[part][1])
        return grid

    def pieces(self) -> Histories:
        """Histories with the same likelihood, of which more may be alike."""
        return self.histories

    def target(self) -> Target:
        from ecobayes.sampling.coordinates.hierarchy import Hierarchy
        from ecobayes.sampling.likelihood import Likelihood

        pieces = self.pieces()
        alike, weights = pieces.distinct()
        histories = pieces.take(alike)
        # The pilot nudges either each effect, or each row of every unit at once. The second needs
        # a copy of a row for each unit that uses it, and is slow when units are long.
        effects = self.effects() + sum(len(p.names) for p in self.predictors.values())
        if shared := effects <= min(MOST_NUDGED, 10 * histories.seen[0].size):
            copied = np.arange(sum(len(first) for first, _ in self.distinct.values()))
        else:
            histories, copied, unit = histories.unshared()
        ends = np.searchsorted(copied, list(self.starts.values())[1:])
        predictors, spans = [], []
        for part, kinds in zip(self.rows, np.split(copied, ends), strict=True):
            rows, whole = self.distinct[part][0][kinds - self.starts[part]], self.predictors[part]
            terms: list[Any] = [AtRows(term, rows) for term in whole.terms]
            predictors.append(Predictor(terms, whole.offset[rows]))
            spans.append(self.spans(part)[rows])
        data = histories.ragged() | {"spans": np.concatenate(spans), "weights": 1.0 * weights}
        likelihood = Likelihood("ecobayes.models.detection.likelihood", None, data)
        units = None if shared else np.split(unit, ends)
        return Hierarchy(predictors, self.priors, likelihood, units, separable=not shared)

    def some_draws(self, fit: Fit, values: int, least: int, most: int = 4000) -> Lookup:
        """As many of the fit's draws as make about so many values, with one for each visit."""
        return summaries.lookup(fit, int(np.clip(values // self.data["seen"].size, least, most)))

    def chances(
        self, lookup: Lookup, rng: np.random.Generator, histories: Histories | None = None
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Entry, stay and detection, as `presence` takes them, for a few samples at a time."""
        histories = histories or self.histories
        names = [n for p in self.predictors.values() for n in (*p.parameters, *p.effect_labels)]
        draws = {name: lookup(name) for name in names}
        firsts = {part: first for part, (first, _) in self.distinct.items()}
        spans = np.concatenate([self.spans(part)[first] for part, first in firsts.items()])
        step = max(1, BLOCK_VALUES // max(histories.seen.size, len(spans)))
        for start in range(0, len(draws[names[0]]), step):
            some = {name: values[start : start + step] for name, values in draws.items()}
            etas = [p.draws(some.__getitem__, rng)(firsts[k]) for k, p in self.predictors.items()]
            by_row = maths().sigmoid(np.hstack(etas).clip(-600, 36))
            yield histories.chances(by_row if (spans == 1).all() else by_row**spans)

    def _scores(self, lookup: Lookup, rng: np.random.Generator) -> Array:
        """(sample, unit) log likelihoods."""
        seen = np.asfortranarray(self.histories.seen)
        return np.vstack([presence.log_likelihood(seen, *c) for c in self.chances(lookup, rng)])

    def held_out(self, fit: Fit, rng: np.random.Generator) -> HeldOut:
        seen, together = self.histories.seen, self.together
        scores = self._scores(summaries.lookup(fit, max(400, SCORED_VALUES // len(seen))), rng)
        scores = scores.reshape(1, len(scores), -1, together).sum(axis=-1)
        observed = np.where(self.histories.detection == NEVER, NOT_MADE, seen)
        return HeldOut(self.independent, observed, scores, scores, probability=True)

    def predictive(self, fit: Fit, rng: np.random.Generator) -> dict[str, xr.Dataset]:
        seen, lookup, name = self.histories.seen, summaries.lookup(fit), self.observed_name
        predictive.refuse_large(fit, seen.size)
        sample = {dim: fit["posterior"].coords[dim].values for dim in SAMPLE}
        shape, unit = tuple(map(len, sample.values())), next(iter(self.dims))
        drawn = np.vstack([presence.draw(*c, rng) for c in self.chances(lookup, rng)])
        arrays = {
            "observed_data": (seen.astype(np.int8), self.dims),
            "log_likelihood": (
                self._scores(lookup, rng).reshape(*shape, -1),
                sample | {unit: self.dims[unit]},
            ),
            "posterior_predictive": (
                drawn.reshape(*shape, *seen.shape).astype(np.int8),
                sample | self.dims,
            ),
        }
        return {
            group: xr.Dataset({name: (tuple(labels), values)}, labels)
            for group, (values, labels) in arrays.items()
        }
