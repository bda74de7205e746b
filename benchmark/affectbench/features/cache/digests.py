"""Hashes of content. A file's is remembered for as long as the file system shows it untouched."""

import hashlib
import os
import stat
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from affectbench.base.arrays import Array
from affectbench.base.atomic_files import replacing
from affectbench.base.errors import Refused
from affectbench.base.file_digest import file_digest

DIGEST_BYTES = 32
_SETTLED_NS = 3 * 10**9
"""A younger file could be written again within one tick of a coarse clock, so it is not remembered."""
_FILES_PER_THREAD = 256


def digest_of(*parts: object) -> str:
    """A hash of values whose `repr` says all about them. An array's does not: give its `array_digest`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def array_digest(array: Array) -> bytes:
    return hashlib.sha256(array.tobytes()).digest()


def file_digests(
    paths: Sequence[str], memo: Path, compute: Callable[[str], bytes] = file_digest, method: str = ""
) -> list[bytes | OSError]:
    """Each file's digest, or the reason that it has none. `memo` is the file that remembers them.

    Digests of another kind come from `compute`, and need a `method` to tell them from others in the memo.
    """
    known = _recall(memo)
    before, settled = len(known), time.time_ns() - _SETTLED_NS
    digests: list[bytes | OSError] = [b""] * len(paths)
    unknown: list[tuple[int, bytes | None]] = []
    for row, path in enumerate(paths):
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:
            digests[row] = error
            continue
        stamp = _stamp(path, status, method)
        if not stat.S_ISREG(status.st_mode):
            digests[row] = OSError(0, "Not a file")
        elif stamp in known:
            digests[row] = known[stamp]
        else:
            unknown.append((row, stamp if max(status.st_ctime_ns, status.st_mtime_ns) < settled else None))

    def hash_from(start: int) -> None:
        for row, stamp in unknown[start : start + _FILES_PER_THREAD]:
            try:
                digests[row] = digest = compute(paths[row])
            except OSError as error:
                digests[row] = error
            else:
                if stamp:
                    known[stamp] = digest

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(hash_from, range(0, len(unknown), _FILES_PER_THREAD)))
    if len(known) > before:
        _remember(memo, known)
    return digests


def _stamp(path: str, status: os.stat_result, method: str) -> bytes:
    # Programs can restore a modification time, but not a change time.
    facts = f"{method}{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path}"
    return hashlib.sha256(os.fsencode(facts)).digest()


def _recall(memo: Path) -> dict[bytes, bytes]:
    try:
        content = memo.read_bytes()
    except FileNotFoundError:
        return {}
    pairs, n = content[4:], DIGEST_BYTES
    if zlib.crc32(pairs).to_bytes(4) != content[:4]:
        return {}
    return {pairs[at : at + n]: pairs[at + n : at + 2 * n] for at in range(0, len(pairs), 2 * n)}


def _remember(memo: Path, known: dict[bytes, bytes]) -> None:
    pairs = b"".join(stamp + digest for stamp, digest in known.items())
    # The memo only saves time, so a full or read-only disk may as well go without.
    with suppress(Refused), replacing(memo) as file:
        file.write(zlib.crc32(pairs).to_bytes(4) + pairs)
