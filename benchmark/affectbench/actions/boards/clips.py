"""Single clips: how well entries do on each, and what one sounds like."""

import io
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from affectbench.access.scope import scope_of
from affectbench.access.viewers import WorkspaceLike, open_workspace
from affectbench.base.arrays import Array, Floats
from affectbench.base.errors import Refused, Unknown
from affectbench.corpora.spans import has_times, spans_of
from affectbench.scoring.reference import Reference

SECONDS_PLAYED = 30
_SAMPLE_RATE = 16_000


def _clip_scores(reference: Reference, values: Array) -> Floats:
    """For each clip of one run, 1 or 0 for a right or a wrong class, or else the mean absolute error."""
    if reference.task.classes:
        return np.asarray(values == reference.truth, np.float64)
    return np.asarray(np.abs(values - reference.truth).mean(axis=1))


def hardest_first(
    reference: Reference, entries: Mapping[str, Iterable[Array]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each clip's score for each entry, and its speaker, its labels and what the entries make of it.

    Each entry weighs the same, however many runs it has. Of equally hard clips, those come first on whose
    wrong class the entries agree most, because their labels are the likeliest to be wrong.
    """
    task, every_clip = reference.task, np.arange(len(reference))
    answers, scores = np.zeros((len(reference), len(task.outputs))), {}
    for name, runs in entries.items():
        each_run, own_answers = [], np.zeros_like(answers)
        for values in runs:
            each_run.append(_clip_scores(reference, values))
            if task.classes:
                own_answers[every_clip, values] += 1
            else:
                own_answers += values
        scores[name] = np.mean(each_run, axis=0)
        answers += own_answers / len(each_run) / len(entries)
    mean = np.mean(list(scores.values()), axis=0).round(12)
    facts: dict[str, Sequence[object] | Array | pd.Index] = {"speaker": reference.speakers.to_numpy()}
    if task.classes:
        answers[every_clip, reference.truth] = 0
        answers, classes = answers.round(12), pd.Index(task.classes)
        facts["label"] = classes.take(reference.truth)
        facts["taken for"] = classes.take(answers.argmax(axis=1)).where(answers.max(axis=1) > 0)
        order = np.lexsort((-answers.max(axis=1), mean))
    else:
        for target, truth, predicted in zip(task.targets, reference.truth.T, answers.T, strict=True):
            facts |= {target: truth, f"predicted {target}": predicted}
        order = np.argsort(-mean, kind="stable")
    ids = reference.ids.rename("clip")
    return pd.DataFrame(scores, ids).iloc[order], pd.DataFrame(facts, ids).iloc[order]


def clip_audio(task: str, clip: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> bytes:
    """A scored clip as a FLAC file, mono at 16 kHz, for a viewer who may see its label.

    It holds only the clip's own part of its recording, and of that the first `SECONDS_PLAYED`.
    """
    import soundfile  # Imported late, because a breakdown should not wait for the audio libraries.

    from affectbench.features.audio.waveforms import read_audio

    workspace = open_workspace(workspace)
    scope = scope_of(workspace, workspace.catalogue.task(task), split)
    scope.require_labels()
    reference, clips = scope.reference, scope.manifest.clips
    if clip not in reference.ids:
        raise Unknown(f"split {reference.split} of {task} has no such clip")
    row = reference.rows[reference.ids.get_loc(clip)]
    if pd.isna(path := clips["audio"].iloc[row]):
        raise Refused(f"{scope.manifest.corpus} was imported without this recording")
    # Where an earlier release imported parts without their times, only all the rows together show that.
    heard = clips.iloc[[row]] if has_times(clips) else clips
    try:
        waveform = read_audio(path, _SAMPLE_RATE, spans_of(heard)[0])
    except Refused:
        if not workspace.may_see_machine:  # The refusal names files on the server.
            raise Refused("the recording cannot be read") from None
        raise
    file = io.BytesIO()
    soundfile.write(file, waveform[: SECONDS_PLAYED * _SAMPLE_RATE].clip(-1, 1), _SAMPLE_RATE, format="FLAC")
    return file.getvalue()
