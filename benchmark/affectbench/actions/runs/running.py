"""Training a head on features, and storing or writing what it predicts."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace
from affectbench.actions.boards.ranking import Board, board
from affectbench.actions.entries.submitting import store_runs
from affectbench.actions.runs.naming import PlannedEntry
from affectbench.actions.runs.planning import Options, Planner
from affectbench.base.atomic_files import replacing
from affectbench.base.condition_keys import CLEAN, condition_name
from affectbench.base.display import Results, displayed
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.scoring.predictions import predictions_table
from affectbench.scoring.scores import Score
from affectbench.scoring.task import Suite
from affectbench.store.origin import Origin
from affectbench.store.training_data import TrainingData
from affectbench.tables.writing import csv_bytes
from affectbench.training.experiment import Experiment
from affectbench.training.runner import Runner
from affectbench.training.system import System

Runs = dict[str, dict[int, pd.DataFrame]]


@displayed("task", "split", "name")
@dataclass(frozen=True)
class SubmissionFiles:
    """What a run on a split without labels gives: one file for each seed, in the task's official format."""

    task: str
    split: str
    name: str
    condition: str
    files: tuple[Path, ...]


Result = Score | SubmissionFiles


def run(
    tasks: str | Sequence[str],
    features: str,
    head: str | None = None,
    *,
    seeds: int | None = None,
    name: str | None = None,
    teacher: str | None = None,
    teacher_head: str | None = None,
    noisy_copies: int = 0,
    split: str | None = None,
    conditions: str | Sequence[str] = CLEAN,
    noises: Path | str | None = None,
    rooms: Path | str | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    replace: bool = False,
    out: Path | str | None = None,
    workspace: WorkspaceLike = None,
) -> list[Result]:
    """Train `head` on `features` and store an entry for each task. Returns a result per task and condition.

    `features` and `head` are each a name and any settings, such as `"w2v2-base,layer=6"` and `"mlp,epochs=30"`.
    `head` and `seeds` default to the task's own. The other arguments are the options of `affectbench run`.
    A repeat of a stored run changes nothing.
    """
    typed = {
        "features": features,
        "head": head,
        "seeds": seeds,
        "name": name,
        "teacher": teacher,
        "teacher_head": teacher_head,
        "noisy_copies": noisy_copies if noisy_copies else None,
    }
    typed = {key: value for key, value in typed.items() if value is not None}
    if teacher_head and not teacher:
        raise Refused("--teacher-head needs --teacher, the teacher's features")
    system = System.of(typed, "the run")
    words = [word for key, value in typed.items() for word in (f"--{key.replace('_', '-')}", str(value))]
    planner = Planner(
        open_workspace(workspace),
        Options.of(split, conditions, noises, rooms, device, replace, out, scheduler),
    )
    entries = planner.entries([system], planner.tasks(tasks), name is not None)
    by_entry = run_entries(planner, entries, lambda system: words)
    return Results(result for results in by_entry.values() for result in results)


def boards_of_suites(
    names: Sequence[str], results: Sequence[Result], workspace: WorkspaceLike
) -> list[Board]:
    """Where a run stands: the board of each suite among `names` on which it has rivals."""
    workspace = open_workspace(workspace)
    clean = {r.task: r.split for r in results if isinstance(r, Score) and r.condition == CLEAN}
    boards = []
    for suite in map(workspace.catalogue.find, names):
        if isinstance(suite, Suite) and all(task in clean for task in suite.tasks):
            splits = {clean[task] for task in suite.tasks}
            boards.append(
                board(suite.name, split=splits.pop() if len(splits) == 1 else None, workspace=workspace)
            )
    return [each for each in boards if len(each.rows) > 1]


