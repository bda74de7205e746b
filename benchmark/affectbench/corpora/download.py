"""Downloading a corpus's archive, and unpacking it without trusting it."""

import gzip
import logging
import shutil
import tarfile
import zlib
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath

import pooch
import requests

from affectbench.base.errors import Refused
from affectbench.base.progress import Advance, progress

MAX_ARCHIVE_BYTES = 8 << 30
"""Both as downloaded and unpacked."""
MAX_ARCHIVE_FILES = 200_000
_CHUNK_BYTES = 1 << 16
_TAR_PADDING_BYTES = 1 << 20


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


def download(url: str, folder: Path) -> Path:
    """The file at `url`, saved in `folder`."""
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        with ExitStack() as stack:
            downloader = pooch.HTTPDownloader(progressbar=_Meter(url, stack), chunk_size=_CHUNK_BYTES)
            # The owners publish no checksum. The archive's own is verified as it is unpacked.
            return Path(pooch.retrieve(url, None, "archive", folder, downloader=downloader))
    except requests.RequestException as error:
        raise Refused(
            f'cannot download {url}. Try again, or get it another way and use "data import".', [str(error)]
        ) from None


def unpack(archive: Path, folder: Path, name: str) -> None:
    """Write a tar archive's plain files into `folder`. Links and devices are left out."""
    try:
        with tarfile.open(archive) as tar:
            size = 0
            for number, member in enumerate(tar, 1):
                size += member.size
                _check_size(name, size)
                if number > MAX_ARCHIVE_FILES:
                    raise Refused(
                        f"{name} holds more than {MAX_ARCHIVE_FILES:,} files, the limit for a corpus"
                    )
                # Windows reads both kinds of slash, and drives as well.
                path = PureWindowsPath(member.name)
                if path.anchor or ".." in path.parts:
                    raise Refused(f"{name} holds a path that leads out of its folder: {member.name}")
                if member.isfile() and (content := tar.extractfile(member)):
                    target = folder.joinpath(*path.parts)
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as file:
                        shutil.copyfileobj(content, file)
            tar.fileobj.read(_TAR_PADDING_BYTES)  # gzip compares its checksum only at the very end.
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile):
        raise Refused(f"{name} is not a whole .tar.gz archive. Try again, or check the address.") from None


def _check_size(name: str, size: int) -> None:
    if size > MAX_ARCHIVE_BYTES:
        raise Refused(f"{name} holds more than {MAX_ARCHIVE_BYTES >> 30} GiB, the limit for a download")
