"""Whether A would beat B on new speakers after training again. docs/statistics.md has the method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.scoring.scores import Measurement

LEVEL = 0.05
ROUNDING = 1e-12
"""Scores nearer than this differ only by the order in which their terms were added."""
FEWEST_SPEAKERS = 3
"""Two speakers agree by chance too easily, and then seem to prove any gap."""
RIVALS = 10
"""The detectable gap comes from the leader's comparisons with this many of the next entries."""

Bounds = tuple[float, float]
"""The least and the most that a figure can be."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the test knows of one entry, on a task or on a suite."""

    parts: Sequence[Floats]
    """Sets of runs that vary independently, and whose means add up to the score. Usually there is one."""
    left_out: Floats
    """For each speaker of each corpus, how the score changes without that speaker's clips."""
    task_scores: Sequence[float] = ()

    @classmethod
    def of(cls, tasks: Sequence[Measurement], places: Sequence[Ints], same_seeds: bool = True) -> "Evidence":
        """`places` says where each task's speakers stand among all. A task that lacks a speaker does not change.

        One model may serve all the tasks of a suite, so a seed that they share is one run.
        """
        scores = [float(task.runs.mean()) for task in tasks]
        changes = [task.left_out - score for task, score in zip(tasks, scores, strict=True)]
        left_out = np.bincount(np.concatenate(places), np.concatenate(changes)) / len(tasks)
        parts = [task.runs / len(tasks) for task in tasks]
        if same_seeds:
            parts = [sum(parts, np.zeros(1))]
        return cls(parts, left_out, scores)

    @cached_property
    def score(self) -> float:
        return sum(float(runs.mean()) for runs in self.parts)

    def seed_terms(self) -> tuple[float, float]:
        """The variance that training adds to the score, and its term in the degrees of freedom."""
        variance = weight = 0.0
        for runs in self.parts:
            if len(runs) > 1:
                of_mean = float(runs.var(ddof=1)) / len(runs)
                variance += of_mean
                weight += of_mean**2 / (len(runs) - 1)
        return variance, weight

    def extremes(self) -> Bounds:
        """The lowest and the highest run. Separate parts make no whole runs, so nothing limits them."""
        if len(self.parts) > 1:
            return -np.inf, np.inf
        return float(self.parts[0].min()), float(self.parts[0].max())


@dataclass(frozen=True, eq=False)
class Estimates:
    """Scores, or differences between scores, with their uncertainty. The arrays share one shape."""

    value: Floats
    error: Floats
    freedom: Floats
    bounds: Bounds

    def p(self) -> Floats:
        """Two-sided, against a true value of 0."""
        return _p(np.abs(self.value), self.error, self.freedom)

    def interval(self) -> Floats:
        """`(..., 2)`: the ends of the 95 % interval."""
        half = _quantile(self.freedom, 1 - LEVEL / 2) * self.error
        return np.clip(np.stack([self.value - half, self.value + half], axis=-1), *self.bounds)


@dataclass(frozen=True, eq=False)
class Differences(Estimates):
    """Differences that a clear margin can also decide, where a few uneven seeds leave the t-test no power."""

    least: Floats
    """A's lowest run less B's highest, and less the wider of their ranges. `most` is its mirror image."""
    most: Floats
    speaker_error: Floats
    speaker_freedom: Floats

    def p(self) -> Floats:
        p, margin = super().p(), np.maximum(self.least, -self.most)
        clear = (margin > 0) & (self.speaker_error < self.error)  # For single runs the two tests are one.
        by_margin = _p(margin[clear], self.speaker_error[clear], self.speaker_freedom[clear])
        p[clear] = np.minimum(p[clear], by_margin)
        return p

    def interval(self) -> Floats:
        """The differences that neither test rejects, so it holds 0 exactly when p is 0.05 or more."""
        low, high = super().interval().T
        half = _quantile(self.speaker_freedom, 1 - LEVEL / 2) * self.speaker_error
        return np.stack([np.maximum(low, self.least - half), np.minimum(high, self.most + half)], axis=-1)


