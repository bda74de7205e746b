"""A table of results, before it has a format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from affectbench.base.wording import printable

Cell = str | int | float | None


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

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold no text, and so align to the right."""
        return [not any(isinstance(row[i], str) for row in self.rows) for i in range(len(self.columns))]

    def texts(self, escape: Callable[[str], str]) -> list[list[str]]:
        """The header and the rows as they are shown."""

        def text(cell: Cell) -> str:
            if isinstance(cell, str):
                return escape(printable(cell))
            if isinstance(cell, float):
                return f"{cell:.4f}"
            return "" if cell is None else str(cell)

        return [[text(cell) for cell in row] for row in (self.columns, *self.rows)]
