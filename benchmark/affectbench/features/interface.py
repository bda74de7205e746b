"""What the rest of affectbench knows of features, whether they are built in, a plugin's or precomputed."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.specs import Spec
from affectbench.features.dependencies import Dependencies
from affectbench.features.streams import Form, Stream
from affectbench.parallel.workers import Workers

if TYPE_CHECKING:
    from affectbench.features.distortion.conditions import Condition


class Features(ABC):
    """One part of `--features a+b`. Wherever it takes `clips`, they are rows of a manifest's table."""

    spec: Spec
    from_audio: bool
    """Whether they are made here from the recordings, so that they can be distorted and can hold no labels."""
    is_measured = False
    """Whether `identity` extracts a few clips on the workers."""
    chooses_layer = False
    """Whether the spec says `layer=best`."""

    @property
    def licence(self) -> str:
        return "unknown"

    @property
    def trained_on(self) -> tuple[str, ...]:
        return ()

    @property
    def names(self) -> tuple[str, ...]:
        """One for each feature, or none."""
        return ()

    def dependencies(self) -> Dependencies:
        return Dependencies()

    @abstractmethod
    def prepare(self) -> str:
        """Fetch and check the model, and give a hash of its settings, weights and source."""

    @abstractmethod
    def identity(self, clips: pd.DataFrame, cache: Path, workers: Workers | None = None) -> str:
        """A hash that changes whenever the features of these clips, in this order, would."""

    @abstractmethod
    def open(
        self,
        clips: pd.DataFrame,
        form: Form,
        cache: Path,
        workers: Workers,
        condition: "Condition | None" = None,
    ) -> Stream:
        """A lazy stream whose row i is row i of `clips`. What the cache lacks is extracted first."""

    def confirm(self) -> None:  # noqa: B027
        """On a worker: refuse unless this machine would make the very features that were prepared."""

    def layer_count(self) -> int:
        """How many numbered layers there are, layer 0 included."""
        raise Refused(f"{self.spec} has no layers")

    def at_layer(self, layer: int) -> "Features":
        """The same features with another `layer` setting."""
        raise Refused(f"{self.spec} has no layers")
