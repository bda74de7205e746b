"""A database in audformat, audEERING's layout of a header and several tables, made one table."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import audformat
import pandas as pd
import yaml

from affectbench.base.errors import Refused, unknown
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora.own.roles import Roles
from affectbench.tables import Table, name_key, read_table
from affectbench.tables.column_roles import ROLES

_CLIP = ["audio", "start", "end"]
"""A whole file has the start "0.0" and the end ""."""


def database_table(folder: Path, chosen: Sequence[str], declared: Roles) -> Table:
    """The clips of the `chosen` tables, with what the other tables say of them, their files and their speakers."""
    database = _load(folder)
    frames = {name: _frame(database, name) for name in database.tables if len(database[name])}
    if not frames:
        raise Refused(f"{folder} has no table that lists files")
    if strangers := [name for name in chosen if name not in frames]:
        raise unknown("table", strangers[0], frames)
    main = list(chosen) or _main_tables(frames, declared)
    log.info("The clips are those of the tables: %s. Choose others with --table.", ", ".join(main))

    clips = _clips([frames[name] for name in main])
    listed = pd.concat([frame["audio"] for frame in frames.values()])
    if not chosen and (spare := listed[~listed.isin(clips["audio"])].unique().tolist()):
        log.warning(
            "left out %s that these tables do not list: %s", count(len(spare), "file"), some(spare, 3)
        )
    aligned = {name: _aligned(frame, clips) for name, frame in frames.items()}
    for column in dict.fromkeys(column for frame in aligned.values() for column in frame.columns):
        holders = [name for name in aligned if column in aligned[name]]
        if column == "split" and not set(holders).intersection(main):
            continue
        holders = [name for name in holders if name in main] or holders
        values = pd.concat([aligned[name][column].dropna() for name in holders])
        if (disputed := values.groupby(level=0).nunique().gt(1)).any():
            _dispute(folder, column, holders, clips["audio"][disputed.idxmax()], vital=holders[0] in main)
        elif len(values):
            clips[column] = values[~values.index.duplicated()]

    if (clips["start"] == "0.0").all() and (clips["end"] == "").all():
        clips = clips.drop(columns=["start", "end"])
    table = read_table(clips, ["audio"])
    table.name = str(folder)
    return table


def _load(folder: Path) -> audformat.Database:
    """The library would run code that a header's tags or a table's .pkl copy hold, so it is given neither."""
    header = folder / "db.yaml"
    if not header.is_file():
        nested = [str(path.parent) for path in folder.glob("*/db.yaml")]
        raise Refused(f"{folder} holds no db.yaml. Give the folder of an audformat database.", nested[:5])
    with tempfile.TemporaryDirectory() as copy:
        try:
            yaml.safe_load(header.read_bytes())
            for path in folder.glob("db.*"):
                if path.suffix in (".yaml", ".csv", ".parquet"):
                    shutil.copy(path, copy)
            return audformat.Database.load(copy, load_data=True)
        except Exception as error:  # The library raises whatever a faulty file leads to.
            raise Refused(
                f"{folder} is not a valid audformat database. Its header must be plain YAML, and each table "
                'a CSV or Parquet file, as db.save(folder, storage_format="csv") writes them.',
                [" ".join(f"{type(error).__name__}: {error}".replace(copy, str(folder)).split())[:300]],
            ) from None


def _frame(database: audformat.Database, name: str) -> pd.DataFrame:
    """A table as text, with its split, and with the facts that its schemes attach to a value."""
    table = database[name]
    index = audformat.utils.to_segmented_index(table.index).to_frame(index=False)
    second = pd.Timedelta(seconds=1)
    frame = pd.DataFrame(
        {
            "audio": _text(index["file"]),
            "start": _text((index["start"] / second).fillna(0.0)),
            "end": _text(index["end"] / second).fillna(""),
        }
    )
    attached = {}
    for title, column in table.columns.items():
        values = _text(table.df[title]).reset_index(drop=True)
        if (
            not _is_usual(title)
            and name_key(column.scheme_id or "") == "speaker"
            and "speaker" not in table.df
        ):
            title = "speaker"
        frame[title] = values
        for fact, known in _facts(database, column.scheme_id).items():
            attached[str(fact)] = values.map(_text(known)).astype("str")
    if table.split_id is not None:
        kind = database.splits[table.split_id].type
        frame["split"] = table.split_id if kind == audformat.define.SplitType.OTHER else kind
    return frame.assign(**{fact: values for fact, values in attached.items() if fact not in frame})


def _facts(database: audformat.Database, scheme: str | None) -> pd.DataFrame:
    """A row for each label of a scheme, such as a speaker's age and gender from a misc table."""
    labels = None if scheme is None else database.schemes[scheme].labels
    if isinstance(labels, str):
        facts: pd.DataFrame = database[labels].df
    elif isinstance(labels, dict) and all(isinstance(value, dict) for value in labels.values()):
        facts = pd.DataFrame.from_dict(labels, orient="index")
    else:
        return pd.DataFrame()
    return facts.rename(index=str)


def _text(values: pd.Series) -> pd.Series:
    if values.dtype == "category":  # With a gap among them, whole numbers would be written as floats.
        values = values.cat.rename_categories(str)
    elif values.dtype.kind == "m":
        values = pd.to_timedelta(values).dt.total_seconds()
    return values.astype("str")


def _is_usual(column: str) -> bool:
    return any(name_key(column) in map(name_key, names) for names in ROLES.values())


def _main_tables(frames: dict[str, pd.DataFrame], declared: Roles) -> list[str]:
    """Those with labels, or else all. If some of them belong to splits, only those."""
    labels = set(map(name_key, declared.get("label") or ROLES["label"]))
    names = [name for name, frame in frames.items() if labels.intersection(map(name_key, frame.columns))]
    in_splits = [name for name, frame in frames.items() if "split" in frame]
    if not any(name in in_splits for name in names):
        return [*names, *in_splits] or list(frames)
    # A split whose labels are withheld has none of these columns.
    labelled = {frames[name]["split"][0] for name in names if name in in_splits}
    return [name for name in in_splits if name in names or frames[name]["split"][0] not in labelled]


def _is_whole(frame: pd.DataFrame) -> pd.Series:
    return (frame["start"] == "0.0") & (frame["end"] == "")


def _clips(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Every segment, and every file that has none."""
    clips = pd.concat([frame[_CLIP] for frame in frames]).drop_duplicates(ignore_index=True)
    whole = _is_whole(clips)
    return clips[~(whole & clips["audio"].isin(clips["audio"][~whole]))].reset_index(drop=True)


def _aligned(frame: pd.DataFrame, clips: pd.DataFrame) -> pd.DataFrame:
    """A table's values, indexed by the clips' rows. What it says of a whole file holds for each segment."""
    rows, whole = clips[_CLIP].rename_axis("_row").reset_index(), _is_whole(frame)
    of_files = rows.merge(frame[whole].drop(columns=["start", "end"]), on="audio")
    of_segments = rows.merge(frame[~whole], on=_CLIP)
    return pd.concat([of_files, of_segments]).set_index("_row").drop(columns=_CLIP)


def _dispute(folder: Path, column: str, tables: list[str], file: str, *, vital: bool) -> None:
    fault = f'the tables {some(tables, 12)} give {file} more than one value of "{column}"'
    if vital or name_key(column) in map(name_key, ROLES["speaker"]):
        raise Refused(f"in {folder}, {fault}. Choose tables that agree, with --table NAME for each.")
    log.warning("%s, so that column is left out", fault)
