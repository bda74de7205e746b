"""Connections, transactions and bringing a database to today's format."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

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

from affectbench.errors import Refused, require_extra
from affectbench.store.models import Base

REVISION = "0002"
"""The newest migration. Knowing it saves importing Alembic for a database that is up to date."""
_WAIT_SECONDS = 120
_POSTGRES_LOCK = 0xAFFEC7
_VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


class Database:
    """Readers see one snapshot and never wait. Writers take turns, so a check and its write are one step."""

    def __init__(self, url: URL) -> None:
        self._sqlite = url.get_backend_name() == "sqlite"
        self.name = (
            str(url.database) if self._sqlite else url.set(query={}).render_as_string(hide_password=True)
        )
        # Threads that queue here are served at once, where SQLite would have them sleep and retry.
        self._turn = threading.RLock()
        if self._sqlite:
            self.engine = create_engine(url, connect_args={"timeout": _WAIT_SECONDS}, max_overflow=-1)
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            self.engine = create_engine(url, pool_pre_ping=True, pool_timeout=_WAIT_SECONDS)
        self._upgrade()

    @contextmanager
    def read(self) -> Iterator[Session]:
        opening = "BEGIN" if self._sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._transaction(opening) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Commits when the block ends, or changes nothing if it raises."""
        opening = "BEGIN IMMEDIATE" if self._sqlite else f"SELECT pg_advisory_xact_lock({_POSTGRES_LOCK})"
        with self._turn, self._transaction(opening) as session:
            yield session

    @contextmanager
    def _transaction(self, opening: str) -> Iterator[Session]:
        with self._faults(), Session(self.engine, expire_on_commit=False) as session, session.begin():
            session.execute(text(opening))
            yield session

    @contextmanager
    def _faults(self) -> Iterator[None]:
        """A full disk, a damaged file, a lost server or a missing grant is a fact about the machine, and no bug."""
        try:
            yield
        except IntegrityError:
            raise
        except DatabaseError as error:
            raise OSError(f"the database {self.name} cannot be used: {error.orig}") from None

    def _upgrade(self) -> None:
        with self.read() as session:
            found = _revision(session.connection())
        if found == REVISION:
            return
        if found is not None and not (found.isdigit() and found < REVISION):
            raise Refused(
                f"{self.name} was written by a newer affectbench (format {found}; this one reads up to "
                f"{REVISION}). It was left untouched: upgrade affectbench to open it."
            )
        if self._sqlite:
            from filelock import FileLock

            # Changing the journal does not wait for other processes as a transaction does.
            with FileLock(f"{self.name}.lock"), self._faults(), self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.write() as session:
            (migrate if _revision(session.connection()) else _create)(session.connection())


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


def _configure_sqlite(connection: Any, record: object) -> None:
    connection.isolation_level = None  # Transactions are begun by name, which the driver cannot do.
    connection.execute("PRAGMA foreign_keys = ON")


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
        return _connect(URL.create("sqlite", database=str(file)), file.stat().st_ino)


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
