"""The `finetune` head. It imports torch only to train."""

from collections.abc import Sequence
from dataclasses import dataclass

from affectbench.base.errors import Refused
from affectbench.features.streams import Form
from affectbench.scoring.task import Task
from affectbench.training.head import DEFAULT_SETTING, Examples, Head, Model, Setting, check_batch
from affectbench.training.heads.finetune.settings import FinetuneSettings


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
        self, train: Examples, validation: Examples | None, setting: Setting = DEFAULT_SETTING
    ) -> float:
        from affectbench.training.heads.finetune.training import estimate

        return estimate(self, train, len(validation or ()), setting.device)

    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        seeds: Sequence[int],
        setting: Setting = DEFAULT_SETTING,
    ) -> Model:
        from affectbench.training.heads.finetune.training import fit

        return fit(self, train, validation, seeds, setting)
