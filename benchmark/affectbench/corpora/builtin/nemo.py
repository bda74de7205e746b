"""nEMO, acted Polish. `EB0_anger_1` is speaker, emotion and sentence. `data.tsv` adds gender and age."""

import pandas as pd

from affectbench.corpora.clip_names import named_clips, speaker_facts
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source

NAME = "(?P<speaker>[A-Z]{2}[0-9])_(?P<emotion>anger|fear|happiness|neutral|sadness|surprised)_(?P<sentence>[0-9]+)"


def _read(source: Source) -> pd.DataFrame:
    clips = named_clips(source, NAME, "EB0_anger_1.wav", total=4481, home="samples")
    clips = clips.assign(speaker=clips["speaker"].str.upper(), emotion=clips["emotion"].str.lower())
    table = source.find("data", suffix=".tsv") if source.file is None else source.file
    return clips.assign(**speaker_facts(clips["speaker"], table, "speaker_id", gender="gender", age="age"))


CORPUS = Corpus(
    title="nEMO",
    licence="CC BY-NC-SA 4.0",
    read=_read,
    open=True,
    url="https://github.com/amu-cai/nEMO/archive/66de9999a8f2f605eb5f64841790aa5cb0877782.tar.gz",
    recordings_sha256="d93d884ba7aa929648b1a7912229ca6bd80146b52db5f5564568c3b6a5973e0d",
)
