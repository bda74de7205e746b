"""What the workspace holds of an earlier run under the same name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from affectbench.access.viewers import WorkspaceView
from affectbench.scoring.reference import Reference
from affectbench.scoring.scores import Score, metrics_of, summarise
from affectbench.scoring.task import Task
from affectbench.store.entries import find_entry, with_name
from affectbench.store.origin import Origin
from affectbench.store.parquet import Damaged
from affectbench.store.runs import read_runs, run_digests
from affectbench.store.standings import Selection, standings


def entry_origin(workspace: WorkspaceView, reference: Reference, name: str) -> Origin | None:
    """How the local user's entry of this name was made, or None if the name is free."""
    with workspace.database.read() as transaction:
        entry = find_entry(transaction, reference.task.name, reference.split, name)
    return entry.origin if entry else None


def needs_repeating(
    workspace: WorkspaceView, reference: Reference, name: str, conditions: Sequence[str]
) -> bool:
    """Whether a run of the local user's entry, under one of these conditions, is damaged or leaves the task's range.

    Version 0.1.0 gave the same identity to a head that did not keep within the range.
    """
    task = reference.task
    with workspace.database.read() as transaction:
        if (entry := find_entry(transaction, task.name, reference.split, name)) is None:
            return False
        stored = [key for key in run_digests(transaction, entry.id) if key in conditions]
    try:
        return any(
            _leaves_range(task, table)
            for key in stored
            for _, table in read_runs(workspace.database, task, entry.id, key, probabilities=True)
        )
    except Damaged:
        return True


def _leaves_range(task: Task, table: pd.DataFrame) -> bool:
    if task.range is None:
        return False
    # A head keeps within the range in single precision.
    low, high = np.array(task.range) + np.array([-1e-6, 1e-6]) * np.abs(task.range).max()
    values = table.iloc[:, 1:].to_numpy()
    return bool(values.min() < low or values.max() > high)


def stored_result(
    workspace: WorkspaceView, reference: Reference, name: str, identity: str, conditions: Sequence[str]
) -> list[Score] | None:
    """The scores of a run that has been done before, under every one of these conditions."""
    mine, scores = Selection(owner="", name=name), []
    for key in conditions:
        measured = {}
        for metric in metrics_of(reference.task):
            found = with_name(standings(workspace.database, reference, key, metric, mine), name)
            if not found or found[0].problem or found[0].origin.get("identity") != identity:
                return None
            measured[metric] = found[0].measurement
        scores.append(summarise(reference, measured, name, key))
    return scores