def _p(size: Floats, error: Floats, freedom: Floats) -> Floats:
    from scipy.special import stdtr  # A third of a command's start, so only for a verdict.

    t = np.divide(size, error, out=np.full_like(size, np.inf), where=error > 0)
    return np.where(size > ROUNDING, 2 * stdtr(freedom, -t), 1.0)


def _quantile(freedom: ArrayLike, share: ArrayLike) -> Floats:
    from scipy.special import stdtrit

    return stdtrit(np.asarray(freedom, np.float64), np.asarray(share, np.float64))


def _of_difference(bounds: Bounds) -> Bounds:
    return bounds[0] - bounds[1], bounds[1] - bounds[0]


def effective_speakers(sizes: Ints) -> float:
    """How many speakers of equal size would tell as much as these, given each one's clips.

    >>> effective_speakers(np.array([5, 5, 5])), effective_speakers(np.array([6, 1, 1, 1, 1]))
    (3.0, 2.5)
    """
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def estimate(
    entries: Sequence[Evidence], group_sizes: Sequence[Ints], bounds: Bounds, most_speakers: float = np.inf
) -> tuple[Estimates, Differences]:
    """Each entry's score, and each pair's difference in the order of `np.triu_indices(len(entries), 1)`.

    `group_sizes` has the clips of each speaker, corpus by corpus. The degrees of freedom count no more than
    `most_speakers` in each.
    """
    score = np.array([entry.score for entry in entries])
    seed_variance, seed_weight = np.array([entry.seed_terms() for entry in entries]).T
    lowest, highest = np.array([entry.extremes() for entry in entries]).T
    a, b = np.triu_indices(len(entries), 1)

    # Corpora have no speaker in common, so each adds its own variance, and its own term to the degrees of freedom.
    variance, weight = np.zeros((2, len(entries)))
    pair_variance, pair_weight = np.zeros((2, len(a)))
    starts = np.cumsum([len(sizes) for sizes in group_sizes])[:-1]
    corpora = np.split(np.array([entry.left_out for entry in entries]), starts, axis=1)
    for left_out, sizes in zip(corpora, group_sizes, strict=True):
        freedom = max(1.0, min(effective_speakers(sizes), most_speakers) - 1)
        of_entries, between_entries = _jackknife(left_out)
        of_pairs = between_entries[a, b]
        variance += of_entries
        weight += of_entries**2 / freedom
        pair_variance += of_pairs
        pair_weight += of_pairs**2 / freedom

    alone = Estimates(score, *_error_and_freedom(variance + seed_variance, weight + seed_weight), bounds)
    speaker_error, speaker_freedom = _error_and_freedom(pair_variance, pair_weight)
    wider = np.maximum(highest[a] - lowest[a], highest[b] - lowest[b])
    return alone, Differences(
        score[a] - score[b],
        *_error_and_freedom(
            pair_variance + seed_variance[a] + seed_variance[b], pair_weight + seed_weight[a] + seed_weight[b]
        ),
        bounds=_of_difference(bounds),
        least=lowest[a] - highest[b] - wider,
        most=highest[a] - lowest[b] + wider,
        speaker_error=speaker_error,
        speaker_freedom=speaker_freedom,
    )


def _jackknife(left_out: Floats) -> tuple[Floats, Floats]:
    """From `(entries, speakers)`, the variance of each entry's score and of each two entries' difference."""
    factor = (left_out.shape[1] - 1) / left_out.shape[1]
    left_out = left_out - left_out.mean(axis=1, keepdims=True)
    of_entries = factor * np.einsum("ij,ij->i", left_out, left_out)
    # What all entries share cancels in a difference, and removing it first keeps the small remainder exact.
    left_out -= left_out.mean(axis=0)
    products = left_out @ left_out.T
    squares = products.diagonal()
    return of_entries, factor * np.maximum(squares[:, None] + squares - 2 * products, 0)


