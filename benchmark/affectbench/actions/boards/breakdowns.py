"""Where a score comes from: by target, class, clip, speaker or any fact of the clips, and the confusion matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import computed_field, field_serializer

from affectbench.access.scope import Scope, scope_of
from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.actions.boards.clip_groups import (
    CLIP,
    FOLD,
    fold_notes,
    groups_of_clips,
    in_order,
    suitable_groupings,
)
from affectbench.actions.boards.clips import hardest_first
from affectbench.actions.entries.lookup import entry_scope
from affectbench.base.arrays import Array, Ints
from affectbench.base.condition_keys import CLEAN
from affectbench.base.display import displayed
from affectbench.base.errors import Refused
from affectbench.base.json_values import NotInJson, Opaque, with_none
from affectbench.scoring.groups.gaps import GroupGap, Groups
from affectbench.scoring.groups.shared_classes import UNKNOWN, Basis, on_all_classes, on_shared_classes
from affectbench.scoring.listeners import Listener, listeners_by_group, listeners_by_output, listeners_of
from affectbench.scoring.metrics import METRICS
from affectbench.scoring.reference import Reference
from affectbench.scoring.reported import HUMAN
from affectbench.scoring.scores import metrics_of
from affectbench.scoring.task import Task
from affectbench.scoring.verdicts import OPTIMISTIC, SHARED_SPEAKERS_NOTE
from affectbench.tables import name_key

MOST_TESTED_GROUPS = 10
"""Ten groups are 45 pairs. Among more, hardly any gap would survive the adjustment for their number."""
SMALLEST_GROUP = 10
"""A score on fewer clips would tell a visitor too much about labels that may not be shown."""


@displayed("task", "by", "metric")
@dataclass(frozen=True, eq=False)
class Breakdown:
    """Entries' scores, group by group."""

    task: str
    split: str
    by: str
    metric: str
    synthetic: bool
    clips: NotInJson[pd.Series]
    """How many of each group's clips were scored."""
    scores: NotInJson[pd.DataFrame]
    """A row for each group and a column for each entry: the mean over its runs."""
    human: NotInJson[pd.Series | None] = None
    """The listeners' mean, where the corpus has them."""
    classes_left_out: tuple[str, ...] = ()
    """Classes that some group lacks. Their clips count in no group, so that the groups can be compared."""
    notes: tuple[str, ...] = ()
    """What must be shown with the figures."""
    shares_speakers: bool = False
    condition: str = CLEAN
    low: NotInJson[pd.DataFrame | None] = None
    """With `high`, the 95 % interval of each of `scores`. NaN for a group with fewer than three speakers, and
    None if no group has an interval."""
    high: NotInJson[pd.DataFrame | None] = None
    gaps: tuple[GroupGap, ...] = ()
    """For each entry and each two groups, the gap between them and its test."""
    facts: NotInJson[pd.DataFrame | None] = None
    """By clip: each clip's speaker and labels, and what the entries make of it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def lower_is_better(self) -> bool:
        return self.metric in METRICS and METRICS[self.metric].lower_is_better

    @property
    def difference(self) -> pd.Series | None:
        """A − B, for a pair."""
        return self.scores.iloc[:, 0] - self.scores.iloc[:, 1] if self.scores.shape[1] == 2 else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def groups(self) -> list[dict[str, Any]]:
        """Each group's figures, as JSON has them."""
        tables = {"scores": self.scores, "low": self.low, "high": self.high, "facts": self.facts}
        columns: dict[str, list[Any]] = {"group": self.scores.index.tolist(), "clips": self.clips.tolist()}
        for key, table in tables.items():
            if table is not None:
                columns[key] = with_none(table).to_dict("records")
        for key, values in {"difference": self.difference, "human": self.human}.items():
            if values is not None:
                columns[key] = with_none(values).tolist()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@displayed("task", "name")
@dataclass(frozen=True, eq=False)
class Confusion:
    """An entry's confusion matrix."""

    task: str
    split: str
    name: str
    synthetic: bool
    counts: Opaque[pd.DataFrame]
    """Clips of each true class (rows) given each class (columns), as a mean over runs."""
    shares_speakers: bool = False
    condition: str = CLEAN

    @computed_field  # type: ignore[prop-decorator]
    @property
    def classes(self) -> list[str]:
        return self.counts.index.tolist()

    @field_serializer("counts")
    def _as_rows(self, counts: pd.DataFrame) -> Any:
        return counts.to_numpy().tolist()


