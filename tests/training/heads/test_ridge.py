import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.metrics import log_loss, mean_absolute_error
from sklearn.preprocessing import StandardScaler

from affectbench.base.errors import Refused
from affectbench.features.streams import InMemory, Stream
from affectbench.training.heads import ridge
from affectbench.training.heads.interface import Examples
from affectbench.training.heads.registry import load_head
from affectbench.training.heads.ridge import PENALTIES, Ridge
from tests.support.training_examples import CLASSES, VALUES, examples


def matrix(*parts):
    return np.concatenate([part.streams[0].matrix() for part in parts]).astype(np.float64)


def parts(task, dim, from_training=False, noise=0.3):
    train, validation, scored = (examples(task, n, dim, seed, noise) for seed, n in enumerate((70, 30, 25)))
    return train, replace(validation, from_training=from_training), scored


@pytest.mark.parametrize("from_training", [False, True])
@pytest.mark.parametrize("dim", [6, 85, 300])
@pytest.mark.parametrize("task", [CLASSES, VALUES], ids=["classes", "values"])
def test_either_form_gives_scikit_learns_solution(monkeypatch, task, dim, from_training):
    monkeypatch.setattr(ridge, "_CLIPS_AT_ONCE", 16)
    train, validation, scored = parts(task, dim, from_training)
    learned = [train, validation] if from_training else [train]
    scaler, labels = StandardScaler().fit(matrix(*learned)), np.concatenate([p.labels for p in learned])
    (ours,) = Ridge(alpha=7.0).fit(train, validation, [0]).predict(scored.streams)
    features, new = scaler.transform(matrix(*learned)), scaler.transform(matrix(scored))
    if not task.classes:
        np.testing.assert_allclose(
            ours, linear_model.Ridge(7.0).fit(features, labels).predict(new), atol=1e-4
        )
        return
    theirs = linear_model.RidgeClassifier(7.0, class_weight="balanced").fit(features, labels)
    np.testing.assert_allclose(ours.sum(axis=1), 1)
    # Probabilities keep the differences between a clip's scores, times one factor.
    ratios = np.diff(np.log(ours)) / np.diff(theirs.decision_function(new))
    np.testing.assert_allclose(ratios, ratios[0, 0], rtol=1e-3)
    assert ratios[0, 0] > 0


@pytest.mark.parametrize(("dim", "noise"), [(3, 0.05), (40, 1.0), (200, 3.0)])
def test_the_penalty_is_the_best_on_the_validation_clips_by_the_tasks_metric(dim, noise):
    train, validation, scored = parts(VALUES.model_copy(update={"metrics": ("mae",)}), dim, noise=noise)
    scaler = StandardScaler().fit(matrix(train))
    fits = [linear_model.Ridge(f * dim).fit(scaler.transform(matrix(train)), train.labels) for f in PENALTIES]
    held = scaler.transform(matrix(validation))
    best = min(fits, key=lambda fit: mean_absolute_error(validation.labels, fit.predict(held).clip(1, 7)))
    (ours,) = Ridge().fit(train, validation, [0]).predict(scored.streams)
    np.testing.assert_allclose(ours, best.predict(scaler.transform(matrix(scored))), atol=1e-4)


@pytest.mark.parametrize("alpha", [1e-6, 0.5, 5.0])
def test_a_small_penalty_on_nearly_equal_features_is_not_lost_in_rounding(alpha):
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(150, 2)) @ rng.normal(size=(2, 500))).astype(np.float32)
    labels = features[:, :2] + rng.normal(size=(150, 2))
    everything = Examples(VALUES, (Stream("alike", "pooled", InMemory(features), np.arange(150)),), labels)
    train, scored = everything.take(np.arange(120)), everything.take(np.arange(120, 150))
    (ours,) = Ridge(alpha).fit(train, scored, [0]).predict(scored.streams)
    scaler = StandardScaler().fit(matrix(train))
    theirs = linear_model.Ridge(alpha, solver="svd").fit(scaler.transform(matrix(train)), train.labels)
    np.testing.assert_allclose(ours, theirs.predict(scaler.transform(matrix(scored))), atol=5e-3)


def test_probabilities_on_new_clips_are_nearly_as_good_as_a_logistic_regressions():
    train, validation, scored = (examples(CLASSES, 1500, seed=seed, noise=1.0) for seed in range(3))
    (ours,) = Ridge().fit(train, validation, [0]).predict(scored.streams)
    theirs = linear_model.LogisticRegression(max_iter=1000).fit(matrix(train), train.labels)
    assert log_loss(scored.labels, ours) < 1.02 * log_loss(
        scored.labels, theirs.predict_proba(matrix(scored))
    )


def test_a_class_that_training_lacks_is_never_predicted():
    train, validation, scored = parts(CLASSES, 6)
    train = train.take(np.flatnonzero(train.labels != 1))
    (ours,) = Ridge().fit(train, validation, [0]).predict(scored.streams)
    assert not ours[:, 1].any()
    assert set(ours.argmax(axis=1)) == {0, 2}


class Generated:
    def read(self, rows):
        return list(np.random.default_rng(rows[0]).standard_normal((len(rows), 200), np.float32))


def test_memory_is_far_below_that_of_the_features():
    def made(clips):
        streams = (Stream("generated", "pooled", Generated(), np.arange(clips)),)
        return Examples(CLASSES, streams, np.arange(clips) % 3)

    Ridge().fit(made(300), made(30), [0])  # The imports are not counted.
    tracemalloc.start()
    Ridge().fit(made(60_000), made(3_000), [0])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 60_000 * 200 * 4 / 3


def test_the_penalty_must_be_positive():
    with pytest.raises(Refused, match="alpha must be above 0"):
        load_head("ridge,alpha=0")
