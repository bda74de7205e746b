"""Writing CSV: data that a program will read again, and results that a person opens in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from affectbench.tables.frames import arrow_column

_NEEDS_QUOTES = r'[",\r\n]'


def csv_bytes(table: pd.DataFrame, *, index: bool = False) -> bytes:
    r"""Labels or predictions, with every value as it is. With `index`, that comes before the columns.

    Arrow writes numbers several times as quickly as pandas, and as exactly. It quotes all text or none,
    so text is quoted only if some cell needs that.

    >>> csv_bytes(pd.DataFrame({"id": ["007", "8"], "Awe": [0.1, None]}))
    b'id,Awe\n007,0.1\n8,\n'
    >>> csv_bytes(pd.DataFrame({"id": ["a,b", "c"], "x, y": [1e-20, 2.0]}))
    b'id,"x, y"\n"a,b",1e-20\n"c",2\n'
    """
    header = table.iloc[:0].to_csv(index=index, lineterminator="\n")
    if index:
        table = table.reset_index(allow_duplicates=True)
    columns = [cells for _, cells in table.items()]
    texts = (cells.astype("str") for cells in columns if cells.dtype.kind not in "iuf")
    quoted = any(cells.str.contains(_NEEDS_QUOTES).any() for cells in texts)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    sink = pa.BufferOutputStream()
    sink.write(header.encode())
    body = pa.table(list(map(arrow_column, columns)), names=list(map(str, table.columns)))
    pyarrow.csv.write_csv(body, sink, options)
    return bytes(sink.getvalue())


def spreadsheet_csv(rows: Iterable[Iterable[object]]) -> str:
    r"""Rows, the header first, such that a spreadsheet shows each text and evaluates none.

    >>> spreadsheet_csv([("entry", "score"), ("=1+1", -0.5), ("a, b", None)])
    'entry,score\n\'=1+1,-0.5\n"a, b",\n'
    """
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_without_formula, row) for row in rows)
    return out.getvalue()


def _without_formula(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + cell
    return cell
