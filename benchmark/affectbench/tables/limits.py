"""How large a table may be."""

from dataclasses import dataclass

from affectbench.base.errors import Refused

MIB = 1 << 20
MAX_COLUMNS = 16_384
MAX_LINES_ABOVE_HEADER = 100
MAX_WORKBOOK_GROWTH = 100


@dataclass(frozen=True)
class Limits:
    size: int
    """Bytes, both as stored and unpacked."""
    workbook_size: int
    rows: int
    cells: int

    def check_size(self, name: str, size: int, *, workbook: bool = False) -> None:
        limit = self.workbook_size if workbook else self.size
        if size > limit:
            kind = "a workbook. Save it as CSV." if workbook else "a table"
            raise Refused(f"{name} holds more than {limit // MIB:,} MiB, the limit for {kind}")

    def check_shape(self, name: str, rows: int, columns: int) -> None:
        for unit, found, limit in (
            ("rows", rows, self.rows),
            ("columns", columns, MAX_COLUMNS),
            ("cells", rows * columns, self.cells),
        ):
            if found > limit:
                raise Refused(f"{name} has more than {limit:,} {unit}, the limit for a table")


FILE_LIMITS = Limits(size=1024 * MIB, workbook_size=256 * MIB, rows=5_000_000, cells=150_000_000)
UPLOAD_LIMITS = Limits(size=256 * MIB, workbook_size=64 * MIB, rows=1_000_000, cells=20_000_000)
