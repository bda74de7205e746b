"""A clip's samples: a whole recording, or exactly those that a slice of the whole recording would have.

Uncompressed audio and FLAC are read by seeking. A lossy decoder carries state from frame to frame, and gives
other samples after a seek. Such a recording is decoded from its start, and each thread keeps its place in it, so
clips that are read in the order of their times cost one pass together.
"""

import math
import os
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import soundfile

from affectbench.base.arrays import Array
from affectbench.corpora.spans import WHOLE, Span
from affectbench.features.audio.containers import UnreadableAudio, ffmpeg_format, refusing_unreadable
from affectbench.features.audio.decoding import Recording, check_length, open_any_length, open_recording

_ROUNDING_SECONDS = 0.1
"""A clip may end so long after its recording: times are rounded, and MP3 decoders differ on where one ends."""
_SEEKS_EXACTLY = ("PCM_S8", "PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")
_BLOCK_FRAMES = 1 << 18
_thread = threading.local()


class FileState(NamedTuple):
    """It differs once the file has been written to or replaced."""

    path: str
    status: tuple[int, ...]

    @classmethod
    def of(cls, path: Path | str) -> "FileState":
        with refusing_unreadable(path):
            status = Path(path).stat()
        return cls(os.fspath(path), (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@contextmanager
def open_clip(path: Path | str, span: Span) -> Iterator[Recording]:
    """Raises `UnreadableAudio`, now or from `blocks`, unless the whole clip can be read."""
    if span == WHOLE:
        with open_recording(path) as recording:
            yield recording
        return
    if not 0 <= span.start < span.end:
        raise UnreadableAudio(path, f"has nothing from {span.start:.10g} s to {span.end:.10g} s")
    if math.isfinite(span.end):
        check_length(path, span.end - span.start)
    state = FileState.of(path)
    if _seeks_exactly(state):
        with refusing_unreadable(path):
            file = soundfile.SoundFile(path)
        with file:
            yield Recording(file.samplerate, file.channels, file.subtype, partial(_by_seeking, file, span))
    else:
        decoder = _decoder_before(state, span.start)
        yield replace(decoder.recording, blocks=lambda dtype: iter(decoder.read(span)))


@lru_cache(maxsize=64)
def _seeks_exactly(state: FileState) -> bool:
    """It is remembered, because checking that a file is whole can read all of it."""
    if ffmpeg_format(state.path):
        return False
    with open_any_length(state.path) as recording:
        return recording.subtype in _SEEKS_EXACTLY


def _frames_of(path: str, span: Span, rate: int, length: int) -> range:
    """The clip's frames in a recording of `length` frames."""
    first, seconds = round(span.start * rate), length / rate
    if first >= length or seconds + _ROUNDING_SECONDS < span.end < math.inf:
        where = f"starts at {span.start:.10g}" if first >= length else f"ends at {span.end:.10g}"
        raise UnreadableAudio(
            path,
            f"the clip {where} s, but its recording lasts {seconds:.3f} s. "
            "Give times in seconds or, if the file is already cut, import with --column start= --column end=",
        )
    end = min(span.end, seconds)
    check_length(path, end - span.start)
    return range(first, round(end * rate))


def _by_seeking(file: soundfile.SoundFile, span: Span, dtype: str) -> Iterator[Array]:
    path = str(file.name)
    frames = _frames_of(path, span, file.samplerate, file.frames)
    with refusing_unreadable(path):
        file.seek(frames.start)
        for start in frames[::_BLOCK_FRAMES]:
            size = min(_BLOCK_FRAMES, frames.stop - start)
            block = file.read(size, dtype=dtype, always_2d=True)
            if len(block) < size:
                raise UnreadableAudio(path, "is damaged: it holds less audio than its header states")
            yield block


class _Decoder:
    """Goes through a recording once. It keeps the last clip's blocks, since the next clip may overlap it."""

    def __init__(self, state: FileState) -> None:
        self.state = state
        opened = ExitStack()
        self.recording = opened.enter_context(open_any_length(state.path))
        weakref.finalize(self, opened.close)
        self._blocks = self.recording.blocks("float32")
        self._kept: deque[Array] = deque()
        self.kept_from = self._decoded = 0
        self._fault: str | None = None

    def read(self, span: Span) -> list[Array]:
        path, rate = self.state.path, self.recording.rate
        first = round(span.start * rate)
        self._forget_before(first)
        while self._decoded <= span.end * rate and self._decode_block():
            self._forget_before(first)
            check_length(path, min(span.end, self._decoded / rate) - span.start)
        frames = _frames_of(path, span, rate, self._decoded)
        blocks, at = [], self.kept_from
        for block in self._kept:
            if at < frames.stop:
                blocks.append(block[max(0, frames.start - at) : frames.stop - at])
            at += len(block)
        return blocks

    def _decode_block(self) -> bool:
        """False at the recording's end. Damage is remembered, for every later clip that reaches it."""
        if self._fault:
            raise UnreadableAudio(self.state.path, self._fault)
        try:
            block = next(self._blocks, None)
        except UnreadableAudio as error:
            self._fault = error.fault
            raise
        except BaseException:  # After an interrupt, the blocks would seem to have ended.
            del _thread.decoder
            raise
        if block is None:
            return False
        self._kept.append(block)
        self._decoded += len(block)
        return True

    def _forget_before(self, frame: int) -> None:
        while self._kept and self.kept_from + len(self._kept[0]) <= frame:
            self.kept_from += len(self._kept.popleft())


def _decoder_before(state: FileState, seconds: float) -> _Decoder:
    """This thread's decoder if it has not gone past that time of that file, or else a new one."""
    decoder: _Decoder | None = getattr(_thread, "decoder", None)
    if (
        decoder is None
        or decoder.state != state
        or decoder.kept_from > round(seconds * decoder.recording.rate)
    ):
        decoder = _thread.decoder = _Decoder(state)
    return decoder
