"""How much of each entry's score survives noise and reverberation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.actions.boards.board_entry import BoardEntry
from affectbench.actions.boards.board_scope import BoardScope, board_scope_of
from affectbench.actions.entries.stored_conditions import stored_conditions
from affectbench.base.condition_keys import CLEAN
from affectbench.scoring.significance import estimate
from affectbench.scoring.verdicts import gives_verdicts, is_optimistic

_COLUMNS = ("entry", "condition", "score", "low", "high", "loss", "loss_low", "loss_high")


@dataclass(frozen=True, eq=False)
class Robustness:
    task: str
    split: str
    metric: str
    synthetic: bool
    conditions: list[str]
    table: pd.DataFrame
    """A row for each `entry` and `condition`: its `score` in the 95 % interval from `low` to `high`, and its
    `loss` from clean, from `loss_low` to `loss_high`. Only entries with a distorted condition are listed, the
    best on clean audio first."""
    optimistic: bool
    """Whether so many clips have no speaker id that the intervals are too narrow."""


def robustness(
    task: str, *, split: str | None = None, metric: str | None = None, workspace: WorkspaceLike = None
) -> Robustness:
    """Every entry's score under each condition. A loss is tested as `compare` tests two entries."""
    workspace = open_workspace(workspace)
    board_scope = board_scope_of(workspace, task, split, metric, CLEAN)
    reference, tasks = (
        board_scope.scopes[0].reference,
        [scope.reference.task.name for scope in board_scope.scopes],
    )
    keys = stored_conditions(workspace, tasks, reference.split)
    entries: dict[str, dict[str, BoardEntry]] = {}
    for key in keys:
        ranked, _ = board_scope_of(workspace, task, reference.split, metric, key).entries()
        for entry in sorted(ranked, key=lambda entry: -entry.score):
            entries.setdefault(entry.standings[0].label, {})[key] = entry
    rows = [
        (name, key, *_figures(entry, None if key == CLEAN else found.get(CLEAN), board_scope))
        for name, found in entries.items()
        if found.keys() != {CLEAN}
        for key, entry in found.items()
    ]
    table = pd.DataFrame(board_scope.scopes[0].shown(rows), columns=list(_COLUMNS))
    conditions = [key for key in keys if (table["condition"] == key).any()]
    return Robustness(
        board_scope.subject.name,
        reference.split,
        board_scope.metric,
        reference.synthetic,
        conditions,
        table,
        is_optimistic(reference),
    )


def _figures(entry: BoardEntry, clean: BoardEntry | None, board_scope: BoardScope) -> tuple[float, ...]:
    interval = loss_interval = [np.nan, np.nan]
    if gives_verdicts(board_scope.scopes[0].reference):
        baseline = entry if clean is None else clean
        alone, pair = estimate([baseline.tested, entry.tested], board_scope.group_sizes, board_scope.bounds)
        interval = alone.interval()[1].tolist()
        loss_interval = pair.interval()[0].tolist() if clean else loss_interval
    return entry.score, *interval, clean.score - entry.score if clean else np.nan, *loss_interval
