"""Lay the terms of all predictors out as one vector of scalars and one of effects."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ecobayes.maths import Array
from ecobayes.priors import Prior
from ecobayes.terms.form import SERIAL, VALUE, Block, Product, carry_and_scale
from ecobayes.terms.predictor import Predictor

MOST_ROTATED = 100  # levels; or more, where the rows cost more than the rotation does
ROTATED_VALUES_PER_ROW = 10
LEAST_SD = 1e-30  # stands for one that is held at zero


class Layout:
    """Effects run from small blocks to large, with the fixed ones between.

    So the fixed effects are placed given the SDs that are least known, and a large block given all
    that could stand in for it. Blocks before `first_large` are rotated to their eigenvectors.
    """

    def __init__(
        self,
        predictors: Sequence[Predictor],
        priors: Mapping[str, Prior],
        parameters: Sequence[str],
    ) -> None:
        self.forms = [(k, t.form(priors)) for k, p in enumerate(predictors) for t in p.terms]
        self.row_ends = np.cumsum([0, *(len(p.offset) for p in predictors)])
        self.offsets = np.concatenate([p.offset for p in predictors]).astype(float)
        scalars = {name: priors[name] for name in parameters}
        for k, form in self.forms:
            self.offsets[self._rows(k)] += form.offset
            scalars |= form.scalars
        self.scalars = dict(sorted(scalars.items(), key=lambda item: item[1].fixed))
        self.sampled = sum(not prior.fixed for prior in scalars.values())
        self.parameters = [list(self.scalars).index(name) for name in parameters]

        found = {(i, j): b for i, (_, f) in enumerate(self.forms) for j, b in enumerate(f.blocks)}
        largest = max((b.size for b in found.values() if b.codes is not None), default=0)

        def tier(block: Block) -> int:
            if block.kind == SERIAL:
                return 2
            if block.codes is None or block.size <= MOST_ROTATED:
                return 0 if block.sd else 1
            cheap = block.size**2 <= ROTATED_VALUES_PER_ROW * len(self.offsets)
            return 0 if cheap and block.size < largest else 2

        self.blocks = dict(sorted(found.items(), key=lambda item: (tier(item[1]), item[1].size)))
        ends = np.cumsum([0, *(block.size for block in self.blocks.values())])
        self.spans = dict(
            zip(self.blocks, map(slice, ends[:-1], ends[1:], strict=True), strict=True)
        )
        self.size = int(ends[-1])
        self.first_large = sum(b.size for b in found.values() if tier(b) < 2)
        # All predictors' fixed effects are rotated together.
        fixed = [key for key, block in self.blocks.items() if tier(block) == 1]
        self.stages = [key for key, block in self.blocks.items() if key not in fixed[1:]]
        self.stage_ends = np.array([*(self.spans[key].start for key in self.stages), self.size])
        self.special = {
            self.spans[key].start + j: special
            for key, block in self.blocks.items()
            for j, special in block.special.items()
        }
        self._matrices()

    def _rows(self, predictor: int) -> slice:
        return slice(*self.row_ends[predictor : predictor + 2])

    @property
    def by_row(self) -> int | None:
        """The sampled SD, if any, of a block that has an effect for nearly every row."""
        for (term, _), block in self.blocks.items():
            rows = self._rows(self.forms[term][0])
            if block.codes is not None and block.size > 0.7 * (rows.stop - rows.start):
                sd = list(self.scalars).index(block.sd[0][0])
                return sd if sd < self.sampled else None
        return None

    def _matrices(self) -> None:
        """The design: `dense` at `dense_effects`, plus `coded`."""
        rows, effects = np.arange(len(self.offsets)), np.arange(self.size)
        self.coded = sparse.csr_array((len(rows), self.size))
        dense = [key for key, block in self.blocks.items() if block.codes is None]
        self.dense_effects = np.concatenate([effects[:0], *(effects[self.spans[k]] for k in dense)])
        self.dense = np.zeros((len(rows), len(self.dense_effects)))
        for key, block in self.blocks.items():
            within, first = self._rows(self.forms[key[0]][0]), self.spans[key].start
            if block.codes is None:
                at = np.searchsorted(self.dense_effects, first)
                self.dense[within, at : at + block.size] = block.values
            else:
                places = rows[within], first + block.codes
                self.coded += sparse.csr_array((block.values, places), shape=self.coded.shape)

    def eta(self, effects: Array) -> Array:
        """All the predictors, end to end."""
        return self.offsets + self.dense @ effects[self.dense_effects] + self.coded @ effects

    def score(self, by_row: Array) -> Array:
        score = by_row @ self.coded
        score[self.dense_effects] += by_row @ self.dense
        return score

    def information(self, weights: sparse.csr_array) -> sparse.csr_array:
        """design.T @ weights @ design."""
        weighted = weights @ self.dense
        place = sparse.eye_array(self.size, format="csr")[self.dense_effects]
        cross = sparse.csr_array(self.coded.T @ weighted) @ place
        dense = place.T @ sparse.csr_array(self.dense.T @ weighted) @ place
        return sparse.csr_array(self.coded.T @ (weights @ self.coded) + cross + cross.T + dense)

    def whitening(self, scalars: Array) -> sparse.csr_array:
        """The matrix from effects to their standard normals, leaving correlated slopes aside."""
        values = dict(zip(self.scalars, scalars, strict=True))
        carry, sds = np.zeros(self.size), np.ones(self.size)
        for key, block in self.blocks.items():
            span = self.spans[key]
            if process := block.process:
                value = values[process.scalar]
                carry[span], sds[span] = carry_and_scale(process.kind, value, process.at)
            sds[span] *= math.prod(values[name] for name, kind in block.sd if kind == VALUE)
        sds = sds.clip(LEAST_SD)
        return sparse.diags_array([1 / sds, -(carry / sds)[1:]], offsets=[0, -1], format="csr")

    def inputs(self) -> dict[str, Any]:
        """What the kernel needs of the model's structure and design."""
        names, products, parents = list(self.scalars), list[Any](), []

        def product(factors: Product) -> int:
            products.append([(names.index(name), kind) for name, kind in factors])
            return len(products) - 1

        sds = [product(self.blocks[key].sd) for key in self.stages]
        for term, j in self.stages:
            listed = self.blocks[term, j].parents
            parents.append([(self.spans[term, i].start, product(factors)) for i, factors in listed])
        processes = [self.blocks[key].process for key in self.stages]
        # A series can take the noise's place, and then the blocks before it gain nothing.
        series = [k for k, key in enumerate(self.stages) if self.blocks[key].kind == SERIAL]
        return {
            "processes": [(p.kind, names.index(p.scalar)) if p else (0, 0) for p in processes],
            "process_at": np.concatenate(
                [b.process.at if b.process else np.zeros(b.size) for b in self.blocks.values()]
            ),
            "noisy_from": max(series, default=0),
            "sampled": self.sampled,
            "scalar_count": len(names),
            "special": list(self.special),
            "product_count": len(products),
            "factor_ends": np.cumsum([0, *map(len, products)]),
            "factors": [factor for factors in products for factor in factors],
            "block_count": len(self.stages),
            "block_ends": self.stage_ends,
            "block_products": sds,
            "parent_ends": np.cumsum([0, *map(len, parents)]),
            "parents": [parent for listed in parents for parent in listed],
            "offset_count": len(self.offsets),
            "offsets": self.offsets,
            "parameter_count": len(self.parameters),
            "parameters": self.parameters,
        } | self._passes()

    def _passes(self) -> dict[str, Any]:
        # A design of factors has few distinct rows, which are worked out first, in the scratch.
        distinct = {key: _distinct(b.values) for key, b in self.blocks.items() if b.codes is None}
        scratch = self.size
        predictors = scratch + sum(len(found[0]) for found in distinct.values() if found)
        predictors += len(self.parameters)
        passes, values, codes = [], [np.empty(0)], [np.empty(0, int)]
        ends = {"values": 0, "codes": 0}

        def add(target: int, source: int, column: Array | None, levels: Array | None) -> None:
            places = []
            for name, kept, array in (("values", values, column), ("codes", codes, levels)):
                places.append(-1 if array is None else ends[name])
                if array is not None:
                    kept.append(array)
                    ends[name] += (rows := len(array))
            passes.append((target, rows, source, *places))

        for key, block in self.blocks.items():
            target, first = predictors + self.row_ends[self.forms[key[0]][0]], self.spans[key].start
            if block.codes is not None:
                add(target, first, None if (block.values == 1).all() else block.values, block.codes)
            elif found := distinct[key]:
                for j, column in enumerate(found[0].T):
                    add(scratch, first + j, column, None)
                add(target, scratch, None, found[1])
                scratch += len(found[0])
            else:
                for j, column in enumerate(block.values.T):
                    add(target, first + j, column, None)
        return {
            "state_size": predictors + len(self.offsets),
            "pass_count": len(passes),
            "passes": passes,
            "values": np.concatenate(values),
            "codes": np.concatenate(codes),
        }

    def report(self, scalars: Array, effects: Array) -> dict[str, Array]:
        """The model's named variables, from (sample, scalar) and (sample, effect) draws."""
        named = dict(zip(self.scalars, scalars.T, strict=True))
        reported = dict(named)
        for i, (_, form) in enumerate(self.forms):
            blocks = [effects[:, self.spans[i, j]] for j in range(len(form.blocks))]
            reported |= form.report(named, blocks)
        return reported


def _distinct(design: Array) -> tuple[Array, Array] | None:
    """The design's distinct rows and each row's place among them, if that saves work."""
    rows, columns = design.shape
    if columns < 4:
        return None
    places = pd.DataFrame(design).groupby(list(range(columns)), sort=False).ngroup().to_numpy()
    first = np.unique(places, return_index=True)[1]
    return (design[first], places) if len(first) < rows / 2 else None
