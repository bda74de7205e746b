"""What one board covers: a scope and a metric for each of its tasks, under one condition."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from affectbench.access.scope import Scope, scope_of
from affectbench.access.viewers import WorkspaceView
from affectbench.access.visibility import CURRENT, PUBLIC, WHOLE, shared_splits
from affectbench.actions.boards.board_entry import BoardEntry
from affectbench.actions.data.missing_corpora import require_corpora
from affectbench.actions.entries.stored_conditions import condition_key
from affectbench.base.errors import Refused
from affectbench.scoring.catalogue import OWN_SPLITS, have_same_splits, require_one_direction
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.sample import Sample
from affectbench.scoring.scores import available_metrics
from affectbench.scoring.signatures import signature
from affectbench.scoring.significance import Bounds
from affectbench.scoring.task import Suite, Task, protocol_of
from affectbench.scoring.verdicts import bounds_of
from affectbench.store.standings import Standing


@dataclass(frozen=True, eq=False)
class BoardScope:
    subject: Task | Suite
    split: str
    """The name of the split that its tasks are scored on, or `OWN_SPLITS`."""
    scopes: tuple[Scope, ...]
    metrics: tuple[str, ...]
    condition: str

    @property
    def metric(self) -> str:
        return "mean" if isinstance(self.subject, Suite) else self.metrics[0]

    @property
    def lower_is_better(self) -> bool:
        return METRICS[self.metrics[0]].lower_is_better

    @property
    def by_team(self) -> bool:
        """Whether a team's final entries count as one, whatever their names."""
        return self.scopes[0].part != WHOLE

    @property
    def bounds(self) -> Bounds:
        return bounds_of(self.metrics)

    @cached_property
    def sample(self) -> Sample:
        return Sample.of([scope.reference for scope in self.scopes])

    @property
    def signature(self) -> str:
        each = [
            signature(s.reference, m, self.condition) for s, m in zip(self.scopes, self.metrics, strict=True)
        ]
        if isinstance(self.subject, Task):
            return each[0]
        digest = hashlib.sha256(" ".join(each).encode()).hexdigest()[:16]
        signed = f"{self.subject.name}|split:{self.split}|tasks:{digest}"
        return f"{signed}|synthetic" if self.sample.synthetic else signed

    def entries(self) -> tuple[list[BoardEntry], list[tuple[Standing, str]]]:
        """The entries that can be ranked, and the others, each with the reason."""
        found: dict[tuple[str, str], dict[str, Standing]] = {}
        by_team = self.by_team
        for scope, metric in zip(self.scopes, self.metrics, strict=True):
            for standing in scope.standings(self.condition, metric):
                key = standing.owner, "" if by_team else standing.name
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
                ranked.append(BoardEntry(list(entry.values()), self.scopes[0], self.sample))
        return ranked, unranked

    def entry(self, name: str) -> BoardEntry:
        if self.by_team and len(self.scopes) > 1:
            name = self.scopes[0].standing(name, self.condition, self.metrics[0]).owner or name
        tasks = zip(self.scopes, self.metrics, strict=True)
        standings = [scope.standing(name, self.condition, metric) for scope, metric in tasks]
        return BoardEntry(standings, self.scopes[0], self.sample)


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
    if isinstance(subject, Suite):
        require_corpora(workspace, subject.name, (task.corpus for task in tasks))
    splits = _splits(workspace, tasks, split)
    scopes = _scopes(workspace, tasks, splits, part or CURRENT)
    references = [scope.reference for scope in scopes]
    if unlabelled := [reference for reference in references if reference.labels is None]:
        first = unlabelled[0].split
        names = ", ".join(reference.task.name for reference in unlabelled if reference.split == first)
        raise Refused(f"split {first} of {names} has no labels, so it has no scores")
    metrics = _metrics(scopes, metric)
    require_one_direction(subject.name, {task.name: m for task, m in zip(tasks, metrics, strict=True)})
    # A ranked entry has runs on every task, so the first task's split tells which noises they were made with.
    key = condition_key(workspace, [task.name for task in tasks], references[0].split, condition, read=True)
    named = [reference.split for reference, typed in zip(references, splits, strict=True) if typed]
    scored = set(named or (reference.split for reference in references))
    return BoardScope(subject, scored.pop() if len(scored) == 1 else OWN_SPLITS, scopes, metrics, key)


def _splits(workspace: WorkspaceView, tasks: Sequence[Task], typed: str | None) -> list[str | None]:
    """Each task's split, or None for its default. A task without splits ignores one that is meant for others."""
    if have_same_splits(tasks):
        if typed is None and len(tasks) > 1:
            _, shared = shared_splits(workspace, tasks)
            typed = shared or scope_of(workspace, tasks[0], None).reference.split
        return [typed] * len(tasks)
    if typed == OWN_SPLITS:
        typed = None
    if not any(protocol_of(task).uses_splits for task in tasks):
        return [typed] * len(tasks)
    return [typed if protocol_of(task).uses_splits else None for task in tasks]


def _scopes(
    workspace: WorkspaceView, tasks: Sequence[Task], splits: Sequence[str | None], part: str
) -> tuple[Scope, ...]:
    """The same part of each task's split."""
    scopes = tuple(scope_of(workspace, task, split, part) for task, split in zip(tasks, splits, strict=True))
    parts = {scope.part for scope in scopes}
    if len(parts) == 1:
        return scopes
    # The tasks' phases close at different times, or some task is in none. One mean needs one set of clips.
    shared = WHOLE if WHOLE in parts else PUBLIC
    return tuple(scope_of(workspace, s.reference.task, s.reference.split, shared) for s in scopes)


def _metrics(scopes: Sequence[Scope], typed: str | None) -> tuple[str, ...]:
    """In a suite, a metric is used for the tasks that it applies to, and the others keep their own."""
    metric = None if typed is None or (len(scopes) > 1 and typed == "mean") else typed.lower()
    fitting = [scope for scope in scopes if metric in available_metrics(scope.reference.task)]
    return tuple(scope.metric(metric if scope in fitting or not fitting else None) for scope in scopes)
