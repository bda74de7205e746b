"""CCC, UAR and WA. Each is a function of sums over clips, which makes any regrouping of the clips cheap."""

from dataclasses import dataclass, replace

import numpy as np

from affectbench.arrays import Array, Floats, Ints
from affectbench.scoring.task import Metric


@dataclass(frozen=True)
class Tally:
    """One run's sums, shaped `(..., statistics, outputs)`. A leading axis runs over groups of clips.

    For classes the statistics are clips and hits. For values x (truth) and y (prediction), each taken
    about a centre of its own so that squares lose no digits, they are n, Σx, Σy, Σx², Σy² and Σxy.
    """

    sums: Floats
    centre_gap: Floats | None
    """The truth's centre minus the prediction's, for each target. None for classes."""

    def total(self) -> "Tally":
        return replace(self, sums=self.sums.sum(axis=0))

    def left_out(self) -> "Tally":
        """For each group, the sums over all the others."""
        # Adding what comes before and after, unlike subtracting from the total, survives a huge outlier.
        others = np.zeros_like(self.sums)
        np.cumsum(self.sums[:-1], axis=0, out=others[1:])
        others[:-1] += np.cumsum(self.sums[:0:-1], axis=0)[::-1]
        return replace(self, sums=others)

    def outputs(self) -> Floats:
        """Each target's CCC, or each class's recall (NaN for a class with no clips).

        CCC = 2 cov(x, y) / (var x + var y + (mean x − mean y)²), every moment divided by n.

        >>> tally(np.array([[1.0], [3.0]]), np.array([[2.0], [4.0]])).total().outputs().round(3)
        array([0.667])
        """
        clips, *sums = np.moveaxis(self.sums, -2, 0)
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.centre_gap is None:
                return np.asarray(sums[0] / clips)
            x, y, xx, yy, xy = (total / clips for total in sums)
            spread = (xx - x * x) + (yy - y * y) + (x - y + self.centre_gap) ** 2
            return np.where(spread > 0, 2 * (xy - x * y) / spread, 0.0)

    def score(self, metric: Metric) -> Floats:
        """CCC is the mean over targets, UAR the mean recall of the classes that occur, and WA the accuracy.

        >>> run = tally(np.array([0, 0, 0, 1]), np.array([0, 0, 0, 0])).total()
        >>> float(run.score("uar")), float(run.score("wa"))
        (0.5, 0.75)
        """
        clips = self.sums[..., 0, :]
        with np.errstate(invalid="ignore"):
            if metric == "wa":
                return np.asarray(self.sums[..., 1, :].sum(axis=-1) / clips.sum(axis=-1))
            return np.asarray(np.nansum(self.outputs(), axis=-1) / (clips > 0).sum(axis=-1))


def tally(labels: Array, prediction: Array, groups: Ints | None = None, classes: int = 0) -> Tally:
    """The sums of each group of clips. Groups are numbered from 0 without gaps; by default there is one."""
    sizes = np.array([len(labels)]) if groups is None else np.bincount(groups)
    if labels.ndim == 1:
        classes = max(classes, int(labels.max()) + 1)
        cells = labels if groups is None else groups * classes + labels
        counts = [np.bincount(cells, hits, len(sizes) * classes) for hits in (None, labels == prediction)]
        return Tally(np.stack(counts, dtype=np.float64).reshape(2, -1, classes).swapaxes(0, 1), None)
    # NumPy sorts 16-bit numbers ten times as quickly, and a target at a time stays in the processor's cache.
    order = ... if groups is None else groups.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
    starts, (x_centre, y_centre) = np.cumsum(sizes) - sizes, map(_centre, (labels, prediction))
    sums = np.empty((6, labels.shape[1], len(sizes)))
    sums[0] = sizes
    for i in range(labels.shape[1]):
        x, y = labels[:, i][order] - x_centre[i], prediction[:, i][order] - y_centre[i]
        sums[1:, i] = [np.add.reduceat(terms, starts) for terms in (x, y, x * x, y * y, x * y)]
    return Tally(np.moveaxis(sums, -1, 0), x_centre - y_centre)


def _centre(values: Array) -> Floats:
    """A median of a few clips. It is exact for a constant column, which then scores exactly 0."""
    few = np.sort(values[:: max(1, len(values) // 9)], axis=0)
    return np.asarray(few[len(few) // 2], np.float64)


def score_runs(metric: Metric, labels: Array, predictions: Array) -> Floats:
    """The score of each of `predictions`, which are `(runs, clips, targets)` values or `(runs, clips)` classes."""
    return np.array([tally(labels, prediction).total().score(metric) for prediction in predictions])
