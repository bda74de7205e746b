"""A corpus's features in one table: a column for each feature or, in Parquet, one column of lists."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from affectbench.base.arrays import Array
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import some
from affectbench.corpora.own.segments import segment_ids, times
from affectbench.features.precomputed.feature_rows import (
    FEATURES_NAME,
    HOW_TO_SAVE,
    ID_NAMES,
    ROW_NUMBERS,
    FeatureRows,
)
from affectbench.tables import Table, name_key, read_table
from affectbench.tables.clip_ids import stems
from affectbench.tables.column_roles import END_COLUMNS, START_COLUMNS
from affectbench.tables.limits import FILE_LIMITS

_PRINTED_VECTOR = re.compile(r"(tensor|array)?\(?\[+\s*-?\d[\d.e+-]*[\s,]+-?\d")
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def read_table_file(path: Path, left_out: frozenset[str], of_parts: bool) -> FeatureRows:
    table = read_table(path, ID_NAMES)
    id_column = table.first(*ID_NAMES) or _first_text_column(table)
    ids, others = table.text(id_column), [column for column in table.columns if column != id_column]
    if column := _list_column(path, left_out):
        vectors = _vectors(path, column)[table.lines - 1]  # The table has dropped its blank rows.
        rows = FeatureRows(ids, vectors.astype(np.float32, "C"), (column,))
    else:
        named = [
            name
            for name in others
            if name_key(name) not in left_out and not ROW_NUMBERS.fullmatch(name_key(name))
        ]
        rows = _numeric_columns(table, ids, named)
    if spare := sorted(set(others) - set(rows.columns)):
        log.warning("%s: these columns are not taken as features: %s", path, some(spare, 12))
    if not rows.columns:
        raise Refused(f"{path} has no column of features")
    start, end = table.first(*START_COLUMNS), table.first(*END_COLUMNS)
    if of_parts and start and end:
        return replace(rows, part_ids=segment_ids(stems(ids), times(table, start), times(table, end)))
    return rows


def _first_text_column(table: Table) -> str:
    """Numbers without a telling name could be row numbers, which would pass for the ids of numbered clips."""
    for column in table.columns:
        if np.isnan(table.numbers([column])).all():
            return column
    return table.require("id")


def _numeric_columns(table: Table, ids: "pd.Series[str]", columns: list[str]) -> FeatureRows:
    """Those of `columns` that hold any number."""
    values = table.numbers(columns)
    numeric = np.ravel(~np.isnan(values).all(axis=0))
    kept = []
    for column, has_numbers in zip(columns, numeric, strict=True):
        if has_numbers:
            kept.append(column)
        elif len(table) and _PRINTED_VECTOR.match(table.text(column)[0]):
            raise Refused(f"{table.name}: the column {column} holds whole vectors as text. {HOW_TO_SAVE}")
    return FeatureRows(ids, values[:, numeric].astype(np.float32, "C"), tuple(kept), table.lines)


def _list_column(path: Path, left_out: frozenset[str]) -> str | None:
    """A Parquet file's column of lists of numbers, which is no part of a `Table`."""
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            return None
    import pyarrow.parquet as pq

    lists = [field for field in pq.read_schema(path) if isinstance(field.type, _LISTS)]
    lists = [
        f for f in lists if name_key(f.name) not in left_out and not pa.types.is_string(f.type.value_type)
    ]
    if not lists:
        return None
    name, flat = str(lists[0].name), pa.types.is_primitive(lists[0].type.value_type)
    if len(lists) > 1 or not flat or not FEATURES_NAME.fullmatch(name_key(name)):
        raise Refused(
            f'{path} may have one column of lists, named like "features" or "embedding", with a flat list for '
            f"each clip. It has: {some([field.name for field in lists])}. Rename it, or drop what is not features."
        )
    return name


def _vectors(path: Path, column: str) -> Array:
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(path)
    about = parquet.metadata
    groups = map(about.row_group, range(about.num_row_groups))
    numbers = sum(group.column(i).num_values for group in groups for i in range(about.num_columns))
    FILE_LIMITS.check_shape(str(path), about.num_rows, numbers // max(1, about.num_rows))
    try:
        vectors = parquet.read([column]).column(0).to_numpy()
        return np.stack(vectors).reshape(len(vectors), len(vectors[0]))
    except (pa.ArrowException, OSError, ValueError, TypeError):
        raise Refused(f"{path}: the column {column} must hold equally many numbers for every clip") from None
