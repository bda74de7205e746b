"""`--features precomputed,path=...`: features that were made elsewhere."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.base.specs import Spec, configure
from affectbench.features.built_in import Precomputed
from affectbench.features.cache.digests import digest_of
from affectbench.features.interface import Features
from affectbench.features.precomputed.matching import precomputed_identity, precomputed_source
from affectbench.features.streams import Form, Stream
from affectbench.parallel.workers import Workers

if TYPE_CHECKING:
    from affectbench.features.distortion.conditions import Condition


class PrecomputedFeatures(Features):
    from_audio = False

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.path = configure(Precomputed, spec).path

    def prepare(self) -> str:
        return digest_of(str(self.path), None)

    def identity(self, clips: pd.DataFrame, cache: Path, workers: Workers | None = None) -> str:
        return precomputed_identity(self.spec, clips, cache)

    def open(
        self,
        clips: pd.DataFrame,
        form: Form,
        cache: Path,
        workers: Workers,
        condition: "Condition | None" = None,
    ) -> Stream:
        if condition and condition.key != CLEAN:
            raise Refused(f"precomputed features have no audio to which {condition.name} could be applied")
        source = precomputed_source(self.spec, clips, form, cache)
        return Stream(str(self.spec), form, source, np.arange(len(clips)))
