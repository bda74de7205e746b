"""The tasks and suites on offer: the built-in files, and those in a workspace's `tasks` folder."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from affectbench.base.declarations import read_toml
from affectbench.base.errors import Refused, Unavailable, unknown
from affectbench.base.progress import log
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.registry import CORPORA, RESERVED, is_own
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.task import Suite, Task

OWN_SPLITS = "default"
"""A suite's split, where its tasks are each scored on their own default split and those have different names."""
_TASK_FOLDERS = ("multilingual", "cross-lingual")


class NameTaken(Refused):
    """A built-in task or suite needs a name that the user has given to a corpus or task of their own."""


@dataclass(frozen=True)
class Catalogue:
    """A file's name is its task's name. A user's file stands in for a built-in one of the same name."""

    folder: Path
    imported: Callable[[str], Manifest | None] = lambda _: None
    """Gives the workspace's corpus of a name."""
    _own: dict[str, bool] = field(default_factory=dict, init=False, compare=False)

    @cached_property
    def _files(self) -> dict[str, Traversable]:
        own = sorted(self.folder.iterdir()) if self.folder.is_dir() else []
        return _built_in_files() | _by_name(own)

    def _read(self, name: str) -> Task | Suite:
        name = name.strip().lower()
        if name not in self._files:
            raise unknown("task", name, self._files)
        found = self._parsed(name)
        if self._is_built_in(name):
            for needed in found.tasks if isinstance(found, Suite) else (name, *found.train_on):
                self._refuse_namesakes(name, needed)
        return found

    def _parsed(self, name: str) -> Task | Suite:
        return _built_in(name) if self._is_built_in(name) else read_task_file(name, self._files[name])

    def _is_built_in(self, name: str) -> bool:
        return self._files[name] is _built_in_files().get(name)

    def own_file(self, name: str) -> Path | None:
        """The file of a task or suite that the user wrote."""
        file = self._files.get(name)
        return None if file is None or self._is_built_in(name) else self.folder / file.name

    def _refuse_namesakes(self, name: str, needed: str) -> None:
        """What is built in never uses a user's corpus or task just because it has a built-in one's name."""
        task = _built_in(needed)
        if isinstance(task, Suite) or task.corpus in RESERVED:
            return
        if not self._is_built_in(needed):
            raise NameTaken(
                f"{name} needs the built-in task {needed}, and this workspace has its own task of that name. "
                f"Use another workspace for {name}."
            )
        if task.corpus not in self._own:
            manifest = self.imported(task.corpus)
            self._own[task.corpus] = manifest is not None and is_own(manifest)
        if self._own[task.corpus]:
            raise NameTaken(
                f"{name} needs the built-in corpus {task.corpus}, and this workspace has its own corpus of "
                f"that name. Use another workspace for {name}."
            )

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
            except (Unavailable, NameTaken):
                continue
            except Refused as refusal:
                log.warning("%s", refusal)
        return found

    @property
    def tasks(self) -> dict[str, Task]:
        return {name: found for name, found in self.everything.items() if isinstance(found, Task)}

    def tasks_on(self, manifest: Manifest) -> dict[str, Task]:
        """The tasks of a corpus that need not be stored yet. No built-in task is on a user's own corpus."""
        found: dict[str, Task | Suite] = {}
        if not is_own(manifest):
            found = {name: _built_in(name) for name in self._files if self._is_built_in(name)}
        found |= {name: task for name, task in self.tasks.items() if not self._is_built_in(name)}
        return {
            name: task
            for name, task in found.items()
            if isinstance(task, Task) and task.corpus == manifest.corpus
        }

    def has_own_corpus(self, task: Task) -> bool:
        """Whether a task's label files are the user's own tables, and not a built-in corpus's files."""
        if task.corpus in RESERVED or self._is_built_in(task.name):
            return False
        manifest = self.imported(task.corpus) if task.corpus in CORPORA else None
        return manifest is None or is_own(manifest)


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
    top = files("affectbench.tasks")
    folders = [top, *(top / name for name in _TASK_FOLDERS)]
    return dict(sorted(_by_name(file for folder in folders for file in folder.iterdir()).items()))


def read_task_file(name: str, file: Traversable) -> Task | Suite:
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
    return read_task_file(name, _built_in_files()[name])
