"""A paper's main table: systems by tasks, each tested against one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from affectbench.access.scope import Scope
from affectbench.access.viewers import WorkspaceLike, open_local
from affectbench.access.visibility import WHOLE
from affectbench.actions.boards.board_entry import BoardEntry
from affectbench.actions.boards.board_scope import BoardScope, board_scope_of
from affectbench.actions.boards.ranking import BoardTask, board_task
from affectbench.actions.entries.marks import marks_of
from affectbench.base.condition_keys import CLEAN
from affectbench.base.display import displayed
from affectbench.base.errors import Refused, unknown
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.sample import Sample
from affectbench.scoring.scores import available_metrics
from affectbench.scoring.significance import LEVEL, against_first, ranks
from affectbench.scoring.verdicts import bounds_of
from affectbench.store.standings import Standing


@dataclass(frozen=True)
class TableCell:
    score: float
    """The mean over runs, as the board has it: UAR is between 0 and 1."""
    runs: int
    best: bool
    p: float | None
    """Of the difference from the entry `against`, Holm-adjusted within the column."""
    significant: bool


@dataclass(frozen=True)
class TableColumn:
    task: str | None
    """None for the mean over all tasks."""
    metric: str
    """It is "mean" where the tasks of a suite rank on different metrics."""
    lower_is_better: bool
    cells: dict[str, TableCell]
    """By entry. One that has no score here is absent."""
    untested: str | None
    """Why no difference from `against` can be significant in this column, if none can."""


@displayed("entries", "against")
@dataclass(frozen=True)
class PaperTable:
    """The scores of entries on tasks, as `table` returns them. `render` gives the text for a paper."""

    name: str
    entries: list[str]
    columns: list[TableColumn]
    against: str | None
    tasks: list[BoardTask]
    condition: str
    left_out: list[str]
    """The entries that lack a task, where no entries were chosen."""
    marks: dict[str, tuple[str, ...]]
    """Each entry's warnings, such as "single run"."""
    problems: list[str]
    """Why a stored entry has no score on some task."""
    parts: dict[str, str]
    """For each task that is in a phase of a challenge, the part that is scored."""

    @property
    def table(self) -> pd.DataFrame:
        """One row for each entry, task and metric. The mean over tasks has the task "mean"."""
        rows = [
            {
                "entry": name,
                "task": column.task or "mean",
                "metric": column.metric,
                **vars(column.cells[name]),
            }
            for name in self.entries
            for column in self.columns
            if name in column.cells
        ]
        return pd.DataFrame(rows).astype({"p": float})


@dataclass(frozen=True, eq=False)
class _Scores:
    """What is stored for one task under one metric."""

    scope: Scope
    metric: str
    standings: Mapping[str, Standing]


def table(
    *tasks: str,
    entries: Sequence[str] = (),
    metrics: Sequence[str] = (),
    against: str | None = None,
    split: str | None = None,
    condition: str = CLEAN,
    part: str | None = None,
    workspace: WorkspaceLike = None,
) -> PaperTable:
    """A row for each entry and a column for each task and metric, with the mean over the tasks.

    A suite stands for its tasks. `entries` chooses the rows and their order; by default they are the entries
    that have every task, the best first. Each task shows those of `metrics` that apply to it, or else the one that it ranks on. An entry that
    lacks a task has no mean.

    Every entry is compared with the entry `against` by the test of `compare`, and the p-values of each column
    are Holm-adjusted together. `affectbench.render(result, "latex")` gives the text for a paper.
    """
    if not tasks:
        raise Refused("a table needs at least one task or suite")
    workspace = open_local(workspace, "make a paper's table")
    boards = [board_scope_of(workspace, subject, split, None, condition, part) for subject in tasks]
    by_task = {scope.whole.task.name: (board.subject, scope) for board in boards for scope in board.scopes}
    scopes, key = [scope for _, scope in by_task.values()], _condition_key(boards, condition)
    stored = [_scores(scope, metric, key) for scope, metric in _columns(scopes, _listed(metrics))]
    known = [name for scores in stored for name in scores.standings]
    against = None if against is None else _entry_named(against, known)
    chosen = [_entry_named(name, known) for name in ([entries] if isinstance(entries, str) else entries)]
    if chosen and against is not None and against not in chosen:
        chosen.insert(0, against)
    names = list(dict.fromkeys(chosen or _complete(known, stored, against)))
    means = _means(stored, len(scopes), of_suite=len(tasks) == 1)
    sample_of = cache(Sample.of)  # Every metric of a task has the same speakers.
    columns = [
        _column(parts, sample_of(tuple(each.scope.reference for each in parts)), names, against)
        for parts in (*([each] for each in stored), *means)
    ]
    if not chosen:
        names = _best_first(names, columns[len(stored)] if means else columns[0])
    problems = [
        f'"{name}" {standing.problem}'
        for scores in stored
        for name, standing in scores.standings.items()
        if standing.problem and name in names
    ]
    if not any(column.cells for column in columns):
        where = ", ".join(tasks) if key == CLEAN else f"{', '.join(tasks)} under {key}"
        raise Refused(f'{where} has no scored entries. Add one with "submit" or "run".', problems)
    return PaperTable(
        name=" ".join(tasks),
        entries=names,
        columns=columns,
        against=against,
        tasks=[board_task(subject, scope.whole, scope.metric(None)) for subject, scope in by_task.values()],
        condition=key,
        left_out=[] if chosen else [name for name in dict.fromkeys(known) if name not in names],
        marks={name: _marks(name, stored) for name in names},
        problems=list(dict.fromkeys(problems)),
        parts={scope.whole.task.name: scope.part for scope in scopes if scope.part != WHOLE},
    )


