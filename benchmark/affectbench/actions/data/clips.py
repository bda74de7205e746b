"""A task's clips as a table, for a training loop of one's own."""

import numpy as np
import pandas as pd

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.corpora.spans import has_times
from affectbench.scoring.cross_corpus import training_reference, training_tasks
from affectbench.scoring.reference import Reference, reference_of, splits_of


def clips(task: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """A row for each clip of a task, or of one split: `id`, `audio`, `speaker`, `split`, `fold` and the labels.

    The labels are those that are scored: each target has a column, classes go by the task's own names, and
    clips that the task leaves out are absent. An unknown label is missing. `start` and `end` follow `audio`
    where the clips are parts of recordings. In cross-validation, a clip is predicted by a model that was trained
    on the other folds. A cross-corpus task has the other corpora's clips as its split `train`.
    """
    workspace = open_local(workspace, "read a task's clips and labels")
    found = workspace.catalogue.task(task)
    manifest, others = workspace.manifest(found.corpus), training_tasks(found, workspace.catalogue)
    tables = []
    if split is None or split == "train":
        for other in others:
            lent = training_reference(found, other, workspace.manifest(other.corpus))
            tables.append(_table(workspace, lent).assign(split="train"))
    if not (tables and split):
        for name in splits_of(found, manifest) if split is None else [split]:
            tables.append(_table(workspace, reference_of(found, manifest, name)))
    return pd.concat(tables, ignore_index=True)


def _table(workspace: WorkspaceView, reference: Reference) -> pd.DataFrame:
    task, manifest = reference.task, workspace.manifest(reference.task.corpus)
    times = ["start", "end"] if has_times(manifest.clips) else []
    table = manifest.clips[["id", "audio", *times, "speaker"]].iloc[reference.rows].reset_index(drop=True)
    table["split"] = reference.split
    table["fold"] = pd.Series(reference.folds, index=table.index, dtype="str")
    if not task.classes:
        table[list(task.targets)] = np.nan if reference.labels is None else reference.labels
    else:
        names = None if reference.labels is None else np.array(task.classes)[reference.labels]
        table[task.targets[0]] = pd.Series(names, index=table.index, dtype="str")
    return table
