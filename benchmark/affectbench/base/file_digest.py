"""The hash by which files with the same bytes are recognised."""

import hashlib
from pathlib import Path


def file_digest(path: Path | str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").digest()
