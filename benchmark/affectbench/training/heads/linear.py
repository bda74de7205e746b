"""The `linear` head: standardisation, then logistic or ridge regression. Reading its settings imports no SciPy."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from affectbench.base.arrays import Array, Floats
from affectbench.base.errors import Refused
from affectbench.features.dependencies import Dependencies
from affectbench.features.streams import Stream
from affectbench.scoring.task import Task
from affectbench.training.heads.interface import DEFAULT_CONTEXT, Examples, FitContext, Head, Model, joined
from affectbench.training.heads.scaling import Scaler


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    scaler: Scaler
    weights: Floats
    bias: Floats
    classifies: bool

    def predict(self, streams: Sequence[Stream], device: str = "auto") -> Array:
        from scipy.special import softmax

        outputs = self.scaler.apply(joined(streams)) @ self.weights.T + self.bias
        return np.asarray(softmax(outputs, axis=1) if self.classifies else outputs)[None]


@dataclass(frozen=True)
class Linear(Head):
    C: float = 1.0
    """The inverse of the L2 penalty."""
    class_weight: Literal["balanced"] | None = None
    """With `balanced`, every class weighs the same, however many clips it has."""

    extra = None
    deterministic = True
    thread_safe = True

    def __post_init__(self) -> None:
        if self.C <= 0:
            raise Refused("linear: C must be above 0")

    def identity(self) -> object:
        """Without a class weight it is that of the stored runs from before there was one."""
        if self.class_weight is None:
            return type(self).__name__, self.revision, {"C": self.C}
        return super().identity()

    def dependencies(self) -> Dependencies:
        return Dependencies.on(["scikit-learn"])

    def check(self, task: Task, streams: int) -> None:
        if self.class_weight and not task.classes:
            raise Refused(f"linear: {task.name} has no classes, so it takes no class_weight")

    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        seeds: Sequence[int],
        context: FitContext = DEFAULT_CONTEXT,
    ) -> Model:
        from sklearn.linear_model import LogisticRegression, Ridge

        matrix = joined(train.streams)
        scaler = Scaler.of([matrix])
        features, classes = scaler.apply(matrix), len(train.task.classes)
        if not classes:
            ridge = Ridge(alpha=1 / self.C, copy_X=False).fit(features, train.labels)
            return LinearModel(scaler, np.atleast_2d(ridge.coef_), ridge.intercept_, classifies=False)
        # A class that no training clip has is never predicted.
        present = np.unique(train.labels)
        weights, bias = np.zeros((classes, features.shape[1])), np.full(classes, -np.inf)
        bias[present] = 0
        if len(present) > 1:
            with _one_blas_thread():
                logistic = LogisticRegression(C=self.C, class_weight=self.class_weight, max_iter=5000)
                logistic.fit(features, train.labels)
            fitted = present[-len(logistic.coef_) :]  # Of two classes, only the second has weights.
            weights[fitted], bias[fitted] = logistic.coef_, logistic.intercept_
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
