"""A user's own corpus: one table of clips, audio paths, speakers, splits and labels."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora import columns
from affectbench.corpora.manifest import CORE_COLUMNS
from affectbench.tables import Table, TableSource, name_key, read_table
from affectbench.tables.clip_ids import AUDIO_ENDING, stems
from affectbench.tables.column_roles import (
    AUDIO_COLUMNS,
    FILE_COLUMNS,
    ID_COLUMNS,
    SPEAKER_COLUMNS,
    SPEAKER_FACTS,
    SPLIT_COLUMNS,
)


def read(file: TableSource, labels: Sequence[str] | None = None, audio: Path | None = None) -> pd.DataFrame:
    """With `labels`, those columns alone and no audio. Relative paths start from `audio`."""
    table = read_table(file, (*ID_COLUMNS, *AUDIO_COLUMNS))
    paths = table.first(*AUDIO_COLUMNS) or _file_column(table)
    named = table.first(*ID_COLUMNS) or paths or table.require("id")
    clips = columns.identified(table, named, _ids_from_paths if named == paths else pd.Series)

    if labels is None:
        taken = (named, paths, table.first(*SPEAKER_COLUMNS), table.first(*SPLIT_COLUMNS))
        spare = [name for name in table.columns if name not in taken and not name.startswith("Unnamed: ")]
        found = {name_key(name) if name_key(name) in SPEAKER_FACTS else name: name for name in spare}
        if audio is None:
            audio = Path(file).expanduser().parent if isinstance(file, Path | str) else Path()
        clips["audio"] = _audio(table, paths, audio) if paths else columns.missing(len(table))
    else:
        found = {name: table.require(name) for name in labels}
        clips["audio"] = columns.missing(len(table))
    found = {name: column for name, column in found.items() if name not in CORE_COLUMNS}
    values = columns.any_kind(table, list(found.values()))
    return pd.concat([clips, pd.DataFrame({name: values[found[name]] for name in found}, copy=False)], axis=1)


def _file_column(table: Table) -> str | None:
    column = table.first(*FILE_COLUMNS)
    return column if column and table.text(column).str.contains(AUDIO_ENDING).any() else None


def _ids_from_paths(paths: pd.Series) -> pd.Series:
    """File stems or, where those repeat, the paths below the folder that all share."""
    if (names := stems(paths)).is_unique:
        return names
    paths = paths.str.replace("\\", "/").str.replace(AUDIO_ENDING, "", regex=True)
    while (top := paths[0].partition("/")[0] + "/") and paths.str.startswith(top).all():
        paths = paths.str.removeprefix(top)
    return paths


def _audio(table: Table, column: str, start: Path) -> pd.Series:
    root, cells = str(start.expanduser().absolute()), table.text(column).tolist()
    # pathlib would take five times as long as the rest of a large import.
    paths = [os.path.join(root, os.path.expanduser(cell.replace("\\", "/"))) for cell in cells]  # noqa: PTH111, PTH118
    found = [path if os.path.isfile(path) else None for path in paths]  # noqa: PTH113
    if lost := [path for cell, path, hit in zip(cells, paths, found, strict=True) if cell and not hit]:
        advice = "Relative paths start from the table's folder, or from --audio."
        log.warning("%s not found: %s. %s", count(len(lost), "audio file"), some(lost, 2), advice)
    return pd.Series(found, dtype="str")
