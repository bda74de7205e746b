"""CCC, UAR and WA. Each is a function of sums over clips, which makes any regrouping of the clips cheap.

`tally` gives the sums of each group of clips. Its `score` is each group's own, `total().score` is that of
all the clips, and `left_out().score` is, for each group, that of all the others.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.scoring.task import Metric


@dataclass(frozen=True)
class ValueSums:
    """One run's sums, shaped `(..., statistics, targets)`. A leading axis runs over groups of clips.

    For x (truth) and y (prediction), each taken about a centre of its own so that squares lose no
    digits, the statistics are n, Σx, Σy, Σx², Σy² and Σxy.
    """

    sums: Floats
    centre_gap: Floats
    """The truth's centre minus the prediction's, for each target."""

    def total(self) -> "ValueSums":
        return replace(self, sums=self.sums.sum(axis=0))

    def left_out(self) -> "ValueSums":
        """For each group, the sums over all the others."""
        # Adding what comes before and after, unlike subtracting from the total, survives a huge outlier.
        others = np.zeros_like(self.sums)
        np.cumsum(self.sums[:-1], axis=0, out=others[1:])
        others[:-1] += np.cumsum(self.sums[:0:-1], axis=0)[::-1]
        return replace(self, sums=others)

    def outputs(self) -> Floats:
        """Each target's CCC = 2 cov(x, y) / (var x + var y + (mean x − mean y)²), every moment divided by n.

        >>> tally(np.array([[1.0], [3.0]]), np.array([[2.0], [4.0]])).total().outputs().round(3)
        array([0.667])
        """
        clips, *sums = np.moveaxis(self.sums, -2, 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            x, y, xx, yy, xy = (total / clips for total in sums)
            spread = (xx - x * x) + (yy - y * y) + (x - y + self.centre_gap) ** 2
            return np.where(spread > 0, 2 * (xy - x * y) / spread, 0.0)

    def score(self, metric: Metric) -> Floats:
        """The mean over targets, or NaN where there are no clips."""
        return np.where(self.sums[..., 0, 0] > 0, self.outputs().mean(axis=-1), np.nan)


@dataclass(frozen=True)
class ClassCounts:
    """For each of some classes, how many clips it has and how many of those were predicted rightly."""

    clips: Floats
    hits: Floats

    def outputs(self) -> Floats:
        """Each class's recall, or NaN for a class with no clips."""
        return _ratio(self.hits, self.clips)

    def terms(self, metric: Metric) -> tuple[Floats, Floats]:
        """What each class adds to the score's numerator and to its denominator.

        UAR is the mean recall of the classes that occur, and WA is the accuracy.
        """
        if metric == "wa":
            return self.hits, self.clips
        occurs = self.clips > 0
        return np.where(occurs, self.outputs(), 0.0), occurs.astype(np.float64)

    def score(self, metric: Metric) -> Floats:
        """
        >>> run = tally(np.array([0, 0, 0, 1]), np.array([0, 0, 0, 0])).total()
        >>> float(run.score("uar")), float(run.score("wa"))
        (0.5, 0.75)
        """
        numerators, denominators = self.terms(metric)
        return _ratio(numerators.sum(), denominators.sum())


@dataclass(frozen=True)
class ClassCells:
    """One run's counts in each cell, which is a group and a class that occur together.

    There are never more cells than clips, while a full table of groups and classes can take gigabytes.
    """

    counts: ClassCounts
    groups: Ints
    classes: Ints
    class_count: int

    def total(self) -> ClassCounts:
        return ClassCounts(
            np.asarray(np.bincount(self.classes, self.counts.clips, self.class_count), np.float64),
            np.asarray(np.bincount(self.classes, self.counts.hits, self.class_count), np.float64),
        )

    def left_out(self) -> "OtherGroups":
        return OtherGroups(self)

    def score(self, metric: Metric) -> Floats:
        numerators, denominators = self.counts.terms(metric)
        return _ratio(np.bincount(self.groups, numerators), np.bincount(self.groups, denominators))


@dataclass(frozen=True)
class OtherGroups:
    """For each group, the clips of all the others."""

    cells: ClassCells

    def score(self, metric: Metric) -> Floats:
        """Leaving a group out changes only the terms of the classes that it has."""
        cells, total = self.cells, self.cells.total()
        rest = ClassCounts(
            total.clips[cells.classes] - cells.counts.clips, total.hits[cells.classes] - cells.counts.hits
        )
        numerator, denominator = (
            before.sum() + np.bincount(cells.groups, after - before[cells.classes])
            for before, after in zip(total.terms(metric), rest.terms(metric), strict=True)
        )
        return _ratio(numerator, denominator)


def _ratio(numerator: Array, denominator: Array) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(denominator > 0, numerator / denominator, np.nan)


def tally(
    labels: Array, prediction: Array, groups: Ints | None = None, classes: int = 0
) -> ClassCells | ValueSums:
    """The sums of each group of clips. Groups are numbered from 0 without gaps; by default there is one."""
    if labels.ndim == 1:
        return _class_cells(labels, prediction, groups, max(classes, int(labels.max()) + 1))
    return _value_sums(labels, prediction, groups)


def _class_cells(labels: Ints, prediction: Ints, groups: Ints | None, classes: int) -> ClassCells:
    if groups is None:
        cell_of_clip, cells = labels, np.arange(classes)
    else:
        cell_of_clip, cells = pd.factorize(groups * classes + labels)
    counts = ClassCounts(
        np.bincount(cell_of_clip, minlength=len(cells)).astype(np.float64),
        np.bincount(cell_of_clip, labels == prediction, len(cells)).astype(np.float64),
    )
    return ClassCells(counts, cells // classes, cells % classes, classes)


def _value_sums(labels: Floats, prediction: Floats, groups: Ints | None) -> ValueSums:
    sizes = np.array([len(labels)]) if groups is None else np.bincount(groups)
    # NumPy sorts 16-bit numbers ten times as quickly, and a target at a time stays in the processor's cache.
    order = ... if groups is None else groups.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
    starts, (x_centre, y_centre) = np.cumsum(sizes) - sizes, map(_centre, (labels, prediction))
    sums = np.empty((6, labels.shape[1], len(sizes)))
    sums[0] = sizes
    for i in range(labels.shape[1]):
        x, y = labels[:, i][order] - x_centre[i], prediction[:, i][order] - y_centre[i]
        sums[1:, i] = [np.add.reduceat(terms, starts) for terms in (x, y, x * x, y * y, x * y)]
    return ValueSums(np.moveaxis(sums, -1, 0), x_centre - y_centre)


def _centre(values: Array) -> Floats:
    """A median of a few clips. It is exact for a constant column, which then scores exactly 0."""
    few = np.sort(values[:: max(1, len(values) // 9)], axis=0)
    return np.asarray(few[len(few) // 2], np.float64)


def score_runs(metric: Metric, labels: Array, predictions: Array) -> Floats:
    """The score of each of `predictions`, which are `(runs, clips, targets)` values or `(runs, clips)` classes."""
    return np.array([tally(labels, prediction).total().score(metric) for prediction in predictions])
