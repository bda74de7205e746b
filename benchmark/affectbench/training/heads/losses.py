"""The losses that the neural heads share. Leading axes, such as a stack of seeds, are kept."""

from torch import Tensor

from affectbench.scoring.task import Task

SMALLEST_SPREAD = 1e-12
"""Keeps CCC at 0, and its gradient finite, where both sides are one and the same constant."""


def concordance(x: Tensor, y: Tensor, dim: int) -> Tensor:
    """Lin's concordance correlation coefficient along `dim`, every moment divided by n.

    >>> import torch
    >>> concordance(torch.tensor([1.0, 3.0]), torch.tensor([2.0, 4.0]), dim=0)
    tensor(0.6667)
    """
    centre = y.mean(dim, keepdim=True)
    x, y = x - centre, y - centre
    return 2 * (x * y).mean(dim) / (x * x + y * y).mean(dim).clamp_min(SMALLEST_SPREAD)


def concordance_loss(predictions: Tensor, labels: Tensor) -> Tensor:
    """One minus the mean CCC over targets, for `(..., clips, targets)`."""
    return 1 - concordance(predictions, labels, dim=-2).mean(-1)


def to_task_scale(task: Task, logits: Tensor) -> Tensor:
    """An output layer's values as predictions: a sigmoid over the task's range, or class probabilities."""
    if task.range is None:
        return logits.softmax(-1)
    low, high = task.range
    return low + (high - low) * logits.sigmoid()


def task_loss(task: Task, logits: Tensor, labels: Tensor) -> Tensor:
    """The CCC loss or cross-entropy of an output layer's `(..., clips, outputs)` values."""
    if not task.classes:
        return concordance_loss(to_task_scale(task, logits), labels.to(logits.dtype))
    wanted = labels.expand(logits.shape[:-1]).unsqueeze(-1)
    return -logits.log_softmax(-1).gather(-1, wanted).mean((-2, -1))
