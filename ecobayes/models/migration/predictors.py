"""Each season's linear predictors: what herds, years, animals and covariates add to its timing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecobayes.maths import Array, Tensor, maths
from ecobayes.models.migration import timing
from ecobayes.models.migration.records import Records, keys
from ecobayes.models.migration.timing import DATES, LINKS, PARTS, QUANTITIES, Timing
from ecobayes.models.migration.tracks.status import MIGRANT, RESIDENT
from ecobayes.models.migration.unpooled import Unpooled
from ecobayes.priors import Prior
from ecobayes.tables import covariates
from ecobayes.terms.fixed import Fixed
from ecobayes.terms.group import Grouping
from ecobayes.terms.predictor import Predictor
from ecobayes.terms.term import Lookup, Term

SHIFTED = QUANTITIES[:2]  # by covariates, and by effects whose SDs are estimated
SHARE = "share_migrating"
# The SDs of effects on the other quantities. Estimating these too stalls the sampler when
# herd-years have an animal or two.
HELD_SDS = {
    "herd": {"departure_sd": 0.5, "duration_cv": 0.5, "compensation": 0.4},
    "year": {"departure_sd": 0.2, "duration_cv": 0.2},
    "herd_year": {"departure_sd": 0.2, "duration_cv": 0.2},
}
LEAST_REPEATED = 5  # animals seen in more than one year, for an effect of the animal


class Rows(NamedTuple):
    """Tracks or herd-years, seen or not."""

    keys: pd.DataFrame  # the label at each level. A missing animal is the average one.
    covariates: Array

    def repeated(self, times: int) -> Rows:
        return Rows(pd.concat([self.keys] * times), np.tile(self.covariates, (times, 1)))


@dataclass(frozen=True)
class Season:
    model: Records
    code: int

    @cached_property
    def prefix(self) -> str:
        """Of its parameters' names."""
        name = self.model.spec["seasons"][self.code]
        return f"{name}:" if name else ""

    @cached_property
    def tracks(self) -> pd.DataFrame:
        """Those that inform its dates."""
        return self.model.informative[self.model.informative["season_code"] == self.code]

    @cached_property
    def herd_years(self) -> pd.DataFrame:
        return self.model.herd_years[self.model.herd_years["season_code"] == self.code]

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """The labels at each level that has effects."""
        seen = self.tracks["departure_seen"] | self.tracks["arrival_seen"]
        return _levels(self.model, self.tracks, seen.to_numpy())

    @cached_property
    def covariates(self) -> dict[str, int]:
        """The name and column of those that vary among its migrants."""
        seen = self.tracks["departure_seen"] | self.tracks["arrival_seen"]
        return _varying(self.model, self.tracks[seen])

    @property
    def pooled(self) -> bool:
        return bool(self.levels or self.covariates)

    def rows(self) -> Rows:
        return Rows(keys(self.tracks), self.model.covariates[self.tracks.index])

    def herd_year_rows(self) -> Rows:
        """Each has the mean covariates of its tracks."""
        matrix = pd.DataFrame(self.rows().covariates).groupby(self.tracks["group"].to_numpy())
        return Rows(keys(self.herd_years), matrix.mean().to_numpy())

    def tracks_then_herd_years(self) -> Rows:
        labels, matrices = zip(self.rows(), self.herd_year_rows(), strict=True)
        return Rows(pd.concat(labels), np.vstack(matrices))

    def predictors(self, rows: Rows) -> list[Predictor]:
        """As `Timing.of` takes them."""
        n = len(rows.keys)
        departure, late, duration, log_factor, added = np.eye(PARTS[0]).repeat(n, axis=1)
        stacked, habits = rows.repeated(PARTS[0]), []
        dates = [self._mean("departure", stacked, departure)]
        # The sampler needs straight lines: in days beside a known arrival, in logs beside herds.
        if in_logs := "herd" in self.levels:
            dates.append(Fixed([self.mean_name("duration")], log_factor[:, None], "log"))
        else:
            dates.append(self._mean("duration", stacked, duration))
        if self.covariates:
            matrix = stacked.covariates[:, list(self.covariates.values())]
            for quantity, where in zip(SHIFTED, (departure, added), strict=True):
                dates.append(Fixed(self.effect_names(quantity), matrix * where[:, None]))
        for level, labels in self.levels.items():
            if level == "animal":
                values = np.eye(2).repeat(n, axis=0)
                habits.append(
                    _grouping(self.prefix, level, labels, rows.repeated(2), SHIFTED, values)
                )
                continue
            values = np.column_stack([departure if level == "herd" else late, log_factor])
            grouping = _grouping(self.prefix, level, labels, stacked, SHIFTED, values)
            apart = level != "year" or self.model.spec["independent"]
            dates.append(replace(grouping, blocks=[0, int(apart)]))
        found = [Predictor(dates, in_logs * duration), Predictor(habits, np.zeros(2 * n))]
        for quantity in QUANTITIES[2:]:
            terms = [self._mean(quantity, rows, np.ones(n))]
            terms += [
                _grouping(self.prefix, level, labels, rows, [quantity], np.ones((n, 1)))
                for level, labels in self.levels.items()
                if quantity in HELD_SDS.get(level, ())
            ]
            found.append(Predictor(terms, np.zeros(n)))
        return found

    def mean_name(self, quantity: str) -> str:
        return f"{self.prefix}{'mean_' * self.pooled}{quantity}"

    def effect_names(self, quantity: str) -> list[str]:
        return [f"{self.prefix}{quantity}:{label}" for label in self.covariates]

    def _mean(self, quantity: str, rows: Rows, where: Array) -> Term:
        name, link = self.mean_name(quantity), LINKS[quantity]
        if self.pooled:
            return Fixed([name], where[:, None], link)
        labels = self.herd_years["herd_year"].tolist()
        codes = _codes(rows.keys["herd_year"], labels)
        return Unpooled(name, link, f"{self.prefix}herd_year", labels, codes, where)

    def timing(self, rows: Rows, lookup: Lookup, rng: np.random.Generator) -> Timing:
        """(sample, row) draws."""
        etas = [each.draws(lookup, rng)(slice(None)) for each in self.predictors(rows)]
        return Timing.of([np.broadcast_to(eta, (len(etas[0]), eta.shape[-1])) for eta in etas])

    def between_animals(self, lookup: Callable[[str], Tensor], mean: Timing) -> dict[str, Tensor]:
        """The variance of each date that stays with an animal from year to year."""
        if "animal" not in self.levels:
            return dict.fromkeys(DATES, 0.0)
        leaving, taking = (lookup(sd_name(self.prefix, "animal", q))[..., None] for q in SHIFTED)
        leaving, taking = (
            leaving * mean.departure_sd,
            taking * mean.duration_cv * mean.usual_duration,
        )
        link = lookup(f"{self.prefix}animal_cor[departure, duration]")[..., None]
        carried = {"duration": -mean.compensation * leaving}
        carried["arrival"] = leaving + carried["duration"]
        return {"departure": leaving**2} | {
            date: days**2 + taking**2 + 2 * link * days * taking for date, days in carried.items()
        }

    def explained(self, lookup: Callable[[str], Tensor]) -> dict[str, Tensor]:
        """The variance of each date, within each herd-year, that is the covariates' doing."""
        if not self.covariates:
            return dict.fromkeys(DATES, 0.0)
        matrix = self.rows().covariates[:, list(self.covariates.values())]
        members = self.tracks.groupby("group").indices.values()
        spreads = np.array([np.atleast_2d(np.cov(matrix[at].T, ddof=0)) for at in members])
        effects = [list(map(lookup, self.effect_names(quantity))) for quantity in SHIFTED]
        leaving, taking = (maths(*row).stack(row, axis=-1)[..., None, :] for row in effects)
        return {
            date: (effect[..., None] * spreads * effect[..., None, :]).sum(axis=(-2, -1))
            for date, effect in zip(DATES, (leaving, taking, leaving + taking), strict=True)
        }


