"""Where a score comes from: by target, class, speaker or any fact of the clips, and the confusion matrix."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import computed_field, field_serializer

from affectbench.access.scope import Scope, scope_of
from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.actions.entries.lookup import entry_scope
from affectbench.base.arrays import Array, Floats, Ints
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused, unknown
from affectbench.base.json_values import NotInJson, Opaque
from affectbench.scoring.metrics import METRICS, Tally
from affectbench.scoring.predictions import take_clips
from affectbench.scoring.reference import Reference
from affectbench.scoring.reported import HUMAN, listener_answers
from affectbench.scoring.scores import measure, metrics_of
from affectbench.scoring.shared_classes import UNKNOWN, Basis, on_all_classes, on_shared_classes
from affectbench.scoring.task import Task, protocol_of
from affectbench.scoring.verdicts import SHARED_SPEAKERS_NOTE
from affectbench.tables import name_key
from affectbench.tables.column_roles import SPEAKER_FACTS

FOLD = "fold"
SMALLEST_GROUP = 10
"""A score on fewer clips would tell a visitor too much about labels that may not be shown."""


@dataclass(frozen=True, eq=False)
class Breakdown:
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
        extra = {"difference": self.difference, "human": self.human}
        return [
            {"group": group, "clips": int(self.clips[group]), "scores": self.scores.loc[group].to_dict()}
            | {key: float(values[group]) for key, values in extra.items() if values is not None}
            for group in self.scores.index
        ]


@dataclass(frozen=True, eq=False)
class Confusion:
    task: str
    split: str
    name: str
    synthetic: bool
    counts: Opaque[pd.DataFrame]
    """Clips of each true class (rows) given each class (columns), as a mean over runs."""
    shares_speakers: bool = False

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
    """Entries' scores by `target` or `class`, `speaker`, `fold`, or any column of the manifest.

    Groups are scored on the classes that all of them have. Where they share too few, the result holds their
    accuracy on all clips. Its `notes` say so in either case. The folds of a cross-validated task are each
    scored on all their clips, so that their mean is the entry's mean over folds.
    """
    scope, key = _scope(workspace, task, split, condition)
    if name_key(by) in ("target", "class"):
        return _by_output(scope, entries, scope.metric(metric), key)
    return _by_group(scope, entries, by, scope.metric(metric), key)


def _by_output(scope: Scope, entries: Sequence[str], metric: str, condition: str) -> Breakdown:
    reference, task, truth = scope.reference, scope.reference.task, scope.reference.truth
    by, shown = "class" if task.classes else "target", METRICS[metric].output
    sizes = np.bincount(truth, minlength=len(task.classes)) if task.classes else len(reference)
    clips = pd.Series(sizes, index=list(task.outputs))
    kept = (clips >= _smallest_group(scope)).to_numpy()
    columns = {name: scope.standing(name, condition, metric).measurement.outputs for name in entries}
    table = pd.DataFrame(columns, index=clips.index)[kept].rename_axis(by)
    human = None
    if (listeners := _listeners(scope, condition)) is not None:
        measured = measure(reference, listeners, [metric], by_speaker=False)
        human = pd.Series(measured[metric].outputs, clips.index)[kept]
    notes = _caveats(reference)
    if task.over_folds == "mean":
        notes += ("Each figure is a mean over folds.",)
    return Breakdown(
        task=task.name,
        split=reference.split,
        by=by,
        metric=shown,
        synthetic=reference.synthetic,
        clips=clips[kept],
        scores=table,
        human=human,
        notes=notes,
        shares_speakers=reference.shares_speakers,
    )


def _by_group(scope: Scope, entries: Sequence[str], by: str, metric: str, condition: str) -> Breakdown:
    reference, smallest = scope.reference, _smallest_group(scope)
    by, facts = _facts(scope, by)
    basis = Basis(_in_large_groups(facts, np.arange(len(facts)), smallest), metric)
    by_task_folds = by == FOLD and reference.folds is not None
    if reference.task.classes and by_task_folds:
        basis = on_all_classes(basis, reference, facts, by)
    elif reference.task.classes:
        basis = on_shared_classes(basis, reference, facts, by, hide_labels=not scope.shows_labels)
    rows = _in_large_groups(facts, basis.rows, smallest)
    if by_task_folds:
        rows = rows[np.argsort(reference.fold_numbers[rows], kind="stable")]
    groups, names = pd.factorize(facts.iloc[rows], sort=not by_task_folds)
    truth = take_clips(reference.truth, rows)

    def scores(runs: Iterable[Array]) -> Floats:
        if not len(rows):
            return np.empty(0)
        each = [Tally(truth, take_clips(values, rows), groups).of_groups(basis.metric) for values in runs]
        return np.asarray(np.mean(each, axis=0))

    columns = {name: scores(_runs(scope, name, condition)) for name in entries}
    listeners = _listeners(scope, condition)
    return Breakdown(
        task=reference.task.name,
        split=reference.split,
        by=by,
        metric=basis.metric,
        synthetic=reference.synthetic,
        clips=pd.Series(np.bincount(groups), index=names),
        scores=pd.DataFrame(columns, index=names).rename_axis(by),
        human=None if listeners is None else pd.Series(scores(listeners), names),
        classes_left_out=basis.classes_left_out,
        notes=(*_fold_notes(scope, by), *basis.notes, *_caveats(reference)),
        shares_speakers=reference.shares_speakers,
    )


def _fold_notes(scope: Scope, by: str) -> tuple[str, ...]:
    """A manifest's column may be called "fold" although the task's protocol does not read it."""
    task, folds = scope.reference.task, scope.reference.folds
    if by != FOLD or FOLD not in map(name_key, _columns(scope)):
        return ()
    if folds is None:
        return (
            f"{task.name} is not cross-validated, so no model was trained on these folds. They are only the "
            'values of the column "fold". To train on them, write protocol = "folds" in the task\'s file.',
        )
    if name_key(protocol_of(task).fold_source) == FOLD:
        return ()
    return (f'These are the folds of the protocol {task.protocol}. The column "fold" plays no part in it.',)


def _caveats(reference: Reference) -> tuple[str, ...]:
    return (SHARED_SPEAKERS_NOTE,) if reference.shares_speakers else ()


def _smallest_group(scope: Scope) -> int:
    return 1 if scope.shows_labels else SMALLEST_GROUP


def _in_large_groups(facts: pd.Series, rows: Ints, smallest: int) -> Ints:
    """Those of `rows` whose group has at least `smallest` of them."""
    groups = pd.factorize(facts.iloc[rows])[0]
    return rows[np.bincount(groups)[groups] >= smallest]


def _listeners(scope: Scope, condition: str) -> Ints | None:
    return listener_answers(scope.reference, scope.manifest) if condition == CLEAN else None


def groupings(task: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> list[str]:
    """The values of `by` that suit this task."""
    workspace = open_workspace(workspace)
    if (scope := scope_of(workspace, workspace.catalogue.task(task), split)).hidden:
        return []
    return _suitable(scope)


def group_metrics(task: Task) -> list[str]:
    """The task's metrics, first those that compare best from group to group although one may lack a class."""
    return sorted(metrics_of(task), key=lambda metric: not METRICS[metric].weighted_by_clips)


