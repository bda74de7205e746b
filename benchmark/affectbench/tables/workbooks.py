"""Tables in .xlsx workbooks."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries

from affectbench.base.errors import Refused
from affectbench.base.wording import some
from affectbench.tables.limits import MAX_WORKBOOK_GROWTH, MIB, Limits
from affectbench.tables.rows import Row, find_header, no_header, table_of_rows
from affectbench.tables.table import Table

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')
_FORMULA = re.compile(rb"</(\w+:)?f>")
_UNCALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')
"""What a program that writes formulas sets, having saved nothing or 0 as their values."""


def read_workbook(name: str, content: bytes, expect: Collection[str], limits: Limits) -> Table:
    """The one visible sheet that has a header."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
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
            # Unlike load_workbook, which calls it, the reader also tells which part holds each sheet.
            reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True)
            reader.read()
            return _only_table(name, reader, expect, limits)
    except Refused:
        raise
    except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise Refused(f"{name} is a damaged .xlsx workbook ({error}). Save it again.") from None


def _only_table(name: str, reader: ExcelReader, expect: Collection[str], limits: Limits) -> Table:
    parts = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
    found = {}
    for sheet in (sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible"):
        # A read-only sheet tells nothing of its merged cells or formulas, so they are looked up in its XML.
        xml = reader.archive.read(parts[sheet.title])
        rows = partial(_rows, name, sheet, _merged_cells(xml), limits)
        if header := find_header(rows(), expect):
            found[sheet.title] = header, rows, bool(_FORMULA.search(xml))
    if not found:
        raise no_header(name, expect)
    if len(found) > 1:
        raise Refused(
            f"{name} has a table on several sheets: {some(list(found))}. Save each as its own file."
        )
    [(header, rows, formulas)] = found.values()
    if formulas and _UNCALCULATED.search(reader.archive.read("xl/workbook.xml")):
        raise Refused(
            f"{name} has formulas whose values were never saved. Open it in a spreadsheet, and save it."
        )
    # A sheet's cells cannot slip out of their columns, so one beyond the header is just a spare.
    width = len(header[1])
    fitted = ((line, (cells + [""] * width)[:width]) for line, cells in rows() if cells)
    return table_of_rows(name, header, fitted, limits)


def _merged_cells(xml: bytes) -> dict[int, dict[int, int]]:
    """For each line on which merged cells start, their first column and their last line."""
    merged: dict[int, dict[int, int]] = defaultdict(dict)
    for found in _MERGED.finditer(xml):
        column, line, _, last = range_boundaries(found[1].decode())
        merged[line][column - 1] = last
    return merged


def _rows(name: str, sheet: Any, merged: dict[int, dict[int, int]], limits: Limits) -> Iterator[Row]:
    """A merged cell counts on each of its lines, as it shows."""
    sheet.reset_dimensions()  # Some writers state them wrongly, and openpyxl would stop there.
    size, above = 0, dict[int, tuple[int, str]]()
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value) for value in values]
        if any(cells):
            above = {column: cell for column, cell in above.items() if cell[0] >= line}
            cells += [""] * (max(above, default=-1) + 1 - len(cells))
            for column, (_, text) in above.items():
                cells[column] = text
            above |= {c: (last, cells[c]) for c, last in merged.get(line, {}).items() if c < len(cells)}
        size += sum(map(len, cells)) + len(cells)
        limits.check_size(name, size, workbook=True)
        limits.check_shape(name, line - 1, len(cells))
        yield line, cells
