"""A first task for a user's own corpus, so that it can be run at once."""

import math

import pandas as pd
import tomli_w

from affectbench.access.viewers import WorkspaceView
from affectbench.base.atomic_files import replacing
from affectbench.corpora.manifest import CORE_COLUMNS, WHOLE_CORPUS, Manifest
from affectbench.tables import name_key
from affectbench.tables.column_roles import CLASS_COLUMNS, FACT_COLUMNS

_MOST_CLASSES = 100


def likely_labels(clips: pd.DataFrame) -> list[str]:
    """The columns that are not named like a fact about the clip."""
    return [name for name in clips.columns if name not in CORE_COLUMNS and name_key(name) not in FACT_COLUMNS]


def offer_task(manifest: Manifest, workspace: WorkspaceView) -> tuple[str, ...]:
    """Write a task where the corpus has none and its labels leave no doubt. Returns what to do next."""
    name, clips = manifest.corpus, manifest.clips
    if tasks := list(workspace.catalogue.tasks_on(manifest)):
        return (f"Tasks on {name}: {', '.join(tasks)}",)
    named = [label for label in likely_labels(clips) if _has_classes(clips[label], label)]
    rated = [label for label in likely_labels(clips) if label not in named and _has_ratings(clips[label])]
    if not named and not rated:
        return (f"No column of {name} looks like a label, so no task was written.",)

    chosen = [label for label in named if name_key(label) in CLASS_COLUMNS] or named
    text = _task_text(manifest, chosen[:1] or rated, classes=bool(chosen))
    doubtful = len(chosen) > 1 or (chosen and rated and name_key(chosen[0]) not in CLASS_COLUMNS)
    path = workspace.path / "tasks" / f"{name}.toml"
    if doubtful or path.exists() or name in workspace.catalogue.everything:
        advice = f"Choose the labels, and save a task like this under a new name in {path.parent}:"
        return (advice, "", *text.splitlines())
    with replacing(path) as file:
        file.write(text.encode())
    del workspace.__dict__["catalogue"]  # It has listed the folder already.
    command = f"run {name} --features logmel" if clips["audio"].notna().all() else f"tasks {name}"
    return (f"Wrote the task {path}. Look it over, then:", f"  affectbench {command}")


def _has_classes(values: pd.Series, name: str) -> bool:
    whole_numbers = values.dtype != "str" and (values.dropna() % 1 == 0).all()
    if values.dtype == "str" or (whole_numbers and name_key(name) in CLASS_COLUMNS):
        return 2 <= values.nunique() <= min(_MOST_CLASSES, len(values) - 1)
    return False


def _has_ratings(values: pd.Series) -> bool:
    return values.dtype != "str" and values.min() < values.max()


def _task_text(manifest: Manifest, targets: list[str], *, classes: bool) -> str:
    clips = manifest.clips
    values = clips[targets]
    keys: dict[str, object] = {"corpus": manifest.corpus, "version": 1, "targets": targets}
    if classes:
        names = sorted(values.iloc[:, 0].dropna().unique())
        keys["classes"] = [name if isinstance(name, str) else str(int(name)) for name in names]
        keys["metrics"] = ["uar", "wa"]
    else:
        keys["range"] = [math.floor(values.min().min()), math.ceil(values.max().max())]
        keys["metrics"] = ["ccc"]
    speakers = clips["speaker"]
    by_speaker = (clips["split"] == WHOLE_CORPUS).all() and speakers.notna().all() and speakers.nunique() > 1
    keys |= {"protocol": "leave-one-speaker-out" if by_speaker else "splits", "head": "linear"}
    return tomli_w.dumps(keys)
