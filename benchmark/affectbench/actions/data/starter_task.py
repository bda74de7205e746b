"""A first task for a user's own corpus, so that it can be run at once."""

import math
from collections.abc import Sequence

import pandas as pd
import tomli_w

from affectbench.access.viewers import WorkspaceView
from affectbench.base.atomic_files import replacing
from affectbench.base.shell import command_line
from affectbench.base.wording import some
from affectbench.corpora.manifest import WHOLE_CORPUS, Manifest
from affectbench.corpora.own.table import possible_labels
from affectbench.scoring.metrics import names_of
from affectbench.tables import name_key
from affectbench.tables.column_roles import CLASS_COLUMNS, RATING_COLUMNS

_MOST_CLASSES = 100
_CLASS_KEYS = set(map(name_key, CLASS_COLUMNS))
_RATING_KEYS = set(map(name_key, RATING_COLUMNS))


def labels_among(clips: pd.DataFrame, declared: Sequence[str] = ()) -> list[str]:
    """The declared labels, or else the columns with a label's usual name, or else all that could be one."""
    possible = possible_labels(clips)
    return list(declared) or [name for name in possible if _is_usual(name)] or possible


def plain_labels(clips: pd.DataFrame, declared: Sequence[str]) -> list[str]:
    """Those that the user or their names say are labels, or else a plain target."""
    labels = labels_among(clips, declared)
    return labels if declared or any(map(_is_usual, labels)) else _plain_targets(clips, declared)


def offer_task(manifest: Manifest, declared: Sequence[str], workspace: WorkspaceView) -> tuple[str, ...]:
    """Write a task where the corpus has none and its labels leave no doubt. Returns what to do next."""
    name, clips = manifest.corpus, manifest.clips
    tasks = workspace.catalogue.tasks_on(manifest)
    scored = {name_key(target) for task in tasks.values() for target in task.targets}
    if tasks and scored.issuperset(map(name_key, declared)):
        return (f"Tasks on {name}: {', '.join(tasks)}",)
    if not (targets := _plain_targets(clips, declared)):
        return _why_no_task(clips, declared)

    keys = _task_keys(manifest, targets)
    text = tomli_w.dumps(keys)
    path = workspace.path / "tasks" / f"{name}.toml"
    if tasks or path.exists() or name in workspace.catalogue.everything:
        advice = f"To predict {some(targets)}, save this task under a new name in {path.parent}:"
        return (advice, "", *text.splitlines())
    with replacing(path) as file:
        file.write(text.encode())
    workspace.forget_catalogue()
    kind = "classes" if "classes" in keys else "values"
    trainable = keys["protocol"] != "splits" or ("train" in manifest.splits and len(manifest.splits) > 1)
    command = (
        f"run {name} --features logmel" if trainable and clips["audio"].notna().all() else f"tasks {name}"
    )
    limit = "" if trainable else "It can score, but training needs splits, folds or every clip's speaker. "
    return (
        f'Wrote the task {path}, for the {kind} of {some(targets)} under the protocol "{keys["protocol"]}". '
        f"{limit}Check that file, then run:",
        f"  affectbench {command}",
    )


def _is_usual(name: str) -> bool:
    return name_key(name) in _CLASS_KEYS | _RATING_KEYS


def _plain_targets(clips: pd.DataFrame, declared: Sequence[str]) -> list[str]:
    """One column of classes, or columns of ratings. Empty where only the user can say which."""
    labels = labels_among(clips, declared)
    if not declared:
        labels = [name for name in labels if _is_usual(name) or clips[name].nunique() > 1]
    classes = [name for name in labels if _has_classes(clips[name])]
    ratings = [name for name in labels if name not in classes and _has_ratings(clips[name])]
    named = not declared and any(map(_is_usual, labels))
    if len(classes) == 1 and (named or labels == classes):
        return classes
    if ratings != labels:
        return []
    # Whole numbers under other names could as well be votes, codes or the numbers of the rows.
    return ratings if declared or named or not any(_is_whole(clips[name]) for name in ratings) else []


def _why_no_task(clips: pd.DataFrame, declared: Sequence[str]) -> tuple[str, ...]:
    labels = labels_among(clips, declared)
    usable = [name for name in labels if _has_classes(clips[name]) or _has_ratings(clips[name])]
    if usable:
        return (
            f"No task was written, because it is not clear what to predict: {some(usable, 12)}.",
            "Import again, and name one column of classes, or each column of ratings, like this:",
            f"  --column {command_line([f'label={usable[0]}'])}",
        )
    if not labels:
        return ("No task was written, because no column is a label. Name one with --column label=NAME.",)
    return (
        f"No task was written. A label needs 2 to {_MOST_CLASSES} classes, or numbers that vary, and these "
        f"columns have neither: {some(labels, 12)}. Name another with --column label=NAME.",
    )


def _is_whole(values: pd.Series) -> bool:
    return bool((values.dropna() % 1 == 0).all())


def _has_classes(values: pd.Series) -> bool:
    named = name_key(str(values.name)) in _CLASS_KEYS
    if values.dtype == "str" or (named and _is_whole(values)):
        return 2 <= values.nunique() <= min(_MOST_CLASSES, len(values) if named else len(values) - 1)
    return False


def _has_ratings(values: pd.Series) -> bool:
    return values.dtype != "str" and values.min() < values.max()


def _task_keys(manifest: Manifest, targets: list[str]) -> dict[str, object]:
    values = manifest.clips[targets]
    keys: dict[str, object] = {"corpus": manifest.corpus, "version": 1, "targets": targets}
    if len(targets) == 1 and _has_classes(values[targets[0]]):
        names = sorted(values[targets[0]].dropna().unique())
        keys["classes"] = [name if isinstance(name, str) else str(int(name)) for name in names]
        keys["metrics"] = list(names_of("classes"))
    else:
        keys["range"] = [math.floor(values.min().min()), math.ceil(values.max().max())]
        keys["metrics"] = ["ccc"]
    return keys | {"protocol": _protocol(manifest.clips, targets), "head": "linear"}


def _protocol(clips: pd.DataFrame, targets: list[str]) -> str:
    whole = (clips["split"] == WHOLE_CORPUS).all()
    # Beside splits, folds may cover only the training clips, or a split may have no labels.
    foldable = "fold" in clips and (whole or clips[["fold", *targets]].notna().all(axis=None))
    if foldable and clips["fold"].nunique() > 1:
        return "folds"
    if whole and clips["speaker"].notna().all() and clips["speaker"].nunique() > 1:
        return "leave-one-speaker-out"
    return "splits"
