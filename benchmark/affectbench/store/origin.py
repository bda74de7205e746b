"""How an entry was made."""

import hashlib
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import Field, JsonValue, model_validator

from affectbench.base.declarations import Declaration

_ROOT = r"(?:[/~]|\.\.|[A-Za-z]:)"
_FOLDERS = re.compile(rf'(?<="){_ROOT}[^"]*[/\\](?=[^"])|(?<![^=+/]){_ROOT}[^,+:]*[/\\](?=[^,+])')
"""The folders of a path that does not start in the working folder: in a spec's quotes, or outside them."""


class Origin(Declaration):
    description: str = Field(default="", max_length=5000)
    command: str = ""
    """The command that repeats it."""
    features: str = ""
    head: str = ""
    identity: str = ""
    """A hash of everything that shaped a built-in run, by which a repeat is recognised."""
    training_data: dict[str, str] = Field(default_factory=dict)
    """For each split that a built-in run learned from, a fingerprint of its clips, speakers and labels."""
    training_state: str = ""
    """A hash of the whole corpus and task at that time. While they are the same, no fingerprint is needed."""
    submitted_conditions: tuple[str, ...] = ()
    """The conditions of a built-in run's entry whose predictions came from files, and not from that run."""
    licence: str = ""
    trained_on: tuple[str, ...] = ()
    """Corpora that the entry's pretrained models saw."""
    selected_on_scored_split: bool = False
    members: tuple[str, ...] = ()
    """The entries that an ensemble was made of."""
    run_marks: tuple[str, ...] = ()
    """The marks that an ensemble's members had for their numbers of runs."""
    deterministic: bool = False
    """Whether its head has no randomness, so that its one run is its method."""
    versions: dict[str, str] = Field(default_factory=dict)
    """Of affectbench, Python and the libraries that shaped a built-in run."""
    revisions: dict[str, str] = Field(default_factory=dict)
    """Of its pretrained models."""
    sources: dict[str, str] = Field(default_factory=dict)
    """The text of each Python file of its plugins and of its head."""
    notes: dict[str, JsonValue] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_first_release(cls, given: Any) -> Any:
        """The folders that version 0.1.0 exported do not say that `linear` has no randomness."""
        if isinstance(given, dict) and str(given.get("head")).partition(",")[0] == "linear":
            return {"deterministic": True, **given}
        return given

    def details(self) -> dict[str, Any]:
        """Those that are not empty, as they are stored."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def for_visitors(self) -> "Origin":
        """Without the user's code, and with only the last part of each path on the user's machine."""
        public = {key: value for key, value in self.details().items() if key != "sources"}
        for key in public.keys() & {"features", "head", "notes", "members"}:
            public[key] = _without_folders(public[key])
        try:
            public["command"] = shlex.join(map(_without_folders, shlex.split(self.command)))
        except ValueError:  # An entry's folder may hold any text.
            public["command"] = ""
        if public.get("members", []) != list(self.members):
            public["command"] = ""  # Visitors know those members by other names.
        return Origin(**public)


def name_for_visitors(name: str, details: Mapping[str, Any]) -> str:
    """An entry's name without the folders in its specs. A short hash then tells it from the same file elsewhere.

    >>> name_for_visitors("/home/me/mine.py:Mine/linear", {"features": "/home/me/mine.py:Mine", "head": "linear"})
    'mine.py:Mine/linear#3a04c6'
    """
    specs = (details.get("features"), details.get("head"), details.get("notes", {}).get("teacher"))
    short = name
    for spec in sorted((spec for spec in specs if isinstance(spec, str)), key=len, reverse=True):
        short = short.replace(spec, _without_folders(spec))
    if short == name:
        return name
    return f"{short}#{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _without_folders(value: Any) -> Any:
    """
    >>> _without_folders({"/home/a b/mine.py:Mine+hf,model=openai/whisper-tiny": ['hf,model="~/a,b/tuned/"']})
    {'mine.py:Mine+hf,model=openai/whisper-tiny': ['hf,model="tuned/"']}
    """
    if isinstance(value, dict):
        return {_without_folders(key): _without_folders(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_folders, value))
    return _FOLDERS.sub("", value) if isinstance(value, str) else value


def stated_origin(description: str | None, trained_on: Sequence[str] | None) -> Origin:
    """The details that come with files. None leaves a detail unstated, and an empty one clears it.

    >>> stated_origin(None, [""]).model_dump(exclude_unset=True)
    {'trained_on': ()}
    """
    given = {"description": description, "trained_on": trained_on}
    origin = Origin.of({key: value for key, value in given.items() if value is not None}, "the entry")
    if trained_on is None:
        return origin
    corpora = tuple(corpus.strip() for corpus in origin.trained_on if corpus.strip())
    return origin.model_copy(update={"trained_on": corpora})


def changed_details(before: Origin, after: Origin) -> Iterator[str]:
    """A sentence for each stated detail that differs. It quotes the old value, which is stored nowhere else.

    >>> list(changed_details(Origin(trained_on=("emodb",)), Origin(description="new")))
    ['The description was added.', 'The list of corpora that it was trained on was cleared. It was "emodb".']
    """
    details = {
        "description": (before.description, after.description),
        "list of corpora that it was trained on": (", ".join(before.trained_on), ", ".join(after.trained_on)),
    }
    for detail, (old, new) in details.items():
        if old == new:
            continue
        if not old:
            yield f"The {detail} was added."
        else:
            yield f'The {detail} was {"changed" if new else "cleared"}. It was "{old}".'
