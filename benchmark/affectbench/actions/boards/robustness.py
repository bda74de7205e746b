"""How much of each entry's score survives noise and reverberation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import field_serializer

from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.actions.boards.board_entry import BoardEntry
from affectbench.actions.boards.board_scope import BoardScope, board_scope_of
from affectbench.actions.entries.stored_conditions import stored_conditions
from affectbench.base.condition_keys import CLEAN
from affectbench.base.display import displayed
from affectbench.base.json_values import Opaque, with_none
from affectbench.scoring.significance import estimate

_COLUMNS = ("entry", "condition", "score", "low", "high", "loss", "loss_low", "loss_high")


@displayed("task", "metric", "conditions")
@dataclass(frozen=True, eq=False)
class Robustness:
    """The scores of entries under noise and reverberation, and what each loses from clean audio."""

    task: str
    split: str
    metric: str
    synthetic: bool
    conditions: list[str]
    table: Opaque[pd.DataFrame]
    """A row for each `entry` and `condition`: its `score` in the 95 % interval from `low` to `high`, and its
    `loss` from clean, from `loss_low` to `loss_high`. Only entries with a distorted condition are listed, the
    best on clean audio first."""
    optimistic: bool
    """Whether so many clips have no speaker id that the intervals are too narrow."""
    lower_is_better: bool = False
    """Either way, a positive `loss` means that the score got worse."""
    shares_speakers: bool = False
    clean_only: tuple[str, ...] = ()
    """The entries that `table` leaves out, because they have no score under a distorted condition."""
    mean_of: tuple[str, ...] = ()
    """For a suite, whose `metric` is "mean": the metrics of its tasks."""

    @field_serializer("table")
    def _as_rows(self, table: pd.DataFrame) -> Any:
        return with_none(table).to_dict("records")


def robustness(
    task: str, *, split: str | None = None, metric: str | None = None, workspace: WorkspaceLike = None
) -> Robustness:
    """Return every entry's score under each audio condition.

    The loss from clean audio is tested in the same way as `compare` tests two entries.
    """
    workspace = open_workspace(workspace)
    board_scope = board_scope_of(workspace, task, split, metric, CLEAN)
    sample = board_scope.sample
    tasks = [reference.task.name for reference in sample.references]
    keys = stored_conditions(workspace, tasks, sample.references[0].split)
    entries: dict[str, dict[str, BoardEntry]] = {}
    for key in keys:
        ranked, _ = board_scope_of(workspace, task, board_scope.split, metric, key).entries()
        for entry in sorted(ranked, key=lambda entry: entry.score, reverse=not board_scope.lower_is_better):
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
        board_scope.split,
        board_scope.metric,
        sample.synthetic,
        conditions,
        table,
        sample.optimistic,
        board_scope.lower_is_better,
        sample.shares_speakers,
        tuple(name for name, found in entries.items() if found.keys() == {CLEAN}),
        tuple(dict.fromkeys(board_scope.metrics)) if board_scope.metric == "mean" else (),
    )


def _figures(entry: BoardEntry, clean: BoardEntry | None, board_scope: BoardScope) -> tuple[float, ...]:
    # The loss is the first less the second.
    pair = [entry, clean or entry] if board_scope.lower_is_better else [clean or entry, entry]
    interval = loss_interval = [np.nan, np.nan]
    if board_scope.sample.gives_verdicts:
        tested = [side.tested for side in pair]
        alone, loss = estimate(tested, board_scope.sample.group_sizes, board_scope.bounds)
        interval = alone.interval()[pair.index(entry)].tolist()
        loss_interval = loss.interval()[0].tolist() if clean else loss_interval
    return entry.score, *interval, pair[0].score - pair[1].score if clean else np.nan, *loss_interval
