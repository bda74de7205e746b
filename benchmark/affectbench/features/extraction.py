"""Opening a stream of features: find what the cache has, and have workers extract the rest."""

import hashlib
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.base.progress import log, progress
from affectbench.base.wording import count, some
from affectbench.features.audio.waveforms import DECODER
from affectbench.features.batches import Fault
from affectbench.features.cache.digests import digest_of
from affectbench.features.cache.recording_keys import recording_keys
from affectbench.features.cache.shards import Stored, new_shard
from affectbench.features.cache.shelves import DIGESTS, Kind, Shelf, shelf_of
from affectbench.features.extractor import Extractor, LayeredExtractor, TextExtractor
from affectbench.features.failures import prints_diverted
from affectbench.features.plugins.samples import Sample, extract_if_alike
from affectbench.features.plugins.versions import current_version
from affectbench.features.precomputed.matching import precomputed_identity, precomputed_source
from affectbench.features.registry import Features
from affectbench.features.shard_writing import Clip, Unit, cut_into_shards, extract_unit, mean_frame
from affectbench.features.streams import Form, Stream
from affectbench.parallel.workers import WorkerDied, Workers, first_fatal

if TYPE_CHECKING:
    from affectbench.features.distortion.conditions import Condition

_FAILURES_BEFORE_GIVING_UP = 64
_FAULTS_SHOWN = 1000


def open_stream(
    features: Features,
    clips: pd.DataFrame,
    form: Form,
    cache: Path,
    workers: Workers,
    condition: "Condition | None" = None,
) -> Stream:
    """A lazy stream whose row i is row i of `clips`, a manifest's table. What the cache lacks is extracted.

    An extractor that gives one vector has one frame.
    """
    condition = None if condition is None or condition.key == CLEAN else condition
    if features.extractor is None:
        if condition:
            raise Refused(f"precomputed features have no audio to which {condition.name} could be applied")
        given = precomputed_source(features.spec, clips, form, cache)
        return Stream(str(features.spec), form, given, np.arange(len(clips)))
    if features.chooses_layer and form != "layers":
        raise Refused(f"{features.spec}: layer=best is for runs on pooled features. Give a layer's number.")
    work = _Extraction.of(features, features.extractor, clips, cache, workers, condition)
    if form == "pooled":
        source = work.pooled()
    elif form == "layers":
        depth = features.depth()
        source = work.layers().part(0, depth)
    else:
        source = replace(work.complete(form), flat=form == "audio")
    extractor = None if features.class_name else features.extractor
    return Stream(str(features.spec), form, source, np.arange(len(clips)), extractor)


def stream_identity(
    features: Features, clips: pd.DataFrame, cache: Path, workers: Workers | None = None
) -> str:
    """A hash of the extractor and of these clips' content, in order. Only a plugin's samples are extracted."""
    if features.extractor is None:
        return precomputed_identity(features.spec, clips, cache)
    work = _Extraction.of(features, features.extractor, clips, cache, workers or Workers(), None)
    if work.faults:
        shown = 5 if len(work.faults) == len(clips) else _FAULTS_SHOWN
        refusal = work.refusal(f"{count(len(work.faults), 'recording')} cannot be opened", shown)
        refusal.add_note("If the corpus has moved, import it again from its new folder.")
        raise refusal
    return digest_of(features.prepare(), hashlib.sha256(b"".join(work.digests)).digest())


def read_transcripts(
    features: Features,
    clips: pd.DataFrame,
    cache: Path,
    workers: Workers,
    condition: "Condition | None" = None,
) -> list[str]:
    """What the recogniser of `words` hears in each clip."""
    if not isinstance(features.extractor, TextExtractor):
        raise Refused(f"{features.spec} makes no transcripts. The words extractor does.")
    work = _Extraction.of(features, features.extractor, clips, cache, workers, condition)
    return work.complete("transcripts").texts()


