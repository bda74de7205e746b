"""Fitting the `finetune` head, timing a trial of it, and the model that it gives."""

import time
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from affectbench.base.arrays import Array, Floats32, Ints
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.features.encoders.architectures import is_wav2vec
from affectbench.features.encoders.kernels import accelerate
from affectbench.features.encoders.speech_encoder import SpeechEncoder
from affectbench.features.streams import Stream
from affectbench.parallel.devices import torch_device
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.task import Task
from affectbench.training.heads.epochs import Forward, Pieces, batches_of, seeded, task_score, train_epochs
from affectbench.training.heads.finetune.settings import FinetuneSettings
from affectbench.training.heads.interface import Examples, FitContext, Model, joined
from affectbench.training.heads.losses import task_loss, to_task_scale

_CLIPS_PREDICTED_AT_ONCE = 64
_TRIAL_CLIPS = 8
_WEIGHTS_WORTH_A_STEP = 1 << 20


@dataclass(frozen=True)
class Design:
    """All that a new, untrained network is built from."""

    head: FinetuneSettings
    task: Task
    source: SpeechEncoder | int
    """The pretrained encoder or, where no part of it learns, the width of its pooled features."""

    @classmethod
    def of(cls, head: FinetuneSettings, train: Examples) -> "Design":
        if head.part == "none":
            return cls(head, train.task, joined(train.take(np.arange(1)).streams).shape[1])
        (stream,) = train.streams
        source = stream.extractor
        if not isinstance(source, SpeechEncoder) or not is_wav2vec(source.checkpoint) or source.vad:
            raise Refused(
                f"finetune,part={head.part} cannot train {stream.name}. "
                "It takes a wav2vec 2.0, HuBERT, WavLM or data2vec encoder without vad, such as w2v2-base."
            )
        return cls(head, train.task, source)

    def relocated(self, stream: Stream) -> "Design":
        """With the stream's copy of the same encoder, whose folder may have moved since a model was saved."""
        old, new = self.source, stream.extractor
        if not (isinstance(old, SpeechEncoder) and isinstance(new, SpeechEncoder)):
            return self
        return replace(self, source=new) if old.checkpoint.digest == new.checkpoint.digest else self


class _Network(nn.Module):
    def __init__(self, design: Design, seed: int, device: str) -> None:
        super().__init__()
        self.device = torch_device(device)
        self.encoder = None
        with seeded(seed):
            if isinstance(design.source, int):
                width = design.source
            else:
                from affectbench.training.heads.finetune.encoder import TunedEncoder

                self.encoder = TunedEncoder(design.source, design.head)
                width = self.encoder.width
            output = nn.Linear(width, len(design.task.outputs))
            self.head = nn.Sequential(nn.Linear(width, width), nn.Dropout(design.head.dropout), output)
        accelerate(self.head)
        self.to(self.device).eval()

    def learning(self) -> dict[str, Tensor]:
        return {name: weights for name, weights in self.named_parameters() if weights.requires_grad}

    def labels(self, examples: Examples) -> Tensor:
        """Values are float32, because Apple's GPUs have no float64."""
        dtype = torch.int64 if examples.task.classes else torch.float32
        return torch.tensor(examples.labels, dtype=dtype, device=self.device)

    def reader(self, streams: Sequence[Stream], *, repeated: bool, scratch: Path | None = None) -> Forward:
        """What gives the output layer's values for the clips at given positions."""
        pool: Callable[[Ints], Tensor]
        if self.encoder:
            pool = self.encoder.reader(streams[0], repeated=repeated, scratch=scratch)
        else:
            pool = torch.as_tensor(joined(streams), dtype=torch.float32, device=self.device).__getitem__
        return lambda positions: self.head(pool(positions))


def _logits(forward: Forward, clips: int) -> Tensor:
    return Pieces().infer(forward, batches_of(np.arange(clips), _CLIPS_PREDICTED_AT_ONCE))


@dataclass(frozen=True, eq=False)
class FineTuned(Model):
    """Only what was trained. The rest is read again from the pretrained model, which must be unchanged."""

    design: Design
    weights: list[dict[str, Floats32]]
    """For each seed."""

    def predict(self, streams: Sequence[Stream], device: str = "auto") -> Array:
        network = _Network(self.design.relocated(streams[0]), 0, device)
        forward = network.reader(streams, repeated=len(self.weights) > 1)
        runs = []
        for weights in self.weights:
            with torch.no_grad():
                for name, parameter in network.learning().items():
                    parameter.copy_(torch.from_numpy(weights[name]))
            runs.append(to_task_scale(self.design.task, _logits(forward, len(streams[0])).double()).numpy())
        return np.stack(runs)


