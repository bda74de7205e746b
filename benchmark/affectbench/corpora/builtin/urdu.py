"""URDU, from talk shows. `SM1_F10_A010` is speaker (M or F, and a number), file, and emotion with a count."""

import pandas as pd

from affectbench.corpora.clip_names import named_clips
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source

NAME = "(?P<speaker>S[MF][0-9]+)_F[0-9]+_(?P<emotion>[AHNS])[0-9]+"
_EMOTIONS = {"A": "angry", "H": "happy", "N": "neutral", "S": "sad"}


def _read(source: Source) -> pd.DataFrame:
    clips = named_clips(source, NAME, "SM1_F10_A010.wav", total=400, home="*")
    speaker = clips["speaker"].str.upper()
    return clips.assign(
        speaker=speaker,
        emotion=clips["emotion"].str.upper().map(_EMOTIONS),
        gender=speaker.str[1].map({"M": "male", "F": "female"}),
    )


CORPUS = Corpus(
    title="URDU",
    licence="for research only",
    read=_read,
    open=True,
    url="https://github.com/siddiquelatif/URDU-Dataset/archive/4b546d4e0fa36d1c86c53a281631b2ab7ce2fdec.tar.gz",
    recordings_sha256="627b47140f6524689e6291d2785b222f98dedc154e199b2569d2aea6cf8ccacb",
)
