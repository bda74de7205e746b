"""Tables as the bytes that the database keeps."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.parquet as pq

from affectbench.base.errors import Unavailable
from affectbench.tables.buffers import arrow_file


class Damaged(Unavailable):
    """What was read from the database is not what was stored."""


def to_bytes(columns: Mapping[str, pa.Array], metadata: Mapping[bytes, str] | None = None) -> memoryview:
    """The first column is the ids, which a dictionary would not shrink. Compression only slows floats down."""
    fields = [pa.field(name, cells.type, bool(cells.null_count)) for name, cells in columns.items()]
    text, sink = [field.name for field in fields if field.type != pa.float64()], pa.BufferOutputStream()
    pq.write_table(
        pa.table(columns, pa.schema(fields, metadata)),
        sink,
        use_dictionary=text[1:],
        compression=dict.fromkeys(text, "zstd"),
        write_statistics=False,
        write_batch_size=2**16,
    )
    return memoryview(sink.getvalue())


def from_bytes(content: bytes) -> pa.Table:
    return pq.ParquetFile(arrow_file(content)).read()
