"""Training one network epoch by epoch: the best epoch is kept, and an interrupted fit resumes."""

import math
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from affectbench.base.arrays import Array, Ints
from affectbench.base.errors import Refused
from affectbench.parallel.memory import BatchLimit, is_out_of_memory
from affectbench.scoring.metrics import METRICS, Tally
from affectbench.scoring.task import Task
from affectbench.training.heads.checkpoints import load_checkpoint, save_checkpoint
from affectbench.training.heads.interface import FitContext
from affectbench.training.heads.losses import to_task_scale

Forward = Callable[[Ints], Tensor]
"""Takes positions of clips, and gives a row for each that does not depend on the other clips."""
Loss = Callable[[Tensor, Ints], Tensor]
"""Takes a whole batch's rows and positions."""

Result = TypeVar("Result")

_global_generators = threading.RLock()


@contextmanager
def seeded(*seed: int) -> Iterator[None]:
    """Seeds the global generators, which layers draw from (transformers masks time with NumPy's).

    Threads take turns, since they share those generators.
    """
    number = int(np.random.SeedSequence(seed).generate_state(1)[0])
    with _global_generators:
        states = np.random.get_state(), torch.get_rng_state()
        np.random.seed(number)
        torch.manual_seed(number)
        try:
            yield
        finally:
            np.random.set_state(states[0])
            torch.set_rng_state(states[1])


def batches_of(positions: Ints, size: int) -> list[Ints]:
    """A last batch of one clip joins the one before, since one clip has no CCC.

    >>> [batch.tolist() for batch in batches_of(np.arange(5), 2)]
    [[0, 1], [2, 3, 4]]
    """
    end = len(positions) - 1 if size > 1 else len(positions)
    return np.split(positions, range(size, end, size))


def _can_be_repeated(error: BaseException) -> bool:
    """On a processor `finetune` steps during the backward pass, which therefore cannot be repeated."""
    return isinstance(error, RuntimeError) and is_out_of_memory(error) and "CPUAllocator" not in str(error)


class Pieces:
    """Runs batches in pieces of at most `size` clips, which is halved whenever the device's memory runs out."""

    def __init__(self, size: int = sys.maxsize) -> None:
        self.limit = BatchLimit(size, retries=_can_be_repeated)

    @torch.no_grad()
    def infer(self, forward: Forward, batches: Sequence[Ints]) -> Tensor:
        """The rows of all the batches, in their order, on the processor."""
        rows: list[Tensor] = []
        for batch in batches:
            rows += self._fitting(lambda pieces: [forward(piece).cpu() for piece in pieces], batch)
        return torch.cat(rows)

    def backward(
        self, optimizer: torch.optim.Optimizer, forward: Forward, loss: Loss, batch: Ints, seed: Sequence[int]
    ) -> None:
        """Set the gradients of the whole batch's loss.

        CCC is no sum over clips, so a split batch takes two passes: one finds the loss's slope at
        every row, and the other carries those slopes back through each piece.
        """

        def rows_of(number: int, piece: Ints) -> Tensor:
            with seeded(*seed, number):
                return forward(piece)

        def attempt(pieces: list[Ints]) -> None:
            optimizer.zero_grad()
            if len(pieces) == 1:
                loss(rows_of(0, batch), batch).backward()
                return
            with torch.no_grad():
                rows = torch.cat([rows_of(number, piece) for number, piece in enumerate(pieces)])
            (slopes,) = torch.autograd.grad(loss(rows.requires_grad_(), batch), rows)
            for number, slope in enumerate(slopes.split([len(piece) for piece in pieces])):
                rows_of(number, pieces[number]).backward(slope)

        self._fitting(attempt, batch)

    def _fitting(self, work: Callable[[list[Ints]], Result], batch: Ints) -> Result:
        def in_pieces(size: int) -> Result:
            return work(np.array_split(batch, math.ceil(len(batch) / size)))

        try:
            return self.limit.run(in_pieces, len(batch))
        except RuntimeError as error:
            if _can_be_repeated(error):
                raise Refused("one clip alone does not fit in the device's memory") from None
            raise


def task_score(task: Task, logits: Tensor, labels: Array) -> float:
    """The task's ranking metric of an output layer's values, negated where lower is better."""
    values = to_task_scale(task, logits.cpu().double()).numpy()
    predictions = values.argmax(axis=1) if task.classes else values
    metric = METRICS[task.metrics[0]]
    return metric.sign * Tally(labels, predictions).score(metric.name)


def train_epochs(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    forward: Forward,
    loss: Loss,
    batches: Callable[[np.random.Generator], Sequence[Ints]],
    validate: Callable[[], float] | None,
    *,
    epochs: int,
    patience: int | None,
    seed: int,
    context: FitContext,
) -> list[float]:
    """Leave `network` in evaluation mode with the weights that scored highest, and return each epoch's score.

    `batches` draws an epoch's batches. Training stops after `patience` epochs without a better score.
    Without `validate` the last epoch is kept.
    """
    learning = {name: weights for name, weights in network.named_parameters() if weights.requires_grad}
    checkpoint = context.scratch / f"epochs-{seed}.pt" if context.scratch else None
    done, scores, best = 0, list[float](), dict[str, Tensor]()
    if saved := load_checkpoint(checkpoint):
        done, scores, best, latest, moments = saved
        network.load_state_dict(latest, strict=False)
        optimizer.load_state_dict(moments)
    pieces = Pieces()
    for epoch in range(done, epochs):
        if scores and patience is not None and len(scores) - 1 - np.argmax(scores) >= patience:
            break
        network.train()
        drawn = batches(np.random.default_rng([seed, epoch]))
        for step, batch in enumerate(drawn):
            pieces.backward(optimizer, forward, loss, batch, (seed, epoch, step))
            optimizer.step()
            context.report((epoch + (step + 1) / len(drawn)) / epochs)
        if not all(weights.detach().sum().isfinite() for weights in learning.values()):
            raise Refused(f"training diverged in epoch {epoch + 1}. Try a lower lr.")
        network.eval()
        if validate:
            scores.append(validate())
            if np.argmax(scores) == epoch:
                best = {name: weights.detach().to("cpu", copy=True) for name, weights in learning.items()}
        if checkpoint and epoch + 1 < epochs:
            save_checkpoint(checkpoint, (epoch + 1, scores, best, learning, optimizer.state_dict()))
    network.load_state_dict(best, strict=False)
    network.zero_grad()
    network.eval()
    context.report(1.0)
    return scores
