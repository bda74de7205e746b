"""The noises and rooms that conditions draw from: generated, or the user's recordings."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from affectbench.arrays import Floats
from affectbench.corpora.recordings import find_audio
from affectbench.errors import Refused, count
from affectbench.features import synthesis
from affectbench.features.digests import file_digest
from affectbench.features.synthesis import RATE as RATE
from affectbench.progress import log

Kind = Literal["noise", "room"]
Use = Literal["evaluation", "training"]

_SEEDS = {"evaluation": range(20), "training": range(1000, 1020)}
_MAX_RESPONSE_SECONDS = 10


@dataclass(frozen=True)
class Bank:
    kind: Kind
    sounds: tuple[int | Path, ...]
    """Seeds of generated sounds, or files."""
    content: str = ""
    """A digest of the files."""

    def stretch(self, draw: int, offset: int, length: int) -> Floats:
        """`length` samples of one noise, looped if it is shorter."""
        sound = self.sounds[draw % len(self.sounds)]
        if isinstance(sound, Path):
            return _recorded_stretch(sound, offset, length)
        noise = synthesis.noise(sound)
        return noise.take(np.arange(length) + offset % len(noise), mode="wrap")

    def response(self, draw: int) -> Floats:
        sound = self.sounds[draw % len(self.sounds)]
        return _recorded_response(sound) if isinstance(sound, Path) else synthesis.room(sound)


def bank(kind: Kind, folder: Path | None, use: Use) -> Bank:
    """A folder's distinct files are dealt out in turn to evaluation and training, whatever their names."""
    generated = Bank(kind, tuple(_SEEDS[use]))
    if folder is None:
        return generated
    if not (paths := find_audio(Path(folder).expanduser().absolute())):
        raise Refused(f"{folder} is not a folder that holds audio files, so it gives no {kind}s")
    files = {file_digest(path).hex(): path for path in paths}
    digests = sorted(files)[use == "training" :: 2]
    if not digests:
        log.info("Evaluation takes the only %s in %s, so training uses generated ones.", kind, folder)
        return generated
    for digest in digests:
        _first_sound(files[digest])
    log.info("For %s: %s of the %d in %s", use, count(len(digests), kind), len(files), folder)
    content = hashlib.sha256("".join(digests).encode()).hexdigest()
    return Bank(kind, tuple(files[digest] for digest in digests), content)


def _read(path: Path, start: int, frames: int) -> Floats:
    """The first channel: a mean of several microphones would filter the sound."""
    import soundfile

    try:
        samples: Floats = soundfile.read(path, frames, start, always_2d=True)[0][:, 0]
    except soundfile.SoundFileError as error:
        raise Refused(f"cannot read {path} as audio: {error}") from None
    if not np.isfinite(samples).all():
        raise Refused(f"{path} holds samples that are not finite. Remove it from the folder.")
    return samples


def _first_sound(path: Path) -> int:
    start, block = 0, 1 << 15
    while len(samples := _read(path, start, block)):
        if samples.any():
            return start + int(np.flatnonzero(samples)[0])
        start += block
    raise Refused(f"{path} is silent. Remove it from the folder.")


def _resampled(samples: Floats, rate: int) -> Floats:
    from affectbench.features.audio import resample

    return resample(samples.astype(np.float32), rate, RATE).astype(np.float64)


def _recorded_stretch(path: Path, offset: int, length: int) -> Floats:
    import soundfile

    about = soundfile.info(path)
    frames = -(-length * about.samplerate // RATE)
    if about.frames > frames:
        samples = _read(path, offset % (about.frames - frames), frames)
    else:
        samples = np.roll(whole := _read(path, 0, -1), offset % len(whole))
    # No gain brings digital silence to a given level.
    if not samples[:frames].any():
        samples = _read(path, _first_sound(path), frames)
    return np.resize(_resampled(np.resize(samples, frames), about.samplerate), length)


def _recorded_response(path: Path) -> Floats:
    import soundfile

    rate = soundfile.info(path).samplerate
    samples = _read(path, max(0, _first_sound(path) - rate // 100), _MAX_RESPONSE_SECONDS * rate)
    return _resampled(np.pad(samples, rate // 100), rate)
