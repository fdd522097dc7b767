"""What a migration model is, and what its fit found, in plain words."""

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.messages import count
from ecobayes.models.migration import draws, predictors, tables, timing
from ecobayes.models.migration.inputs import YEAR
from ecobayes.models.migration.predictors import HELD_SDS, SHARE, Season
from ecobayes.models.migration.records import Records
from ecobayes.models.migration.timing import DATES
from ecobayes.models.migration.tracks.status import STATUSES
from ecobayes.results import printing
from ecobayes.results.fit import Fit
from ecobayes.results.summaries import pooled
from ecobayes.tables import covariates
from ecobayes.tables.dates import calendar_day

MOST_ROWS = 24
FANNED = 1.2


def title(model: Records) -> str:
    tracks = model.tracks
    first, last = tracks["year"].min(), tracks["year"].max()
    animals = count(len(tracks.drop_duplicates(["herd", "animal"])), "animal")
    statuses = ", ".join(f"{(tracks['status'] == status).sum():,} {status}" for status in STATUSES)
    noun = "animal-season" if len(model.spec["seasons"]) > 1 else "animal-year"
    return (
        f"Migration of {animals} in {count(len(model.spec['herds']), 'herd')}, "
        f"{first if first == last else f'{first} to {last}'}: {count(len(tracks), noun)} "
        f"({statuses})."
    )


def equations(model: Records) -> list[str]:
    lines = [
        "expected position = start centre until departure, then a straight line to the end "
        "centre, reached after the duration at a steady or a gradually changing speed",
        "positions: AR(1) with heavy tails in a range, a Brownian bridge on the way",
        "an animal's departure ~ Normal(departure, departure_sd)",
        "its duration ~ Gamma(mean duration - compensation * days late, SD duration * duration_cv)",
        "its centres ~ bivariate Normal, for each range of each herd-year",
    ]
    seasons = predictors.dated(model)
    for season in seasons:
        lines += [f"{season.prefix} {line}".strip() for line in _of_season(season)]
    if seasons and predictors.shares(model):
        lines.append(f"logit {SHARE} = logit mean_{SHARE} + covariates + effects")
    if held := [level for level in HELD_SDS if any(level in s.levels for s in seasons)]:
        sds = ", ".join(f"{level} {HELD_SDS[level]['departure_sd']}" for level in held)
        lines.append(f"each effect ~ Normal(0, its SD); on the two log spreads the SDs are {sds}")
    return lines


def _of_season(season: Season) -> list[str]:
    if not season.pooled:
        return ["each herd-year has five timing parameters to itself"]
    effects = "".join(f" + {level}" for level in season.levels if level != "animal")
    added = " + covariates" * bool(season.covariates) + " + animal" * ("animal" in season.levels)
    return [
        f"departure = mean_departure{effects}{added}",
        f"duration = exp(log mean_duration{effects}){added}",
        f"log departure_sd, log duration_cv = log of their means{effects}",
        f"compensation = mean_compensation{' + herd' * ('herd' in season.levels)}",
    ]


def paragraphs(model: Records, fit: Fit) -> list[str]:
    dated = tables.census(model).query("group >= 0")
    if dated.empty:
        return ['No migrants were found, so there are no dates. fit.summary("animals") says why.']
    drawn = draws.herd_years(model, fit) | {"distance": draws.second_stage(fit, "distance")}
    shared = [*_fanning_out(fit), *_far_range(model, fit)]
    shared += [*_effects(model, fit), *_repeatability(model, fit)]
    if len(dated) == 1 and dated["durations_seen"].all():
        return _one(dated.iloc[0], {name: values[:, 0] for name, values in drawn.items()}) + shared
    if len(dated) <= MOST_ROWS:
        heading = "Mean dates of each herd-year, with 95% intervals."
        rows = [_row(dated.iloc[[i]], drawn) for i in range(len(dated))]
    else:
        heading = "Mean dates of each herd, averaged over its years, with 95% intervals."
        rows = [_row(herd, drawn) for _, herd in dated.groupby(["herd_code", "season_code"])]
    unused = {"herd": len(model.spec["herds"]) == 1, "season": "season" not in model.labels}
    unused["incomplete"] = not dated["incomplete"].any()
    table = pd.DataFrame(rows).drop(columns=[name for name in unused if unused[name]])
    more = 'fit.summary("herd_years") has every herd-year, and the spread among its animals.'
    return [f"{heading} {more}", table.to_string(index=False), *shared]


def _date(days: Array, year: int) -> tuple[str, str]:
    lower, upper = (calendar_day(day, year) for day in np.quantile(days, [0.025, 0.975]))
    return calendar_day(days.mean(), year), f"{lower} to {upper}"


