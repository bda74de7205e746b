"""Every metric: the sums over clips that it needs, and the formula that makes a score of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import AfterValidator

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.base.errors import unknown
from affectbench.scoring.sums import (
    ClassCells,
    ClassCounts,
    Terms,
    ValueSums,
    absolute_errors,
    class_counts,
    moments,
    ratio,
)

Sums = ClassCells | ValueSums
_ROUNDING = 1e-10
"""A variance that is a smaller share of the mean square than this is only rounding error."""


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    meaning: str
    """For a newcomer. It continues "UAR is"."""
    kind: Literal["classes", "values"]
    sums: Callable[[Array, Array, Ints | None], Sums]
    formula: Callable[[Any], Any]
    """A `ClassFormula` or a `ValueFormula`, as the kind is."""
    bounds: tuple[float, float] = (0.0, 1.0)
    lower_is_better: bool = False
    on_ranks: bool = False
    """Whether the sums are taken of each target's ranks, in place of its values."""
    of_class: str | None = None
    """What the score of one class is called."""
    weighted_by_clips: bool = False
    """Whether a class counts as often as it has clips, rather than once."""
    always_shown: bool = False
    """Whether it is scored for every task of its kind. Others are scored if listed or asked for."""

    @property
    def sign(self) -> float:
        """A score times this is higher when it is better."""
        return -1.0 if self.lower_is_better else 1.0

    @property
    def output(self) -> str:
        """What the score of one class or one target is called."""
        return self.of_class or self.name


def mean_recall(counts: ClassCounts) -> Terms:
    """The mean recall of the classes that occur."""
    return ratio(counts.hits, counts.clips, 0.0), (counts.clips > 0).astype(np.float64)


def accuracy(counts: ClassCounts) -> Terms:
    return counts.hits, counts.clips


def macro_f1(counts: ClassCounts) -> Terms:
    """The mean F1 of the classes that occur, where F1 = 2 hits / (clips + predicted clips)."""
    return ratio(2 * counts.hits, counts.clips + counts.predicted, 0.0), (counts.clips > 0).astype(np.float64)


def weighted_f1(counts: ClassCounts) -> Terms:
    """The mean F1, in which each class counts as often as it has clips."""
    f1, _ = macro_f1(counts)
    return f1 * counts.clips, counts.clips


def concordance(sums: ValueSums) -> Floats:
    """CCC = 2 cov(x, y) / (var x + var y + (mean x − mean y)²), every moment divided by n."""
    x, y, xx, yy, xy = sums.means()
    spread = (xx - x * x) + (yy - y * y) + (x - y + sums.centre_gap) ** 2
    return ratio(2 * (xy - x * y), spread, 0.0)


def correlation(sums: ValueSums) -> Floats:
    """r = cov(x, y) / (sd x · sd y), or 0 where either is constant."""
    x, y, xx, yy, xy = sums.means()
    x_variance, y_variance = xx - x * x, yy - y * y
    both_vary = (x_variance > _ROUNDING * xx) & (y_variance > _ROUNDING * yy)
    spread = np.sqrt(np.where(both_vary, x_variance * y_variance, 0.0))
    return np.clip(ratio(xy - x * y, spread, 0.0), -1.0, 1.0)


def mean_error(sums: ValueSums) -> Floats:
    return np.asarray(sums.means()[0])


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "uar",
            "UAR",
            "the unweighted average recall: the share of each class's clips that are right, averaged over the classes",
            "classes",
            class_counts,
            mean_recall,
            of_class="recall",
            always_shown=True,
        ),
        Metric(
            "wa",
            "WA",
            "the weighted accuracy: the share of all clips that are right",
            "classes",
            class_counts,
            accuracy,
            of_class="recall",
            weighted_by_clips=True,
            always_shown=True,
        ),
        Metric(
            "macro-f1",
            "Macro F1",
            "the mean of the classes' F1 scores, each of which balances precision and recall",
            "classes",
            class_counts,
            macro_f1,
            of_class="f1",
        ),
        Metric(
            "weighted-f1",
            "Weighted F1",
            "the mean of the classes' F1 scores, in which a class with more clips counts more",
            "classes",
            class_counts,
            weighted_f1,
            of_class="f1",
            weighted_by_clips=True,
        ),
        Metric(
            "ccc",
            "CCC",
            "the concordance correlation coefficient: 1 if predictions equal the labels, and 0 if they are unrelated",
            "values",
            moments,
            concordance,
            (-1.0, 1.0),
            always_shown=True,
        ),
        Metric(
            "pearson",
            "Pearson",
            "the linear correlation of predictions and labels",
            "values",
            moments,
            correlation,
            (-1.0, 1.0),
        ),
        Metric(
            "spearman",
            "Spearman",
            "the rank correlation of predictions and labels",
            "values",
            moments,
            correlation,
            (-1.0, 1.0),
            on_ranks=True,
        ),
        Metric(
            "mae",
            "MAE",
            "the mean absolute error, on the scale of the labels",
            "values",
            absolute_errors,
            mean_error,
            (0.0, np.inf),
            lower_is_better=True,
        ),
    )
}