def seasons(model: Records) -> list[Season]:
    return [Season(model, code) for code in range(len(model.spec["seasons"]))]


def dated(model: Records) -> list[Season]:
    return [season for season in seasons(model) if len(season.herd_years)]


def _levels(model: Records, tracks: pd.DataFrame, seen: Array) -> dict[str, list[str]]:
    if model.spec["pooling"] == "none":
        return {}
    labels = keys(tracks)
    found = {"herd": labels["herd"].unique().tolist(), "year": sorted(labels["year"].unique())}
    found = {level: names for level, names in found.items() if len(names) > 1}
    if len(found) == 2:
        found["herd_year"] = labels["herd_year"].unique().tolist()
    repeated = (labels["animal"][seen].value_counts() > 1).sum()
    if repeated >= LEAST_REPEATED and not model.spec["independent"]:
        found["animal"] = labels["animal"].unique().tolist()
    return found


def _varying(model: Records, tracks: pd.DataFrame) -> dict[str, int]:
    matrix, labels = model.covariates[tracks.index], covariates.names(model.spec["covariates"])
    return {label: i for i, label in enumerate(labels) if len(set(matrix[:, i])) > 1}


def _codes(asked: pd.Series, labels: Sequence[str]) -> Array:
    """New labels follow the known ones, and a missing one is -1."""
    return pd.factorize(np.r_[np.array(labels, object), asked.to_numpy(object)])[0][len(labels) :]