def _one(row: pd.Series, drawn: dict[str, Array]) -> list[str]:
    year = int(row["year"])
    when = f"{row['season']} {year}" if row["season"] else year
    (left, left_within), (came, came_within) = (
        _date(drawn[d], year) for d in ("departure", "arrival")
    )
    early, late = (
        [calendar_day(days.mean(), year) for days in timing.reached(drawn, share)]
        for share in (0.1, 0.9)
    )
    found = [
        f"In {when}, migrants left on average on {left} (day {drawn['departure'].mean():.1f}; 95% "
        f"interval {left_within}) and arrived on {came} (day {drawn['arrival'].mean():.1f}; 95% "
        f"interval {came_within}). They took {printing.estimate(drawn['duration'], 'days')}. The "
        f"two ranges' centres are {printing.estimate(drawn['distance'], 'km')} apart.",
        f"Animals differ: the middle 80% left between {early[0]} and {late[0]}, and arrived "
        f"between {early[1]} and {late[1]}.",
    ]
    return found if row["durations_seen"] >= tables.FEW else found[:1]


def _row(herd_years: pd.DataFrame, drawn: dict[str, Array]) -> dict[str, str]:
    first, last = herd_years["year"].iloc[[0, -1]]
    judged = herd_years[["migrants", "residents"]].sum().sum()
    row = {
        "herd": str(herd_years["herd"].iloc[0]),
        "year": str(first) if first == last else f"{first}-{last}",
        "season": str(herd_years["season"].iloc[0]),
        "migrants": f"{herd_years['migrants'].sum()} of {judged}",
        "incomplete": str(herd_years["incomplete"].sum()),
    }
    titles = {"departure": "departure", "arrival": "arrival", "duration": "days", "distance": "km"}
    for name, heading in titles.items():
        seen = tables.known(herd_years, "duration" if name == "distance" else name)
        if not seen.any():
            row[heading] = "not seen"
            continue
        mean = drawn[name][:, herd_years["group"][seen]].mean(axis=1)
        if name == heading:
            row[heading] = "{} ({})".format(*_date(mean, first if first == last else 2001))
        else:
            row[heading] = f"{mean.mean():,.{int(mean.mean() < 10)}f}"
    return row


def _fanning_out(fit: Fit) -> list[str]:
    km = np.array(
        [draws.second_stage(fit, d).mean(axis=0) for d in ("distance", "animal_distance")]
    )
    between, travelled = km[:, ~np.isnan(km).any(axis=0)]
    if not travelled.sum() > FANNED * between.sum():
        return []
    return [
        "Animals go different ways, so the herd's centre moves less than they do. Their ranges "
        f"are on average {printing.number(travelled.mean(), travelled.mean())} km apart."
    ]


def _far_range(model: Records, fit: Fit) -> list[str]:
    if len(model.spec["seasons"]) < 2:
        return []
    first, second = model.spec["seasons"][:2]
    counts, days = tables.far_range(model, fit)
    sentences = []
    for herd, rows in counts[(counts["season_code"] == 0) & ~np.isnan(days[0])].groupby(
        "herd_code"
    ):
        who = f"Migrants of {model.spec['herds'][herd]}" if model.spec["herds"][1:] else "Migrants"
        sentences.append(
            f"{who} spent on average {printing.estimate(days[:, rows.index].mean(axis=1), 'days')} "
            f"on the far range, between the {first} and the {second} move."
        )
    return sentences


def _effects(model: Records, fit: Fit) -> list[str]:
    coding, lookup, sentences = model.spec["covariates"], draws.lookup(model, fit), []
    for label, baseline in zip(covariates.names(coding), covariates.baselines(coding), strict=True):
        cause = "Each year" if label == YEAR else f"Each unit of {label}"
        cause = cause if baseline is None else f"Against {baseline}, {label}"
        for season in predictors.seasons(model):
            of = season.prefix.replace(":", " ")
            if len(season.herd_years) and label in season.covariates:
                effects = [lookup(f"{season.prefix}{date}:{label}") for date in DATES[:2]]
                changes = [
                    f"{of}{date} by {printing.estimate(effect, 'days')}{_verdict(effect)}"
                    for date, effect in zip(DATES, [*effects, effects[0] + effects[1]], strict=True)
                ]
                sentences.append(f"{cause} changes {'; '.join(changes[:2])}; and {changes[2]}.")
            elif len(season.herd_years):
                sentences.append(
                    f"{label} does not vary among the {of}migrants, so nothing can be said of its "
                    "effect on their dates."
                )
            if (name := f"{season.prefix}{SHARE}:{label}") in model.priors:
                effect = pooled(fit, name)
                sentences.append(
                    f"{cause} multiplies the odds of {of}migration by "
                    f"{printing.estimate(np.exp(effect))}{_verdict(effect)}."
                )
    return sentences


def _verdict(effect: Array) -> str:
    return ", direction unclear" if np.prod(np.quantile(effect, [0.025, 0.975])) < 0 else ""


def _repeatability(model: Records, fit: Fit) -> list[str]:
    found = tables.repeatabilities(model, fit)
    return [
        f"Repeatability{f' of the {season} move' if season else ''}, the share of a year's "
        f"variation that lies between animals: {printing.estimate(found[season, 'departure'])} for "
        f"departure, and {printing.estimate(found[season, 'arrival'])} for arrival."
        for season in dict.fromkeys(season for season, _ in found)
    ]
