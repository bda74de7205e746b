"""The sums over clips that metrics are functions of. They make any regrouping of the clips cheap.

`class_counts`, `moments` and `absolute_errors` each give one run's sums for every group of clips. Groups are
numbered from 0 without gaps, and None stands for one group.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array, Floats, Ints

Terms = tuple[Floats, Floats]
"""What each class adds to a score's numerator and to its denominator. Their ratio is the class's own score."""


@dataclass(frozen=True)
class ClassCounts:
    """For each of some classes: its clips, those of them predicted rightly, and all clips predicted as it."""

    clips: Floats
    hits: Floats
    predicted: Floats

    def outputs(self, formula: "ClassFormula") -> Floats:
        """Each class's score, or NaN for a class with no clips."""
        return ratio(*formula(self))

    def score(self, formula: "ClassFormula") -> Floats:
        numerators, denominators = formula(self)
        return ratio(numerators.sum(), denominators.sum())


ClassFormula = Callable[[ClassCounts], Terms]


@dataclass(frozen=True)
class ClassCells:
    """The counts in each cell, which is a group and a class that one of its clips has or is predicted as.

    There are at most two cells for each clip, while a full table of groups and classes can take gigabytes.
    """

    counts: ClassCounts
    groups: Ints
    classes: Ints

    def total(self) -> ClassCounts:
        columns = (self.counts.clips, self.counts.hits, self.counts.predicted)
        return ClassCounts(*(np.asarray(np.bincount(self.classes, each), np.float64) for each in columns))

    def score(self, formula: ClassFormula) -> Floats:
        numerators, denominators = formula(self.counts)
        return ratio(np.bincount(self.groups, numerators), np.bincount(self.groups, denominators))

    def left_out(self, formula: ClassFormula) -> Floats:
        """Leaving a group out changes only the terms of the classes that it has a cell for."""
        total = self.total()
        rest = ClassCounts(
            total.clips[self.classes] - self.counts.clips,
            total.hits[self.classes] - self.counts.hits,
            total.predicted[self.classes] - self.counts.predicted,
        )
        numerator, denominator = (
            before.sum() + np.bincount(self.groups, after - before[self.classes])
            for before, after in zip(formula(total), formula(rest), strict=True)
        )
        return ratio(numerator, denominator)


def class_counts(truth: Ints, prediction: Ints, groups: Ints | None) -> ClassCells:
    """A prediction that no clip has as its label, such as a listener's -1 for "unknown", is only a miss."""
    classes = int(truth.max()) + 1
    counted = (prediction >= 0) & (prediction < classes)
    if groups is None:
        cells, true_cells, predicted_cells = np.arange(classes), truth, prediction[counted]
    else:
        offsets = groups * classes
        numbers, cells = pd.factorize(np.concatenate([offsets + truth, (offsets + prediction)[counted]]))
        true_cells, predicted_cells = numbers[: len(truth)], numbers[len(truth) :]
    counts = ClassCounts(
        np.bincount(true_cells, minlength=len(cells)).astype(np.float64),
        np.bincount(true_cells, truth == prediction, len(cells)).astype(np.float64),
        np.bincount(predicted_cells, minlength=len(cells)).astype(np.float64),
    )
    return ClassCells(counts, cells // classes, cells % classes)


@dataclass(frozen=True)
class ValueSums:
    """Sums shaped `(..., statistics, targets)`. A leading axis runs over groups. The first statistic is n."""

    sums: Floats
    centre_gap: Floats | float = 0.0
    """Where values were taken about a centre: the truth's minus the prediction's, for each target."""

    def means(self) -> Floats:
        """Each statistic after the first, divided by n."""
        statistics = np.moveaxis(self.sums, -2, 0)
        return ratio(statistics[1:], statistics[0])

    def total(self) -> "ValueSums":
        return replace(self, sums=self.sums.sum(axis=0))

    def outputs(self, formula: "ValueFormula") -> Floats:
        return formula(self)

    def score(self, formula: "ValueFormula") -> Floats:
        """The mean over targets, or NaN where there are no clips."""
        return np.where(self.sums[..., 0, 0] > 0, formula(self).mean(axis=-1), np.nan)

    def left_out(self, formula: "ValueFormula") -> Floats:
        # Adding what comes before and after, unlike subtracting from the total, survives a huge outlier.
        others = np.zeros_like(self.sums)
        np.cumsum(self.sums[:-1], axis=0, out=others[1:])
        others[:-1] += np.cumsum(self.sums[:0:-1], axis=0)[::-1]
        return replace(self, sums=others).score(formula)


ValueFormula = Callable[[ValueSums], Floats]
"""Gives each target's score."""


def moments(truth: Floats, prediction: Floats, groups: Ints | None) -> ValueSums:
    """n, Σx, Σy, Σx², Σy² and Σxy, for x (truth) and y (prediction).

    Each is taken about a centre of its own, so that squares lose no digits.
    """
    x_centre, y_centre = _centre(truth), _centre(prediction)

    def terms(target: int, x: Floats, y: Floats) -> Iterable[Floats]:
        x, y = x - x_centre[target], y - y_centre[target]
        return x, y, x * x, y * y, x * y

    return ValueSums(_add_up(terms, truth, prediction, groups), x_centre - y_centre)


def absolute_errors(truth: Floats, prediction: Floats, groups: Ints | None) -> ValueSums:
    """n and Σ|x − y|."""
    return ValueSums(_add_up(lambda _, x, y: [np.abs(x - y)], truth, prediction, groups))


def _add_up(
    terms: Callable[[int, Floats, Floats], Iterable[Floats]],
    truth: Floats,
    prediction: Floats,
    groups: Ints | None,
) -> Floats:
    """Each group's n and its sum of each of the `terms`, which are asked for one target at a time."""
    sizes = np.array([len(truth)]) if groups is None else np.bincount(groups)
    # NumPy sorts 16-bit numbers ten times as quickly, and a target at a time stays in the processor's cache.
    order = ... if groups is None else groups.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
    starts, sums = np.cumsum(sizes) - sizes, []
    for target in range(truth.shape[1]):
        each = terms(target, truth[:, target][order], prediction[:, target][order])
        sums.append([sizes, *(np.add.reduceat(term, starts, dtype=np.float64) for term in each)])
    return np.array(sums, np.float64).transpose(2, 1, 0)


def _centre(values: Array) -> Floats:
    """A median of a few clips. It is exact for a constant column, which then scores exactly 0."""
    few = np.sort(values[:: max(1, len(values) // 9)], axis=0)
    return np.asarray(few[len(few) // 2], np.float64)


def ratio(numerator: Array, denominator: Array, otherwise: float = np.nan) -> Floats:
    """The quotient where the denominator is positive."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(denominator > 0, numerator / denominator, otherwise)
