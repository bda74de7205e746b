"""Protocols: which clips train and which are scored, fold by fold.

A protocol's fields are its own keys in a task file. To add one, write a class here and list it in `PROTOCOLS`.
"""

import hashlib
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from affectbench.base.errors import Refused, unknown
from affectbench.corpora.manifest import Manifest
from affectbench.tables import name_key


@dataclass(frozen=True)
class Protocol:
    name: ClassVar[str]
    meaning: ClassVar[str]
    """For a newcomer: what is scored, and what the model has learned from."""
    uses_splits: ClassVar[bool] = False
    """Whether one of the corpus's splits is scored. Otherwise every clip is, as the one split `all`."""
    folds_are_speakers: ClassVar[bool] = False
    cross_validates: ClassVar[bool] = False
    """Whether it has `folds`, each of which is scored by a model that learned from the others."""

    def folds(self, manifest: Manifest) -> pd.Series | None:
        """The name of each clip's fold, which may be missing. It must not depend on the labels."""
        return None

    @property
    def fold_source(self) -> str:
        """What a clip needs in order to have a fold, for messages."""
        return "speaker"

    @property
    def training_tasks(self) -> tuple[str, ...]:
        """The other tasks whose clips it learns from."""
        return ()

    @property
    def signature(self) -> str:
        """What a score's signature says of it."""
        return self.name


@dataclass(frozen=True)
class Splits(Protocol):
    """A split is scored by a model that learned from `train`."""

    name = "splits"
    meaning = "A model learns from the training split, and is scored on another split."
    uses_splits = True

    @property
    def signature(self) -> str:
        return ""  # The signature names the split already.


@dataclass(frozen=True)
class LeaveOneSpeakerOut(Protocol):
    name = "leave-one-speaker-out"
    meaning = "Each speaker is scored in turn, by a model that has learned from the other speakers."
    cross_validates = True
    folds_are_speakers = True

    def folds(self, manifest: Manifest) -> pd.Series:
        return manifest.clips["speaker"]

    @property
    def signature(self) -> str:
        return ""  # The reference's fingerprint covers the speakers already.


@dataclass(frozen=True)
class GivenFolds(Protocol):
    """Each value of a column of the manifest is a fold."""

    name = "folds"
    meaning = (
        "Each of the corpus's folds is scored in turn, by a model that has learned from the other folds."
    )
    cross_validates = True
    fold_column: str

    def folds(self, manifest: Manifest) -> pd.Series:
        columns = {name_key(str(column)): str(column) for column in manifest.clips.columns}
        if name_key(self.fold_column) not in columns:
            raise unknown(f"fold column of {manifest.corpus}:", self.fold_column, columns.values())
        cells = manifest.clips[columns[name_key(self.fold_column)]]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.astype("str").str.removesuffix(".0")
        return cells

    @property
    def fold_source(self) -> str:
        return self.fold_column


@dataclass(frozen=True)
class SpeakerFolds(Protocol):
    """Each speaker in turn, from the one with the most clips, joins the fold that has the fewest clips so far."""

    name = "speaker-folds"
    meaning = "Each group of speakers is scored in turn, by a model that has learned from the other groups."
    cross_validates = True
    fold_count: int

    def folds(self, manifest: Manifest) -> pd.Series:
        speakers = manifest.clips["speaker"]
        sizes = {str(speaker): size for speaker, size in speakers.value_counts().items()}
        if 0 < len(sizes) < self.fold_count:
            raise Refused(
                f"{manifest.corpus} has too few speakers for {self.fold_count} folds: {len(sizes)}. "
                'Lower the task\'s fold_count, or write protocol = "leave-one-speaker-out".'
            )
        # Ties go by a hash, since names often follow a pattern, such as odd numbers for men.
        order = sorted(sizes, key=lambda name: (-sizes[name], hashlib.sha256(name.encode()).digest()))
        filled, fold_of = [0] * self.fold_count, {}
        for speaker in order:
            emptiest = filled.index(min(filled))
            filled[emptiest] += sizes[speaker]
            fold_of[speaker] = str(emptiest + 1)
        return speakers.map(fold_of).astype("str")


@dataclass(frozen=True)
class CrossCorpus(Protocol):
    """Every clip is scored by one model, which learned from other corpora."""

    name = "cross-corpus"
    meaning = "Every clip is scored by a model that has learned only from other corpora."
    train_on: tuple[str, ...]

    def __post_init__(self) -> None:
        if not self.train_on:
            raise ValueError('a cross-corpus task needs train_on = ["task", ...], the tasks to learn from')

    @property
    def training_tasks(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.train_on)))

    @property
    def signature(self) -> str:
        return f"{self.name}({'+'.join(self.training_tasks)})"


PROTOCOLS: dict[str, type[Protocol]] = {
    protocol.name: protocol
    for protocol in (Splits, LeaveOneSpeakerOut, GivenFolds, SpeakerFolds, CrossCorpus)
}
