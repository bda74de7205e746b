"""Finding the header among rows of text, and making a table of the rows below it."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from affectbench.errors import FAULTS_SHOWN, Refused, count, some
from affectbench.tables.limits import MAX_LINES_ABOVE_HEADER, Limits
from affectbench.tables.table import Table, fold

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

_CELLS_PER_CHUNK = 500_000


def find_header(rows: Iterator[Row], expect: Collection[str]) -> Row | None:
    """Advance to the first row that holds one of `expect`, or with nothing expected, anything."""
    wanted = set(map(fold, expect))
    for line, cells in rows:
        if line > MAX_LINES_ABOVE_HEADER + 1:
            break
        titles = set(map(fold, cells)) - {""}
        if titles & wanted if wanted else titles:
            return line, cells
    return None


def no_header(name: str, expect: Collection[str], found: str = "") -> Refused:
    names = [name for i, name in enumerate(expect) if fold(name) not in map(fold, list(expect)[:i])]
    return Refused(
        f"{name} has no header that names a column {some(names, 4)}. "
        "Put the columns' names in the first row.",
        [f"it starts with: {found[:100]}"] if found else [],
    )


def table_of_rows(
    name: str, header: Sequence[str], rows: Iterable[Row], limits: Limits, *, semicolons: bool = False
) -> Table:
    """Refuses rows that do not fit the header. Empty cells beyond its last name do not count."""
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

    for line, cells in rows:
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
        raise Refused(
            f"{name} has rows that do not fit its header. "
            "Give each row one cell per column, and put quotes around a cell that holds the separator.",
            faults,
        )
    limits.check_shape(name, len(lines), width)
    pack()
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return Table(name, header, columns, np.array(lines, np.intp), semicolons=semicolons)