def breakdown(
    task: str,
    *entries: str,
    by: str = "target",
    split: str | None = None,
    metric: str | None = None,
    condition: str = CLEAN,
    workspace: WorkspaceLike = None,
) -> Breakdown:
    """Entries' scores by `target` or `class`, `clip`, `speaker`, `fold`, or any column of the manifest.

    Without `entries`, these are all that the board ranks. By `clip`, the hardest clips come first.

    Groups are scored on the classes that all of them have. Where they share too few, the result holds their
    accuracy on all clips. Its `notes` say so in either case. A group with three or more speakers has an
    interval, in `low` and `high`, and `gaps` tests each two of them. The folds of a cross-validated task are
    each scored on all their clips, so that their mean is the entry's mean over folds.
    """
    scope, key = _scope(workspace, task, split, condition)
    chosen = scope.metric(metric)
    names = entries or [each.label for each in scope.standings(key, chosen) if not each.problem]
    if not names:
        raise Refused(f"split {scope.reference.split} of {scope.reference.task.name} has no entries")
    if name_key(by) in ("target", "class"):
        return _by_output(scope, names, chosen, key)
    if name_key(by) == CLIP:
        return _by_clip(scope, names, key)
    return _by_group(scope, names, by, chosen, key)


def _by_output(scope: Scope, entries: Sequence[str], metric: str, condition: str) -> Breakdown:
    reference, task, truth = scope.reference, scope.reference.task, scope.reference.truth
    by, shown = "class" if task.classes else "target", METRICS[metric].output
    sizes = np.bincount(truth, minlength=len(task.classes)) if task.classes else len(reference)
    clips = pd.Series(sizes, index=list(task.outputs))
    kept = (clips >= _smallest_group(scope)).to_numpy()
    columns = {name: scope.standing(name, condition, metric).measurement.outputs for name in entries}
    table = pd.DataFrame(columns, index=clips.index)[kept].rename_axis(by)
    human = None
    if listeners := _listeners(scope, condition):
        human = pd.Series(listeners_by_output(listeners, metric), clips.index)[kept]
    notes = _caveats(reference)
    if task.over_folds == "mean":
        notes += ("Each figure is a mean over folds.",)
    return _result(
        reference, condition, by=by, metric=shown, clips=clips[kept], scores=table, human=human, notes=notes
    )


def _by_clip(scope: Scope, entries: Sequence[str], condition: str) -> Breakdown:
    scope.require_labels()
    reference = scope.reference
    metric, meaning = "mae", "A score is the mean absolute error of an entry's runs."
    if reference.task.classes:
        metric, meaning = (
            "wa",
            'A score is the share of an entry\'s runs that are right. "Taken for" is the most common mistake.',
        )
    scores, facts = hardest_first(reference, {name: _runs(scope, name, condition) for name in entries})
    human = None
    if listeners := _listeners(scope, condition):
        each = np.arange(len(reference))
        human = pd.Series(listeners_by_group(listeners, each, each, metric), reference.ids).reindex(
            scores.index
        )
    return _result(
        reference,
        condition,
        by=CLIP,
        metric=metric,
        clips=pd.Series(1, scores.index),
        scores=scores,
        human=human,
        facts=facts,
        notes=(f"The hardest clips come first. {meaning}", *_caveats(reference)),
    )


def _result(reference: Reference, condition: str, **figures: Any) -> Breakdown:
    return Breakdown(
        task=reference.task.name,
        split=reference.split,
        synthetic=reference.synthetic,
        shares_speakers=reference.shares_speakers,
        condition=condition,
        **figures,
    )


def _by_group(scope: Scope, entries: Sequence[str], by: str, metric: str, condition: str) -> Breakdown:
    reference, smallest = scope.reference, _smallest_group(scope)
    by, facts = groups_of_clips(scope, by)
    basis = Basis(_in_large_groups(facts, np.arange(len(facts)), smallest), metric)
    by_task_folds = by == FOLD and reference.folds is not None
    if reference.task.classes and by_task_folds:
        basis = on_all_classes(basis, reference, facts, by)
    elif reference.task.classes:
        basis = on_shared_classes(basis, reference, facts, by, hide_labels=not scope.shows_labels)
    rows = _in_large_groups(facts, basis.rows, smallest)
    shown = facts.iloc[rows]
    names = in_order(shown)
    if by_task_folds:
        names = pd.Index([*reference.fold_names, UNKNOWN]).intersection(names, sort=False)
    groups = Groups(reference, rows, names.get_indexer(pd.Index(shown)), names.tolist(), basis.metric)
    measured = {name: groups.measure(_runs(scope, name, condition)) for name in entries}

    def table(columns: dict[str, Array]) -> pd.DataFrame:
        return pd.DataFrame(columns, index=names).rename_axis(by)

    low = high = human = None
    if groups.speakers:
        intervals = {name: groups.intervals(scores) for name, scores in measured.items()}
        low, high = (table({name: ends[:, end] for name, ends in intervals.items()}) for end in (0, 1))
    if listeners := _listeners(scope, condition):
        human = pd.Series(listeners_by_group(listeners, rows, groups.numbers, basis.metric), names)
    tested, test_notes = ([], []) if by_task_folds else _tested_groups(groups, by)
    if groups.optimistic:
        test_notes.append(OPTIMISTIC)
    return _result(
        reference,
        condition,
        by=by,
        metric=basis.metric,
        clips=pd.Series(np.bincount(groups.numbers), index=names),
        scores=table({name: scores.runs.mean(axis=0) for name, scores in measured.items()}),
        low=low,
        high=high,
        gaps=tuple(gap for name, scores in measured.items() for gap in groups.gaps(name, scores, tested)),
        human=human,
        classes_left_out=basis.classes_left_out,
        notes=(*fold_notes(scope, by), *basis.notes, *test_notes, *_caveats(reference)),
    )


