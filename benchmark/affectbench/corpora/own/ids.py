"""A distinct id for each row of a user's table."""

import pandas as pd

from affectbench.base.progress import log
from affectbench.base.wording import count
from affectbench.corpora import columns
from affectbench.corpora.own.roles import Roles
from affectbench.corpora.own.segments import PARTS_ADVICE, parts, segment_ids
from affectbench.tables import Table, name_key
from affectbench.tables.clip_ids import AUDIO_ENDING, stems
from affectbench.tables.column_roles import FILE_COLUMNS

_RECORDING_COLUMNS = {name_key(name) for name in (*FILE_COLUMNS, "file_id")}


def clip_ids(table: Table, roles: Roles, splits: pd.Series) -> tuple[pd.Series, bool]:
    """The ids, and whether they start with the split, because each split uses the same names."""
    first, *others = [name for name in roles["id"] if name not in roles["split"]] or roles["id"]
    ids = columns.clip_cells(table, first)
    if roles["id"] == roles["audio"]:
        ids = _from_paths(ids)
    for other in others:
        ids = ids + "_" + columns.clip_cells(table, other)

    by_split = len(roles["id"]) > 1 and any(name in roles["split"] for name in roles["id"])
    if not by_split and (columns.ascending(ids) or ids.is_unique):
        return ids, False
    names_recordings = roles["id"] == roles["audio"] or name_key(first) in _RECORDING_COLUMNS
    if roles["start"] and names_recordings:
        times = parts(table, roles)
        ids = segment_ids(ids, times["start"], times["end"])
    if not by_split and _restart(table, roles, ids, splits):
        repeated = count(ids[ids.duplicated()].nunique(), "name")
        log.warning("%s in more than one split, so each id now starts with its split", repeated)
        by_split = True
    if by_split:
        ids = splits + "/" + ids
    advice = (
        "Remove the repeats. If they are different clips, name the columns that tell them apart, "
        f"as in: --column id=OTHER --column id={first}"
    )
    if names_recordings and not roles["start"]:
        advice = f"{PARTS_ADVICE} If they are not: {advice}"
    columns.refuse_cells(table, first, ids.duplicated(), "names a clip that an earlier line has", advice)
    return ids, by_split


def _from_paths(paths: pd.Series) -> pd.Series:
    """File stems or, where two files have one stem, the paths below the folder that all share."""
    names = stems(paths)
    if names.is_unique or names.nunique() == paths.nunique():
        return names
    paths = paths.str.replace("\\", "/").str.replace(AUDIO_ENDING, "", regex=True)
    while (top := paths[0].partition("/")[0] + "/") and paths.str.startswith(top).all():
        paths = paths.str.removeprefix(top)
    return paths


def _restart(table: Table, roles: Roles, ids: pd.Series, splits: pd.Series) -> bool:
    """Whether names repeat only across splits, for rows that differ. Equal rows are one clip, listed twice."""
    if ids.is_unique or (splits + "/" + ids).duplicated().any():
        return False
    rows = ids.index[ids.duplicated(keep=False)].to_numpy()
    compared = [
        name for name in table.columns if name not in roles["split"] and not name.startswith("Unnamed: ")
    ]
    cells = pd.concat([table.text(name, rows) for name in compared], axis=1)
    return len(cells.drop_duplicates()) > ids[rows].nunique()
