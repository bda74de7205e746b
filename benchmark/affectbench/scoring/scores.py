"""An entry's results on one reference."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from affectbench.base.arrays import Array, Floats
from affectbench.base.condition_keys import CLEAN
from affectbench.base.display import displayed
from affectbench.base.errors import unknown
from affectbench.scoring.fold_means import MeanOverFolds
from affectbench.scoring.metrics import METRICS, Tally, names_of
from affectbench.scoring.reference import Reference
from affectbench.scoring.signatures import signature
from affectbench.scoring.task import Task


@dataclass(frozen=True)
class FoldScores:
    """The two ways to score cross-validation, each as a mean over runs."""

    pooled: float
    """One score of all folds' predictions together."""
    mean: float
    """The mean of the folds' own scores."""
    sd: float
    """The sample standard deviation of the folds' own scores."""


@dataclass(frozen=True, eq=False)
class Measurement:
    """All that boards and verdicts need to know of an entry's predictions, under one metric."""

    runs: Floats
    """Each run's score."""
    outputs: Floats
    """Each target's or each class's score, as a mean over runs."""
    left_out: Floats
    """For each speaker, the mean over runs of the score without that speaker's clips."""
    folds: Floats = field(default_factory=lambda: np.empty(0))
    """The figures of `fold_scores` in their order, or none."""

    @property
    def fold_scores(self) -> FoldScores | None:
        return FoldScores(*self.folds.tolist()) if len(self.folds) else None


@displayed("task", "name", "metric", "score")
@dataclass(frozen=True)
class Score:
    """The score of a set of runs. `score` is the mean of `runs`, under the `metric` that ranks."""

    task: str
    split: str
    metric: str
    score: float
    metrics: dict[str, float]
    targets: dict[str, float]
    """Each target's score, or the recall or F1 of each class that occurs."""
    runs: list[float]
    """Each run's score. Empty for several runs on a challenge's public part."""
    run_count: int
    sd: float | None
    max: float
    signature: str
    name: str | None = None
    condition: str = CLEAN
    synthetic: bool = False
    warnings: tuple[str, ...] = ()
    folds: dict[str, FoldScores] = field(default_factory=dict)
    """Each metric's pooled score and mean over folds, where the task is cross-validated."""
    over_folds: str = "pooled"
    """Which of those two the other figures are: "pooled" or "mean"."""
    shares_speakers: bool = False
    """Whether a scored speaker is also in the training data."""
    min: float | None = None
    """The best run where lower is better. Otherwise None, and `max` is the best."""

    @property
    def best(self) -> float:
        """The best run's score."""
        return self.max if self.min is None else self.min


def sd_of(scores: Floats) -> float | None:
    """The sample standard deviation, which one score does not have."""
    return float(scores.std(ddof=1)) if len(scores) > 1 else None


def available_metrics(task: Task) -> tuple[str, ...]:
    """Every metric that can be asked for, the ranking one first."""
    return tuple(dict.fromkeys((*task.metrics, *names_of(task.kind))))


def metrics_of(task: Task) -> tuple[str, ...]:
    """The metrics that are scored and shown without being asked for, the ranking one first."""
    return tuple(m for m in available_metrics(task) if m in task.metrics or METRICS[m].always_shown)


def metric_named(task: Task, typed: str | None) -> str:
    """The metric of this name, or the one that the task ranks on."""
    for metric in available_metrics(task):
        if typed is None or typed.lower() == metric:
            return metric
    raise unknown(f"{task.name} metric", str(typed), available_metrics(task))


def measure(
    reference: Reference,
    runs: Iterable[Array],
    metrics: Iterable[str] | None = None,
    *,
    by_speaker: bool = True,
) -> dict[str, Measurement]:
    """Each metric's measurement of some runs, which are held one at a time. Only verdicts need `by_speaker`."""
    task, folds = reference.task, reference.fold_numbers
    truth = np.asfortranarray(reference.truth)  # It is read a target at a time.
    has_folds = len(reference.fold_names) > 1 and folds.min() >= 0
    figures = {metric: _RunFigures() for metric in metrics or metrics_of(task)}
    for values in runs:
        pooled, by_fold = Tally(truth, values, reference.groups), Tally(truth, values, folds)
        ranking = MeanOverFolds(pooled, folds) if task.over_folds == "mean" else pooled
        for metric, found in figures.items():
            found.scores.append(ranking.score(metric))
            found.outputs.append(ranking.outputs(metric, len(task.outputs)))
            if by_speaker:
                found.left_out_sum = found.left_out_sum + ranking.left_out(metric)
            if has_folds:
                found.pooled.append(pooled.score(metric))
                found.folds.append(by_fold.of_groups(metric))
    return {metric: found.measurement(by_speaker) for metric, found in figures.items()}


@dataclass
class _RunFigures:
    """One metric's figures, gathered run by run."""

    scores: list[float] = field(default_factory=list)
    outputs: list[Floats] = field(default_factory=list)
    left_out_sum: Floats | float = 0.0
    pooled: list[float] = field(default_factory=list)
    folds: list[Floats] = field(default_factory=list)

    def measurement(self, by_speaker: bool) -> Measurement:
        left_out = np.asarray(self.left_out_sum) / len(self.scores) if by_speaker else np.empty(0)
        over_folds = []
        if self.folds:
            each_fold = np.mean(self.folds, axis=0)
            over_folds = [np.mean(self.pooled), each_fold.mean(), each_fold.std(ddof=1)]
        outputs = np.mean(self.outputs, axis=0)
        return Measurement(np.array(self.scores), outputs, left_out, np.array(over_folds))


def summarise(
    reference: Reference,
    measured: Mapping[str, Measurement],
    name: str | None = None,
    condition: str = CLEAN,
    warnings: Iterable[str] = (),
) -> Score:
    task = reference.task
    ranking = measured[task.metrics[0]]
    outputs = zip(task.outputs, ranking.outputs.tolist(), strict=True)
    return Score(
        task=task.name,
        split=reference.split,
        metric=task.metrics[0],
        score=float(ranking.runs.mean()),
        metrics={metric: float(measured[metric].runs.mean()) for metric in metrics_of(task)},
        targets={output: value for output, value in outputs if not np.isnan(value)},
        runs=ranking.runs.tolist(),
        run_count=len(ranking.runs),
        sd=sd_of(ranking.runs),
        max=float(ranking.runs.max()),
        signature=signature(reference, task.metrics[0], condition),
        name=name,
        condition=condition,
        synthetic=reference.synthetic,
        warnings=tuple(warnings),
        folds={metric: found for metric in metrics_of(task) if (found := measured[metric].fold_scores)},
        over_folds=task.over_folds,
        shares_speakers=reference.shares_speakers,
        min=float(ranking.runs.min()) if METRICS[task.metrics[0]].lower_is_better else None,
    )
