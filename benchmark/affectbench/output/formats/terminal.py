"""A sheet as aligned columns of plain text."""

import unicodedata

from affectbench.base.wording import printable
from affectbench.output.sheets import Sheet


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text if not unicodedata.combining(c)
    )


def terminal_table(sheet: Sheet) -> str:
    rows, numeric = sheet.texts(str), sheet.numeric
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])

    def pad(cell: str, width: int, right: bool) -> str:
        gap = " " * (width - _width(cell))
        return gap + cell if right else cell + gap

    lines = ["  ".join(map(pad, row, widths, numeric)).rstrip() for row in rows] if sheet.rows else []
    return "".join(
        f"{line}\n" for line in (printable(sheet.title), *lines, *map(printable, sheet.notes)) if line
    )
