"""Tables as the bytes that the database keeps."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.parquet as pq

from affectbench.base.errors import Unavailable
from affectbench.tables.buffers import arrow_file


class Damaged(Unavailable):
    """What was read from the database is not what was stored."""


def to_bytes(
    columns: Mapping[str, pa.Array],
    metadata: Mapping[bytes, str] | None = None,
    *,
    compress_numbers: bool = False,
) -> memoryview:
    """The first column is the ids, which a dictionary would not shrink.

    Numbers shrink only when the first bytes of all of them come together, then the second, and so on.
    """
    fields = [pa.field(name, cells.type, bool(cells.null_count)) for name, cells in columns.items()]
    if compress_numbers:
        numbers = [field.name for field in fields if field.type != pa.string()]
    else:
        numbers = [field.name for field in fields if field.type == pa.float64()]
    text, sink = [name for name in columns if name not in numbers], pa.BufferOutputStream()
    pq.write_table(
        pa.table(columns, pa.schema(fields, metadata)),
        sink,
        use_dictionary=text[1:],
        use_byte_stream_split=numbers if compress_numbers else False,
        compression="zstd" if compress_numbers else dict.fromkeys(text, "zstd"),
        write_statistics=False,
        write_batch_size=2**16,
    )
    return memoryview(sink.getvalue())


def from_bytes(content: bytes) -> pa.Table:
    return pq.ParquetFile(arrow_file(content)).read()
