"""What is particular to a database in a SQLite file: its journal, and reading it where nothing can be written.

The file has a rollback journal, so it holds every committed write itself. A write-ahead log (WAL), which earlier
releases used, keeps writes in a second file and needs shared memory, which a network file system does not have.
See sqlite.org/wal.html and sqlite.org/lockingv3.html.
"""

import atexit
import os
import random
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from sqlalchemy import URL

WAIT_SECONDS = 120
_TRIES_TO_LEAVE_WAL = 6
_JOURNALS = ("-wal", "-journal")


def configure(connection: Any, record: object) -> None:
    connection.isolation_level = None  # Transactions are begun by name, which the driver cannot do.
    connection.execute("PRAGMA foreign_keys = ON")
    # A commit is the journal's deletion, and only EXTRA makes that survive a power cut.
    connection.execute("PRAGMA synchronous = EXTRA")
    # Until a write commits, it then leaves the file as it was, and other processes can go on reading.
    connection.execute("PRAGMA cache_spill = OFF")


def leave_wal(file: str) -> bool:
    """Move a write-ahead log into the file and stop using one. False if another program keeps the file open."""
    for _ in range(_TRIES_TO_LEAVE_WAL):
        with closing(sqlite3.connect(file, timeout=WAIT_SECONDS)) as connection:
            try:
                connection.execute("PRAGMA journal_mode = DELETE")
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
            else:
                return True
        # SQLite does not wait here as it does for a transaction, and the other program may be trying the same.
        time.sleep(random.uniform(0, 0.05))
    return False


def is_writable(file: Path) -> bool:
    """A write also makes a journal in the file's folder."""
    return os.access(file, os.W_OK) and os.access(file.resolve().parent, os.W_OK)


def read_only_url(file: Path, *, immutable: bool = False) -> URL:
    query = {"uri": "true", "mode": "ro", "immutable": str(int(immutable))}
    return URL.create("sqlite", database=file.absolute().as_uri(), query=query)


def lacks_its_wal(file: Path) -> bool:
    """Whether the file is in WAL mode and has no log, as a backup by an earlier release is."""
    with file.open("rb") as opened:
        in_wal_mode = opened.read(20)[18:] == b"\x02\x02"  # sqlite.org/fileformat.html, section 1.3.3
    return in_wal_mode and not Path(f"{file}-wal").exists()


def recovered_copy(file: Path) -> Path:
    """A private copy with the file's journal applied, which SQLite can do only where it may write."""
    folder = Path(mkdtemp(prefix="affectbench-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for part in (file, *journals(file)):
        shutil.copyfile(part, folder / part.name)
    try:
        leave_wal(str(folder / file.name))
    except sqlite3.DatabaseError as error:
        raise OSError(f"the database {file} cannot be used: {error}") from None
    return folder / file.name


def journals(file: Path) -> list[Path]:
    return [path for suffix in _JOURNALS if (path := Path(f"{file}{suffix}")).exists()]


def last_change(file: Path) -> tuple[int, ...]:
    return tuple(part.stat().st_mtime_ns for part in (file, *journals(file)))
