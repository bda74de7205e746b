"""The feature cache: a folder of shards, or shelf, for each way of turning a recording into features."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from filelock import FileLock, Timeout

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count
from affectbench.features.cache.digests import digest_of
from affectbench.features.cache.shards import PLACE, Stored, is_intact, read_index

Kind = Literal["pooled", "layers", "frames", "audio", "transcripts"]
DIGESTS = "digests"
"""The name, within the cache, of the memo of files' digests."""
_LABEL = "label.txt"


@dataclass(frozen=True)
class Shelf:
    """Everything of one kind that one extractor has made under one condition, found by audio digest."""

    folder: Path
    features: str
    """The spec, for people: several specs can name one shelf."""
    kind: str
    condition: str

    def find(self, digests: Sequence[bytes]) -> Stored:
        """Where these clips are. A clip whose checksum fails counts as missing."""
        wanted = set(digests)
        places: dict[bytes, tuple[int, int, int, int]] = {}
        shards: list[str] = []
        damaged: set[bytes] = set()
        for path in sorted(self.folder.glob("*.shard")) if wanted else ():
            before = len(places)
            with suppress(FileNotFoundError), path.open("rb") as shard:
                if (index := read_index(shard)) is None:
                    log.warning("%s was damaged. Its clips will be extracted again.", path)
                    shard.close()  # Windows does not delete a file that is open.
                    path.unlink()
                    continue
                # A shard with a damaged clip stays, since an open stream may be reading its others.
                for digest, start, size, dim, crc in index.tolist():
                    if digest in wanted and digest not in places:
                        if is_intact(shard, start, size, crc):
                            places[digest] = (len(shards), start, size, dim)
                        else:
                            damaged.add(digest)
            if len(places) > before:
                shards.append(str(path))
        if lost := damaged - places.keys():
            log.warning("The cached %s features of %s are damaged.", self.features, count(len(lost), "clip"))
        return Stored(tuple(shards), np.array([places.get(d, (-1, 0, 0, 0)) for d in digests], PLACE))

    @contextmanager
    def filling(self) -> Iterator[None]:
        """Be the one run that adds to this shelf, so that another waits instead of repeating the work."""
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        lock = _lock(self.folder)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for another run that is extracting %s", self.features)
            lock.acquire()
        try:
            self.folder.mkdir(exist_ok=True)
            self._sweep()
            if not (label := self.folder / _LABEL).exists() or not label.stat().st_size:
                label.write_bytes(f"{self.kind}\n{self.condition}\n{self.features}".encode(errors="replace"))
            yield
            self._sweep()
        except OSError as error:
            raise Refused(
                f"the cache in {self.folder.parent} could not be written: {error.strerror or error}",
                ['The finished work is kept. "affectbench cache" shows what takes room.'],
            ) from None
        finally:
            lock.release()

    def _sweep(self) -> None:
        """Delete what killed workers had begun."""
        for leftover in self.folder.glob("*.partial"):
            leftover.unlink(missing_ok=True)

    def clips(self) -> int:
        digests: set[bytes] = set()
        for path in self.folder.glob("*.shard"):
            with suppress(FileNotFoundError), path.open("rb") as shard:
                index = read_index(shard)
                digests.update(() if index is None else index["digest"].tolist())
        return len(digests)

    def size(self) -> int:
        """Bytes on disk."""
        total = 0
        for path in self.folder.iterdir():
            with suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    def clear(self) -> None:
        try:
            with _lock(self.folder).acquire(blocking=False):
                shutil.rmtree(self.folder)
        except Timeout:
            raise Refused(f"{self.features} is being extracted. Clear it when that run has ended.") from None


def shelf_of(cache: Path, features: str, identity: str, kind: Kind, condition: str) -> Shelf:
    return Shelf(cache.absolute() / digest_of(identity, kind, condition), features, kind, condition)


def shelves(cache: Path) -> list[Shelf]:
    """Every shelf of the cache, and nothing else that may lie in its folder."""
    found = []
    for label in cache.glob(f"*/{_LABEL}"):
        if re.fullmatch("[0-9a-f]{32}", label.parent.name):
            kind, _, rest = label.read_text(encoding="utf-8", errors="replace").partition("\n")
            condition, _, features = rest.partition("\n")
            found.append(Shelf(label.parent, features, kind, condition))
    return sorted(found, key=lambda shelf: (shelf.features, shelf.kind, shelf.condition, shelf.folder))


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))
