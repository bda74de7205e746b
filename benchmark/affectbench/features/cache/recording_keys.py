"""The key under which the cache holds a recording's features.

It is the file's digest if libsndfile reads the file whole and its channels are averaged. Any other file has a
second key, which covers FFmpeg's version. So one key never stands for two waveforms, and a file that must be
refused finds nothing in the cache, whichever version of affectbench filled it.
A part of a recording has a key made from its file's key and its times.
"""

import hashlib
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path

from affectbench.base.file_digest import file_digest
from affectbench.corpora.spans import WHOLE, Span
from affectbench.features.audio.clips import FileState
from affectbench.features.audio.containers import UnreadableAudio, ffmpeg_format
from affectbench.features.audio.waveforms import channels_cancel
from affectbench.features.cache.digests import file_digests

_RULES = 1
"""Raise it when a file is to be read, mixed or refused differently."""


def recording_keys(paths: Sequence[str], memo: Path) -> list[bytes | OSError]:
    """Each recording's key, or the reason that it has none. `memo` is the file that remembers them."""
    return file_digests(paths, memo, _key, _method())


def clip_keys(paths: Sequence[str], spans: Sequence[Span], memo: Path) -> list[bytes | OSError]:
    """Likewise for clips, which may be parts. A file is hashed once, however many parts it has."""
    whole = [path for path, span in zip(paths, spans, strict=True) if span == WHOLE]
    if len(whole) == len(paths):
        return recording_keys(paths, memo)
    cut = list({path for path, span in zip(paths, spans, strict=True) if span != WHOLE})
    whole_keys = iter(recording_keys(whole, memo))
    file_keys = dict(zip(cut, file_digests(cut, memo, _key_for_parts, f"parts of {_method()}"), strict=True))
    keys = []
    for path, span in zip(paths, spans, strict=True):
        key = next(whole_keys) if span == WHOLE else file_keys[path]
        keys.append(key if isinstance(key, OSError) else _with_span(key, span))
    return keys


def clip_digest(path: str, span: Span) -> bytes:
    """A hash of the file's bytes and the clip's times, whichever decoder reads it. It seeds distortions."""
    return _with_span(_file_digest(path, span), span)


def unchanged_digest(path: str, span: Span, key: bytes) -> bytes:
    """The clip's digest, provided that its file is still the file whose key was taken."""
    digest = _file_digest(path, span)
    if key != _with_span(digest, span) and key != _with_span(second_key(digest), span):
        raise UnreadableAudio(path, "changed while it was being read")
    return _with_span(digest, span)


def _file_digest(path: str, span: Span) -> bytes:
    return file_digest(path) if span == WHOLE else _remembered_digest(FileState.of(path))


@lru_cache(maxsize=64)
def _remembered_digest(state: FileState) -> bytes:
    return file_digest(state.path)


def _with_span(digest: bytes, span: Span) -> bytes:
    if span == WHOLE:
        return digest
    return hashlib.sha256(f"part {span.start:.9f} {span.end:.9f}/".encode() + digest).digest()


def second_key(digest: bytes) -> bytes:
    return hashlib.sha256(_method().encode() + digest).digest()


def _key(path: str) -> bytes:
    digest = file_digest(path)
    try:
        is_plain = ffmpeg_format(path) is None and not channels_cancel(path)
    except UnreadableAudio:  # Extraction reports it, together with the other clips' faults.
        is_plain = False
    return digest if is_plain else second_key(digest)


def _key_for_parts(path: str) -> bytes:
    """Whether channels cancel is settled for each part, so nothing is decoded here."""
    digest = file_digest(path)
    try:
        return second_key(digest) if ffmpeg_format(path) else digest
    except UnreadableAudio:
        return second_key(digest)


@cache
def _method() -> str:
    # PyAV's wheels carry FFmpeg, and its version can be read without the time that importing it takes.
    return f"recording {_RULES}/av {version('av')}/"
