"""Finding a label among features that were made elsewhere, under whatever name and scale."""

import numpy as np

from affectbench.base.arrays import Array, Floats
from affectbench.base.errors import Refused
from affectbench.features.streams import Stream
from affectbench.scoring.task import Task

_FEWEST_CLIPS = 20
_CLIPS_SCREENED = 500
_ALL_OF_IT = 0.9999
"""The share of a feature's variance that labels explain, past which it is one of them, rounded."""


def refuse_leaks(task: Task, stream: Stream, labels: Array) -> None:
    if len(stream) < max(_FEWEST_CLIPS, 3 * len(task.classes)):
        return
    # A few clips clear nearly every file, and all of them decide about the rest.
    for rows in (np.arange(0, len(stream), len(stream) // _CLIPS_SCREENED + 1), np.arange(len(stream))):
        leaks = np.argwhere(_explained(task, stream.take(rows).matrix(), labels[rows]) > _ALL_OF_IT)
        if not len(leaks):
            return
    raise Refused(
        f"{stream.name} has labels of {task.name} among its features. Remove those columns.",
        [f"feature {column + 1} repeats {task.targets[target]}" for target, column in leaks[:10]],
    )


def _explained(task: Task, features: Array, labels: Array) -> Floats:
    """`(targets, features)`: the share of variance that a line through a target explains, or the classes' means."""
    features = features - features.mean(axis=0, dtype=np.float64)
    columns = (
        (labels[:, None] == np.unique(labels)).astype(float) if task.classes else labels - labels.mean(axis=0)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = (columns.T @ features) ** 2 / np.outer((columns**2).sum(axis=0), (features**2).sum(axis=0))
    return np.asarray(shares.sum(axis=0, keepdims=True) if task.classes else shares)
