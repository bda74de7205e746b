"""Reading precomputed features that are in one file: an .npz file or a table."""

import re
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from affectbench.base.arrays import Array, Floats32, Ints
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import some
from affectbench.features.precomputed.clip_files import frames_of, pooled
from affectbench.tables import Table, fold, read_table
from affectbench.tables.column_roles import ID_COLUMNS
from affectbench.tables.limits import FILE_LIMITS

MAX_NPZ_BYTES = 8 << 30
_ID_NAMES = (*ID_COLUMNS, "name", "path", "file_path", "audio_path", "audio", "wav", "key")
_IDS = tuple(name + ending for ending in ("", "s") for name in _ID_NAMES)
_FEATURES = re.compile(r"x|.*(feature|feat|embedding|emb|vector)s?")
"""Arrays and lists under any other name could as well be one-hot labels."""
_NOT_FEATURES = {"start", "end", "frametime", "frameindex"}
_ROW_NUMBERS = re.compile(r"index|(index)?level\d|unnamed:[\d.]+")
"""What pandas calls an index, each time that it is saved or reset."""
_LABELS = {"label", "target", "class", "category", "emotion", "y"}
_CODED = ("", "s", "id", "idx", "index", "code", "num", "int", "encoded", "true")
"""Endings of a column that holds another one's classes as numbers, such as `emotion_id`."""
_NOT_READ = (".npy", ".pt", ".pth", ".pkl", ".pickle", ".joblib", ".h5", ".hdf5", ".mat", ".safetensors")
_PRINTED_VECTOR = re.compile(r"(tensor|array)?\(?\[+\s*-?\d[\d.e+-]*[\s,]+-?\d")
_HOW_TO_SAVE = "Save it so: np.savez(path, ids=np.array(ids, dtype=str), features=features)."


@dataclass(frozen=True)
class Rows:
    ids: "pd.Series[str]"
    values: Floats32
    columns: tuple[str, ...] = ()
    lines: Ints | None = None
    averaged: bool = False
    """Whether the file has frames, of which `values` are the means."""

    @cached_property
    def finite(self) -> Array:
        """For each row, whether all its values are."""
        return np.asarray(np.isfinite(self.values).all(axis=1))

    def fault(self, row: int) -> str:
        """Where a row's first value that is not finite stands."""
        column = int(np.isfinite(self.values[row]).argmin())
        place = (
            f"feature {column}"
            if self.lines is None
            else f"line {self.lines[row]}, column {self.columns[column]}"
        )
        return f"{self.ids[row]}: {place}"


def read_rows(path: Path, facts: frozenset[str]) -> Rows:
    """`facts` are the corpus's own columns, folded. They are left out: a label among the features is a leak."""
    if (suffix := path.suffix.lower()) in _NOT_READ:
        reason = "has no clip ids" if suffix == ".npy" else "is not an .npz file or a table"
        raise Refused(f"{path} {reason}. {_HOW_TO_SAVE}")
    left_out = _NOT_FEATURES | {name + ending for name in facts | _LABELS for ending in _CODED}
    with np.errstate(over="ignore"):
        return _from_npz(path, left_out) if suffix == ".npz" else _from_table(path, left_out)


