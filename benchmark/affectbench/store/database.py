"""Connections, transactions and bringing a database to today's format."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sqlalchemy import (
    URL,
    Column,
    Connection,
    MetaData,
    String,
    Table,
    create_engine,
    event,
    inspect,
    make_url,
    text,
)
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError
from sqlalchemy.orm import Session

from affectbench.base.errors import Refused
from affectbench.base.extras import require_extra
from affectbench.store import sqlite_files
from affectbench.store.models import Base
from affectbench.store.sqlite_files import WAIT_SECONDS

REVISION = "0003"
"""The newest migration. Knowing it saves importing Alembic for a database that is up to date."""
_POSTGRES_LOCK = 0xAFFEC7
_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))

Transaction = Session
"""What `Database.read` and `Database.write` yield. Code outside the store only hands it on to the store's functions."""


class Database:
    """A transaction sees one state of the database. Writers take turns, so a check and its write are one step.

    On SQLite, readers and writers also wait for each other. So a transaction must be short: score, write files and
    yield outside it.
    """

    def __init__(self, url: URL, name: str | None = None) -> None:
        self._sqlite = url.get_backend_name() == "sqlite"
        self.name = name or (
            str(url.database) if self._sqlite else url.set(query={}).render_as_string(hide_password=True)
        )
        self.read_only = self._sqlite and url.query.get("mode") == "ro"
        # Threads that queue here are served at once, where SQLite would have them sleep and retry.
        self._turn = threading.RLock()
        self._thread = threading.local()
        self._still_in_wal = False
        if self._sqlite:
            self.engine = create_engine(url, connect_args={"timeout": WAIT_SECONDS}, max_overflow=-1)
            event.listen(self.engine, "connect", sqlite_files.configure)
        else:
            self.engine = create_engine(url, pool_pre_ping=True, pool_timeout=WAIT_SECONDS)
        self._upgrade()

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """Inside another transaction of this thread, it is part of that one."""
        if outer := self._open_session:
            yield outer
        elif self._sqlite:
            # A process has one lock on the file, so readers that overlapped could keep a writer out for ever.
            with self._turn, self._transaction("BEGIN") as session:
                yield session
        else:
            with self._transaction("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") as session:
                yield session

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Commits when the block ends, or changes nothing if it raises."""
        if self.read_only:
            raise PermissionError(
                f"the database {self.name} is read-only, so nothing was changed. "
                'To get a workspace that you can change, run "affectbench backup FOLDER".'
            )
        if self._open_session:
            raise RuntimeError("a write inside another transaction would wait for that one for ever")
        opening = "BEGIN IMMEDIATE" if self._sqlite else f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})"
        with self._turn:
            with self._transaction(opening) as session:
                yield session
            self._empty_wal()

    @property
    def _open_session(self) -> Session | None:
        return getattr(self._thread, "session", None)

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Session]:
        with (
            self._faults(),
            Session(self.engine, expire_on_commit=False) as session,
            session.begin(),
        ):
            session.execute(text(opening))
            self._thread.session = session
            try:
                yield session
            finally:
                self._thread.session = None

    @contextmanager
    def _faults(self) -> Iterator[None]:
        """A full disk, a damaged file, a lost server or a missing grant is a fact about the machine, and no bug."""
        try:
            yield
        except IntegrityError:
            raise
        except DatabaseError as error:
            raise OSError(f"the database {self.name} cannot be used: {error.orig}") from None
        except sqlite3.DatabaseError as error:
            raise OSError(f"the database {self.name} cannot be used: {error}") from None

    def _upgrade(self) -> None:
        with self.read() as session:
            found = _revision(session.connection())
            in_wal = self._sqlite and session.scalar(text("PRAGMA journal_mode")) == "wal"
        if found is not None and not (found.isdigit() and found <= REVISION):
            raise Refused(
                f"{self.name} was written by a newer affectbench (format {found}; this one reads up to "
                f"{REVISION}). It was left untouched: upgrade affectbench to open it."
            )
        if in_wal and not self.read_only:
            self.engine.dispose()
            with self._faults():
                self._still_in_wal = not sqlite_files.leave_wal(self.name)
            self._empty_wal()
        self.revision = REVISION
        if found == "0002" and self.read_only:
            self.revision = found  # It lacks only the column `scores.folds`, which readers do without.
        elif found != REVISION:
            with self.write() as session:
                (migrate if _revision(session.connection()) else _create)(session.connection())

    def _empty_wal(self) -> None:
        """While a server of an earlier release has the file open, its log can be emptied but not given up."""
        if self._still_in_wal:
            with self._faults(), self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def migrate(connection: Connection, revision: str = REVISION) -> None:
    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "affectbench.store:migrations")
    command.upgrade(settings, revision)


def _create(connection: Connection) -> None:
    """What the migrations would make of an empty database, without the wait for Alembic."""
    Base.metadata.create_all(connection, checkfirst=False)  # Another program's table is not adopted.
    _VERSION.create(connection)
    connection.execute(_VERSION.insert().values(version_num=REVISION))


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_VERSION.name):
        return None
    found: str | None = connection.scalar(_VERSION.select())
    return found


_opening = threading.Lock()


def sqlite_database(file: Path) -> Database:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    with _opening:
        if sqlite_files.is_writable(file):
            return _connect(URL.create("sqlite", database=str(file)), file.stat().st_ino)
        key = (file, file.stat().st_ino)
        if key not in _readers or _readers[key].is_outdated(file):
            _readers[key] = _open_read_only(file)
        return _readers[key].database


@dataclass(frozen=True)
class _Reader:
    """A database that this user cannot write, although its owner may."""

    database: Database
    as_of: tuple[int, ...] | None = None
    """The file's last change, where SQLite would not notice another."""

    def is_outdated(self, file: Path) -> bool:
        return self.as_of is not None and self.as_of != sqlite_files.last_change(file)


_readers: dict[tuple[Path, int], _Reader] = {}


def _open_read_only(file: Path) -> _Reader:
    name = str(file)
    if sqlite_files.lacks_its_wal(file):  # SQLite would have to create the log, unless the file is immutable.
        url = sqlite_files.read_only_url(file, immutable=True)
        return _Reader(Database(url, name), sqlite_files.last_change(file))
    try:
        return _Reader(Database(sqlite_files.read_only_url(file), name))
    except OSError:
        if not sqlite_files.journals(file):
            raise
    as_of = sqlite_files.last_change(file)
    return _Reader(Database(sqlite_files.read_only_url(sqlite_files.recovered_copy(file)), name), as_of)


def postgres_database(address: str) -> Database:
    if (url := _postgres_url(address)) is None:
        raise Refused(
            "AFFECTBENCH_DATABASE_URL must look like postgresql://user:password@host/database, "
            "with any other @ written as %40"
        )
    require_extra("postgres", "AFFECTBENCH_DATABASE_URL")
    with _opening:
        return _connect(url, 0)


def _postgres_url(address: str) -> URL | None:
    try:
        given = make_url(address)
        url = given.set(drivername="postgresql+psycopg")
        url.get_dialect()().create_connect_args(url)
    except (ArgumentError, ValueError):
        return None
    # After any other @, part of a password would be taken for a host or a database, and shown in errors.
    plain = address.count("@") == (url.username is not None)
    return url if plain and given.get_backend_name() in ("postgres", "postgresql") else None


@lru_cache(maxsize=8)
def _connect(url: URL, inode: int) -> Database:
    """One pool for each database. The inode tells a file from one that has taken its place."""
    return Database(url)
