"""Features made elsewhere, matched to clips by id: in one file for a corpus, or in a folder with one for each clip."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from affectbench.base.arrays import Floats32, Ints
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.base.progress import progress
from affectbench.base.specs import Spec, configure
from affectbench.base.wording import count, some
from affectbench.corpora.own.segments import segment_ids
from affectbench.corpora.spans import has_times
from affectbench.features.built_in import Precomputed
from affectbench.features.cache.digests import array_digest, digest_of, file_digests
from affectbench.features.cache.shards import Stored, new_shard
from affectbench.features.cache.shelves import DIGESTS, shelf_of
from affectbench.features.precomputed.clip_files import SUFFIXES, pooled, reader_like, unusual_fields
from affectbench.features.precomputed.feature_rows import HOW_TO_SAVE, FeatureRows, names_left_out
from affectbench.features.precomputed.npz_file import read_npz_file
from affectbench.features.precomputed.table_file import read_table_file
from affectbench.features.streams import Form, InMemory, Source
from affectbench.tables.clip_ids import match_ids, stems

_NOT_READ = (".pt", ".pth", ".pkl", ".pickle", ".joblib", ".h5", ".hdf5", ".mat", ".safetensors")
_CLIPS_AT_ONCE = 256
"""Of the largest tables that a clip may have, these many are within the limit for one table."""


def precomputed_identity(spec: Spec, clips: pd.DataFrame, cache: Path) -> str:
    """A hash of these clips' features. Clips that have none are refused."""
    path = configure(Precomputed, spec).path
    if path.is_dir():
        files = _clip_files(path, clips)
        return digest_of(_digests(files, cache), *unusual_fields(files[0], names_left_out(clips)))
    digest, given, rows = _matched(path, clips, cache)
    return digest_of(digest, given.columns, array_digest(rows))


def precomputed_source(spec: Spec, clips: pd.DataFrame, form: Form, cache: Path) -> Source:
    if form not in ("pooled", "frames"):
        raise Refused(f"precomputed features are vectors or frames: they have no {form}")
    path = configure(Precomputed, spec).path
    if path.is_dir():
        return replace(_from_folder(str(spec), path, clips, form, cache), flat=form == "pooled")
    _, given, rows = _matched(path, clips, cache)
    if form == "frames" and given.averaged:
        raise Refused(
            f"{path} is read as a mean over frames. For frames, give a folder of one .npy file per clip."
        )
    values: Floats32 = given.values[rows]
    return InMemory(values if form == "pooled" else values[:, None])


def _matched(path: Path, clips: pd.DataFrame, cache: Path) -> tuple[bytes, FeatureRows, Ints]:
    """The file's digest, its rows, and which of them are the clips'."""
    (digest,) = _digests([str(path)], cache)
    given = _read(path, digest, names_left_out(clips), has_times(clips))
    ids = given.ids
    if given.part_ids is not None and not _names_each_once(ids, clips):
        ids = given.part_ids
        clips = clips.assign(other_id=segment_ids(stems(clips["audio"]), clips["start"], clips["end"]))
    rows = _rows_of(clips, ids, str(path))
    if len(faulty := rows[~given.finite[rows]]):
        raise Refused(
            f"{path} has a feature that is not a finite number for {count(len(faulty), 'clip')}",
            map(given.fault, faulty[:20]),
        )
    return digest, given, rows


def _names_each_once(ids: "pd.Series[str]", clips: pd.DataFrame) -> bool:
    known = pd.Index(clips["id"]).unique()
    matches = match_ids(ids, known)
    return np.array_equal(np.sort(matches[matches >= 0]), np.arange(len(known)))


@lru_cache(maxsize=2)
def _read(path: Path, digest: bytes, left_out: frozenset[str], of_parts: bool) -> FeatureRows:
    """`digest` keeps a changed file from being answered from memory."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        raise Refused(f"{path} has no clip ids. {HOW_TO_SAVE}")
    if suffix in _NOT_READ:
        raise Refused(f"{path} is not an .npz file or a table. {HOW_TO_SAVE}")
    with np.errstate(over="ignore"):  # What is too large for float32 is refused as not finite.
        return (
            read_npz_file(path, left_out) if suffix == ".npz" else read_table_file(path, left_out, of_parts)
        )


def _rows_of(clips: pd.DataFrame, given: "pd.Series[str]", name: str) -> Ints:
    """Each clip's position in `given`, which may hold other clips too."""
    ids = pd.Index(clips["id"])
    known = ids.unique()
    matches = match_ids(given, known)
    if "other_id" in clips and len(np.unique(matches[matches >= 0])) < len(known):
        others = pd.Index(clips.drop_duplicates("id")["other_id"].fillna(""))
        matches = np.where(matches >= 0, matches, match_ids(given, others))
    times = np.bincount(matches[matches >= 0], minlength=len(known))
    if (times == 0).any():
        absent = known[times == 0].tolist()
        raise Refused(
            f"{name} has no features for {count(len(absent), 'clip')}: {some(absent)}",
            [] if times.any() else [f"Its ids are taken to be: {some(given.tolist())}"],
        )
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
    kinds = [files for suffix in SUFFIXES if (files := list(folder.glob(f"[!.]*{suffix}")))]
    if not kinds:
        inner = sorted(str(path) for path in folder.iterdir() if path.is_dir())
        advice = f" Try: {some(inner)}" if inner else ""
        raise Refused(f"{folder} holds no {' or '.join(SUFFIXES)} file for a clip.{advice}")
    files = max(kinds, key=len)
    rows = _rows_of(clips, pd.Series([file.stem for file in files], dtype="str"), str(folder))
    return [str(files[row]) for row in rows]


def _from_folder(spec: str, folder: Path, clips: pd.DataFrame, form: Form, cache: Path) -> Stored:
    """Reading tens of thousands of files is slow, so their rows are cached like any features."""
    files = _clip_files(folder, clips)
    digests, fields = _digests(files, cache), unusual_fields(files[0], names_left_out(clips))
    layout, read = reader_like(files[0], fields)
    shelf = shelf_of(cache, spec, digest_of("clip files 1", layout, *fields), form, CLEAN)
    if (stored := shelf.find(digests)).found.all():
        return stored
    missing = np.flatnonzero(~stored.found)
    with shelf.filling(), progress(f"Reading {count(len(missing), 'file')}", len(missing)) as advance:
        for start in range(0, len(missing), _CLIPS_AT_ONCE):
            rows = missing[start : start + _CLIPS_AT_ONCE]
            with new_shard(shelf.folder) as add, np.errstate(over="ignore"):
                for row, frames in zip(rows, read([files[row] for row in rows]), strict=True):
                    values = np.array(frames if form == "frames" else [pooled(frames)], np.float32)
                    if not np.isfinite(values).all():
                        raise Refused(f"{files[row]} has a feature that is not a finite number")
                    add(digests[row], [values])
            advance(len(rows))
    return shelf.find(digests)