def sd_name(prefix: str, level: str, quantity: str) -> str:
    """Animals' SDs are multiples of the SD among one animal's years, and so suit any herd."""
    return f"{prefix}{level}_sd{'_ratio' * (level == 'animal' and quantity != SHARE)}:{quantity}"


def _grouping(
    prefix: str, level: str, labels: list[str], rows: Rows, terms: Sequence[str], values: Array
) -> Grouping:
    names = {"sd": [sd_name(prefix, level, term) for term in terms]}
    names["effect"] = [f"{prefix}{level}_effect:{term}" for term in terms]
    dim = f"{prefix}{level}_{'judged' if SHARE in terms else 'level'}"
    codes, aliases = _codes(rows.keys[level], labels), names | {"dim": [dim]}
    return Grouping(prefix + level, labels, codes, terms, values, [0] * len(terms), aliases)


def shares(model: Records) -> list[tuple[Predictor, pd.DataFrame]]:
    """The log odds of migrating, with its tracks, for each season where covariates may explain it.

    With no migrants at all, that share is all there is to estimate.
    """
    if not len(model.herd_years):
        everyone = np.ones((len(model.tracks), 1))
        return [(Predictor([Fixed([SHARE], everyone, "logit")], 0 * everyone[:, 0]), model.tracks)]
    found = []
    judged = model.tracks[model.tracks["status"].isin([MIGRANT, RESIDENT])]
    for season in [] if model.spec["independent"] else seasons(model):
        tracks, prefix = judged[judged["season_code"] == season.code], season.prefix
        if tracks["status"].nunique() < 2 or not (columns := _varying(model, tracks)):
            continue
        rows, ones = Rows(keys(tracks), model.covariates[tracks.index]), np.ones((len(tracks), 1))
        names = [f"{prefix}mean_{SHARE}", *(f"{prefix}{SHARE}:{label}" for label in columns)]
        design = np.hstack([ones, rows.covariates[:, list(columns.values())]])
        terms: list[Term] = [Fixed(names, design, "logit")]
        for level, labels in _levels(model, tracks, np.ones(len(tracks), bool)).items():
            terms.append(_grouping(prefix, level, labels, rows, [SHARE], ones))
        found.append((Predictor(terms, np.zeros(len(tracks))), tracks))
    return found


def share_counts(
    model: Records, found: Sequence[tuple[Predictor, pd.DataFrame]]
) -> dict[str, Array]:
    status = pd.concat([model.tracks[:0], *(tracks for _, tracks in found)])["status"]
    counted = {"migrant": [MIGRANT], "judged": [MIGRANT, RESIDENT]}
    return {name: status.isin(among).to_numpy(int) for name, among in counted.items()}


def held(model: Records) -> dict[str, float]:
    return {
        sd_name(season.prefix, level, quantity): sd
        for season in dated(model)
        for level in season.levels
        for quantity, sd in HELD_SDS.get(level, {}).items()
    }


def with_held(model: Records) -> dict[str, Prior]:
    return {**model.priors, **{name: Prior("fixed", (sd,)) for name, sd in held(model).items()}}


def reported(
    found: Sequence[Season], of_herd_years: Sequence[Timing], lookup: Callable[[str], Tensor]
) -> Mapping[str, Tensor]:
    """Each herd-year's means and spreads among all its animals, and the effects on arrival."""
    parts, effects = [], {}
    for season, mean in zip(found, of_herd_years, strict=True):
        duration, cv = mean.duration_given(mean.departure)
        part = {"departure": mean.departure, "duration": duration}
        part["arrival"] = mean.departure + duration
        sources = (
            timing.variances(mean),
            season.between_animals(lookup, mean),
            season.explained(lookup),
        )
        part |= {f"{date}_sd": sum(source[date] for source in sources) ** 0.5 for date in DATES}
        parts.append(part | {"duration_cv": cv, "compensation": mean.compensation})
        for names in zip(*map(season.effect_names, DATES), strict=True):
            effects[names[2]] = lookup(names[0]) + lookup(names[1])
    m = maths(*of_herd_years[0])
    return {name: m.concatenate([p[name] for p in parts], axis=-1) for name in parts[0]} | effects


def rough_dates(model: Records) -> Array:
    """(track, departure and duration) by each informative track alone; else by its herd-year."""
    tracks = model.informative
    rough = model.rough.loc[tracks["group"]].set_axis(tracks.index)
    duration = (tracks["arrival"] - tracks["departure"]).clip(0.5).fillna(rough["duration"])
    departure = tracks["departure"].fillna(tracks["arrival"] - duration)
    return np.column_stack([departure.fillna(rough["departure"]), duration])
