"""The noises and rooms that conditions draw from: generated, or the user's recordings."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from affectbench.base.arrays import Floats
from affectbench.base.errors import Refused
from affectbench.base.file_digest import file_digest
from affectbench.base.progress import log
from affectbench.base.wording import count
from affectbench.corpora.audio_files import find_audio
from affectbench.features.distortion import synthesis
from affectbench.features.distortion.noise_files import NoiseFile
from affectbench.features.distortion.synthesis import RATE as RATE

Kind = Literal["noise", "room"]
Use = Literal["evaluation", "training"]

_SEEDS = {"evaluation": range(20), "training": range(1000, 1020)}
_MAX_RESPONSE_SECONDS = 10


@dataclass(frozen=True)
class Bank:
    kind: Kind
    sounds: tuple[int | NoiseFile, ...]
    """Seeds of generated sounds, or files."""
    content: str = ""
    """A digest of the files."""

    def stretch(self, draw: int, offset: int, length: int) -> Floats:
        """`length` samples of one noise, looped if it is shorter."""
        sound = self.sounds[draw % len(self.sounds)]
        if isinstance(sound, NoiseFile):
            return _recorded_stretch(sound, offset, length)
        noise = synthesis.noise(sound)
        return noise.take(np.arange(length) + offset % len(noise), mode="wrap")

    def response(self, draw: int) -> Floats:
        sound = self.sounds[draw % len(self.sounds)]
        return _recorded_response(sound) if isinstance(sound, NoiseFile) else synthesis.room(sound)


def bank(kind: Kind, folder: Path | None, use: Use) -> Bank:
    """A folder's distinct files are dealt out in turn to evaluation and training, whatever their names."""
    generated = Bank(kind, tuple(_SEEDS[use]))
    if folder is None:
        return generated
    if not (paths := find_audio(Path(folder).expanduser().absolute())):
        raise Refused(f"{folder} is not a folder that holds audio files, so it gives no {kind}s")
    files = {file_digest(path): path for path in paths}
    digests = sorted(files)[1::2] if use == "training" else sorted(files)[::2]
    if not digests:
        log.info("Evaluation takes the only %s in %s, so training uses generated ones.", kind, folder)
        return generated
    sounds = []
    for digest in digests:
        sound = NoiseFile.of(files[digest], digest)
        sound.first_sound()  # Refuses a silent file before any work is done.
        sounds.append(sound)
    log.info("For %s: %s of the %d in %s", use, count(len(digests), kind), len(files), folder)
    content = hashlib.sha256("".join(sound.key.hex() for sound in sounds).encode()).hexdigest()
    return Bank(kind, tuple(sounds), content)


def _resampled(samples: Floats, rate: int) -> Floats:
    from affectbench.features.audio.waveforms import resample

    return resample(samples.astype(np.float32), rate, RATE).astype(np.float64)


def _recorded_stretch(file: NoiseFile, offset: int, length: int) -> Floats:
    frames = -(-length * file.rate // RATE)
    if file.frames > frames:
        samples = file.read(offset % (file.frames - frames), frames)
    else:
        samples = np.roll(whole := file.read(0, file.frames), offset % len(whole))
    # No gain brings digital silence to a given level.
    if not samples[:frames].any():
        samples = file.read(file.first_sound(), frames)
    return np.resize(_resampled(np.resize(samples, frames), file.rate), length)


def _recorded_response(file: NoiseFile) -> Floats:
    margin = file.rate // 100
    samples = file.read(max(0, file.first_sound() - margin), _MAX_RESPONSE_SECONDS * file.rate)
    return _resampled(np.pad(samples, margin), file.rate)
