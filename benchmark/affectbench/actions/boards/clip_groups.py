"""What a split's clips can be grouped by, as far as the viewer may know, and each clip's group."""

import numpy as np
import pandas as pd

from affectbench.access.scope import Scope
from affectbench.base.errors import unknown
from affectbench.scoring.groups.shared_classes import UNKNOWN
from affectbench.scoring.task import protocol_of
from affectbench.tables import name_key
from affectbench.tables.column_roles import LISTENER_COLUMN, SPEAKER_FACTS

FOLD, CLIP = "fold", "clip"


def suitable_groupings(scope: Scope) -> list[str]:
    clips = scope.manifest.clips.iloc[scope.reference.rows]
    facts = [name for name in _columns(scope) if clips[name].dtype.kind != "f" and clips[name].nunique() > 1]
    hidden = ("id", "other_id", "audio", "split", FOLD, *scope.reference.task.targets)
    facts = [name for name in facts if name not in hidden and not name.startswith("fold_")]
    facts = [name for name in facts if not LISTENER_COLUMN.fullmatch(name_key(name))]
    if scope.reference.folds is not None:
        facts.insert(0, FOLD)
    if scope.shows_labels:
        facts.append(CLIP)
    return ["class" if scope.reference.task.classes else "target", *facts]


def _columns(scope: Scope) -> list[str]:
    """Grouping by a label, of this task or another, would show labels."""
    columns = [str(name) for name in scope.manifest.clips.columns]
    if scope.shows_labels:
        return [name for name in columns if name != "audio" or scope.workspace.may_see_machine]
    return [name for name in columns if name in ("speaker", *SPEAKER_FACTS)]


def groups_of_clips(scope: Scope, by: str) -> tuple[str, pd.Series]:
    """What the groups are called, and each clip's group."""
    if name_key(by) == FOLD and scope.reference.folds is not None:
        return FOLD, scope.reference.folds.fillna(UNKNOWN)
    columns = {name_key(name): name for name in _columns(scope)}
    if name_key(by) not in columns:
        raise unknown("breakdown", by, suitable_groupings(scope))
    column = columns[name_key(by)]
    facts = scope.manifest.clips[column].iloc[scope.reference.rows]
    names = facts.astype("str")
    if facts.dtype.kind == "f":  # A manifest holds every number as a float, and an age is 23, not 23.0.
        names = names.str.removesuffix(".0")
    return FOLD if name_key(by) == FOLD else column, names.fillna(UNKNOWN)


def in_order(facts: pd.Series) -> pd.Index:
    """The groups' names. Numbers come first, with 9 before 10."""
    names: pd.Index = pd.Index(facts.unique()).sort_values()
    numbers = np.asarray(pd.to_numeric(names.to_series(), errors="coerce"), np.float64)
    return names.take(np.argsort(numbers, kind="stable"))


def fold_notes(scope: Scope, by: str) -> tuple[str, ...]:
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
