"""Tables as the bytes that the database keeps."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from affectbench.tables.buffers import arrow_file


def to_bytes(columns: Mapping[str, pa.Array]) -> memoryview:
    """The first column is the ids, which a dictionary would not shrink. Compression only slows floats down."""
    fields = [pa.field(name, cells.type, bool(cells.null_count)) for name, cells in columns.items()]
    text, sink = [field.name for field in fields if field.type != pa.float64()], pa.BufferOutputStream()
    pq.write_table(
        pa.table(columns, pa.schema(fields)),
        sink,
        use_dictionary=text[1:],
        compression=dict.fromkeys(text, "zstd"),
        write_statistics=False,
        write_batch_size=2**16,
    )
    return memoryview(sink.getvalue())


def from_bytes(content: bytes) -> pd.DataFrame:
    table: pd.DataFrame = pq.ParquetFile(arrow_file(content)).read().to_pandas(use_threads=False)
    return table
