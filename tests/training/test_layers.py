import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from affectbench.training.layers import Probe, best_layer, left_out_predictions
from tests.support.training_examples import CLASSES, VALUES, examples, stream


@pytest.mark.parametrize("dim", [5, 200], ids=["more clips", "more features"])
def test_left_out_predictions_match_refitting_without_each_speaker(dim):
    rng = np.random.default_rng(0)
    features, groups = rng.normal(size=(60, dim)), rng.integers(6, size=60)
    targets = 3 + features[:, :2] + rng.normal(size=(60, 2))
    expected = cross_val_predict(Ridge(alpha=dim), features, targets, groups=groups, cv=LeaveOneGroupOut())
    np.testing.assert_allclose(left_out_predictions(features, targets, groups), expected, atol=1e-9)


def layered(part, informative):
    layers = np.random.default_rng(informative).normal(size=(len(part), 4, 6))
    layers[:, informative] = part.streams[0].matrix()
    return stream(layers, "layers")


@pytest.mark.parametrize(
    "task",
    [CLASSES, VALUES, VALUES.model_copy(update={"metrics": ("mae",)})],
    ids=["classes", "values", "lower is better"],
)
def test_the_informative_layer_is_chosen_with_or_without_val(task):
    train, val = examples(task), examples(task, seed=1)
    probe = (task, layered(train, 2), train.labels, np.arange(80) % 25)
    assert best_layer(Probe(*probe)) == 2
    assert best_layer(Probe(*probe, layered(val, 2), val.labels)) == 2


def test_a_layer_that_only_recognises_speakers_loses():
    rng, groups = np.random.default_rng(0), np.arange(90) // 10
    labels = groups % 3
    voices = rng.normal(size=(9, 30))[groups]
    emotions = np.eye(3)[labels] @ rng.normal(size=(3, 30)) + 2 * rng.normal(size=(90, 30))
    layers = stream(np.stack([voices, emotions], axis=1), "layers")
    assert best_layer(Probe(CLASSES, layers, labels, groups)) == 1
    assert best_layer(Probe(CLASSES, layers, labels, np.arange(90))) == 0
