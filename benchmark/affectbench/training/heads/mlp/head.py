"""The `mlp` head. It imports torch only once it fits."""

from collections.abc import Sequence
from dataclasses import dataclass

from affectbench.base.errors import Refused
from affectbench.scoring.task import Task
from affectbench.training.heads.interface import (
    DEFAULT_CONTEXT,
    Examples,
    FitContext,
    Head,
    Model,
    check_batch,
)
from affectbench.training.heads.mlp.settings import MlpSettings

SEEDS_IN_A_STACK = 10
WIDEST_LAYER = 8192


@dataclass(frozen=True)
class Mlp(MlpSettings, Head):
    """Hidden layers with LayerNorm and LeakyReLU, trained by AdamW on the CCC loss or cross-entropy."""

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
        context: FitContext = DEFAULT_CONTEXT,
    ) -> Model:
        from affectbench.training.heads.mlp.training import fit

        if not self.validates(train.task):
            validation = None
        return fit(self, train, validation, seeds, context)