def names_of(kind: str) -> tuple[str, ...]:
    """The metrics for "classes" or for "values"."""
    return tuple(name for name, metric in METRICS.items() if metric.kind == kind)


def _known(name: str) -> str:
    if name not in METRICS:
        raise ValueError(unknown("metric", name, METRICS).message)
    return name


MetricName = Annotated[str, AfterValidator(_known)]
"""A metric as a task file or a file of published figures names it."""


class Tally:
    """One run's scores, of all its clips or group by group. Metrics that need the same sums share them.

    Truth and prediction are `(clips, targets)` values or `(clips,)` classes. Groups are numbered from 0
    without gaps.

    >>> run = Tally(np.array([0, 0, 0, 1]), np.array([0, 0, 0, 0]), groups=np.array([0, 0, 1, 1]))
    >>> run.score("uar"), run.score("wa"), run.of_groups("wa"), run.left_out("wa")
    (0.5, 0.75, array([1. , 0.5]), array([0.5, 1. ]))
    >>> Tally(np.array([[1.0], [3.0]]), np.array([[2.0], [4.0]])).outputs("ccc").round(3)
    array([0.667])
    """

    def __init__(self, truth: Array, prediction: Array, groups: Ints | None = None) -> None:
        self.truth, self.prediction, self.groups = truth, prediction, groups
        self._known_sums: dict[tuple[object, ...], Sums] = {}

    def score(self, metric: str) -> float:
        return float(self._total(metric).score(METRICS[metric].formula))

    def outputs(self, metric: str, count: int = 0) -> Floats:
        """Each target's score or each class's, of which there are `count`. A class without clips has NaN."""
        scores = self._total(metric).outputs(METRICS[metric].formula)
        return np.append(scores, np.full(max(0, count - len(scores)), np.nan))

    def of_groups(self, metric: str) -> Floats:
        """Each group's score, as if there were no other clips."""
        return self._sums(metric, self.groups, ranked_within=self.groups).score(METRICS[metric].formula)

    def left_out(self, metric: str) -> Floats:
        """For each group, the score of all the others. Ranks stay those that the clips have in the whole."""
        return self._sums(metric, self.groups).left_out(METRICS[metric].formula)

    def _total(self, metric: str) -> ClassCounts | ValueSums:
        # Not the groups' total: knowing who speaks should not move even the last digit of a score.
        return self._sums(metric, None).total()

    def _sums(self, name: str, groups: Ints | None, ranked_within: Ints | None = None) -> Sums:
        metric = METRICS[name]
        key = (metric.sums, metric.on_ranks, groups is None, ranked_within is None)
        if key not in self._known_sums:
            truth, prediction = self.truth, self.prediction
            if metric.on_ranks:
                truth, prediction = _ranks(truth, ranked_within), _ranks(prediction, ranked_within)
            self._known_sums[key] = metric.sums(truth, prediction, groups)
        return self._known_sums[key]


def _ranks(values: Floats, within: Ints | None) -> Floats:
    """Each target's ranks, among all clips or within each group. Equal values share their mean rank."""
    table = pd.DataFrame(values)
    ranks = table.rank() if within is None else table.groupby(within).rank()
    return ranks.to_numpy(np.float64)


def score_runs(metric: str, labels: Array, predictions: Array) -> Floats:
    """The score of each of `predictions`, which are `(runs, clips, targets)` values or `(runs, clips)` classes."""
    return np.array([Tally(labels, prediction).score(metric) for prediction in predictions])