def fit(
    head: FinetuneSettings,
    train: Examples,
    validation: Examples | None,
    seeds: Sequence[int],
    context: FitContext,
) -> FineTuned:
    design = Design.of(head, train)
    return FineTuned(design, [_fit_seed(design, train, validation, seed, context) for seed in seeds])


def _fit_seed(
    design: Design, train: Examples, validation: Examples | None, seed: int, context: FitContext
) -> dict[str, Floats32]:
    head, network = design.head, _Network(design, seed, context.device)
    forward = network.reader(train.streams, repeated=head.epochs > 1, scratch=context.scratch)
    labels = network.labels(train)

    def validator(examples: Examples) -> Callable[[], float]:
        read = network.reader(examples.streams, repeated=head.epochs > 1, scratch=context.scratch)
        return lambda: task_score(design.task, _logits(read, len(examples)), examples.labels)

    scores = train_epochs(
        network,
        _optimizer(network, head),
        forward,
        lambda logits, positions: task_loss(design.task, logits, labels[positions]),
        lambda rng: batches_of(rng.permutation(len(train)), head.batch),
        validator(validation) if validation else None,
        epochs=head.epochs,
        patience=head.patience,
        seed=seed,
        context=context,
    )
    if scores:
        best, metric = int(np.argmax(scores)), METRICS[design.task.metrics[0]]
        score = metric.sign * scores[best]
        log.info("Kept epoch %d of %d: validation %s %.3f", best + 1, len(scores), metric.label, score)
    return {name: weights.detach().cpu().numpy() for name, weights in network.learning().items()}


def _optimizer(network: _Network, head: FinetuneSettings) -> torch.optim.Optimizer:
    """AdamW which, on a processor, steps during the backward pass with the gradients that are ready.

    The updates are the same, but their memory is reused at once. Otherwise the system takes back hundreds
    of megabytes after each step, and handing them out again costs more than a short clip's arithmetic.
    An accelerator keeps its memory, and may need several passes for one batch.
    """
    learning = network.learning().values()
    optimizer = torch.optim.AdamW(learning, head.lr, weight_decay=head.weight_decay, fused=True)
    # The weights own the hook, so a strong reference would keep every fold's moments alive.
    current = weakref.proxy(optimizer)

    def step_early(_: Tensor) -> None:
        current.step()
        current.zero_grad()

    for weights in learning:
        if weights.is_cpu and weights.numel() >= _WEIGHTS_WORTH_A_STEP:
            weights.register_post_accumulate_grad_hook(step_early)
    return optimizer


def estimate(head: FinetuneSettings, train: Examples, validation_clips: int, device: str) -> float:
    """Seconds for a whole fit, from one pass over a few clips, spread over the training set."""
    design = Design.of(head, train)
    clips = min(len(train), max(_TRIAL_CLIPS, 2 * head.batch))
    trial = train.take(np.linspace(0, len(train) - 1, clips).astype(np.intp))
    network = _Network(design, 0, device)
    optimizer, labels = _optimizer(network, head), network.labels(trial)
    start = time.perf_counter()
    forward = network.reader(trial.streams, repeated=True)
    preparing = time.perf_counter() - start

    def learn(batches: Sequence[Ints]) -> float:
        start = time.perf_counter()
        for batch in batches:
            Pieces().backward(
                optimizer, forward, lambda z, at: task_loss(design.task, z, labels[at]), batch, [0]
            )
            optimizer.step()
        next(network.head.parameters()).sum().item()  # An accelerator finishes only when asked for a value.
        return time.perf_counter() - start

    batches = batches_of(np.arange(clips), head.batch)
    network.train()
    learn(batches[:1])
    learning = learn(batches)
    network.eval()
    start = time.perf_counter()
    _logits(forward, clips)
    predicting = time.perf_counter() - start
    epoch = learning * len(train) + predicting * validation_clips
    return (preparing * (len(train) + validation_clips) + head.epochs * epoch) / clips
