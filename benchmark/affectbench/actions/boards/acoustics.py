"""How the classes sound: each clip's pitch and energy beside its label."""

import numpy as np
import pandas as pd

from affectbench.access.scope import scope_of
from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.base.errors import Refused, unknown
from affectbench.features.registry import load_features
from affectbench.parallel.workers import Workers
from affectbench.scoring.reference import Reference

CLIPS_PER_CLASS = 200
"""Enough for a distribution's shape, and it bounds the work that opening a page can start."""


def pitch_and_energy(
    task: str, *, target: str | None = None, split: str | None = None, workspace: WorkspaceLike = None
) -> pd.DataFrame:
    """Measure the pitch and the energy of a fixed sample of a task's clips.

    The columns are `class`, `pitch` (in Hz, and missing for an unvoiced clip) and `energy` (in dB). A task
    without classes is cut into the low, middle and high third of `target`, which is by default its first
    target.
    """
    workspace = open_workspace(workspace)
    scope = scope_of(workspace, workspace.catalogue.task(task), split)
    corpus = scope.manifest.corpus
    scope.require_labels()  # Whoever has a recording could find its pitch here, and so its label.
    clips = scope.manifest.clips.iloc[scope.reference.rows]
    clips = clips.assign(label=_classes(scope.reference, target)).dropna(subset=["audio", "label"])
    if clips.empty:
        raise Refused(f"{corpus} was imported without recordings, so its pitch and energy are unknown")
    clips = clips.sample(frac=1, random_state=0).groupby("label").head(CLIPS_PER_CLASS)
    clips = clips.sort_values(["label", "id"], ignore_index=True)
    try:
        stream = load_features("prosody")[0].open(clips, "pooled", workspace.cache, Workers())
    except Refused:
        if not workspace.may_see_machine:  # The refusal names files on the server.
            raise Refused(f"the recordings of {corpus} cannot be read") from None
        raise
    pitch, energy = stream.matrix().T
    return pd.DataFrame({"class": clips["label"], "pitch": np.where(pitch, pitch, np.nan), "energy": energy})


def _classes(reference: Reference, target: str | None) -> "pd.Categorical[str]":
    task = reference.task
    if task.classes:
        return pd.Categorical.from_codes(reference.truth, pd.Index(task.classes))
    target = target or task.targets[0]
    if target not in task.targets:
        raise unknown("target", target, task.targets)
    values = reference.truth[:, task.targets.index(target)]
    thirds = np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)
    return pd.Categorical.from_codes(thirds, pd.Index([f"{n} {target}" for n in ("low", "middle", "high")]))
