"""Fitting the heads on frames, with or without a teacher."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from affectbench.base.arrays import Array, Ints
from affectbench.features.streams import Stream
from affectbench.parallel.devices import torch_device
from affectbench.scoring.task import Task
from affectbench.training.heads.epochs import Pieces, batches_of, seeded, task_score, train_epochs
from affectbench.training.heads.interface import Examples, FitContext, Model
from affectbench.training.heads.losses import task_loss, to_task_scale
from affectbench.training.heads.sequence.distillation import Lesson, confidence
from affectbench.training.heads.sequence.frames import scaler_of
from affectbench.training.heads.sequence.network import Network
from affectbench.training.heads.sequence.settings import SequenceSettings

_CLIPS_PER_PREDICTION = 32


@dataclass(frozen=True, eq=False)
class SequenceModel(Model):
    task: Task
    networks: dict[int, Network]
    """By seed, on the processor."""

    def predict(self, streams: Sequence[Stream], device: str = "auto") -> Array:
        logits = torch.stack([self.apply(seed, streams, device)[1] for seed in self.networks])
        return to_task_scale(self.task, logits.double()).numpy()

    def apply(self, seed: int, streams: Sequence[Stream], device: str) -> tuple[Tensor, Tensor]:
        """One seed's embeddings and logits."""
        return _infer(deepcopy(self.networks[seed]).to(torch_device(device)), streams)


def fit(
    head: SequenceSettings,
    groups: Sequence[slice],
    train: Examples,
    validation: Examples | None,
    seeds: Sequence[int],
    context: FitContext,
) -> SequenceModel:
    """`groups` are the streams that each TC-GRU reads."""
    scalers = [scaler_of(train.streams[group]) for group in groups]
    networks = {}
    for done, seed in enumerate(seeds):

        def report(share: float, done: int = done) -> None:
            context.report((done + share) / len(seeds))

        with seeded(seed):
            network = Network(head, groups, scalers, len(train.task.outputs))
        network.to(torch_device(context.device))
        train_epochs(
            network,
            torch.optim.Adam(network.parameters(), head.lr),
            partial(network, train.streams),
            partial(batch_loss, head, network, train, _lesson(train, seed, context.device)),
            lambda generator: batches_of(generator.permutation(len(train)), head.batch),
            partial(_score, network, validation) if validation else None,
            epochs=head.epochs,
            patience=head.patience,
            seed=seed,
            context=replace(context, report=report),
        )
        networks[seed] = network.cpu()
    return SequenceModel(train.task, networks)


def batch_loss(
    head: SequenceSettings,
    network: Network,
    train: Examples,
    lesson: Lesson | None,
    rows: Tensor,
    positions: Ints,
) -> Tensor:
    """The task's loss, or with a lesson κ times that plus λ times the lesson's."""
    embeddings, logits = network.split(rows)
    labels = torch.from_numpy(train.labels[positions])
    loss = task_loss(
        train.task, logits, labels.to(logits.device) if train.task.classes else labels.to(logits)
    )
    if lesson is None:
        return loss
    return head.label_weight * loss + head.teacher_weight * lesson.loss(embeddings, positions)


def _lesson(train: Examples, seed: int, device: str) -> Lesson | None:
    if train.teacher is None:
        return None
    teacher = train.teacher.model
    assert isinstance(teacher, SequenceModel)
    embeddings, logits = teacher.apply(seed, train.teacher.streams, device)
    return Lesson(embeddings, confidence(train.task, logits, train.labels))


def _score(network: Network, validation: Examples) -> float:
    return task_score(validation.task, _infer(network, validation.streams)[1], validation.labels)


def _infer(network: Network, streams: Sequence[Stream]) -> tuple[Tensor, Tensor]:
    batches = batches_of(np.arange(len(streams[0])), _CLIPS_PER_PREDICTION)
    return network.split(Pieces().infer(partial(network, streams), batches))
