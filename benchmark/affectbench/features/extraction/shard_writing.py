"""What a worker runs: some clips in, one shard out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from affectbench.base.arrays import Array, Floats32
from affectbench.base.errors import Refused
from affectbench.corpora.spans import WHOLE, Span
from affectbench.features.audio.waveforms import UnreadableAudio, padded, read_audio, resample
from affectbench.features.cache.recording_keys import unchanged_digest
from affectbench.features.cache.shards import new_shard
from affectbench.features.cache.shelves import Kind
from affectbench.features.extraction.batches import Batcher, Fault, checked, run_in_windows, takes_batches
from affectbench.features.extraction.factory import ExtractorFactory
from affectbench.features.extraction.instances import loaded
from affectbench.features.extractor import Extractor, LayeredExtractor, TextExtractor
from affectbench.parallel.memory import BatchLimit

if TYPE_CHECKING:
    from affectbench.features.distortion.conditions import Condition


Content = Sequence[Array] | str | Fault
Written = tuple[int, dict[bytes, Fault]]
"""How many clips an order had, and the faults of those that were left out."""


class Clip(NamedTuple):
    digest: bytes
    path: str
    span: Span = WHOLE
    transcript: str | None = None


@dataclass(frozen=True)
class ShardOrder:
    """Asks for one shard of these clips, in a shelf's folder."""

    factory: ExtractorFactory
    kind: Kind
    condition: "Condition | None"
    device: str
    clips: tuple[Clip, ...]
    folder: Path


def write_shard(order: ShardOrder) -> Written:
    if not order.folder.is_dir():
        raise Refused(f"a worker cannot see the cache at {order.folder.parent}")
    faults: dict[bytes, Fault] = {}
    with loaded(order.factory, order.kind, order.device) as extractor, new_shard(order.folder) as add:
        for digest, content in contents(order, extractor, faults):
            if isinstance(content, Fault):
                faults[digest] = content
            else:
                add(digest, content)
    return len(order.clips), faults


def contents(
    order: ShardOrder, extractor: Extractor, faults: dict[bytes, Fault]
) -> Iterator[tuple[bytes, Content]]:
    """What the extractor makes of each clip. A recording that cannot be read goes into `faults` instead."""
    files, waveforms = order.factory.files, _waveforms(order, extractor.sample_rate, faults)
    if order.kind == "audio":
        shortest = round(extractor.min_seconds * extractor.sample_rate)
        yield from ((digest, [padded(waveform, shortest)[:, None]]) for digest, waveform in waveforms)
        return
    if order.kind == "transcripts":
        batcher = Batcher(cast(TextExtractor, extractor).transcribe, files)
        for digest, texts in run_in_windows(extractor, batcher, waveforms):
            fault = _first_fault(texts)
            yield digest, fault if fault else " ".join(text for text in texts if text)
        return

    def reduce(result: Any) -> "_Window | Fault":
        array = checked(result, extractor)
        return array if isinstance(array, Fault) else _window(array, order.kind)

    if isinstance(extractor, TextExtractor):
        results = Batcher(extractor.embed, files)([clip.transcript or "" for clip in order.clips])
        for clip, result in zip(order.clips, results, strict=True):
            yield clip.digest, _joined([result if isinstance(result, Fault) else reduce(result)])
        return
    if order.kind == "layers":
        arrays = Batcher(cast(LayeredExtractor, extractor).pool_layers, files)
    elif takes_batches(extractor):
        arrays = Batcher(extractor.extract_batch, files)
    else:  # A clip that is decoded, extracted and pooled in one go stays in the processor's cache.
        arrays = Batcher(extractor.extract_batch, files, BatchLimit(1))
    for digest, parts in run_in_windows(extractor, arrays, waveforms, reduce):
        yield digest, _joined(parts)


def _waveforms(
    order: ShardOrder, sample_rate: int, faults: dict[bytes, Fault]
) -> Iterator[tuple[bytes, Floats32]]:
    rate = order.condition.source_rate(sample_rate) if order.condition else sample_rate
    for digest, path, span, _ in order.clips:
        try:
            waveform = read_audio(path, rate, span)
            content = unchanged_digest(path, span, digest)
        except UnreadableAudio as error:
            faults[digest] = Fault(error.fault)
            continue
        except OSError as error:
            faults[digest] = Fault(str(error.strerror))
            continue
        if order.condition:
            waveform = resample(order.condition.apply(waveform, rate, content.hex()), rate, sample_rate)
        yield digest, waveform


class _Window(NamedTuple):
    rows: Array
    weight: int
    """Its share in the clip's mean, or 0 for frames, which are joined instead."""


def _window(array: Array, kind: Kind) -> _Window:
    if array.ndim == 1 or kind == "layers":
        return _Window(np.atleast_2d(array), 1)
    return _Window(array, 0) if kind == "frames" else _Window(mean_frame(array), len(array))


def mean_frame(frames: Array) -> Array:
    return np.asarray(frames.mean(axis=0, dtype=np.float64, keepdims=True))


def _joined(parts: Sequence[Any]) -> Content:
    if fault := _first_fault(parts):
        return fault
    if len({(rows.shape[1], bool(weight)) for rows, weight in parts}) > 1:
        return Fault("its windows gave features of different widths", in_code=True)
    if len(parts) == 1 or not parts[0].weight:
        return [part.rows for part in parts]
    rows, weights = zip(*parts, strict=True)
    return [np.average(np.array(rows, np.float64), axis=0, weights=weights)]


def _first_fault(results: Sequence[object]) -> Fault | None:
    return next((result for result in results if isinstance(result, Fault)), None)
