"""A folder that appears whole or not at all, and never in place of anybody's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from affectbench.errors import Refused
from affectbench.whole_files import filling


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
