"""A table whose cells are still as they were written, and their reading as text or numbers."""

import unicodedata
from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import accumulate

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from affectbench.base.arrays import Floats, Ints
from affectbench.base.errors import Refused
from affectbench.base.wording import some

_CELLS_PER_THREAD = 100_000
_NUMBER = r"(?i)^-?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_THOUSANDS = {",": r"^-?[1-9]\d{0,2},\d{3}$", ".": r"^-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"}


def name_key(name: str) -> str:
    """`name` without what people vary freely: letter case and width, spaces and underscores.

    >>> name_key(" South Africa_Sadness")
    'southafricasadness'
    """
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", "").split())


class Table:
    """Named columns of cells, without the blank rows. `lines` holds each row's line in its file."""

    def __init__(
        self,
        name: str,
        header: Sequence[str],
        cells: Sequence[pa.ChunkedArray],
        lines: Ints,
        *,
        semicolons: bool = False,
    ) -> None:
        self.name = name
        self.columns = tuple(title.strip() or f"Unnamed: {i}" for i, title in enumerate(header))
        blank = _blank_rows(cells, len(lines))
        self.lines: Ints = lines[~blank]
        self._cells = [column.filter(~blank) for column in cells] if blank.any() else list(cells)
        self.file_bounds = [0, len(self.lines)]
        """The row at which each file starts, and the end of the last. Most tables are one file."""
        self._semicolons = semicolons
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, title in enumerate(self.columns):
            self._positions[name_key(title)].append(position)

    def name_index(self, title: str) -> None:
        """Give a name to the index that pandas wrote without one, unless it could be the rows' numbers."""
        if (column := self.first("Unnamed: 0", "__index_level_0__")) is None:
            return
        if self.text(column).str.fullmatch("0|[1-9][0-9]*").all():
            raise Refused(
                f"{self.name} has no column {title}. A column without a name holds plain numbers, which could "
                f'be those of the rows. If they are clip ids, call it "{title}".'
            )
        self._positions[name_key(title)] = self._positions.pop(name_key(column))
        self.columns = tuple(title if name == column else name for name in self.columns)

    def add_column(self, title: str, cell: str) -> None:
        """With the same cell in every row."""
        self._positions[name_key(title)].append(len(self.columns))
        self.columns += (title,)
        self._cells.append(pa.chunked_array([pa.repeat(cell, len(self))]))

    def clear(self, column: str, rows: np.typing.NDArray[np.bool_]) -> None:
        """Empty the cells of a column where `rows` is true."""
        position = self._positions[name_key(column)][0]
        self._cells[position] = pc.if_else(rows, None, self._cells[position])

    def __len__(self) -> int:
        return len(self.lines)

    def subset(self, rows: Ints) -> "Table":
        """Some of the rows, which keep their lines in the file."""
        cells = [column.take(rows) for column in self._cells]
        return Table(self.name, self.columns, cells, self.lines[rows], semicolons=self._semicolons)

    def find(self, *names: str) -> str | None:
        """The column that goes by any of `names`. Two such columns are refused."""
        found = sorted({i for name in names for i in self._positions.get(name_key(name), ())})
        if len(found) > 1:
            titles = some([f'"{self.columns[i]}" (column {i + 1})' for i in found])
            raise Refused(f"{self.name} has more than one column for {names[0]}: {titles}. Keep one.")
        return self.columns[found[0]] if found else None

    def first(self, *names: str) -> str | None:
        """The column that goes by the earliest of `names`, whatever other ones there are."""
        for name in names:
            if column := self.find(name):
                return column
        return None

    def require(self, *names: str) -> str:
        """Like `first`, but refuses a table without such a column."""
        if (column := self.first(*names)) is None:
            raise Refused(f'{self.name} has no column "{names[0]}". It has: {some(self.columns, 12)}.')
        return column

    def place(self, row: int, column: str) -> str:
        """Where a message says that a cell is."""
        return f"line {self.lines[row]}, column {column}"

    def empty_cells(self, column: str) -> int:
        """A count that costs nothing, and that may miss some."""
        return int(self._column(column).null_count)

    def text(self, column: str, rows: Ints | None = None) -> "pd.Series[str]":
        """The cells as written, without the spaces around them. An empty one is ""."""
        cells = self._column(column) if rows is None else self._column(column).take(rows)
        return pd.Series(pd.array(pc.fill_null(_trimmed(cells), ""), dtype="str"), name=column)

    def numbers(self, columns: Sequence[str]) -> Floats:
        """The cells as (rows, columns), with NaN for each that is no number."""
        numbers = np.empty((len(columns), len(self)))

        def fill(share: range) -> None:
            for position in share:
                numbers[position] = self._floats(columns[position]).to_numpy()

        threads = max(1, min(pa.cpu_count(), len(columns), numbers.size // _CELLS_PER_THREAD))
        with ThreadPoolExecutor(threads) as pool:
            shares = [range(first, len(columns), threads) for first in range(threads)]
            list((pool.map if threads > 1 else map)(fill, shares))
        return numbers.T

    def _column(self, column: str) -> pa.ChunkedArray:
        return self._cells[self._positions[name_key(self.require(column))][0]]

    def _floats(self, column: str) -> pa.ChunkedArray:
        cells = self._column(column)
        if self._writes_decimal_commas:
            self._refuse_thousands(column, _trimmed(cells), ".")
        try:
            return cells.cast(pa.float64(), safe=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            cells = pc.replace_substring(pc.utf8_ltrim(_trimmed(cells), "+"), "−", "-")
        if not pc.any(pc.match_substring_regex(cells, r"\d\.\d")).as_py():
            if not self._semicolons:
                self._refuse_thousands(column, cells, ",")
            cells = pc.replace_substring(cells, ",", ".")
        return pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None).cast(pa.float64())

    @cached_property
    def _writes_decimal_commas(self) -> bool:
        found = (pc.match_substring_regex(cells, r"^\s*-?[\d.]+,\d+\s*$") for cells in self._cells)
        return self._semicolons and any(pc.any(cells).as_py() for cells in found)

    def _refuse_thousands(self, column: str, cells: pa.ChunkedArray, mark: str) -> None:
        marked = pc.match_substring(cells, mark)
        if pc.all(pc.match_substring_regex(cells.filter(marked), _THOUSANDS[mark])).as_py():
            row = pc.index(marked, True).as_py()
            raise Refused(
                f'{self.name}, {self.place(row, column)}: the "{mark}" in "{cells[row]}" could '
                "mark decimals or thousands. Write every number with a decimal point and no other mark."
            )


class StackedTable(Table):
    """The rows of several files, one below the other. A column that a file lacks is empty there."""

    def __init__(self, tables: Sequence[Table]) -> None:
        titles: dict[str, str] = {}
        for table in tables:
            for title in table.columns:
                titles.setdefault(name_key(title), title)
        cells = [
            pa.chunked_array([chunk for table in tables for chunk in self._chunks(table, title)])
            for title in titles.values()
        ]
        self._files = [table.name for table in tables]
        lines = np.concatenate([table.lines for table in tables])
        semicolons = all(table._semicolons for table in tables)
        name = f"the table made of {some(self._files)}"
        super().__init__(name, list(titles.values()), cells, lines, semicolons=semicolons)
        self.file_bounds = [0, *accumulate(map(len, tables))]

    def place(self, row: int, column: str) -> str:
        return f"{self._files[bisect(self.file_bounds, row) - 1]}, {super().place(row, column)}"

    @staticmethod
    def _chunks(table: Table, title: str) -> list[pa.Array]:
        if table.find(title) is None:
            return [pa.nulls(len(table), pa.large_string())]
        cells = table._column(title)
        if pa.types.is_floating(cells.type):  # As text, a float32 would become another number.
            cells = cells.cast(pa.float64())
        return list(cells.cast(pa.large_string()).chunks)


def _trimmed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_trim_whitespace(cells.cast(pa.large_string()))


def _blank_rows(cells: Sequence[pa.ChunkedArray], rows: int) -> np.typing.NDArray[np.bool_]:
    blank = np.ones(rows, bool)
    for column in cells:
        if not blank.any():
            break
        text = column.cast(pa.large_string())
        blank &= pc.fill_null(pc.or_(pc.utf8_is_space(text), pc.equal(text, "")), True).to_numpy()
    return blank
