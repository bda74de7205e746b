"""A system: features, a head and how it is trained, as a command or a recipe declares them."""

from typing import Literal

from pydantic import Field

from affectbench.base.declarations import Declaration
from affectbench.base.specs import parse_joined, parse_spec
from affectbench.features.distortion.conditions import MAX_TRAINING_COPIES
from affectbench.scoring.task import Task

Validation = Literal["speakers", "clips", "official", "scored"]


class System(Declaration):
    features: str
    head: str | None = None
    """None stands for the task's standard head, and likewise for `seeds`."""
    seeds: int | None = Field(default=None, ge=1, le=1000)
    name: str | None = None
    teacher: str | None = None
    """The features of a model to distil from."""
    teacher_head: str = "fusion"
    noisy_copies: int = Field(default=0, ge=0, le=MAX_TRAINING_COPIES)
    """How many distorted copies of each training clip are added."""
    validation: Validation = "speakers"
    validation_share: float = Field(default=0.1, gt=0, le=0.5)
    reported: str | None = None
    """The name under which published figures list it, where that is not its label."""

    @property
    def label(self) -> str:
        """What a recipe's tables and comparisons call it."""
        return self.name or self.features

    @property
    def published_name(self) -> str:
        return self.reported or self.label

    def features_spec(self) -> str:
        return "+".join(map(str, parse_joined(self.features)))

    def head_spec(self, task: Task) -> str:
        return str(parse_spec(self.head or task.head))

    def teaching_system(self) -> "System | None":
        if self.teacher is None:
            return None
        return self.model_copy(update={"features": self.teacher, "head": self.teacher_head, "teacher": None})

    def entry_name(self, task: Task) -> str:
        """Its `name`, or else the full specs, such as `w2v2-base,layer=5/linear`."""
        if self.name is not None:
            return self.name.strip()
        parts = [self.features_spec(), self.head_spec(task)]
        if self.noisy_copies:
            parts.append(f"noisy-copies={self.noisy_copies}")
        if teacher := self.teaching_system():
            parts.append(f"teacher={teacher.features_spec()}/{teacher.head_spec(task)}")
        return "/".join(parts)
