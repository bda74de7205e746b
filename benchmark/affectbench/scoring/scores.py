"""An entry's results on one reference."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from affectbench.base.arrays import Array, Floats
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import unknown
from affectbench.scoring.metrics import tally
from affectbench.scoring.reference import Reference
from affectbench.scoring.signatures import signature
from affectbench.scoring.task import Metric, Task


@dataclass(frozen=True, eq=False)
class Measurement:
    """All that boards and verdicts need to know of an entry's predictions, under one metric."""

    runs: Floats
    """Each run's score."""
    outputs: Floats
    """Each target's CCC or each class's recall, as a mean over runs."""
    left_out: Floats
    """For each speaker, the mean over runs of the score without that speaker's clips."""


@dataclass(frozen=True)
class Score:
    """`score` is the mean of `runs` under the task's ranking `metric`."""

    task: str
    split: str
    metric: Metric
    score: float
    metrics: dict[str, float]
    targets: dict[str, float]
    """Each target's CCC, or the recall of each class that occurs."""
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

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def sd_of(scores: Floats) -> float | None:
    """The sample standard deviation, which one score does not have."""
    return float(scores.std(ddof=1)) if len(scores) > 1 else None


def metrics_of(task: Task) -> tuple[Metric, ...]:
    """Every metric that applies to the task, the ranking one first."""
    applicable: tuple[Metric, ...] = ("uar", "wa") if task.classes else ("ccc",)
    return tuple(dict.fromkeys((*task.metrics, *applicable)))


def metric_named(task: Task, typed: str | None) -> Metric:
    """The metric of this name, or the one that the task ranks on."""
    for metric in metrics_of(task):
        if typed is None or typed.lower() == metric:
            return metric
    raise unknown(f"{task.name} metric", str(typed), metrics_of(task))


def measure(
    reference: Reference, runs: Iterable[Array], *, by_speaker: bool = True
) -> dict[Metric, Measurement]:
    """Each metric's measurement of some runs, which are held one at a time. Only verdicts need `by_speaker`."""
    metrics, classes = metrics_of(reference.task), len(reference.task.classes)
    truth = np.asfortranarray(reference.truth)  # It is read a target at a time.
    scores, outputs = [], []
    left_out = np.zeros((len(metrics), reference.groups.max() + 1 if by_speaker else 0))
    for values in runs:
        # Not the speakers' total: knowing who speaks should not move even the last digit of a score.
        whole = tally(truth, values, classes=classes).total()
        scores.append([whole.score(metric) for metric in metrics])
        outputs.append(whole.outputs())
        if by_speaker:
            others = tally(truth, values, reference.groups, classes).left_out()
            left_out += [others.score(metric) for metric in metrics]
    return {
        metric: Measurement(np.array(scores)[:, i], np.mean(outputs, axis=0), left_out[i] / len(scores))
        for i, metric in enumerate(metrics)
    }


def summarise(
    reference: Reference,
    measured: Mapping[Metric, Measurement],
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
    )
