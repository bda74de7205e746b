"""Training a head on features, and storing or writing what it predicts."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.actions.entries.submitting import store_runs
from affectbench.actions.runs.planning import Job, Options, Planner
from affectbench.actions.runs.preflight import check_workers
from affectbench.base.atomic_files import replacing
from affectbench.base.condition_keys import CLEAN, condition_name
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.scoring.predictions import predictions_table
from affectbench.scoring.scores import Score
from affectbench.store.origin import Origin
from affectbench.store.training_data import training_data, training_state
from affectbench.training.experiment import Experiment
from affectbench.training.runner import Work, prepare, train
from affectbench.training.system import System

Runs = dict[str, dict[int, pd.DataFrame]]


@dataclass(frozen=True)
class SubmissionFiles:
    """What a run on a split without labels gives: one file for each seed, in the task's official format."""

    task: str
    split: str
    name: str
    condition: str
    files: tuple[Path, ...]

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "files": list(map(str, self.files))}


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

    `head` and `seeds` default to the task's own. A repeat of a stored run changes nothing.
    """
    typed = {
        "features": features,
        "head": head,
        "seeds": seeds,
        "name": name,
        "teacher": teacher,
        "teacher_head": teacher_head,
        "noisy_copies": noisy_copies or None,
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
    jobs = planner.jobs([system], planner.tasks(tasks), name is not None)
    return [
        result for results in run_jobs(planner, jobs, lambda system: words).values() for result in results
    ]


def run_jobs(
    planner: Planner, jobs: Sequence[Job], words: Callable[[System], Sequence[str]]
) -> dict[Job, list[Result]]:
    """Each job's results. `words` gives the options that ask for a system, for the record."""
    workspace, options = planner.workspace, planner.options
    results: dict[Job, list[Result]] = {}
    works: dict[Work, Job] = {}
    stored = {job: planner.stored(job) for job in jobs}
    if waiting := [job.experiment for job in jobs if not stored[job]]:
        _check_workers(planner, waiting)
    for job in jobs:
        experiment = job.experiment
        if scores := stored[job]:
            log.info('%s: "%s" is already stored', experiment.task.name, job.name)
            results[job] = list(scores)
            continue
        if job.name != experiment.name:
            _explain_name(planner, job)
        works[prepare(experiment, planner.inputs(experiment.task), workspace.models)] = job
    for work in train(list(works), planner.workers):
        job, experiment = works[work], work.experiment
        reference = experiment.reference
        runs = {
            key: {
                seed: predictions_table(reference, rows)
                for seed, rows in zip(experiment.seeds, outputs, strict=True)
            }
            for key, outputs in work.outputs().items()
        }
        if reference.labels is None:
            results[job] = list(_write(job, runs, options.out or workspace.path / "predictions"))
        else:
            command = [
                "affectbench",
                "run",
                experiment.task.name,
                *words(experiment.system),
                *options.words(),
            ]
            origin = _origin(job, work, shlex.join(command))
            replace = options.replace or job.supersedes
            results[job] = list(store_runs(workspace, reference, job.name, runs, origin, replace))
    return {job: results[job] for job in jobs}


def _explain_name(planner: Planner, job: Job) -> None:
    experiment = job.experiment
    if planner.taken(experiment, experiment.name, job.identity):
        log.warning(
            '%s: "%s" was made another way, such as from other features or seeds. It is kept, and this run '
            'is "%s". With --replace, this run takes the name instead.',
            *(experiment.task.name, experiment.name, job.name),
        )
    else:
        log.info('%s: this run is "%s", as on the other tasks of its corpus', experiment.task.name, job.name)


def _check_workers(planner: Planner, experiments: Sequence[Experiment]) -> None:
    check_workers(
        planner.workers,
        planner.workspace,
        {e.task.corpus: e.manifest.clips for e in experiments}.values(),
        (part for e in experiments for part in e.learner.all_features()),
        (condition for e in experiments for condition in (*e.conditions, *e.copies)),
        (e.system.head_spec(e.task) for e in experiments),
    )


def _origin(job: Job, work: Work, command: str) -> Origin:
    experiment = job.experiment
    system, parts = experiment.system, experiment.learner.all_features()
    teacher = system.teaching_system()
    notes: dict[str, Any] = {
        "layers": work.layers,
        "noisy_copies": system.noisy_copies,
        "copies_left_out": experiment.left_out,
        "teacher": teacher and f"{teacher.features_spec()}/{teacher.head_spec(experiment.task)}",
    }
    # Where the scored split is not trained on, correcting its labels only scores the entry again.
    trained, scored = experiment.fits[0].train.split.split, experiment.reference.split
    learned_from = [each.split for each in experiment.splits if each.split == trained or each.split != scored]
    fingerprints = training_data(experiment.task, experiment.manifest, learned_from)
    return Origin(
        command=command,
        features=system.features_spec(),
        head=system.head_spec(experiment.task),
        identity=job.identity,
        training_data=fingerprints,
        training_state=training_state(experiment.task, experiment.manifest, fingerprints),
        licence="; ".join(dict.fromkeys(part.licence for part in parts)),
        trained_on=tuple(dict.fromkeys(corpus for part in parts for corpus in part.trained_on)),
        selected_on_scored_split=experiment.selects_on_scored_split,
        notes={key: value for key, value in notes.items() if value},
    )


def _write(job: Job, runs: Runs, out: Path) -> list[SubmissionFiles]:
    """The folder's name holds the run's identity, so no run overwrites the files of another."""
    task, split = job.experiment.task.name, job.experiment.reference.split
    written = []
    for key, tables in runs.items():
        words = [task, split, job.name[-60:], *[key] * (key != CLEAN), job.identity[:8]]
        folder = out / "_".join(re.sub(r"\W+", "-", word).strip("-") for word in words)
        files = tuple(folder / f"seed-{seed}.csv" for seed in tables)
        for path, table in zip(files, tables.values(), strict=True):
            with replacing(path) as file:
                table.to_csv(file, index=False)
        written.append(SubmissionFiles(task, split, job.name, condition_name(key), files))
    return written
