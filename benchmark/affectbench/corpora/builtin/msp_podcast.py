"""MSP-Podcast, in any release: the consensus labels, and `Partitions.txt` for the clips that have none."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import RandomState

from affectbench.base.errors import Refused
from affectbench.corpora import columns, synthetic
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source
from affectbench.tables import Table, read_table
from affectbench.tables.clip_ids import match_ids, stems
from affectbench.tables.column_roles import ID_COLUMNS

ATTRIBUTES = ("EmoAct", "EmoVal", "EmoDom")


def _read(source: Source) -> pd.DataFrame:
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
    return table.require("FileName", *ID_COLUMNS)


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


def _miniature(folder: Path, random: RandomState, test_labels: bool) -> None:
    split = np.repeat(["Train", "Development", "Test1", "Test2", "Test3"], [112, 32, 80, 16, 8])
    speaker = np.arange(len(split)) // synthetic.CLIPS_PER_SPEAKER
    names = [f"MSP-PODCAST_{s + 1:04}_{i + 1:04}.wav" for i, s in enumerate(speaker)]
    kind = random.randint(4, size=len(split))
    traits = synthetic.draw_traits(random, kind, speaker)
    synthetic.write_audio([folder / "Audios" / name for name in names], traits, random)

    known = random.rand(len(split)) > 0.1
    labels = pd.DataFrame({"FileName": names, "EmoClass": np.array(list("AHNS"))[kind]})
    labels[list(ATTRIBUTES)] = (1 + 6 * synthetic.draw_ratings(random, traits, len(ATTRIBUTES))).round(3)
    labels["SpkrID"] = np.where(known, (speaker + 1).astype(str), "Unknown")
    labels["Gender"] = np.where(known, np.array(["Female", "Male"])[speaker % 2], "Unknown")
    labels["Split_Set"] = split
    synthetic.write_table(folder / "Labels/labels_consensus.csv", labels[split != "Test3"])
    (folder / "Partitions.txt").write_text("".join(map("{}; {}\n".format, split, names)))


CORPUS = Corpus(
    title="MSP-Podcast",
    licence="by signed agreement",
    read=_read,
    optional_labels=(*ATTRIBUTES, "EmoClass"),
    ids_hide_labels=True,
    miniature=_miniature,
)
