"""Hume-VB, the corpus of the ACII 2022 A-VB challenge: one label file per task, and `data_info`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import RandomState

from affectbench.base.errors import Refused
from affectbench.base.wording import some
from affectbench.corpora import columns, synthetic
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source
from affectbench.tables import Table, TableSource, read_table
from affectbench.tables.clip_ids import id_keys, match_ids
from affectbench.tables.column_roles import ID_COLUMNS, SPEAKER_FACTS, SPLIT_COLUMNS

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


def _read(source: Source) -> pd.DataFrame:
    wanted = [*LABELS, *SPEAKER_FACTS] if source.columns is None else source.columns
    files: list[TableSource]
    if source.file is None:
        stems = [stem for stem, labels in LABEL_FILES.items() if set(labels) & set(wanted) or not wanted]
        files = [file for stem in (*stems, "data_info") if (file := source.find(stem))]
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
    column = table.require("File_ID", *ID_COLUMNS)

    def official(ids: pd.Series) -> pd.Series:
        if ids.str.fullmatch(r"\[[0-9]{5}\]").all():
            return ids
        keys = pd.Series(id_keys(ids))
        columns.refuse_cells(table, column, ~keys.str.fullmatch("[0-9]+"), "is not an id such as [00042]")
        return "[" + keys.str.pad(5, fillchar="0") + "]"

    clips = columns.identified(table, column, official)
    found = [name for name in wanted if table.find(name)]
    others = columns.any_kind(table, [name for name in found if name not in LABELS])
    if "Voc_Type" in found:
        others = {"Voc_Type": columns.classes(table, "Voc_Type", TYPES), **others}
    rated = columns.numbers(table, [name for name in found if name not in others])
    return pd.concat([clips, rated], axis=1).assign(**others)


def _joined(clips: pd.DataFrame, more: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Every clip of either. Where both have a value the earlier file's counts, but splits must agree."""
    rows = match_ids(more["id"], pd.Index(clips["id"]), exact=True)
    earlier, later = pd.Series(clips["split"].array.take(rows, allow_fill=True)), more["split"]
    clash = earlier.notna() & (earlier != later) & (earlier != WHOLE_CORPUS) & (later != WHOLE_CORPUS)
    if split := table.first(*SPLIT_COLUMNS):
        columns.refuse_cells(table, split, clash, "is not this clip's split in the other label files")

    rows[rows < 0] = len(clips) + np.arange((rows < 0).sum())
    ours, theirs = clips.align(more.set_axis(rows), join="outer", axis=0)
    ours["split"] = ours["split"].mask(ours["split"] == WHOLE_CORPUS)
    shared = ours.columns.intersection(theirs.columns)
    ours[shared] = ours[shared].fillna(theirs[shared])
    ours["split"] = ours["split"].fillna(WHOLE_CORPUS)
    return pd.concat([ours, theirs.drop(columns=shared)], axis=1).reset_index(drop=True)


def _miniature(folder: Path, random: RandomState, test_labels: bool) -> None:
    split = np.repeat(["Train", "Val", "Test"], [128, 80, 48])
    number = random.permutation(len(split))
    speaker = np.arange(len(split)) // synthetic.CLIPS_PER_SPEAKER
    kind = np.arange(len(split)) % len(TYPES)
    traits = synthetic.draw_traits(random, kind, speaker)
    synthetic.write_audio([folder / f"audio/wav/{n:05}.wav" for n in number], traits, random)

    def write(name: str, labels: pd.DataFrame) -> None:
        shown = labels if test_labels else labels[split != "Test"]
        rows = pd.DataFrame({"File_ID": [f"[{n:05}]" for n in number], "Split": split}).join(shown)
        synthetic.write_table(folder / f"labels/{name}.csv", rows.sort_values("File_ID"))

    for name, targets in LABEL_FILES.items():
        if name == "type_info":
            write(name, pd.DataFrame({"Voc_Type": np.array(TYPES)[kind]}))
        else:
            write(name, pd.DataFrame(synthetic.draw_ratings(random, traits, len(targets)), columns=targets))
    country = np.array(COUNTRIES)[speaker % len(COUNTRIES)]
    write("data_info", pd.DataFrame({"Country": country, "Subject_ID": [f"Speaker_{s}" for s in speaker]}))


CORPUS = Corpus(
    title="Hume-VB",
    licence="by agreement with Hume AI",
    read=_read,
    optional_labels=LABELS,
    ids_hide_labels=True,
    miniature=_miniature,
)
