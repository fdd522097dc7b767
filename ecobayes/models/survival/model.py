"""The survival model."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from ecobayes.messages import Note
from ecobayes.models.detection.model import Described
from ecobayes.models.linear import MOST_LOW_RANK_EFFECTS
from ecobayes.models.survival import checks, findings, tables
from ecobayes.models.survival.records import Records
from ecobayes.results.fit import Fit
from ecobayes.sampling.effort import Effort

MANY_ROWS = 30_000


class Survival(Records, Described, kind="survival"):
    """An unfitted survival model, as `ecobayes.survival` returns it.

    >>> print(ecobayes.survival(ecobayes.datasets.warblers(), "~ sex"))
    """

    method = (
        "We fitted a Bayesian Cormack-Jolly-Seber model of apparent survival and recapture, given "
        "each animal's first capture, with non-centred effects for any groups."
    )

    def title(self) -> str:
        return findings.title(self)

    def equations(self) -> list[str]:
        return findings.equations(self) + super().equations()

    def declare(self) -> None:
        from ecobayes.models.survival import graph

        graph.build(self)

    def findings(self, fit: Fit) -> list[str]:
        doubt = "The model does not fit the occasions, so survival may be biased: see Take care."
        doubts = [doubt] * (not checks.assumptions(self, fit)[0].ok)
        return doubts + findings.findings(self, fit) + super().findings(fit)

    def checks(self, fit: Fit) -> list[Note]:
        return checks.assumptions(self, fit) + super().checks(fit)

    def effort(self) -> Effort:
        effort = super().effort()
        if len(self.distinct["survival"][0]) + len(self.distinct["detection"][0]) > MANY_ROWS:
            effort = replace(effort, draws=500, tune=150, target_accept=0.85)
        if not self.spec["last_is_product"]:
            return effort
        # The last survival and recapture lie along a curved ridge.
        adaptation = "low_rank" if self.effects() <= MOST_LOW_RANK_EFFECTS else "diag"
        target = max(0.9, effort.target_accept)
        return replace(effort, draws=2 * effort.draws, target_accept=target, adaptation=adaptation)

    def particular_tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        return {"occasions": partial(tables.occasions, self)}

    def particular_plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.models.survival import plots

        return {"occasions": partial(plots.occasions, self)}
