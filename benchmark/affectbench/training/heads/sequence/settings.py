"""The settings that the heads on frames share. Reading them imports no torch."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from affectbench.base.errors import Refused
from affectbench.features.streams import Form
from affectbench.scoring.task import Task
from affectbench.training.head import DEFAULT_SETTING, Examples, Head, Model, Setting, check_batch


@dataclass(frozen=True)
class SequenceHead(Head):
    """TC-GRUs on groups of streams, and one output layer."""

    form: ClassVar[Form] = "frames"
    distils: ClassVar[bool] = True

    units: PositiveInt = 128
    kernel: PositiveInt = 3
    layers: PositiveInt = 2
    embedding: PositiveInt = 128
    batch: PositiveInt = 32
    lr: PositiveFloat = 5e-4
    epochs: PositiveInt = 30
    patience: PositiveInt | None = 8
    label_weight: NonNegativeFloat = 0.001
    """κ. Like λ, it counts only with a teacher."""
    teacher_weight: NonNegativeFloat = 1.0
    """λ."""

    def __post_init__(self) -> None:
        if self.kernel % 2 == 0:
            raise Refused(f"kernel={self.kernel} has no middle frame. Give an odd number.")

    @abstractmethod
    def groups(self, streams: int) -> list[slice]:
        """The streams that each TC-GRU reads, joined frame by frame."""

    def check(self, task: Task, streams: int) -> None:
        check_batch(self.batch, task)

    def check_teacher(self, teacher: Head) -> None:
        if isinstance(teacher, SequenceHead) and teacher.embedding != self.embedding:
            raise Refused(
                f"the student has embedding={self.embedding} and its teacher {teacher.embedding}. "
                "They must be equal."
            )

    def validates(self, task: Task) -> bool:
        return True

    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        seeds: Sequence[int],
        setting: Setting = DEFAULT_SETTING,
    ) -> Model:
        from affectbench.training.heads.sequence.training import fit

        return fit(self, train, validation, seeds, setting)
