"""The key under which the cache holds a recording's features.

It is the file's digest if libsndfile reads the file whole and its channels are averaged. Any other file has a
second key, which covers FFmpeg's version. So one key never stands for two waveforms, and a file that must be
refused finds nothing in the cache, whichever version of affectbench filled it.
"""

import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path

from affectbench.features.audio.containers import UnreadableAudio, ffmpeg_format
from affectbench.features.audio.waveforms import channels_cancel
from affectbench.features.cache.digests import file_digest, file_digests

_RULES = 1
"""Raise it when a file is to be read, mixed or refused differently."""


def recording_keys(paths: Sequence[str], memo: Path) -> list[bytes | OSError]:
    """Each recording's key, or the reason that it has none. `memo` is the file that remembers them."""
    return file_digests(paths, memo, _key, _method())


def unchanged_digest(path: str, key: bytes) -> bytes:
    """The file's digest, provided that it is still the file whose key was taken."""
    digest = file_digest(path)
    if key != digest and key != second_key(digest):
        raise UnreadableAudio(path, "changed while it was being read")
    return digest


def second_key(digest: bytes) -> bytes:
    return hashlib.sha256(_method().encode() + digest).digest()


def _key(path: str) -> bytes:
    digest = file_digest(path)
    try:
        is_plain = ffmpeg_format(path) is None and not channels_cancel(path)
    except UnreadableAudio:  # Extraction reports it, together with the other clips' faults.
        is_plain = False
    return digest if is_plain else second_key(digest)


@cache
def _method() -> str:
    # PyAV's wheels carry FFmpeg, and its version can be read without the time that importing it takes.
    return f"recording {_RULES}/av {version('av')}/"
