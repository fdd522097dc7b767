"""An occupancy model's sites, species, seasons and histories."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.models.detection import parts
from ecobayes.models.detection.histories import NEVER, Histories, opposite
from ecobayes.models.detection.records import NOT_MADE, DetectionModel
from ecobayes.models.occupancy import community
from ecobayes.models.occupancy.community import SPECIES
from ecobayes.tables import values
from ecobayes.terms.group import announce_new
from ecobayes.terms.predictor import Predictor


class Records(DetectionModel):
    """A unit is one species at one site, and the species change fastest."""

    independent = "sites"
    observed_name = "seen"

    @property
    def labels(self) -> dict[str, list[Any]]:
        """Of the sites, the species and the seasons. One that is not named is None."""
        return self.spec["labels"]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.labels.values()))

    @property
    def is_community(self) -> bool:
        return self.shape[1] > 1

    @property
    def is_dynamic(self) -> bool:
        return self.shape[2] > 1

    @property
    def together(self) -> int:
        return self.shape[1]

    @property
    def dims(self) -> dict[str, Any]:
        sites, species, seasons = ([str(x) for x in each] for each in self.labels.values())
        units = {"site": sites}
        if self.is_community:
            units = {"site_species": [f"{site}: {name}" for site in sites for name in species]}
        visits = 1 + np.arange(self.data.sizes["visit"])
        return units | {"season": seasons if self.is_dynamic else [1], "visit": visits}

    @cached_property
    def visits(self) -> Array:
        """How many were made, by site, species and season."""
        return (self.data["seen"].values != NOT_MADE).sum(axis=2).reshape(self.shape)

    @cached_property
    def detections(self) -> Array:
        return (self.data["seen"].values == 1).sum(axis=2).reshape(self.shape)

    @cached_property
    def _next_visits(self) -> tuple[Array, Array]:
        """For each visit but the last: whether it was the first to detect, and another followed."""
        seen = self.data["seen"].values
        made, first = seen != NOT_MADE, (seen == 1).cumsum(axis=2) - (seen == 1) == 0
        followed = np.maximum.accumulate(made[..., :0:-1], axis=2)[..., ::-1]
        asked = (made & first)[..., :-1]
        return (seen[..., :-1] == 1)[asked], followed[asked]

    @property
    def stops_when_seen(self) -> bool:
        """Whether this is a removal design."""
        detected, followed = self._next_visits
        return self.visits_follow_detections and bool(followed[detected].mean() < 0.5)

    @property
    def visits_follow_detections(self) -> bool:
        """Whether a first detection made another visit much more or less likely."""
        detected, followed = self._next_visits
        if detected.all() or not detected.any():
            return False
        gap = abs(followed[detected].mean() - followed[~detected].mean())
        return bool(gap > 0.3) and parts.differ(followed, detected)

    @cached_property
    def histories(self) -> Histories:
        # Colonisation and extinction take their covariates from the season that is ending.
        entry = np.roll(self.outcomes("colonisation"), 1, axis=1)
        stay = np.roll(opposite(self.outcomes("extinction")), 1, axis=1)
        entry[:, 0], stay[:, 0] = self.outcomes("occupancy")[:, 0], NEVER
        detection = self.outcomes("detection")
        return Histories(
            (self.data["seen"].values == 1) & (detection != NEVER), entry, stay, detection
        )

    def row_labels(self, part: str) -> pd.Index:
        levels = self.labels | ({"visit": self.dims["visit"]} if part == "detection" else {})
        codes = np.unravel_index(self.places(part), [len(each) for each in levels.values()])
        columns = {
            k: np.array(v, object)[c] for (k, v), c in zip(levels.items(), codes, strict=True)
        }
        named = [key for key, each in levels.items() if len(each) > 1]
        return pd.DataFrame(columns).infer_objects().set_index(named).index

    def predictor_at(self, part: str, rows: pd.DataFrame, typical: bool = False) -> Predictor:
        predictor = super().predictor_at(part, rows, typical)
        if not self.is_community:
            return predictor
        species, codes = self.labels[SPECIES], np.full(len(rows), -1)
        if not typical:
            column = self.spec["species_column"]
            codes, new = values.look_up(rows[column], species)
            announce_new(column, new)
        return community.with_species(
            predictor, self.spec["parts"][part]["community"], species, codes
        )
