"""Downloading a corpus's archive, checking it, and unpacking it without trusting it."""

import gzip
import hashlib
import logging
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from typing import IO

import pandas as pd
import pooch
import requests

from affectbench.base.errors import Refused
from affectbench.base.progress import Advance, progress

MAX_ARCHIVE_BYTES = 8 << 30
"""Both as downloaded and unpacked."""
MAX_ARCHIVE_FILES = 200_000
_CHUNK_BYTES = 1 << 16
_TAR_PADDING_BYTES = 1 << 20
_ENCRYPTED = 0x1
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""With the others, zipfile does not bound the memory that one read takes."""
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError),
    *(FileExistsError, IsADirectoryError, NotADirectoryError),  # One name is both a file and a folder.
)
_ANOTHER_EDITION = 'Try again. To use another edition, unpack it yourself and use "data import".'

_Members = Generator[tuple[str, int, IO[bytes] | None], None, None]
"""Each member's path and size, and its content if it is a plain file."""


class _Meter:
    """The progress object that pooch drives. It learns its `total` only once the server has answered."""

    total = 0

    def __init__(self, url: str, stack: ExitStack) -> None:
        self._url, self._stack, self._done = url, stack, 0
        self._advance: Advance | None = None

    def update(self, size: int) -> None:
        self._done += size
        _check_size(self._url, max(self._done, self.total))
        self._advance = self._advance or self._stack.enter_context(
            progress(f"Downloading {self._url}", self.total)
        )
        self._advance(size)

    def reset(self) -> None:
        self._done, self._advance = 0, lambda _: None

    def close(self) -> None:
        self._stack.close()


def download(url: str, folder: Path, md5: str | None = None) -> Path:
    """The file at `url`, saved in `folder`."""
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        with ExitStack() as stack:
            downloader = pooch.HTTPDownloader(progressbar=_Meter(url, stack), chunk_size=_CHUNK_BYTES)
            archive = pooch.retrieve(url, None, "archive", folder, downloader=downloader)
    except requests.RequestException as error:
        raise Refused(
            f'cannot download {url}. Try again, or get it another way and use "data import".', [str(error)]
        ) from None
    if md5 and (found := pooch.file_hash(archive, "md5")) != md5:
        raise Refused(
            f"{url} is not the published archive. {_ANOTHER_EDITION}", [f"its MD5 is {found}, and not {md5}"]
        )
    return Path(archive)


def recordings_digest(clips: pd.DataFrame) -> str:
    """The SHA-256 of a line for each clip, with its file's SHA-256 and its id. Folders do not count."""
    paths = sorted(zip(clips["id"], clips["audio"], strict=True))
    lines = (f"{pooch.file_hash(path, 'sha256')}  {clip}\n" for clip, path in paths)
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def check_recordings(clips: pd.DataFrame, sha256: str, name: str) -> None:
    if recordings_digest(clips) != sha256:
        raise Refused(f"{name} does not hold the published recordings, and only those. {_ANOTHER_EDITION}")


def unpack(archive: Path, folder: Path, name: str) -> None:
    """Write the plain files of a zip or tar archive into `folder`. Links and devices are left out."""
    with archive.open("rb") as file:
        members = _zip_members(archive) if file.read(2) == b"PK" else _tar_members(archive)
    size = 0
    try:
        for number, (member, declared_size, content) in enumerate(members, 1):
            size += declared_size  # Neither library reads past it.
            _check_size(name, size)
            if number > MAX_ARCHIVE_FILES:
                raise Refused(f"{name} holds more than {MAX_ARCHIVE_FILES:,} files, the limit for a corpus")
            # Windows reads both kinds of slash, and drives as well.
            path = PureWindowsPath(member)
            if path.anchor or ".." in path.parts:
                raise Refused(f"{name} holds a path that leads out of its folder: {member}")
            if content:
                target = folder.joinpath(*path.parts)
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
    except _DAMAGE:
        raise Refused(
            f"{name} is not a whole .zip or .tar.gz archive. Try again, or check the address."
        ) from None
    finally:
        members.close()


def _tar_members(archive: Path) -> _Members:
    with tarfile.open(archive) as tar:
        for member in tar:
            yield member.name, member.size, tar.extractfile(member) if member.isfile() else None
        tar.fileobj.read(_TAR_PADDING_BYTES)  # gzip compares its checksum only at the very end.


def _zip_members(archive: Path) -> _Members:
    with zipfile.ZipFile(archive) as zipped:
        for member in zipped.infolist():
            if member.flag_bits & _ENCRYPTED or member.compress_type not in _ZIP_METHODS:
                raise zipfile.BadZipFile
            plain = not member.is_dir() and stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
            with zipped.open(member) as content:
                yield member.filename, member.file_size, content if plain else None


def _check_size(name: str, size: int) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise Refused(f"{name} holds more than {MAX_ARCHIVE_BYTES >> 30} GiB, the limit for a download")
