"""What a file with the features of a whole corpus holds, and the names by which its parts are known."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array, Floats32, Ints
from affectbench.corpora.spans import has_times
from affectbench.tables import name_key
from affectbench.tables.column_roles import CLASS_COLUMNS, CLIP_COLUMNS, END_COLUMNS, ROLES, START_COLUMNS

HOW_TO_SAVE = "Save it so: np.savez(path, ids=np.array(ids, dtype=str), features=features)."

ID_NAMES = (*CLIP_COLUMNS, *(f"{name}s" for name in CLIP_COLUMNS))
ROW_NUMBERS = re.compile(r"index|(index)?level\d|unnamed:[\d.]+")
"""What pandas calls an index, each time that it is saved or reset."""
FEATURES_NAME = re.compile(r"x|.*(feature|feat|embedding|emb|vector)s?")
"""Arrays and lists under any other name could as well be one-hot labels."""
_OPENSMILE_TIMES = frozenset(map(name_key, ("start", "end", "frameTime", "frameIndex")))
TIMES = _OPENSMILE_TIMES.union(map(name_key, (*START_COLUMNS, *END_COLUMNS, "timestamp")))
_GROUPS = frozenset(name_key(name) for role in ("speaker", "split", "fold") for name in ROLES[role])
"""A manifest renames these, so its own columns do not tell that `actor` is the speaker."""
_CODED = ("", "s", "id", "idx", "index", "code", "num", "int", "encoded", "true")
"""Endings of a column that holds another one's classes as numbers, such as `emotion_id`."""


@dataclass(frozen=True)
class FeatureRows:
    ids: "pd.Series[str]"
    values: Floats32
    columns: tuple[str, ...] = ()
    lines: Ints | None = None
    """Each row's line, if the file is a table with a column for each feature."""
    averaged: bool = False
    """Whether the file has frames, of which `values` are the means."""
    part_ids: "pd.Series[str] | None" = None
    """Each row's file and times as one id, if the clips are parts of recordings and the table has times."""

    @cached_property
    def finite(self) -> Array:
        """For each row, whether all its values are."""
        return np.asarray(np.isfinite(self.values).all(axis=1))

    def fault(self, row: int) -> str:
        """Where a row's first value that is not finite stands."""
        column = int(np.isfinite(self.values[row]).argmin())
        if self.lines is None:
            return f"{self.ids[row]}: feature {column}"
        return f"{self.ids[row]}: line {self.lines[row]}, column {self.columns[column]}"


def names_left_out(clips: pd.DataFrame) -> frozenset[str]:
    """The folded names that are never features, because a label among the features is a leak.

    Where the clips are whole recordings, a name such as `onset` or `offset` is a feature's, and not a time's.
    """
    labels = map(name_key, (*clips.columns, *CLASS_COLUMNS, "target", "y"))
    times = TIMES if has_times(clips) else _OPENSMILE_TIMES
    return times.union(_GROUPS, (name + ending for name in labels for ending in _CODED))
