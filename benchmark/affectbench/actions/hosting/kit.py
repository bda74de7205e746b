"""What participants are given: training labels and audio, submission templates and evaluation audio."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import soundfile

from affectbench.access.audit import record_alone
from affectbench.access.challenges import Challenge, installed
from affectbench.access.parts import published
from affectbench.access.scope import scope_of
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.access.visibility import copies_of_hidden
from affectbench.actions.data.tasks import blank_submission
from affectbench.base.atomic_files import new_folder
from affectbench.base.errors import Refused
from affectbench.base.progress import log, progress
from affectbench.base.wording import count, some
from affectbench.corpora.registry import ids_hide_labels
from affectbench.features.audio.decoding import open_recording
from affectbench.scoring.reference import Reference
from affectbench.scoring.task import Task
from affectbench.tables import name_key
from affectbench.tables.writing import csv_bytes

Recording = tuple[str, Path, bool]
"""A clip's audio, where that goes, and whether it must lose its tags on the way."""


def write_kit(folder: Path | str, *, workspace: WorkspaceLike = None) -> Path:
    """Write the participants' kit as a new folder, with a folder in it for each split, and return it."""
    workspace = open_local(workspace, "write the kit")
    if (challenge := installed(workspace)) is None:
        raise Refused('no rules are installed. See "affectbench host -h".')
    names = dict.fromkeys(task for phase in challenge.rules.phases for task in phase.tasks)
    tasks = [workspace.catalogue.task(name) for name in names]
    with new_folder(folder) as kit:
        recordings: list[Recording] = []
        corpora = dict.fromkeys(task.corpus for task in tasks)
        for corpus in corpora:
            these = [task for task in tasks if task.corpus == corpus]
            root = kit / corpus if len(corpora) > 1 else kit
            if workspace.manifest(corpus).clips["audio"].isna().any():
                log.warning("the kit has no audio for the clips of %s that were imported without it", corpus)
            recordings += _training(workspace, challenge, these, root)
            recordings += _evaluation(workspace, challenge, these, root)
        _write_audio(list(dict.fromkeys(recordings)))
    record_alone(workspace, "kit written", str(folder))
    return Path(folder)


def _training(
    workspace: WorkspaceView, challenge: Challenge, tasks: list[Task], root: Path
) -> Iterator[Recording]:
    """The training splits that no phase holds back, without their copies of hidden recordings."""
    corpus, clips = tasks[0].corpus, workspace.manifest(tasks[0].corpus).clips
    targets = {name_key(target) for task in tasks for target in task.targets}
    labels = [name for name in clips.columns if name_key(name) in targets]
    copied = copies_of_hidden(workspace, challenge, corpus)
    for split in challenge.free_splits(corpus):
        inside = clips["split"] == split
        if not inside.any():
            continue
        if left_out := clips["id"][inside & copied].tolist():
            log.warning(
                "left %s of split %s out of the kit, because the same recording is in a hidden split: %s",
                *(count(len(left_out), "clip"), split, some(left_out)),
            )
        rows = clips[inside & ~copied]
        names = rows["audio"].map(lambda path: Path(path).name, na_action="ignore").astype("str")
        if names.dropna().str.casefold().duplicated().any():
            names = pd.Series(range(len(rows)), rows.index).astype("str") + "-" + names
        table = rows[["id", "speaker", "split", *labels]].assign(audio="audio/" + names)
        (root / split).mkdir(parents=True)
        table = table.dropna(axis="columns", how="all").rename(columns={"id": tasks[0].id_column})
        (root / split / "labels.csv").write_bytes(csv_bytes(table))
        for path, name in zip(rows["audio"].dropna().tolist(), names.dropna().tolist(), strict=True):
            yield path, root / split / "audio" / name, False


def _evaluation(
    workspace: WorkspaceView, challenge: Challenge, tasks: list[Task], root: Path
) -> Iterator[Recording]:
    audio = workspace.manifest(tasks[0].corpus).clips["audio"]
    for phase in challenge.rules.phases:
        for task in (task for task in tasks if task.name in phase.tasks):
            clips, _ = published(challenge, scope_of(workspace, task, phase.split).whole)
            folder = root / _folder_name(clips)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{task.name}.csv").write_bytes(csv_bytes(blank_submission(clips)))
            opaque = not ids_hide_labels(task.corpus)
            for clip, path in audio.iloc[clips.rows].set_axis(clips.ids).dropna().items():
                yield path, folder / "audio" / (f"{clip}.wav" if opaque else Path(path).name), opaque


def _folder_name(clips: Reference) -> str:
    return "".join(c if c.isalnum() else "-" for c in clips.split)


def _write_audio(recordings: list[Recording]) -> None:
    """In the order given, which for opaque ids is shuffled, so that the files' times say nothing either."""
    for folder in {target.parent for _, target, _ in recordings}:
        folder.mkdir()
    with progress(f"Writing {count(len(recordings), 'recording')}", len(recordings)) as advance:
        for source, target, strip in recordings:
            if strip:
                _samples_alone(source, target)
            else:
                shutil.copyfile(source, target)
            advance(1)


def _samples_alone(source: str, target: Path) -> None:
    """A file's tags can name its emotion or its speaker. The samples are kept exactly."""
    with open_recording(source) as recording:
        whole = recording.subtype in ("PCM_16", "PCM_24", "PCM_32")
        subtype = recording.subtype if whole else "FLOAT"
        with soundfile.SoundFile(target, "w", recording.rate, recording.channels, subtype) as copy:
            for block in recording.blocks("int32" if whole else "float32"):
                copy.write(block)
