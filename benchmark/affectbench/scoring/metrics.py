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
    groups = np.zeros(len(labels), np.intp) if groups is None else groups
    if labels.ndim == 1:
        size, classes = int(groups.max()) + 1, max(classes, int(labels.max()) + 1)
        cells = groups * classes + labels
        counts = [np.bincount(cells, weights, size * classes) for weights in (None, labels == prediction)]
        return Tally(np.stack(counts, dtype=np.float64).reshape(2, size, classes).swapaxes(0, 1), None)
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    x, y = (np.asarray(values, np.float64)[order] for values in (labels, prediction))
    # A median of a few clips is exact for a constant column, which then scores exactly 0.
    x_centre, y_centre = (np.sort(v[:: max(1, len(v) // 9)], axis=0) for v in (x, y))
    x_centre, y_centre = x_centre[len(x_centre) // 2], y_centre[len(y_centre) // 2]
    x -= x_centre
    y -= y_centre
    sums = [np.add.reduceat(terms, np.cumsum(sizes) - sizes) for terms in (x, y, x * x, y * y, x * y)]
    return Tally(
        np.stack([np.broadcast_to(sizes[:, None], sums[0].shape), *sums], axis=1), x_centre - y_centre
    )


def score_runs(metric: Metric, labels: Array, predictions: Array) -> Floats:
    """The score of each of `predictions`, which are `(runs, clips, targets)` values or `(runs, clips)` classes."""
    return np.array([tally(labels, prediction).total().score(metric) for prediction in predictions])
