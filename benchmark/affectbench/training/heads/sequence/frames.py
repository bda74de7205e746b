"""Frames on their way from the cache to a network, one batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from affectbench.base.arrays import Floats32, Ints
from affectbench.features.streams import Stream
from affectbench.training.heads.scaling import Scaler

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


def scaler_of(streams: Sequence[Stream]) -> Scaler:
    """Over all the clips' frames, of which only a few clips' are in memory at a time."""
    reads = np.split(np.arange(len(streams[0])), range(_CLIPS_PER_READ, len(streams[0]), _CLIPS_PER_READ))
    return Scaler.of(read_joined(streams, clips)[0] for clips in reads)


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
