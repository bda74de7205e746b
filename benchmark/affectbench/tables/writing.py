"""Templates and predictions as CSV. Arrow writes numbers several times as quickly as pandas, and as exactly."""

import pandas as pd
import pyarrow as pa
import pyarrow.csv

_NEEDS_QUOTES = r'[",\r\n]'


def csv_bytes(table: pd.DataFrame) -> bytes:
    r"""Arrow quotes all text or none, so it is quoted only where some cell needs that.

    >>> csv_bytes(pd.DataFrame({"id": ["007", "8"], "Awe": [0.1, None]}))
    b'id,Awe\n007,0.1\n8,\n'
    >>> csv_bytes(pd.DataFrame({"id": ["a,b", "c"], "x, y": [1e-20, 2.0]}))
    b'id,"x, y"\n"a,b",1e-20\n"c",2\n'
    """
    texts = (cells.astype("str") for _, cells in table.items() if cells.dtype.kind not in "iuf")
    quoted = any(cells.str.contains(_NEEDS_QUOTES).any() for cells in texts)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    sink = pa.BufferOutputStream()
    sink.write(table[:0].to_csv(index=False, lineterminator="\n").encode())
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False, nthreads=1), sink, options)
    return bytes(sink.getvalue())
