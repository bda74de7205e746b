"""openSMILE's functionals: one vector of statistics for a clip."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import ClassVar

import numpy as np

from affectbench.base.arrays import Array, Floats32
from affectbench.features.distortion.mixing import PEAK
from affectbench.features.extractor import Extractor


@dataclass
class _Functionals(Extractor):
    feature_set: ClassVar[str]

    min_seconds = 0.06
    max_seconds = 120.0
    licence = "audEERING Research License (research only)"
    thread_safe = True

    @cached_property
    def names(self) -> Sequence[str]:  # type: ignore[override]
        import opensmile

        return tuple(opensmile.Smile(opensmile.FeatureSet[self.feature_set]).feature_names)

    def prepare(self) -> str:
        return f"1/{self.feature_set}/opensmile {version('opensmile')}"

    def load(self) -> None:
        import opensmile

        self._smile = opensmile.Smile(opensmile.FeatureSet[self.feature_set])

    def extract(self, waveform: Floats32) -> Array:
        return np.ravel(self._smile(np.clip(waveform, -1.0, PEAK), self.sample_rate))


class Egemaps(_Functionals):
    feature_set = "eGeMAPSv02"


class Compare(_Functionals):
    feature_set = "ComParE_2016"
