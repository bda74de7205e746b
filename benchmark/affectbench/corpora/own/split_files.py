"""A corpus that comes as several tables, one for each split, read as one table."""

import re
from collections.abc import Sequence
from pathlib import Path

from affectbench.base.errors import Refused
from affectbench.corpora.manifest import split_name
from affectbench.corpora.own.roles import Roles
from affectbench.corpora.own.table import OwnClips, read_clips
from affectbench.tables import Table, TableSource, read_table, source_name, table_files
from affectbench.tables.column_roles import CLIP_COLUMNS, SPLIT_COLUMNS
from affectbench.tables.rows import NoHeader
from affectbench.tables.table import StackedTable


def read_tables(given: TableSource | Sequence[TableSource], declared: Roles, audio: Path | None) -> OwnClips:
    sources = each_table(given)
    homes = [source.parent if isinstance(source, Path) else None for source in sources]
    return read_clips(one_table(sources, declared), declared, homes, audio)


def each_table(given: TableSource | Sequence[TableSource]) -> list[TableSource]:
    """What was given, with each folder replaced by its tables."""
    sources: list[TableSource] = []
    for source in given if isinstance(given, Sequence) and not isinstance(given, str) else [given]:
        sources += table_files([source]) if isinstance(source, Path | str) else [source]
    if not sources:
        raise Refused("give at least one table")
    return sources


def one_table(sources: Sequence[TableSource], declared: Roles) -> Table:
    """Of several files, one that has no column of splits is the split that its name says."""
    tables = [_read(source, declared) for source in sources]
    if len(tables) == 1:
        return tables[0]
    if declared.get("split") != []:
        names = declared.get("split", SPLIT_COLUMNS)
        column = next(filter(None, (table.first(*names) for table in tables)), "split")
        for source, table in zip(sources, tables, strict=True):
            if table.find(column) is None:
                table.add_column(column, _split_in_name(source))
    return StackedTable(tables)


def _read(source: TableSource, declared: Roles) -> Table:
    # A column that the user names marks the header as surely as a usual name does.
    expect = [*CLIP_COLUMNS, *declared.get("id", []), *declared.get("audio", [])]
    try:
        table = read_table(source, expect)
    except NoHeader as refusal:
        named = declared.get("id") or declared.get("audio")
        lacking = f'no column "{named[0]}"' if named else "no column with a usual name for the clips"
        raise Refused(
            f"{source_name(source)} has {lacking}. Name the column of clips with --column id=NAME or "
            "--column audio=NAME. If the first row is a clip, add a row of column names above it.",
            refusal.problems,
        ) from None
    if not len(table):
        raise Refused(f"{table.name} lists no clips")
    return table


def _split_in_name(source: TableSource) -> str:
    name = source_name(source)
    words = map(split_name, re.split(r"[\W_]+", Path(name).name))
    found = {word for word in words if re.fullmatch(r"(train|val|test)\d*", word)}
    if len(found) != 1:
        raise Refused(
            f"{name} has no column of splits, and its name does not say one, as train.csv, dev.csv and "
            "test.csv do. Rename it or leave it out. To join files that are not splits, pass --column split="
        )
    return found.pop()
