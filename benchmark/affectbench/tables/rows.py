"""Finding the header among rows of text, and making a table of the rows below it."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice, takewhile

import numpy as np
import pyarrow as pa

from affectbench.base.errors import Refused
from affectbench.base.wording import FAULTS_SHOWN, count, some
from affectbench.tables.limits import MAX_LINES_ABOVE_HEADER, Limits
from affectbench.tables.table import Table, name_key

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

_CELLS_PER_CHUNK = 500_000
_TITLE_ROWS = 2


def find_header(rows: Iterator[Row], expect: Collection[str]) -> Row | None:
    """The first row that holds one of `expect`, or with nothing expected, anything.

    A title may hold such a word too, so a row just below it that has more names takes its place.
    Failing all that, it is the first row that names every column but the first, as pandas writes an index.
    """
    wanted, unnamed = set(map(name_key, expect)), None
    top = takewhile(lambda row: row[0] <= MAX_LINES_ABOVE_HEADER + 1, rows)
    filled = ((row, found) for row in top if (found := _names(row)))
    for row, names in filled:
        if not wanted:
            return row
        if wanted.intersection(names):
            if not row[1][0].strip():  # A title starts in the first column.
                return row
            with suppress(Refused):  # The reading of the rows reports that.
                for below, more in islice(filled, _TITLE_ROWS):
                    if len(more) > len(names) and wanted.intersection(more) and _only_words(more):
                        row, names = below, more
            return row
        if unnamed is None and not row[1][0].strip() and len(names) == len(row[1]) - 1:
            unnamed = row
    return unnamed


def _names(row: Row) -> list[str]:
    return [name for name in map(name_key, row[1]) if name]


def _only_words(cells: Iterable[str]) -> bool:
    return all(any(map(str.isalpha, cell)) for cell in cells)


class NoHeader(Refused):
    """No row near the top has any of the expected names."""


def no_header(name: str, expect: Collection[str], found: str = "") -> Refused:
    """`found` is the file's first line."""
    shown = [f"it starts with: {found[:100]}"] if found else []
    if found.startswith("version https://git-lfs"):
        return Refused(f'{name} is a Git LFS pointer, not the table. Run "git lfs pull" in its repository.')
    if set(map(name_key, expect)).intersection(map(name_key, found.split())):
        return Refused(f"{name} separates its columns with spaces. Use commas or tabs.", shown)
    names = [name for i, name in enumerate(expect) if name_key(name) not in map(name_key, list(expect)[:i])]
    if not names:
        return NoHeader(f"{name} names no columns. Put their names in the first row.", shown)
    return NoHeader(
        f"{name} has no column with a usual name for the clips ({some(names, 4)}). "
        f'Call that column "{names[0]}" in the first row, or add a row of names if there is none.',
        shown,
    )


def table_of_rows(
    name: str, heading: Row, rows: Iterable[Row], limits: Limits, *, semicolons: bool = False
) -> Table:
    """The rows below `heading`. Refuses those that do not fit it. Empty cells beyond its last name do not count."""
    header_line, header = heading
    width = len(header)
    named = max(i for i, title in enumerate(header, 1) if title.strip())
    lines: list[int] = []
    faults: list[str] = []
    chunks: list[list[pa.Array]] = [[] for _ in header]
    pending: list[list[str]] = []

    # Arrow holds a cell in a tenth of the memory that Python needs.
    def pack() -> None:
        for column, cells in zip(chunks, zip(*pending, strict=True), strict=False):
            column.append(pa.array(cells, pa.string()))
        pending.clear()

    for line, cells in dropwhile(lambda row: row[0] <= header_line, rows):
        if len(cells) != width:
            if not any(map(str.strip, cells)):
                continue
            if len(cells) < named or any(map(str.strip, cells[width:])):
                faults.append(f"line {line} has {count(len(cells), 'cell')}, and the header has {named}")
                if len(faults) > FAULTS_SHOWN:
                    faults[-1] = "and more"
                    break
                continue
            cells = (cells + [""] * width)[:width]
        lines.append(line)
        pending.append(cells)
        if len(pending) * width >= _CELLS_PER_CHUNK:
            limits.check_shape(name, len(lines), width)
            pack()
    if faults:
        where = f"its header on line {header_line}" if header_line else f"the header {', '.join(header)}"
        raise Refused(
            f"{name} has rows that do not fit {where}. "
            "Give each row one cell per column, and put quotes around a cell that holds the separator.",
            faults,
        )
    limits.check_shape(name, len(lines), width)
    pack()
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return Table(name, header, columns, np.array(lines, np.intp), semicolons=semicolons)
