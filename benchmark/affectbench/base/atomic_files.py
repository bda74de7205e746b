"""Files that a kill or a full disk leaves either whole or as they were."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO
from uuid import uuid4
from zipfile import ZipFile

from affectbench.base.errors import Refused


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


def require_unused(folder: Path | str) -> Path:
    path = Path(folder).expanduser().resolve()
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise Refused(f"{folder} already exists. Name a new or an empty folder.")
    return path


@contextmanager
def new_folder(folder: Path | str, mode: int = 0o777) -> Iterator[Path]:
    """Yields a folder to fill, which takes the name `folder` when the block ends."""
    path = require_unused(folder)
    with filling(path.parent) as parent:
        (draft := Path(parent, "draft")).mkdir(mode)
        yield draft
        if path.exists():
            path.rmdir()
        draft.rename(path)
