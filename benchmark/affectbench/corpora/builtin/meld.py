"""MELD, from the series Friends. Names such as `dia0_utt0` restart in each split, so ours is `test/dia0_utt0`."""

import re
from functools import partial
from pathlib import PurePath

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.corpora import columns
from affectbench.corpora.manifest import split_name
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source
from affectbench.corpora.speakers import known_speakers
from affectbench.tables import Table, read_table

_SPLITS = ("train", "dev", "test")
_EMOTIONS = ("anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise")
_UNRECORDED = ("train/dia125_utt3", "dev/dia110_utt7")
"""In the official archive, the first is damaged and the second is missing. Their label is no class of the
task, which so leaves them out of training and still accepts a file that predicts them."""


def _read(source: Source) -> pd.DataFrame:
    if source.file is None:
        files = {split: file for split in _SPLITS if (file := source.find(f"{split}_sent_emo"))}
        tables = {split: read_table(file, ["Dialogue_ID"]) for split, file in files.items()}
    elif split := _split_in(PurePath(source.name.lower()).name):
        tables = {split: read_table(source.file, ["Dialogue_ID"])}
    else:
        raise Refused(f"the name of {source.name} must say which split it is, as test_sent_emo.csv does")
    if not tables:
        raise Refused(
            f"{source.name} holds none of {', '.join(f'{split}_sent_emo.csv' for split in _SPLITS)}"
        )
    return pd.concat([_clips(table, split, source) for split, table in tables.items()], ignore_index=True)


def _clips(table: Table, split: str, source: Source) -> pd.DataFrame:
    if not len(table):
        raise Refused(f"{table.name} lists no clips")
    names = "dia" + _numbers(table, "Dialogue_ID") + "_utt" + _numbers(table, "Utterance_ID")
    columns.refuse_cells(table, table.require("Utterance_ID"), names.duplicated(), "is twice in its dialogue")
    ids = f"{split}/" + names
    emotions = columns.classes(table, column := table.require("Emotion"), _EMOTIONS)
    columns.refuse_cells(table, column, ~emotions.isin(_EMOTIONS), f"is none of {', '.join(_EMOTIONS)}")
    clips = pd.DataFrame(
        {
            "id": ids,
            "audio": source.audio_of(names, "*", partial(_holds, split)),
            "speaker": known_speakers(table.text(table.require("Speaker"))),
            "split": split_name(split),
            "emotion": emotions.mask(ids.isin(_UNRECORDED), "no recording"),
        }
    )
    if sentiment := table.find("Sentiment"):
        clips["sentiment"] = columns.classes(table, sentiment)
    return clips


def _numbers(table: Table, name: str) -> pd.Series:
    values = columns.numbers(table, [name])[name]
    columns.refuse_cells(
        table, table.require(name), ~values.between(0, 1e9) | (values % 1 != 0), "is not an id"
    )
    return values.astype(int).astype("str")


def _holds(split: str, folder: PurePath) -> bool:
    """The nearest folder that names a split decides, as `dev_splits_complete` or `dev/wav` does."""
    return next(filter(None, map(_split_in, reversed(folder.parts))), None) == split


def _split_in(name: str) -> str | None:
    words = set(map(split_name, re.findall("[a-z]+", name)))
    named = [split for split in _SPLITS if split_name(split) in words]
    return named[0] if len(named) == 1 else None


CORPUS = Corpus(title="MELD", licence="GPL-3.0 for the tables", read=_read)
