"""MSP-Podcast, in any release: the consensus labels, and `Partitions.txt` for the clips that have none."""

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.corpora import columns
from affectbench.corpora.source import Source
from affectbench.tables import Table, read_table
from affectbench.tables.clip_ids import ID_COLUMNS, match_ids, stems

ATTRIBUTES = ("EmoAct", "EmoVal", "EmoDom")


def read(source: Source) -> pd.DataFrame:
    # Releases up to 1.8 misspell the label file's name.
    labels = source.find("labels_consensus", "labels_concensus") if source.file is None else source.file
    parts = [] if labels is None else [_labelled(read_table(labels, ID_COLUMNS), source)]
    if partitions := source.find("partitions", suffix=".txt"):
        parts.append(_unlabelled(read_table(partitions, ID_COLUMNS, headless=("Split", "FileName")), parts))
    if not parts:
        raise Refused(f"{source.name} holds neither labels_consensus.csv nor Partitions.txt")
    clips = pd.concat(parts, ignore_index=True)
    return clips.assign(audio=source.audio_of(clips["id"], home="audios"))


def _clips(table: Table) -> pd.DataFrame:
    return columns.identified(table, _id_column(table), _official_ids)


def _unlabelled(table: Table, labelled: list[pd.DataFrame]) -> pd.DataFrame:
    """The clips that only `Partitions.txt` has. Nothing else vouches for their names."""
    clips = _clips(table)
    for known in labelled:
        clips = clips[match_ids(clips["id"], pd.Index(known["id"]), exact=True) < 0]
    odd = ~clips["id"].str.fullmatch(r"MSP-PODCAST(_[A-Za-z0-9]+)+\.wav")
    faulty = odd.reindex(range(len(table)), fill_value=False)
    columns.refuse_cells(table, _id_column(table), faulty, "is not a name such as MSP-PODCAST_0001_0008.wav")
    return clips


def _id_column(table: Table) -> str:
    return columns.required(table, "FileName", *ID_COLUMNS)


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
            clips["gender"] = columns.genders(table, column)
    return clips
