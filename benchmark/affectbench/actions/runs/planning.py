"""Before a run: checking everything that it needs, and finding what is stored already."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from affectbench.access.viewers import WorkspaceView, require_local
from affectbench.actions.data.missing_corpora import require_corpora
from affectbench.actions.runs.naming import Naming, PlannedEntry
from affectbench.actions.runs.preflight import check_workers
from affectbench.actions.runs.stored_results import entry_origin, stored_result
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.base.names import valid_name
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.features.distortion.conditions import Condition, conditions, training_conditions
from affectbench.features.plugins.modules import reading_plugins_once
from affectbench.parallel.workers import Workers
from affectbench.scoring.cross_corpus import training_tasks
from affectbench.scoring.reference import splits_of
from affectbench.scoring.scores import Score
from affectbench.scoring.task import Task
from affectbench.store.workspace import NotImported
from affectbench.training.duplicates import without_duplicates
from affectbench.training.experiment import Experiment, plan_experiment
from affectbench.training.identities import experiment_identity
from affectbench.training.inputs import Inputs
from affectbench.training.system import System


@dataclass(frozen=True)
class Options:
    """What a run is asked for, besides its tasks and systems."""

    split: str | None = None
    conditions: str = CLEAN
    """`all`, or names between commas. `clean` is always run."""
    noises: Path | None = None
    rooms: Path | None = None
    device: str = "auto"
    replace: bool = False
    out: Path | None = None
    """Where the submission files of a split without labels go."""
    scheduler: str | None = None

    @classmethod
    def of(
        cls,
        split: str | None,
        conditions: str | Sequence[str],
        noises: Path | str | None,
        rooms: Path | str | None,
        device: str = "auto",
        replace: bool = False,
        out: Path | str | None = None,
        scheduler: str | None = None,
    ) -> "Options":
        """From the looser types that a Python call takes."""
        folders = [None if path is None else Path(path).expanduser() for path in (noises, rooms, out)]
        names = conditions if isinstance(conditions, str) else ",".join(conditions)
        return cls(split, names or CLEAN, folders[0], folders[1], device, replace, folders[2], scheduler)

    def words(self, scored: str) -> list[str]:
        """The options that shape a result on the split `scored`, as they are typed."""
        split = self.split if scored != WHOLE_CORPUS else None
        named = self.conditions if self.conditions != CLEAN else None
        given = {"--split": split, "--conditions": named, "--noises": self.noises, "--rooms": self.rooms}
        return [word for option, value in given.items() if value for word in (option, str(value))]


@dataclass(frozen=True)
class Step:
    """One line of a plan."""

    task: str
    name: str
    split: str | None = None
    folds: int | None = None
    seeds: int | None = None
    status: str = "to run"
    """`to run`, `stored`, or what stands in the way."""


@dataclass
class Planner:
    workspace: WorkspaceView
    options: Options
    _noisy_copies: dict[int, tuple[Condition, ...]] = field(default_factory=dict)
    """By their number. Finding them reads every file of the user's noises and rooms."""

    def __post_init__(self) -> None:
        require_local(self.workspace, "run an experiment")
        options = self.options
        self.workers = Workers(options.device, options.scheduler)
        self.inputs = Inputs(self.workspace.manifest, self.workspace.cache, self.workers)
        self.naming = Naming(self.workspace, options.replace)
        self._conditions = conditions(f"{CLEAN},{options.conditions}", options.noises, options.rooms)

    def tasks(self, names: str | Sequence[str]) -> list[Task]:
        """Each task once. A suite stands for its tasks."""
        if not names:
            raise Refused('name a task to run. "affectbench tasks" lists them.')
        catalogue, names = self.workspace.catalogue, [names] if isinstance(names, str) else names
        members = (task for name in names for task in catalogue.members(catalogue.find(name)))
        return list({task.name: task for task in members}.values())

    def entries(
        self, systems: Sequence[System], tasks: Sequence[Task], exact_names: bool
    ) -> list[PlannedEntry]:
        return self._named(self.experiments(systems, tasks), exact_names)

    @reading_plugins_once()
    def experiments(self, systems: Sequence[System], tasks: Sequence[Task]) -> list[Experiment]:
        """Every system on every task, or one refusal that lists all that is missing."""
        return self._checked(systems, {task: self._split(task, tasks) for task in tasks})

    def check_workers(self, experiments: Sequence[Experiment]) -> None:
        """Refuse unless every worker of a cluster can do these."""
        check_workers(
            self.workers,
            self.workspace,
            self.corpora(experiments),
            (part for e in experiments for part in e.all_features),
            (condition for e in experiments for condition in (*e.conditions, *e.noisy_copies)),
            ((e.system.head_spec(e.task), e.head) for e in experiments),
        )

    def _named(self, experiments: Sequence[Experiment], exact_names: bool) -> list[PlannedEntry]:
        identities = {e: experiment_identity(e, self.inputs) for e in experiments}
        return self.naming.entries(identities, exact_names)

    def corpora(self, experiments: Sequence[Experiment]) -> list[pd.DataFrame]:
        """The clips of each corpus that these experiments read."""
        tasks = {task.corpus: task for experiment in experiments for task in experiment.tasks_read}
        return [self.inputs.manifest(task).clips for task in tasks.values()]

    def _split(self, task: Task, tasks: Sequence[Task]) -> str | None:
        """Beside tasks that have splits to choose from, one that scores its whole corpus ignores `--split`."""
        if self.options.split is None:
            return None
        imported = self.workspace.corpora()
        divided = [
            each
            for each in tasks
            if each.corpus in imported and splits_of(each, self.inputs.manifest(each)) != (WHOLE_CORPUS,)
        ]
        return None if divided and task not in divided else self.options.split

    def _checked(self, systems: Sequence[System], tasks: Mapping[Task, str | None]) -> list[Experiment]:
        """`tasks` gives each one's split."""
        faults = _Faults()
        experiments = []
        with faults.noted():  # On its own, since a missing extra would hide a missing corpus.
            others = [other for task in tasks for other in training_tasks(task, self.workspace.catalogue)]
            require_corpora(self.workspace, "the run", [task.corpus for task in (*tasks, *others)])
        for system, task in itertools.product(systems, tasks):
            with faults.noted(), suppress(NotImported):
                experiments.append(self._experiment(system, task, tasks[task]))
        faults.refuse()  # Models are fetched only once nothing else is missing.
        for features in {str(f.spec): f for e in experiments for f in e.all_features}.values():
            with faults.noted():
                features.prepare()
        faults.refuse()
        experiments = [replace(e, head=e.head.for_features(e.task, e.features)) for e in experiments]
        # A plugin's identity is measured on the workers, so an unfit one is named before it gets that work.
        if plugins := [part for e in experiments for part in e.all_features if part.is_measured]:
            check_workers(self.workers, self.workspace, self.corpora(experiments), plugins, [])
        for experiment in experiments:
            for features, split in itertools.product(experiment.features, experiment.splits):
                with faults.noted():
                    self.inputs.identity(features, split)
        faults.refuse()
        return [self._without_duplicates(each) for each in experiments]

    @reading_plugins_once()
    def steps(self, systems: Sequence[System], tasks: Sequence[Task]) -> list[Step]:
        """The plan. It fetches no model for an entry that was never made."""
        return [
            self._step(system, task, self._split(task, tasks))
            for system, task in itertools.product(systems, tasks)
        ]

    def _step(self, system: System, task: Task, split: str | None) -> Step:
        try:
            experiment = self._experiment(system, task, split)
            reference, name, status = experiment.reference, experiment.name, "to run"
            if entry_origin(self.workspace, reference, name) is not None:
                (entry,) = self._named(self._checked([system], {task: split}), exact_names=False)
                name, status = entry.name, "stored" if self.stored(entry) else status
            return Step(
                task.name, name, reference.split, len(experiment.folds), len(experiment.seeds), status
            )
        except Refused as refusal:
            return Step(task.name, system.entry_name(task), status=refusal.message)

    def stored(self, entry: PlannedEntry) -> list[Score] | None:
        experiment = entry.experiment
        if experiment.reference.labels is None or entry.supersedes or self._declares_corpora(entry):
            return None
        keys = [condition.key for condition in experiment.conditions]
        return stored_result(self.workspace, experiment.reference, entry.name, entry.identity, keys)

    def _declares_corpora(self, entry: PlannedEntry) -> bool:
        """Whether a new spec names corpora that the stored entry lacks. They shape no result, but may mark it."""
        experiment = entry.experiment
        origin = entry_origin(self.workspace, experiment.reference, entry.name)
        if origin is None or origin.features == experiment.system.features_spec():
            return False
        return any(set(part.trained_on) - set(origin.trained_on) for part in experiment.all_features)

    def _without_duplicates(self, planned: Experiment) -> Experiment:
        experiment = without_duplicates(planned, self.inputs)
        if experiment is not planned:
            self.naming.with_duplicates[experiment] = experiment_identity(planned, self.inputs)
        return experiment

    def _experiment(self, system: System, task: Task, split: str | None) -> Experiment:
        valid_name(system.entry_name(task))
        options, number = self.options, system.noisy_copies
        if number not in self._noisy_copies:
            self._noisy_copies[number] = training_conditions(number, options.noises, options.rooms)
        train_on = training_tasks(task, self.workspace.catalogue)
        return plan_experiment(
            system, task, self.inputs.manifest, split, self._conditions, self._noisy_copies[number], train_on
        )


class _Faults(dict[str, Refused]):
    """Refusals, each kept once."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self[str(refusal)] = refusal

    def refuse(self) -> None:
        if len(self) == 1:
            raise next(iter(self.values()))
        if self:
            lines = (line for fault in self.values() for line in (fault.message, *fault.problems))
            raise Refused("the run cannot start", lines)
