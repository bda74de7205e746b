"""Frames on their way from the cache to a network, one batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affectbench.arrays import Floats32, Ints
from affectbench.features.streams import Stream

_CLIPS_PER_READ = 32


def read_joined(streams: Sequence[Stream], positions: Ints) -> tuple[Floats32, Ints]:
    """The clips' frames end to end with the streams side by side, and each clip's number of frames.

    A stream with fewer frames for a clip than another has them repeated, evenly in time.
    """
    parts = [stream.read(positions) for stream in streams]
    lengths = np.max([[len(clip) for clip in clips] for clips in parts], axis=0)
    edges = np.cumsum([0, *(clips[0].shape[1] for clips in parts)])
    frames = np.empty((lengths.sum(), edges[-1]), np.float32)
    for clips, left, right in zip(parts, edges[:-1], edges[1:], strict=True):
        stretched = [_stretch(clip, length) for clip, length in zip(clips, lengths, strict=True)]
        np.concatenate(stretched, out=frames[:, left:right])
    return frames, lengths


def _stretch(clip: Floats32, length: int) -> Floats32:
    """
    >>> _stretch(np.array([0, 1, 2]), 6).tolist()
    [0, 0, 1, 1, 2, 2]
    """
    return clip if len(clip) == length else clip[(2 * np.arange(length) + 1) * len(clip) // (2 * length)]


@dataclass(frozen=True, eq=False)
class Scaler:
    """Each column's mean and standard deviation over all training frames."""

    mean: Floats32
    deviation: Floats32

    @classmethod
    def of(cls, streams: Sequence[Stream]) -> "Scaler":
        clips = np.arange(len(streams[0]))
        # Sums are taken about one frame, so that a large mean does not swamp a small variance.
        origin = read_joined(streams, clips[:1])[0][0].astype(np.float64)
        total, squares, count = np.zeros_like(origin), np.zeros_like(origin), 0
        for start in range(0, len(clips), _CLIPS_PER_READ):
            frames, lengths = read_joined(streams, clips[start : start + _CLIPS_PER_READ])
            for clip in np.split(frames, lengths.cumsum()[:-1]):
                offsets = clip - origin
                total += offsets.sum(axis=0)
                squares += np.einsum("ij,ij->j", offsets, offsets)
            count += len(frames)
        mean = origin + total / count
        deviation = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0)).astype(np.float32)
        varies = deviation > np.spacing(np.abs(mean).astype(np.float32))
        return cls(mean.astype(np.float32), np.where(varies, deviation, np.float32(1)))

    def standardise(self, frames: Floats32) -> Floats32:
        """In place."""
        frames -= self.mean
        frames /= self.deviation
        return frames


@dataclass(frozen=True, eq=False)
class Packing:
    """Clips of unequal length without padding: all first frames, then all second frames, and so on."""

    sizes: list[int]
    """How many clips have a frame at each time."""
    clips: Ints
    """Whose each packed frame is."""
    windows: Ints
    """For each packed frame, the rows around it in the end-to-end frames; one past the last row beyond its clip."""


def pack(lengths: Ints, kernel: int) -> Packing:
    """
    >>> packing = pack(np.array([1, 2]), kernel=3)
    >>> packing.sizes, packing.clips.tolist(), packing.windows.tolist()
    ([2, 1], [1, 0, 1], [[3, 1, 2], [3, 0, 3], [1, 2, 3]])
    """
    longest_first = np.argsort(-lengths, kind="stable")
    times, ranks = np.nonzero(np.arange(lengths.max())[:, None] < lengths[longest_first])
    clips = longest_first[ranks]
    around = times[:, None] + np.arange(kernel) - kernel // 2
    inside = (around >= 0) & (around < lengths[clips, None])
    starts = lengths.cumsum() - lengths
    windows = np.where(inside, starts[clips, None] + around, lengths.sum())
    return Packing(np.bincount(times).tolist(), clips, windows)
