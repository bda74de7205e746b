"""What a recording's headers say: whether the file is whole, and which decoder reads all of it.

libsndfile and FFmpeg both read a cut-off file as far as it goes, and report no error.
"""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

import soundfile

from affectbench.base.errors import Refused
from affectbench.features.audio import mp3

ByteOrder = Literal["little", "big"]

_HEAD_BYTES = 64
_SPARE_BYTES = 1024
"""So much padding may follow the audio."""
_LARGEST_TAG_BYTES = 1 << 24
_LFS_POINTER = (
    'is a Git LFS pointer, not the audio itself. Install Git LFS, and run "git lfs pull" in its repository.'
)


class UnreadableAudio(Refused):
    def __init__(self, path: Path | str, fault: str) -> None:
        super().__init__(f"{path}: {fault}")
        self.fault = fault
        self.args = (path, fault)


@contextmanager
def refusing_unreadable(path: Path | str) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise UnreadableAudio(path, f"cannot be read as audio: {error.error_string}") from None
    except OSError as error:
        raise UnreadableAudio(path, f"cannot be read as audio: {error.strerror}") from None


def cut_off(path: Path | str) -> UnreadableAudio:
    return UnreadableAudio(path, "is cut off: the file ends before its audio does. Copy or export it again.")


def _understated(path: Path | str) -> UnreadableAudio:
    return UnreadableAudio(path, "holds more audio than its header states. Export it again.")


