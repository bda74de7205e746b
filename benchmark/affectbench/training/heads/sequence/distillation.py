"""Teaching a student to embed each clip as a teacher does, as far as the teacher was right about it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from affectbench.base.arrays import Array, Ints
from affectbench.scoring.task import Task
from affectbench.training.heads.losses import concordance, to_task_scale


def confidence(task: Task, logits: Tensor, labels: Array) -> Tensor:
    """γ for each clip: 1 − the teacher's mean absolute error as a share of the task's range.

    With classes it is the probability that the teacher gives to the true class.
    """
    outputs = to_task_scale(task, logits)
    if task.range is None:
        return outputs[torch.arange(len(labels)), torch.tensor(labels)]
    low, high = task.range
    errors = (torch.tensor(labels, dtype=outputs.dtype) - outputs).abs()
    return (1 - errors.mean(dim=1) / (high - low)).clamp(min=0)


@dataclass(frozen=True, eq=False)
class Lesson:
    """All that a student needs of its teacher, with a row for each training clip."""

    embeddings: Tensor
    confidence: Tensor

    def loss(self, embeddings: Tensor, positions: Ints) -> Tensor:
        """The mean of γ (1 − CCC), where a clip's CCC runs along the student's and the teacher's embedding."""
        taught = self.embeddings[positions].to(embeddings)
        distances = 1 - concordance(embeddings, taught, dim=1)
        return (self.confidence[positions].to(embeddings) * distances).mean()
