"""What a board ranks and a comparison tests: the entries of a task, or of all the tasks of a suite."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from affectbench.access.scope import Scope, scope_of
from affectbench.access.viewers import WorkspaceView
from affectbench.access.visibility import CURRENT, PUBLIC, WHOLE, shared_splits
from affectbench.actions.entries.stored_conditions import condition_key
from affectbench.base.arrays import Ints
from affectbench.base.errors import Refused
from affectbench.scoring.scores import metrics_of, signature
from affectbench.scoring.significance import Bounds, Evidence
from affectbench.scoring.task import Metric, Suite, Task
from affectbench.scoring.verdicts import bounds_of, run_marks
from affectbench.store.standings import Standing

DETERMINISTIC_HEADS = frozenset({"linear"})
"""The heads with no randomness. Asking the heads themselves would make a board import torch."""


@dataclass(frozen=True, eq=False)
class Contestant:
    """An entry's standing on each task."""

    standings: Sequence[Standing]
    scope: Scope

    @cached_property
    def seeds(self) -> tuple[int, ...]:
        """The seeds that its tasks share, or none where they differ. A task's only run serves every seed."""
        several = {standing.seeds for standing in self.standings if len(standing.seeds) > 1}
        if len(several) > 1:
            return ()
        return several.pop() if several else self.standings[0].seeds

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of([standing.measurement for standing in self.standings], bool(self.seeds))

    @cached_property
    def score(self) -> float:
        return self.scope.shown(self.evidence.score)

    @property
    def tested(self) -> Evidence:
        """The evidence, moved onto the score that is shown, so that no verdict tells of digits that are not."""
        if not (shift := self.score - self.evidence.score):
            return self.evidence
        first, *others = self.evidence.parts
        return replace(self.evidence, parts=[first + shift, *others])

    @property
    def run_scores(self) -> list[float]:
        """The exact mean over the tasks for each of `seeds`."""
        return self.evidence.parts[0].tolist() if self.seeds else []

    @property
    def run_marks(self) -> tuple[str, ...]:
        """The one run of a head with no randomness is its method, so it needs no mark."""
        return run_marks([len(standing.seeds) for standing in self.standings if not _deterministic(standing)])


def _deterministic(standing: Standing) -> bool:
    head, _, _ = standing.origin.get("head", "").partition(",")
    return head in DETERMINISTIC_HEADS and len(standing.seeds) == 1


@dataclass(frozen=True, eq=False)
class Contest:
    subject: Task | Suite
    scopes: tuple[Scope, ...]
    metrics: tuple[Metric, ...]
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
        return (
            f"{self.subject.name}|split:{reference.split}|tasks:{digest}" + "|synthetic" * reference.synthetic
        )

    def everyone(self) -> tuple[list[Contestant], list[tuple[Standing, str]]]:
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
                ranked.append(Contestant(list(entry.values()), self.scopes[0]))
        return ranked, unranked

    def contestant(self, name: str) -> Contestant:
        if self.by_team and len(self.scopes) > 1:
            name = self.scopes[0].standing(name, self.condition, self.metrics[0]).owner or name
        tasks = zip(self.scopes, self.metrics, strict=True)
        return Contestant([s.standing(name, self.condition, metric) for s, metric in tasks], self.scopes[0])


def contest_of(
    workspace: WorkspaceView,
    name: str,
    split: str | None,
    metric: str | None,
    condition: str,
    part: str | None = None,
) -> Contest:
    subject = workspace.catalogue.find(name)
    first, *others = workspace.catalogue.members(subject)
    if others and split is None:
        _, split = shared_splits(workspace, (first, *others))
    scopes = [scope_of(workspace, first, split, part or CURRENT)]
    split = scopes[0].reference.split
    scopes += [scope_of(workspace, task, split, part or CURRENT) for task in others]
    if len(parts := {scope.part for scope in scopes}) > 1:
        # The tasks' phases close at different times, or some task is in none. One mean needs one set of clips.
        shared = WHOLE if WHOLE in parts else PUBLIC
        scopes = [scope_of(workspace, task, split, shared) for task in (first, *others)]
    if unlabelled := [scope.reference.task.name for scope in scopes if scope.reference.labels is None]:
        raise Refused(f"split {split} of {', '.join(unlabelled)} has no labels, so it has no scores")
    # In a suite, a metric is used for the tasks that it applies to.
    typed = None if metric is None or (others and metric == "mean") else metric.lower()
    applies = [typed in metrics_of(task) for task in (first, *others)]
    metrics = [
        s.metric(typed if fits or not any(applies) else None) for s, fits in zip(scopes, applies, strict=True)
    ]
    key = condition_key(workspace, [task.name for task in (first, *others)], split, condition, read=True)
    return Contest(subject, tuple(scopes), tuple(metrics), key)