class _File:
    def __init__(self, path: Path | str, handle: BinaryIO) -> None:
        self.path = path
        self.size = handle.seek(0, os.SEEK_END)
        self._handle = handle

    def read(self, start: int, length: int) -> bytes:
        self._handle.seek(min(start, self.size))
        return self._handle.read(min(length, max(0, self.size - start)))

    def number(self, start: int, length: int, order: ByteOrder = "big") -> int:
        return int.from_bytes(self.read(start, length), order)

    def contains(self, pattern: bytes, start: int) -> bool:
        with mmap.mmap(self._handle.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return re.compile(pattern).search(content, start) is not None

    def must_reach(self, end: int) -> None:
        if end > self.size:
            raise cut_off(self.path)


def ffmpeg_format(path: Path | str) -> str | None:
    """FFmpeg's name for the file's format, or None if libsndfile is to read it. Refuses a cut-off file."""
    with refusing_unreadable(path), Path(path).open("rb") as handle:
        file = _File(path, handle)
        if not file.size:
            raise UnreadableAudio(path, "cannot be read as audio: the file is empty")
        start = _after_id3(file)
        head = file.read(start, _HEAD_BYTES)
        if head.startswith(b"version https://git-lfs."):
            raise UnreadableAudio(path, _LFS_POINTER)
        if head.startswith((b"RIFF", b"RIFX", b"RF64")) and head[8:12] == b"WAVE":
            return _wav(file, start)
        if head.startswith(b"RIFF") and head[8:12] == b"AVI ":
            if not _is_placeholder(size := file.number(start + 4, 4, "little")):
                file.must_reach(start + size)
            return "avi"
        if head.startswith(b"fLaC"):
            return _flac(file, start)
        if head.startswith(b"OggS"):
            return _ogg(file, start)
        if head.startswith(b"\x1a\x45\xdf\xa3"):
            _check_matroska(file, start)
            return "matroska"
        if head[4:8] == b"ftyp":
            _check_mp4(file, start)
            return "mp4"
        if head.startswith((b"\xff\xf1", b"\xff\xf9")):
            return "aac"
        if mp3.frame_bytes(head):
            return _mp3(file, start)
        if (end := _stated_end(file, start)) is not None:
            file.must_reach(end)
            return None
    # An MP3 may begin with any bytes at all.
    return "mp3" if start or Path(path).suffix.lower() == ".mp3" else None


def _after_id3(file: _File) -> int:
    start = 0
    while (tag := file.read(start, 10)).startswith(b"ID3") and len(tag) == 10:
        start += 10 + (tag[6] << 21 | tag[7] << 14 | tag[8] << 7 | tag[9])
        file.must_reach(start)
    return start


def _chunks(file: _File, at: int, order: ByteOrder) -> Iterator[tuple[bytes, int, int]]:
    """The name, start and stated size of each chunk of a WAV or AIFF file."""
    while at + 8 <= file.size and (name := file.read(at, 4)) != bytes(4):
        size = file.number(at + 4, 4, order)
        yield name, at + 8, size
        at += 8 + size + size % 2


def _is_placeholder(size: int) -> bool:
    """A program that writes to a pipe cannot go back to fill in a size. It states about 2 or 4 GiB."""
    return 0x7EFF_0000 <= size <= 0x8000_0000 or 0xFFFF_0000 <= size <= 0xFFFF_FFFF


def _wav(file: _File, start: int) -> str | None:
    order: ByteOrder = "big" if file.read(start, 4) == b"RIFX" else "little"
    holds_mp3, long_size = False, None
    for name, at, size in _chunks(file, start + 12, order):
        if name == b"fmt ":
            holds_mp3 = file.number(at, 2, order) == 0x55
        elif name == b"ds64":
            long_size = file.number(at + 8, 8, order)
        elif name == b"data":
            size = size if long_size is None else long_size
            # Some programs state the size of the whole file here.
            if not _is_placeholder(size) and size not in (file.size, file.size - 8):
                file.must_reach(at + size)
            if size == 0 and at < file.size and not _is_metadata(file, at, order):
                return "wav"
            if _audio_follows(file, at + size, order):
                raise _understated(file.path)
            break
    return "wav" if holds_mp3 else None


def _is_metadata(file: _File, at: int, order: ByteOrder) -> bool:
    head = file.read(at, _HEAD_BYTES)
    if head.startswith(mp3.TAGS):
        return True
    is_named = re.match(rb"(?!RIFF)[\w ]{4}", head) is not None
    return is_named and file.number(at + 4, 4, order) <= file.size


def _audio_follows(file: _File, end: int, order: ByteOrder) -> bool:
    # A chunk of odd size is followed by a byte of padding, which not every program writes.
    if (
        file.size - end <= _SPARE_BYTES
        or _is_metadata(file, end, order)
        or _is_metadata(file, end + 1, order)
    ):
        return False
    return any(any(file.read(at, 1 << 16)) for at in range(end, file.size, 1 << 16))


def _flac(file: _File, start: int) -> str | None:
    file.must_reach(start + 42)
    if file.contains(rb"fLaC[\0\x80]\0\0\x22", start + 42):
        raise _understated(file.path)
    frames = file.number(start + 21, 5) % (1 << 36)
    if not frames:  # It was written to a pipe.
        return "flac"
    _check_last_sample(file.path)
    return None


def _check_last_sample(path: Path | str) -> None:
    with soundfile.SoundFile(path) as sound:
        try:
            sound.seek(sound.frames - 1)
            is_there = len(sound.read(1)) == 1
        except soundfile.LibsndfileError:
            is_there = False
    if not is_there:
        raise cut_off(path)


def _ogg(file: _File, at: int) -> str | None:
    """An Ogg file can hold several streams, of which libsndfile reads the first."""
    is_vorbis_or_opus = file.read(at + 28, 8).startswith((b"\x01vorbis", b"OpusHead"))
    begun = ended = 0
    while (page := file.read(at, 27 + 255)).startswith(b"OggS"):
        file.must_reach(at + 27)
        flags, segments = page[5], page[26]
        if flags & 2:
            begun += 1
        if flags & 4:
            ended += 1
        at += 27 + segments + sum(page[27 : 27 + segments])
        file.must_reach(at)
    if ended < begun:
        raise cut_off(file.path)
    has_more = file.contains(b"OggS", at)
    return None if begun == 1 and is_vorbis_or_opus and not has_more else "ogg"


def _mp3(file: _File, start: int) -> str | None:
    """libsndfile guesses the length, and stops there, unless a Xing header covers the whole file."""
    xing = re.search(b"Xing|Info", file.read(start, 40))
    if not xing:
        return "mp3"
    at = start + xing.end()
    states_frames_and_bytes = file.number(at, 4) & 3 == 3
    if not states_frames_and_bytes or not file.number(at + 4, 4):
        return "mp3"
    size = file.number(at + 8, 4)
    file.must_reach(size)
    if start + size > file.size:  # It is cut off, unless its encoder counted the tags too.
        _check_last_sample(file.path)
    return "mp3" if mp3.holds_frames(file.read(start + size, _LARGEST_TAG_BYTES)) else None


def _check_mp4(file: _File, at: int) -> None:
    """Each box is a size, a name and its content. "moov" is the index, and "mdat" holds the samples."""
    names = set()
    while at + 8 <= file.size:
        size, name = file.number(at, 4), file.read(at + 4, 4)
        names.add(name)
        if size == 1:
            size = file.number(at + 8, 8)
        if size < 8:  # The box lasts to the end of the file.
            break
        at += size
        if name in (b"moov", b"moof", b"mdat"):
            file.must_reach(at)
    if b"moov" not in names:
        raise cut_off(file.path)


def _check_matroska(file: _File, at: int) -> None:
    """Each element is an id, a size and its content. The first byte of an id or a size gives its width."""
    while first := file.number(at, 1):
        at += 9 - first.bit_length()
        width = 9 - file.number(at, 1).bit_length()
        unknown = (1 << 7 * width) - 1
        size = file.number(at, width) & unknown
        at += width
        # A live recorder states no size for an outer element. Those inside it then follow.
        if size != unknown:
            at += size
        file.must_reach(at)
        if first == 0x18 and size != unknown:  # The segment, which holds everything.
            return


def _stated_end(file: _File, start: int) -> int | None:
    """Where the samples of an AIFF, AU, CAF, Wave64 or SPHERE file end. 0 if its header leaves that open."""
    head = file.read(start, 1024)
    if head.startswith(b"FORM"):
        for name, at, size in _chunks(file, start + 12, "big"):
            if name == b"SSND" and not _is_placeholder(size):
                return at + size
        return 0
    if head.startswith(b".snd"):
        size = file.number(start + 8, 4)
        return 0 if _is_placeholder(size) else file.number(start + 4, 4) + size
    if head.startswith(b"riff"):
        size = file.number(start + 16, 8, "little")
        return size if size < 1 << 62 else 0
    if head.startswith(b"caff"):
        at = start + 8
        while at < file.size and (size := file.number(at + 4, 8)) < 1 << 62:
            if file.read(at, 4) == b"data":
                return at + 12 + size
            at += 12 + size
        return 0
    if head.startswith(b"NIST_1A"):
        fields = {name: int(value) for name, value in re.findall(rb"(\w+) -\w+ (\d+)\n", head)}
        if b"shorten" in head:
            return 0
        frame_bytes = fields.get(b"channel_count", 1) * fields.get(b"sample_n_bytes", 1)
        return len(head) + fields.get(b"sample_count", 0) * frame_bytes
    return None