def _suitable(scope: Scope) -> list[str]:
    clips = scope.manifest.clips.iloc[scope.reference.rows]
    facts = [name for name in _columns(scope) if clips[name].dtype.kind != "f" and clips[name].nunique() > 1]
    hidden = ("id", "other_id", "audio", "split", FOLD, *scope.reference.task.targets)
    facts = [name for name in facts if name not in hidden and not name.startswith(("listener_", "fold_"))]
    if scope.reference.folds is not None:
        facts.insert(0, FOLD)
    return ["class" if scope.reference.task.classes else "target", *facts]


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
    listeners = listener_answers(reference, scope.manifest) if entry == HUMAN else None
    runs = np.array(list(_runs(scope, entry, key)) if listeners is None else listeners)
    # A listener's "unknown", -1, lands in the last column.
    counts = np.zeros((len(classes), len(classes) + 1))
    np.add.at(counts, (reference.truth, runs), 1)
    table = pd.DataFrame(counts / len(runs), index=classes, columns=[*classes, "unknown"])
    table = table if counts[:, -1].any() else table.iloc[:, :-1]
    return Confusion(
        reference.task.name, reference.split, entry, reference.synthetic, table, reference.shares_speakers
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


def _columns(scope: Scope) -> list[str]:
    """Grouping by a label, of this task or another, would show labels."""
    columns = [str(name) for name in scope.manifest.clips.columns]
    if scope.shows_labels:
        return [name for name in columns if name != "audio" or scope.workspace.may_see_machine]
    return [name for name in columns if name in ("speaker", *SPEAKER_FACTS)]


def _facts(scope: Scope, by: str) -> tuple[str, pd.Series]:
    """What the groups are called, and each clip's group."""
    if name_key(by) == FOLD and scope.reference.folds is not None:
        return FOLD, scope.reference.folds.fillna(UNKNOWN)
    columns = {name_key(name): name for name in _columns(scope)}
    if name_key(by) not in columns:
        raise unknown("breakdown", by, _suitable(scope))
    column = columns[name_key(by)]
    facts = scope.manifest.clips[column].iloc[scope.reference.rows]
    return FOLD if name_key(by) == FOLD else column, facts.astype("str").fillna(UNKNOWN)
