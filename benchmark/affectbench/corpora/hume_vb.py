"""Hume-VB, the corpus of the ACII 2022 A-VB challenge: one label file per task, and `data_info`."""

from collections.abc import Sequence

import pandas as pd

from affectbench.clip_ids import ID_COLUMNS, id_keys
from affectbench.corpora import columns
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.corpora.source import Source
from affectbench.errors import Refused, some
from affectbench.tables import Table, TableSource, read_table

EMOTIONS = (
    *("Awe", "Excitement", "Amusement", "Awkwardness", "Fear"),
    *("Horror", "Distress", "Triumph", "Sadness", "Surprise"),
)
COUNTRIES = ("China", "United States", "South Africa", "Venezuela")
TYPES = ("Cry", "Gasp", "Groan", "Grunt", "Laugh", "Other", "Pant", "Scream")
LABEL_FILES = {
    "high_info": EMOTIONS,
    "two_info": ("Valence", "Arousal"),
    "culture_info": (
        *(f"{country}_{emotion}" for country in COUNTRIES for emotion in EMOTIONS[:-1]),
        *(f"{country}_Surprise" for country in COUNTRIES),
    ),
    "type_info": ("Voc_Type",),
}
LABELS = tuple(label for labels in LABEL_FILES.values() for label in labels)
_FACTS = ("country", "gender")


def read(source: Source) -> pd.DataFrame:
    wanted = [*LABELS, *_FACTS] if source.columns is None else source.columns
    files: list[TableSource]
    if source.file is None:
        stems = [stem for stem, labels in LABEL_FILES.items() if set(labels) & set(wanted) or not wanted]
        files = list(filter(None, map(source.find, (*stems, "data_info"))))
    else:
        files = [source.file]
    if not files:
        names = some([f"{stem}.csv" for stem in (*stems, "data_info")])
        raise Refused(f"{source.name} holds none of Hume-VB's label files, which give the splits: {names}")

    tables = [read_table(file, ID_COLUMNS) for file in files]
    clips = _clips(tables[0], wanted)
    for table in tables[1:]:
        clips = _joined(clips, _clips(table, wanted), table)
    if wanted and not any(label in clips for label in LABELS) and (clips["split"] == WHOLE_CORPUS).all():
        tables[0].require(wanted[0] if source.columns else "Split")
    for label in source.columns or ():
        if label not in clips:
            tables[0].require(label)
    return clips.assign(audio=source.audio_of(clips["id"], home="wav"))


def _clips(table: Table, wanted: Sequence[str]) -> pd.DataFrame:
    column = columns.required(table, "File_ID", *ID_COLUMNS)
    ids = table.text(column)
    if not ids.str.fullmatch(r"\[[0-9]{5}\]").all():
        keys = pd.Series(id_keys(ids))
        columns.refuse_cells(table, column, ~keys.str.fullmatch("[0-9]+"), "is not an id such as [00042]")
        ids = "[" + keys.str.pad(5, fillchar="0") + "]"
    clips = columns.identified(table, column, ids)
    found = [name for name in wanted if table.find(name)]
    rated = [name for name in found if name in LABELS and name != "Voc_Type"]
    others = {
        name: columns.classes(table, name, TYPES) if name == "Voc_Type" else columns.any_kind(table, name)
        for name in found
        if name not in rated
    }
    return pd.concat([clips, columns.numbers(table, rated)], axis=1).assign(**others)


def _joined(clips: pd.DataFrame, more: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Every clip of either. Where both have a value the earlier file's counts, but splits must agree."""
    ours, theirs = clips.set_index("id"), more.set_index("id")
    earlier, later = ours["split"].reindex(theirs.index), theirs["split"]
    clash = earlier.notna() & (earlier != later) & (earlier != WHOLE_CORPUS) & (later != WHOLE_CORPUS)
    if split := table.first(*columns.SPLIT_COLUMNS):
        columns.refuse_cells(table, split, clash, "is not this clip's split in the other label files")

    ours, theirs = ours.align(theirs, join="outer", axis=0)
    ours["split"] = ours["split"].mask(ours["split"] == WHOLE_CORPUS)
    shared = ours.columns.intersection(theirs.columns)
    ours[shared] = ours[shared].fillna(theirs[shared])
    ours["split"] = ours["split"].fillna(WHOLE_CORPUS)
    return pd.concat([ours, theirs.drop(columns=shared)], axis=1).reset_index()
