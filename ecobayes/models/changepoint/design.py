"""Reduce the records to the sums and cross-products that `linear.Sums` describes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ecobayes.maths import Array
from ecobayes.models.changepoint import autoregression, mean
from ecobayes.models.changepoint.breaks import Cells
from ecobayes.models.changepoint.records import Records
from ecobayes.models.changepoint.structure import Structure
from ecobayes.priors import Prior
from ecobayes.sampling import transforms
from ecobayes.sampling.density import Density

GRAPH = "ecobayes.models.changepoint.graph"
# A network with more distinct times than this has its trend interpolated between so many.
MOST_KNOTS = 250
FIXED_SD = 1e-5  # of the response's SD: a normal prior this narrow holds a coefficient still


# These always have a bend, so that the pilot and the sampler share their compiled code.
LOPSIDED = ("site_trend_sd", "year_sd", "changepoint_sd", "changepoint")
EMPTY: dict[str, Array] = {
    **dict.fromkeys(("year_table", "row_table", "products", "columns"), np.empty((0, 0))),
    **dict.fromkeys(("level_sums", "trend_sums"), np.empty((0, 0))),
    **dict.fromkeys(("year_steps", "year_repeats", "row_steps", "row_repeats"), np.empty(0)),
    **dict.fromkeys(("trend_squares", "knots", "course", "sum_weights"), np.empty(0)),
    **dict.fromkeys(("sum_places", "sum_entries"), np.empty(0, int)),
}


class Dictionary(NamedTuple):
    """Columns of which a network's every trend is a sum, whatever its break."""

    columns: sparse.csr_array  # the shared ones first, and the response last
    knots: Array
    hats: sparse.csr_array  # each row's weights on the knots
    firsts: list[int]  # for each trend column, the dictionary column of its first knot


