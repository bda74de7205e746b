"""How a sheet fits a page: how wide each column may be, and where the table is divided.

Widths are in em of the table's own type, so they hold for any size of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from affectbench.output.formats.latex_text import pieces, width
from affectbench.output.sheets import Number, Sheet, cell_text, spans

PADDING = 0.45
"""On each side of a cell."""
COLUMN, PAGE = 22.0, 35.0
"""One column of a two-column paper, and the text of a one-column paper."""
WIDEST = 60.0
"""A wider table would have to shrink until it is hard to read, so it is divided instead."""
NAME = 12.0
"""Text that is no wider than this is never wrapped."""


@dataclass(frozen=True)
class Layout:
    rooms: Sequence[float]
    """The width of each column's text."""
    parts: Sequence[Sequence[int]]
    """The columns of each table that the sheet becomes."""

    def width(self, columns: Sequence[int]) -> float:
        return sum(self.rooms[i] + 2 * PADDING for i in columns)


def layout_of(sheet: Sheet) -> Layout:
    """The first of a column, a page and a shrunken page that can hold the sheet, with no more wrapping than needed."""
    least, most = _limits(sheet)
    everything = range(len(sheet.columns))
    narrowest = Layout(least, ()).width(everything)
    spare = max(0.0, (COLUMN if narrowest <= COLUMN else PAGE) - narrowest)
    rooms = list(least)
    # Those that need least go first, so that one long name does not make the short headings wrap.
    needy = sorted((i for i in everything if most[i] > least[i]), key=lambda i: most[i] - least[i])
    for served, i in enumerate(needy):
        extra = min(most[i] - least[i], spare / (len(needy) - served))
        rooms[i] += extra + 1e-9
        spare -= extra
    return Layout(rooms, _parts(sheet, Layout(rooms, ())))


def _limits(sheet: Sheet) -> tuple[list[float], list[float]]:
    """Each column's width when it is wrapped as far as it may be, and when it is not wrapped."""
    least, most = [], []
    for i, (heading, numeric) in enumerate(zip(sheet.columns, sheet.numeric, strict=True)):
        cells = [(row[i], number in sheet.bold_rows) for number, row in enumerate(sheet.rows)]
        widths = [
            width(cell_text(cell), bold or (isinstance(cell, Number) and cell.bold)) for cell, bold in cells
        ]
        body = max(widths, default=0.0)
        least.append(max(body if numeric else min(body, NAME), _longest_word(heading)))
        most.append(max(body, width(heading)))
    for group, span in spans(sheet.groups):
        for rooms, needed in ((least, _longest_word(group)), (most, width(group))):
            lacking = max(0.0, needed + 2 * PADDING - Layout(rooms, ()).width(span))
            for i in span:
                rooms[i] += lacking / len(span)
    return least, most


def _longest_word(text: str) -> float:
    return min(NAME, max((width(piece.rstrip()) for piece in pieces(text)), default=0.0))


def _parts(sheet: Sheet, layout: Layout) -> list[list[int]]:
    """Every part repeats the columns up to the one that names the rows, and no group is torn."""
    naming = 2 if sheet.numeric[:2] == [True, False] else 1
    repeated, others = list(range(naming)), range(naming, len(sheet.columns))
    blocks = [[i + naming for i in span] for _, span in spans(sheet.groups[naming:])] or [[i] for i in others]
    parts = [repeated.copy()]
    for block in blocks:
        if parts[-1] != repeated and layout.width(parts[-1] + block) > WIDEST:
            parts.append(repeated.copy())
        parts[-1] += block
    return parts
