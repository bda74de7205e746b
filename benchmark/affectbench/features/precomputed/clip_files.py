"""Reading precomputed features that have a file for each clip: openSMILE's tables, or NumPy arrays."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from operator import itemgetter
from pathlib import Path

import numpy as np

from affectbench.base.arrays import Array
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.features.precomputed.feature_rows import ID_NAMES, ROW_NUMBERS, TIMES
from affectbench.tables import Upload, name_key, read_table

SUFFIXES = (".csv", ".npy")
MAX_CLIP_TABLE_BYTES = 1 << 20
_FOR_FRAMES = "For frames, save one .npy file per clip."
_FOR_TABLE = "If it holds many clips, give its own path instead of its folder's."


def unusual_fields(file: str, left_out: frozenset[str]) -> tuple[int, ...]:
    """Which fields of a table are features, unless they are all that follow a name and a time, as in openSMILE's."""
    if file.endswith(".npy"):
        return ()
    fields = _feature_fields(file, left_out)
    return () if fields == _usual_fields(_header_and_row(file)[0]) else fields


def _usual_fields(header: bytes) -> tuple[int, ...]:
    return tuple(range(2, header.count(b";") + 1))


def reader_like(file: str, fields: tuple[int, ...]) -> tuple[object, Callable[[list[str]], Iterable[Array]]]:
    """The file's layout, and what gives the `(frames, dim)` of each of some files, which must share that layout.

    `fields` are its `unusual_fields`.
    """
    if file.endswith(".npy"):
        dim = _array(file).shape[1]
        return dim, partial(map, partial(_array, dim=dim))
    header = _header_and_row(file)[0]
    return header, partial(_tables, header, fields or _usual_fields(header))


def frames_of(array: Array, name: str, dim: int | None = None) -> Array:
    """One clip's `(dim,)` or `(frames, dim)`, as the latter. A model's batch of one counts as its clip."""
    frames = np.atleast_2d(array[0] if array.ndim == 3 and len(array) == 1 else array)
    if frames.ndim > 2 or not (array.ndim and array.size) or array.dtype.kind not in "biuf":
        raise Refused(f"{name} must be (dim,) or (frames, dim) numbers, not {array.shape} of {array.dtype}")
    if dim not in (None, frames.shape[1]):
        raise Refused(
            f"{name} has the shape {array.shape}, but the other clips are ({dim},) or (frames, {dim})"
        )
    return frames


def pooled(frames: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(frames.mean(axis=0, dtype=np.float64))


def _array(file: str, dim: int | None = None) -> Array:
    try:
        array = np.lib.format.open_memmap(file, "r")
    except (ValueError, OSError) as error:
        raise Refused(f"{file} cannot be read as an array of numbers: {error}") from None
    return frames_of(array, file, dim)


def _header_and_row(file: str) -> tuple[bytes, bytes]:
    with Path(file).open("rb") as table:
        content = table.read(MAX_CLIP_TABLE_BYTES + 1)
    if len(content) > MAX_CLIP_TABLE_BYTES:
        raise Refused(f"{file} is larger than 1 MiB, the limit for one clip's table. {_FOR_FRAMES}")
    lines = [line.rstrip().removesuffix(b";") for line in content.splitlines() if line.strip()]
    if lines and lines[0].lower().startswith(b"@relation"):
        raise Refused(
            f"{file} is an ARFF file. Have openSMILE append all clips to one file, and give its path."
        )
    if len(lines) < 2:
        raise Refused(f"{file} has {count(len(lines), 'line')}, and needs a header and one row")
    if b";" not in lines[0]:
        raise Refused(f"{file} has no semicolons between its fields, as one clip's table must. {_FOR_TABLE}")
    if len(lines) > 2:
        raise Refused(
            f"{file} has {len(lines) - 1:,} rows, and a clip's table has one. {_FOR_FRAMES} {_FOR_TABLE}"
        )
    if lines[0].count(b";") != lines[1].count(b";"):
        raise Refused(f"{file} has a row that does not fit its header")
    return lines[0], lines[1]


def _feature_fields(file: str, left_out: frozenset[str]) -> tuple[int, ...]:
    """The positions of the fields that are features. Their names tell, or else that text leads the row."""
    header, row = _header_and_row(file)
    names = [name.strip("\"' ") for name in header.decode("utf-8-sig", "replace").split(";")]
    ids = set(map(name_key, ID_NAMES))
    fields, unusual = [], []
    for field, (name, cell) in enumerate(zip(names, row.split(b";"), strict=True)):
        key = name_key(name)
        leads, names_row = field < 2, key in ids or ROW_NUMBERS.fullmatch(key)
        if not key or (leads and (names_row or key in TIMES)):
            continue
        if key in left_out or names_row or (leads and not _is_number(cell)):
            unusual.append(name)
        else:
            fields.append(field)
    if unusual:
        _warn_once(Path(file).parent, tuple(unusual))
    if not fields:
        raise Refused(f"{file} has no column of features")
    return tuple(fields)


@cache
def _warn_once(folder: Path, columns: tuple[str, ...]) -> None:
    log.warning("%s: these columns are not taken as features: %s", folder, some(columns, 12))


def _is_number(cell: bytes) -> bool:
    try:
        float(cell.strip(b'"').replace(b",", b"."))
    except ValueError:
        return False
    return True


def _tables(header: bytes, fields: tuple[int, ...], files: list[str]) -> Array:
    """These fields of the files' rows, read as one table."""
    pick = itemgetter(*fields, -1)  # The added field makes a tuple even of one feature, and names the row.
    lines = [b";".join(pick([*header.split(b";"), b"clip"]))]
    for file in files:
        titles, row = _header_and_row(file)
        if titles != header:
            raise Refused(f"{file} does not have the columns of the folder's other tables")
        lines.append(b";".join(pick([*row.split(b";"), b"-"])))
    table = read_table(Upload(f"{Path(files[0]).parent}/*.csv", b"\n".join(lines)), ["clip"])
    values = table.numbers(table.columns[:-1])
    if len(faults := np.argwhere(np.isnan(values))):
        row, column = faults[0]
        raise Refused(f"{files[row]}: the column {table.columns[column]} does not hold a number")
    return values[:, None]
