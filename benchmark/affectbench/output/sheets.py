"""A table of results, before it has a format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from affectbench.base.wording import printable


@dataclass(frozen=True)
class Number:
    """A figure that is shown as `text`. CSV holds its `value`."""

    value: float | None
    text: str
    bold: bool = False
    starred: bool = False


Cell = str | int | float | Number | None


def cell_text(cell: Cell) -> str:
    """
    >>> cell_text(2 / 3), cell_text(-1e-9), cell_text(3), cell_text(Number(0.5, "50.0")), cell_text(float("nan"))
    ('0.6667', '0.0000', '3', '50.0', '')
    """
    if isinstance(cell, Number):
        return cell.text
    if cell is None or cell != cell:
        return ""
    return f"{cell:z.4f}" if isinstance(cell, float) else printable(str(cell))


def spans(groups: Sequence[str]) -> list[tuple[str, list[int]]]:
    """Each heading with the positions of the columns under it.

    >>> spans(["", "emodb", "emodb"])
    [('', [0]), ('emodb', [1, 2])]
    """
    return [(group, list(span)) for group, span in groupby(range(len(groups)), groups.__getitem__)]


@dataclass(frozen=True)
class Sheet:
    """Rows under named columns. Floats show four places, and in CSV all of them."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    notes: Sequence[str] = ()
    bold_rows: frozenset[int] = frozenset()
    csv_only: Mapping[str, Sequence[Cell]] = field(default_factory=dict)
    """Further columns, for what the notes say: CSV has no notes."""
    groups: Sequence[str] = ()
    """A heading above each column, or none at all. Neighbours with the same one share it."""
    name: str = ""
    """What LaTeX's label is made from, where the title would not do."""

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold no text, and so align to the right."""
        return [not any(isinstance(row[i], str) for row in self.rows) for i in range(len(self.columns))]

    @property
    def headings(self) -> list[str]:
        """The columns with their groups, for a format whose header has one line."""
        groups = self.groups or [""] * len(self.columns)
        return [
            f"{group} {column}" if group else column
            for group, column in zip(groups, self.columns, strict=True)
        ]

    def texts(self, escape: Callable[[str], str], bold: Callable[[str], str], star: str) -> list[list[str]]:
        """The rows as a format shows them, given its ways to keep text plain, to make it bold and to star it."""

        def text(cell: Cell, in_bold_row: bool) -> str:
            shown = escape(cell_text(cell))
            if shown and (in_bold_row or (isinstance(cell, Number) and cell.bold)):
                shown = bold(shown)
            return shown + star if isinstance(cell, Number) and cell.starred else shown

        return [[text(cell, i in self.bold_rows) for cell in row] for i, row in enumerate(self.rows)]
