from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from affectbench.base.errors import Refused
from affectbench.scoring.metrics import names_of
from affectbench.training.heads.epochs import Pieces, batches_of, seeded, task_score, train_epochs
from affectbench.training.heads.interface import FitContext
from affectbench.training.heads.losses import concordance_loss, to_task_scale
from tests.support.training_examples import VALUES

INPUTS, LABELS = torch.from_numpy(np.random.default_rng(0).standard_normal((2, 21, 3)))


@dataclass
class Trial:
    """A small network on a device that has room for so many clips."""

    room: int = 99
    dropout: float = 0.0
    lr: float = 0.05
    losses: list = field(default_factory=list)

    def __post_init__(self):
        with seeded(0):
            layers = nn.Linear(3, 8), nn.Tanh(), nn.Dropout(self.dropout), nn.Linear(8, 3)
        self.network = nn.Sequential(*layers).double()
        self.optimizer = torch.optim.Adam(self.network.parameters(), self.lr)

    def forward(self, positions):
        if len(positions) > self.room:
            raise torch.OutOfMemoryError
        return self.network(INPUTS[positions])

    def loss(self, rows, positions):
        loss = concordance_loss(rows, LABELS[positions])
        self.losses.append(loss.item())
        return loss

    def train(self, epochs, scores=None, patience=None, **context):
        train_epochs(
            self.network,
            self.optimizer,
            self.forward,
            self.loss,
            lambda generator: batches_of(generator.permutation(21), 10),
            scores and iter(scores).__next__,
            epochs=epochs,
            patience=patience,
            seed=1,
            context=FitContext(**context),
        )
        return nn.utils.parameters_to_vector(self.network.parameters())


@given(st.integers(2, 100), st.integers(2, 40))
def test_batches_hold_every_clip_once_and_never_one_alone(clips, size):
    batches = batches_of(np.arange(clips), size)
    assert np.concatenate(batches).tolist() == list(range(clips))
    assert all(2 <= len(batch) <= size + 1 for batch in batches)


def test_the_best_epoch_is_kept_and_patience_ends_training():
    trial = Trial()
    assert torch.equal(trial.train(9, [0.1, 0.5, 0.5, 0.4, 0.9], patience=2), Trial().train(2))
    assert len(trial.losses) == 4 * 2


@pytest.mark.parametrize("scores", [[0.1, 0.9, 0.2, 0.3], [0.1, 0.2, 0.3, 0.4], None])
def test_an_interrupted_fit_resumes_to_the_same_weights_without_repeating_epochs(tmp_path, scores):
    def interrupt(share):
        if share > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Trial(dropout=0.5).train(4, scores, scratch=tmp_path, report=interrupt)
    resumed = Trial(dropout=0.5)
    weights = resumed.train(4, scores and scores[2:], scratch=tmp_path)
    assert torch.equal(weights, Trial(dropout=0.5).train(4, scores))
    assert len(resumed.losses) == 2 * 2


@pytest.mark.parametrize("room", [1, 3, 10])
def test_splitting_a_batch_that_does_not_fit_changes_neither_loss_nor_weights(room):
    whole, split = Trial(), Trial(room)
    torch.testing.assert_close(split.train(3), whole.train(3), rtol=0, atol=1e-10)
    assert split.losses == pytest.approx(whole.losses, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "splits"),
    [
        ("MPS backend out of memory", True),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED", True),
        ("DefaultCPUAllocator: can't allocate memory", False),
        ("shapes differ", False),
    ],
)
def test_each_accelerators_own_lack_of_memory_splits_a_batch(text, splits):
    def forward(positions):
        if len(positions) > 4:
            raise RuntimeError(text)
        return INPUTS[positions]

    with nullcontext() if splits else pytest.raises(RuntimeError, match=text):
        assert torch.equal(Pieces().infer(forward, [np.arange(21)]), INPUTS)


def test_gradients_from_before_memory_ran_out_are_dropped():
    whole, split = Trial(), Trial(6)
    passes = iter(range(999))

    def fail_in_the_second_piece(gradient):
        if next(passes) == 1:
            raise torch.OutOfMemoryError

    split.network[0].weight.register_hook(fail_in_the_second_piece)
    torch.testing.assert_close(split.train(1), whole.train(1), rtol=0, atol=1e-10)


def test_both_passes_over_a_split_batch_drop_the_same_units():
    trial, seen = Trial(dropout=0.5), []
    trial.network.register_forward_hook(lambda module, inputs, rows: seen.append(rows.detach()))
    Pieces(4).backward(trial.optimizer, trial.forward, trial.loss, np.tile(np.arange(4), 2), [0])
    assert torch.equal(torch.cat(seen[:2]), torch.cat(seen[2:]))
    assert not torch.equal(seen[0], seen[1])


def test_prediction_splits_batches_and_keeps_their_order():
    trial, order = Trial(2), np.arange(21)[::-1].copy()
    rows = Pieces().infer(trial.forward, batches_of(order, 10))
    torch.testing.assert_close(rows, trial.network(INPUTS[order]).detach())


def test_a_clip_that_cannot_fit_is_refused():
    with pytest.raises(Refused, match="one clip alone"):
        Trial(0).train(1)


def test_divergence_is_refused():
    with pytest.raises(Refused, match="diverged in epoch 1"):
        Trial(lr=1e308).train(3)


def test_training_leaves_the_callers_random_numbers_alone():
    with seeded(5):
        expected = torch.rand(1).item(), np.random.rand()
    with seeded(5):
        Trial(dropout=0.5).train(1)
        assert (torch.rand(1).item(), np.random.rand()) == expected


def test_a_damaged_checkpoint_starts_the_fit_over(tmp_path):
    expected = Trial().train(3, scratch=tmp_path)
    (checkpoint,) = tmp_path.iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    assert torch.equal(Trial().train(3, scratch=tmp_path), expected)


@pytest.mark.parametrize("metric", names_of("values"))
def test_an_epoch_with_better_predictions_scores_higher_whatever_the_metrics_direction(metric):
    task = VALUES.model_copy(update={"metrics": (metric,)})
    logits, noise = torch.tensor(np.random.default_rng(0).normal(size=(2, 40, len(task.targets))))
    labels = to_task_scale(task, logits).numpy()
    assert task_score(task, logits + 0.1 * noise, labels) > task_score(task, logits + noise, labels)
