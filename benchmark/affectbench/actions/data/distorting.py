"""Writing a corpus under one condition as WAV files, for systems outside the benchmark."""

import io
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import pandas as pd
import soundfile

from affectbench.access.viewers import WorkspaceLike, open_local
from affectbench.base.atomic_files import replacing
from affectbench.base.display import displayed
from affectbench.base.errors import Refused, unknown
from affectbench.base.progress import progress
from affectbench.base.wording import count, some
from affectbench.corpora.spans import Span, spans_of
from affectbench.features.audio.waveforms import read_audio
from affectbench.features.cache.recording_keys import clip_digest
from affectbench.features.distortion.conditions import DISTORTIONS, Condition, conditions
from affectbench.features.distortion.synthesis import RATE
from affectbench.parallel.workers import Workers
from affectbench.tables.clip_ids import AUDIO_ENDING

_CLIPS_PER_UNIT = 64


@displayed("corpus", "condition", "folder")
@dataclass(frozen=True)
class Distorted:
    corpus: str
    condition: str
    """The full key, for `submit`."""
    folder: Path
    clips: int
    synthetic: bool


class _Job(NamedTuple):
    source: str
    span: Span
    target: Path


def distort_corpus(
    corpus: str,
    condition: str,
    out: Path | str,
    *,
    split: str | None = None,
    noises: Path | None = None,
    rooms: Path | None = None,
    workspace: WorkspaceLike = None,
) -> Distorted:
    """Write a corpus's clips into the folder `out`, with the noise or reverberation that `run` would add.

    `split` keeps only the clips of one split. No file is ever overwritten.
    """
    workspace, out = open_local(workspace, "write audio"), Path(out).expanduser()
    if condition.strip().lower() not in DISTORTIONS:
        raise unknown("distortion", condition, DISTORTIONS)
    manifest = workspace.manifest(corpus.strip().lower())
    clips = manifest.clips_in(split)
    if len(silent := clips["id"][clips["audio"].isna()]):
        raise Refused(
            f"{manifest.corpus} has no audio for {count(len(silent), 'clip')}: {some(silent.tolist())}"
        )
    [chosen] = conditions(condition, noises, rooms)

    # Sorted, the parts of a recording are read in one pass.
    jobs = sorted(map(_Job, clips["audio"].tolist(), spans_of(clips), _targets(clips["id"], out)))
    present = {job.target for job in jobs if job.target.exists()}
    with progress(f"Writing {count(len(jobs), 'clip')} under {chosen.name}", len(jobs)) as advance:
        # Files already there are checked first, so that a folder never mixes two conditions.
        for step, exists in ((_compare, True), (_write, False)):
            due = [job for job in jobs if (job.target in present) == exists]
            units = [due[start : start + _CLIPS_PER_UNIT] for start in range(0, len(due), _CLIPS_PER_UNIT)]
            for done in Workers().map(partial(step, chosen), units, threads=True):
                advance(done)
    return Distorted(manifest.corpus, chosen.key, out, len(jobs), manifest.synthetic)


def _targets(ids: pd.Series, out: Path) -> list[Path]:
    """Each file's name is a spelling of its clip's id."""
    names = ids.str.replace(rf"^\[(\d+)\]$|{AUDIO_ENDING}", r"\1", regex=True)
    paths = [PureWindowsPath(f"{name}.wav") for name in names.tolist()]
    unfit = (
        pd.Series([bool(path.anchor) or ".." in path.parts for path in paths]) | pd.Series(paths).duplicated()
    )
    if unfit.any():
        raise Refused(
            f"these ids cannot name a file of their own in {out}: {some(ids.array[unfit].tolist())}"
        )
    return [out.joinpath(*path.parts) for path in paths]


def _wav(condition: Condition, source: str, span: Span) -> bytes:
    waveform = condition.apply(read_audio(source, RATE, span), RATE, clip_digest(source, span).hex())
    content = io.BytesIO()
    soundfile.write(content, waveform, RATE, "PCM_24", format="WAV")
    return content.getvalue()


def _compare(condition: Condition, jobs: list[_Job]) -> int:
    for source, span, target in jobs:
        if target.read_bytes() != _wav(condition, source, span):
            raise Refused(
                f"{target} exists, and is not this clip under {condition.key}. Choose an empty folder."
            )
    return len(jobs)


def _write(condition: Condition, jobs: list[_Job]) -> int:
    for source, span, target in jobs:
        content = _wav(condition, source, span)
        with replacing(target) as file:
            file.write(content)
    return len(jobs)
