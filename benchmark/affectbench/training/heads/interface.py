"""The interface between an experiment and the model that it trains."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from affectbench.base.arrays import Array, Floats32, Ints
from affectbench.base.errors import Refused
from affectbench.base.extras import LIBRARIES
from affectbench.features.dependencies import Dependencies
from affectbench.features.interface import Features
from affectbench.features.streams import Form, Stream
from affectbench.scoring.task import Task


@dataclass(frozen=True, eq=False)
class Teacher:
    """A model of the same fold and seed, and its inputs for the clips that its student trains on."""

    model: "Model"
    streams: tuple[Stream, ...]


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled clips. Row i of every stream and of `labels` is the same clip."""

    task: Task
    streams: tuple[Stream, ...]
    """One for each part of `--features a+b`, in order."""
    labels: Array
    """`(clips, targets)` float64, or `(clips,)` positions in `task.classes`."""
    teacher: Teacher | None = None
    from_training: bool = False
    """For validation clips: whether they were held out of the training clips, so that a head may learn them too."""
    groups: Ints | None = None
    """For a head that `uses_speakers`: a number for each clip, shared by clips that must be held out together."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: Ints) -> "Examples":
        teacher = None
        if self.teacher:
            teacher = Teacher(self.teacher.model, take(self.teacher.streams, positions))
        groups = None if self.groups is None else self.groups[positions]
        return Examples(
            self.task, take(self.streams, positions), self.labels[positions], teacher, groups=groups
        )


def take(streams: Sequence[Stream], positions: Ints) -> tuple[Stream, ...]:
    """The same clips of every stream."""
    return tuple(stream.take(positions) for stream in streams)


def joined(streams: Sequence[Stream]) -> Floats32:
    """Pooled streams side by side, as one `(clips, dim)` matrix."""
    matrices = [stream.matrix() for stream in streams]
    return matrices[0] if len(matrices) == 1 else np.hstack(matrices)


def check_batch(batch: int, task: Task) -> None:
    if batch < 2 and not task.classes:
        raise Refused("the CCC loss needs a batch of at least 2 clips, such as batch=8")


@dataclass(frozen=True)
class FitContext:
    """The circumstances of one fit. None of them changes its result beyond rounding."""

    device: str = "auto"
    scratch: Path | None = None
    """A folder for this fit alone, which outlives an interruption: the place for a checkpoint."""
    report: Callable[[float], None] = lambda share: None
    """Takes the share of the fit that is done, from 0 to 1."""


DEFAULT_CONTEXT = FitContext()


class Model(ABC):
    """What a fit returns, for all of its seeds. It is saved by pickling."""

    @abstractmethod
    def predict(self, streams: Sequence[Stream], device: str = "auto") -> Array:
        """`(seeds, clips, task.outputs)`: values on the task's scale, or a probability for each class.

        A model that has no probabilities gives `(seeds, clips)`: positions in `task.classes`.
        """


@dataclass(frozen=True)
class Head(ABC):
    """A way to train. Subclasses are frozen dataclasses whose fields are their settings."""

    extra: ClassVar[str | None] = "models"
    """The optional dependencies that it needs. Its module imports them only once it fits."""
    trains: ClassVar[bool] = True
    """Whether it learns at all. If not, it is fitted once, on no clips."""
    uses_speakers: ClassVar[bool] = False
    """Whether `fit` holds out training speakers by itself, and so needs `Examples.groups`."""
    distils: ClassVar[bool] = False
    """Whether it can teach, and learn from `Examples.teacher`. Such a head fits one seed at a time."""
    thread_safe: ClassVar[bool] = False
    """Whether fits may share a process, which saves starting any."""
    revision: ClassVar[int] = 1
    """Raised when a change to the code changes results, so that no saved model is reused."""

    @property
    def form(self) -> Form:
        return "pooled"

    @property
    def deterministic(self) -> bool | None:
        """Whether every seed gives the same model, so that one run is enough. None has a trial find that out."""
        return False

    def identity(self) -> object:
        """All of the head that shapes its models, as a value whose `repr` says everything."""
        return type(self).__name__, self.revision, asdict(self)

    def dependencies(self) -> Dependencies:
        return Dependencies.on(LIBRARIES.get(self.extra or "", ()))

    def confirm(self) -> None:  # noqa: B027
        """On a worker: refuse unless the user's code gives the same head there."""

    def for_features(self, task: Task, features: Sequence[Features]) -> "Head":
        """The head to use on these prepared features, which it may refuse before any is extracted."""
        return self

    def check(self, task: Task, streams: int) -> None:  # noqa: B027
        """Refuse, before any work, a task or a number of streams that this head cannot take."""

    def check_teacher(self, teacher: "Head") -> None:  # noqa: B027
        """Refuse, before any work, a teacher that this head cannot learn from."""

    def validates(self, task: Task) -> bool:
        """Whether `fit` makes a choice, such as an epoch, and so needs validation clips."""
        return False

    def stacks(self, seeds: Sequence[int]) -> list[tuple[int, ...]]:
        """The seeds, cut into the groups that are each one call of `fit`."""
        return [(seed,) for seed in seeds]

    def estimate(
        self, train: Examples, validation: Examples | None, context: FitContext = DEFAULT_CONTEXT
    ) -> float | None:
        """For a slow head, the seconds that fitting one seed would take here, from a short trial."""
        return None

    @abstractmethod
    def fit(
        self,
        train: Examples,
        validation: Examples | None,
        seeds: Sequence[int],
        context: FitContext = DEFAULT_CONTEXT,
    ) -> Model:
        """Train one model for each seed."""
