"""Corpora whose clips' names carry their labels, so that audio or a list of names is enough."""

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora import columns
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.corpora.source import FolderTest, Source
from affectbench.tables import Table, TableSource, read_table
from affectbench.tables.clip_ids import stems
from affectbench.tables.column_roles import ID_COLUMNS

NAME_COLUMNS = (*ID_COLUMNS, "path", "audio")


def name_parts(
    source: Source, pattern: str, example: str, home: str, wanted: FolderTest | None = None
) -> pd.DataFrame:
    """The groups of `pattern` in each clip's name, and its `audio`. Letter case is as it was found."""
    if source.file is not None:
        table = read_table(source.file, NAME_COLUMNS, headless=["id"])
        return listed_parts(table, pattern, example).assign(audio=columns.missing(len(table)))
    recordings = source.recordings(home, wanted)
    parts = _parts(pd.Series(recordings.index), pattern)
    fitting = parts.notna().all(axis=1)
    if fitting.any() and len(strays := recordings.index[~fitting]):
        files = count(len(strays), "recording")
        log.warning("left out %s not named like %s: %s", files, example, some(strays.tolist()))
    return parts.assign(audio=recordings.array)[fitting].reset_index(drop=True)


def named_clips(
    source: Source, pattern: str, example: str, total: int, home: str, wanted: FolderTest | None = None
) -> pd.DataFrame:
    """`name_parts` with each clip's `id` and `split`, for a corpus of `total` clips and no partition."""
    parts = name_parts(source, f"(?P<id>{pattern})", example, home, wanted)
    refuse_none(parts, source, example)
    warn_unless_whole(len(parts), total, source)
    return parts.assign(split=WHOLE_CORPUS)


def warn_unless_whole(found: int, total: int, source: Source) -> None:
    if found != total:
        log.warning(
            "%s has %s, and the corpus has %s, so its scores cannot be compared with published ones",
            source.name,
            count(found, "clip"),
            f"{total:,}",
        )


def speaker_facts(
    speakers: pd.Series, file: TableSource | None, key: str, **facts: str
) -> dict[str, pd.Series]:
    """Each clip's `facts`, which name columns of a table that has the speakers in its column `key`."""
    if file is None:
        return {}
    table = read_table(file, [key, *NAME_COLUMNS], headless=["id"])
    if not (column := table.find(key)):
        return {}
    names = {name: fact for fact, title in facts.items() if (name := table.find(title))}
    known = pd.DataFrame(columns.any_kind(table, list(names))).rename(columns=names)
    known = known.groupby(table.text(column).str.upper()).first()
    if "gender" in known:
        known["gender"] = known["gender"].astype("str").str.lower()
    return {fact: speakers.map(known[fact]) for fact in names.values()}


def listed_parts(table: Table, pattern: str, example: str) -> pd.DataFrame:
    """The groups of `pattern` in each name that a table lists."""
    column = table.require(*NAME_COLUMNS)
    names = stems(table.text(column))
    parts = _parts(names, pattern)
    columns.refuse_cells(table, column, parts.isna().any(axis=1), f"is not a clip name such as {example}")
    columns.refuse_cells(table, column, names.str.lower().duplicated(), "is listed twice")
    return parts


def refuse_none(clips: pd.DataFrame, source: Source, example: str) -> None:
    if clips.empty:
        raise Refused(f"{source.name} holds no clips named like {example}")


def _parts(names: pd.Series, pattern: str) -> pd.DataFrame:
    return names.str.extract(f"(?i)^{pattern}$")
