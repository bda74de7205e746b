"""Tables as text: CSV with any usual separator."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.csv

from affectbench.base.errors import Refused
from affectbench.tables.buffers import arrow_file
from affectbench.tables.limits import MIB, Limits
from affectbench.tables.rows import Row, find_header, no_header, table_of_rows
from affectbench.tables.table import Table, name_key

_SEPARATORS = ",;\t|"
_HEAD_CHARACTERS = MIB
_SAVE_AS_UTF8 = 'Save it as UTF-8 ("CSV UTF-8" in a spreadsheet).'


def count_line_ends(content: bytes) -> int:
    octets = np.frombuffer(content, np.uint8)  # Several times as quick as bytes.count.
    ends = sum(int(np.count_nonzero(octets[at : at + MIB] == ord("\n"))) for at in range(0, len(octets), MIB))
    return ends + content.count(b"\r") - content.count(b"\r\n") if b"\r" in content else ends


def read_delimited(
    name: str, content: bytes, expect: Collection[str], headless: Sequence[str], limits: Limits
) -> Table:
    separator, heading = _header(name, utf8_head(name, content), expect, headless)
    return read_rows(name, content, heading, limits, separator=separator)


def read_rows(
    name: str, content: bytes, heading: Row, limits: Limits, *, separator: str, quote: str = '"'
) -> Table:
    """The table on the lines below `heading`."""
    header_line, header = heading
    lines = count_line_ends(content)
    if not content.endswith((b"\n", b"\r")):
        lines += 1
    limits.check_shape(name, lines - header_line, len(header))
    semicolons = separator == ";"

    cells = _one_row_per_line(content, separator, quote, header_line, len(header))
    if cells is not None and cells.num_rows == lines - header_line:
        numbers = np.arange(header_line + 1, lines + 1)
        return Table(name, header, cells.columns, numbers, semicolons=semicolons)

    rows = _rows(name, io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline=""), separator, quote)
    return table_of_rows(name, heading, rows, limits, semicolons=semicolons)


def utf8_head(name: str, content: bytes) -> str:
    """The start of a file, all of which must be UTF-8."""
    unproven = content[:_HEAD_CHARACTERS] if content.isascii() else content
    try:
        head = unproven.decode("utf-8-sig")[:_HEAD_CHARACTERS]
    except UnicodeDecodeError as error:
        line = count_line_ends(error.object[: error.start]) + 1
        raise Refused(f"{name} is not UTF-8 text (line {line}). {_SAVE_AS_UTF8}") from None
    if b"\0" in content:
        raise Refused(f"{name} is not UTF-8 text: it holds zero bytes. {_SAVE_AS_UTF8}")
    if not head.strip():
        raise Refused(f"{name} is empty")
    return head


def _header(name: str, head: str, expect: Collection[str], headless: Sequence[str]) -> tuple[str, Row]:
    """The separator that finds the earliest header with an expected name, and of those the widest."""
    found = []
    for separator in (mark for mark in _SEPARATORS if mark == "," or mark in head):
        lines = io.TextIOWrapper(io.BytesIO(head.encode()), "utf-8", newline="")
        with suppress(Refused):
            if header := find_header(_rows(name, lines, separator), expect):
                found.append((separator, header))
    if found:
        wanted = set(map(name_key, expect))

        def rank(choice: tuple[str, Row]) -> tuple[bool, int, int]:
            line, titles = choice[1]
            return wanted.isdisjoint(map(name_key, titles)), line, -len(titles)

        return min(found, key=rank)
    start = head.lstrip()[:200].splitlines()[0]
    if not headless:
        raise no_header(name, expect, start)
    separator = max(_SEPARATORS, key=start.count)
    if separator not in start and len(headless) > 1:
        separator = " "  # As in Kaldi's lists.
    return separator, (0, list(headless))


def _one_row_per_line(content: bytes, separator: str, quote: str, skip: int, width: int) -> pa.Table | None:
    """Arrow's reading, which is far quicker than `_rows`. None, or too few rows, where the two might differ."""
    quoted = quote.encode() in content
    if quoted and f" {quote}".encode() in content:  # Arrow takes a quote after a space for part of the cell.
        return None
    blank_line = b""
    if quoted:  # An unclosed quote swallows it, and leaves too few rows.
        blank_line = b"\r\n" if content.endswith((b"\n", b"\r")) else b"\r\n\r\n"
    names = list(map(str, range(width)))
    try:
        cells = pyarrow.csv.read_csv(
            arrow_file(content, blank_line),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=MIB * (1 + width // 100)),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=quote, ignore_empty_lines=False, newlines_in_values=quoted
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return cells[:-1] if quoted else cells


def _rows(name: str, lines: Iterator[str], separator: str, quote: str = '"') -> Iterator[Row]:
    # An unclosed quote swallows the added blank line, which would otherwise be the last row.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, quotechar=quote, skipinitialspace=True)
    start, last = 1, (1, [""])
    with suppress(csv.Error):
        for cells in reader:
            if start > 1:
                yield last
            last, start = (start, cells), reader.line_num + 1
        if not last[1]:
            return
        start = last[0]
    raise Refused(
        f"{name}, line {start}: a quote is never closed, "
        f"or a cell has more than {csv.field_size_limit():,} characters"
    )
