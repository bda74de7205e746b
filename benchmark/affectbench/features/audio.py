"""Any recording as mono float32 at a chosen rate, and its cutting into what an extractor can take."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from affectbench.arrays import Floats32
from affectbench.errors import Refused

MAX_CLIP_SECONDS = 3600
DECODER = f"1/libsndfile {soundfile.__libsndfile_version__}/soxr {soxr.__version__}"
"""Whatever shapes a waveform besides the file."""
_BLOCK_SAMPLES = 1 << 20


class UnreadableAudio(Refused):
    def __init__(self, path: Path | str, fault: str) -> None:
        super().__init__(f"{path}: {fault}")
        self.fault = fault
        self.args = (path, fault)


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every block, which empties an MP3 decoder's bit reservoir.
        return False


def read_audio(path: Path | str, sample_rate: int) -> Floats32:
    """The mean of the file's channels at `sample_rate`. Only the result is ever whole in memory."""
    try:
        with _Sequential(path) as file:
            if file.frames > MAX_CLIP_SECONDS * file.samplerate:
                raise UnreadableAudio(path, "lasts longer than an hour, the limit for a clip")
            waveform, filled = np.empty(file.frames * sample_rate // file.samplerate + 2, np.float32), 0
            for block in _blocks(file, sample_rate):
                if not np.isfinite(block).all():
                    raise UnreadableAudio(path, "holds samples that are not finite")
                waveform[filled : filled + len(block)] = block
                filled += len(block)
    except soundfile.LibsndfileError as error:
        raise UnreadableAudio(path, f"cannot be read as audio: {error.error_string}") from None
    except TypeError:
        raise UnreadableAudio(path, "is raw audio, without a header that gives its rate") from None
    if not filled:
        raise UnreadableAudio(path, "holds no samples")
    return waveform[:filled]


def _blocks(file: soundfile.SoundFile, sample_rate: int) -> Iterator[Floats32]:
    resampler = None
    if file.samplerate != sample_rate:
        resampler = soxr.ResampleStream(file.samplerate, sample_rate, 1)
    size, left = max(1, _BLOCK_SAMPLES // file.channels), file.frames
    while left > 0 and len(block := file.read(min(size, left), dtype="float32")):
        left -= len(block)
        mono = block if block.ndim == 1 else block @ np.full(file.channels, 1 / file.channels, np.float32)
        yield resampler.resample_chunk(mono) if resampler else mono
    if resampler:
        yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def resample(waveform: Floats32, rate: int, new_rate: int) -> Floats32:
    return waveform if rate == new_rate else np.asarray(soxr.resample(waveform, rate, new_rate))


def padded(waveform: Floats32, samples: int) -> Floats32:
    """`waveform`, followed by as much silence as it takes to be `samples` long."""
    return waveform if len(waveform) >= samples else np.pad(waveform, (0, samples - len(waveform)))


def windows(waveform: Floats32, shortest: int, longest: float) -> list[Floats32]:
    """The fewest equal pieces of at most `longest` samples. Equal pieces leave no scrap at the end.

    >>> [len(window) for window in windows(np.ones(21, np.float32), 2, 10)]
    [7, 7, 7]
    """
    pieces = np.array_split(waveform, max(1, math.ceil(len(waveform) / longest)))
    return [padded(piece, shortest) for piece in pieces]
