"""The `finetune` head. It imports torch only to train."""

from collections.abc import Sequence
from dataclasses import dataclass

from affectbench.base.errors import Refused
from affectbench.features.streams import Form
from affectbench.scoring.task import Task
from affectbench.training.heads.finetune.settings import FinetuneSettings
from affectbench.training.heads.interface import (
    DEFAULT_CONTEXT,
    Examples,
    FitContext,
    Head,
    Model,
    check_batch,
)


@dataclass(frozen=True)
class Finetune(FinetuneSettings, Head):
    """Trains a wav2vec 2.0-family encoder under a linear layer, the mean over time, dropout and an output."""

    @property
    def form(self) -> Form:
        """A linear layer and a mean commute, so a wholly frozen encoder is its cached, pooled features."""
        return "pooled" if self.part == "none" else "audio"

    def check(self, task: Task, streams: int) -> None:
        if streams > 1 and self.part != "none":
            raise Refused("finetune trains one encoder, so its features cannot be joined")
        check_batch(self.batch, task)

    def validates(self, task: Task) -> bool:
        return True

    def estimate(
        self, train: Examples, validation: Examples | None, context: FitContext = DEFAULT_CONTEXT
    ) -> float:
        from affectbench.training.heads.finetune.training import estimate

        return estimate(self, train, len(validation or ()), context.device)

    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        seeds: Sequence[int],
        context: FitContext = DEFAULT_CONTEXT,
    ) -> Model:
        from affectbench.training.heads.finetune.training import fit

        return fit(self, train, validation, seeds, context)
