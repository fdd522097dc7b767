"""The units' rates, their differences and predictions.

Given the population's parameters, a unit's rate is exactly a beta distribution. So rates are drawn
when they are wanted, a block at a time, and a fit stores none.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.families.likelihoods import beta_shapes
from ecobayes.maths import Array
from ecobayes.messages import listing
from ecobayes.models.rates import unpooled
from ecobayes.models.rates.records import Records
from ecobayes.results.fit import Fit
from ecobayes.results.prediction import Prediction
from ecobayes.results.summaries import BLOCK_VALUES, intervals, lookup
from ecobayes.tables import values
from ecobayes.tables.columns import named_column
from ecobayes.terms.predictor import Predictor

DRAWN_VALUES = 4_000_000
LEAST_DRAWS = 400
MANY_UNITS = 2000
RANKED_VALUES = 2_000_000
LEAST_RANKINGS = 200


class UnitRates:
    """The posterior rates of units with these predictors, successes and trials."""

    def __init__(
        self,
        model: Records,
        fit: Fit,
        rng: np.random.Generator,
        about: int | None = None,
        at: tuple[Predictor, Array, Array] | None = None,
    ) -> None:
        fitted = model.predictor, model.response.y, model.response.known["trials"]
        self.predictor, self.won, self.tried = at or fitted
        self.model, self.rng, draws = model, rng, lookup(fit, about)
        self.samples = len(draws("mean_rate"))
        if model.pooling != "none":
            self.population = Prediction(self.predictor, model.response, draws, rng)

    def shapes(self, units: Any) -> tuple[Array, Array]:
        """Of each unit's beta distribution, by sample. Not for complete pooling."""
        a, b = (
            unpooled.shapes(self.model.priors["rate"])
            if self.model.pooling == "none"
            else beta_shapes(self._eta(units), self.population.parameters()["concentration"])
        )
        won, lost = self.won[units], (self.tried - self.won)[units]
        return np.atleast_2d(a + won), np.atleast_2d(b + lost)

    def _eta(self, units: Any) -> Array:
        alike = len(self.predictor.names) == 1 and not self.predictor.groupings
        return self.population.eta(slice(1) if alike else units)

    def draw(self, units: Any) -> Array:
        if self.model.pooling == "complete":
            return self.population.expected(units)
        a, b = self.shapes(units)
        return self.rng.beta(a.clip(1e-300), b.clip(1e-300), (self.samples, a.shape[1]))

    def mean(self, units: Any) -> Array:
        """Averaged over the beta distributions, which leaves little Monte Carlo error."""
        if self.model.pooling == "complete":
            return self.draw(units).mean(axis=0)
        a, b = self.shapes(units)
        return (a / (a + b)).mean(axis=0)

    def _matched(self, units: Array) -> Array:
        """The shapes of one beta with each unit's mean and variance.

        Many units pin their population down, and then a unit's betas hardly differ between draws.
        """
        means, variances = unpooled.moments(*self.shapes(units))
        mean = means.mean(axis=0)
        size = mean * (1 - mean) / (variances.mean(axis=0) + means.var(axis=0)) - 1
        return np.array([mean, 1 - mean]) * size

    def distinct(self) -> tuple[Array, Array]:
        """One of each set of units that have the same posterior, and each unit's place in those."""
        counts = [] if self.model.pooling == "complete" else [self.won, self.tried]
        codes = [grouping.codes for grouping in self.predictor.groupings]
        rows = np.column_stack([self.predictor.design, *codes, *counts])
        return np.unique(rows, axis=0, return_index=True, return_inverse=True)[1:]

    def blocks(self, units: Array) -> list[Array]:
        return np.array_split(units, 1 + len(units) * self.samples // BLOCK_VALUES)

    def table(self, prob: float, above: float | None = None) -> pd.DataFrame:
        """Mean, sd, lower, median, upper and, with a threshold, prob_above."""
        first, place = self.distinct()
        if self.model.pooling == "none":
            (a,), (b,) = self.shapes(first)
            table = _exact_table(a, b, prob, above)
        elif (
            self.model.pooling == "partial"
            and min(len(self.won), len(self.model.keys)) > MANY_UNITS
        ):
            a, b = np.hstack([self._matched(units) for units in self.blocks(first)])
            table = _exact_table(a, b, prob, above)
        else:
            parts = []
            for units in self.blocks(first):
                drawn = self.draw(units)
                parts.append(intervals(drawn, prob).assign(mean=self.mean(units)))
                if above is not None:
                    parts[-1]["prob_above"] = (drawn > above).mean(axis=0)
            table = pd.concat(parts)
        return table.iloc[place].reset_index(drop=True)


def _exact_table(a: Array, b: Array, prob: float, above: float | None) -> pd.DataFrame:
    from scipy import special

    mean, variance = unpooled.moments(a, b)
    shares = {"lower": (1 - prob) / 2, "median": 0.5, "upper": (1 + prob) / 2}
    table = {"mean": mean, "sd": np.sqrt(variance)}
    table |= {name: special.betaincinv(a, b, share) for name, share in shares.items()}
    return pd.DataFrame(
        table | ({} if above is None else {"prob_above": special.betaincc(a, b, above)})
    )


def affordable(units: int) -> int:
    """How many draws to take for each of so many units."""
    return max(LEAST_DRAWS, DRAWN_VALUES // max(1, units))


def labels(model: Records) -> pd.DataFrame:
    """`unit`, then the groups and covariates."""
    table = pd.DataFrame({k: column.tolist() for k, column in model.keys.items()}, model.keys.index)
    if (unit := model.spec["columns"]["unit"]) is None:
        table.insert(0, "unit", model.data["row_label"].values)
        return table
    return table.rename(columns={unit: "unit"})


def names(model: Records) -> pd.Series:
    """A short name for each unit: its label, and as many keys as it takes to tell it apart."""
    table = labels(model).astype(str)
    name = table["unit"] if model.spec["columns"]["unit"] else "row " + table["unit"]
    for column in table.columns[1:]:
        if (longer := name + ", " + table[column]).nunique() > name.nunique():
            name = longer
    return name


def estimates(model: Records, fit: Fit, prob: float, above: float | None = None) -> pd.DataFrame:
    """The units table without its ranks."""
    won, tried = model.response.y, model.response.known["trials"]
    table = labels(model).assign(successes=won.astype(int), trials=tried.astype(int))
    table["raw"] = table["successes"] / table["trials"]
    cheap = 4 if model.pooling == "complete" else 1  # it draws no betas
    rates = UnitRates(model, fit, fit.rng(), cheap * affordable(len(won)))
    return pd.concat([table, rates.table(prob, above)], axis=1)


def units(model: Records, fit: Fit, prob: float, above: float | None = None) -> pd.DataFrame:
    if above is not None and not 0 <= above <= 1:
        raise ValueError(f"above={above!r} must be a rate between 0 and 1, such as 0.3.")
    table = estimates(model, fit, prob, above)
    table["rank"] = table["mean"].rank(ascending=False, method="min").astype(int)
    rates = UnitRates(model, fit, fit.rng(), max(LEAST_RANKINGS, RANKED_VALUES // len(table)))
    ranks = np.hstack([rates.draw(block) for block in rates.blocks(np.arange(len(table)))])
    for draw in ranks:  # in place; tied units share the best rank
        draw[:] = pd.Series(draw).rank(ascending=False, method="min")
    ranks.sort(axis=0)
    tail = int((1 - prob) / 2 * (len(ranks) - 1))
    table["rank_lower"], table["rank_upper"] = ranks[[tail, -1 - tail]].astype(int)
    return table


def matching(model: Records, table: pd.DataFrame) -> tuple[Array, Array]:
    """For each row: a unit that agrees with it on all the keys that it has, and how many do."""
    ours, theirs = [], []
    for name, column in table.items():
        if name in model.spec["levels"]:
            ours.append(model.keys[name].cat.codes)
            theirs.append(values.look_up(column, model.spec["levels"][name])[0])
        else:
            ours.append(model.keys[name])
            theirs.append(values.numbers(column, codes=()))
    fitted = pd.DataFrame(np.transpose(ours).astype(float))
    columns = list(fitted)
    found = fitted.reset_index().groupby(columns, as_index=False)["index"].agg(["first", "size"])
    found = pd.DataFrame(np.transpose(theirs).astype(float)).merge(found, "left", on=columns)
    return found["first"].fillna(-1).to_numpy(int), found["size"].fillna(0).to_numpy(int)


def _find(model: Records, argument: str, wanted: Any) -> int:
    """The unit with this label, these values of the keys in order, or these keys by name."""
    unit, keys = model.spec["columns"]["unit"], list(model.keys)
    if unit is None:
        rows = pd.Series(model.data["row_label"].values).map(values.label)
        at = np.flatnonzero(rows == values.label(wanted))
        found, matches = at[0] if len(at) else -1, len(at)
    else:
        if not isinstance(wanted, Mapping):
            listed = wanted if isinstance(wanted, list | tuple) else [wanted]
            wanted = dict(zip(keys, listed, strict=False))
        row = {
            unit if name == "unit" else named_column(model.keys, name, argument): [value]
            for name, value in wanted.items()
        }
        (found,), (matches,) = matching(model, pd.DataFrame(row))
    if matches > 1:
        example = model.keys.iloc[[found]].to_dict("records")[0]
        raise ValueError(f"{argument}= matches {matches:,} units. Name one: {argument}={example}.")
    if not matches:
        raise ValueError(f"{argument}={wanted!r} is not a unit. They are {listing(names(model))}.")
    return int(found)


def difference(model: Records, fit: Fit, prob: float, a: Any = None, b: Any = None) -> pd.DataFrame:
    if a is None or b is None:
        raise ValueError("Name the two units: fit.summary('difference', a=..., b=...).")
    pair = np.array([_find(model, "a", a), _find(model, "b", b)])
    if pair[0] == pair[1]:
        raise ValueError("a= and b= name the same unit.")
    rates = UnitRates(model, fit, fit.rng())
    gap = np.subtract(*rates.draw(pair).T)
    table = pd.DataFrame([names(model).iloc[pair].tolist()], columns=["a", "b"])
    table = table.assign(parameter="a - b").join(intervals(gap[:, None], prob))
    return table.assign(mean=np.subtract(*rates.mean(pair)), prob_a_higher=(gap > 0).mean())