def _from_npz(path: Path, left_out: set[str]) -> Rows:
    try:
        with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
            if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
                raise Refused(f"{path} holds more than 8 GiB, the limit for an .npz file")
            ids, values, averaged = _ids_and_values(path, arrays, left_out)
            ids = ids.astype(str)
    except (ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        advice = [_HOW_TO_SAVE] if "pickle" in str(error) else []
        raise Refused(f"{path} cannot be read as an .npz file: {error}", advice) from None
    values = values[:, 0] if values.ndim == 3 and values.shape[1] == 1 else values
    shaped = ids.ndim == 1 and values.ndim == 2 and len(ids) == len(values) and values.size
    if not shaped or values.dtype.kind not in "biuf":
        raise Refused(
            f'{path}: "ids" must be (clips,) and "features" must be (clips, dim) numbers, '
            f"not {ids.shape} and {values.shape} of {values.dtype}"
        )
    return Rows(pd.Series(ids, dtype="str"), values.astype(np.float32, copy=False), averaged=averaged)


def _ids_and_values(path: Path, arrays: Mapping[str, Array], left_out: set[str]) -> tuple[Array, Array, bool]:
    """An array of ids beside one of features, or else an array named after each clip."""
    names = {fold(name): name for name in arrays}
    id_name = next((names[fold(name)] for name in _IDS if fold(name) in names), None)
    found = (
        ["features"] if "features" in names else list(filter(_FEATURES.fullmatch, names.keys() - left_out))
    )
    if id_name and len(found) == 1:
        return np.asarray(arrays[id_name]), np.asarray(arrays[names[found[0]]]), False
    if not (id_name or found or names.keys() & {"arr0", *left_out}) and len(arrays) > 1:
        vectors, averaged = list[Array](), False
        for name in arrays:
            frames = frames_of(
                np.asarray(arrays[name]), f"{path}: {name}", len(vectors[0]) if vectors else None
            )
            vectors.append(pooled(frames))
            averaged |= len(frames) > 1
        return np.array(list(arrays)), np.stack(vectors), averaged
    raise Refused(f'{path} needs the arrays "ids" and "features". It has: {some(list(arrays))}.')


def _from_table(path: Path, left_out: set[str]) -> Rows:
    table = read_table(path, _IDS)
    id_column = table.first(*_IDS) or _first_text(table)
    others = [column for column in table.columns if column != id_column]
    if vectors := _column_of_vectors(path, left_out):
        columns, values, lines = (vectors[0],), vectors[1][table.lines - 1], None
    else:
        named = [
            column
            for column in others
            if not (fold(column) in left_out or _ROW_NUMBERS.fullmatch(fold(column)))
        ]
        values, lines = table.numbers(named), table.lines
        numeric = np.ravel(~np.isnan(values).all(axis=0))
        columns, values = tuple(np.compress(numeric, named).tolist()), values[:, numeric]
        for column in set(named) - set(columns):
            if len(table) and _PRINTED_VECTOR.match(table.text(column)[0]):
                raise Refused(f"{path}: the column {column} holds whole vectors as text. {_HOW_TO_SAVE}")
    if spare := sorted(set(others) - set(columns)):
        log.warning("%s: these columns are not taken as features: %s", path, some(spare, 12))
    if not columns:
        raise Refused(f"{path} has no column of features")
    return Rows(table.text(id_column), values.astype(np.float32, "C"), columns, lines)


def _first_text(table: Table) -> str:
    """Numbers without a telling name could be row numbers, which would pass for the ids of numbered clips."""
    texts = (column for column in table.columns if np.isnan(table.numbers([column])).all())
    return next(texts, None) or table.require("id")


def _column_of_vectors(path: Path, left_out: set[str]) -> tuple[str, Array] | None:
    """A Parquet file's column of lists, which is no part of a `Table`."""
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            return None
    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(path)
    lists = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
    fields = [f for f in parquet.schema_arrow if isinstance(f.type, lists) and fold(f.name) not in left_out]
    if not (fields := [field for field in fields if not pa.types.is_string(field.type.value_type)]):
        return None
    name, about = fields[0].name, parquet.metadata
    flat = pa.types.is_primitive(fields[0].type.value_type)
    if len(fields) > 1 or not flat or not _FEATURES.fullmatch(fold(name)):
        found = some([field.name for field in fields])
        raise Refused(
            f'{path} may have one column of lists, named like "features" or "embedding", with a flat list for '
            f"each clip. It has: {found}. Rename it, or drop what is not features."
        )
    groups = map(about.row_group, range(about.num_row_groups))
    numbers = sum(group.column(i).num_values for group in groups for i in range(about.num_columns))
    FILE_LIMITS.check_shape(str(path), about.num_rows, numbers // max(1, about.num_rows))
    try:
        vectors = parquet.read([name]).column(0).to_numpy()
        return name, np.stack(vectors).reshape(len(vectors), len(vectors[0]))
    except (pa.ArrowException, OSError, ValueError, TypeError):
        raise Refused(f"{path}: the column {name} must hold equally many numbers for every clip") from None