def run_entries(
    planner: Planner, entries: Sequence[PlannedEntry], words: Callable[[System], Sequence[str]]
) -> dict[PlannedEntry, list[Result]]:
    """Each entry's results. `words` gives the options that ask for a system, for the record."""
    workspace, options = planner.workspace, planner.options
    results: dict[PlannedEntry, list[Result]] = {}
    for entry in entries:
        if scores := planner.stored(entry):
            log.info('%s: "%s" is already stored', entry.experiment.task.name, entry.name)
            results[entry] = list(scores)
    waiting = [entry for entry in entries if entry not in results]
    experiments = [entry.experiment for entry in waiting]
    if experiments:
        planner.check_workers(experiments)
    for entry in waiting:
        if entry.name != entry.experiment.name:
            _explain_name(planner, entry)
    runner = Runner(planner.inputs, workspace.models)
    prepared = dict(zip(runner.prepare(experiments), waiting, strict=True))
    for experiment in runner.train(list(prepared)):
        entry = prepared[experiment]
        reference = experiment.reference
        runs = {
            key: {
                seed: predictions_table(reference, rows)
                for seed, rows in zip(experiment.seeds, outputs, strict=True)
            }
            for key, outputs in runner.outputs(experiment).items()
        }
        if reference.labels is None:
            results[entry] = list(_write(entry, runs, options.out or workspace.path / "predictions"))
        else:
            command = [
                "affectbench",
                "run",
                experiment.task.name,
                *words(experiment.system),
                *options.words(reference.split),
            ]
            origin = _origin(workspace, experiment, entry.identity, shlex.join(command))
            replace = options.replace or entry.supersedes
            results[entry] = list(store_runs(workspace, reference, entry.name, runs, origin, replace))
    return {entry: results[entry] for entry in entries}


def _explain_name(planner: Planner, entry: PlannedEntry) -> None:
    experiment = entry.experiment
    if planner.naming.taken(experiment, experiment.name, entry.identity):
        log.warning(
            '%s: "%s" was made another way, such as from other features or seeds. It is kept, and this run '
            'is "%s". With --replace, this run takes the name instead.',
            *(experiment.task.name, experiment.name, entry.name),
        )
    else:
        log.info('%s: this run is "%s", as on the other tasks', experiment.task.name, entry.name)


def _origin(workspace: WorkspaceView, experiment: Experiment, identity: str, command: str) -> Origin:
    system, parts = experiment.system, experiment.all_features
    notes: dict[str, Any] = {
        "layers": experiment.layers,
        "noisy_copies": system.noisy_copies,
        "copies_left_out": experiment.left_out,
    }
    if teacher := system.teaching_system():
        notes["teacher"] = f"{teacher.features_spec()}/{teacher.head_spec(experiment.task)}"
    # Where the scored split is not trained on, correcting its labels only scores the entry again.
    trained, scored = experiment.folds[0].train_pool.split.split, experiment.reference.split
    learned_from = [each.split for each in experiment.splits if each.split == trained or each.split != scored]
    today = TrainingData(workspace, experiment.task, experiment.manifest)
    fingerprints = today.fingerprints(learned_from) if experiment.head.trains else {}
    dependencies = experiment.dependencies()
    return Origin(
        command=command,
        features=system.features_spec(),
        head=system.head_spec(experiment.task),
        identity=identity,
        training_data=fingerprints,
        training_state=today.state(fingerprints),
        licence="; ".join(dict.fromkeys(part.licence for part in parts)),
        trained_on=tuple(dict.fromkeys(corpus for part in parts for corpus in part.trained_on)),
        selected_on_scored_split=experiment.selects_on_scored_split,
        deterministic=experiment.deterministic,
        versions=dict(dependencies.versions),
        revisions=dict(dependencies.revisions),
        sources=dict(dependencies.sources),
        notes={key: value for key, value in notes.items() if value},
    )


def _write(entry: PlannedEntry, runs: Runs, out: Path) -> list[SubmissionFiles]:
    """The folder's name holds the run's identity, so no run overwrites the files of another."""
    task, split = entry.experiment.task.name, entry.experiment.reference.split
    # A challenge's own scorer may refuse further columns, such as the probabilities.
    official = [entry.experiment.task.id_column, *entry.experiment.task.targets]
    written = []
    for key, tables in runs.items():
        words = [task, split, entry.name[-60:]]
        if key != CLEAN:
            words.append(key)
        words.append(entry.identity[:8])
        folder = out / "_".join(re.sub(r"\W+", "-", word).strip("-") for word in words)
        files = tuple(folder / f"seed-{seed}.csv" for seed in tables)
        for path, table in zip(files, tables.values(), strict=True):
            with replacing(path) as file:
                file.write(csv_bytes(table[official]))
        written.append(SubmissionFiles(task, split, entry.name, condition_name(key), files))
    return written
