"""A sheet as aligned columns of plain text."""

import unicodedata
from collections.abc import Sequence

from affectbench.base.wording import printable
from affectbench.output.sheets import Cell, Number, Sheet, cell_text, spans


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text if not unicodedata.combining(c)
    )


def _pad(text: str, width: int, right: bool) -> str:
    gap = " " * (width - _width(text))
    return gap + text if right else text + gap


def _column(heading: str, cells: Sequence[Cell]) -> list[str]:
    """Brackets stand for bold. They and stars hang to the right, so that the digits stay in line."""
    texts, endings = [printable(heading)], [""]
    for cell in cells:
        bold, starred = (cell.bold, cell.starred) if isinstance(cell, Number) else (False, False)
        texts.append(f"[{cell_text(cell)}" if bold else cell_text(cell))
        endings.append(("]" if bold else "") + ("*" if starred else ""))
    longest = max(map(len, endings))
    return [text + ending.ljust(longest) for text, ending in zip(texts, endings, strict=True)]


def _lines(sheet: Sheet) -> list[str]:
    columns = list(map(_column, sheet.columns, zip(*sheet.rows, strict=True)))
    widths = [max(map(_width, column)) for column in columns]
    above = []
    for group, span in spans(sheet.groups):
        room = sum(widths[i] + 2 for i in span) - 2
        widths[span[0]] += max(0, _width(group) - room)
        above.append(_pad(printable(group), room, right=False))
    header, *rows = zip(*columns, strict=True)
    rule, numeric = ["-" * width for width in widths], sheet.numeric
    return ["  ".join(above), *("  ".join(map(_pad, row, widths, numeric)) for row in (header, rule, *rows))]


def terminal_table(sheet: Sheet) -> str:
    lines = [line.rstrip() for line in _lines(sheet)] if sheet.rows else []
    return "".join(
        f"{line}\n" for line in (printable(sheet.title), *lines, *map(printable, sheet.notes)) if line
    )
