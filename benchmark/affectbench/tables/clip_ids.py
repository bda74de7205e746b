"""The spellings of a clip's id. `[00042]`, `[42]`, `00042`, `42` and `wav/00042.wav` name one clip."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from affectbench.base.arrays import Ints

ORIGINAL_SUFFIXES = (".m4a", ".mp4", ".webm", ".avi")
"""What phones, cameras and browsers save. A folder often holds a converted copy too, and that one counts."""
AUDIO_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".aif", ".aiff", *ORIGINAL_SUFFIXES)
AUDIO_ENDING = rf"(?i:\.(?:{'|'.join(suffix[1:] for suffix in AUDIO_SUFFIXES)}))$"


def match_ids(given: pd.Series | pd.Index, known: pd.Index, *, exact: bool = False) -> Ints:
    """The position in `known` of each given id, or -1.

    The exact spelling wins. Another one counts only where it fits a single known id, and never if `exact`.

    >>> match_ids(pd.Series(["42", "wav/00007.WAV", "8"]), pd.Index(["[00007]", "[00042]"]))
    array([ 1,  0, -1])
    """
    ours, theirs = _arrow(known), _arrow(given)
    if theirs.equals(ours):
        return np.arange(len(ours))
    found = _only_match(theirs, ours)
    if exact or found.min(initial=0) >= 0:
        return found
    our_keys = cache(partial(_keys, ours))
    # Folders are dropped on one side at a time: val/1.wav is not test/1.wav.
    for their_folders, our_folders in ((True, True), (False, True), (True, False)):
        if len(left := np.flatnonzero(found < 0)):
            found[left] = _only_match(_keys(theirs.take(left), their_folders), our_keys(our_folders))
    return found


def id_keys(ids: pd.Series | pd.Index) -> pd.Index:
    """What all spellings of each id have in common."""
    return pd.Index(pd.array(_keys(_arrow(ids), folders=True), dtype="str"))


def stems(paths: pd.Series) -> pd.Series:
    """File names without their folders and audio endings."""
    return paths.str.replace(rf"^.*[/\\]|{AUDIO_ENDING}", "", regex=True)


def _arrow(ids: pd.Series | pd.Index) -> pa.Array:
    cells = pa.array(ids.astype("str"), pa.large_string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _keys(ids: pa.Array, folders: bool) -> pa.Array:
    keys = pc.utf8_trim(ids, "[]' ")
    if not pc.all(pc.ascii_is_decimal(keys)).as_py():
        keys = pc.replace_substring(pc.utf8_lower(pc.utf8_normalize(keys, "NFC")), "\\", "/")
        if not folders:
            keys = pc.replace_substring_regex(keys, "^.*/", "")
        keys = pc.utf8_trim(pc.replace_substring_regex(keys, rf"{AUDIO_ENDING}|^(\d+)\.0$", r"\1"), "[]")
    return pc.if_else(pc.ascii_is_decimal(keys), pc.utf8_lpad(pc.utf8_ltrim(keys, "0"), 1, "0"), keys)


def _only_match(theirs: pa.Array, ours: pa.Array) -> Ints:
    """The position of each of `theirs` that occurs once in `ours`, which is often far longer."""
    coded = pc.dictionary_encode(theirs, null_encoding="encode")
    spare = len(coded.dictionary)
    hits = pc.fill_null(pc.index_in(ours, coded.dictionary), spare).to_numpy()
    positions = np.full(spare + 1, -1, np.intp)
    positions[hits] = np.arange(len(ours))
    positions[np.bincount(hits, minlength=spare + 1) > 1] = -1
    return np.asarray(positions[coded.indices.to_numpy()])
