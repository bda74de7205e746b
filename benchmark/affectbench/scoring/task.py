"""What a task file or a suite file declares."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from affectbench.base.declarations import Declaration
from affectbench.tables import name_key

Metric = Literal["ccc", "uar", "wa"]
Name = Annotated[
    str,
    Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,63}$"),
    BeforeValidator(lambda typed: typed.strip().lower() if isinstance(typed, str) else typed),
]
Text = Annotated[str, Field(min_length=1)]


class Task(Declaration):
    """Regression on the manifest's `targets` columns or, given `classes`, classification of its one target."""

    name: Name
    version: int = Field(default=1, ge=1)
    title: str = ""
    description: str = ""
    corpus: Name
    id_column: Text = "id"
    targets: tuple[Text, ...] = Field(min_length=1)
    classes: tuple[Text, ...] = ()
    range: tuple[float, float] | None = None
    aliases: dict[str, str] = Field(default_factory=dict)
    """Other names under which a submission may give a target."""
    metrics: tuple[Metric, ...] = Field(min_length=1)
    """The first one ranks."""
    protocol: Literal["splits", "leave-one-speaker-out"] = "splits"
    default_split: str | None = None
    """None stands for the first test split."""
    head: str = "linear"
    seeds: int = Field(default=1, ge=1, le=1000)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for names in (self.classes, (self.id_column, *self.targets), self.metrics):
            if len(set(map(name_key, names))) < len(names):
                raise ValueError(f"a name is repeated in {', '.join(names)}")
        if self.classes:
            if len(self.targets) > 1 or len(self.classes) < 2 or "ccc" in self.metrics or self.range:
                raise ValueError("a task with classes has two or more, one target, uar or wa, and no range")
        elif self.metrics != ("ccc",) or self.range is None or self.range[0] >= self.range[1]:
            raise ValueError('a task without classes needs metrics = ["ccc"] and range = [low, high]')
        if stray := set(self.aliases.values()) - set(self.targets):
            raise ValueError(f"aliases point to {', '.join(sorted(stray))}, which is not a target")
        return self

    @property
    def outputs(self) -> tuple[str, ...]:
        """What a head has one output for: the classes, or else the targets."""
        return self.classes or self.targets

    @property
    def leaves_speakers_out(self) -> bool:
        return self.protocol == "leave-one-speaker-out"


class Suite(Declaration):
    """A board that averages several tasks of one corpus."""

    name: Name
    title: str = ""
    description: str = ""
    tasks: tuple[Name, ...] = Field(min_length=2)
