"""A consistent copy of a workspace that is in use."""

import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from typing import cast

from sqlalchemy import URL, insert, select, text

from affectbench.access.audit import record_alone
from affectbench.access.viewers import WorkspaceLike, open_local
from affectbench.base.atomic_files import new_folder
from affectbench.base.errors import Refused
from affectbench.store.database import Database
from affectbench.store.models import Base
from affectbench.store.workspace import DATABASE_FILE

_OWN_FILES = ("tasks", "recipes")


def backup(folder: Path | str, *, workspace: WorkspaceLike = None) -> Path:
    """Write a new workspace with the database as of one moment, and the user's tasks and recipes.

    The copy is on SQLite, whatever the original is on. Features and models can be made again, and are left out.
    """
    workspace = open_local(workspace, "make a backup")
    if not workspace.has_database:
        raise Refused(f"the workspace {workspace.path} holds nothing to back up")
    own = [workspace.path / name for name in _OWN_FILES if (workspace.path / name).is_dir()]
    if any(Path(folder).expanduser().resolve().is_relative_to(path) for path in own):
        raise Refused(f"{folder} is inside a folder that would be copied into it")
    with new_folder(folder, 0o700) as copy:  # It holds the hidden labels.
        for path in own:
            _copy_folder(path, copy / path.name)
        sqlite = workspace.database.engine.name == "sqlite"
        (_copy_pages if sqlite else _copy_rows)(workspace.database, copy / DATABASE_FILE)
    record_alone(workspace, "backup", str(folder))
    return Path(folder)


def _copy_folder(source: Path, target: Path) -> None:
    """The copy can be changed, even if the original is read-only."""
    shutil.copytree(source, target)
    for path in (target, *target.rglob("*")):
        path.chmod(path.stat().st_mode | stat.S_IWUSR)


def _copy_pages(source: Database, file: Path) -> None:
    """Writers wait for it. A copy in steps would let them in, but would start again after each."""
    with source.read() as reader, closing(sqlite3.connect(file)) as target:
        try:
            cast(sqlite3.Connection, reader.connection().connection.driver_connection).backup(target)
            target.execute(
                "PRAGMA journal_mode = DELETE"
            )  # The copy takes the original's mode, which may be WAL.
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
