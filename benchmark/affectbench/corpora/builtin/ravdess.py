"""RAVDESS, the speech recordings. `03-01-05-02-01-02-14` ends in emotion, intensity, sentence, take and actor."""

import pandas as pd

from affectbench.corpora.clip_names import named_clips
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source

# Names that start otherwise are of video or song.
NAME = "03-01-(?P<emotion>0[1-8])-(?P<intensity>0[12])-(?P<sentence>0[12])-0[12]-(?P<speaker>[0-9]{2})"
_EMOTIONS = ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgust", "surprised")


def _read(source: Source) -> pd.DataFrame:
    clips = named_clips(source, NAME, "03-01-05-02-01-02-14.wav", total=1440, home="actor_*")
    return clips.assign(
        emotion=clips["emotion"].astype(int).map(dict(enumerate(_EMOTIONS, 1))),
        intensity=clips["intensity"].map({"01": "normal", "02": "strong"}),
        gender=(clips["speaker"].astype(int) % 2).map({1: "male", 0: "female"}),
    )


CORPUS = Corpus(
    title="RAVDESS",
    licence="CC BY-NC-SA 4.0",
    read=_read,
    open=True,
    url="https://zenodo.org/records/1188976/files/Audio_Speech_Actors_01-24.zip",
    archive_md5="bc696df654c87fed845eb13823edef8a",
)
