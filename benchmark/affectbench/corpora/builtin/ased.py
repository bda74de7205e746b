"""The Amharic Speech Emotion Dataset. `a5-03-01-02-50` is emotion, sentence, take, gender and speaker."""

import pandas as pd

from affectbench.corpora.clip_names import named_clips
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source

NAME = "(?P<emotion>n1|f2|h3|s4|a5)-(?P<sentence>[0-9]{2})-[0-9]{2}-(?P<gender>0[12])-(?P<speaker>[0-9]{2})"
_EMOTIONS = {"n1": "neutral", "f2": "fearful", "h3": "happy", "s4": "sad", "a5": "angry"}


def _read(source: Source) -> pd.DataFrame:
    clips = named_clips(source, NAME, "a5-03-01-02-50.wav", total=2474, home="*")
    # Three speakers have one clip each whose name gives the other gender.
    gender = clips.groupby("speaker")["gender"].transform(lambda codes: codes.mode()[0])
    return clips.assign(
        emotion=clips["emotion"].str.lower().map(_EMOTIONS),
        gender=gender.map({"01": "female", "02": "male"}),
    )


CORPUS = Corpus(
    title="ASED",
    licence="none stated",
    read=_read,
    open=True,
    url="https://github.com/wgwangang/ASED_V1/archive/3feb6d25ec1a88d770594c88d2c4e6cae5c0d046.tar.gz",
    recordings_sha256="f58e814f7e385814de724179118e50a66eade5c337af12094c39269fc65940a7",
)
