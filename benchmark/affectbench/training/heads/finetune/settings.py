"""The `finetune` head's settings. Reading them imports no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from affectbench.base.errors import Refused
from affectbench.features.streams import Form
from affectbench.scoring.task import Task
from affectbench.training.head import DEFAULT_SETTING, Examples, Head, Model, Setting, check_batch


@dataclass(frozen=True)
class Finetune(Head):
    """Trains a wav2vec 2.0-family encoder under a linear layer, the mean over time, dropout and an output."""

    part: Literal["none", "encoder", "context", "all"] = "context"
    """What learns besides the head: `encoder` is the convolutional front end, `context` the transformer."""
    epochs: PositiveInt = 20
    patience: PositiveInt | None = None
    batch: PositiveInt = 8
    lr: PositiveFloat = 5e-5
    weight_decay: NonNegativeFloat = 0.2
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.5
    masking: bool = True
    """Whether a transformer that learns has spans of its input masked, as its configuration says."""

    @property
    def form(self) -> Form:
        """A linear layer and a mean commute, so a wholly frozen encoder is its cached, pooled features."""
        return "pooled" if self.part == "none" else "audio"

    @property
    def trains_front(self) -> bool:
        return self.part in ("encoder", "all")

    @property
    def trains_context(self) -> bool:
        return self.part in ("context", "all")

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
