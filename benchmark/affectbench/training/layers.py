"""`layer=best`: which layer a ridge probe does best with, on speakers that the probe has not heard."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.features.streams import Stream
from affectbench.scoring.metrics import METRICS, score_runs
from affectbench.scoring.task import Task
from affectbench.training.folds import Clips
from affectbench.training.heads.scaling import Scaler

MOST_CLIPS = 4000
"""Of a larger split the probe takes a sample, which bounds its time and memory."""
MOST_PARTS = 10
PROBE_REVISION = 2
"""Raised when a change here changes the choices, so that no saved model is reused."""


@dataclass(frozen=True, eq=False)
class Probe:
    """One fold's choice among the layers of one extractor."""

    task: Task
    train: Stream
    labels: Array
    groups: Ints
    val: Stream | None = None
    """Without it, the training speakers are left out in turn."""
    val_labels: Array | None = None


def sample(clips: Clips) -> Clips:
    """At most `MOST_CLIPS` of the clips, the same every time."""
    return clips.where(np.sort(np.random.default_rng(0).permutation(len(clips))[:MOST_CLIPS]))


def best_layer(probe: Probe) -> int:
    """The layer with the best score by the task's own metric. Squared error settles a tie."""
    task, train = probe.task, probe.train.matrix()
    val = None if probe.val is None else probe.val.matrix()
    labels = probe.labels if probe.val_labels is None else probe.val_labels
    targets = _targets(task, probe.labels)

    def predictions(layer: int) -> Floats:
        scaler = Scaler.of([train[:, layer]])
        features = scaler.apply(train[:, layer], "float32")
        if val is None:
            return left_out_predictions(features, targets, probe.groups)
        weights = _solve(features.T @ features, features.T @ targets, features.shape[1])
        return np.asarray(scaler.apply(val[:, layer], "float32") @ weights + targets.mean(0), np.float64)

    outputs = np.stack([predictions(layer) for layer in range(train.shape[1])])
    metric = METRICS[task.metrics[0]]
    scores = score_runs(metric.name, labels, outputs.argmax(-1) if task.classes else outputs)
    errors = np.square(outputs - _targets(task, labels)).sum(axis=(1, 2))
    return int(np.lexsort((errors, -metric.sign * scores))[0])


def left_out_predictions(features: Array, targets: Array, groups: Ints) -> Floats:
    """Each clip's prediction by a ridge regression, with a penalty of `dim`, that lacks the clip's part.

    One Gram matrix serves every part. Each still needs an intercept of its own: features and targets that are
    centred on all the clips would give away a part as minus the sum of the others.
    """
    clips, dim = features.shape
    residuals = np.empty(targets.shape)
    if clips <= 2 * dim:
        inverse = _solve(features @ features.T, np.eye(clips, dtype=features.dtype), dim)
        totals = inverse.sum(axis=0)
        inverse -= np.outer(totals, totals / totals.sum())
        dual = inverse @ targets
        for part in _parts(groups):
            residuals[part] = np.linalg.solve(inverse[np.ix_(part, part)], dual[part])
        return np.asarray(targets - residuals)
    features = np.hstack([features, np.ones((clips, 1), features.dtype)])
    scatter, moments = features.T @ features, features.T @ targets
    scatter[-1, -1] -= dim  # Cancels the penalty on the intercept.
    for part in _parts(groups):
        own = features[part]
        weights = _solve(scatter - own.T @ own, moments - own.T @ targets[part], dim)
        residuals[part] = targets[part] - own @ weights
    return np.asarray(targets - residuals)


def _parts(groups: Ints) -> Iterator[Ints]:
    """Whole speakers, dealt into at most `MOST_PARTS` parts. A lone speaker's clips are dealt instead."""
    dealt = (groups if groups.any() else np.arange(len(groups))) % MOST_PARTS
    return (np.flatnonzero(dealt == part) for part in np.unique(dealt))


def _solve(gram: Array, right: Array, penalty: float) -> Array:
    from scipy.linalg import cho_factor, cho_solve

    gram.flat[:: len(gram) + 1] += penalty
    return cho_solve(cho_factor(gram, check_finite=False), right, check_finite=False)


def _targets(task: Task, labels: Array) -> Array:
    return (np.eye(len(task.classes))[labels] if task.classes else labels).astype(np.float32)
