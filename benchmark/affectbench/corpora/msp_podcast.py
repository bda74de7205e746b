"""MSP-Podcast, in any release: the consensus labels, and `Partitions.txt` for the clips that have none."""

import pandas as pd

from affectbench.clip_ids import ID_COLUMNS, match_ids, stems
from affectbench.corpora import columns
from affectbench.corpora.source import Source
from affectbench.errors import Refused
from affectbench.tables import Table, read_table

ATTRIBUTES = ("EmoAct", "EmoVal", "EmoDom")


def read(source: Source) -> pd.DataFrame:
    # Releases up to 1.8 misspell the label file's name.
    labels = source.find("labels_consensus", "labels_concensus") if source.file is None else source.file
    parts = [] if labels is None else [_labelled(read_table(labels, ID_COLUMNS), source)]
    if partitions := source.find("partitions", suffix=".txt"):
        listed = _clips(read_table(partitions, ID_COLUMNS, headless=("Split", "FileName")))
        if parts:
            listed = listed[match_ids(listed["id"], pd.Index(parts[0]["id"]), exact=True) < 0]
        parts.append(listed)
    if not parts:
        raise Refused(f"{source.name} holds neither labels_consensus.csv nor Partitions.txt")
    clips = pd.concat(parts, ignore_index=True)
    return clips.assign(audio=source.audio_of(clips["id"], home="audios"))


def _clips(table: Table) -> pd.DataFrame:
    return columns.identified(table, columns.required(table, "FileName", *ID_COLUMNS), _official_ids)


def _official_ids(ids: pd.Series) -> pd.Series:
    if (ids.str.startswith("MSP-PODCAST") & ids.str.endswith(".wav")).all():
        return ids
    return stems(ids).str.replace("(?i)^msp-podcast", "MSP-PODCAST", regex=True) + ".wav"


def _labelled(table: Table, source: Source) -> pd.DataFrame:
    wanted = ATTRIBUTES if source.columns is None else source.columns
    rated = columns.numbers(table, [name for name in wanted if name in ATTRIBUTES])
    others = columns.any_kind(table, [name for name in wanted if name not in ATTRIBUTES])
    clips = pd.concat([_clips(table), rated], axis=1).assign(**others)
    if source.columns is None:
        if column := table.find("EmoClass"):
            clips["EmoClass"] = columns.classes(table, column)
        if column := table.find("Gender"):
            clips["gender"] = columns.speakers(table, column)
    return clips
