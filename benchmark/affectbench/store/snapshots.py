"""Copying a database that is in use, as it is at one moment."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import cast

from sqlalchemy import URL, insert, select, text

from affectbench.store.database import Database
from affectbench.store.models import Base


def copy_database(source: Database, file: Path) -> None:
    """The copy is a SQLite file, whatever the original is."""
    if source.engine.name == "sqlite":
        _copy_pages(source, file)
    else:
        _copy_rows(source, file)


def _copy_pages(source: Database, file: Path) -> None:
    """Writers wait for it. A copy in steps would let them in, but would start again after each."""
    with source.read() as reader, closing(sqlite3.connect(file)) as target:
        try:
            cast(sqlite3.Connection, reader.connection().connection.driver_connection).backup(target)
            # The copy takes the original's mode, which may be WAL.
            target.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error as error:
            raise OSError(f"the database {source.name} cannot be copied: {error}") from None


def _copy_rows(source: Database, file: Path) -> None:
    """One reader sees one snapshot, and holds up no writer."""
    target = Database(URL.create("sqlite", database=str(file)))
    try:
        with source.read() as reader, target.write() as writer:
            writer.execute(text("PRAGMA cache_spill = ON"))  # The whole store need not fit in memory.
            for table in Base.metadata.sorted_tables:
                # A run or a corpus can be megabytes.
                query = select(table).execution_options(yield_per=4 if table.name == "runs" else 200)
                for rows in reader.execute(query).mappings().partitions():
                    writer.execute(insert(table), [dict(row) for row in rows])
    finally:
        target.engine.dispose()
