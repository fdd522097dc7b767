"""A survival model and its findings, in plain words."""

from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import count
from ecobayes.models.survival import tables
from ecobayes.models.survival.records import Records
from ecobayes.results.fit import Fit
from ecobayes.results.printing import estimate, wrap


def title(model: Records) -> str:
    again = count(int((model.caught.sum(axis=1) > 1).sum()), "animal")
    return (
        f"Survival (Cormack-Jolly-Seber) of {model.spec['animals']:,} marked animals over "
        f"{len(model.surveys)} occasions; {again} caught again."
    )


def equations(model: Records) -> list[str]:
    return [
        "alive ~ Bernoulli(alive before · survival ^ time between), from its first capture",
        "caught ~ Bernoulli(alive · detection)",
    ]


def group_name(row: pd.Series) -> str:
    """'sex = F, newly marked'."""
    values = {k: f"{v:.15g}" if isinstance(v, float) else v for k, v in row.items()}
    return ", ".join(
        f"{v} marked" if k == tables.MARKED else f"{k} = {v}" for k, v in values.items()
    )


def by_group(found: tables.Occasions, parameter: str) -> dict[str, Any]:
    """The rows of `found` for each group, by its name."""
    rows = found.labels[found.labels["parameter"] == parameter]
    if not found.by:
        return {"": rows.index} if len(rows) else {}
    groups = rows.groupby(found.by, observed=True, dropna=False)
    return {group_name(group[found.by].iloc[0]): group.index for _, group in groups}


def findings(model: Records, fit: Fit) -> list[str]:
    found, labels = tables.by_occasion(model, fit), model.spec["labels"]
    start, end = (found.labels[name].to_numpy() for name in ("start", "end"))
    unit = model.spec["unit"]
    each = "from one occasion to the next" if unit == "interval" else f"for each {unit}"
    heads = {
        tables.SURVIVAL: f"Apparent survival {each}, which counts leaving for good as death,",
        tables.RECAPTURE: "The chance of catching an animal that is alive and present",
        tables.PRODUCT: f"The chance of surviving from {labels[model.surveys[-2]]} to "
        f"{labels[model.surveys[-1]]} and being caught then",
    }
    paragraphs = []
    for parameter, head in heads.items():
        groups, said, varies = by_group(found, parameter), {}, False
        for name, rows in groups.items():
            spans = (model.times[end] - model.times[start])[rows]
            weights = spans if parameter == tables.SURVIVAL else None
            said[name] = estimate(np.average(found.draws[:, rows], 1, weights))
            varies |= bool(np.ptp(found.draws[:, rows].mean(axis=0)) > 0.005)
        if not said:
            continue
        lead, tail = f"{head} {'averages' if varies else 'is'}", []
        if varies:
            middles = np.median(found.draws[:, np.concatenate(list(groups.values()))], axis=0)
            tail.append(
                f"By occasion it runs from {middles.min():.2f} to {middles.max():.2f}: see "
                "summary('occasions')."
            )
        if len(distinct := set(said.values())) == 1:
            paragraphs.append(" ".join([f"{lead} {distinct.pop()}.", *tail]))
            continue
        width, shown = max(map(len, said)), list(said.items())[: 2 * tables.MOST_GROUPS]
        lines = [f"  {name:<{width}}  {value}" for name, value in shown]
        lines += [f"  and so on, for {len(said):,} groups"] * (len(said) > len(shown))
        paragraphs.append("\n".join([*wrap([f"{lead}:"]), *lines, *tail]))
    return paragraphs
