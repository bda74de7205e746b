"""Hi,KIA 1.0. `F5_S07_1_h` is speaker, scenario, take and emotion."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import RandomState

from affectbench.base.errors import Refused
from affectbench.base.wording import some
from affectbench.corpora import columns, synthetic
from affectbench.corpora.clip_names import NAME_COLUMNS, listed_parts, name_parts, refuse_none
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.corpora.registry import Corpus
from affectbench.corpora.source import Source
from affectbench.tables import Table, read_table

SPEAKERS = ("M1", "M2", "M3", "M4", "F5", "F6", "F7", "F8")
EMOTIONS = {"a": "angry", "h": "happy", "n": "neutral", "s": "sad"}
OLDER_LETTERS = {"e": "h", "d": "s"}
"""`human.csv` was written before two classes were renamed."""
FOLD_PARTS = {"train": "train", "valid": "val", "eval": "test"}
LISTENERS = 8

_ANSWERS = EMOTIONS | {old: EMOTIONS[new] for old, new in OLDER_LETTERS.items()} | {"u": "unknown"}
_NAME = "(?P<speaker>[MF][0-9])_(?P<scenario>S[0-9]+)_(?P<take>[0-9]+)_(?P<emotion>[ahnsed])"
_EXAMPLE = "F5_S07_1_h.wav"


def _read(source: Source) -> pd.DataFrame:
    named = name_parts(source, _NAME, _EXAMPLE, home="wav")
    audio = pd.Series(named["audio"].array, _ids(named))
    human = source.find("human") if source.file is None else source.file
    extras = _answers(read_table(human, NAME_COLUMNS, headless=["id"])) if human is not None else {}
    extras |= {f"fold_{speaker}": fold for speaker in SPEAKERS if len(fold := _fold(source, speaker))}

    ids = audio.index.append([values.index for values in extras.values()]).unique()
    parts = pd.Series(ids, dtype="str").str.extract(f"^{_NAME}$")
    refuse_none(parts, source, _EXAMPLE)
    return pd.DataFrame(
        {
            "id": ids,
            "audio": audio.reindex(ids).array,
            "speaker": parts["speaker"],
            "split": WHOLE_CORPUS,
            "emotion": parts["emotion"].map(EMOTIONS),
            "gender": parts["speaker"].str[0].map({"M": "male", "F": "female"}),
            "scenario": parts["scenario"],
            **{name: values.reindex(ids).array for name, values in extras.items()},
        }
    )


def _ids(parts: pd.DataFrame) -> pd.Index:
    letter = parts["emotion"].str.lower().replace(OLDER_LETTERS)
    start = parts["speaker"] + "_" + parts["scenario"] + "_" + parts["take"] + "_"
    ids = pd.Index(start.str.upper() + letter, dtype="str")
    if not ids.is_unique:
        raise Refused(f"a clip is there under two names: {some(ids[ids.duplicated()].tolist())}. Keep one.")
    return ids


def _answers(table: Table) -> dict[str, pd.Series]:
    if not table.find("V1"):
        return {}
    ids, answers = _ids(listed_parts(table, _NAME, _EXAMPLE)), {}
    for listener in range(1, LISTENERS + 1):
        if column := table.find(f"V{listener}"):
            letters = table.text(column).str.lower()
            columns.refuse_cells(table, column, ~letters.isin([*_ANSWERS, ""]), "is none of a, e, d, n, u")
            answers[f"listener_{listener}"] = pd.Series(letters.map(_ANSWERS).array, ids, dtype="str")
    return answers


def _fold(source: Source, speaker: str) -> pd.Series:
    """The part that each clip has in the authors' fold for this speaker."""
    parts: dict[str, str] = {}
    for ending, part in FOLD_PARTS.items():
        if file := source.find(f"{speaker.lower()}_{ending}"):
            ids = _ids(listed_parts(read_table(file, NAME_COLUMNS), _NAME, _EXAMPLE))
            parts |= dict.fromkeys(ids.tolist(), part)
    return pd.Series(parts, dtype="str")


def _miniature(folder: Path, random: RandomState, test_labels: bool) -> None:
    speaker, kind, take = np.indices((len(SPEAKERS), len(EMOTIONS), 4)).reshape(3, -1)
    letters = np.array(list(EMOTIONS))
    names = [
        f"{SPEAKERS[s]}_S{k + 1:02}_{t + 1}_{letters[k]}" for s, k, t in zip(speaker, kind, take, strict=True)
    ]
    paths = [folder / f"wav/{name}.wav" for name in names]
    synthetic.write_audio(
        paths, synthetic.draw_traits(random, kind, speaker), random, rate=48_000, channels=2
    )

    older = {new: old for old, new in OLDER_LETTERS.items()}
    human = pd.DataFrame({"fname": names, "EMOTION": letters[kind]})
    for listener in range(1, LISTENERS + 1):
        guesses = random.choice([*letters, "u"], len(names))
        human[f"V{listener}"] = np.where(random.rand(len(names)) < 0.55, letters[kind], guesses)
    synthetic.write_table(folder / "annotation/human.csv", human.replace(older))

    one_hot = pd.DataFrame({"fname": names})
    one_hot[list(EMOTIONS.values())] = np.eye(len(letters), dtype=int)[kind]
    for index, name in enumerate(SPEAKERS):
        held_out = (take == 0) & ((speaker + kind) % 2 == 0)
        parts = np.where(speaker == index, "eval", np.where(held_out, "valid", "train"))
        for part in FOLD_PARTS:
            synthetic.write_table(folder / f"split/{name}_{part}.csv", one_hot[parts == part])


CORPUS = Corpus(
    title="Hi,KIA",
    licence="CC BY 4.0",
    read=_read,
    open=True,
    url="https://zenodo.org/records/7091465/files/hi_kia_1.0.tar.gz",
    miniature=_miniature,
)
