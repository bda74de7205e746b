"""A recipe: a TOML file that lists a paper's systems, and the ways in which a user can narrow or change it."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from affectbench.base.condition_keys import CLEAN
from affectbench.base.declarations import Declaration, read_toml
from affectbench.base.errors import unknown
from affectbench.base.specs import Spec, followed_by, parse_joined, parse_spec
from affectbench.base.wording import suggestion
from affectbench.scoring.verdicts import DEFAULT_METHOD, METHODS
from affectbench.training.heads.registry import head_settings
from affectbench.training.system import System


class Pair(Declaration):
    """Two systems to test against each other, by their labels."""

    a: str
    b: str
    method: str = DEFAULT_METHOD
    reported: dict[str, float] = Field(default_factory=dict)
    """The published p-value for each task."""

    @model_validator(mode="after")
    def _known_method(self) -> Self:
        if self.method not in METHODS:
            raise ValueError(f'unknown method "{self.method}". {suggestion(self.method, METHODS)}')
        return self


class Recipe(Declaration):
    name: str
    title: str = ""
    description: str = ""
    tasks: tuple[str, ...] = Field(min_length=1)
    split: str | None = None
    conditions: str = CLEAN
    defaults: dict[str, Any] = Field(default_factory=dict)
    systems: tuple[System, ...] = Field(min_length=1)
    comparisons: tuple[Pair, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _fill_in_defaults(cls, given: Any) -> Any:
        defaults, systems = given.get("defaults"), given.get("systems")
        if not (isinstance(defaults, dict) and isinstance(systems, list)):
            return given
        return {**given, "systems": [defaults | s if isinstance(s, dict) else s for s in systems]}

    @field_validator("defaults")
    @classmethod
    def _fit_for_a_system(cls, defaults: dict[str, Any]) -> dict[str, Any]:
        System.model_validate({"features": "", **defaults})
        return defaults

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        labels = [system.label for system in self.systems]
        for system in self.systems:
            if system.head is None:
                raise ValueError(f'the system "{system.label}" names no head')
            if labels.count(system.label) > 1:
                raise ValueError(f'two systems are called "{system.label}". Give each a name.')
        for label in (label for pair in self.comparisons for label in (pair.a, pair.b)):
            if label not in labels:
                raise ValueError(f'a comparison names no system: "{label}". {suggestion(label, labels)}')
        return self

    def narrowed(self, only: Sequence[str]) -> list[System]:
        """The systems that have one of these labels, published names or features. With none, all.

        Names that hold no comma themselves may be given between commas.
        """
        answers = [{s.label, s.published_name, s.features, s.features_spec()} for s in self.systems]
        valid, labels = set().union(*answers), {system.label for system in self.systems}
        wanted = {name.strip() for text in only for name in ([text] if text in valid else text.split(","))}
        if stray := wanted - valid:
            raise unknown(f"system of {self.name}:", min(stray), sorted(valid))
        # A label means its own system, even if others use features of that name.
        return [
            system
            for system, names in zip(self.systems, answers, strict=True)
            if not wanted or system.label in wanted or names & (wanted - labels)
        ]


def load_recipe(recipe: str | Path, own_folder: Path) -> Recipe:
    """A file, or the name of a recipe in `own_folder` or among the built-in ones."""
    file: Traversable = Path(recipe).expanduser()
    if not (isinstance(recipe, Path) or recipe.lower().endswith(".toml")):
        found = (*(files("affectbench.tasks") / "recipes").iterdir(), *own_folder.glob("*.toml"))
        named = {f.name.lower().removesuffix(".toml"): f for f in found if f.name.endswith(".toml")}
        if recipe.lower() not in named:
            raise unknown("recipe", recipe, sorted(named))
        file = named[recipe.lower()]
    return Recipe.of({"name": file.name.removesuffix(".toml"), **read_toml(file)}, str(file))


def check_changes(systems: Sequence[System], settings: Mapping[str, str], swaps: Mapping[str, str]) -> None:
    """Refuse a setting that no head has, and a swap of an extractor that no system uses."""
    models = [model for system in systems for model in (system, system.teaching_system()) if model]
    if settings:
        valid = {key for model in models for key in head_settings(parse_spec(model.head or ""))}
        if stray := settings.keys() - valid:
            raise unknown("head setting", min(stray), sorted(valid))
    specs = [spec for model in models for spec in parse_joined(model.features)]
    used = {name for spec in specs for name in (spec.name, *spec.settings.values())}
    if stray := swaps.keys() - used:
        raise unknown("extractor to swap:", min(stray), sorted(used))


def changed(
    system: System, seeds: int | None, settings: Mapping[str, str], swaps: Mapping[str, str]
) -> System:
    """The system with other seeds, head settings or extractors. Its name says so, if it has one."""
    applied: dict[str, str] = {}

    def with_settings(head: str) -> str:
        spec = parse_spec(head)
        own = {key: value for key, value in settings.items() if key in head_settings(spec)}
        applied.update(own)
        return str(Spec(spec.name, {**spec.settings, **own}))

    def swapped(name: str) -> Spec:
        if name not in swaps:
            return Spec(name, {})
        new = parse_spec(swaps[name])
        shown = {key: value for key, value in new.settings.items() if key not in ("model", "asr", "bert")}
        applied[name] = str(Spec(new.name, shown))  # A model's path would make the name too long to read.
        return new

    def with_swaps(features: str) -> str:
        parts = []
        for spec in parse_joined(features):
            # A setting that names an extractor, such as words' recogniser, takes a name or a model.
            named = {key: swapped(value) for key, value in spec.settings.items()}
            values = {key: new.settings.get("model", new.name) for key, new in named.items()}
            new = swapped(spec.name)
            parts.append(str(Spec(new.name, {**values, **new.settings})))
        return "+".join(parts)

    values = system.model_dump() | {"seeds": system.seeds if seeds is None else seeds}
    values |= {"features": with_swaps(system.features), "head": with_settings(system.head or "")}
    if system.teacher:
        values |= {"teacher": with_swaps(system.teacher), "teacher_head": with_settings(system.teacher_head)}
    if system.name:
        values["name"] = followed_by(system.name, applied)
    return System.of(values, f'the system "{system.label}"')
