"""The cross-products of a system with every candidate's trend columns, as the kernel holds them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ecobayes.maths import Array
from ecobayes.models.changepoint import shapes
from ecobayes.models.changepoint.collapsed.breaks import Candidates
from ecobayes.models.changepoint.collapsed.pattern import Pattern
from ecobayes.models.changepoint.collapsed.system import System


def _trend_columns(system: System, every: Sequence[Candidates]) -> tuple[Array, list[Array]]:
    """The response and each distinct trend column, in terms of the system's last columns; and for
    each shape, which of those each candidate has, with the response last."""
    records, times = system.records, system.records.times
    known: dict[tuple[str, int, float, float], int] = {}
    picks = []
    for each in every:
        kinds = [(kind, 0) for kind in shapes.COEFFICIENTS[each.shape].values()]
        if kinds:
            kinds += [(kinds[-1][0], j) for j in range(1, system.base // len(times))]
        breaks = each.times if each.grids else np.full((1, 1), records.first)
        columns = []
        for kind, j in kinds:
            early, late = breaks[:, -(kind == "after")], breaks[:, -(kind in ("after", "between"))]
            keys = zip(early.tolist(), late.tolist(), strict=True)
            columns.append([known.setdefault((kind, j, *key), len(known) + 1) for key in keys])
        picks.append(np.transpose([*columns, [0] * len(breaks)]))
    mixing = np.eye(1 + system.base, 1 + len(known)) * (np.arange(1 + len(known)) == 0)
    for kind, j in {key[:2] for key in known}:
        alike = [(*key[2:], index) for key, index in known.items() if key[:2] == (kind, j)]
        early, late, index = np.transpose(alike)
        rows = slice(1 + j * len(times), 1 + (j + 1) * len(times))
        mixing[rows, index.astype(int)] = shapes.column(kind, times[:, None], early, late)
    return mixing, picks


def _priors(system: System, each: Candidates) -> tuple[Array, Array]:
    """The coefficients' prior as the cross-products of made-up records, and the log prior."""
    records = system.records
    names = [*shapes.COEFFICIENTS[each.shape], *records.slope_names * records.covariates_follow]
    normals = [system.normal(each.priors[name], records.last - records.first) for name in names]
    means, sds = np.reshape(normals, (-1, 2)).T
    rows = np.column_stack([np.eye(len(names)), means]) / sds[:, None]
    triangle = (rows.T @ rows)[np.triu_indices(len(names) + 1)]
    log_prior = np.log(each.mass * shapes.PRIOR[each.shape]) - np.log(sds).sum()
    return np.tile(triangle, len(each.mass)), log_prior


def arrange(system: System, every: Sequence[Candidates]) -> dict[str, Any]:
    """The kernel's terms and pattern. A system whose break is sampled takes no candidates."""
    size, (term, row, column, value) = system.size, system.products
    mixing, picks = _trend_columns(system, every)
    priors = [_priors(system, each) for each in every] or [(np.zeros(1), np.zeros(1))]
    count = mixing.shape[1]
    pattern = Pattern(
        system.filled, system.first_wide, size + count, picks or [np.zeros((1, 1), int)]
    )

    def mixed(chosen: Array) -> tuple[Array, Array, Array]:
        """Each term and row among the chosen entries, and its products with the trend columns."""
        keys, which = np.unique(term[chosen] * len(system.rank) + row[chosen], False, True)
        entries = value[chosen], (which, column[chosen] - size)
        products = sparse.csr_array(entries, shape=(len(keys), len(mixing))) @ mixing
        return *np.divmod(keys, len(system.rank)), products

    plain = (row < size) & (row <= column) & (column <= size)
    parts = [(term[plain], pattern.place(row[plain], column[plain]), value[plain])]
    terms, rows, products = mixed((row < size) & (column > size))
    places = pattern.place(rows, size)[:, None] + np.arange(1, count)
    parts.append((np.repeat(terms, count - 1), places.ravel(), products[:, 1:].ravel()))

    terms, rows, products = mixed((row >= size) & (column >= size))
    places, (left, right) = pattern.entries + np.arange(len(pattern.pairs)), pattern.pairs.T
    starts = np.flatnonzero(np.diff(terms, prepend=-1))
    for start, end in zip(starts, [*starts[1:], len(terms)], strict=True):
        square = mixing[rows[start:end] - size].T @ products[start:end]
        parts.append((np.full(len(places), terms[start]), places, square[left, right]))
    constant = len(system.term_factors)
    parts.append((np.full(len(places), constant), places, np.concatenate([p for p, _ in priors])))

    terms, places, values = map(np.concatenate, zip(*parts, strict=True))
    order = np.flatnonzero(values)
    order = order[np.argsort(terms[order], kind="stable")]
    return pattern.inputs | {
        "term_count": constant + 1,
        "term_factors": system.numbered(np.vstack([system.term_factors, [0, 0, 0]])),
        "term_ends": np.searchsorted(terms[order], np.arange(constant + 2)),
        "term_places": places[order],
        "term_values": values[order],
        "log_priors": np.concatenate([log_prior for _, log_prior in priors]),
    }
