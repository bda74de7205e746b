"""Features made elsewhere: an .npz file, a table, or a folder with one openSMILE table for each clip."""

import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from affectbench.arrays import Array, Floats32, Ints
from affectbench.clip_ids import ID_COLUMNS, match_ids
from affectbench.condition_keys import CLEAN
from affectbench.errors import Refused, count, some
from affectbench.features.built_in import Precomputed
from affectbench.features.cache import DIGESTS, shelf_of
from affectbench.features.digests import digest_of, file_digests
from affectbench.features.shards import Stored, new_shard
from affectbench.features.streams import Form, InMemory, Source
from affectbench.progress import log, progress
from affectbench.specs import Spec, configure
from affectbench.tables import Upload, fold, read_table

MAX_NPZ_BYTES = 8 << 30
MAX_CLIP_TABLE_BYTES = 1 << 20
_IDS = (*ID_COLUMNS, "ids", "name")
_NOT_FEATURES = {"start", "end", "frametime", "frameindex", "index", "unnamed:0"}
_LABELS = {"label", "target", "class", "category", "emotion", "y"}
_CODED = ("", "s", "id", "idx", "index", "code", "num", "int", "encoded", "true")
"""Endings of a column that holds another one's classes as numbers, such as `emotion_id`."""
_BYTES_AT_ONCE = 1 << 24


@dataclass(frozen=True)
class _Rows:
    ids: "pd.Series[str]"
    values: Floats32
    columns: tuple[str, ...] = ()
    lines: Ints | None = None


def precomputed_identity(spec: Spec, clips: pd.DataFrame, cache: Path) -> str:
    """A hash of these clips' features. Clips that have none are refused."""
    path = configure(Precomputed, spec).path
    if path.is_dir():
        return digest_of(_digests(_clip_files(path, clips), cache))
    return digest_of(_matrix(path, clips, cache)[1])


def precomputed_source(spec: Spec, clips: pd.DataFrame, form: Form, cache: Path) -> Source:
    if form not in ("pooled", "frames"):
        raise Refused(f"precomputed features are one vector for each clip: they have no {form}")
    path = configure(Precomputed, spec).path
    if path.is_dir():
        return replace(_from_folder(str(spec), _clip_files(path, clips), cache), flat=form == "pooled")
    values, _ = _matrix(path, clips, cache)
    return InMemory(values if form == "pooled" else values[:, None])


def _matrix(path: Path, clips: pd.DataFrame, cache: Path) -> tuple[Floats32, object]:
    """The clips' rows, and what identifies them."""
    (digest,) = _digests([str(path)], cache)
    given = _read(path, digest, frozenset(map(fold, clips.columns)))
    rows = _rows_of(clips, given.ids, str(path))
    values = given.values[rows]
    if not (finite := np.isfinite(values)).all():
        faults = []
        for position in np.flatnonzero(~finite.all(axis=1))[:20]:
            row, column = rows[position], int(finite[position].argmin())
            place = f"feature {column}" if given.lines is None else f"line {given.lines[row]}"
            place += f", column {given.columns[column]}" if given.columns else ""
            faults.append(f"{given.ids[row]}: {place}")
        failed = count(int((~finite.all(axis=1)).sum()), "clip")
        raise Refused(f"{path} has a feature that is not a finite number for {failed}", faults)
    return values, (digest, given.columns, rows.tobytes())


@lru_cache(maxsize=2)
def _read(path: Path, digest: bytes, facts: frozenset[str]) -> _Rows:
    """`digest` keeps a changed file from being answered from memory."""
    if path.suffix.lower() == ".npy":
        raise Refused(f"{path} has no clip ids. Save both: np.savez(path, ids=ids, features=features).")
    with np.errstate(over="ignore"):
        return _read_npz(path) if path.suffix.lower() == ".npz" else _read_table(path, facts)


