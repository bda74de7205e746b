"""The Berlin Database of Emotional Speech. `03a01Fa` is speaker, sentence, emotion and take."""

import pandas as pd

from affectbench.corpora.clip_names import name_parts, refuse_none
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.corpora.source import Source

_EMOTIONS = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "T": "sadness",
    "N": "neutral",
}
_GENDERS = {
    **dict.fromkeys(("03", "10", "11", "12", "15"), "male"),
    **dict.fromkeys(("08", "09", "13", "14", "16"), "female"),
}
_NAME = "(?P<speaker>[0-9]{2})(?P<sentence>[ab][0-9]{2})(?P<emotion>[WLEAFTN])(?P<take>[a-z])"
_EXAMPLE = "03a01Fa.wav"


def read(source: Source) -> pd.DataFrame:
    parts = name_parts(source, _NAME, _EXAMPLE, home="wav")
    refuse_none(parts, source, _EXAMPLE)
    speaker, sentence, letter = parts["speaker"], parts["sentence"].str.lower(), parts["emotion"].str.upper()
    return pd.DataFrame(
        {
            "id": speaker + sentence + letter + parts["take"].str.lower(),
            "audio": parts["audio"],
            "speaker": speaker,
            "split": WHOLE_CORPUS,
            "emotion": letter.map(_EMOTIONS),
            "gender": speaker.map(_GENDERS).astype("str"),
            "sentence": sentence,
        }
    )
