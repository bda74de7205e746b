"""From a path, an upload or a DataFrame to a table. A file's first bytes tell its format."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.tables.arff import ARFF_START, read_arff
from affectbench.tables.delimited import read_delimited
from affectbench.tables.frames import read_frame, read_parquet
from affectbench.tables.json_lines import JSON_START, read_json_lines
from affectbench.tables.limits import FILE_LIMITS, MIB, UPLOAD_LIMITS, Limits
from affectbench.tables.table import Table, name_key

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet", ".jsonl", ".arff")
_UNPACKED_AT_ONCE = 16 * MIB


@dataclass(frozen=True)
class Upload:
    """A file that a visitor sent, which tighter limits apply to."""

    name: str
    content: bytes


TableSource = Path | str | Upload | pd.DataFrame | pd.Series


def read_table(source: TableSource, expect: Collection[str], headless: Sequence[str] = ()) -> Table:
    """The table whose header names one of `expect`. An index that has no name stands for the first of them.

    `headless` names the columns of a text file that has no such row.

    >>> table = read_table(Upload("a.csv", b"Run 3\\n\\nID;Awe\\n007;0,5\\n"), ["id"])
    >>> table.text("ID").tolist(), table.numbers(["Awe"]).tolist(), table.lines.tolist()
    (['007'], [[0.5]], [4])
    """
    name = source_name(source)
    if isinstance(source, pd.DataFrame | pd.Series):
        return read_frame(name, pd.DataFrame(source), expect, FILE_LIMITS)
    if isinstance(source, Upload):
        content, limits = source.content, UPLOAD_LIMITS
    else:
        content, limits = _content(Path(source).expanduser()), FILE_LIMITS
    table = _parsed(name, content, expect, headless, limits)
    if expect and set(map(name_key, expect)).isdisjoint(map(name_key, table.columns)):
        table.name_index(next(iter(expect)))
    return table


def _parsed(
    name: str, content: bytes, expect: Collection[str], headless: Sequence[str], limits: Limits
) -> Table:
    limits.check_size(name, len(content))
    if content.startswith(b"\x1f\x8b"):
        content = _gunzipped(name, content, limits)
    if content.startswith(b"PK\x03\x04"):
        from affectbench.tables.workbooks import read_workbook

        return read_workbook(name, content, expect, limits)
    if content.startswith(b"PAR1"):
        return read_parquet(name, content, limits)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise Refused(f"{name} is an old or locked Excel file. Save it as CSV, or .xlsx with no password.")
    if JSON_START.match(content):
        return read_json_lines(name, content, limits)
    if ARFF_START.match(content):
        return read_arff(name, content, limits)
    return read_delimited(name, content, expect, headless, limits)


def source_name(source: TableSource) -> str:
    """What a message calls it."""
    if isinstance(source, pd.DataFrame | pd.Series):
        return f"the {type(source).__name__}"
    if not isinstance(source, str | os.PathLike | Upload):
        raise Refused(f"a table is a path, a DataFrame or a Series, not {type(source).__name__}")
    return source.name if isinstance(source, Upload) else str(source)


def table_files(paths: Iterable[Path | str]) -> list[Path]:
    """The files given, with each folder replaced by its tables: seed2 before seed10."""
    files = []
    for path in (Path(path).expanduser() for path in paths):
        if not path.is_dir():
            files.append(path)
        elif tables := sorted(filter(is_table, path.iterdir()), key=_natural_order):
            files += tables
        else:
            raise Refused(f"the folder {path} holds no table ({', '.join(TABLE_SUFFIXES)})")
    return files


def is_table(path: Path) -> bool:
    hidden_or_lock_file = path.name.startswith((".", "~$"))
    return path.name.lower().endswith(TABLE_SUFFIXES) and not hidden_or_lock_file and path.is_file()


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            FILE_LIMITS.check_size(str(path), size)
            return file.read(size or FILE_LIMITS.size + 1)  # A pipe has no size.
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None


def _gunzipped(name: str, content: bytes, limits: Limits) -> bytes:
    """A large file is measured first and unpacked again, so that a refusal costs little memory."""
    try:
        with gzip.open(io.BytesIO(content)) as file:
            start = file.read(_UNPACKED_AT_ONCE)
            if len(start) < _UNPACKED_AT_ONCE:
                return start
            size, lines = len(start), start.count(b"\n")
            while block := file.read(MIB):
                size, lines = size + len(block), lines + block.count(b"\n")
                limits.check_size(name, size)
                limits.check_shape(name, lines - 1, 1)
            file.seek(0)
            return file.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise Refused(f"{name} is a damaged gzip file ({error}). Compress it again.") from None
