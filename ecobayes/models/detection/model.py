"""The tables, figures and words that every model of imperfect detection has."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.messages import Note, choose
from ecobayes.models.detection import findings, prediction
from ecobayes.models.detection.records import DetectionModel
from ecobayes.results import effects, maps, means, predictive, ratios, summaries, term_findings
from ecobayes.results.fit import Fit
from ecobayes.results.margins import Margins


class Described(DetectionModel):
    @abstractmethod
    def particular_tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]: ...

    @abstractmethod
    def particular_plots(self) -> Mapping[str, Callable[..., Any]]: ...

    @cached_property
    def margins(self) -> dict[str, Margins]:
        found = {}
        for part, rows in self.rows.items():
            known, spec = np.flatnonzero(self.estimable(part)), self.spec["parts"][part]
            found[part] = Margins.of_formula(
                part,
                "logit",
                rows.iloc[known].reset_index(drop=True),
                spec["coding"],
                self.predictors[part].take(known),
                [name for name in spec["logical"] if name in rows],
                dates=spec["dates"],
                at=partial(self.predictor_at, part, typical=True),
            )
        return found

    @property
    def fields(self) -> maps.Formulas:
        return maps.with_fields({
            part: (self.rows[part], spec["coding"], findings.scale(part))
            for part, spec in self.spec["parts"].items()
        })  # fmt: skip

    @property
    def located(self) -> tuple[str, ...]:
        """The tables and figures that show coordinates."""
        return ("field",) if self.fields else ()

    sensitive_tables = sensitive_plots = property(lambda self: self.located)

    def columns(self) -> Mapping[str, str]:
        read = {
            part: ", ".join(spec["sources"].values()) for part, spec in self.spec["parts"].items()
        }
        return self.spec["columns"] | {
            f"for {part}": names for part, names in read.items() if names
        }

    def equations(self) -> list[str]:
        return findings.equations(self)

    def findings(self, fit: Fit) -> list[str]:
        return findings.findings(self, self.margins, fit)

    def checks(self, fit: Fit) -> list[Note]:
        notes = [note for p in self.predictors.values() for note in term_findings.checks(p, fit)]
        return findings.unsettled(self, fit) + notes

    def tables(self) -> Mapping[str, Callable[..., pd.DataFrame]]:
        named = {
            "parameters": summaries.parameters,
            **self.particular_tables(),
            **means.tables(self.margins),
        }
        if ratios.offered(self.margins):
            named["ratios"] = partial(ratios.table, self.margins)
        if terms := [term for terms_of_part in self._grouped().values() for term in terms_of_part]:
            named["groups"] = partial(effects.groups_table, terms)
        return named | ({"field": partial(maps.table, self.fields)} if self.fields else {})

    def plots(self) -> Mapping[str, Callable[..., Any]]:
        from ecobayes.results import effect_plots

        named = {**self.particular_plots(), **effect_plots.plots(self.margins)}
        if self._grouped():
            named["groups"] = self._groups_figure
        return named | ({"field": partial(maps.figure, self.fields)} if self.fields else {})

    def _grouped(self) -> dict[str, list[Any]]:
        found = {part: [*p.groupings, *p.series] for part, p in self.predictors.items()}
        return {part: terms for part, terms in found.items() if terms}

    def _groups_figure(self, fit: Fit, part: str | None = None, ax: Any = None) -> Any:
        grouped = self._grouped()
        part = choose("part", part or next(iter(grouped)), grouped)
        return effects.groups_figure(grouped[part], findings.scale(part), fit, ax)

    def predict(
        self,
        fit: Fit,
        table: pd.DataFrame | None,
        prob: float,
        noise: bool,
        rng: np.random.Generator,
        part: str | None = None,
        groups: str = "given",
        scale: str = "response",
        draws: bool = False,
    ) -> Any:
        predictive.prediction_options(groups, scale, noise)
        part = choose("part", part or next(iter(self.rows)), self.rows)
        lookup = summaries.lookup(fit)
        chance, index = self.chance_at(part, table, groups, lookup, rng)
        samples = len(lookup(self.predictors[part].names[0]))
        block = partial(prediction.on_scale, chance, scale, noise, rng)
        return predictive.predicted(block, index, samples, prob, draws)

    def chance_at(self, part: str, table: pd.DataFrame | None, *how: Any) -> tuple[Any, pd.Index]:
        """Draws of a part's probability at any block of the rows; and the rows' labels."""
        rows = self.rows[part] if table is None else prediction.read(self, part, table)
        index = self.row_labels(part) if table is None else table.index
        return prediction.chance(self, part, rows, *how), index
