"""The `linear` head: standardisation, then logistic or ridge regression."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from affectbench.arrays import Array, Floats
from affectbench.errors import Refused
from affectbench.features.streams import Stream
from affectbench.training.head import DEFAULT_SETTING, Examples, Head, Model, Setting, joined
from affectbench.training.regression import logistic, ridge
from affectbench.training.scaling import Scaler


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    scaler: Scaler
    weights: Floats
    bias: Floats
    classifies: bool

    def predict(self, streams: Sequence[Stream], device: str = "auto") -> Array:
        outputs = self.scaler.apply(joined(streams)) @ self.weights.T + self.bias
        if self.classifies:
            outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
            outputs /= outputs.sum(axis=1, keepdims=True)
        return np.asarray(outputs)[None]


@dataclass(frozen=True)
class Linear(Head):
    C: float = 1.0
    """The inverse of the L2 penalty."""

    deterministic = True
    thread_safe = True

    def __post_init__(self) -> None:
        if self.C <= 0:
            raise Refused("linear: C must be above 0")

    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        seeds: Sequence[int],
        setting: Setting = DEFAULT_SETTING,
    ) -> Model:
        matrix = joined(train.streams)
        scaler = Scaler.of([matrix])
        features, classes = scaler.apply(matrix), len(train.task.classes)
        if not classes:
            return LinearModel(scaler, *ridge(features, train.labels, 1 / self.C), classifies=False)
        # A class that no training clip has is never predicted.
        present, numbers = np.unique(train.labels, return_inverse=True)
        weights, bias = np.zeros((classes, features.shape[1])), np.full(classes, -np.inf)
        with _one_blas_thread():
            weights[present], bias[present] = logistic(features, numbers, 1 / self.C)
        return LinearModel(scaler, weights, bias, classifies=True)


def _one_blas_thread() -> AbstractContextManager[object]:
    """L-BFGS alternates between NumPy's and SciPy's thread pools, which starve each other.

    The limit holds for the whole process, so a worker thread leaves it to whoever started the threads.
    """
    return (
        threadpool_limits(1, "blas")
        if threading.current_thread() is threading.main_thread()
        else nullcontext()
    )