def _condition_key(boards: Sequence[BoardScope], condition: str) -> str:
    """A board without entries under the condition may not know which noises the others were made with."""
    if condition == CLEAN:
        return CLEAN
    keys = [
        board.condition for board in boards if board.scopes[0].standings(board.condition, board.metrics[0])
    ]
    if len(set(keys)) > 1:
        raise Refused(
            f"these tasks have {condition} with different noises. Name one: {', '.join(sorted(set(keys)))}"
        )
    return keys[0] if keys else boards[0].condition


def _listed(metrics: Sequence[str]) -> list[str]:
    """
    >>> _listed("UAR, wa"), _listed(["uar,wa", "uar"])
    (['uar', 'wa'], ['uar', 'wa'])
    """
    text = metrics if isinstance(metrics, str) else ",".join(metrics)
    return list(dict.fromkeys(text.lower().replace(",", " ").split()))


def _columns(scopes: Sequence[Scope], metrics: Sequence[str]) -> list[tuple[Scope, str]]:
    offered = [available_metrics(scope.whole.task) for scope in scopes]
    for metric in metrics:
        if not any(metric in each for each in offered):
            raise unknown("metric", metric, dict.fromkeys(name for each in offered for name in each))
    return [
        (scope, metric)
        for scope, own in zip(scopes, offered, strict=True)
        for metric in [metric for metric in metrics if metric in own] or own[:1]
    ]


def _scores(scope: Scope, metric: str, condition: str) -> _Scores:
    """In a phase, a team's final entries are one row, whatever their names."""
    found = scope.standings(condition, metric)
    return _Scores(scope, metric, {each.label if scope.part == WHOLE else each.owner: each for each in found})


def _entry_named(name: str, known: Sequence[str]) -> str:
    if name not in known:
        raise unknown("entry", name, dict.fromkeys(known))
    return name


def _complete(names: Sequence[str], stored: Sequence[_Scores], against: str | None) -> list[str]:
    """Those that have every task, or all of them if none has."""
    complete = set(names).intersection(*(scores.standings for scores in stored))
    return [name for name in names if not complete or name in complete or name == against]


def _means(stored: Sequence[_Scores], task_count: int, of_suite: bool) -> list[list[_Scores]]:
    """A mean for each metric that every task has. Only a suite says that different metrics may be averaged."""
    if task_count == 1:
        return []
    by_metric: dict[str, list[_Scores]] = {}
    for scores in stored:
        by_metric.setdefault(scores.metric, []).append(scores)
    shared = [parts for parts in by_metric.values() if len(parts) == task_count]
    one_direction = len({METRICS[metric].lower_is_better for metric in by_metric}) == 1
    if not shared and of_suite and one_direction and len(stored) == task_count:
        return [list(stored)]
    return shared


def _column(
    parts: Sequence[_Scores], sample: Sample, names: Sequence[str], against: str | None
) -> TableColumn:
    """Of one task, or of the mean over several."""
    metrics = [part.metric for part in parts]
    lower_is_better = METRICS[metrics[0]].lower_is_better
    entries = {}
    for name in names:
        standings = [part.standings[name] for part in parts if name in part.standings]
        if len(standings) == len(parts) and not any(standing.problem for standing in standings):
            entries[name] = BoardEntry(standings, parts[0].scope, sample)
    places = ranks(np.array([entry.score for entry in entries.values()]), lower_is_better)
    p: dict[str, float] = {}
    untested = None
    if against is not None:
        untested = _why_untested(sample, against in entries)
        others = [name for name in entries if name != against]
        if others and not untested:
            evidence = [entries[name].evidence for name in (against, *others)]
            p = dict(
                zip(
                    others,
                    against_first(evidence, sample.group_sizes, bounds_of(metrics)).tolist(),
                    strict=True,
                )
            )
    cells = {
        name: TableCell(
            score=entry.score,
            runs=min(len(standing.seeds) for standing in entry.standings),
            best=place == 1,
            p=p.get(name),
            significant=name in p and p[name] < LEVEL,
        )
        for (name, entry), place in zip(entries.items(), places.tolist(), strict=True)
    }
    task = parts[0].scope.whole.task.name if len(parts) == 1 else None
    return TableColumn(
        task, metrics[0] if len(set(metrics)) == 1 else "mean", lower_is_better, cells, untested
    )


def _why_untested(sample: Sample, has_baseline: bool) -> str | None:
    if not has_baseline:
        return "the entry to compare with has no score"
    if not sample.gives_verdicts:
        return "a test needs three speakers"
    return "too many clips have no speaker id" if sample.optimistic else None


def _best_first(names: Sequence[str], column: TableColumn) -> list[str]:
    scored = sorted(
        column.cells, key=lambda name: column.cells[name].score, reverse=not column.lower_is_better
    )
    return [*scored, *(name for name in names if name not in column.cells)]


def _marks(name: str, stored: Sequence[_Scores]) -> tuple[str, ...]:
    own = [scores for scores in stored if name in scores.standings]
    return marks_of([each.standings[name] for each in own], [each.scope.reference for each in own])
