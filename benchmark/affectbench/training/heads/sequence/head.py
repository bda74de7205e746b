"""What the `tc-gru` and `fusion` heads share. It imports torch only once it fits."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from affectbench.base.errors import Refused
from affectbench.features.streams import Form
from affectbench.scoring.task import Task
from affectbench.training.heads.interface import (
    DEFAULT_CONTEXT,
    Examples,
    FitContext,
    Head,
    Model,
    check_batch,
)
from affectbench.training.heads.sequence.settings import SequenceSettings


@dataclass(frozen=True)
class SequenceHead(SequenceSettings, Head):
    """TC-GRUs on groups of streams, and one output layer."""

    form: ClassVar[Form] = "frames"
    distils: ClassVar[bool] = True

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
        context: FitContext = DEFAULT_CONTEXT,
    ) -> Model:
        from affectbench.training.heads.sequence.training import fit

        return fit(self, self.groups(len(train.streams)), train, validation, seeds, context)
