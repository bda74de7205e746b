"""A user's recording of a noise or a room, of which any stretch can be read."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from affectbench.base.arrays import Floats, Floats32
from affectbench.base.errors import Refused


@dataclass(frozen=True)
class NoiseFile:
    path: Path
    key: bytes
    """Covers the content and, where it is FFmpeg, the decoder."""
    needs_ffmpeg: bool
    rate: int
    frames: int

    @classmethod
    def of(cls, path: Path, digest: bytes) -> "NoiseFile":
        import soundfile

        from affectbench.features.audio.containers import ffmpeg_format, refusing_unreadable
        from affectbench.features.cache.recording_keys import second_key

        if ffmpeg_format(path):
            key = second_key(digest)
            samples, rate = _decoded(path, key)
            return cls(path, key, True, rate, len(samples))
        with refusing_unreadable(path):
            about = soundfile.info(path)
        return cls(path, digest, False, about.samplerate, about.frames)

    def read(self, start: int, frames: int) -> Floats:
        """The first channel: a mean of several microphones would filter the sound."""
        import soundfile

        from affectbench.features.audio.containers import refusing_unreadable

        if self.needs_ffmpeg:
            return _decoded(self.path, self.key)[0][start : start + frames].astype(np.float64)
        with refusing_unreadable(self.path):
            samples: Floats = soundfile.read(self.path, frames, start, always_2d=True)[0][:, 0]
        if not np.isfinite(samples).all():
            raise Refused(f"{self.path} holds samples that are not finite. Remove it from the folder.")
        return samples

    def first_sound(self) -> int:
        start, block = 0, 1 << 15
        while len(samples := self.read(start, block)):
            if samples.any():
                return start + int(np.flatnonzero(samples)[0])
            start += block
        raise Refused(f"{self.path} is silent. Remove it from the folder.")


@lru_cache(maxsize=4)
def _decoded(path: Path, key: bytes) -> tuple[Floats32, int]:
    """FFmpeg cannot seek to an exact sample. With `key`, a file that was replaced is decoded again."""
    from affectbench.features.audio.waveforms import read_first_channel

    return read_first_channel(path)
