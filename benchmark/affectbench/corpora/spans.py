"""Where in its recording each clip lies, and which clips therefore share some audio."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array, Floats, Ints
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import some
from affectbench.tables import name_key
from affectbench.tables.column_roles import END_COLUMNS, START_COLUMNS

_TOUCHING_SECONDS = 0.001
"""Neighbours whose times were rounded may overlap by this much, and still share no audio."""


class Span(NamedTuple):
    """In seconds."""

    start: float
    end: float
    """Infinite if the clip lasts to the end of its recording."""


WHOLE = Span(0.0, math.inf)


def times_of(clips: pd.DataFrame) -> Floats:
    """`(clips, 2)`: the start and end of these rows of a manifest. What is missing is that of `WHOLE`."""
    times = np.tile(WHOLE, (len(clips), 1))
    if has_times(clips):
        times[:, 0], times[:, 1] = clips["start"].fillna(WHOLE.start), clips["end"].fillna(WHOLE.end)
    return times


def has_times(clips: pd.DataFrame) -> bool:
    return all(name in clips and clips[name].dtype == float for name in ("start", "end"))


def spans_of(clips: pd.DataFrame) -> list[Span]:
    """What is to be heard of each clip's recording."""
    if not has_times(clips):
        _check_unread_times(clips)
        return [WHOLE] * len(clips)
    return [Span(start, end) for start, end in times_of(clips).tolist()]


def _check_unread_times(clips: pd.DataFrame) -> None:
    """A corpus in a workspace of format 0002 holds its times as plain facts, under any name and of any type."""
    usual = {name_key(name) for name in (*START_COLUMNS, *END_COLUMNS)}
    if not (names := [name for name in clips.columns if name_key(name) in usual]):
        return
    fault = f"this corpus was imported without taking {some(names)} as times"
    advice = 'To use only the parts, run its "data import" again with --replace.'
    if clips["audio"].dropna().duplicated().any():
        raise Refused(f"clips share a recording, but {fault}", [advice])
    log.warning("every recording is used whole, because %s. %s", fault, advice)


def overlapping(recordings: Ints, times: Floats, rows: Ints, others: Ints) -> Array:
    """For each of `rows`, whether it shares audio with any of `others`.

    Both are positions in `recordings`, which numbers each clip's recording, and in `times`.

    >>> times = np.array([[0.0, 2.0], [2.0, 3.0], [1.5, 3.0], [0.0, 2.0]])
    >>> overlapping(np.array([7, 7, 7, 8]), times, np.array([1, 2, 3]), np.array([0])).tolist()
    [False, True, False]
    """
    shared = np.isin(recordings[rows], recordings[others])
    if not shared.any():
        return shared
    table = pd.DataFrame({"recording": recordings, "start": times[:, 0], "end": times[:, 1]})
    theirs = table.iloc[others].sort_values("start")
    theirs["reach"] = theirs.groupby("recording")["end"].cummax()
    ours = table.iloc[rows].reset_index(drop=True)[shared].sort_values("end")
    # Of the others that start before a clip ends, the one that reaches furthest decides.
    last_start = ours[["recording"]].assign(start=ours["end"] - _TOUCHING_SECONDS)
    reach = pd.merge_asof(last_start, theirs, on="start", by="recording")["reach"]
    shared[ours.index] = reach.to_numpy() > ours["start"].to_numpy() + _TOUCHING_SECONDS
    return shared
