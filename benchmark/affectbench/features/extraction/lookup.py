"""Finding clips' features in the cache, in the form that a head takes. What is missing is extracted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from affectbench.base.arrays import Array
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.features.audio.waveforms import DECODER
from affectbench.features.cache.digests import digest_of
from affectbench.features.cache.shards import Stored, new_shard
from affectbench.features.cache.shelves import Kind, Shelf, shelf_of
from affectbench.features.extraction.factory import ExtractorFactory
from affectbench.features.extraction.recordings import Recordings
from affectbench.features.extraction.shard_workers import ShardWorkers
from affectbench.features.extraction.shard_writing import Clip, mean_frame
from affectbench.features.extractor import LayeredExtractor, TextExtractor
from affectbench.features.streams import Form

if TYPE_CHECKING:
    from affectbench.features.distortion.conditions import Condition


@dataclass(frozen=True)
class Lookup:
    """Where a method takes `skip`, it marks the clips that another shelf has served already."""

    factory: ExtractorFactory
    key: str
    """The factory's key, together with a plugin's measured version."""
    recordings: Recordings
    condition: "Condition | None"
    cache: Path
    writers: ShardWorkers

    @property
    def identity(self) -> str:
        return digest_of(self.key, self.factory.layer)

    def in_form(self, form: Form) -> Stored:
        if form == "layers":
            depth = self.factory.depth()
            return self._with_every_layer(self.complete("layers")).part(0, depth)
        if self.factory.layer == "all":
            if form != "pooled":
                raise Refused(f"{self.factory.spec}: layer=all gives no frames. Give a layer's number.")
            return replace(self.in_form("layers"), flat=True)
        if form != "pooled":
            return replace(self.complete(form), flat=form == "audio")
        if isinstance(self.factory.extractor, LayeredExtractor):
            means = self._means_of_one_layer()
        else:
            means = self._fill("pooled", self._cached_means())
        self.recordings.refuse_incomplete(means, self.factory.spec)
        return replace(means, flat=True)

    def complete(self, kind: Kind) -> Stored:
        stored = self._fill(kind, self._find(kind))
        self.recordings.refuse_incomplete(stored, self.factory.spec)
        return stored

    def _means_of_one_layer(self) -> Stored:
        """From pooled layers, or else from cached frames, or else from a new pass that pools every layer."""
        depth, layer = self.factory.depth(), self.factory.layer
        if layer is None:
            row = depth
        elif isinstance(layer, int) and 0 <= layer < depth:
            row = layer
        else:
            raise Refused(
                f"{self.factory.spec}: the layer must be best, all or a number from 0 to {depth - 1}"
            )
        layers = self._find("layers")
        means = self._cached_means(skip=layers.found)
        layers = self._with_every_layer(self._fill("layers", layers, skip=means.found))
        return layers.part(row, 1).otherwise(means)

    def _with_every_layer(self, layers: Stored) -> Stored:
        rows = self.factory.depth() + 1
        if (layers.places["size"] != layers.part(0, rows).places["size"]).any():
            raise Refused(f"{self.factory.spec}: pool_layers must give depth() + 1 = {rows} rows for a clip")
        return layers

    def _cached_means(self, skip: Array | None = None) -> Stored:
        """The means that the cache has, and those that can be taken from its frames."""
        means = self._find("pooled", skip)
        done = means.found if skip is None else means.found | skip
        if done.all() or not (frames := self._find("frames", skip=done)).found.any():
            return means
        shelf, rows = self._shelf("pooled"), np.flatnonzero(frames.found)
        with shelf.filling(), new_shard(shelf.folder) as add:
            for row in rows[:, None]:
                add(self.recordings.digests[row[0]], map(mean_frame, frames.read(row)))
        return means.otherwise(self._find("pooled", skip=done))

    def _fill(self, kind: Kind, stored: Stored, skip: Array | None = None) -> Stored:
        """`stored`, and as many of its missing clips as can be extracted."""
        digests, paths, spans = self.recordings.digests, self.recordings.paths, self.recordings.spans
        unneeded = np.array([digest in self.recordings.faults for digest in digests], bool)
        if skip is not None:
            unneeded |= skip
        if (stored.found | unneeded).all():
            return stored
        texts: Sequence[str | None] = [None] * len(stored)
        if isinstance(self.factory.extractor, TextExtractor) and kind in ("frames", "pooled"):
            texts = self.complete("transcripts").texts()
        shelf = self._shelf(kind)
        with shelf.filling():
            # Another run may have added clips while this one waited for the shelf.
            stored = stored.otherwise(self._find(kind, skip=stored.found | unneeded))
            rows = np.flatnonzero(~(stored.found | unneeded)).tolist()
            clips = {digests[row]: Clip(digests[row], paths[row], spans[row], texts[row]) for row in rows}
            if clips:
                self.writers.extract(kind, shelf, list(clips.values()))
            return stored.otherwise(self._find(kind, skip=stored.found | unneeded))

    def _find(self, kind: Kind, skip: Array | None = None) -> Stored:
        digests = self.recordings.digests
        if skip is not None:
            digests = [b"" if skipped else digest for digest, skipped in zip(digests, skip, strict=True)]
        return self._shelf(kind).find(digests)

    def _shelf(self, kind: Kind) -> Shelf:
        spec, extractor = self.factory.spec, self.factory.extractor
        if kind == "audio":
            identity = digest_of(DECODER, extractor.sample_rate, extractor.min_seconds)
        elif kind == "transcripts" and (shared := self.factory.transcripts_key()):
            identity = shared
        elif kind == "layers":
            identity = self.key
            spec = replace(spec, settings={k: v for k, v in spec.settings.items() if k != "layer"})
        else:
            identity = self.identity
        condition = self.condition.key if self.condition else CLEAN
        return shelf_of(self.cache, str(spec), identity, kind, condition)
