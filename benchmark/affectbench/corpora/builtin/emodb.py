"""The Berlin Database of Emotional Speech. `03a01Fa` is speaker, sentence, emotion and take."""

from importlib.resources import files

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora.clip_names import name_parts, refuse_none
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source

CLASSIC_CLIPS = files("affectbench.tasks") / "emodb-clips.txt"
"""The names of the clips, which are enough to score."""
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
NAME = "(?P<speaker>[0-9]{2})(?P<sentence>[ab][0-9]{2})(?P<emotion>[WLEAFTN])(?P<take>[a-z])"
_EXAMPLE = "03a01Fa.wav"


def _read(source: Source) -> pd.DataFrame:
    # EmoDB 2.0 has each clip's laryngograph signal, which is not speech, under the clip's own name.
    parts = name_parts(source, NAME, _EXAMPLE, home="wav", wanted=lambda folder: folder.name != "laryngo")
    refuse_none(parts, source, _EXAMPLE)
    speaker, sentence, letter = parts["speaker"], parts["sentence"].str.lower(), parts["emotion"].str.upper()
    clips = pd.DataFrame(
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
    return _classic(clips, source)


def _classic(clips: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Those among the 535 clips that published results are for. EmoDB 2.0 adds 281 ambiguous ones."""
    names = CLASSIC_CLIPS.read_text(encoding="utf-8").split()
    classic = clips["id"].isin(names)
    if not classic.any():
        raise Refused(f"{source.name} holds none of the {len(names)} clips of the classic EmoDB")
    if others := clips["id"][~classic].tolist():
        log.warning(
            "left out %s that the classic EmoDB does not have, such as those that EmoDB 2.0 adds: %s",
            count(len(others), "clip"),
            some(others),
        )
    if classic.sum() < len(names):
        log.warning(
            "%s has only %d of EmoDB's %d clips, so its scores cannot be compared with published ones",
            source.name,
            classic.sum(),
            len(names),
        )
    return clips[classic].reset_index(drop=True)


CORPUS = Corpus(
    title="EmoDB",
    licence="CC BY 4.0",
    read=_read,
    open=True,
    url="https://zenodo.org/records/7447302/files/emodb.zip",
    archive_md5="9d21362dbc5676ef3ab4745d83ced0db",
)
