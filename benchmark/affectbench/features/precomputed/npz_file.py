"""A corpus's features in one .npz file: an array of ids beside one of features, or an array for each clip."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array
from affectbench.base.errors import Refused
from affectbench.base.wording import some
from affectbench.features.precomputed.clip_files import frames_of, pooled
from affectbench.features.precomputed.feature_rows import FEATURES_NAME, HOW_TO_SAVE, ID_NAMES, FeatureRows
from affectbench.tables import name_key

MAX_NPZ_BYTES = 8 << 30


def read_npz_file(path: Path, left_out: frozenset[str]) -> FeatureRows:
    try:
        with zipfile.ZipFile(path) as archive, np.load(path) as arrays:
            if sum(member.file_size for member in archive.infolist()) > MAX_NPZ_BYTES:
                raise Refused(f"{path} holds more than 8 GiB, the limit for an .npz file")
            return _rows(path, arrays, left_out)
    except (ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        advice = [HOW_TO_SAVE] if "pickle" in str(error) else []
        raise Refused(f"{path} cannot be read as an .npz file: {error}", advice) from None


def _rows(path: Path, arrays: Mapping[str, Array], left_out: frozenset[str]) -> FeatureRows:
    """The arrays' names tell which of the two layouts the file has."""
    names = {name_key(name): name for name in arrays}
    ids = [names[key] for key in map(name_key, ID_NAMES) if key in names]
    features = [name for key, name in names.items() if FEATURES_NAME.fullmatch(key) and key not in left_out]
    if "features" in names:
        features = [names["features"]]
    if ids and len(features) == 1:
        return _two_arrays(path, np.asarray(arrays[ids[0]]), np.asarray(arrays[features[0]]))
    # NumPy calls an array that was saved without a name arr_0.
    named_after_clips = not ids and not features and names.keys().isdisjoint({"arr0", *left_out})
    if named_after_clips and len(arrays) > 1:
        return _array_per_clip(path, arrays)
    raise Refused(f'{path} needs the arrays "ids" and "features". It has: {some(list(arrays))}.')


def _two_arrays(path: Path, ids: Array, values: Array) -> FeatureRows:
    if values.ndim == 3 and values.shape[1] == 1:  # A model's batches of one.
        values = values[:, 0]
    shaped = ids.ndim == 1 and values.ndim == 2 and len(ids) == len(values) and values.size > 0
    if not shaped or values.dtype.kind not in "biuf":
        raise Refused(
            f'{path}: "ids" must be (clips,) and "features" must be (clips, dim) numbers, '
            f"not {ids.shape} and {values.shape} of {values.dtype}"
        )
    return FeatureRows(pd.Series(ids.astype(str), dtype="str"), values.astype(np.float32, copy=False))


def _array_per_clip(path: Path, arrays: Mapping[str, Array]) -> FeatureRows:
    vectors, dim, averaged = [], None, False
    for name, array in arrays.items():
        frames = frames_of(np.asarray(array), f"{path}: {name}", dim)
        vectors.append(pooled(frames))
        dim = frames.shape[1]
        if len(frames) > 1:
            averaged = True
    return FeatureRows(pd.Series(list(arrays), dtype="str"), np.array(vectors, np.float32), averaged=averaged)
