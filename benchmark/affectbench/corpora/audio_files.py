"""Finding audio files, and telling them apart by content."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pandas as pd

from affectbench.base.file_digest import file_digest
from affectbench.corpora.spans import has_times, spans_of
from affectbench.tables.clip_ids import AUDIO_SUFFIXES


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


def identical_clips(clips: pd.DataFrame) -> list[list[int]]:
    """The groups of positions whose clips are the same part, or the whole, of files with the same bytes."""
    paths = clips["audio"].tolist()
    if not has_times(clips):
        return identical_files(paths)
    distinct = list(dict.fromkeys(paths))
    original = {distinct[copy]: distinct[group[0]] for group in identical_files(distinct) for copy in group}
    alike = defaultdict(list)
    for position, (path, span) in enumerate(zip(paths, spans_of(clips), strict=True)):
        alike[original.get(path, path), span].append(position)
    return [group for group in alike.values() if len(group) > 1]


def identical_files(paths: Sequence[str]) -> list[list[int]]:
    """The groups of positions whose files have the same bytes. Few files are read whole."""
    groups = [list(range(len(paths)))]
    for key in (os.path.getsize, _middle, file_digest):
        alike = defaultdict(list)
        for number, group in enumerate(groups):
            for position in group:
                alike[number, key(paths[position])].append(position)
        groups = [group for group in alike.values() if len(group) > 1]
    return groups


def _middle(path: str) -> int:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        file.seek(file.seek(0, os.SEEK_END) // 2)
        return hash(file.read(1024))
