"""Finding the recordings that a table names, also by paths that were written on another machine."""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora.audio_files import walk
from affectbench.corpora.manifest import split_name
from affectbench.tables.clip_ids import AUDIO_SUFFIXES, ORIGINAL_SUFFIXES

_LISTED_SUFFIXES = (*AUDIO_SUFFIXES, ".flv", ".mkv", ".mov", ".sph")
"""A list may name the file that a recording was converted from."""


def existing_files(written: pd.Series, folder: Path) -> pd.Series:
    """The absolute path of each file that is where it is written to be. Relative paths start from `folder`."""
    root = str(folder.expanduser().absolute())
    # pathlib would take five times as long as the rest of a large import.
    paths = (os.path.join(root, os.path.expanduser(cell.replace("\\", "/"))) for cell in written.tolist())  # noqa: PTH111, PTH118
    return pd.Series([path if os.path.isfile(path) else None for path in paths], written.index, dtype="str")  # noqa: PTH113


def find_recordings(written: pd.Series, folder: Path) -> pd.Series:
    """The absolute path of the recording that each path or bare name stands for, or missing.

    A file that is not at its path from `folder` is looked for by name, at any depth. Among files of one
    name, the one whose folders end most like the written ones counts. A tie is never guessed.
    """
    folder = folder.expanduser().absolute()
    if not folder.is_dir():
        raise Refused(f"{folder} is not a folder. Give --audio the folder that holds the recordings.")
    written = written.fillna("").astype("str")
    # An absolute path that leads outside the folder must not make us ignore the folder.
    direct = existing_files(written, folder)
    found = direct.where(direct.str.startswith(os.path.join(folder, "")))  # noqa: PTH118
    if not (lost := written[found.isna() & (written != "")].unique().tolist()):
        return found

    matches, doubtful = _by_name(lost, folder, taken=set(found.dropna().tolist()))
    found = found.fillna(written.map(matches).astype("str"))
    if len(outside := direct[found.isna()].dropna()):
        files = count(outside.nunique(), "recording")
        log.warning("%s not in %s, but at the path written: %s", files, folder, some(outside.tolist(), 2))
        found = found.fillna(direct)

    unfound = written[found.isna() & (written != "")].unique().tolist()
    problems = []
    if absent := [name for name in unfound if name not in doubtful]:
        problems.append(f"{count(len(absent), 'audio file')} not found in {folder}: {some(absent, 2)}")
    if tied := [name for name in unfound if name in doubtful]:
        problems.append(
            f"{count(len(tied), 'name')} could mean more than one file in {folder}, such as {tied[0]}: "
            f"{some(doubtful[tied[0]], 2)}. Give a folder with one copy, or list the paths with their folders."
        )
    if found.isna().all():
        raise Refused(
            "--audio gave no clip its recording. Check the folder, or leave the option out.", problems
        )
    for problem in problems:
        log.warning("%s", problem)
    return found


def _by_name(names: list[str], folder: Path, taken: set[str]) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The file of each name that has exactly one, and the files of each name that has several."""
    files = _Files(folder)
    claims: dict[str, list[tuple[int, str]]] = defaultdict(list)
    doubtful = {}
    for name in names:
        depth, paths = files.nearest(name)
        if len(paths) > 1:
            doubtful[name] = paths
        elif paths and paths[0] not in taken:
            claims[paths[0]].append((depth, name))

    # Where test/1.wav is lost, train/1.wav must not stand in for it.
    matches = {}
    for path, claimants in claims.items():
        claimants.sort(reverse=True)
        if len(claimants) == 1 or claimants[0][0] > claimants[1][0]:
            matches[claimants[0][1]] = path
    return matches, doubtful


class _Files:
    """The recordings below a folder, by name and by each tail of their folders."""

    def __init__(self, folder: Path) -> None:
        self._by_tail: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for parent, names in walk(folder):
            folders = _folder_keys(os.path.relpath(parent, folder.parent))
            for name in names:
                if name.lower().endswith(AUDIO_SUFFIXES) and os.access(path := f"{parent}/{name}", os.R_OK):
                    tail = (_name_key(name), *folders)
                    for depth in range(1, len(tail) + 1):
                        self._by_tail[tail[:depth]].append(path)

    def nearest(self, written: str) -> tuple[int, list[str]]:
        """The files that share the longest tail with a path, and the length of that tail."""
        parent, _, name = written.replace("\\", "/").rpartition("/")
        tail = (_name_key(name), *_folder_keys(parent))
        while tail and tail not in self._by_tail:
            tail = tail[:-1]
        paths = self._by_tail.get(tail, [])
        if len(paths) > 1:
            exact = [path for path in paths if path.endswith(f"/{name}")]
            converted = [path for path in paths if not path.lower().endswith(ORIGINAL_SUFFIXES)]
            paths = exact or converted or paths
        return len(tail), paths


def _name_key(name: str) -> str:
    name = unicodedata.normalize("NFC", name).lower().strip("[]")
    return name.rpartition(".")[0] if name.endswith(_LISTED_SUFFIXES) else name


def _folder_keys(path: str) -> list[str]:
    """The innermost first. `dev` and `val` are one folder, as they are one split."""
    return [split_name(unicodedata.normalize("NFC", name)) for name in reversed(path.split("/")) if name]
