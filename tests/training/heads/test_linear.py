import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from affectbench.base.errors import Refused
from affectbench.training.heads.interface import Examples
from affectbench.training.heads.linear import Linear
from affectbench.training.heads.registry import load_head
from tests.support.training_examples import CLASSES, VALUES, examples, stream


def pipeline(model, train):
    return make_pipeline(StandardScaler(), model).fit(matrix(train), train.labels)


def matrix(part):
    return part.streams[0].matrix().astype(np.float64)


@pytest.mark.parametrize("present", [[0, 1, 2], [0, 2], [1, 2]])
def test_classes_match_a_scikit_learn_pipeline_even_if_training_lacks_one(present):
    train, test = examples(CLASSES), examples(CLASSES, seed=1)
    train = train.take(np.flatnonzero(np.isin(train.labels, present)))
    train.streams[0].source.arrays[:, 4] = 0.1
    (outputs,) = Linear().fit(train, None, [0]).predict(test.streams)
    expected = pipeline(LogisticRegression(), train).predict_proba(matrix(test))
    np.testing.assert_allclose(outputs[:, present], expected, atol=1e-6)
    np.testing.assert_allclose(outputs.sum(1), 1)


def test_balanced_classes_match_scikit_learn_and_are_refused_for_values():
    train, head = examples(CLASSES), load_head("linear,class_weight=balanced")
    train = train.take(np.flatnonzero((train.labels > 0) | (np.arange(80) < 20)))
    (outputs,) = head.fit(train, None, [0]).predict(train.streams)
    expected = pipeline(LogisticRegression(class_weight="balanced"), train).predict_proba(matrix(train))
    np.testing.assert_allclose(outputs, expected, atol=1e-6)
    assert head.identity() != Linear().identity()
    with pytest.raises(Refused, match="no classes"):
        head.check(VALUES, 1)


def test_one_class_in_training_is_always_predicted():
    train = examples(CLASSES)
    model = Linear().fit(train.take(np.flatnonzero(train.labels == 1)), None, [0])
    assert (model.predict(train.streams).argmax(-1) == 1).all()


@pytest.mark.parametrize("targets", [1, 2])
def test_joined_values_match_ridge_regression(targets):
    whole = examples(VALUES)
    whole = Examples(
        VALUES.model_copy(update={"targets": VALUES.targets[:targets]}),
        whole.streams,
        whole.labels[:, :targets],
    )
    halves = Examples(whole.task, tuple(map(stream, np.hsplit(matrix(whole), 2))), whole.labels)
    (outputs,) = load_head("linear,C=0.1").fit(halves, None, [0]).predict(halves.streams)
    expected = pipeline(Ridge(alpha=10), whole).predict(matrix(whole))
    np.testing.assert_allclose(outputs, expected.reshape(-1, targets), atol=1e-9)


def test_a_head_that_needs_torch_suggests_linear_in_the_plain_install(monkeypatch):
    monkeypatch.setattr("affectbench.base.extras.find_spec", lambda name: None)
    with pytest.raises(Refused, match=r"models.*--head linear"):
        load_head("mlp")
    assert load_head("linear") == Linear()


@pytest.mark.parametrize(("clips", "dim"), [(30, 200), (700, 500)])
@pytest.mark.parametrize(
    ("task", "oracle"), [(CLASSES, LogisticRegression(C=0.01)), (VALUES, Ridge(alpha=100))]
)
def test_wide_features_and_several_blocks_of_clips_match_scikit_learn(clips, dim, task, oracle):
    random = np.random.default_rng(0)
    labels = np.arange(clips) % 3 if task.classes else random.uniform(1, 7, (clips, 2))
    train, test = (Examples(task, (stream(random.normal(3, 2, (clips, dim))),), labels) for _ in range(2))
    (outputs,) = Linear(C=0.01).fit(train, None, [0]).predict(test.streams)
    expected = pipeline(oracle, train)
    predict = expected.predict_proba if task.classes else expected.predict
    np.testing.assert_allclose(outputs, predict(matrix(test)), atol=1e-8)
