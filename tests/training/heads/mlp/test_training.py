import copy
import pickle
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch
from sklearn.preprocessing import StandardScaler
from torch import nn

from affectbench.base.errors import Refused
from affectbench.training.heads.interface import FitContext
from affectbench.training.heads.mlp import training as mlp_training
from affectbench.training.heads.mlp.head import Mlp
from affectbench.training.heads.mlp.stack import Stack
from affectbench.training.heads.mlp.step import Trainer
from affectbench.training.heads.mlp.training import epoch_order
from affectbench.training.heads.registry import load_head
from tests.support.training_examples import CLASSES, VALUES, examples

EXACT = Mlp(dtype="float64")
SMALL = replace(EXACT, units=(16, 8), lr=5e-3)


def sequential(stack, index):
    """One seed of a stack, as the paper would write it."""
    widths = stack.widths
    hidden = [(nn.Linear(a, b), nn.LayerNorm(b), nn.LeakyReLU()) for a, b in pairwise(widths[:-1])]
    model = nn.Sequential(*sum(hidden, ()), nn.Linear(*widths[-2:])).double()
    values = [part[index].T.squeeze(1) for layer in stack.layers() for part in layer if part.numel()]
    model.load_state_dict(dict(zip(model.state_dict(), values, strict=True)))
    return model


def textbook_loss(task, logits, labels):
    if task.classes:
        return nn.functional.cross_entropy(logits, labels)
    x, y = 1 + 6 * logits.sigmoid(), labels
    covariance = ((x - x.mean(0)) * (y - y.mean(0))).mean(0)
    spread = x.var(0, correction=0) + y.var(0, correction=0) + (x.mean(0) - y.mean(0)) ** 2
    return 1 - (2 * covariance / spread).mean()


def plain_epochs(head, train, seed, *others):
    """Yields the plain model after each epoch, with the standardised features of `others`."""
    matrices = [part.streams[0].matrix().astype(np.float64) for part in (train, *others)]
    features, *rest = (torch.tensor(StandardScaler().fit(matrices[0]).transform(m)) for m in matrices)
    labels = torch.tensor(train.labels)
    model = sequential(Stack.initial((features.shape[1], *head.units, len(train.task.outputs)), [seed]), 0)
    optimizer = torch.optim.AdamW(model.parameters(), lr=head.lr, weight_decay=0.01)
    for epoch in range(head.epochs):
        for batch in torch.tensor(epoch_order(seed, epoch, len(train))).split(8):
            optimizer.zero_grad()
            textbook_loss(train.task, model(features[batch]), labels[batch]).backward()
            optimizer.step()
        yield model, *rest


def assert_same_weights(one, other):
    for ours, theirs in zip(one.parameters(), other.parameters(), strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-8)


@pytest.mark.parametrize("task", [VALUES, CLASSES], ids=["ccc", "cross-entropy"])
@pytest.mark.parametrize("clips", [200, 193], ids=["whole batches", "a last batch of one"])
def test_weights_after_100_steps_match_a_plain_sequential_with_adamw(task, clips):
    head, train, test = (
        replace(EXACT, epochs=4),
        examples(task, clips, dim=88),
        examples(task, 9, dim=88, seed=1),
    )
    model = head.fit(train, None, [3, 7])
    *_, (plain, features) = plain_epochs(head, train, 7, test)
    assert_same_weights(sequential(model.weights, 1), plain)
    logits = plain(features).detach()
    expected = logits.softmax(1) if task.classes else 1 + 6 * logits.sigmoid()
    np.testing.assert_allclose(model.predict(test.streams)[1], expected, atol=1e-8)


def test_each_seed_stops_where_a_plain_loop_would():
    head = replace(SMALL, patience=3, epochs=40)
    train, validation = examples(CLASSES, 40, noise=1), examples(CLASSES, 30, seed=1, noise=1)
    model, stops = head.fit(train, validation, range(5)), set()
    for seed in range(5):
        best, waited = np.inf, 0
        for epoch, (plain, features) in enumerate(plain_epochs(head, train, seed, validation)):
            loss = textbook_loss(CLASSES, plain(features), torch.tensor(validation.labels)).item()
            best, waited = (loss, 0) if loss < best - 0.01 else (best, waited + 1)
            if waited == 3:
                stops.add(epoch)
                assert_same_weights(sequential(model.weights, seed), copy.deepcopy(plain))
                break
        else:
            pytest.fail("the plain loop never stopped")
    assert len(stops) > 1


