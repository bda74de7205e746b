"""What one board covers: a scope and a metric for each of its tasks, under one condition."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from affectbench.access.scope import Scope, scope_of
from affectbench.access.viewers import WorkspaceView
from affectbench.access.visibility import CURRENT, PUBLIC, WHOLE, shared_splits
from affectbench.actions.boards.board_entry import BoardEntry
from affectbench.actions.entries.stored_conditions import condition_key
from affectbench.base.arrays import Ints
from affectbench.base.errors import Refused
from affectbench.scoring.scores import available_metrics
from affectbench.scoring.signatures import signature
from affectbench.scoring.significance import Bounds
from affectbench.scoring.task import Suite, Task
from affectbench.scoring.verdicts import bounds_of
from affectbench.store.standings import Standing


@dataclass(frozen=True, eq=False)
class BoardScope:
    subject: Task | Suite
    scopes: tuple[Scope, ...]
    metrics: tuple[str, ...]
    condition: str

    @property
    def metric(self) -> str:
        return "mean" if isinstance(self.subject, Suite) else self.metrics[0]

    @property
    def by_team(self) -> bool:
        """Whether a team's final entries count as one, whatever their names."""
        return self.scopes[0].part != WHOLE

    @property
    def bounds(self) -> Bounds:
        return bounds_of(self.metrics)

    @cached_property
    def group_sizes(self) -> Ints:
        """Clips per speaker. A suite's tasks share their clips, so a speaker leaves them all at once."""
        return np.bincount(self.scopes[0].reference.groups)

    @property
    def signature(self) -> str:
        each = [
            signature(s.reference, m, self.condition) for s, m in zip(self.scopes, self.metrics, strict=True)
        ]
        if isinstance(self.subject, Task):
            return each[0]
        reference, digest = self.scopes[0].reference, hashlib.sha256(" ".join(each).encode()).hexdigest()[:16]
        signed = f"{self.subject.name}|split:{reference.split}|tasks:{digest}"
        return f"{signed}|synthetic" if reference.synthetic else signed

    def entries(self) -> tuple[list[BoardEntry], list[tuple[Standing, str]]]:
        """The entries that can be ranked, and the others, each with the reason."""
        found: dict[tuple[str, str], dict[str, Standing]] = {}
        for scope, metric in zip(self.scopes, self.metrics, strict=True):
            for standing in scope.standings(self.condition, metric):
                key = standing.owner, "" if self.by_team else standing.name
                found.setdefault(key, {})[scope.reference.task.name] = standing
        tasks = [scope.reference.task.name for scope in self.scopes]
        ranked, unranked = [], []
        for entry in found.values():
            reasons = [standing.problem for standing in entry.values() if standing.problem]
            if absent := [task for task in tasks if task not in entry]:
                reasons.append(f"has no entry for {', '.join(absent)}")
            if reasons:
                unranked.append((next(iter(entry.values())), "; ".join(reasons)))
            else:
                ranked.append(BoardEntry(list(entry.values()), self.scopes[0]))
        return ranked, unranked

    def entry(self, name: str) -> BoardEntry:
        if self.by_team and len(self.scopes) > 1:
            name = self.scopes[0].standing(name, self.condition, self.metrics[0]).owner or name
        tasks = zip(self.scopes, self.metrics, strict=True)
        return BoardEntry([s.standing(name, self.condition, metric) for s, metric in tasks], self.scopes[0])


def board_scope_of(
    workspace: WorkspaceView,
    name: str,
    split: str | None,
    metric: str | None,
    condition: str,
    part: str | None = None,
) -> BoardScope:
    subject = workspace.catalogue.find(name)
    tasks = workspace.catalogue.members(subject)
    scopes = _scopes(workspace, tasks, split, part or CURRENT)
    split = scopes[0].reference.split
    if unlabelled := [scope.reference.task.name for scope in scopes if scope.reference.labels is None]:
        raise Refused(f"split {split} of {', '.join(unlabelled)} has no labels, so it has no scores")
    metrics = _metrics(scopes, metric)
    key = condition_key(workspace, [task.name for task in tasks], split, condition, read=True)
    return BoardScope(subject, scopes, metrics, key)


def _scopes(
    workspace: WorkspaceView, tasks: Sequence[Task], split: str | None, part: str
) -> tuple[Scope, ...]:
    """The same split and part of each task."""
    if len(tasks) > 1 and split is None:
        _, split = shared_splits(workspace, tasks)
    first = scope_of(workspace, tasks[0], split, part)
    split = first.reference.split
    scopes = (first, *(scope_of(workspace, task, split, part) for task in tasks[1:]))
    parts = {scope.part for scope in scopes}
    if len(parts) == 1:
        return scopes
    # The tasks' phases close at different times, or some task is in none. One mean needs one set of clips.
    shared = WHOLE if WHOLE in parts else PUBLIC
    return tuple(scope_of(workspace, task, split, shared) for task in tasks)


def _metrics(scopes: Sequence[Scope], typed: str | None) -> tuple[str, ...]:
    """In a suite, a metric is used for the tasks that it applies to, and the others keep their own."""
    metric = None if typed is None or (len(scopes) > 1 and typed == "mean") else typed.lower()
    fitting = [scope for scope in scopes if metric in available_metrics(scope.reference.task)]
    return tuple(scope.metric(metric if scope in fitting or not fitting else None) for scope in scopes)
