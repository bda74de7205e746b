"""Tables as the bytes that the database keeps."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq


def to_bytes(table: pd.DataFrame) -> bytes:
    sink = pa.BufferOutputStream()
    # Dictionaries and compression shrink text well, and only slow floats down.
    text = [str(name) for name, dtype in table.dtypes.items() if dtype.kind != "f"]
    arrow = pa.Table.from_pandas(table, preserve_index=False, nthreads=1).replace_schema_metadata()
    compression = {name: "zstd" if name in text else "none" for name in arrow.column_names}
    pq.write_table(arrow, sink, use_dictionary=text, compression=compression, write_statistics=False)
    return bytes(sink.getvalue())


def from_bytes(content: bytes) -> pd.DataFrame:
    table: pd.DataFrame = pq.ParquetFile(pa.BufferReader(content)).read().to_pandas(use_threads=False)
    return table
