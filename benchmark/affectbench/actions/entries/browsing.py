"""Listing, inspecting and withdrawing stored entries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from affectbench.access.audit import record
from affectbench.access.scope import Scope, scope_of
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local, open_workspace
from affectbench.actions.boards.competitors import Contestant
from affectbench.actions.boards.ranking import marks_of
from affectbench.actions.entries.displacing import take_name, where_kept
from affectbench.actions.entries.stored_conditions import condition_key
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused, unknown
from affectbench.base.names import entry_label, valid_name
from affectbench.corpora.manifest import split_name
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import Score, metrics_of, summarise
from affectbench.store.entries import counted_standing, find_entry
from affectbench.store.models import CorpusRow, EntryRow, RunRow
from affectbench.store.origin import Origin
from affectbench.store.runs import read_runs, run_digests
from affectbench.store.standings import standings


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
    scope, key = entry_scope(workspace, task, split, condition)
    found = {metric: scope.standing(name, key, metric) for metric in metrics_of(scope.reference.task)}
    first = found[scope.metric(None)]
    score = scope.score({metric: s.measurement for metric, s in found.items()}, first.name, key)
    marks = marks_of(Contestant([first], scope), scope.manifest.corpus, scope.reference.synthetic)
    return Entry(first.name, first.owner, first.created, Origin(**first.origin), first.seeds, score, marks)


def entry_predictions(
    task: str, name: str, *, split: str | None = None, condition: str = CLEAN, workspace: WorkspaceLike = None
) -> dict[int, pd.DataFrame]:
    """Each seed's predictions, in the task's submission format."""
    scope, key = entry_scope(workspace, task, split, condition)
    return scope.prediction_tables(scope.standing(name, key, scope.metric(None)), key)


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


def entry_scope(where: WorkspaceLike, task: str, split: str | None, condition: str) -> tuple[Scope, str]:
    """Where to look for an entry, and the key of its condition."""
    workspace = open_workspace(where)
    scope = scope_of(workspace, workspace.catalogue.task(task), split)
    reference = scope.reference
    return scope, condition_key(workspace, [reference.task.name], reference.split, condition, read=True)


def list_entries(task: str | None = None, *, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """Every stored entry, withdrawn ones too, oldest first."""
    workspace = open_local(workspace, "list every entry")
    columns = [
        EntryRow.task,
        EntryRow.split,
        EntryRow.owner,
        EntryRow.name,
        EntryRow.created,
        EntryRow.withdrawn,
    ]
    counts = [func.count(RunRow.seed.distinct()), func.count(RunRow.condition.distinct())]
    query = select(*columns, *counts).join(RunRow).group_by(EntryRow.id).order_by(EntryRow.id)
    if task is not None:
        members = workspace.catalogue.members(workspace.catalogue.find(task))
        query = query.where(EntryRow.task.in_([member.name for member in members]))
    rows: Sequence[object] = []
    generated: Sequence[str] = []
    if workspace.has_database:
        with workspace.database.read() as session:
            rows = session.execute(query).all()
            generated = session.scalars(select(CorpusRow.name).where(CorpusRow.synthetic)).all()
    table = pd.DataFrame(rows, columns=[*(column.key for column in columns), "runs", "conditions"])
    tasks = [name for name, task in workspace.catalogue.tasks.items() if task.corpus in generated]
    return table.assign(synthetic=table["task"].isin(tasks))


def withdraw(task: str, name: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> None:
    """Take an entry off its boards. Its predictions are kept, and `restore` brings it back."""
    workspace = open_local(workspace, "withdraw an entry")
    found = stored_entry(workspace, task, name, split)
    with workspace.database.write() as session:
        row = session.get_one(EntryRow, found.id)
        row.withdrawn = True
        _record(session, workspace, "withdrawn", row)


def restore(
    task: str,
    name: str,
    *,
    as_name: str | None = None,
    split: str | None = None,
    workspace: WorkspaceLike = None,
) -> str:
    """Undo a withdrawal, the local user's or a team's, and return a message that says what happened.

    With `as_name` the entry comes back under that name, and what it replaces there is kept as a withdrawn
    entry. That undoes a replacement.
    """
    workspace = open_local(workspace, "restore an entry")
    found = stored_entry(workspace, task, name, split, withdrawn=True)
    with workspace.database.write() as session:
        row = session.get_one(EntryRow, found.id)
        row.withdrawn = False
        _record(session, workspace, "restored", row)
        if as_name is None:
            return f'Restored "{name}".'
        as_name = valid_name(as_name)
        message = f'Restored "{name}" as "{as_name}".'
        if kept := take_name(session, row, as_name):
            message += f" {where_kept(kept, as_name)}"
    return message


def _record(session: Session, workspace: WorkspaceView, action: str, row: EntryRow) -> None:
    record(session, workspace, action, f"{row.task}, split {row.split}: {entry_label(row.owner, row.name)}")


def stored_entry(
    workspace: WorkspaceView, task: str, name: str, split: str | None, withdrawn: bool = False
) -> EntryRow:
    """One entry by its name or as `team/name`, whether or not it can still be scored."""
    task = workspace.catalogue.task(task).name
    with workspace.database.read() as session:
        rows = session.scalars(select(EntryRow).filter_by(task=task, withdrawn=withdrawn)).all()
    rows = [row for row in rows if split is None or row.split == split_name(split)]
    labels = [entry_label(row.owner, row.name) for row in rows]
    found = [row for row, label in zip(rows, labels, strict=True) if label == name]
    found = found or [row for row in rows if row.name == name]
    if not found:
        raise unknown("withdrawn " * withdrawn + f"{task} entry", name, labels)
    if len(found) > 1:
        places = [
            f"{label} (--split {row.split})" for row, label in zip(rows, labels, strict=True) if row in found
        ]
        raise Refused(f'several entries are named "{name}": {", ".join(places)}')
    return found[0]


def entry_origin(workspace: WorkspaceView, reference: Reference, name: str) -> Origin | None:
    """How the local user's entry of this name was made, or None if the name is free."""
    with workspace.database.read() as session:
        row = find_entry(session, reference.task.name, reference.split, name)
    return Origin(**row.origin) if row else None


def leaves_range(
    workspace: WorkspaceView, reference: Reference, name: str, conditions: Sequence[str]
) -> bool:
    """Whether the local user's entry predicts a value outside the task's range under one of these conditions."""
    task = reference.task
    if task.range is None:
        return False
    with workspace.database.read() as session:
        if (row := find_entry(session, task.name, reference.split, name)) is None:
            return False
        stored = [key for key in run_digests(session, row.id) if key in conditions]
    # A head keeps within the range in single precision.
    low, high = np.array(task.range) + np.array([-1e-6, 1e-6]) * np.abs(task.range).max()
    for key in stored:
        for _, table in read_runs(workspace.database, task, row.id, key):
            values = table.iloc[:, 1:].to_numpy()
            if values.min() < low or values.max() > high:
                return True
    return False


def stored_result(
    workspace: WorkspaceView, reference: Reference, name: str, identity: str, conditions: Sequence[str]
) -> list[Score] | None:
    """The scores of a run that has been done before, under every one of these conditions."""
    mine, scores = (EntryRow.owner == "", EntryRow.name == name), []
    for key in conditions:
        measured = {}
        for metric in metrics_of(reference.task):
            found = standings(workspace.database, reference, key, metric, *mine)
            if not found or found[0].problem or found[0].origin.get("identity") != identity:
                return None
            measured[metric] = counted_standing(workspace.database, found[0], key).measurement
        scores.append(summarise(reference, measured, name, key))
    return scores
