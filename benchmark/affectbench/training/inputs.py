"""The streams that experiments need, each opened once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from affectbench.base.arrays import Floats32, Ints
from affectbench.base.condition_keys import CLEAN
from affectbench.base.progress import progress
from affectbench.corpora.manifest import Manifest
from affectbench.features.cache.digests import digest_of
from affectbench.features.distortion.conditions import Condition
from affectbench.features.interface import Features
from affectbench.features.streams import Form, Stream
from affectbench.parallel.workers import Workers, load_blas
from affectbench.scoring.cross_corpus import Pool, members_of
from affectbench.scoring.reference import Reference
from affectbench.scoring.task import Task
from affectbench.training.folds import Clips, Fold
from affectbench.training.layers import Probe, best_layer, sample

_Key = tuple[str, str, bytes]
"""An extractor's spec, a corpus, and rows of its manifest."""

_AS_RECORDED = Condition(CLEAN, CLEAN)
_PROBES_AT_ONCE = 128
"""Each holds a list of its clips, so those of thousands of folds are not made together."""


@dataclass
class Inputs:
    """The manifests and features of a run. Tasks that have the same clips in a split share its streams."""

    read_manifest: Callable[[str], Manifest]
    """Takes a corpus's name."""
    cache: Path
    workers: Workers
    _manifests: dict[str, Manifest] = field(default_factory=dict)
    _identities: dict[_Key, str] = field(default_factory=dict)
    _streams: dict[tuple[_Key, Form, str], Stream] = field(default_factory=dict)
    _layers: dict[tuple[str, str, str, bytes], list[int]] = field(default_factory=dict)

    def manifest(self, task: Task) -> Manifest:
        if task.corpus not in self._manifests:
            self._manifests[task.corpus] = self.read_manifest(task.corpus)
        return self._manifests[task.corpus]

    def clips(self, split: Reference) -> pd.DataFrame:
        """A reference's rows of its manifest, numbered by its `rows`."""
        if isinstance(split, Pool):
            return pd.concat(map(self.clips, split.members)).assign(id=split.ids).set_axis(split.rows)
        return self.manifest(split.task).clips.iloc[split.rows].set_axis(split.rows)

    def identity(self, features: Features, split: Reference) -> str:
        """A hash of the extractor and the split's audio. Only a plugin's sample clips are extracted."""
        if isinstance(split, Pool):
            return digest_of([self.identity(features, member) for member in split.members])
        key = _key(features, split)
        if key not in self._identities:
            self._identities[key] = features.identity(
                self.manifest(split.task).clips.iloc[split.rows], self.cache, self.workers
            )
        return self._identities[key]

    def open(
        self, features: Features, splits: Sequence[Reference], form: Form, condition: Condition = _AS_RECORDED
    ) -> list[Stream]:
        """A stream for each reference. Each corpus's features are found as if it were run alone."""
        if not any(isinstance(split, Pool) for split in splits):
            return self._open_corpus(features, splits, form, condition)
        return [
            _chained([self._open_corpus(features, [each], form, condition)[0] for each in members_of(split)])
            for split in splits
        ]

    def _open_corpus(
        self, features: Features, splits: Sequence[Reference], form: Form, condition: Condition
    ) -> list[Stream]:
        """The streams of one corpus's splits. New ones take one pass, so one error names every failing clip."""
        keys = [(_key(features, split), form, condition.key) for split in splits]
        if new := {k: split.rows for k, split in zip(keys, splits, strict=True) if k not in self._streams}:
            clips = self.manifest(splits[0].task).clips.iloc[np.concatenate(list(new.values()))]
            whole = features.open(clips, form, self.cache, self.workers, condition)
            start = 0
            for key, rows in new.items():
                self._streams[key] = whole.take(np.arange(start, start + len(rows)))
                start += len(rows)
        return [self._streams[key] for key in keys]

    def stream(
        self, features: Features, clips: Clips, form: Form, condition: Condition = _AS_RECORDED
    ) -> Stream:
        return self.open(features, [clips.split], form, condition)[0].take(clips.positions)

    def with_copies(
        self, features: Features, clips: Clips, form: Form, copies: Sequence[Condition]
    ) -> Stream:
        """The clips as recorded, then the same clips under each distortion."""
        return _chained([self.stream(features, clips, form, each) for each in (_AS_RECORDED, *copies)])

    def best_layers(self, features: Features, folds: Sequence[Fold]) -> list[int]:
        """Each fold's layer, chosen on `val` where it has one, and otherwise on its training speakers."""
        scored = folds[0].scored.split
        key = (str(features.spec), scored.task.name, scored.split, folds[0].recordings.tobytes())
        if key not in self._layers:
            self._probe(features, folds[0])  # Extracts, which has a progress bar of its own.
            layers = {}
            load_blas()
            with progress(f"Choosing a layer of {features.spec.name}", len(folds)) as advance:
                for start in range(0, len(folds), _PROBES_AT_ONCE):
                    batch = folds[start : start + _PROBES_AT_ONCE]
                    probes = list(enumerate((self._probe(features, fold) for fold in batch), start))
                    for index, layer in self.workers.map(_numbered_choice, probes, threads=True):
                        layers[index] = layer
                        advance(1)
            self._layers[key] = [layers[index] for index in range(len(folds))]
        return self._layers[key]

    def _probe(self, features: Features, fold: Fold) -> Probe:
        train = sample(fold.train)
        probe = Probe(
            train.split.task, self.stream(features, train, "layers"), train.labels, fold.groups(train)
        )
        if fold.val is None:
            return probe
        val = sample(fold.val)
        return replace(probe, val=self.stream(features, val, "layers"), val_labels=val.labels)


def _key(features: Features, split: Reference) -> _Key:
    return str(features.spec), split.task.corpus, split.rows.tobytes()


def _numbered_choice(numbered: tuple[int, Probe]) -> tuple[int, int]:
    return numbered[0], best_layer(numbered[1])


def _chained(streams: Sequence[Stream]) -> Stream:
    if len(streams) == 1:
        return streams[0]
    source = _Chain(tuple(streams))
    return replace(streams[0], source=source, rows=np.arange(len(source)))


@dataclass(frozen=True, eq=False)
class _Chain:
    """Streams, one after another."""

    streams: tuple[Stream, ...]

    def __len__(self) -> int:
        return sum(map(len, self.streams))

    def read(self, rows: Ints) -> list[Floats32]:
        starts = np.cumsum([0, *map(len, self.streams)])
        numbers = np.searchsorted(starts, rows, side="right") - 1
        positions = rows - starts[numbers]
        arrays = {n: iter(self.streams[n].read(positions[numbers == n])) for n in np.unique(numbers)}
        return [next(arrays[number]) for number in numbers]

    def lengths(self) -> Ints:
        return np.concatenate([stream.lengths() for stream in self.streams])
