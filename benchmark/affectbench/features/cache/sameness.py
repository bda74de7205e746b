"""Telling which files hold the same recording, whatever their names and tags."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from affectbench.base.errors import Refused
from affectbench.base.file_digest import file_digest
from affectbench.features.audio.decoding import open_recording
from affectbench.features.cache.digests import file_digests
from affectbench.features.cache.shelves import DIGESTS

_LOSSLESS = (".wav", ".flac", ".aif", ".aiff", ".sph")


def recording_digests(paths: Sequence[str], cache: Path) -> dict[str, bytes]:
    """A hash of the recording at each path that can be opened."""
    distinct = list(dict.fromkeys(paths))
    digests = file_digests(distinct, cache / DIGESTS, _sound_digest, "sound/1")
    return {path: d for path, d in zip(distinct, digests, strict=True) if not isinstance(d, OSError)}


def _sound_digest(path: Path | str) -> bytes:
    """Of a lossless file's samples. A lossy file, which is slow to decode, is known by its bytes."""
    if not str(path).lower().endswith(_LOSSLESS):
        return file_digest(path)
    try:
        with open_recording(path) as recording:
            digest = hashlib.sha256(b"%d channels" % recording.channels)
            for block in recording.blocks("float32"):
                digest.update(block.tobytes())
    except Refused:
        return file_digest(path)
    return digest.digest()
