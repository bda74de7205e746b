"""Fitting a stack of MLPs, each seed with its own shuffling and its own early stop."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from affectbench.base.arrays import Array, Ints
from affectbench.features.streams import Stream
from affectbench.parallel.devices import torch_device
from affectbench.parallel.memory import BatchLimit
from affectbench.scoring.task import Task
from affectbench.training.heads.checkpoints import load_checkpoint, save_checkpoint
from affectbench.training.heads.interface import Examples, FitContext, Model, joined
from affectbench.training.heads.losses import task_loss, to_task_scale
from affectbench.training.heads.mlp.settings import MlpSettings
from affectbench.training.heads.mlp.stack import Stack
from affectbench.training.heads.mlp.step import Trainer
from affectbench.training.heads.scaling import Scaler

SECONDS_BETWEEN_CHECKPOINTS = 20
_CLIPS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class MlpModel(Model):
    head: MlpSettings
    task: Task
    scaler: Scaler | None
    widths: tuple[int, ...]
    rows: Array
    """Each seed's parameters."""

    @property
    def weights(self) -> Stack:
        return Stack.of_rows(self.widths, torch.from_numpy(self.rows))

    @torch.inference_mode()
    def predict(self, streams: Sequence[Stream], device: str = "auto") -> Array:
        features = _features(self.head, self.scaler, joined(streams), torch_device(device))
        weights = Stack(self.widths, self.weights.flat.to(features.device))
        return to_task_scale(self.task, _logits(self.head, weights, features)).numpy()


@dataclass
class _Progress:
    """All that a checkpoint holds besides the trainer's state. Tensors have a row for each seed."""

    epochs: int
    running: Tensor
    best_loss: Tensor
    epochs_since_best: Tensor
    final_rows: Tensor


def epoch_order(seed: int, epoch: int, clips: int) -> Ints:
    return np.random.default_rng([seed, 1 + epoch]).permutation(clips)


def fit(
    head: MlpSettings, train: Examples, validation: Examples | None, seeds: Sequence[int], context: FitContext
) -> MlpModel:
    """A stack that is too large for the device is fitted in halves, since no seed depends on another."""

    def in_stacks(size: int) -> list[MlpModel]:
        stacks = [seeds[start : start + size] for start in range(0, len(seeds), size)]
        return [_fit_stack(head, train, validation, stack, context) for stack in stacks]

    models = BatchLimit().run(in_stacks, len(seeds))
    return replace(models[0], rows=np.concatenate([model.rows for model in models]))


@torch.inference_mode()
def _fit_stack(
    head: MlpSettings, train: Examples, validation: Examples | None, seeds: Sequence[int], context: FitContext
) -> MlpModel:
    """Each seed keeps the weights of its last epoch, as in the paper's code."""
    task, device, matrix = train.task, torch_device(context.device), joined(train.streams)
    scaler = Scaler.of([matrix]) if head.standardise else None
    features = _features(head, scaler, matrix, device)
    del matrix
    targets = torch.from_numpy(_targets(task, train.labels)).to(features)
    held_out = None
    if validation is not None:
        held_out = (
            _features(head, scaler, joined(validation.streams), device),
            torch.tensor(validation.labels),
        )

    widths, number = (features.shape[1], *head.units, len(task.outputs)), len(seeds)
    trainer = Trainer(head, bool(task.classes), Stack(widths, Stack.initial(widths, seeds).flat.to(features)))
    never = torch.full((number,), torch.inf, dtype=torch.float64)
    done = _Progress(0, torch.ones(number).bool(), never, torch.zeros(number), trainer.weights.rows().cpu())
    checkpoint = context.scratch / f"mlp-{seeds[0]}-{number}.pt" if context.scratch else None
    if stored := load_checkpoint(checkpoint):
        values, state, steps = stored
        done, trainer = _Progress(**values), trainer.resumed(state, steps)

    saved = time.monotonic()
    while done.epochs < head.epochs and done.running.any():
        orders = [epoch_order(seeds[i], done.epochs, len(train)) for i in done.running.nonzero().flatten()]
        train_epoch(trainer, features, targets, torch.from_numpy(np.stack(orders)).to(device))
        done.epochs += 1
        if held_out:
            losses = task_loss(task, _logits(head, trainer.weights, held_out[0]), held_out[1])
            trainer = _without_stopped_seeds(trainer, done, losses.double())
        context.report(1 - len(trainer.weights) / number * (1 - done.epochs / head.epochs))
        if checkpoint and time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS:
            save_checkpoint(checkpoint, (vars(done), trainer.state(), trainer.steps))
            saved = time.monotonic()
    done.final_rows[done.running] = trainer.weights.rows().cpu()
    return MlpModel(head, task, scaler, widths, done.final_rows.numpy())


def train_epoch(trainer: Trainer, features: Tensor, targets: Tensor, orders: Tensor) -> None:
    """`orders` is `(seeds, clips)`. The last batch may be short."""
    for batch in orders.split(trainer.head.batch, dim=1):
        trainer.step(torch.embedding(features, batch), torch.embedding(targets, batch))


def _without_stopped_seeds(trainer: Trainer, done: _Progress, losses: Tensor) -> Trainer:
    """Note each running seed's validation loss, and take out of the stack those whose patience is over."""
    running = done.running.clone()
    better = losses < done.best_loss[running] - trainer.head.delta
    done.best_loss[running] = losses.where(better, done.best_loss[running])
    done.epochs_since_best[running] = torch.where(better, 0, done.epochs_since_best[running] + 1)
    goes_on = done.epochs_since_best[running] < trainer.head.patience
    if goes_on.all():
        return trainer
    state = trainer.state().cpu()
    done.final_rows[running], done.running[running] = state[0], goes_on
    return trainer.resumed(state[:, goes_on], trainer.steps)


def _features(head: MlpSettings, scaler: Scaler | None, matrix: Array, device: str) -> Tensor:
    return torch.from_numpy(scaler.apply(matrix, head.dtype) if scaler else matrix.astype(head.dtype)).to(
        device
    )


def _targets(task: Task, labels: Array) -> Array:
    """CCC is unchanged when both sides are rescaled, so labels are brought to the sigmoid's range."""
    if task.range is None:
        return np.asarray(np.eye(len(task.classes))[labels])
    return (labels - task.range[0]) / (task.range[1] - task.range[0])


def _logits(head: MlpSettings, weights: Stack, features: Tensor) -> Tensor:
    return torch.cat(
        [weights.logits(part, head.slope).cpu() for part in features.split(_CLIPS_AT_ONCE)], dim=1
    )
