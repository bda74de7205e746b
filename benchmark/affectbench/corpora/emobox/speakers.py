"""EmoBox's lists have no speakers, but the path of a recording often names one."""

import pandas as pd

from affectbench.corpora import columns
from affectbench.corpora.builtin import ased, crema_d, emodb, iemocap, ravdess, turev, urdu
from affectbench.tables.clip_ids import stems

_FILE_NAMES = {
    "ased": ased.NAME,
    "cremad": crema_d.NAME,
    "emodb": emodb.NAME,
    "ravdess": ravdess.NAME,
    "turevdb": turev.NAME,
    "urdu": urdu.NAME,
}
"""The patterns of the built-in corpora's file names, each with the group `speaker`."""

_IN_PATHS = {
    "aesdd": r"\(0?(\d)\)[^/]*$",  # a03 (3).wav, and also a01 (01).wav
    "asvpesd": r"/(?:\d+-){5}0*(\d+)-[^/]*$",  # 03-02-09-01-07-123-02-02.wav: the sixth number
    "cafe": r"/(\d+)-[^/]*$",  # 06-P-2-5.wav
    "casia": r"/([^/]+)/[^/]+/[^/]+$",  # liuchanhg/neutral/239.wav
    "emovdb": r"/([a-z]+)_[^/]+/[^/]+$",  # jenie_Amused/amused_85-94_0089.wav
    "emovo": r"-([fm]\d)-[^/]*$",  # gio-f2-b2.wav
    "enterface": r"/subject (\d+)/",  # The files of subject 11 are named as if they were subject 12's.
    "esd": r"/(\d+)_[^/]*$",  # 0003_000001.wav
    "jlcorpus": r"/((?:fe)?male\d)_[^/]*$",  # male2_concerned_6b_1.wav
    "mead": r"/([MW]\d+)/",  # W019/audio/neutral/level_1/020.m4a
    "oreau": r"/(\d\d)[^/]*$",  # 10a02Ja.wav
    "polish": r"/([a-z]\d)\.[^/]*$",  # m3.s_trzymaj_5.wav
    "savee": r"/([A-Z]{2})_[^/]*$",  # JE_n23.wav
    "shemo": r"/([FM]\d\d)[^/]*$",  # F02S05.wav
    "subesco": r"/([FM]_\d\d)_[^/]*$",  # F_10_FAHMEE_S_6_FEAR_5.wav
    "tess": r"/([OY]AF)_[^/]*$",  # OAF_should_fear.wav
}
"""For the other corpora, a pattern whose one group finds the speaker in a path."""


def speakers_of(corpus: str, paths: pd.Series) -> pd.Series:
    """The speaker of each of a list's `wav` paths, which is missing where the path does not tell."""
    if corpus == "iemocap":
        return iemocap.speakers(stems(paths))
    if corpus in _FILE_NAMES:
        return stems(paths).str.extract(f"(?i)^{_FILE_NAMES[corpus]}$")["speaker"]
    if corpus in _IN_PATHS:
        return paths.str.extract(_IN_PATHS[corpus], expand=False)
    return columns.missing(len(paths))
