"""A plugin's relative paths start from the command's folder, also on a worker that was started elsewhere.

Its code may open any path, so only the working folder can see to that. A worker changes it while that code runs.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_lock = threading.Lock()
_earlier: list[Path | None] = []
"""The folder that each block under way found. Threads share the folder, so only the last to leave goes back."""


@contextmanager
def working_in(folder: Path | None) -> Iterator[None]:
    """Nothing changes if there is no such folder on this machine."""
    if folder is None or not folder.is_dir():
        yield
        return
    with _lock:
        try:
            _earlier.append(Path.cwd())
        except FileNotFoundError:  # A worker can outlive the folder that it was started in.
            _earlier.append(None)
        os.chdir(folder)
    try:
        yield
    finally:
        with _lock, suppress(FileNotFoundError):
            first = _earlier.pop()
            if first and not _earlier:
                os.chdir(first)
