"""A sheet's text in each output format. Cells stay text in every one."""

from collections.abc import Sequence

from affectbench.output.formats.html import html_table
from affectbench.output.formats.latex import latex_tables
from affectbench.output.formats.markdown import markdown_table
from affectbench.output.formats.terminal import terminal_table
from affectbench.output.sheets import Cell, Number, Sheet
from affectbench.tables.writing import spreadsheet_csv

_WRITERS = {"table": terminal_table, "markdown": markdown_table, "html": html_table}


def render(sheets: Sequence[Sheet], format: str) -> str:
    """Sheets as `table`, `csv`, `markdown`, `latex` or `html` text. CSV has room for the first alone."""
    if format == "csv":
        return _csv(sheets[0])
    if format == "latex":
        return latex_tables(sheets)
    return "\n".join(_WRITERS[format](sheet) for sheet in sheets)


def _csv(sheet: Sheet) -> str:
    more = sheet.csv_only
    rows = ([*row, *cells] for row, *cells in zip(sheet.rows, *more.values(), strict=True))
    return spreadsheet_csv([[*sheet.headings, *more], *(map(_value, row) for row in rows)])


def _value(cell: Cell) -> Cell:
    return cell.value if isinstance(cell, Number) else cell
