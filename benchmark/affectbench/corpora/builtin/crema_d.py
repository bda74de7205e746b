"""CREMA-D. `1001_DFA_ANG_XX` is actor, sentence, the emotion that was asked for, and its level."""

from pathlib import Path

import pandas as pd

from affectbench.base.progress import log
from affectbench.corpora.clip_names import named_clips, speaker_facts
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source

NAME = "(?P<speaker>[0-9]{4})_(?P<sentence>[A-Z]{3})_(?P<emotion>ANG|DIS|FEA|HAP|NEU|SAD)_(?P<level>LO|MD|HI|XX?)"
_EMOTIONS = {"ANG": "anger", "DIS": "disgust", "FEA": "fear", "HAP": "happy", "NEU": "neutral", "SAD": "sad"}
_LEVELS = {"LO": "low", "MD": "medium", "HI": "high"}
_DEMOGRAPHICS = {"gender": "Sex", "age": "Age", "race": "Race", "ethnicity": "Ethnicity"}


def _read(source: Source) -> pd.DataFrame:
    clips = named_clips(source, NAME, "1001_DFA_ANG_XX.wav", total=7442, home="audiowav")
    if source.columns is None and source.folder and _is_pointer(Path(clips["audio"][0])):
        log.warning(
            "%s holds Git LFS pointers in place of the recordings. That is enough to score. "
            'To extract features, run "git lfs pull" there first.',
            source.name,
        )
    return clips.assign(
        sentence=clips["sentence"].str.upper(),
        emotion=clips["emotion"].str.upper().map(_EMOTIONS),
        level=clips["level"].str.upper().map(_LEVELS).fillna("unspecified"),
        **speaker_facts(clips["speaker"], source.find("videodemographics"), "ActorID", **_DEMOGRAPHICS),
    )


def _is_pointer(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(32).startswith(b"version https://git-lfs")


CORPUS = Corpus(title="CREMA-D", licence="ODbL 1.0", read=_read, open=True)
