"""IEMOCAP. `Ses01F_impro04_M003` is session, the actor who wore the markers, dialogue, and who speaks."""

import re
from pathlib import Path

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.wording import quoted, some
from affectbench.corpora.clip_names import warn_unless_whole
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source

NAME = "(?P<session>Ses0[1-5])[FM]_(?P<scenario>impro|script)[0-9a-z_]+_(?P<side>[FM])[0-9]{3}"
_RATINGS = ("valence", "activation", "dominance")
_EXAMPLE = "[3.1000 - 5.5000] Ses01F_impro01_F000 neu [3.0000, 2.5000, 2.0000]"
_RATED = r",\s*".join(rf"(?P<{name}>[0-9]+(?:\.[0-9]+)?)" for name in _RATINGS)
_TURN = re.compile(rf"\[[0-9. -]+\]\s+(?P<id>{NAME})\s+(?P<emotion>[a-z]{{3}})\s+\[{_RATED}\]")
_USUAL_EMOTIONS = ("ang", "exc", "hap", "neu", "sad")


def speakers(names: pd.Series) -> pd.Series:
    """The session with the last letter, since both actors speak in every dialogue.

    >>> speakers(pd.Series(["Ses01F_impro04_M003"])).tolist()
    ['Ses01M']
    """
    parts = names.str.extract(f"^{NAME}$")
    return parts["session"] + parts["side"]


def _read(source: Source) -> pd.DataFrame:
    files = [source.file] if isinstance(source.file, Path | str) else source.files_in("emoevaluation", ".txt")
    turns = pd.DataFrame([turn for file in files for turn in _turns(Path(file).expanduser())], dtype="str")
    if turns.empty:
        raise Refused(f"{source.name} holds no labels like those of Session1/dialog/EmoEvaluation/*.txt")
    if len(repeated := turns["id"][turns["id"].duplicated()]):
        raise Refused(f"{source.name} labels clips twice: {some(repeated.tolist())}. Keep one copy.")
    warn_unless_whole(int(turns["emotion"].isin(_USUAL_EMOTIONS).sum()), 5531, source)
    return turns.drop(columns="side").assign(
        # The files in dialog/wav are whole dialogues.
        audio=source.audio_of(turns["id"], "sentences/wav/*", lambda folder: not folder.match("dialog/wav")),
        speaker=speakers(turns["id"]),
        split=WHOLE_CORPUS,
        gender=turns["side"].map({"F": "female", "M": "male"}),
        scenario=turns["scenario"].map({"impro": "improvised", "script": "scripted"}),
        **{name: turns[name].astype(float) for name in _RATINGS},
    )


def _turns(file: Path) -> list[dict[str, str]]:
    """The lines with the raters' consensus. Those between them have each rater's own answer."""
    turns = []
    for number, line in enumerate(file.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        if turn := _TURN.fullmatch(line.strip()):
            turns.append(turn.groupdict())
        elif line.lstrip().startswith("[") or re.search(NAME, line):
            raise Refused(f"{file}, line {number}: {quoted(line)} is not like {_EXAMPLE}")
    return turns


CORPUS = Corpus(title="IEMOCAP", licence="by signed agreement", read=_read)