def _tested_groups(groups: Groups, by: str) -> tuple[list[int], list[str]]:
    """Those whose gaps are tested, and why others are not."""
    known = [group for group, name in enumerate(groups.names) if name != UNKNOWN]
    tested = [group for group in known if group in groups.speakers]
    if len(tested) > MOST_TESTED_GROUPS:
        advice = "Import a column with fewer, such as age bands."
        return [], [f"Gaps are tested only among {MOST_TESTED_GROUPS} or fewer groups. {advice}"]
    if len(tested) < len(known) and by != "speaker":
        return tested, [
            "A group with fewer than three speakers has no interval, and its gaps are not tested."
        ]
    return tested, []


def _caveats(reference: Reference) -> tuple[str, ...]:
    return (SHARED_SPEAKERS_NOTE,) if reference.shares_speakers else ()


def _smallest_group(scope: Scope) -> int:
    return 1 if scope.shows_labels else SMALLEST_GROUP


def _in_large_groups(facts: pd.Series, rows: Ints, smallest: int) -> Ints:
    """Those of `rows` whose group has at least `smallest` of them."""
    groups = pd.factorize(facts.iloc[rows])[0]
    return rows[np.bincount(groups)[groups] >= smallest]


def _listeners(scope: Scope, condition: str) -> list[Listener]:
    return listeners_of(scope.reference, scope.manifest) if condition == CLEAN else []


def groupings(task: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> list[str]:
    """The values of `by` that suit this task."""
    workspace = open_workspace(workspace)
    if (scope := scope_of(workspace, workspace.catalogue.task(task), split)).hidden:
        return []
    return suitable_groupings(scope)


def group_metrics(task: Task) -> list[str]:
    """The task's metrics, first those that compare best from group to group although one may lack a class."""
    return sorted(metrics_of(task), key=lambda metric: not METRICS[metric].weighted_by_clips)


def confusion(
    task: str,
    entry: str,
    *,
    split: str | None = None,
    condition: str = CLEAN,
    workspace: WorkspaceLike = None,
) -> Confusion:
    """An entry's confusion matrix. For a corpus with listeners, `entry` may be "human listeners"."""
    scope, key = _scope(workspace, task, split, condition)
    reference, classes = scope.reference, list(scope.reference.task.classes)
    if not classes:
        raise Refused(f"{reference.task.name} has no classes, so it has no confusion matrix")
    # A listener's "unknown", -1, lands in the last column.
    counts = np.zeros((len(classes), len(classes) + 1))
    listeners = _listeners(scope, CLEAN) if entry == HUMAN else []
    for listener in listeners:
        np.add.at(counts, (reference.truth[listener.rows], listener.answers), 1)
    if not listeners:
        np.add.at(counts, (reference.truth, np.array(list(_runs(scope, entry, key)))), 1)
    answers_per_clip = counts.sum() / len(reference)
    table = pd.DataFrame(counts / answers_per_clip, index=classes, columns=[*classes, "unknown"])
    table = table if counts[:, -1].any() else table.iloc[:, :-1]
    shown = CLEAN if listeners else key
    return Confusion(
        reference.task.name,
        reference.split,
        entry,
        reference.synthetic,
        table,
        reference.shares_speakers,
        shown,
    )


def clip_results(
    task: str,
    entry: str,
    *,
    split: str | None = None,
    condition: str = CLEAN,
    workspace: WorkspaceLike = None,
) -> pd.DataFrame:
    """The columns `id`, `target`, `truth` and `prediction`, for the entry's first run."""
    scope, key = _scope(workspace, task, split, condition)
    scope.require_labels()
    reference, declared = scope.reference, scope.reference.task
    values = {"truth": reference.truth, "prediction": next(_runs(scope, entry, key))}
    names = pd.Index(declared.classes)
    cells = {column: names.take(v) if declared.classes else v.ravel() for column, v in values.items()}
    ids = reference.ids.repeat(len(declared.targets))
    targets = pd.Index(declared.targets).take(np.tile(np.arange(len(declared.targets)), len(reference)))
    return pd.DataFrame({"id": ids, "target": targets, **cells})


def _scope(where: WorkspaceLike, task: str, split: str | None, condition: str) -> tuple[Scope, str]:
    scope, key = entry_scope(where, task, split, condition)
    scope.require_details()
    return scope, key


def _runs(scope: Scope, name: str, condition: str) -> Iterator[Array]:
    return scope.predictions(scope.standing(name, condition, scope.metric(None)), condition)