def _error_and_freedom(variance: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Satterthwaite's degrees of freedom. Where there is no variance they do not matter."""
    certain = variance < ROUNDING**2
    freedom = variance**2 / np.where(certain, 1, weight)
    return np.where(certain, 0, np.sqrt(variance)), np.where(certain, 1, freedom)


def paired_seeds(a: Floats, b: Floats, bounds: Bounds) -> Estimates:
    """The paired t-test over matching seeds, which asks only whether A beats B on these very clips."""
    gaps = a - b
    error = gaps.std(ddof=1, keepdims=True) / np.sqrt(len(gaps))
    error[error <= ROUNDING] = 0
    return Estimates(gaps.mean(keepdims=True), error, np.array([len(gaps) - 1.0]), _of_difference(bounds))


def against_first(entries: Sequence[Evidence], group_sizes: Sequence[Ints], bounds: Bounds) -> Floats:
    """The p of each other entry's difference from the first, Holm-adjusted together."""
    _, pairs = estimate(entries, group_sizes, bounds)
    first = {name: values[: len(entries) - 1] for name, values in vars(pairs).items() if name != "bounds"}
    (adjusted,) = holm(replace(pairs, **first).p()[None])
    return np.asarray(adjusted)


def detectable_gap(pairs: Estimates, size: int) -> float | None:
    """The true difference from the first of `size` ranked entries that the test finds four times in five.

    None where it has no rivals, or mostly identical ones, which say nothing of what could be detected.
    """
    if size < 2:
        return None
    rivals = slice(min(RIVALS, size - 1))
    errors, freedom = pairs.error[rivals], pairs.freedom[rivals]
    if np.median(errors) == 0:
        return None
    quantiles = _quantile(np.median(freedom[errors > 0]), [1 - LEVEL / 2, 0.8])
    return float(quantiles.sum() * np.median(errors))


def holm(p: Floats) -> Floats:
    """Holm's adjustment of each row.

    >>> holm(np.array([[0.04, 0.01, 0.03]]))
    array([[0.06, 0.03, 0.06]])
    """
    order = np.argsort(p, axis=1)
    steps = np.take_along_axis(p, order, axis=1) * np.arange(p.shape[1], 0, -1)
    adjusted = np.empty_like(p)
    np.put_along_axis(adjusted, order, np.minimum(np.maximum.accumulate(steps, axis=1), 1), axis=1)
    return adjusted


def verdict_matrix(pairs: Estimates, size: int, lower_is_better: bool) -> tuple[Floats, Array]:
    """Each pair's adjusted p, and 1, -1 or 0 for ahead, behind or not told apart.

    An entry's comparisons are adjusted together, and a pair takes the smaller p of its two rows.
    """
    upper, others = np.triu_indices(size, 1), ~np.eye(size, dtype=bool)
    p, sign = np.ones((size, size)), np.zeros((size, size), np.int8)
    p[upper] = p.T[upper] = pairs.p()
    sign[upper] = np.sign(-pairs.value if lower_is_better else pairs.value)
    p[others] = holm(p[others].reshape(size, size - 1)).ravel()
    p = np.minimum(p, p.T)
    return p, np.where(p < LEVEL, sign - sign.T, 0)


def rank_ranges(verdicts: Array) -> Ints:
    """`(entries, 2)`: the best and the worst rank that each entry's verdicts allow."""
    return np.stack([1 + (verdicts < 0).sum(axis=1), len(verdicts) - (verdicts > 0).sum(axis=1)], axis=1)


def ranks(scores: Floats, lower_is_better: bool) -> Ints:
    """Equal scores share a rank.

    >>> ranks(np.array([0.7, 0.5, 0.7]), lower_is_better=False)
    array([1, 3, 1])
    """
    costs = scores if lower_is_better else -scores
    return 1 + np.searchsorted(np.sort(costs), costs - ROUNDING)
