"""The `ridge` head: ridge regression in closed form, for classes and for values. Reading it imports no SciPy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from affectbench.base.arrays import Array, Floats, Floats32, Ints
from affectbench.base.errors import Refused
from affectbench.features.streams import Stream
from affectbench.scoring.metrics import METRICS, score_runs
from affectbench.scoring.task import Task
from affectbench.training.heads.interface import (
    DEFAULT_CONTEXT,
    Examples,
    FitContext,
    Head,
    Model,
    joined,
    take,
)
from affectbench.training.heads.scaling import Scaler

PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
"""Those that are tried, as multiples of the number of features."""
SHARPNESS = (0.1, 20.0)
"""The least and the most by which class scores are multiplied before they become probabilities."""
_CLIPS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class RidgeModel(Model):
    scaler: Scaler
    slopes: Floats
    bias: Floats
    classifies: bool

    def predict(self, streams: Sequence[Stream], device: str = "auto") -> Array:
        from scipy.special import softmax

        outputs = _products(streams, self.scaler, self.slopes) + self.bias
        return np.asarray(softmax(outputs, axis=1) if self.classifies else outputs)[None]


@dataclass(frozen=True)
class Ridge(Head):
    alpha: float | None = None
    """The L2 penalty. None has it chosen on the validation clips."""

    extra = None
    deterministic = True
    thread_safe = True

    def __post_init__(self) -> None:
        if self.alpha is not None and self.alpha <= 0:
            raise Refused("ridge: alpha must be above 0")

    def validates(self, task: Task) -> bool:
        return True

    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        seeds: Sequence[int],
        context: FitContext = DEFAULT_CONTEXT,
    ) -> Model:
        """The choices are made on `validation`. If that was taken from the training clips, it then joins them."""
        from affectbench.training.heads.least_squares import cheaper_form

        assert validation is not None
        task = train.task
        learned = [train, validation] if validation.from_training else [train]
        labels = np.concatenate([part.labels for part in learned])
        scaler = Scaler.of(block for part in learned for _, block in _blocks(part.streams))
        width = len(scaler.mean)
        penalties = [factor * width for factor in PENALTIES] if self.alpha is None else [self.alpha]
        problem = cheaper_form(_weights(task, labels, labels), width, len(task.outputs), min(penalties))

        def add(part: Examples) -> None:
            targets, weights = _targets(task, part.labels), _weights(task, part.labels, labels)
            for rows, block in _blocks(part.streams):
                problem.add(scaler.apply(block, problem.dtype), targets[rows], weights[rows])

        add(train)
        solutions = problem.solve(penalties)
        products = _products(validation.streams, scaler, np.hstack([slopes for slopes, _ in solutions]))
        outputs = products + np.concatenate([bias for _, bias in solutions])
        best, sharpness = _choose(task, validation.labels, np.hsplit(outputs, len(penalties)))
        slopes, bias = solutions[best]
        if validation.from_training:
            add(validation)
            ((slopes, bias),) = problem.solve([penalties[best]])
        if task.classes:  # A class that no training clip has is never predicted.
            bias = np.where(np.isin(np.arange(len(bias)), labels), bias, -np.inf)
        return RidgeModel(scaler, sharpness * slopes, sharpness * bias, bool(task.classes))


def _blocks(streams: Sequence[Stream]) -> Iterator[tuple[Ints, Floats32]]:
    """Some clips' positions and their features at a time, so that a large corpus is never whole in memory."""
    for start in range(0, len(streams[0]), _CLIPS_AT_ONCE):
        rows = np.arange(start, min(start + _CLIPS_AT_ONCE, len(streams[0])))
        yield rows, joined(take(streams, rows))


def _products(streams: Sequence[Stream], scaler: Scaler, slopes: Floats) -> Floats:
    return np.concatenate([scaler.apply(block) @ slopes for _, block in _blocks(streams)])


def _targets(task: Task, labels: Array) -> Floats:
    """A clip's own class is 1, and the others are −1."""
    if not task.classes:
        return labels
    return np.where(labels[:, None] == np.arange(len(task.classes)), 1.0, -1.0)


def _weights(task: Task, labels: Array, among: Array) -> Floats:
    """Each clip's weight, such that every class of `among` weighs the same and the mean weight is 1."""
    if not task.classes:
        return np.ones(len(labels))
    sizes = np.bincount(among)
    return np.asarray(len(among) / (np.count_nonzero(sizes) * sizes[labels]))


def _choose(task: Task, labels: Array, outputs: Sequence[Floats]) -> tuple[int, float]:
    """Which of the penalties' outputs is best, and the sharpness that goes with it.

    Values are judged by the task's metric. Classes are judged by their probabilities, since on a few clips
    many penalties would have the same accuracy.
    """
    if task.classes:
        losses, sharpness = np.array([_calibrated(task, labels, scores) for scores in outputs]).T
        return int(losses.argmin()), float(sharpness[losses.argmin()])
    metric = METRICS[task.metrics[0]]
    assert task.range is not None
    scores = score_runs(metric.name, labels, np.clip(outputs, *task.range))
    return int(np.argmax(metric.sign * scores)), 1.0


def _calibrated(task: Task, labels: Ints, scores: Floats) -> tuple[float, float]:
    """The least class-balanced cross-entropy that the scores can have, and the sharpness that gives it."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    weights = _weights(task, labels, labels)

    def loss(sharpness: float) -> float:
        return float(-weights @ log_softmax(sharpness * scores, axis=1)[np.arange(len(labels)), labels])

    found = minimize_scalar(loss, bounds=SHARPNESS, method="bounded", options={"xatol": 0.01})
    return float(found.fun), float(found.x)
