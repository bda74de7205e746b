"""What a visitor may see: which splits, and which part of each. `scope.Scope` applies this to all that is shown.

While a corpus is hosted, a visitor sees its phases, its `train` and `val` splits where no phase uses them, and
nothing else of it. An open corpus shows its clips' labels, so its splits are hidden if they repeat a hidden recording.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from affectbench.access.challenges import Challenge, installed
from affectbench.access.parts import known_clips, shares_clips
from affectbench.access.rules import Phase, in_words
from affectbench.access.viewers import WorkspaceView
from affectbench.base.arrays import Array
from affectbench.base.errors import Forbidden, Refused, unknown
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.spans import overlapping, times_of
from affectbench.scoring.reference import resolve_split, splits_of
from affectbench.scoring.task import Task, protocol_of

WHOLE, PUBLIC, PRIVATE, CURRENT = "all", "public", "private", "current"


def visible_splits(workspace: WorkspaceView, task: Task) -> tuple[str, ...]:
    return _visible(workspace, installed(workspace), task, workspace.manifest(task.corpus))


def default_split(workspace: WorkspaceView, task: Task) -> str | None:
    """The split of the task's current phase, or else its own default. None if the viewer may see no split."""
    try:
        return allowed_split(workspace, installed(workspace), task, workspace.manifest(task.corpus), None)
    except Forbidden:
        return None


def shared_splits(workspace: WorkspaceView, tasks: Sequence[Task]) -> tuple[list[str], str | None]:
    """The splits that the viewer may see of all a suite's tasks, and the default among them."""
    first, *others = (visible_splits(workspace, task) for task in tasks)
    shown = [split for split in first if all(split in each for each in others)]
    default = default_split(workspace, tasks[0])
    if default not in shown:
        default = shown[-1] if shown else None
    return shown, default


def checkable(workspace: WorkspaceView, task: Task, split: str | None) -> tuple[Task, Manifest]:
    """What a viewer's files are checked against: the clips that they may know of, by the ids they know."""
    manifest, challenge = workspace.manifest(task.corpus), installed(workspace)
    if challenge is None:
        return task, manifest
    default = allowed_split(workspace, challenge, task, manifest, split)
    chosen = task.model_copy(update={"default_split": default})
    # A task that scores a whole corpus has been refused above if any of that corpus is hidden.
    if not workspace.visitor or not protocol_of(task).uses_splits:
        return chosen, manifest
    require_begun(workspace, task, default)
    return chosen, known_clips(challenge, manifest, _visible(workspace, challenge, task, manifest), task)


def require_begun(workspace: WorkspaceView, task: Task, split: str) -> None:
    """A visitor's files are not checked against a phase that is still to come. That would list its clips."""
    challenge = installed(workspace) if workspace.visitor else None
    if challenge and (phase := challenge.phase(task, split)) and phase.state() == "upcoming":
        raise not_yet_open(phase)


def not_yet_open(phase: Phase) -> Forbidden:
    return Forbidden(f"phase {phase.name} opens at {in_words(phase.opens)}")


def allowed_split(
    workspace: WorkspaceView, challenge: Challenge | None, task: Task, manifest: Manifest, typed: str | None
) -> str:
    if challenge is None:
        return resolve_split(task, manifest, typed)
    phase, visible = challenge.rules.current(task.name), _visible(workspace, challenge, task, manifest)
    if typed is None and phase and phase.split in visible:
        return phase.split
    if (split := resolve_split(task, manifest, typed)) in visible:
        return split
    if typed is None and visible:
        return visible[-1]
    raise Forbidden(f"split {split} of {task.name} is not shown while the challenge is hosted")


def _visible(
    workspace: WorkspaceView, challenge: Challenge | None, task: Task, manifest: Manifest
) -> tuple[str, ...]:
    splits = splits_of(task, manifest)
    if not (workspace.visitor and challenge):
        return splits
    if task.corpus not in challenge.corpora:
        copied = (
            shares_clips(manifest, workspace.manifest(corpus), split) for corpus, split in challenge.held
        )
        if any(copied) or (manifest.open and copies_of_hidden(workspace, challenge, task.corpus).any()):
            return ()
        return splits
    free = set(challenge.free_splits(task.corpus))
    if manifest.open:
        free -= set(manifest.clips["split"][copies_of_hidden(workspace, challenge, task.corpus)])
    return tuple(split for split in splits if split in free or challenge.phase(task, split))


def allowed_part(workspace: WorkspaceView, phase: Phase, part: str) -> str:
    revealed = bool(phase.private_share) and phase.state() == "closed"
    if part == CURRENT:
        return PRIVATE if revealed else PUBLIC
    if part not in (WHOLE, PUBLIC, PRIVATE):
        raise unknown("part", part, (PUBLIC, PRIVATE, WHOLE))
    if part == PRIVATE and not phase.private_share:
        raise Refused(f"phase {phase.name} has no private part")
    if workspace.visitor and part == WHOLE:
        raise Forbidden(f"visitors see phase {phase.name} by its parts")
    if workspace.visitor and part == PRIVATE and not revealed:
        raise Forbidden(f"private scores appear when phase {phase.name} closes, at {in_words(phase.closes)}")
    return part


def copies_of_hidden(workspace: WorkspaceView, challenge: Challenge, corpus: str) -> Array:
    """For each clip of a corpus, whether a hidden split of any hosted corpus has its recording.

    A split that is in no phase yet is hidden too, since a later phase may use it.
    """
    hosted = tuple(workspace.manifest(name) for name in sorted(challenge.corpora))
    return _copies(challenge, hosted, workspace.manifest(corpus), workspace.cache)


@lru_cache(maxsize=16)
def _copies(challenge: Challenge, hosted: tuple[Manifest, ...], manifest: Manifest, cache: Path) -> Array:
    from affectbench.features.cache.sameness import recording_digests

    hidden = [each.clips[~each.clips["split"].isin(challenge.free_splits(each.corpus))] for each in hosted]
    tables = [manifest.clips, *hidden]
    audio = pd.concat([table["audio"] for table in tables], ignore_index=True)
    sounds = recording_digests(audio.dropna().tolist(), cache)
    recordings = pd.factorize(np.array([sounds.get(path, path) for path in audio.tolist()], object))[0]
    own, times = len(manifest.clips), np.concatenate([times_of(table) for table in tables])
    secret = own + np.flatnonzero(recordings[own:] >= 0)
    return overlapping(recordings, times, np.arange(own), secret)
