"""Listing stored entries, and reading one with its score or its predictions."""

import re
from dataclasses import dataclass, fields, replace
from datetime import datetime

import pandas as pd

from affectbench.access.viewers import WorkspaceLike, open_local
from affectbench.actions.entries.lookup import entry_scope
from affectbench.actions.entries.marks import marks_of
from affectbench.base.condition_keys import CLEAN, condition_name, own_sounds
from affectbench.base.display import displayed
from affectbench.base.errors import Refused, unknown
from affectbench.scoring.scores import Score, metrics_of
from affectbench.store.entries import ListedEntry, listed_entries
from affectbench.store.origin import Origin


@displayed("name", "score")
@dataclass(frozen=True)
class Entry:
    """A stored entry and its score."""

    name: str
    owner: str
    created: datetime
    origin: Origin
    seeds: tuple[int, ...]
    score: Score
    marks: tuple[str, ...]


def entry(
    task: str, name: str, *, split: str | None = None, condition: str = CLEAN, workspace: WorkspaceLike = None
) -> Entry:
    """A stored entry under one audio condition: its scores, how it was made, and the command that repeats it."""
    scope, key = entry_scope(workspace, task, split, condition)
    found = {metric: scope.standing(name, key, metric) for metric in metrics_of(scope.reference.task)}
    first = found[scope.metric(None)]
    score = scope.score({metric: s.measurement for metric, s in found.items()}, first.name, key)
    marks = marks_of([first], [scope.reference])
    origin = Origin(**first.origin)
    origin = origin.model_copy(update={"command": _command_for(origin, key)})
    if not scope.workspace.may_see_machine:
        origin = origin.for_visitors()
    return Entry(first.name, first.owner, first.created, origin, first.seeds, score, marks)


def _command_for(origin: Origin, condition: str) -> str:
    """An entry keeps the command of its latest run, which may have been for other conditions."""
    if condition in origin.submitted_conditions:
        return ""
    if not origin.command.startswith("affectbench run "):
        return origin.command
    command = re.sub(r" --conditions ('[^']*'|\S+)", "", origin.command)
    if condition != CLEAN:
        command += f" --conditions {condition_name(condition)}"
    if own_sounds(condition) or "noisy_copies" in origin.notes or "teacher" in origin.notes:
        return command
    return re.sub(r" --(noises|rooms) ('[^']*'|\S+)", "", command)


def entry_predictions(
    task: str,
    name: str,
    *,
    split: str | None = None,
    condition: str = CLEAN,
    probabilities: bool = False,
    workspace: WorkspaceLike = None,
) -> dict[int, pd.DataFrame]:
    """Each seed's predictions, in the task's submission format.

    With `probabilities`, a table has the ids and one column for each class, named after it.
    """
    scope, key = entry_scope(workspace, task, split, condition)
    if probabilities and not scope.reference.task.classes:
        raise Refused(f"{task} has no classes, so its entries have no probabilities")
    return scope.prediction_tables(scope.standing(name, key, scope.metric(None)), key, probabilities)


def seed_predictions(
    task: str,
    name: str,
    seed: str | None = None,
    *,
    split: str | None = None,
    condition: str = CLEAN,
    workspace: WorkspaceLike = None,
) -> pd.DataFrame:
    """One seed's predictions, by default the first's. The others are not read."""
    scope, key = entry_scope(workspace, task, split, condition)
    standing = scope.standing(name, key, scope.metric(None))
    seeds = {str(each): each for each in standing.seeds}
    if seed is not None and seed not in seeds:
        raise unknown("seed", seed, seeds)
    wanted = standing.seeds[0] if seed is None else seeds[seed]
    return scope.prediction_tables(replace(standing, seeds=(wanted,)), key)[wanted]


def list_entries(task: str | None = None, *, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """Return a row for each stored entry, oldest first. Withdrawn entries are included."""
    workspace = open_local(workspace, "list every entry")
    catalogue, tasks = workspace.catalogue, None
    if task is not None:
        tasks = [member.name for member in catalogue.members(catalogue.find(task))]
    entries, generated = [], workspace.synthetic_corpora()
    if workspace.has_database:
        with workspace.database.read() as transaction:
            entries = listed_entries(transaction, tasks)
    table = pd.DataFrame(map(vars, entries), columns=[field.name for field in fields(ListedEntry)])
    synthetic = [name for name, each in catalogue.tasks.items() if each.corpus in generated]
    return table.assign(synthetic=table["task"].isin(synthetic))
