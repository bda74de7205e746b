"""Telling apart the versions of a plugin that have one source and the same settings.

A plugin may read any module, file or variable, so no list of them is complete. It is measured instead: the
cache keeps what each version made of a few clips, and a command extracts those clips again. The version's
name is part of the features' identity, so every form, condition, model and entry follows it.
"""

import heapq
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np

from affectbench.base.atomic_files import replacing
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.corpora.spans import WHOLE, Span
from affectbench.features.cache.digests import digest_of
from affectbench.features.cache.shelves import Kind, shelf_of
from affectbench.features.extraction.factory import ExtractorFactory
from affectbench.features.extraction.shard_workers import USUAL_CLIPS
from affectbench.features.extraction.shard_writing import Clip, ShardOrder
from affectbench.features.plugins.samples import Sample, agree, measure, sample_of_frames
from affectbench.parallel.workers import WorkerDied, Workers

UNMEASURED = "unmeasured"
"""The version of features that were cached without being measured."""
_SAMPLE_CLIPS = 3
_RECORDS = "plugin-versions"
"""The folder, within the cache. Clearing the cache leaves it, so that stored runs are still recognised."""


@dataclass(frozen=True)
class Version:
    name: str
    samples: Mapping[Clip, Sample] = field(default_factory=dict)


_known: WeakKeyDictionary[Workers, dict[tuple[Path, str], Version]] = WeakKeyDictionary()
"""A command has one `Workers`, and must see one version in all of its tasks and folds."""


def current_version(
    factory: ExtractorFactory, clips: Sequence[Clip], cache: Path, workers: Workers
) -> Version:
    """The version that the plugin is now, with what it makes of some of these clips."""
    known, key = _known.setdefault(workers, {}), (cache, factory.key())
    if key not in known:
        try:
            known[key] = _find_version(factory, clips, cache, workers)
        except WorkerDied:  # The extraction will meet the same crash, and name its clip.
            known[key] = Version(uuid4().hex)
    return known[key]


def _find_version(factory: ExtractorFactory, clips: Sequence[Clip], cache: Path, workers: Workers) -> Version:
    folder = cache / _RECORDS / factory.key()
    recorded = _read_versions(folder)
    chosen = heapq.nsmallest(_SAMPLE_CLIPS, {clip.digest: clip for clip in clips}.values())
    # A new plugin's first clips go where the rest will, so that a crash ends a worker and not the command.
    inline = bool(recorded) or len(clips) <= USUAL_CLIPS or factory.extractor.thread_safe

    def measured(wanted: Iterable[Clip]) -> dict[bytes, Sample]:
        orders = [ShardOrder(factory, "frames", None, workers.device, (clip,), cache) for clip in wanted]
        results = workers.map(measure, orders, inline=inline, uses_torch=factory.uses_torch)
        return {digest: sample for result in results for digest, sample in result.items()}

    now = measured(chosen)
    samples = {clip: now[clip.digest] for clip in chosen if now.get(clip.digest)}
    if not samples:
        return Version(uuid4().hex)
    for version in recorded:
        before = _by_digest(version.samples)
        if not before.keys() & now.keys():  # It was measured on another corpus.
            for clip in version.samples:
                if len(before.keys() & now.keys()) < _SAMPLE_CLIPS:
                    now |= measured([clip])
        if not agree(before, now):
            continue
        if added := {clip: sample for clip, sample in samples.items() if clip.digest not in before}:
            if version.name == UNMEASURED and _unmeasured_agree(factory, added, cache) is False:
                continue
            _write_version(folder, Version(version.name, {**version.samples, **added}))
        return Version(version.name, samples)

    if not agree(_by_digest(samples), measured(samples)):
        log.warning(
            "%s gives different features each time for the same clip, so nothing of an earlier run is reused. "
            "Seed its random numbers in extract(), and put its model in evaluation mode.",
            factory.spec,
        )
        return Version(uuid4().hex)
    if not recorded and _unmeasured_agree(factory, samples, cache):
        version = Version(UNMEASURED, samples)
    else:
        version = Version(digest_of([(c.digest, _as_lists(s)) for c, s in samples.items()]), samples)
    if recorded:
        log.info("%s now gives different features, so all are extracted again.", factory.spec)
    _write_version(folder, version)
    return version


def _unmeasured_agree(factory: ExtractorFactory, samples: Mapping[Clip, Sample], cache: Path) -> bool | None:
    """Whether features that were cached without a version match these samples. None if there are none."""
    now, key, verdicts = _by_digest(samples), factory.key(), []
    # Samples are of the model's own output, whose layer is None.
    output = digest_of(key, None)
    shelves: dict[Kind, str] = {"layers": key, "frames": output, "pooled": output}
    for kind, identity in shelves.items():
        stored = shelf_of(cache, str(factory.spec), identity, kind, CLEAN).find(list(now))
        found = np.flatnonzero(stored.found)
        for row, rows in zip(found, stored.read(found), strict=True):
            sample: Sample = sample_of_frames(rows) if kind == "frames" else {kind: rows}
            verdicts.append(agree({list(now)[row]: sample}, now))
    return all(verdicts) if verdicts else None


def _by_digest(samples: Mapping[Clip, Sample]) -> dict[bytes, Sample]:
    return {clip.digest: sample for clip, sample in samples.items()}


def _read_versions(folder: Path) -> list[Version]:
    """A damaged record counts as missing, which at worst costs an extraction."""
    versions = []
    for path in sorted(folder.glob("*.json")):
        with suppress(OSError, ValueError, TypeError, KeyError):
            samples = {}
            for clip in json.loads(path.read_bytes()):
                sample = {kind: np.array(rows, np.float64) for kind, rows in clip["sample"].items()}
                span = Span(*clip.get("span", WHOLE))
                samples[Clip(bytes.fromhex(clip["digest"]), clip["path"], span)] = sample
            versions.append(Version(path.stem, samples))
    return versions


def _write_version(folder: Path, version: Version) -> None:
    clips = [
        {"digest": clip.digest.hex(), "path": clip.path, "span": clip.span, "sample": _as_lists(sample)}
        for clip, sample in version.samples.items()
    ]
    # Without the record the same samples still give the same name, so a read-only cache can do without.
    with suppress(Refused), replacing(folder / f"{version.name}.json") as file:
        file.write(json.dumps(clips).encode())


def _as_lists(sample: Sample) -> dict[str, object]:
    return {kind: rows.tolist() for kind, rows in sample.items()}
