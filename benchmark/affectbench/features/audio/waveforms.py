"""Any recording as mono float32 at a chosen rate, and its cutting into what an extractor can take."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

from affectbench.base.arrays import Floats32
from affectbench.corpora.spans import WHOLE, Span
from affectbench.features.audio.clips import open_clip
from affectbench.features.audio.containers import UnreadableAudio as UnreadableAudio
from affectbench.features.audio.decoding import open_recording

DECODER = f"1/libsndfile {soundfile.__libsndfile_version__}/soxr {soxr.__version__}"
"""What shapes every waveform besides the file. FFmpeg's version is in the keys of the files that it reads."""
_CANCELLED = 0.1
"""Channels cancel if their sum has less than this share of their power. Unrelated channels keep all of it."""


def read_audio(path: Path | str, sample_rate: int, span: Span = WHOLE) -> Floats32:
    """The mean of the clip's channels at `sample_rate`, or one channel if they cancel each other.

    Only the result is ever whole in memory.
    """
    with open_clip(path, span) as recording:
        mixer = _Mixer(recording.channels)
        means = map(mixer.mean, recording.blocks("float32"))
        waveform = _joined(path, _resampled(means, recording.rate, sample_rate))
    if mixer.cancels():
        with open_clip(path, span) as recording:
            channel = (block[:, mixer.loud_channel()].copy() for block in recording.blocks("float32"))
            waveform = _joined(path, _resampled(channel, recording.rate, sample_rate))
    return waveform


def read_first_channel(path: Path | str) -> tuple[Floats32, int]:
    """The samples, and the file's own rate."""
    with open_recording(path) as recording:
        return _joined(path, (block[:, 0] for block in recording.blocks("float32"))), recording.rate


def channels_cancel(path: Path | str) -> bool:
    with open_recording(path) as recording:
        mixer = _Mixer(recording.channels)
        if recording.channels > 1:
            for block in recording.blocks("float32"):
                mixer.measure(block)
    return mixer.cancels()


class _Mixer:
    """Averages channels, and keeps their covariance to tell afterwards whether they cancelled."""

    def __init__(self, channels: int) -> None:
        self.covariance = np.zeros((channels, channels))

    def mean(self, block: Floats32) -> Floats32:
        channels = block.shape[1]
        if channels == 1:
            return block[:, 0]
        self.measure(block)
        return block @ np.full(channels, 1 / channels, np.float32)

    def measure(self, block: Floats32) -> None:
        by_channel = block.T.copy()
        with np.errstate(all="ignore"):  # Samples that are not finite are refused later.
            by_channel -= by_channel.mean(axis=1, keepdims=True)
            self.covariance += by_channel @ by_channel.T

    def cancels(self) -> bool:
        return bool(self.covariance.sum() < _CANCELLED * self.covariance.trace())

    def loud_channel(self) -> int:
        """The first with at least half the power of the loudest, so that rounding does not decide."""
        powers = self.covariance.diagonal()
        return int(np.argmax(powers >= powers.max() / 2))


def _resampled(blocks: Iterable[Floats32], rate: int, new_rate: int) -> Iterator[Floats32]:
    if rate == new_rate:
        yield from blocks
        return
    resampler = soxr.ResampleStream(rate, new_rate, 1)
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def _joined(path: Path | str, blocks: Iterable[Floats32]) -> Floats32:
    samples = bytearray()  # It grows in place, whereas joining a list would hold the result twice.
    for block in blocks:
        if not np.isfinite(block).all():
            raise UnreadableAudio(path, "holds samples that are not finite")
        samples += np.ascontiguousarray(block).data
    if not samples:
        raise UnreadableAudio(path, "holds no samples")
    return np.frombuffer(samples, np.float32)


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
