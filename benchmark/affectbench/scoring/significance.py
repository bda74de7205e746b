"""Whether A would beat B on new speakers after training again. docs/statistics.md has the method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from affectbench.arrays import Array, Floats, Ints
from affectbench.scoring.scores import Measurement

LEVEL = 0.05
ROUNDING = 1e-12
"""Scores nearer than this differ only by the order in which their terms were added."""

Evidence = Sequence[Measurement]
"""An entry's measurement on a task, or on each task of a suite."""


@dataclass(frozen=True, eq=False)
class Estimates:
    """Scores, or differences between scores, with their uncertainty. The arrays share one shape."""

    value: Floats
    error: Floats
    freedom: Floats

    def p(self) -> Floats:
        """Two-sided, against a true value of 0."""
        from scipy.special import stdtr  # A third of a command's start, so only for a verdict.

        value = np.abs(self.value)
        t = np.divide(value, self.error, out=np.full_like(value, np.inf), where=self.error > 0)
        return np.where(value > ROUNDING, 2 * stdtr(self.freedom, -t), 1.0)

    def interval(self) -> Floats:
        """`(..., 2)`: the ends of the 95 % interval."""
        half = _quantile(self.freedom, 1 - LEVEL / 2) * self.error
        return np.stack([self.value - half, self.value + half], axis=-1)

    def detectable_gap(self) -> float | None:
        """The true difference that a typical one of these tests finds four times in five.

        None where most pairs are identical entries, which say nothing of what could be detected.
        """
        quantiles = _quantile(np.median(self.freedom), [1 - LEVEL / 2, 0.8])
        return float(quantiles.sum() * np.median(self.error)) or None


def _quantile(freedom: ArrayLike, share: ArrayLike) -> Floats:
    from scipy.special import stdtrit

    return stdtrit(np.asarray(freedom, np.float64), np.asarray(share, np.float64))


def estimate(entries: Sequence[Evidence], group_sizes: Ints) -> tuple[Estimates, Estimates]:
    """Each entry's score, and each pair's difference in the order of `np.triu_indices(len(entries), 1)`."""
    groups, tasks = len(group_sizes), len(entries[0])
    score = np.array([mean_score(entry) for entry in entries])
    seeds = np.array([[_seed_terms(task.runs) for task in entry] for entry in entries])
    seed_variance, seed_weight = seeds[..., 0].sum(axis=1) / tasks**2, seeds[..., 1].sum(axis=1) / tasks**4
    effective_groups = max(1.0, group_sizes.sum() ** 2 / (group_sizes**2).sum() - 1)

    def combine(value: Floats, squares: Floats, variance: Floats, weight: Floats) -> Estimates:
        speakers = (groups - 1) / groups * np.maximum(squares, 0)
        total = speakers + variance
        certain = total < ROUNDING**2
        freedom = total**2 / np.where(certain, 1, speakers**2 / effective_groups + weight)
        return Estimates(
            value, np.where(certain, 0, np.sqrt(total)), np.where(certain, effective_groups, freedom)
        )

    left_out = np.array([[task.left_out for task in entry] for entry in entries]).mean(axis=1)
    left_out -= left_out.mean(axis=1, keepdims=True)
    alone = combine(score, np.einsum("ij,ij->i", left_out, left_out), seed_variance, seed_weight)
    # What all entries share cancels in a difference, and removing it first keeps the small remainder exact.
    left_out -= left_out.mean(axis=0)
    products = left_out @ left_out.T
    a, b = np.triu_indices(len(entries), 1)
    squares = products[a, a] + products[b, b] - 2 * products[a, b]
    return alone, combine(
        score[a] - score[b], squares, seed_variance[a] + seed_variance[b], seed_weight[a] + seed_weight[b]
    )


def mean_score(entry: Evidence) -> float:
    return sum(float(task.runs.mean()) for task in entry) / len(entry)


def _seed_terms(runs: Floats) -> tuple[float, float]:
    """The variance of the runs' mean, and its term in the degrees of freedom."""
    if len(runs) < 2:
        return 0.0, 0.0
    variance = float(runs.var(ddof=1)) / len(runs)
    return variance, variance**2 / (len(runs) - 1)


def paired_seeds(a: Floats, b: Floats) -> Estimates:
    """The paired t-test over matching seeds, which asks only whether A beats B on these very clips."""
    gaps = a - b
    error = gaps.std(ddof=1, keepdims=True) / np.sqrt(len(gaps))
    return Estimates(gaps.mean(keepdims=True), error * (error > ROUNDING), np.array([len(gaps) - 1.0]))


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
    """Each entry's comparisons, adjusted together: their p, and 1, -1 or 0 for ahead, behind or unknown."""
    upper, others = np.triu_indices(size, 1), ~np.eye(size, dtype=bool)
    p, sign = np.ones((size, size)), np.zeros((size, size), np.int8)
    p[upper] = p.T[upper] = pairs.p()
    sign[upper] = np.sign(pairs.value)
    p[others] = holm(p[others].reshape(size, size - 1)).ravel()
    return p, (sign - sign.T) * (p < LEVEL)


def rank_ranges(verdicts: Array) -> Ints:
    """`(entries, 2)`: the best and the worst rank that each entry's verdicts allow."""
    return np.stack([1 + (verdicts < 0).sum(axis=1), len(verdicts) - (verdicts > 0).sum(axis=1)], axis=1)


def ranks(scores: Floats) -> Ints:
    """Equal scores share a rank.

    >>> ranks(np.array([0.7, 0.5, 0.7]))
    array([1, 3, 1])
    """
    return 1 + np.searchsorted(np.sort(-scores), -scores - ROUNDING)
