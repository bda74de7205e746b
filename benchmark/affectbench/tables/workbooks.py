"""Tables in .xlsx workbooks."""

import io
import warnings
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

import openpyxl

from affectbench.errors import Refused, some
from affectbench.tables.limits import MAX_WORKBOOK_GROWTH, MIB, Limits
from affectbench.tables.rows import Row, find_header, no_header, table_of_rows
from affectbench.tables.table import Table


def read_workbook(name: str, content: bytes, expect: Collection[str], limits: Limits) -> Table:
    """The one visible sheet that has a header."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "[Content_Types].xml" not in archive.namelist():
                raise Refused(f"{name} is an archive but no .xlsx workbook. Give the table as CSV or .xlsx.")
            size = sum(part.file_size for part in archive.infolist())
        limits.check_size(name, size, workbook=True)
        # openpyxl holds a whole row before we can count its cells, at a hundred times the row's size.
        if size > max(MIB, MAX_WORKBOOK_GROWTH * len(content)):
            raise Refused(
                f"{name} unpacks to more than {MAX_WORKBOOK_GROWTH} times its size, "
                "the limit for a workbook. Save it as CSV."
            )
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return _only_table(name, book, expect, limits)
    except Refused:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise Refused(f"{name} is a damaged .xlsx workbook ({error}). Save it again.") from None


def _only_table(name: str, book: Any, expect: Collection[str], limits: Limits) -> Table:
    found = {}
    for sheet in book.worksheets:
        rows = _rows(name, sheet, limits)
        if sheet.sheet_state == "visible" and (header := find_header(rows, expect)):
            found[sheet.title] = header[1], rows
    if not found:
        raise no_header(name, expect)
    if len(found) > 1:
        raise Refused(
            f"{name} has a table on several sheets: {some(list(found))}. Save each as its own file."
        )
    [(titles, rows)] = found.values()
    # A sheet's cells cannot slip out of their columns, so one beyond the header is just a spare.
    fitted = ((line, (cells + [""] * len(titles))[: len(titles)]) for line, cells in rows if cells)
    return table_of_rows(name, titles, fitted, limits)


def _rows(name: str, sheet: Any, limits: Limits) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some writers state them wrongly, and openpyxl would stop there.
    size = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value) for value in values]
        size += sum(map(len, cells)) + len(cells)
        limits.check_size(name, size, workbook=True)
        limits.check_shape(name, line - 1, len(cells))
        yield line, cells
