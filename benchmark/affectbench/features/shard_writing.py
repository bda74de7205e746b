"""A unit of extraction: some clips in, one shard out. This is what a worker runs."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from affectbench.base.arrays import Array, Floats32
from affectbench.base.errors import Refused
from affectbench.features.audio.waveforms import UnreadableAudio, padded, read_audio, resample
from affectbench.features.batches import Batcher, Fault, checked, run_in_windows, takes_batches
from affectbench.features.cache.recording_keys import unchanged_digest
from affectbench.features.cache.shards import new_shard
from affectbench.features.cache.shelves import Kind
from affectbench.features.extractor import Extractor, LayeredExtractor, TextExtractor
from affectbench.features.failures import blamed, prints_diverted
from affectbench.features.plugins.source import watching_sys_path
from affectbench.features.registry import Features
from affectbench.parallel.devices import torch_device

if TYPE_CHECKING:
    from affectbench.features.distortion.conditions import Condition

_FEWEST_CLIPS, USUAL_CLIPS, _MOST_CLIPS, _SHARDS = 4, 32, 256, 64
_MODELS_KEPT = 2
_loaded: dict[tuple[object, ...], tuple[Extractor, AbstractContextManager[Any]]] = {}
_loading = threading.Lock()

Content = Sequence[Array] | str | Fault


class Clip(NamedTuple):
    digest: bytes
    path: str
    transcript: str | None = None


@dataclass(frozen=True)
class Unit:
    features: Features
    kind: Kind
    condition: "Condition | None"
    device: str
    clips: tuple[Clip, ...]
    folder: Path


def cut_into_shards(clips: Sequence[Clip], taper: bool) -> list[tuple[Clip, ...]]:
    """Largest files first, since clips of like length batch well and the last units are then the shortest.

    `taper` also makes the last shards ever smaller, so that workers finish together. It suits threads, which
    cost nothing to start.
    """
    left = sorted(clips, key=lambda clip: (Path(clip.path).stat().st_size, clip.digest))
    size = min(max(math.ceil(len(left) / _SHARDS), USUAL_CLIPS), _MOST_CLIPS)
    shards = []
    while left:
        taken = math.ceil(len(left) / math.ceil(len(left) / size))
        if taper:
            taken = min(taken, max(_FEWEST_CLIPS, len(left) // 4))
        shards.append(tuple(reversed(left[-taken:])))
        del left[-taken:]
    return shards


def extract_unit(unit: Unit) -> tuple[int, dict[bytes, Fault]]:
    """Write the unit's shard. Returns how many clips it had, and the faults of those left out."""
    if not unit.folder.is_dir():
        raise Refused(f"a worker cannot see the cache at {unit.folder.parent}")
    faults: dict[bytes, Fault] = {}
    with loaded(unit.features, unit.kind, unit.device) as extractor, new_shard(unit.folder) as add:
        for digest, content in contents(unit, extractor, faults):
            if isinstance(content, Fault):
                faults[digest] = content
            else:
                add(digest, content)
    return len(unit.clips), faults


@contextmanager
def loaded(features: Features, kind: Kind, device: str) -> Iterator[Extractor]:
    """This process's loaded extractor, held by one thread at a time unless it is thread-safe."""
    if kind == "audio" and features.extractor:
        yield features.extractor
        return
    layer = None if kind in ("layers", "transcripts") else features.layer
    key = (features.key_of_instance(), kind == "transcripts", layer, device)
    with _loading, blamed(f"{features.spec} could not be loaded", features.files), watching_sys_path():
        if features.plugin:
            features.plugin.run()
        if key not in _loaded:
            while len(_loaded) >= _MODELS_KEPT:
                del _loaded[next(iter(_loaded))]
            extractor = features.fresh()
            # A frozen dataclass takes these too.
            object.__setattr__(extractor, "device", torch_device(device) if features.uses_torch else device)
            if kind == "layers" and isinstance(extractor, LayeredExtractor):
                object.__setattr__(extractor, "layer", None)
            if kind == "transcripts":
                cast(TextExtractor, extractor).load_recogniser()
            else:
                extractor.load()
            _loaded[key] = extractor, nullcontext() if extractor.thread_safe else threading.Lock()
        extractor, turn = _loaded[key] = _loaded.pop(key)
    with turn, prints_diverted(), watching_sys_path():
        yield extractor


def contents(unit: Unit, extractor: Extractor, faults: dict[bytes, Fault]) -> Iterator[tuple[bytes, Content]]:
    """What the extractor makes of each clip. A recording that cannot be read goes into `faults` instead."""
    files, waveforms = unit.features.files, _waveforms(unit, extractor.sample_rate, faults)
    if unit.kind == "audio":
        shortest = round(extractor.min_seconds * extractor.sample_rate)
        yield from ((digest, [padded(waveform, shortest)[:, None]]) for digest, waveform in waveforms)
        return
    if unit.kind == "transcripts":
        batcher = Batcher(cast(TextExtractor, extractor).transcribe, files)
        for digest, texts in run_in_windows(extractor, batcher, waveforms):
            yield digest, _first_fault(texts) or " ".join(filter(None, texts))
        return

    def reduce(result: Any) -> "_Window | Fault":
        array = checked(result, extractor)
        return array if isinstance(array, Fault) else _window(array, unit.kind)

    if isinstance(extractor, TextExtractor):
        results = Batcher(extractor.embed, files)([clip.transcript or "" for clip in unit.clips])
        for clip, result in zip(unit.clips, results, strict=True):
            yield clip.digest, _joined([result if isinstance(result, Fault) else reduce(result)])
        return
    if unit.kind == "layers":
        arrays = Batcher(cast(LayeredExtractor, extractor).pool_layers, files)
    elif takes_batches(extractor):
        arrays = Batcher(extractor.extract_batch, files)
    else:  # A clip that is decoded, extracted and pooled in one go stays in the processor's cache.
        arrays = Batcher(extractor.extract_batch, files, most=1)
    for digest, parts in run_in_windows(extractor, arrays, waveforms, reduce):
        yield digest, _joined(parts)


def _waveforms(unit: Unit, sample_rate: int, faults: dict[bytes, Fault]) -> Iterator[tuple[bytes, Floats32]]:
    rate = unit.condition.source_rate(sample_rate) if unit.condition else sample_rate
    for digest, path, _ in unit.clips:
        try:
            waveform = read_audio(path, rate)
            content = unchanged_digest(path, digest)
        except UnreadableAudio as error:
            faults[digest] = Fault(error.fault)
            continue
        except OSError as error:
            faults[digest] = Fault(str(error.strerror))
            continue
        if unit.condition:
            waveform = resample(unit.condition.apply(waveform, rate, content.hex()), rate, sample_rate)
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
