"""A survival model's animals, occasions and histories."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ecobayes.maths import Array
from ecobayes.models.detection.histories import ALWAYS, NEVER, Histories
from ecobayes.models.detection.records import NOT_MADE, DetectionModel


class Records(DetectionModel):
    """A unit is an animal. It enters, and is surely seen, when it is marked; and never again."""

    independent = "animals"
    observed_name = "caught"

    @property
    def dims(self) -> dict[str, Any]:
        sizes = self.data["seen"].shape
        return {"marked": np.arange(sizes[0]), "occasion": 1 + np.arange(sizes[1]), "visit": [1]}

    @cached_property
    def caught(self) -> Array:
        return self.data["seen"].values[..., 0] == 1

    @cached_property
    def marking(self) -> Array:
        """(animal, occasion): true at each animal's first capture."""
        return self.caught & (self.caught.cumsum(axis=1) == 1)

    @cached_property
    def surveys(self) -> Array:
        """The occasions on which somebody looked."""
        return np.flatnonzero((self.data["seen"].values != NOT_MADE).any(axis=(0, 2)))

    @property
    def times(self) -> Array:
        return np.array(self.spec["times"])

    def occasions(self, part: str) -> Array:
        """Of the part's rows. Survival's is the start of its interval."""
        return self.places(part) % len(self.times)

    def spans(self, part: str) -> Array:
        if part == "survival":
            return np.diff(self.times).round(9)[self.occasions(part)]
        return super().spans(part)

    @cached_property
    def histories(self) -> Histories:
        entry = np.where(self.marking, ALWAYS, NEVER).astype(np.int32)
        stay = np.roll(self.outcomes("survival"), 1, axis=1)
        detection = self.outcomes("detection") + entry[..., None]
        return Histories(self.caught[..., None], entry, stay, detection)

    def pieces(self) -> Histories:
        """Each release, until the next capture: as in an m-array, most are alike."""
        whole, captures = self.histories, self.caught.cumsum(axis=1, dtype=np.int8)
        animal, release = np.nonzero(self.caught[:, :-1] & (whole.stay[:, 1:] != NEVER))
        copies = whole.take(animal)
        start = np.arange(len(self.times)) == release[:, None]
        followed = (captures - self.caught)[animal] == captures[animal, release][:, None]
        return Histories(
            copies.seen & followed[..., None],
            np.where(start, ALWAYS, NEVER).astype(np.int32),
            np.where(followed, copies.stay, NEVER),
            np.where(followed[..., None], copies.detection, NEVER),
        )

    def row_labels(self, part: str) -> pd.Index:
        animal = self.data["row_label"].values[self.places(part) // len(self.times)]
        time = pd.Index(self.spec["labels"])[self.occasions(part)]
        return pd.MultiIndex.from_arrays([animal, time], names=["row", "time"])

    def estimable(self, part: str) -> Array:
        last = self.occasions(part) >= self.surveys[-2 if part == "survival" else -1]
        return ~(last & self.spec["last_is_product"])

    @property
    def untold(self) -> list[str]:
        """The table of occasions says the same more plainly."""
        names = [name for predictor in self.predictors.values() for name in predictor.names]
        return self.confounded + [name for name in names if ":time[" in name]
