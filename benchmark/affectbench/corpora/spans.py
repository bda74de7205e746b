"""Where in its recording each clip lies, and which clips therefore share some audio."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectbench.base.arrays import Array, Floats, Ints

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
    for position, name in enumerate(Span._fields):
        if name in clips and clips[name].dtype == float:
            times[:, position] = clips[name].fillna(WHOLE[position])
    return times


def spans_of(clips: pd.DataFrame) -> list[Span]:
    times = times_of(clips)
    if (times == WHOLE).all():
        return [WHOLE] * len(clips)
    return [Span(start, end) for start, end in times.tolist()]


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