def _read_npz(path: Path) -> _Rows:
    try:
        with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
            if not {"ids", "features"} <= set(arrays):
                raise Refused(f'{path} needs the arrays "ids" and "features". It has: {some(list(arrays))}.')
            if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
                raise Refused(f"{path} holds more than 8 GiB, the limit for an .npz file")
            ids, values = np.asarray(arrays["ids"]), np.asarray(arrays["features"])
            ids = ids.astype(str)
    except (ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        advice = ["Save the ids as text: np.array(ids, dtype=str)."] if "pickle" in str(error) else []
        raise Refused(f"{path} cannot be read as an .npz file: {error}", advice) from None
    shaped = ids.ndim == 1 and values.ndim == 2 and len(ids) == len(values) and values.size
    if not shaped or values.dtype.kind not in "biuf":
        raise Refused(
            f'{path}: "ids" must be (clips,) and "features" must be (clips, dim) numbers, '
            f"not {ids.shape} and {values.shape} of {values.dtype}"
        )
    return _Rows(pd.Series(ids, dtype="str"), values.astype(np.float32, copy=False))


def _read_table(path: Path, facts: frozenset[str]) -> _Rows:
    """Columns named like the corpus's own are left out: a label among the features would be a leak."""
    table = read_table(path, _IDS)
    id_column = table.first(*_IDS) or table.columns[0]
    others = [column for column in table.columns if column != id_column]
    left_out = _NOT_FEATURES | {name + ending for name in facts | _LABELS for ending in _CODED}
    named = [column for column in others if fold(column) not in left_out]
    values = table.numbers(named)
    numeric = ~np.isnan(values).all(axis=0)
    columns = tuple(column for column, kept in zip(named, np.ravel(numeric), strict=True) if kept)
    if spare := sorted(set(others) - set(columns)):
        log.warning("%s: these columns are not taken as features: %s", path, some(spare, 12))
    if not columns:
        raise Refused(f"{path} has no column of features")
    return _Rows(table.text(id_column), values[:, numeric].astype(np.float32, "C"), columns, table.lines)


def _rows_of(clips: pd.DataFrame, given: "pd.Series[str]", name: str) -> Ints:
    """Each clip's position in `given`, which may hold other clips too."""
    ids = pd.Index(clips["id"])
    known = ids.unique()
    matches = match_ids(given, known)
    times = np.bincount(matches[matches >= 0], minlength=len(known))
    if (times == 0).any():
        absent = known[times == 0].tolist()
        raise Refused(f"{name} has no features for {count(len(absent), 'clip')}: {some(absent)}")
    if (times > 1).any():
        raise Refused(f"{name} must have one row for a clip, but repeats {some(known[times > 1].tolist())}")
    rows = np.empty(len(known), np.intp)
    rows[matches[matches >= 0]] = np.flatnonzero(matches >= 0)
    return np.asarray(rows[known.get_indexer(ids)])


def _digests(paths: list[str], cache: Path) -> list[bytes]:
    digests = []
    for path, digest in zip(paths, file_digests(paths, cache / DIGESTS), strict=True):
        if isinstance(digest, OSError):
            raise Refused(f"{path}: {digest.strerror}")
        digests.append(digest)
    return digests


def _clip_files(folder: Path, clips: pd.DataFrame) -> list[str]:
    names = [file.name for file in folder.glob("[!.]*.csv")]
    if not names:
        inner = sorted(str(path) for path in folder.iterdir() if path.is_dir())
        raise Refused(f"{folder} holds no .csv file for a clip." + f" Try: {some(inner)}" * bool(inner))
    rows = _rows_of(clips, pd.Series([name.removesuffix(".csv") for name in names], dtype="str"), str(folder))
    return [f"{folder}/{names[row]}" for row in rows]


def _from_folder(spec: str, files: list[str], cache: Path) -> Stored:
    """Parsing tens of thousands of wide tables is slow, so their rows are cached like any features."""
    digests = _digests(files, cache)
    header = _header_and_row(files[0])[0]
    shelf = shelf_of(cache, spec, digest_of("clip tables 1", header), "pooled", CLEAN)
    if (stored := shelf.find(digests)).found.all():
        return stored
    missing = np.flatnonzero(~stored.found)
    at_once = max(1, _BYTES_AT_ONCE // len(header) // 4)
    with shelf.filling(), progress(f"Reading {count(len(missing), 'table')}", len(missing)) as advance:
        for start in range(0, len(missing), at_once):
            rows = missing[start : start + at_once]
            with new_shard(shelf.folder) as add:
                for row, values in zip(rows, _parse([files[row] for row in rows], header), strict=True):
                    add(digests[row], [values[None]])
            advance(len(rows))
    return shelf.find(digests)


def _header_and_row(file: str) -> tuple[bytes, bytes]:
    with Path(file).open("rb") as table:
        content = table.read(MAX_CLIP_TABLE_BYTES + 1)
    lines = [line for line in content.splitlines() if line.strip()]
    if len(lines) != 2 or len(content) > MAX_CLIP_TABLE_BYTES or lines[0].count(b";") < 2:
        raise Refused(f"{file} must hold a header and one row, with semicolons, in at most 1 MiB")
    if lines[0].count(b";") != lines[1].count(b";"):
        raise Refused(f"{file} has a row that does not fit its header")
    return lines[0], lines[1]


def _parse(files: list[str], header: bytes) -> Array:
    """The files' rows as one table, without the first two fields, which are a name and a time."""
    lines = [b"clip;" + header.split(b";", 2)[2]]
    for file in files:
        titles, row = _header_and_row(file)
        if titles != header:
            raise Refused(f"{file} does not have the columns of the folder's other tables")
        lines.append(b"-;" + row.split(b";", 2)[2])
    table = read_table(Upload(f"{Path(files[0]).parent}/*.csv", b"\n".join(lines)), ["clip"])
    with np.errstate(over="ignore"):
        values = table.numbers(table.columns[1:]).astype(np.float32)
    if faulty := [file for file, row in zip(files, values, strict=True) if not np.isfinite(row).all()]:
        raise Refused(f"a feature is not a finite number in {count(len(faulty), 'table')}", faulty)
    return values
