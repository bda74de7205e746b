"""Reading precomputed features that have a file for each clip: openSMILE's tables, or NumPy arrays."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from affectbench.base.arrays import Array
from affectbench.base.errors import Refused
from affectbench.tables import Upload, read_table

SUFFIXES = (".csv", ".npy")
MAX_CLIP_TABLE_BYTES = 1 << 20


def reader_like(file: str) -> tuple[object, Callable[[list[str]], Iterable[Array]]]:
    """The file's layout, and what gives the `(frames, dim)` of each of some files, which must share that layout."""
    if file.endswith(".npy"):
        dim = _array(file).shape[1]
        return dim, partial(map, partial(_array, dim=dim))
    header = _header_and_row(file)[0]
    return header, partial(_tables, header)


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
    lines = [line.rstrip().removesuffix(b";") for line in content.splitlines() if line.strip()]
    if len(lines) != 2 or len(content) > MAX_CLIP_TABLE_BYTES or lines[0].count(b";") < 2:
        raise Refused(f"{file} must hold a header and one row, with semicolons, in at most 1 MiB")
    if lines[0].count(b";") != lines[1].count(b";"):
        raise Refused(f"{file} has a row that does not fit its header")
    return lines[0], lines[1]


def _tables(header: bytes, files: list[str]) -> Array:
    """The files' rows as one table, without the first two fields, which are a name and a time."""
    lines = [b"clip;" + header.split(b";", 2)[2]]
    for file in files:
        titles, row = _header_and_row(file)
        if titles != header:
            raise Refused(f"{file} does not have the columns of the folder's other tables")
        lines.append(b"-;" + row.split(b";", 2)[2])
    table = read_table(Upload(f"{Path(files[0]).parent}/*.csv", b"\n".join(lines)), ["clip"])
    values = table.numbers(table.columns[1:])
    if len(faults := np.argwhere(np.isnan(values))):
        row, column = faults[0]
        raise Refused(f"{files[row]}: the column {table.columns[1 + column]} does not hold a number")
    return values[:, None]
