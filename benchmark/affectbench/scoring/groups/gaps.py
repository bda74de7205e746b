"""Each group's score with its interval, and whether the gap between two groups is more than chance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.scoring.metrics import METRICS, Tally
from affectbench.scoring.predictions import take_clips
from affectbench.scoring.reference import Reference
from affectbench.scoring.sample import has_enough_speakers, is_optimistic
from affectbench.scoring.significance import (
    FEWEST_SPEAKERS,
    LEVEL,
    Differences,
    Evidence,
    effective_speakers,
    estimate,
    holm,
)


@dataclass(frozen=True)
class GroupGap:
    """One entry's score on the group `a`, less its score on the group `b`."""

    entry: str
    a: str
    b: str
    difference: float
    interval: tuple[float, float]
    """The 95 % interval of this one difference."""
    p: float
    """Holm-adjusted over all the entry's pairs of groups."""
    significant: bool
    """Whether p is below 0.05, and enough of the clips have a speaker id to trust it."""


@dataclass(frozen=True, eq=False)
class GroupScores:
    """What one entry scores."""

    runs: Floats
    """`(runs, groups)`"""
    changes: dict[int, Floats]
    """For each group with an interval, how its score changes without each of its speakers."""


@dataclass(frozen=True, eq=False)
class _Speakers:
    """Those of one group."""

    rows: Ints
    """The group's clips, as positions in the reference."""
    numbers: Ints
    """Each speaker's number in the whole reference."""
    of_clips: Ints
    """Each clip's position in `numbers`."""
    sizes: Ints


class Groups:
    """Some `rows` of a reference, each in the group of `names` that `numbers` gives."""

    def __init__(
        self, reference: Reference, rows: Ints, numbers: Ints, names: Sequence[str], metric: str
    ) -> None:
        self.reference, self.rows, self.numbers = reference, rows, numbers
        self.names, self.metric = names, metric
        self.speakers: dict[int, _Speakers] = {}
        """Of each group that has enough of them for an interval."""
        self.optimistic = False
        ordered = rows[np.argsort(numbers, kind="stable")]
        for group, own in enumerate(np.split(ordered, np.cumsum(np.bincount(numbers))[:-1])):
            if len(set(reference.groups[own].tolist())) < FEWEST_SPEAKERS:
                continue
            if has_enough_speakers(part := reference.part(own)):
                found = np.unique(reference.groups[own], return_inverse=True, return_counts=True)
                self.speakers[group] = _Speakers(own, *found)
                self.optimistic |= is_optimistic(part)

    def measure(self, runs: Iterable[Array]) -> GroupScores:
        """Each run is shaped like the reference's labels."""
        if not len(self.rows):
            return GroupScores(np.empty((1, 0)), {})
        truth, scores = self.reference.truth, []
        truth_of_rows = take_clips(truth, self.rows)
        left_out = {group: np.zeros(len(speakers.sizes)) for group, speakers in self.speakers.items()}
        for values in runs:
            scores.append(
                Tally(truth_of_rows, take_clips(values, self.rows), self.numbers).of_groups(self.metric)
            )
            for group, speakers in self.speakers.items():
                own = Tally(
                    take_clips(truth, speakers.rows), take_clips(values, speakers.rows), speakers.of_clips
                )
                left_out[group] += own.left_out(self.metric) - scores[-1][group]
        return GroupScores(
            np.array(scores), {group: total / len(scores) for group, total in left_out.items()}
        )

    def intervals(self, scores: GroupScores) -> Floats:
        """`(groups, 2)`: each group's 95 % interval, as if there were no other clips. NaN for too few speakers."""
        ends = np.full((len(self.names), 2), np.nan)
        for group, speakers in self.speakers.items():
            evidence = Evidence([scores.runs[:, group]], scores.changes[group])
            alone, _ = estimate([evidence], [speakers.sizes], METRICS[self.metric].bounds)
            ends[group] = alone.interval()[0]
        return ends

    def gaps(self, entry: str, scores: GroupScores, among: Sequence[int]) -> list[GroupGap]:
        """For each pair of these groups, which all have an interval."""
        tests = {pair: self._test(scores, *pair) for pair in combinations(among, 2)}
        (adjusted,) = holm(np.array([[test.p()[0] for test in tests.values()]])).tolist()
        return [
            GroupGap(
                entry,
                self.names[a],
                self.names[b],
                float(test.value[0]),
                tuple(test.interval()[0].tolist()),
                p,
                significant=p < LEVEL and not self.optimistic,
            )
            for ((a, b), test), p in zip(tests.items(), adjusted, strict=True)
        ]

    def _test(self, scores: GroupScores, a: int, b: int) -> Differences:
        """A speaker leaves both groups at once. One model scores both, so each run has one gap."""
        of_a, of_b = self.speakers[a], self.speakers[b]
        _, speakers = np.unique(np.concatenate([of_a.numbers, of_b.numbers]), return_inverse=True)
        sizes = np.bincount(speakers, np.concatenate([of_a.sizes, of_b.sizes])).astype(np.intp)
        changes = np.bincount(speakers, np.concatenate([scores.changes[a], -scores.changes[b]]))
        gap = Evidence([scores.runs[:, a] - scores.runs[:, b]], np.asarray(changes, np.float64))
        no_gap = Evidence([np.zeros(1)], np.zeros(len(sizes)))
        # Beside three women, thirty men tell little more than three would: the women's score is the unsure one.
        most_speakers = 2 * min(effective_speakers(of_a.sizes), effective_speakers(of_b.sizes))
        return estimate([gap, no_gap], [sizes], METRICS[self.metric].bounds, most_speakers)[1]
