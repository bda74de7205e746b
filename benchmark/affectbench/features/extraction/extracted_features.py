"""Features that an extractor makes from the recordings."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.features.cache.digests import digest_of
from affectbench.features.dependencies import Dependencies
from affectbench.features.extraction.factory import ExtractorFactory
from affectbench.features.extraction.lookup import Lookup
from affectbench.features.extraction.recordings import Recordings
from affectbench.features.extraction.shard_workers import ShardWorkers
from affectbench.features.extractor import Extractor, TextExtractor
from affectbench.features.interface import Features
from affectbench.features.streams import Form, Stream
from affectbench.parallel.workers import Workers

if TYPE_CHECKING:
    from affectbench.features.distortion.conditions import Condition


class ExtractedFeatures(Features):
    from_audio = True

    def __init__(self, factory: ExtractorFactory) -> None:
        self.factory = factory
        self.spec = factory.spec
        self.chooses_layer = factory.layer == "best"

    @property
    def licence(self) -> str:
        return str(self.factory.extractor.licence)

    @property
    def trained_on(self) -> tuple[str, ...]:
        corpora = self.factory.extractor.trained_on
        return (corpora,) if isinstance(corpora, str) else tuple(corpora)

    @property
    def names(self) -> tuple[str, ...]:
        return self.factory.names()

    def dependencies(self) -> Dependencies:
        return self.factory.dependencies()

    @property
    def transcribes(self) -> bool:
        return isinstance(self.factory.extractor, TextExtractor)

    def prepare(self) -> str:
        return digest_of(self.factory.key(), self.factory.layer)

    def confirm(self) -> None:
        self.factory.confirm()

    def layer_count(self) -> int:
        return self.factory.depth()

    def at_layer(self, layer: int) -> "ExtractedFeatures":
        spec = replace(self.spec, settings={**self.spec.settings, "layer": str(layer)})
        return type(self)(self.factory.with_settings(spec))

    def identity(self, clips: pd.DataFrame, cache: Path, workers: Workers | None = None) -> str:
        lookup = self._lookup(clips, cache, workers or Workers(), None)
        lookup.recordings.refuse_unopened()
        return digest_of(lookup.identity, hashlib.sha256(b"".join(lookup.recordings.digests)).digest())

    def open(
        self,
        clips: pd.DataFrame,
        form: Form,
        cache: Path,
        workers: Workers,
        condition: "Condition | None" = None,
    ) -> Stream:
        """An extractor that gives one vector has one frame."""
        if self.chooses_layer and form != "layers":
            raise Refused(f"{self.spec}: layer=best is for runs on pooled features. Give a layer's number.")
        if condition and condition.key == CLEAN:
            condition = None
        source = self._lookup(clips, cache, workers, condition).in_form(form)
        return Stream(str(self.spec), form, source, np.arange(len(clips)), self._extractor_for_heads())

    def transcripts(
        self, clips: pd.DataFrame, cache: Path, workers: Workers, condition: "Condition | None" = None
    ) -> list[str]:
        """What the recogniser of `words` hears in each clip."""
        if not self.transcribes:
            raise Refused(f"{self.spec} makes no transcripts. The words extractor does.")
        return self._lookup(clips, cache, workers, condition).complete("transcripts").texts()

    def _extractor_for_heads(self) -> Extractor | None:
        return self.factory.extractor

    def _lookup(
        self, clips: pd.DataFrame, cache: Path, workers: Workers, condition: "Condition | None"
    ) -> Lookup:
        if len(clips) and clips["audio"].isna().all():
            raise Refused(
                f"{self.spec} needs recordings, and these clips were imported without any. "
                "Import the corpus with its audio, or use precomputed features."
            )
        key, recordings = self.factory.key(), Recordings(clips, cache)
        writers = ShardWorkers(self.factory, recordings, condition, workers)
        return Lookup(self.factory, key, recordings, condition, cache, writers)
