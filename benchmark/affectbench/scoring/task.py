"""What a task file or a suite file declares."""

from dataclasses import fields
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from affectbench.base.declarations import Declaration
from affectbench.base.wording import suggestion
from affectbench.scoring.metrics import MetricName, names_of
from affectbench.scoring.protocols import PROTOCOLS, Protocol
from affectbench.tables import name_key

Name = Annotated[
    str,
    Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,63}$"),
    BeforeValidator(lambda typed: typed.strip().lower() if isinstance(typed, str) else typed),
]
Text = Annotated[str, Field(min_length=1)]


class Task(Declaration):
    """What a task file declares. With `classes`, it classifies one target. Otherwise it predicts values."""

    name: Name
    version: int = Field(default=1, ge=1)
    title: str = ""
    description: str = ""
    corpus: Name
    id_column: Text = "id"
    targets: tuple[Text, ...] = Field(min_length=1)
    classes: tuple[Text, ...] = ()
    synonyms: dict[str, str] = Field(default_factory=dict)
    """Other names for classes, in labels and in submissions."""
    other_labels: Literal["refuse", "leave-out"] = "refuse"
    """What happens to clips whose label is no class."""
    range: tuple[float, float] | None = None
    aliases: dict[str, str] = Field(default_factory=dict)
    """Other names under which a submission may give a target."""
    metrics: tuple[MetricName, ...] = Field(min_length=1)
    """The first one ranks."""
    protocol: str = "splits"
    fold_column: Text = "fold"
    fold_count: int = Field(default=5, ge=2, le=1000)
    train_on: tuple[Name, ...] = ()
    over_folds: Literal["pooled", "mean"] = "pooled"
    """Which ranks: one score of all folds' predictions, or the mean of the folds' scores."""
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
            if len(self.targets) > 1 or len(self.classes) < 2 or self.range:
                raise ValueError("a task with classes has two or more, one target, and no range")
        elif self.range is None or self.range[0] >= self.range[1]:
            raise ValueError("a task without classes needs range = [low, high]")
        fitting = names_of(self.kind)
        if unfit := [metric for metric in self.metrics if metric not in fitting]:
            raise ValueError(f"{unfit[0]} is no metric for {self.kind}. Choose from {', '.join(fitting)}")
        if stray := set(self.aliases.values()) - set(self.targets):
            raise ValueError(f"aliases point to {', '.join(sorted(stray))}, which is not a target")
        return self

    @model_validator(mode="after")
    def _synonyms_name_classes(self) -> Self:
        if not self.classes and (self.synonyms or self.other_labels != "refuse"):
            raise ValueError("synonyms and other_labels are for a task with classes")
        meanings = {name_key(name): name_key(name) for name in self.classes}
        classes = set(meanings)
        for synonym, meant in self.synonyms.items():
            if name_key(meant) not in classes:
                raise ValueError(f'the synonym "{synonym}" points to "{meant}", which is not a class')
            if meanings.setdefault(name_key(synonym), name_key(meant)) != name_key(meant):
                raise ValueError(f'the synonym "{synonym}" already stands for another class')
        return self

    @model_validator(mode="after")
    def _keys_fit_protocol(self) -> Self:
        if self.protocol not in PROTOCOLS:
            raise ValueError(f'unknown protocol "{self.protocol}". {suggestion(self.protocol, PROTOCOLS)}')
        own = {key.name for key in fields(PROTOCOLS[self.protocol])}
        for other in PROTOCOLS.values():
            for key in fields(other):
                if key.name not in own and getattr(self, key.name) != Task.model_fields[key.name].default:
                    raise ValueError(f'{key.name} needs protocol = "{other.name}"')
        if not protocol_of(self).cross_validates and self.over_folds == "mean":
            raise ValueError(f'over_folds = "mean" needs folds, and the protocol {self.protocol} has none')
        return self

    def __hash__(self) -> int:
        return hash(self.name)  # Pydantic's own hash fails on the tables.

    @property
    def kind(self) -> str:
        """What is predicted, as a metric names it."""
        return "classes" if self.classes else "values"

    @property
    def outputs(self) -> tuple[str, ...]:
        """What a head has one output for: the classes, or else the targets."""
        return self.classes or self.targets


def protocol_of(task: Task) -> Protocol:
    protocol = PROTOCOLS[task.protocol]
    return protocol(**{key.name: getattr(task, key.name) for key in fields(protocol)})


class Suite(Declaration):
    """A board that averages several tasks."""

    name: Name
    title: str = ""
    description: str = ""
    tasks: tuple[Name, ...] = Field(min_length=2)
    headings: dict[Name, Text] = Field(default_factory=dict)
    """What the pages call each task's column, such as its language."""

    @model_validator(mode="after")
    def _headings_name_tasks(self) -> Self:
        if stray := set(self.headings) - set(self.tasks):
            raise ValueError(f"headings has {', '.join(sorted(stray))}, which is not one of the tasks")
        return self
