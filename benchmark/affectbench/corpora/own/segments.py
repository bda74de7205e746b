"""Clips that are parts of a recording: their times, and their ids."""

import numpy as np
import pandas as pd

from affectbench.base.errors import Refused
from affectbench.corpora.columns import refuse_cells
from affectbench.corpora.own.roles import Roles
from affectbench.tables import Table

_CLOCK = r"(\d+ days? )?\d+:\d\d:\d\d([.,]\d+)?"
_NO_TIME = ("", "nat", "nan", "na")
PARTS_ADVICE = (
    "If the clips are parts of a recording, name their times with --column start=NAME --column end=NAME."
)
_ADVICE = "If the clips are whole recordings, pass --column start= --column end="


def times(table: Table, column: str) -> pd.Series:
    """Seconds, from numbers or from clock times such as 00:01:02.5. An empty cell is missing."""
    seconds = pd.Series(table.numbers([column])[:, 0])
    if not np.isfinite(seconds).all():
        cells = table.text(column)
        clock = cells[cells.str.fullmatch(_CLOCK)].str.replace(",", ".")
        seconds = seconds.fillna(pd.to_timedelta(clock, errors="coerce") / pd.Timedelta(seconds=1))
        odd = ~np.isfinite(seconds) & ~cells.str.lower().isin(_NO_TIME)
        refuse_cells(table, column, odd, "is not a time such as 62.5 (seconds) or 00:01:02.5", _ADVICE)
    refuse_cells(table, column, seconds < 0, "is negative. An empty cell means the recording's own limit.")
    return seconds


def parts(table: Table, roles: Roles) -> pd.DataFrame:
    """The columns `start` and `end`. Without an end, a column of durations gives it."""
    start, end = next(iter(roles["start"]), None), next(iter(roles["end"]), None)
    last = end or table.first("duration")
    if start is None or last is None:
        lacking = "start" if start is None else "end"
        raise Refused(
            f'{table.name} has the column "{start or end}", but none for the {lacking} of each clip. '
            f"Name it with --column {lacking}=NAME. {_ADVICE}"
        )
    starts, ends = times(table, start), times(table, last)
    if end is None:
        ends += starts.fillna(0)
    refuse_cells(table, last, ends <= starts.fillna(0), "is not after the clip's start", _ADVICE)
    return pd.DataFrame({"start": starts, "end": ends})


def segment_ids(names: pd.Series, start: pd.Series, end: pd.Series) -> pd.Series:
    """The recording's name, with the part's times in milliseconds.

    >>> segment_ids(pd.Series(["a", "a"]), pd.Series([0, 1.5]), pd.Series([1.5, None])).tolist()
    ['a_0_1500', 'a_1500_end']
    """
    return names + "_" + _milliseconds(start).fillna("0") + "_" + _milliseconds(end).fillna("end")


def _milliseconds(seconds: pd.Series) -> pd.Series:
    return (seconds * 1000).map("{:.0f}".format, na_action="ignore").astype("str")
