"""The speakers on whom a task, or all the tasks of a suite, are scored."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectbench.base.arrays import Ints
from affectbench.scoring.reference import Reference
from affectbench.scoring.significance import FEWEST_SPEAKERS


@dataclass(frozen=True, eq=False)
class Sample:
    """The tasks of one corpus share their speakers, even where they score different clips. Corpora share none.

    A group is a speaker, or a clip whose speaker is unknown. Groups are numbered corpus after corpus.
    """

    references: Sequence[Reference]
    group_sizes: Sequence[Ints]
    """For each corpus, how many clips each of its groups has in any of its tasks."""
    places: Sequence[Ints]
    """For each reference, the number that each of its own groups has here."""
    speakers: int
    """How many are known."""

    @classmethod
    def of(cls, references: Sequence[Reference]) -> "Sample":
        group_sizes: list[Ints] = []
        places: dict[Reference, Ints] = {}
        speakers = 0
        for corpus in dict.fromkeys(reference.task.corpus for reference in references):
            own = [reference for reference in references if reference.task.corpus == corpus]
            keys = [_group_keys(reference) for reference in own]
            groups = pd.Index(np.concatenate(keys)).unique()
            earlier = sum(map(len, group_sizes))
            group_of_row = np.full(max(reference.rows.max(initial=0) for reference in own) + 1, -1)
            for reference, its_keys in zip(own, keys, strict=True):
                numbers = groups.get_indexer(pd.Index(its_keys))
                group_of_row[reference.rows] = numbers[reference.groups]
                places[reference] = earlier + numbers
            group_sizes.append(np.bincount(group_of_row[group_of_row >= 0]))
            speakers += sum(isinstance(key, str) for key in groups)
        return cls(references, group_sizes, [places[reference] for reference in references], speakers)

    @property
    def clips(self) -> int:
        return sum(int(sizes.sum()) for sizes in self.group_sizes)

    @property
    def unknown_speakers(self) -> int:
        """How many clips have no speaker id."""
        return sum(map(len, self.group_sizes)) - self.speakers

    @property
    def optimistic(self) -> bool:
        """Whether more than a tenth of some task's clips have no speaker."""
        return any(map(is_optimistic, self.references))

    @property
    def gives_verdicts(self) -> bool:
        """Whether every task has enough speakers."""
        return all(map(has_enough_speakers, self.references))

    @property
    def synthetic(self) -> bool:
        return any(reference.synthetic for reference in self.references)

    @property
    def shares_speakers(self) -> bool:
        return any(reference.shares_speakers for reference in self.references)


def _group_keys(reference: Reference) -> np.ndarray:
    """What each group is in its corpus: a speaker's name, or else its one clip's row in the manifest."""
    a_clip = np.empty(len(np.bincount(reference.groups)), np.intp)
    a_clip[reference.groups] = np.arange(len(reference))
    names = reference.speakers.iloc[a_clip]
    return np.where(names.isna(), reference.rows[a_clip].astype(object), names.to_numpy(object))


def is_optimistic(reference: Reference) -> bool:
    return 10 * int(reference.speakers.isna().sum()) > len(reference)


def has_enough_speakers(reference: Reference) -> bool:
    """A few clips without an id must not pass for the missing speakers."""
    if is_optimistic(reference):
        return int(reference.groups.max()) + 1 >= FEWEST_SPEAKERS
    return reference.known_speakers >= FEWEST_SPEAKERS
