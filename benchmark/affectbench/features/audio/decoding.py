"""A recording's samples as they are stored, block by block, from libsndfile or from FFmpeg."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import soundfile

from affectbench.base.arrays import Array
from affectbench.features.audio import mp3
from affectbench.features.audio.containers import UnreadableAudio, cut_off, ffmpeg_format, refusing_unreadable

if TYPE_CHECKING:
    from av import AudioFrame, Packet
    from av.container import InputContainer

MAX_CLIP_SECONDS = 3600
_BLOCK_SAMPLES = 1 << 20
_FFMPEG_BLOCK_FRAMES = 1 << 15
_CHANGES_MIDWAY = "changes its rate, channels or sample type midway. Export it as one recording."
_LengthCheck = Callable[[float], None]


@dataclass(frozen=True)
class Recording:
    rate: int
    channels: int
    subtype: str
    """libsndfile's name for the type of the samples. FFmpeg gives FLOAT."""
    blocks: Callable[[str], Iterator[Array]]
    """Gives the samples once, as `(frames, channels)` arrays of "float32", or of "int32" for a PCM subtype."""


@contextmanager
def open_recording(path: Path | str) -> Iterator[Recording]:
    """Raises `UnreadableAudio`, now or from `blocks`, unless the whole recording can be read."""
    with _open(path, partial(check_length, path)) as recording:
        yield recording


def open_any_length(path: Path | str) -> AbstractContextManager[Recording]:
    """For a recording whose parts are the clips."""
    return _open(path, lambda seconds: None)


def _open(path: Path | str, check: _LengthCheck) -> AbstractContextManager[Recording]:
    if container_format := ffmpeg_format(path):
        return _with_ffmpeg(path, container_format, check)
    return _with_libsndfile(path, check)


def check_length(path: Path | str, seconds: float) -> None:
    if seconds > MAX_CLIP_SECONDS:
        raise UnreadableAudio(path, "lasts longer than an hour, the limit for a clip")


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after every block, which empties an MP3 decoder's bit reservoir.
        return False


@contextmanager
def _with_libsndfile(path: Path | str, check: _LengthCheck) -> Iterator[Recording]:
    try:
        with refusing_unreadable(path):
            file = _Sequential(path)
    except TypeError:
        raise UnreadableAudio(path, "is raw audio, without a header that gives its rate") from None
    with file:
        check(file.frames / file.samplerate)
        yield Recording(file.samplerate, file.channels, file.subtype, partial(_libsndfile_blocks, path, file))


def _libsndfile_blocks(path: Path | str, file: soundfile.SoundFile, dtype: str) -> Iterator[Array]:
    size, left = max(1, _BLOCK_SAMPLES // file.channels), file.frames
    with refusing_unreadable(path):
        while left > 0 and len(block := file.read(min(size, left), dtype=dtype, always_2d=True)):
            left -= len(block)
            yield block
    # Some MP3 encoders count the frame that holds the header.
    if left > (mp3.MAX_FRAME_SAMPLES if file.format == "MP3" else 0):
        raise UnreadableAudio(path, "is damaged: it holds less audio than its header states")


@contextmanager
def _with_ffmpeg(path: Path | str, container_format: str, check: _LengthCheck) -> Iterator[Recording]:
    with _container(path, container_format) as container:
        _check_packets(path, container, check)
    with _container(path, container_format) as container:
        frames = _frames(container)
        if (first := next(frames, None)) is None:
            raise UnreadableAudio(path, "holds no samples")
        blocks = _ffmpeg_blocks(path, container_format, first, frames, check)
        yield Recording(first.sample_rate, first.layout.nb_channels, "FLOAT", lambda dtype: blocks)


@contextmanager
def _container(path: Path | str, container_format: str) -> Iterator["InputContainer"]:
    import av

    # FFmpeg is handed an open file, its format and no protocol, so it cannot follow a playlist or a link.
    options = {"protocol_whitelist": "none"}
    with (
        _refusing_undecodable(path, container_format),
        Path(path).open("rb") as file,
        av.open(file, "r", container_format, container_options=options) as opened,
    ):
        if (tracks := len(opened.streams.audio)) != 1:
            raise UnreadableAudio(path, f"holds {tracks} audio tracks, and a recording needs exactly one")
        yield opened


@contextmanager
def _refusing_undecodable(path: Path | str, container_format: str) -> Iterator[None]:
    import av

    try:
        yield
    except av.FFmpegError as error:
        if container_format == "ogg" and isinstance(error, av.error.PatchWelcomeError):
            raise UnreadableAudio(path, _CHANGES_MIDWAY) from None
        raise UnreadableAudio(path, f"cannot be read as audio: {error.strerror}") from None


def _check_packets(path: Path | str, container: "InputContainer", check: _LengthCheck) -> None:
    """Headers may lack the length. Adding up the packets finds it far sooner than decoding would."""
    stream = container.streams.audio[0]
    tick, ticks, last = float(stream.time_base or 0), 0, None
    for packet in container.demux(stream):
        if packet.size:
            last = packet
            ticks += packet.duration or 0
            check(ticks * tick)
    if last and container.format.name == "mp3" and last.size < mp3.frame_bytes(bytes(last)):
        raise cut_off(path)


def _frames(container: "InputContainer") -> Iterator["AudioFrame"]:
    stream = container.streams.audio[0]
    packets = container.demux(stream)
    for packet in _mp3_frames(packets) if container.format.name == "mp3" else packets:
        # New tags mark the next stream of a chained Ogg. The last one's state would put a click into it.
        if container.format.name == "ogg" and packet.has_sidedata("strings_metadata"):
            stream.codec_context.flush_buffers()
        yield from stream.decode(packet)


def _mp3_frames(packets: Iterator["Packet[Any]"]) -> Iterator["Packet[Any]"]:
    import av

    for packet in packets:
        frame = mp3.without_filler(bytes(packet))
        if len(frame) == packet.size:
            yield packet
        elif frame:
            yield av.Packet(frame)


def _ffmpeg_blocks(
    path: Path | str,
    container_format: str,
    first: "AudioFrame",
    others: Iterator["AudioFrame"],
    check: _LengthCheck,
) -> Iterator[Array]:
    import av

    rate, channels, samples = first.sample_rate, first.layout.nb_channels, 0
    to_float = av.AudioResampler("flt", frame_size=_FFMPEG_BLOCK_FRAMES)
    with _refusing_undecodable(path, container_format):
        for frame in chain([first], others, [None]):
            if frame is not None:
                if _shape(frame) != _shape(first):
                    raise UnreadableAudio(path, _CHANGES_MIDWAY)
                samples += frame.samples
                check(samples / rate)
            for block in to_float.resample(frame):
                yield block.to_ndarray().reshape(-1, channels).astype(np.float32, copy=False)


def _shape(frame: "AudioFrame") -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name
