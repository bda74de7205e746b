"""Any scikit-learn estimator as a head, on standardised features."""

import random
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cloudpickle
import joblib
import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from affectbench.base.arrays import Array
from affectbench.base.errors import Refused
from affectbench.base.specs import Spec
from affectbench.features.cache.digests import digest_of
from affectbench.features.dependencies import Dependencies
from affectbench.features.failures import blamed
from affectbench.features.streams import Stream
from affectbench.scoring.task import Task
from affectbench.training.heads.estimator_source import EstimatorSource, estimators_in
from affectbench.training.heads.interface import DEFAULT_CONTEXT, Examples, FitContext, Head, Model, joined
from affectbench.training.heads.scaling import Scaler
from affectbench.training.heads.speaker_splits import fit_by_speaker, takes_groups


@dataclass(frozen=True, eq=False)
class EstimatorModel(Model):
    source: EstimatorSource
    scaler: Scaler
    fitted: bytes
    """One estimator, or one for each target. They are pickled apart, since their classes may be the user's."""
    task: Task

    def predict(self, streams: Sequence[Stream], device: str = "auto") -> Array:
        features = self.scaler.apply(joined(streams))
        with _running(self.source, seed=0):
            self.source.module()
            estimators = cloudpickle.loads(self.fitted)
            if self.task.classes:
                return self._classified(estimators[0], features)[None]
            values = np.column_stack([each.predict(features.copy()) for each in estimators])
            return values.astype(np.float64).reshape(1, len(features), len(self.task.targets))

    def _classified(self, estimator: Any, features: Array) -> Array:
        """The answer is that of `predict`, so probabilities are kept only if they agree with it."""
        classes = len(self.task.classes)
        predicted = np.reshape(estimator.predict(features.copy()), len(features))
        if not np.isin(predicted, np.arange(classes)).all():
            raise Refused(f"{self.source.spec.name} must predict class numbers from 0 to {classes - 1}")
        if hasattr(estimator, "predict_proba") and hasattr(estimator, "classes_"):
            probabilities = np.zeros((len(features), classes))
            probabilities[:, estimator.classes_] = estimator.predict_proba(features)
            if np.array_equal(probabilities.argmax(axis=1), predicted):
                return probabilities
        return predicted.astype(np.intp)


@dataclass(frozen=True, eq=False)
class Estimator(Head):
    source: EstimatorSource
    fingerprint: str
    """A hash of the user's code, the libraries' versions and every parameter."""
    searches_at_random: bool

    extra = None
    uses_speakers = True

    @classmethod
    def of(cls, spec: Spec) -> "Estimator":
        source = EstimatorSource.of(spec)
        return cls(source, _fingerprint(source), any(map(_searches_at_random, estimators_in(source.make()))))

    @property
    def deterministic(self) -> bool | None:
        """A trial proves nothing of a random search: two seeds may pick the same candidate, and a third another."""
        return False if self.searches_at_random else None

    def identity(self) -> object:
        return type(self).__name__, self.revision, self.fingerprint

    def dependencies(self) -> Dependencies:
        return _dependencies(self.source)

    def confirm(self) -> None:
        if _fingerprint(self.source) != self.fingerprint:
            raise Refused(f"{self.source.spec} has different parameters or library versions on this worker")

    def check(self, task: Task, streams: int) -> None:
        name, estimator = self.source.spec.name, self.source.make()
        with blamed(f"the head {self.source.spec} cannot be used", self.source.files):
            if task.classes and is_regressor(estimator):
                raise Refused(f"{name} is a regressor, but {task.name} has classes and needs a classifier")
            if not task.classes and is_classifier(estimator):
                raise Refused(f"{name} is a classifier, but {task.name} has values and needs a regressor")
            if type(estimator).__module__.startswith("sklearn."):
                estimator._validate_params()  # Otherwise a wrong value shows only after the extraction.

    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        seeds: Sequence[int],
        context: FitContext = DEFAULT_CONTEXT,
    ) -> Model:
        assert train.groups is not None
        (seed,), matrix = seeds, joined(train.streams)
        scaler, fitted = Scaler.of([matrix]), []
        with _running(self.source, seed):
            for labels in self._labels(train):
                estimator = _seeded(self.source.make(), seed)
                fit_by_speaker(
                    estimator, scaler.apply(matrix), labels, train.groups, bool(train.task.classes)
                )
                fitted.append(estimator)
            return EstimatorModel(self.source, scaler, cloudpickle.dumps(fitted), train.task)

    def _labels(self, train: Examples) -> list[Array]:
        """What each fit learns: all the labels, or one target at a time if the estimator takes no more."""
        if train.task.classes:
            return [train.labels]
        if len(train.task.targets) > 1 and get_tags(self.source.make()).target_tags.multi_output:
            return [train.labels]
        return list(train.labels.T)


def _dependencies(source: EstimatorSource) -> Dependencies:
    return Dependencies.on(["scikit-learn"]) | source.dependencies()


def _fingerprint(source: EstimatorSource) -> str:
    """The parameters count besides the code, which may have read them from another file."""
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        parts = [(type(each).__name__, each.get_params(deep=False)) for each in estimators_in(source.make())]
        parameters = re.sub(r" at 0x\w+", "", repr(parts))
    code = source.plugin.identity() if source.plugin else None
    name = source.spec.name.rpartition(":")[2] if source.plugin else source.spec.name
    versions = sorted(_dependencies(source).versions.items())
    return digest_of(code, name, sorted(source.spec.settings.items()), parameters, versions)


def _searches_at_random(estimator: Any) -> bool:
    """Whether it draws its candidates or its folds, or may pick a candidate that has a seed."""
    parameters = estimator.get_params(deep=False)
    cv, candidates = parameters.get("cv"), estimators_in(parameters.get("param_grid"))
    return (
        "param_distributions" in parameters
        or (takes_groups(cv) and getattr(cv, "shuffle", hasattr(cv, "random_state")))
        or any("random_state" in each.get_params(deep=False) for each in candidates)
    )


def _seeded(estimator: Any, seed: int) -> Any:
    for each in estimators_in(estimator):
        parameters = each.get_params(deep=False)
        if "random_state" in parameters:
            each.set_params(random_state=seed)
        if hasattr(parameters.get("cv"), "random_state"):
            parameters["cv"].random_state = seed
    return estimator


@contextmanager
def _running(source: EstimatorSource, seed: int) -> Iterator[None]:
    """Run an estimator's code. The global generators are seeded meanwhile, for one that has no `random_state`."""
    # A process that the estimator started could not import the user's file.
    backend = joblib.parallel_config("threading") if source.plugin else joblib.parallel_config()
    numpy_state, python_state = np.random.get_state(), random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        with backend, blamed(f"the head {source.spec} failed", source.files):
            yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