@dataclass(frozen=True)
class Design:
    """The records with a Gaussian response: their own, or a stand-in with known weights."""

    records: Records
    priors: Mapping[str, Prior]
    working: Array
    weights: Array

    def density(
        self,
        shape: str,
        cells: Cells,
        parameters: Mapping[str, Prior],
        start: Mapping[str, Any],
        family: str = "gaussian",
        extra: Mapping[str, Array] | None = None,
    ) -> Density:
        """The posterior of `parameters`. The break is summed over `cells` unless it is one."""
        records = self.records
        structure = Structure(tuple(parameters), family)
        count = records.trend_columns + self._size + 2 * records.sites * records.network
        data: dict[str, Any] = EMPTY | self._coefficient_priors(shape, cells) | self._years
        data["counts"] = np.array(
            [np.count_nonzero(self.weights), len(records.years) * records.year_effect], float
        )
        if structure.conjugate and structure.by_row:
            data |= self._still()
        elif records.network:
            data |= self._network(shape, None if "changepoint" in parameters else cells)
        else:
            data |= self._series(shape, cells, "autocorrelation" in parameters)
        data |= {"breaks": cells.times, "break_widths": cells.widths, "effect_count": count}
        first = {name: start[name] for name in parameters}
        afterwards = {"effects_z": (count,), "break_z": (2,)}
        if structure.by_row:
            structure = replace(structure, shape=shape, after_break=records.after_break)
            data |= {**self._rows(), **(extra or {})}
        if not structure.conjugate:
            first["effects_z"] = np.zeros(afterwards.pop("effects_z"))
        if "changepoint_sd" in parameters:
            first["site_shift_z"] = np.zeros(records.sites)
        straight = {
            n: transforms.NODES for n in LOPSIDED if n in parameters and not parameters[n].fixed
        }
        return Density(GRAPH, structure, data, parameters, first, afterwards, straight)

    @cached_property
    def _shared(self) -> sparse.csr_array:
        """The baseline, covariates and years."""
        records = self.records
        years = [_indicators(records.year)] if records.year_effect else []
        return sparse.hstack([sparse.csr_array(records.fixed), *years], format="csr")

    @property
    def _size(self) -> int:
        return int(self._shared.shape[1])

    def _coefficient_priors(self, shape: str, cells: Cells) -> dict[str, Array]:
        """Normal priors, as the cross-products of made-up observations."""
        records = self.records
        names, fixed = records.fixed_names + records.trend_names(shape), len(records.fixed_names)
        priors = [self.priors[name] if name else Prior("normal", (0.0, 1.0)) for name in names]
        means = np.array([prior.arguments[0] for prior in priors])
        means[0] -= records.offset
        sds = [FIXED_SD * records.spread if p.fixed else p.arguments[1] for p in priors]
        precision = np.array(sds) ** -2.0
        rows = np.column_stack([np.eye(len(names))[:, fixed:], means])
        return {
            "prior_shared": np.pad(precision[:fixed], (0, self._size - fixed)),
            "prior_pull": (precision * means)[:fixed],
            "prior_own": rows.T @ (precision[:, None] * rows),
            "log_prior": cells.log_prior + 0.5 * np.log(precision).sum(),
        }

    @cached_property
    def _years(self) -> dict[str, Array]:
        if not self.records.year_effect:
            return {}
        years = self.records.years
        columns = np.eye(len(years), self._size, len(self.records.fixed_names))
        steps = autoregression.gaps(years)
        table = autoregression.table(lambda i, j: (columns[i].T @ columns[j]).ravel(), steps)
        return {"year_table": table, **_steps("year", steps)}

    def _courses(self, shape: str, time: Array, origins: Array) -> Array:
        """The (candidate, trend column, time) values of the trend, before covariates scale them.

        A line or a constant keeps the layout of the model's own shape, with zeros to spare.
        """
        basis = mean.basis(shape, time, origins[:, None])
        columns = basis + basis[-1:] * (self.records.trend_columns - len(basis))
        used = np.array(list(map(bool, self.records.trend_names(shape))))
        return np.stack(columns, axis=1) * used[:, None]

    def _series(self, shape: str, cells: Cells, autocorrelated: bool) -> dict[str, Array]:
        records, root = self.records, np.sqrt(self.weights)
        scales = np.ones((records.trend_columns, len(root)))
        scales[len(scales) - len(records.slope_names) :] = records.slope_covariates.T
        trend = self._courses(shape, records.time, cells.times) * scales * root
        response = (self.working - records.offset) * root
        shared = self._shared.toarray() * root[:, None]
        columns = np.vstack([trend.reshape(-1, len(root)), response])
        own = np.hstack([trend, np.broadcast_to(response, (len(trend), 1, len(root)))])

        def product(i: Any, j: Any) -> Array:
            blocks = (
                shared[i].T @ shared[j],
                columns[:, i] @ shared[j],
                own[..., i] @ own[..., j].mT,
            )
            return np.concatenate(blocks, axis=None)

        if not autocorrelated:
            return {"row_table": product(slice(None), slice(None))[None]}
        kept = np.flatnonzero(self.weights)  # a record that is held out leaves a gap
        steps = autoregression.gaps(records.time[kept])
        table = autoregression.table(lambda i, j: product(kept[i], kept[j]), steps)
        return {"row_table": table, **_steps("row", steps)}

    @cached_property
    def _dictionary(self) -> Dictionary:
        records = self.records
        knots = records.times
        if len(knots) > MOST_KNOTS:
            knots = knots[np.linspace(0, len(knots) - 1, MOST_KNOTS).round().astype(int)]
        place = np.interp(records.time, knots, np.arange(len(knots)))
        below = np.minimum(place.astype(int), len(knots) - 2)
        hats = _indicators(below, 1 - (place - below), len(knots))
        hats += _indicators(below + 1, place - below, len(knots))
        blocks = [hats, *(hats * column[:, None] for column in records.slope_covariates.T)]
        firsts = (self._size + len(knots) * np.arange(len(blocks))).tolist()
        if records.year_effect and len(records.years) == len(records.times) == len(knots):
            # The years' own columns will do.
            blocks, firsts = blocks[1:], [len(records.fixed_names), *firsts[:-1]]
        response = sparse.csr_array((self.working - records.offset)[:, None])
        columns = sparse.hstack([self._shared, *blocks, response], format="csr")
        firsts = firsts[:1] * (records.trend_columns - len(firsts)) + firsts
        return Dictionary(columns, knots, hats, firsts)

    @cached_property
    def _sums(self) -> dict[str, Array]:
        columns = self._dictionary.columns
        weighted = columns * self.weights[:, None]
        return {
            "products": (columns.T @ weighted).toarray(),
            "level_sums": (_indicators(self.records.site).T @ weighted).toarray(),
        }

    def _network(self, shape: str, cells: Cells | None) -> dict[str, Array]:
        records, (columns, knots, hats, firsts) = self.records, self._dictionary
        courses = self._courses(shape, knots, knots if cells is None else cells.times)
        own = np.zeros((*courses.shape[:2], columns.shape[1]))
        for j, first in enumerate(firsts):
            own[:, j, first : first + len(knots)] = courses[:, j]
        response = np.eye(1, columns.shape[1], columns.shape[1] - 1)
        data = self._sums | {"columns": np.vstack([*own, response])}
        data |= {"knots": knots} if cells is None else {}
        followed = records.trend_columns - len(records.slope_names) - 1
        if cells is None and records.after_break:
            return data | self._sums_by_knot() | {"course": np.eye(len(firsts))[followed]}
        course = (
            hats @ courses[0, followed] if records.after_break else records.time - records.first
        )
        by_site = _indicators(records.site, self.weights * course).T
        return data | {
            "trend_sums": (by_site @ columns).toarray(),
            "trend_squares": by_site @ course,
        }

    def _still(self) -> dict[str, Array]:
        """The columns that the sites' breaks do not move, as `moving` takes them."""
        records, count = self.records, self.records.trend_columns
        blank = np.zeros((len(records.time), count))
        table = np.column_stack([self._shared.toarray(), blank, self.working - records.offset])
        return {
            "table": table,
            "products": table.T @ table,
            "columns": np.eye(count + 1, table.shape[1], self._size),
            "level_sums": _indicators(records.site).T @ table,
        }

    def _sums_by_knot(self) -> dict[str, Array]:
        """Each site's sum of each column at each knot, from which any trend sums follow."""
        columns, _, hats, firsts = self._dictionary
        entries = columns.tocoo()
        places = self.records.site[entries.row] * columns.shape[1] + entries.col
        size = (self.records.sites * columns.shape[1], len(self.weights))
        weighted = entries.data * self.weights[entries.row]
        sums = (sparse.csr_array((weighted, (places, entries.row)), shape=size) @ hats).tocoo()
        return {
            "sum_places": sums.row,
            "sum_entries": firsts[0] + sums.col,
            "sum_weights": sums.data,
        }

    def _rows(self) -> dict[str, Any]:
        """Each record, and the places of its terms among the effects."""
        records = self.records
        trend, fixed = records.trend_columns, len(records.fixed_names)
        data = {
            "response": records.response,
            **records.family.distinct({"response": records.response}),
            "working": self.working - records.offset,
            "weights": self.weights,
            "offset": records.offset,
            "first": records.first,
            "time": records.time,
            "rise": np.r_[np.diff(records.times), 1.0][
                np.searchsorted(records.times, records.time)
            ],
            "site": records.site,
            "level_places": trend + np.arange(fixed),
            "level_terms": records.fixed.T,
            "slope_places": np.arange(trend - len(records.slope_names) - 1, trend),
            "slope_terms": np.vstack([np.ones(len(records.time)), records.slope_covariates.T]),
        }
        if records.year_effect:
            data["year_place"] = trend + fixed + records.year
        if records.network:
            data["site_level_place"] = trend + self._size + records.site
            data["site_trend_place"] = trend + self._size + records.sites + records.site
        return data


def _indicators(codes: Array, values: Any = 1.0, width: int | None = None) -> sparse.csr_array:
    entries = np.broadcast_to(values, codes.shape), (np.arange(len(codes)), codes)
    return sparse.csr_array(entries, shape=(len(codes), width or codes.max() + 1))


def _steps(name: str, steps: Array) -> dict[str, Array]:
    distinct, repeats = np.unique(steps, return_counts=True)
    return {f"{name}_steps": distinct, f"{name}_repeats": repeats.astype(float)}
