"""Listing, inspecting and withdrawing stored entries."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd
from sqlalchemy import func, select

from affectbench.competition.access import open_local
from affectbench.competition.boards import marks_of
from affectbench.competition.conditions import condition_key
from affectbench.competition.contest import Contestant
from affectbench.competition.hosting.audit import record
from affectbench.competition.origin import Origin
from affectbench.competition.scope import scope_of
from affectbench.competition.submitting import find_entry
from affectbench.condition_keys import CLEAN
from affectbench.corpora.columns import split_name
from affectbench.entry_labels import entry_label
from affectbench.errors import Refused, unknown
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import Score, metrics_of, summarise
from affectbench.store.models import EntryRow, RunRow
from affectbench.store.standings import standings
from affectbench.store.workspace import Workspace, WorkspaceLike, open_workspace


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
    workspace = open_workspace(workspace)
    scope = scope_of(workspace, workspace.catalogue.task(task), split)
    reference = scope.reference
    key = condition_key(workspace, [reference.task.name], reference.split, condition, read=True)
    found = {metric: scope.standing(name, key, metric) for metric in metrics_of(reference.task)}
    first = found[scope.metric(None)]
    score = scope.score({metric: s.measurement for metric, s in found.items()}, first.name, key)
    marks = marks_of(Contestant([first], scope), scope.manifest.corpus, reference.synthetic)
    return Entry(first.name, first.owner, first.created, Origin(**first.origin), first.seeds, score, marks)


def entry_predictions(
    task: str, name: str, *, split: str | None = None, condition: str = CLEAN, workspace: WorkspaceLike = None
) -> dict[int, pd.DataFrame]:
    """Each seed's predictions, in the task's submission format."""
    workspace = open_workspace(workspace)
    scope = scope_of(workspace, workspace.catalogue.task(task), split)
    reference = scope.reference
    key = condition_key(workspace, [reference.task.name], reference.split, condition, read=True)
    return scope.prediction_tables(scope.standing(name, key, scope.metric(None)), key)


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
    if workspace.has_database:
        with workspace.database.read() as session:
            rows = session.execute(query).all()
    table = pd.DataFrame(rows, columns=[*(column.key for column in columns), "runs", "conditions"])
    generated = [corpus for corpus in workspace.corpora() if workspace.manifest(corpus).synthetic]
    tasks = [name for name, task in workspace.catalogue.tasks.items() if task.corpus in generated]
    return table.assign(synthetic=table["task"].isin(tasks))


def withdraw(task: str, name: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> None:
    """Take an entry off its boards. Its predictions are kept, and submitting them again brings it back."""
    workspace = open_local(workspace, "withdraw an entry")
    with workspace.database.write() as session:
        row = session.get_one(EntryRow, stored_entry(workspace, task, name, split).id)
        row.withdrawn = True
        record(session, workspace, "withdrawn", f"{row.task}, split {row.split}: {name}")


def stored_entry(workspace: Workspace, task: str, name: str, split: str | None) -> EntryRow:
    """One entry by its name or as `team/name`, whether or not it can still be scored."""
    task = workspace.catalogue.task(task).name
    with workspace.database.read() as session:
        rows = session.scalars(select(EntryRow).where(EntryRow.task == task, ~EntryRow.withdrawn)).all()
    rows = [row for row in rows if split is None or row.split == split_name(split)]
    labels = [entry_label(row.owner, row.name) for row in rows]
    found = [row for row, label in zip(rows, labels, strict=True) if label == name]
    found = found or [row for row in rows if row.name == name]
    if not found:
        raise unknown(f"{task} entry", name, labels)
    if len(found) > 1:
        places = [
            f"{label} (--split {row.split})" for row, label in zip(rows, labels, strict=True) if row in found
        ]
        raise Refused(f'several entries are named "{name}": {", ".join(places)}')
    return found[0]


def entry_origin(workspace: Workspace, reference: Reference, name: str) -> Origin | None:
    """How the local user's entry of this name was made, or None if the name is free."""
    with workspace.database.read() as session:
        row = find_entry(session, reference, name)
    return Origin(**row.origin) if row else None


def stored_result(
    workspace: Workspace, reference: Reference, name: str, identity: str, conditions: Sequence[str]
) -> list[Score] | None:
    """The scores of a run that has been done before, under every one of these conditions."""
    mine, scores = (EntryRow.owner == "", EntryRow.name == name), []
    for key in conditions:
        measured = {}
        for metric in metrics_of(reference.task):
            found = standings(workspace.database, reference, key, metric, *mine)
            if not found or found[0].problem or found[0].origin.get("identity") != identity:
                return None
            measured[metric] = found[0].measurement
        scores.append(summarise(reference, measured, name, key))
    return scores
