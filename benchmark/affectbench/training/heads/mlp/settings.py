"""The `mlp` head's settings, which default to those of the A-VB paper. Reading them imports no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from affectbench.base.errors import Refused
from affectbench.scoring.task import Task
from affectbench.training.head import DEFAULT_SETTING, Examples, Head, Model, Setting, check_batch

SEEDS_IN_A_STACK = 10
WIDEST_LAYER = 8192


@dataclass(frozen=True)
class Mlp(Head):
    """Hidden layers with LayerNorm and LeakyReLU, trained by AdamW on the CCC loss or cross-entropy."""

    units: tuple[PositiveInt, ...] = (128, 64, 32)
    slope: NonNegativeFloat = 0.01
    """LeakyReLU's, below zero."""
    standardise: bool = True
    batch: PositiveInt = 8
    lr: PositiveFloat = 5e-4
    weight_decay: NonNegativeFloat = 0.01
    epochs: PositiveInt = 100
    stopping: Literal["classes", "always", "never"] = "classes"
    """The tasks on which training stops early."""
    patience: PositiveInt = 10
    delta: NonNegativeFloat = 0.01
    """How far the validation loss must fall below its best to count as better."""
    dtype: Literal["float32", "float64"] = "float32"

    def __post_init__(self) -> None:
        if not self.units or max(self.units) > WIDEST_LAYER:
            raise Refused(f"mlp: units takes one or more widths of at most {WIDEST_LAYER}, such as 128/64/32")

    def check(self, task: Task, streams: int) -> None:
        check_batch(self.batch, task)

    def validates(self, task: Task) -> bool:
        return self.stopping == "always" or (self.stopping == "classes" and bool(task.classes))

    def stacks(self, seeds: Sequence[int]) -> list[tuple[int, ...]]:
        return [tuple(seeds[i : i + SEEDS_IN_A_STACK]) for i in range(0, len(seeds), SEEDS_IN_A_STACK)]

    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        seeds: Sequence[int],
        setting: Setting = DEFAULT_SETTING,
    ) -> Model:
        from affectbench.training.heads.mlp.training import fit

        return fit(self, train, validation, seeds, setting)
