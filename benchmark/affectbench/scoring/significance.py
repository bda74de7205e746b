"""Whether A would beat B on new speakers after training again. docs/statistics.md has the method."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    """For each speaker, the score without that speaker's clips."""

    @classmethod
    def of(cls, tasks: Sequence[Measurement], same_seeds: bool = True) -> "Evidence":
        """One model may serve all the tasks of a suite, so a seed that they share is one run."""
        parts = [task.runs / len(tasks) for task in tasks]
        if same_seeds:
            parts = [sum(parts, np.zeros(1))]
        return cls(parts, sum((task.left_out for task in tasks), np.zeros(1)) / len(tasks))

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
        """The worst and the best run. Separate parts make no whole runs, so nothing limits them."""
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
    """A's worst run less B's best, and less the wider of their ranges. `most` is its mirror image."""
    most: Floats
    speaker_error: Floats
    speaker_freedom: float

    def p(self) -> Floats:
        p, margin = super().p(), np.maximum(self.least, -self.most)
        clear = (margin > 0) & (self.speaker_error < self.error)  # For single runs the two tests are one.
        p[clear] = np.minimum(p[clear], _p(margin[clear], self.speaker_error[clear], self.speaker_freedom))
        return p

    def interval(self) -> Floats:
        """The differences that neither test rejects, so it holds 0 exactly when p is 0.05 or more."""
        low, high = super().interval().T
        half = _quantile(self.speaker_freedom, 1 - LEVEL / 2) * self.speaker_error
        return np.stack([np.maximum(low, self.least - half), np.minimum(high, self.most + half)], axis=-1)


def _p(size: Floats, error: Floats, freedom: Floats | float) -> Floats:
    from scipy.special import stdtr  # A third of a command's start, so only for a verdict.

    t = np.divide(size, error, out=np.full_like(size, np.inf), where=error > 0)
    return np.where(size > ROUNDING, 2 * stdtr(freedom, -t), 1.0)


def _quantile(freedom: ArrayLike, share: ArrayLike) -> Floats:
    from scipy.special import stdtrit

    return stdtrit(np.asarray(freedom, np.float64), np.asarray(share, np.float64))


def _of_difference(bounds: Bounds) -> Bounds:
    return bounds[0] - bounds[1], bounds[1] - bounds[0]


def estimate(entries: Sequence[Evidence], group_sizes: Ints, bounds: Bounds) -> tuple[Estimates, Differences]:
    """Each entry's score, and each pair's difference in the order of `np.triu_indices(len(entries), 1)`."""
    score = np.array([entry.score for entry in entries])
    seed_variance, seed_weight = np.array([entry.seed_terms() for entry in entries]).T
    worst, best = np.array([entry.extremes() for entry in entries]).T
    speaker_freedom = max(1.0, group_sizes.sum() ** 2 / (group_sizes**2).sum() - 1)

    def error_and_freedom(speakers: Floats, seeds: Floats, weight: Floats) -> tuple[Floats, Floats]:
        total = speakers + seeds
        certain = total < ROUNDING**2
        freedom = total**2 / np.where(certain, 1, speakers**2 / speaker_freedom + weight)
        return np.where(certain, 0, np.sqrt(total)), np.where(certain, speaker_freedom, freedom)

    jackknife = (len(group_sizes) - 1) / len(group_sizes)
    left_out = np.array([entry.left_out for entry in entries])
    left_out -= left_out.mean(axis=1, keepdims=True)
    speakers = jackknife * np.einsum("ij,ij->i", left_out, left_out)
    alone = Estimates(score, *error_and_freedom(speakers, seed_variance, seed_weight), bounds)

    # What all entries share cancels in a difference, and removing it first keeps the small remainder exact.
    left_out -= left_out.mean(axis=0)
    products = left_out @ left_out.T
    a, b = np.triu_indices(len(entries), 1)
    speakers = jackknife * np.maximum(products[a, a] + products[b, b] - 2 * products[a, b], 0)
    wider = np.maximum(best[a] - worst[a], best[b] - worst[b])
    return alone, Differences(
        score[a] - score[b],
        *error_and_freedom(speakers, seed_variance[a] + seed_variance[b], seed_weight[a] + seed_weight[b]),
        bounds=_of_difference(bounds),
        least=worst[a] - best[b] - wider,
        most=best[a] - worst[b] + wider,
        speaker_error=np.sqrt(speakers),
        speaker_freedom=speaker_freedom,
    )


def paired_seeds(a: Floats, b: Floats, bounds: Bounds) -> Estimates:
    """The paired t-test over matching seeds, which asks only whether A beats B on these very clips."""
    gaps = a - b
    error = gaps.std(ddof=1, keepdims=True) / np.sqrt(len(gaps))
    error[error <= ROUNDING] = 0
    return Estimates(gaps.mean(keepdims=True), error, np.array([len(gaps) - 1.0]), _of_difference(bounds))


def detectable_gap(pairs: Estimates, size: int) -> float | None:
    """The true difference from the first of `size` ranked entries that the test finds four times in five.

    None where it has no rivals, or mostly identical ones, which say nothing of what could be detected.
    """
    if size < 2:
        return None
    rivals = slice(min(RIVALS, size - 1))
    quantiles = _quantile(np.median(pairs.freedom[rivals]), [1 - LEVEL / 2, 0.8])
    gap = float(quantiles.sum() * np.median(pairs.error[rivals]))
    return None if gap == 0 else gap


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


def verdict_matrix(pairs: Estimates, size: int) -> tuple[Floats, Array]:
    """Each pair's adjusted p, and 1, -1 or 0 for ahead, behind or not told apart.

    An entry's comparisons are adjusted together, and a pair takes the smaller p of its two rows.
    """
    upper, others = np.triu_indices(size, 1), ~np.eye(size, dtype=bool)
    p, sign = np.ones((size, size)), np.zeros((size, size), np.int8)
    p[upper] = p.T[upper] = pairs.p()
    sign[upper] = np.sign(pairs.value)
    p[others] = holm(p[others].reshape(size, size - 1)).ravel()
    p = np.minimum(p, p.T)
    return p, np.where(p < LEVEL, sign - sign.T, 0)


def rank_ranges(verdicts: Array) -> Ints:
    """`(entries, 2)`: the best and the worst rank that each entry's verdicts allow."""
    return np.stack([1 + (verdicts < 0).sum(axis=1), len(verdicts) - (verdicts > 0).sum(axis=1)], axis=1)


def ranks(scores: Floats) -> Ints:
    """Equal scores share a rank.

    >>> ranks(np.array([0.7, 0.5, 0.7]))
    array([1, 3, 1])
    """
    return 1 + np.searchsorted(np.sort(-scores), -scores - ROUNDING)
