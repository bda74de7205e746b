"""Files that a kill or a full disk leaves either whole or as they were."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from uuid import uuid4
from zipfile import ZipFile

from affectbench.errors import Refused


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` once it has been written."""
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise _unwritten(path, error) from None
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """A hidden folder inside `folder`, for drafts. A disk that fills up is blamed on `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(dir=folder, prefix=".partial-") as draft:
            yield Path(draft)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise _unwritten(folder, error) from None
        raise


def _unwritten(path: Path, error: OSError) -> Refused:
    return Refused(f"{path} could not be written: {error.strerror}")


def is_intact_archive(path: Path) -> bool:
    """Whether a zip file, as NumPy and torch save them, is there and matches its checksums."""
    # Damage can make a header name any version, compression or encoding, each with an error of its own.
    with suppress(Exception), ZipFile(path) as archive:
        return archive.testzip() is None
    return False