@dataclass
class _Extraction:
    features: Features
    extractor: Extractor
    ids: list[str]
    paths: list[str]
    digests: list[bytes]
    """A file that cannot be opened has a stand-in, so that the other clips' work is still done."""
    cache: Path
    workers: Workers
    condition: "Condition | None"
    faults: dict[bytes, Fault] = field(default_factory=dict)
    samples: Mapping[Clip, Sample] = field(default_factory=dict)
    """What a plugin made of a few clips when the command began."""

    @classmethod
    def of(
        cls,
        features: Features,
        extractor: Extractor,
        clips: pd.DataFrame,
        cache: Path,
        workers: Workers,
        condition: "Condition | None",
    ) -> "_Extraction":
        if len(clips) and clips["audio"].isna().all():
            raise Refused(
                f"{features.spec} needs recordings, and these clips were imported without any. "
                "Import the corpus with its audio, or use precomputed features."
            )
        features.prepare()
        paths = clips["audio"].fillna("").tolist()
        work = cls(features, extractor, clips["id"].tolist(), paths, [], cache, workers, condition)
        for row, digest in enumerate(recording_keys(paths, cache / DIGESTS)):
            if isinstance(digest, OSError):
                reason, digest = str(digest.strerror) if paths[row] else "has no recording", b"%d" % row
                work.faults[digest] = Fault(reason)
            work.digests.append(digest)
        if features.plugin:
            opened = [
                Clip(d, path) for d, path in zip(work.digests, paths, strict=True) if d not in work.faults
            ]
            version = current_version(features, opened, cache, workers)
            features.version, work.samples = version.name, version.samples
        return work

    def complete(self, kind: Kind) -> Stored:
        return self._whole(self._fill(kind, self._find(kind)))

    def layers(self) -> Stored:
        return self._with_every_layer(self.complete("layers"))

    def pooled(self) -> Stored:
        """From pooled layers, or else from cached frames, or else from a new pass."""
        if not isinstance(self.extractor, LayeredExtractor):
            means = self._fill("pooled", self._pool_cached_frames(self._find("pooled")))
            return replace(self._whole(means), flat=True)
        depth, layer = self.features.depth(), self.features.layer
        row = depth if layer is None else layer
        if not isinstance(row, int) or (layer is not None and not 0 <= row < depth):
            raise Refused(f"{self.features.spec}: the layer must be best or a number from 0 to {depth - 1}")
        layers = self._find("layers")
        means = self._pool_cached_frames(self._find("pooled", skip=layers.found), skip=layers.found)
        layers = self._with_every_layer(self._fill("layers", layers, skip=means.found))
        return replace(self._whole(layers.part(row, 1).otherwise(means)), flat=True)

    def _shelf(self, kind: Kind) -> Shelf:
        spec, extractor = self.features.spec, self.extractor
        if kind == "audio":
            identity = digest_of(DECODER, extractor.sample_rate, extractor.min_seconds)
        elif kind == "transcripts" and isinstance(extractor, TextExtractor) and not self.features.plugin:
            identity = digest_of(DECODER, extractor.recogniser_identity())
        elif kind == "layers":
            identity = self.features.identity_of_layers()
            spec = replace(spec, settings={k: v for k, v in spec.settings.items() if k != "layer"})
        else:
            identity = self.features.prepare()
        return shelf_of(
            self.cache, str(spec), identity, kind, self.condition.key if self.condition else CLEAN
        )

    def _find(self, kind: Kind, skip: Array | None = None) -> Stored:
        if skip is None:
            return self._shelf(kind).find(self.digests)
        return self._shelf(kind).find([b"" if s else d for d, s in zip(self.digests, skip, strict=True)])

    def _pool_cached_frames(self, means: Stored, skip: Array | None = None) -> Stored:
        done = means.found if skip is None else means.found | skip
        if done.all() or not (frames := self._find("frames", skip=done)).found.any():
            return means
        shelf, rows = self._shelf("pooled"), np.flatnonzero(frames.found)
        with shelf.filling(), new_shard(shelf.folder) as add:
            for row in rows[:, None]:
                add(self.digests[row[0]], map(mean_frame, frames.read(row)))
        return means.otherwise(self._find("pooled", skip=done))

    def _fill(self, kind: Kind, stored: Stored, skip: Array | None = None) -> Stored:
        """`stored`, and as many of its missing clips as can be extracted."""
        unneeded = np.array([digest in self.faults for digest in self.digests], bool)
        unneeded |= False if skip is None else skip
        if (stored.found | unneeded).all():
            return stored
        texts: Sequence[str | None] = [None] * len(stored)
        if isinstance(self.extractor, TextExtractor) and kind in ("frames", "pooled"):
            texts = self.complete("transcripts").texts()
        shelf = self._shelf(kind)
        with shelf.filling():
            stored = stored.otherwise(self._find(kind, skip=stored.found | unneeded))
            rows = np.flatnonzero(~(stored.found | unneeded)).tolist()
            clips = {self.digests[row]: Clip(self.digests[row], self.paths[row], texts[row]) for row in rows}
            if clips:
                self._extract(kind, shelf, list(clips.values()))
            return stored.otherwise(self._find(kind, skip=stored.found | unneeded))

    def _extract(self, kind: Kind, shelf: Shelf, clips: list[Clip]) -> None:
        threads = self.extractor.thread_safe or kind == "audio"
        units = [
            Unit(self.features, kind, self.condition, self.workers.device, shard, shelf.folder)
            for shard in cut_into_shards(clips, threads)
        ]
        extract = partial(extract_if_alike, {} if kind == "audio" else self.samples)
        results = self.workers.map(extract, units, threads=threads, uses_torch=self.features.uses_torch)
        what = f"Extracting {shelf.features} from {count(len(clips), 'clip')}"
        what += f" under {self.condition.name}" if self.condition else ""
        if self.features.restricts_use:
            log.info("%s is not free for commercial use: %s", self.features.spec.name, self.features.licence)
        worked = False
        try:
            with progress(what, len(clips)) as advance, prints_diverted():
                for done, faults in results:
                    self.faults.update(faults)
                    worked = worked or sum(fault.in_code for fault in faults.values()) < done
                    if not worked and len(self.faults) >= _FAILURES_BEFORE_GIVING_UP:
                        raise self.refusal(f"{self.features.spec} failed on every clip that it was given", 3)
                    advance(done)
        except WorkerDied:
            self._blame_a_clip(shelf, units)
            raise
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of the units that it cancels.
                del results

    def _blame_a_clip(self, shelf: Shelf, units: list[Unit]) -> None:
        """A dead worker says nothing, so the clips that were under way are tried again, each alone."""
        from joblib import cpu_count

        log.info("A worker died. Looking for the clip that ends it.")
        done = {*compress(self.digests, shelf.find(self.digests).found), *self.faults}
        unfinished = (clips for unit in units if (clips := [c for c in unit.clips if c.digest not in done]))
        trials = [(), *((clip,) for clips in islice(unfinished, cpu_count()) for clip in clips)]
        if fatal := first_fatal(extract_unit, (replace(units[0], clips=clips) for clips in trials)):
            message = f"{self.features.spec} crashed its process, or ran out of memory,"
            if not fatal.clips:
                raise Refused(f"{message} while loading")
            ((digest, path, _),) = fatal.clips
            raise Refused(
                f"{message} on {self.ids[self.digests.index(digest)]} ({path}). Finished work is kept."
            )

    def _with_every_layer(self, layers: Stored) -> Stored:
        rows = self.features.depth() + 1
        if (layers.places["size"] != layers.part(0, rows).places["size"]).any():
            raise Refused(f"{self.features.spec}: pool_layers must give depth() + 1 = {rows} rows for a clip")
        return layers

    def _whole(self, stored: Stored) -> Stored:
        """`stored`, if it has every clip and all are equally wide."""
        dims = stored.places["dim"].tolist()
        if len(widths := Counter(np.compress(stored.found, dims).tolist())) > 1:
            usual = widths.most_common(1)[0][0]
            example = f"{usual} for {self.ids[dims.index(usual)]}"
            for digest, dim, found in zip(self.digests, dims, stored.found, strict=True):
                if found and dim != usual:
                    self.faults[digest] = Fault(f"dim is {dim}, but {example}", in_code=True)
            raise self.refusal(
                f"{self.features.spec} must give (dim,) or (frames, dim), with the same dim for all", 3
            )
        for row in np.flatnonzero(~stored.found):
            self.faults.setdefault(self.digests[row], Fault("its features did not reach the cache"))
        if self.faults:
            failed = sum(digest in self.faults for digest in self.digests)
            refusal = self.refusal(f"{self.features.spec} has no features for {count(failed, 'clip')}")
            if stored.found.any():
                refusal.add_note("The other clips' features are kept in the cache.")
            raise refusal
        return stored

    def refusal(self, message: str, shown: int = _FAULTS_SHOWN) -> Refused:
        """A line for each faulty recording, and one for each fault of the extractor, with its clips."""
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        for clip, path, digest in zip(self.ids, self.paths, self.digests, strict=True):
            if fault := self.faults.get(digest):
                groups[fault.reason, f" ({path})" if path and not fault.in_code else ""].append(clip)
        lines = [f"{some(clips, shown)}{path}: {reason}" for (reason, path), clips in groups.items()]
        more = [f"and {len(lines) - shown:,} more"] if len(lines) > shown else []
        return Refused(message, lines[:shown] + more)
