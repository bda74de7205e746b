"""What an importer is given: a corpus's folder, or one of its label files."""

import filecmp
import os
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora.audio_files import walk
from affectbench.corpora.columns import missing
from affectbench.tables import TableSource, is_table, source_name
from affectbench.tables.clip_ids import AUDIO_SUFFIXES, ORIGINAL_SUFFIXES, match_ids

SYNTHETIC_MARK = "affectbench-synthetic.txt"
"""A file of this name marks everything in and below its folder as synthetic."""

FolderTest = Callable[[PurePath], bool]
"""Is given a folder's whole path, in lower case."""

_BULKY = frozenset({"features", "feature", "transcripts", "forcealigned"})
_AUDIO_FOLDERS = frozenset({"audio", "audios", "wav", "mp3"})


def marked_synthetic(paths: Iterable[Path]) -> bool:
    places = {place for path in map(Path.resolve, paths) for place in (path, *path.parents)}
    return any(os.access(place / SYNTHETIC_MARK, os.F_OK) for place in places)


class Source:
    """Finds a corpus's parts by their file names, at any depth and in any letter case."""

    def __init__(self, given: TableSource, columns: Sequence[str] | None = None) -> None:
        self.columns = columns
        """The only labels to read, and then no audio. None stands for the whole corpus."""
        path = Path(given).expanduser() if isinstance(given, Path | str) else None
        if path and not path.exists():
            raise Refused(f"{path} does not exist")
        self.folder = path if path and path.is_dir() else None
        self.file = None if self.folder else given
        self.name = source_name(given)
        self._used = {path.absolute()} if path else set()

    @property
    def synthetic(self) -> bool:
        """Whether a part that was read lies in a generated corpus."""
        return marked_synthetic(self._used)

    def find(self, *stems: str, suffix: str = "") -> Path | None:
        """The one table, or file with `suffix`, that has any of these names."""
        named = [
            Path(parent, name)
            for parent, names in self._label_files
            for name in names
            if name.lower().partition(".")[0] in stems
        ]
        found = [path for path in named if (path.name.lower().endswith(suffix) if suffix else is_table(path))]
        if len(found) > 1:
            raise Refused(f"{self.name} holds more than one {stems[0]} file. Keep one.", map(str, found[:5]))
        self._used.update(found)
        return found[0] if found else None

    def files_in(self, folder: str, suffix: str) -> list[Path]:
        """The files with `suffix` that lie directly in any folder of this name."""
        found = [
            Path(parent, name)
            for parent, names in self._label_files
            if Path(parent).name.lower() == folder
            for name in names
            if name.lower().endswith(suffix)
        ]
        self._used.update(found)
        return found

    def recordings(self, home: str, wanted: FolderTest | None = None) -> pd.Series:
        """Each audio file's path, by its stem, from all folders or those that are `wanted`.

        Of two files with one stem, that in a folder like the glob `home` counts.
        """
        found: dict[str, list[str]] = {}
        for parent, names in self._files:
            if wanted and not wanted(PurePath(parent.lower())):
                continue
            if audio := [name for name in names if name.lower().endswith(AUDIO_SUFFIXES)]:
                self._used.add(Path(parent))
            for name in audio:
                if os.access(path := f"{parent}{os.sep}{name}", os.R_OK):  # A broken link is no recording.
                    found.setdefault(name.rpartition(".")[0], []).append(path)
        paths = [paths[0] if len(paths) == 1 else self._at_home(paths, home) for paths in found.values()]
        try:
            return pd.Series(paths, pd.Index(list(found), dtype="str"), dtype="str")
        except UnicodeEncodeError as error:
            raise Refused(f"the name {error.object!a} is not UTF-8 text. Rename it.") from None

    def audio_of(self, ids: pd.Series, home: str, wanted: FolderTest | None = None) -> pd.Series:
        """The path of each clip that has a recording."""
        if self.columns is not None or not len(recordings := self.recordings(home, wanted)):
            return missing(len(ids))
        positions = match_ids(ids, recordings.index)
        if len(spare := np.setdiff1d(np.arange(len(recordings)), positions)):
            names = some(recordings.index[spare].tolist())
            log.warning("left out %s that no label file lists: %s", count(len(spare), "recording"), names)
        return pd.Series(recordings.array.take(positions, allow_fill=True))

    def _at_home(self, paths: list[str], home: str) -> str:
        # A folder may keep the video or phone recording that a clip was converted from.
        converted = [path for path in paths if not path.lower().endswith(ORIGINAL_SUFFIXES)]
        if len(converted) == 1:
            return converted[0]
        paths = converted or paths
        official = [path for path in paths if PurePath(path.lower()).parent.match(home)]
        if not official or not all(filecmp.cmp(official[0], copy, shallow=False) for copy in official[1:]):
            raise Refused(
                f"{self.name} holds one clip's audio twice. Import the folder that holds one copy.", paths[:5]
            )
        return official[0]

    @cached_property
    def _files(self) -> list[tuple[str, list[str]]]:
        return list(walk(self.folder, _BULKY)) if self.folder else []

    @cached_property
    def _label_files(self) -> list[tuple[str, list[str]]]:
        return list(walk(self.folder, _BULKY | _AUDIO_FOLDERS)) if self.folder else []
