"""The `finetune` head's settings. Reading them imports no torch."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt


@dataclass(frozen=True)
class FinetuneSettings:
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
    def trains_front(self) -> bool:
        return self.part in ("encoder", "all")

    @property
    def trains_context(self) -> bool:
        return self.part in ("context", "all")
