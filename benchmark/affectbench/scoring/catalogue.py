"""The tasks and suites on offer: the built-in files, and those in a workspace's `tasks` folder."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from affectbench.base.declarations import read_toml
from affectbench.base.errors import Refused, Unavailable, unknown
from affectbench.base.progress import log
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.task import Suite, Task

OWN_SPLITS = "default"
"""A suite's split, where its tasks are each scored on their own default split and those have different names."""


@dataclass(frozen=True)
class Catalogue:
    """A file's name is its task's name. A user's file stands in for a built-in one of the same name."""

    folder: Path

    @cached_property
    def _files(self) -> dict[str, Traversable]:
        own = sorted(self.folder.iterdir()) if self.folder.is_dir() else []
        return _built_in_files() | _by_name(own)

    def _read(self, name: str) -> Task | Suite:
        name = name.strip().lower()
        if name not in self._files:
            raise unknown("task", name, self._files)
        return self._parsed(name)

    def _parsed(self, name: str) -> Task | Suite:
        file = self._files[name]
        return _built_in(name) if file is _built_in_files().get(name) else _declared(name, file)

    def find(self, name: str) -> Task | Suite:
        """The task or suite of this name."""
        found = self._read(name)
        require_one_direction(found.name, {task.name: task.metrics[0] for task in self.members(found)})
        return found

    def task(self, name: str) -> Task:
        found = self._read(name)
        if isinstance(found, Suite):
            raise Refused(f"{found.name} is a suite. Name one of its tasks: {', '.join(found.tasks)}")
        return found

    def members(self, subject: Task | Suite) -> tuple[Task, ...]:
        """A suite's tasks, or a task alone."""
        return (
            tuple(map(self.task, dict.fromkeys(subject.tasks))) if isinstance(subject, Suite) else (subject,)
        )

    @cached_property
    def everything(self) -> dict[str, Task | Suite]:
        """Every valid task and suite. A broken file is a warning here, so that it breaks no other."""
        found = {}
        for name in self._files:
            try:
                found[name] = self.find(name)
            except Unavailable:
                continue
            except Refused as refusal:
                log.warning("%s", refusal)
        return found

    @property
    def tasks(self) -> dict[str, Task]:
        return {name: found for name, found in self.everything.items() if isinstance(found, Task)}


def have_same_splits(tasks: Sequence[Task]) -> bool:
    """Whether a suite's tasks have one corpus and one protocol, and so are all scored on the same split."""
    return len({(task.corpus, task.protocol) for task in tasks}) == 1


def require_one_direction(suite: str, metrics: Mapping[str, str]) -> None:
    """Given each task's metric, refuse a mean that would reward a worse score on some of them."""
    if len({METRICS[metric].lower_is_better for metric in metrics.values()}) > 1:
        raise Refused(
            f"the suite {suite} would average metrics of opposite direction. "
            "Rank its tasks on metrics that agree, or make two suites.",
            (
                f"{task}: {'lower' if METRICS[metric].lower_is_better else 'higher'} {METRICS[metric].label} is better"
                for task, metric in metrics.items()
            ),
        )


def _by_name(found: Iterable[Traversable]) -> dict[str, Traversable]:
    return {
        file.name.lower().removesuffix(".toml"): file
        for file in found
        if file.name.lower().endswith(".toml") and not file.name.startswith(".")
    }


@cache
def _built_in_files() -> dict[str, Traversable]:
    return dict(sorted(_by_name(files("affectbench.tasks").iterdir()).items()))


def _declared(name: str, file: Traversable) -> Task | Suite:
    try:
        values = {"name": name, **read_toml(file)}
    except OSError as error:
        raise Refused(f"{file} cannot be read: {error.strerror}") from None
    if values["name"] != name:
        raise Refused(f'{file} says name = "{values["name"]}". A task is named by its file: drop that line.')
    return (Suite if "tasks" in values else Task).of(values, str(file))


@cache
def _built_in(name: str) -> Task | Suite:
    """Unlike a user's files, these do not change under a running server."""
    return _declared(name, _built_in_files()[name])
