"""Finding audio files, and telling them apart by content."""

import hashlib
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from affectbench.clip_ids import AUDIO_SUFFIXES


def walk(folder: Path, skip: Collection[str] = ()) -> Iterator[tuple[str, list[str]]]:
    """Each folder under `folder` with its files, in order. Follows links, and skips what is hidden."""
    seen = set()
    for parent, folders, files in os.walk(folder.absolute(), followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        visible = (name for name in folders if not name.startswith((".", "__MACOSX")))
        folders[:] = sorted(name for name in visible if name.lower() not in skip)
        yield parent, sorted(name for name in files if not name.startswith("."))


def find_audio(folder: Path) -> list[Path]:
    return [
        Path(parent, name)
        for parent, files in walk(folder)
        for name in files
        if name.lower().endswith(AUDIO_SUFFIXES)
    ]


def audio_digest(path: Path | str) -> str:
    """What identifies a clip to the cache and to a condition."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def audio_digests(paths: Sequence[Path] | Sequence[str]) -> list[str]:
    return list(map(audio_digest, paths))
