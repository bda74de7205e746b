"""Whether an entry that `run` made was trained on today's folds, speakers and labels."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from affectbench.base.errors import Refused
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.spans import WHOLE, times_of
from affectbench.scoring.cross_corpus import training_reference
from affectbench.scoring.reference import Reference, reference_of, splits_of
from affectbench.scoring.task import Task, protocol_of
from affectbench.store.database import Transaction
from affectbench.store.entries import StoredEntry, entries_of, set_origin
from affectbench.store.manifests import load_manifest, stored_digest
from affectbench.store.origin import Origin
from affectbench.store.parquet import Damaged
from affectbench.store.workspace import Workspace
from affectbench.tables import name_key

OUTDATED = "it was trained on other folds, speakers or labels than today's"
_UNUSABLE = "unusable"
"""In place of the fingerprint of a split that nothing can be trained on. It matches no later state."""
_fingerprints: WeakKeyDictionary[Reference, str] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What a run of a task would learn from today. `manifest` is that of the task's own corpus."""

    workspace: Workspace
    task: Task
    manifest: Manifest

    def fingerprints(self, splits: Iterable[str]) -> dict[str, str]:
        """For the entry of a run that learned from these splits, or from the tasks of its `train_on`."""
        if self._other_tasks:
            return {name: fingerprint or _UNUSABLE for name, fingerprint in self._other_tasks.items()}
        return _fingerprints_of(self.task, self.manifest, splits)

    def state(self, fingerprints: Mapping[str, str]) -> str:
        """A hash of the stored corpus, the task and an entry's fingerprints, made without reading a clip."""
        if self._other_tasks or (corpus := stored_digest(self.manifest)) is None:
            return ""
        state = (corpus, self.task.model_dump_json(), sorted(fingerprints.items()))
        return hashlib.sha256(repr(state).encode()).hexdigest()[:16]

    def outdates(self, origin: Mapping[str, Any]) -> bool:
        """Whether what an entry learned from has changed since."""
        if _heard_whole_recordings(origin, self.manifest):
            return True
        recorded, state = origin.get("training_data", {}), origin.get("training_state")
        if not recorded or (state and state == self.state(recorded)):
            return False
        if others := self._other_tasks:
            if recorded.keys() != others.keys():
                return True
            return any(today not in (None, recorded[name]) for name, today in others.items())
        return any(_fingerprint(self.task, self.manifest, split) != then for split, then in recorded.items())

    @cached_property
    def _other_tasks(self) -> dict[str, str | None]:
        """The fingerprint of what each task of `train_on` lends. None where its corpus is not here to tell."""
        found: dict[str, str | None] = {}
        for name in protocol_of(self.task).training_tasks:
            key = f"task {name}"  # No split's name has a space.
            try:
                other = self.workspace.catalogue.task(name)
                found[key] = None
                if other.corpus in self.workspace.corpora():
                    manifest = self.workspace.manifest(other.corpus)
                    found[key] = _digest(training_reference(self.task, other, manifest), manifest)
            except Refused:
                found[key] = _UNUSABLE
        return found


def _heard_whole_recordings(origin: Mapping[str, Any], manifest: Manifest) -> bool:
    """Whether version 0.1.0, which recorded no training data and ignored times, made this run on parts of recordings."""
    return _lacks_record(origin) and bool((times_of(manifest.clips) != WHOLE).any())


def _lacks_record(origin: Mapping[str, Any]) -> bool:
    """Whether version 0.1.0 made this run. A later one that has no training data learned from none."""
    return bool(origin.get("identity")) and not (origin.get("training_data") or origin.get("versions"))


def _fingerprints_of(task: Task, manifest: Manifest, splits: Iterable[str]) -> dict[str, str]:
    return {split: _fingerprint(task, manifest, split) or _UNUSABLE for split in splits}


def with_training_data(transaction: Transaction, entry: StoredEntry, task: Task) -> Origin:
    """An entry's origin. Version 0.1.0 recorded no training data, so its runs are taken to have had today's."""
    if not _lacks_record(entry.origin.details()):
        return entry.origin
    if (manifest := load_manifest(transaction, task.corpus)) is None:
        return entry.origin
    if _heard_whole_recordings(entry.origin.details(), manifest):
        return entry.origin.model_copy(update={"training_data": {entry.split: _UNUSABLE}})
    splits = [entry.split] if protocol_of(task).cross_validates else ["train"]
    if entry.split != "val" and _fingerprint(task, manifest, "val"):
        splits.append("val")  # It may have made its choices there.
    return entry.origin.model_copy(update={"training_data": _fingerprints_of(task, manifest, splits)})


def record_training_data(transaction: Transaction, tasks: Mapping[str, Task]) -> None:
    """Before a corpus changes, write down what the runs that lack such a record were trained on."""
    for entry in entries_of(transaction, tasks):
        with suppress(Damaged):  # A damaged corpus must not stand in the way of importing it again.
            origin = with_training_data(transaction, entry, tasks[entry.task])
            if origin != entry.origin:
                set_origin(transaction, entry.id, origin)


def _fingerprint(task: Task, manifest: Manifest, split: str) -> str | None:
    """None if the split is gone, or has no valid labels."""
    if split not in splits_of(task, manifest):
        return None
    try:
        reference = reference_of(task, manifest, split)
    except Refused:
        return None
    if reference.labels is None:
        return None
    if reference not in _fingerprints:
        _fingerprints[reference] = _digest(reference, manifest)
    return _fingerprints[reference]


def _digest(reference: Reference, manifest: Manifest) -> str:
    """Entries keep it, so it must never change. Speakers' names and the order of outputs do not enter it."""
    task, labels = reference.task, reference.truth
    names = [name_key(output) for output in task.outputs]
    if task.classes:
        labels, present = pd.factorize(labels)
        names = [names[position] for position in present]
    else:
        labels = labels[:, np.argsort(names)]
        names.sort()
    digest = hashlib.sha256("\0".join([task.protocol, *names, *reference.ids.tolist()]).encode())
    digest.update(np.ascontiguousarray(labels, "<f8").data)
    digest.update(pd.factorize(reference.speakers)[0].astype("<i8").data)
    if (protocol := protocol_of(task)).cross_validates:
        if not protocol.folds_are_speakers:
            digest.update(pd.factorize(reference.fold_numbers)[0].astype("<i8").data)
        # A corpus may say which clips of each fold train and which validate.
        for column in sorted(name for name in manifest.clips.columns if name.startswith("fold_")):
            roles = manifest.clips[column].iloc[reference.rows]
            digest.update(
                roles.isin(["train"]).to_numpy().tobytes() + roles.isin(["val"]).to_numpy().tobytes()
            )
    if ((times := times_of(manifest.clips)[reference.rows]) != WHOLE).any():
        digest.update(np.ascontiguousarray(times, "<f8").data)
    return digest.hexdigest()[:16]