@pytest.mark.parametrize("task", [VALUES, CLASSES], ids=["ccc", "cross-entropy"])
def test_seed_3_is_the_same_alone_or_among_twenty(task):
    head = replace(SMALL, epochs=15, patience=2, stopping="always")
    train, validation = examples(task, 50, noise=1), examples(task, 30, seed=1, noise=1)
    alone, among = (
        head.fit(train, validation, seeds).predict(validation.streams) for seeds in ([3], range(20))
    )
    np.testing.assert_allclose(alone[0], among[3], rtol=0, atol=1e-9)
    assert np.abs(among[3] - among[4]).max() > 1e-3


@pytest.mark.parametrize("constant", [1.0, 4.0])
def test_a_constant_target_a_constant_feature_and_a_lone_last_clip_give_no_nan(constant):
    train = examples(VALUES, 17)
    train.labels[:, 0] = constant
    train.streams[0].source.arrays[:, 2] = 0.1
    assert np.isfinite(Mlp(epochs=20, lr=0.05).fit(train, None, [0, 1]).predict(train.streams)).all()


def test_predictions_that_equal_a_constant_target_have_no_gradient():
    weights = Stack((2, 3, 1), torch.zeros(19))
    Trainer(Mlp(), False, weights).step(torch.ones(1, 8, 2), torch.full((1, 8, 1), 0.5))
    assert not weights.flat.any()


def test_it_learns_in_float32_and_survives_pickling():
    train, test = examples(VALUES, 200), examples(VALUES, 100, seed=1)
    outputs = pickle.loads(pickle.dumps(Mlp(epochs=8).fit(train, None, [0, 1]))).predict(test.streams)
    assert outputs.shape == (2, 100, 2)
    assert np.abs(outputs - test.labels).mean() < 0.5 * np.abs(test.labels - 4).mean()


def test_an_interrupted_fit_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(mlp_training, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    head = replace(SMALL, patience=3, epochs=40)
    train, validation = examples(CLASSES, 40, noise=1), examples(CLASSES, 30, seed=1, noise=1)
    shares, later = [], []
    whole = head.fit(train, validation, range(5), FitContext("cpu", None, shares.append))

    def interrupt(share):
        if share == shares[-2]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        head.fit(train, validation, range(5), FitContext("cpu", tmp_path, interrupt))
    resumed = head.fit(train, validation, range(5), FitContext("cpu", tmp_path, later.append))
    np.testing.assert_array_equal(resumed.rows, whole.rows)
    assert later == shares[-2:]
    assert shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize("task", [VALUES, CLASSES], ids=["ccc", "cross-entropy"])
def test_a_step_never_reads_a_value_back_from_the_device(task, monkeypatch):
    """Tensors on the meta device have no values, so any such read fails."""
    monkeypatch.setattr(
        torch, "_fused_adamw_", lambda *tensors, **settings: None
    )  # It has no meta kernel here.
    widths = (6, 16, len(task.outputs))
    trainer = Trainer(
        Mlp(), bool(task.classes), Stack(widths, Stack.initial(widths, [0, 1]).flat.float().to("meta"))
    )
    trainer.step(torch.empty(2, 8, 6, device="meta"), torch.empty(2, 8, widths[-1], device="meta"))
    assert trainer.weights.flat.is_meta


def test_defaults_are_the_published_ones_and_only_classes_stop_early():
    assert load_head("mlp") == load_head(
        "mlp,units=128/64/32,lr=0.0005,weight_decay=0.01,batch=8,epochs=100,patience=10,delta=0.01"
    )
    assert Mlp().validates(CLASSES) and not Mlp().validates(VALUES)


@pytest.mark.parametrize(
    "spec",
    ["mlp,epochs=0", "mlp,lr=-1", "mlp,lr=nan", "mlp,units=0/4", "mlp,units=99999999", "mlp,epoch=3", "mpl"],
)
def test_bad_settings_are_refused(spec):
    with pytest.raises(Refused):
        load_head(spec)


def test_a_stack_too_large_for_the_device_is_fitted_in_parts(monkeypatch):
    head, train, step, room = replace(SMALL, epochs=2), examples(VALUES), Trainer.step, 2
    expected = head.fit(train, None, range(5)).rows

    def cramped(trainer, features, targets):
        if len(features) > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        step(trainer, features, targets)

    monkeypatch.setattr(Trainer, "step", cramped)
    np.testing.assert_allclose(head.fit(train, None, range(5)).rows, expected, atol=1e-10)
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        head.fit(train, None, range(5))
