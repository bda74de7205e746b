"""What participants are given: training labels and audio, submission templates and evaluation audio."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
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
from affectbench.corpora.spans import WHOLE, Span, spans_of
from affectbench.features.audio.clips import open_clip
from affectbench.scoring.reference import Reference, unlabelled_reference
from affectbench.scoring.task import Task
from affectbench.tables import name_key
from affectbench.tables.writing import csv_bytes


class _AudioFile(NamedTuple):
    source: str
    span: Span
    target: Path
    strip: bool
    """Whether a whole file must lose its tags on the way. A part always does."""


def write_kit(folder: Path | str, *, workspace: WorkspaceLike = None) -> Path:
    """Write the participants' kit as a new folder, with a folder in it for each split, and return it."""
    workspace = open_local(workspace, "write the kit")
    if (challenge := installed(workspace)) is None:
        raise Refused('no rules are installed. Install them with "affectbench host FILE".')
    names = dict.fromkeys(task for phase in challenge.rules.phases for task in phase.tasks)
    tasks = [workspace.catalogue.task(name) for name in names]
    with new_folder(folder) as kit:
        recordings: list[_AudioFile] = []
        corpora = dict.fromkeys(task.corpus for task in tasks)
        for corpus in corpora:
            these = [task for task in tasks if task.corpus == corpus]
            root = kit / corpus if len(corpora) > 1 else kit
            if workspace.manifest(corpus).clips["audio"].isna().any():
                log.warning("the kit has no audio for the clips of %s that were imported without it", corpus)
            recordings += _training(workspace, challenge, these, root)
            recordings += _evaluation(workspace, challenge, these, root)
        _write_audio(list(dict.fromkeys(recordings)), kit)
    record_alone(workspace, "kit written", str(folder))
    return Path(folder)


def _training(
    workspace: WorkspaceView, challenge: Challenge, tasks: list[Task], root: Path
) -> Iterator[_AudioFile]:
    """The training splits that no phase holds back, without their copies of hidden recordings."""
    corpus, clips = tasks[0].corpus, workspace.manifest(tasks[0].corpus).clips
    targets = {name_key(target) for task in tasks for target in task.targets}
    labels = [name for name in clips.columns if name_key(name) in targets]
    copied = copies_of_hidden(workspace, challenge, corpus)
    for split in challenge.free_splits(corpus):
        inside = clips["split"] == split
        if not inside.any():
            continue
        kept = [unlabelled_reference(task, workspace.manifest(corpus), split).rows for task in tasks]
        inside &= np.isin(np.arange(len(clips)), np.concatenate(kept))
        if left_out := clips["id"][inside & copied].tolist():
            log.warning(
                "left %s of split %s out of the kit, because the same recording is in a hidden split: %s",
                *(count(len(left_out), "clip"), split, some(left_out)),
            )
        rows = clips[inside & ~copied]
        names = rows["audio"].map(lambda path: Path(path).name, na_action="ignore").astype("str")
        spans = spans_of(rows)
        names = names.where(
            np.array([span == WHOLE for span in spans], bool),
            names.str.replace(r"\.\w+$", "", regex=True) + ".wav",
        )
        if names.dropna().str.casefold().duplicated().any():
            names = pd.Series(range(len(rows)), rows.index).astype("str") + "-" + names
        table = rows[["id", "speaker", "split", *labels]].assign(audio="audio/" + names)
        (root / split).mkdir(parents=True)
        table = table.dropna(axis="columns", how="all").rename(columns={"id": tasks[0].id_column})
        (root / split / "labels.csv").write_bytes(csv_bytes(table))
        for path, span, name in zip(rows["audio"].tolist(), spans, names.tolist(), strict=True):
            if pd.notna(path):
                yield _AudioFile(path, span, root / split / "audio" / name, strip=False)


def _evaluation(
    workspace: WorkspaceView, challenge: Challenge, tasks: list[Task], root: Path
) -> Iterator[_AudioFile]:
    manifest = workspace.manifest(tasks[0].corpus)
    for phase in challenge.rules.phases:
        for task in (task for task in tasks if task.name in phase.tasks):
            clips, _ = published(challenge, scope_of(workspace, task, phase.split).whole)
            folder = root / _folder_name(clips)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{task.name}.csv").write_bytes(csv_bytes(blank_submission(clips)))
            opaque = not ids_hide_labels(task.corpus)
            rows = manifest.clips.iloc[clips.rows]
            for clip, path, span in zip(clips.ids, rows["audio"].tolist(), spans_of(rows), strict=True):
                if pd.notna(path):
                    name = f"{clip}.wav" if opaque or span != WHOLE else Path(path).name
                    yield _AudioFile(path, span, folder / "audio" / name, strip=opaque)


def _folder_name(clips: Reference) -> str:
    return "".join(c if c.isalnum() else "-" for c in clips.split)


def _write_audio(recordings: list[_AudioFile], kit: Path) -> None:
    """In the order given, which for opaque ids is shuffled, so that the files' times say nothing either."""
    for folder in {recording.target.parent for recording in recordings}:
        folder.mkdir()
    with (
        tempfile.TemporaryDirectory(dir=kit) as scratch,
        progress(f"Writing {count(len(recordings), 'recording')}", len(recordings)) as advance,
    ):
        # Parts are cut first, in the order of their times, which takes one pass through a recording.
        parts = sorted(recording for recording in recordings if recording.span != WHOLE)
        cut = {part: Path(scratch, f"{number}.wav") for number, part in enumerate(parts)}
        for part, file in cut.items():
            _samples_alone(part, file)
        for recording in recordings:
            if recording in cut:
                shutil.copyfile(cut[recording], recording.target)
                cut[recording].unlink()
            elif recording.strip:
                _samples_alone(recording, recording.target)
            else:
                shutil.copyfile(recording.source, recording.target)
            advance(1)


def _samples_alone(clip: _AudioFile, target: Path) -> None:
    """A file's tags can name its emotion or its speaker. The samples are kept exactly."""
    with open_clip(clip.source, clip.span) as recording:
        whole = recording.subtype in ("PCM_16", "PCM_24", "PCM_32")
        subtype = recording.subtype if whole else "FLOAT"
        with soundfile.SoundFile(target, "w", recording.rate, recording.channels, subtype) as copy:
            for block in recording.blocks("int32" if whole else "float32"):
                copy.write(block)
