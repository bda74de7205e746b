"""Tables whose columns have types already: DataFrames and Parquet files."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from affectbench.base.errors import Refused
from affectbench.tables.buffers import arrow_file
from affectbench.tables.limits import Limits
from affectbench.tables.table import Table, name_key

_CELLS_PER_BATCH = 1_000_000


def read_frame(name: str, frame: pd.DataFrame, expect: Collection[str], limits: Limits) -> Table:
    """An index that has a name, or holds text, counts as a column. Without a name, it may stand for the ids."""
    limits.check_shape(name, *frame.shape)
    columns: list[tuple[object, pd.Index | pd.Series]] = list(frame.items())
    has_ids = {name_key(str(title)) for title in (*frame.columns, *frame.index.names)} & set(
        map(name_key, expect)
    )
    unnamed = "" if has_ids else next(iter(expect), "")
    for level, title in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        if title not in frame.columns and (title is not None or index.inferred_type == "string"):
            columns.insert(0, (unnamed if title is None else title, index))
    return _table(name, [str(title) for title, _ in columns], [arrow_column(values) for _, values in columns])


def arrow_column(values: pd.Index | pd.Series) -> pa.ChunkedArray:
    """Numbers as they are, and anything else as text."""
    if values.dtype.kind not in "iuf":
        values = values.astype("str")
    cells = pa.array(values, from_pandas=True)
    return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])


def read_parquet(name: str, content: bytes, limits: Limits) -> Table:
    """Columns of lists or records are left out."""
    try:
        table = _unpacked(name, content, limits)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise Refused(f"{name} is a damaged Parquet file ({error}). Save it again.") from None
    return _table(name, table.column_names, table.columns)


def _unpacked(name: str, content: bytes, limits: Limits) -> pa.Table:
    import pyarrow.parquet as pq

    source = arrow_file(content)
    about = pq.read_metadata(source)
    limits.check_shape(name, about.num_rows, about.num_columns)
    groups = [about.row_group(i) for i in range(about.num_row_groups)]
    limits.check_size(name, sum(group.total_byte_size for group in groups))

    # One long text repeated in every row is tiny on disk. As a dictionary it is measured before it grows.
    chunks = [group.column(i) for group in groups for i in range(about.num_columns)]
    texts = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    deltas = {chunk.path_in_schema for chunk in chunks if any("DELTA" in way for way in chunk.encodings)}
    file = pq.ParquetFile(source, read_dictionary=list(texts - deltas))
    flat = [field for field in file.schema_arrow if not pa.types.is_nested(_plain(field.type))]
    widths = [field.type.bit_width for field in flat if pa.types.is_primitive(field.type)]
    limits.check_size(name, about.num_rows * sum(widths) // 8)

    names = [field.name for field in flat]
    rows = 256 if texts & deltas else max(1024, _CELLS_PER_BATCH // max(1, len(names)))
    size, batches = 0, []
    for batch in file.iter_batches(rows, columns=list(dict.fromkeys(names))):
        size += sum(map(_full_size, batch.columns))
        limits.check_size(name, size)
        batches.append(batch)
    if not batches:
        return pa.table([pa.array([], "string")] * len(names), names)
    return pa.Table.from_batches(
        pa.record_batch(list(map(_text_or_numbers, batch.columns)), batch.schema.names) for batch in batches
    )


def _plain(kind: pa.DataType) -> pa.DataType:
    return getattr(kind, "storage_type", kind)


def _full_size(cells: pa.Array) -> int:
    if pa.types.is_dictionary(cells.type):
        return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices), min_count=0).as_py())
    return int(cells.nbytes)


def _text_or_numbers(cells: pa.Array) -> pa.Array:
    if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
        return cells
    try:
        text = cells.cast(pa.large_string())
        text.validate(full=True)
    except pa.ArrowInvalid:  # Bytes that are no text, such as embedded audio.
        return pa.nulls(len(cells), pa.large_string())
    return text


def _table(name: str, header: Sequence[str], cells: Sequence[pa.ChunkedArray]) -> Table:
    return Table(name, header, cells, np.arange(1, 1 + (len(cells[0]) if cells else 0)))
