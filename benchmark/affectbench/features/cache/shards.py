"""The cache's file format: many clips' float32 rows, then an index with a checksum for each clip.

A shard appears whole, by a rename, and is never changed afterwards.
"""

import os
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4

import numpy as np

from affectbench.base.arrays import Array, Floats32, Ints
from affectbench.base.errors import Refused
from affectbench.features.cache.digests import DIGEST_BYTES

_FLOAT = np.dtype("<f4")
_TRAILER = struct.Struct("<II8s")
"""The number of clips, the index's checksum and `_MAGIC`."""
_MAGIC = b"affect01"
ENTRY = np.dtype(
    [("digest", f"V{DIGEST_BYTES}"), ("start", "<i8"), ("size", "<i8"), ("dim", "<u4"), ("crc", "<u4")]
)
"""Where a clip's bytes are. They are rows of `dim` numbers or, where `dim` is 0, UTF-8 text."""
PLACE = np.dtype([("shard", "<i4"), ("start", "<i8"), ("size", "<i8"), ("dim", "<i8")])

Add = Callable[[bytes, Iterable[Array] | str], None]


@contextmanager
def new_shard(folder: Path) -> Iterator[Add]:
    """Yields a function that takes a clip's digest and either its `(rows, dim)` pieces or its text."""
    partial = folder / f"{uuid4().hex}.partial"
    entries: list[tuple[Any, ...]] = []
    try:
        with partial.open("wb") as file:

            def add(digest: bytes, content: Iterable[Array] | str) -> None:
                start, dim, crc = file.tell(), 0, 0
                if isinstance(content, str):
                    crc = zlib.crc32(content.encode())
                    file.write(content.encode())
                else:
                    for piece in content:
                        rows = np.ascontiguousarray(piece, _FLOAT)
                        dim, crc = rows.shape[1], zlib.crc32(rows.data, crc)
                        file.write(rows.data)
                entries.append((digest, start, file.tell() - start, dim, crc))

            yield add
            index = np.array(entries, ENTRY).tobytes()
            file.write(index + _TRAILER.pack(len(entries), zlib.crc32(index), _MAGIC))
        if entries:
            partial.replace(partial.with_suffix(".shard"))
    finally:
        partial.unlink(missing_ok=True)


def read_index(shard: BinaryIO) -> Array | None:
    """The shard's entries, or None if they are damaged."""
    end = shard.seek(0, os.SEEK_END) - _TRAILER.size
    if end < 0:
        return None
    shard.seek(end)
    clips, crc, magic = _TRAILER.unpack(shard.read(_TRAILER.size))
    if magic != _MAGIC or clips * ENTRY.itemsize > end:
        return None
    shard.seek(end - clips * ENTRY.itemsize)
    index = shard.read(clips * ENTRY.itemsize)
    return np.frombuffer(index, ENTRY) if zlib.crc32(index) == crc else None


def is_intact(shard: BinaryIO, start: int, size: int, crc: int) -> bool:
    shard.seek(start)
    found = 0
    while size and (block := shard.read(min(size, 1 << 18))):
        size, found = size - len(block), zlib.crc32(block, found)
    return not size and found == crc


@dataclass(frozen=True, eq=False)
class Stored:
    """A source that reads each clip from its place in a shard. Nothing stays mapped or open."""

    shards: tuple[str, ...]
    places: Array
    """A `PLACE` for each clip. Its shard is -1 where the cache lacks the clip."""
    flat: bool = False
    """Whether a clip is one vector."""

    def __len__(self) -> int:
        return len(self.places)

    @property
    def found(self) -> Array:
        return np.asarray(self.places["shard"] >= 0)

    def lengths(self) -> Ints:
        numbers = self.places["size"] // _FLOAT.itemsize
        return np.asarray(numbers if self.flat else numbers // self.places["dim"], np.intp)

    def read(self, rows: Ints) -> list[Floats32]:
        arrays = [content.view(_FLOAT) for content in self._contents(rows)]
        if self.flat:
            return arrays
        return [a.reshape(-1, dim) for a, dim in zip(arrays, self.places["dim"][rows].tolist(), strict=True)]

    def texts(self) -> list[str]:
        return [content.tobytes().decode() for content in self._contents(np.arange(len(self)))]

    def part(self, first: int, rows: int) -> "Stored":
        """Only `rows` rows of each clip, from its row `first`."""
        places, row_size = self.places.copy(), self.places["dim"] * _FLOAT.itemsize
        places["start"] += first * row_size
        places["size"] = rows * row_size
        return replace(self, places=places)

    def otherwise(self, other: "Stored") -> "Stored":
        """These clips, with the missing ones taken from `other`."""
        spare = other.places.copy()
        spare["shard"][other.found] += len(self.shards)
        places = np.where(self.found, self.places, spare)
        return replace(self, shards=self.shards + other.shards, places=places)

    def _contents(self, rows: Ints) -> list[Array]:
        places = self.places[rows].tolist()
        contents = [np.empty(size, np.uint8) for _, _, size, _ in places]
        by_shard: dict[int, list[tuple[int, Array]]] = {}
        for (shard, start, _, _), content in zip(places, contents, strict=True):
            by_shard.setdefault(shard, []).append((start, content))
        for shard, wanted in by_shard.items():
            if not _read_into(self.shards[shard], wanted):
                raise Refused(f"{self.shards[shard]} left the cache while it was in use. Run again.")
        return contents


def _read_into(shard: str, wanted: list[tuple[int, Array]]) -> bool:
    try:
        with open(shard, "rb") as file:  # noqa: PTH123
            for start, content in wanted:
                file.seek(start)
                if file.readinto(content.data) != len(content):
                    return False
    except FileNotFoundError:
        return False
    return True
