"""TurEV-DB, single Turkish words. `1358_sk_beste` is speaker, emotion and word."""

from pathlib import PurePath

import pandas as pd

from affectbench.corpora.clip_names import named_clips
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source

NAME = "(?P<speaker>[0-9]{4})_(?P<emotion>kz|sk|mt|hl)_(?P<word>[a-z]+)[0-9]?"
_EMOTIONS = {"kz": "angry", "sk": "calm", "mt": "happy", "hl": "sad"}


def _unfiltered(folder: PurePath) -> bool:
    """The repository also has high-pass and low-pass copies of some clips, under the clips' own names."""
    return not folder.match("testemotions*pass/sound/*")


def _read(source: Source) -> pd.DataFrame:
    clips = named_clips(source, NAME, "1358_sk_beste.wav", 1735, home="sound source/*", wanted=_unfiltered)
    return clips.assign(emotion=clips["emotion"].str.lower().map(_EMOTIONS), word=clips["word"].str.lower())


CORPUS = Corpus(
    title="TurEV-DB",
    licence="CC BY-NC-ND 4.0",
    read=_read,
    open=True,
    url="https://github.com/Xeonen/TurEV-DB/archive/be9873eccbc40538acbeb5e67c718bda96763cf3.tar.gz",
    recordings_sha256="f4a9653cf21965e90d30e1c958ff0f20ea96cf82b82fd5721f7e991ac9841408",
)
