"""From a corpus's lists, `fold_K/NAME_{train,valid,test}_fold_K.jsonl`, to one row for each clip."""

from pathlib import Path

import pandas as pd

from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora import columns
from affectbench.corpora.manifest import WHOLE_CORPUS
from affectbench.tables import read_table

_SPLITS = {"train": "train", "valid": "val", "test": "test"}


def read_lists(folder: Path, corpus: str) -> pd.DataFrame:
    """The columns `id`, `wav`, `emo` and `split`, with `fold`, `start` and `end` where the lists have them.

    A corpus with one fold has splits. With several, a clip's fold is the one that tests it.
    """
    numbers = (path.name.removeprefix("fold_") for path in folder.glob("fold_*"))
    folds = sorted(filter(str.isdecimal, numbers), key=int)
    if not folds:
        raise Refused(f"{folder} holds no folder such as fold_1")
    listed = pd.concat([_read_fold(folder, corpus, fold) for fold in folds], ignore_index=True)
    _require_one_description(listed, folder)
    if len(folds) == 1:
        if "train" not in set(listed["split"]):
            log.warning(
                "%s has no train list. Predictions can be scored, but nothing can be trained.", folder
            )
        return listed.drop(columns="fold")
    _require_cross_validation(listed, folder)
    return listed[listed["split"] == "test"].assign(split=WHOLE_CORPUS).reset_index(drop=True)


def _read_fold(folder: Path, corpus: str, fold: str) -> pd.DataFrame:
    lists = []
    for part, split in _SPLITS.items():
        path = folder / f"fold_{fold}" / f"{corpus}_{part}_fold_{fold}.jsonl"
        if split == "test" or path.exists():
            lists.append(_read_list(path).assign(split=split, fold=fold))
    clips = pd.concat(lists, ignore_index=True)
    if repeated := clips["id"][clips["id"].duplicated()].tolist():
        raise Refused(
            f"{folder / f'fold_{fold}'} has {count(len(repeated), 'clip')} in more than one of its lists: "
            f"{some(repeated)}. Keep each in one list."
        )
    return clips


def _read_list(path: Path) -> pd.DataFrame:
    table = read_table(path, ["key"])
    if not len(table):
        raise Refused(f"{path} lists no clips")
    clips = pd.DataFrame()
    for name, column in {"id": "key", "wav": "wav", "emo": "emo"}.items():
        clips[name] = table.text(table.require(column))
        columns.refuse_cells(table, column, clips[name] == "", "is empty")
    columns.refuse_cells(table, "key", clips["id"].duplicated(), "names a clip that an earlier line has")
    if table.first("start_time", "end_time"):
        clips[["start", "end"]] = columns.numbers(table, ["start_time", "end_time"])
        ordered = (clips["start"] >= 0) & (clips["end"] > clips["start"])
        columns.refuse_cells(table, "end_time", ~ordered, "must follow a start_time of 0 or more")
    return clips


def _require_one_description(listed: pd.DataFrame, folder: Path) -> None:
    ids = listed.drop(columns=["split", "fold"]).drop_duplicates()["id"]
    if clashing := ids[ids.duplicated()].unique().tolist():
        raise Refused(
            f"the folds in {folder} give different labels or recordings to {count(len(clashing), 'clip')}: "
            f"{some(clashing)}"
        )


def _require_cross_validation(listed: pd.DataFrame, folder: Path) -> None:
    """Each fold will train on the other folds' clips, so the lists must say the same."""
    tested = listed["id"][listed["split"] == "test"]
    problems = []
    if twice := tested[tested.duplicated()].unique().tolist():
        problems.append(f"more than one fold tests {count(len(twice), 'clip')}: {some(twice)}")
    if never := listed["id"][~listed["id"].isin(tested)].unique().tolist():
        problems.append(f"no fold tests {count(len(never), 'clip')}: {some(never)}. Is a fold missing?")
    for fold, clips in listed.groupby("fold"):
        unused = tested[~tested.isin(clips["id"])].unique().tolist()
        if unused and "train" in set(clips["split"]):
            problems.append(f"fold {fold} leaves out {count(len(unused), 'clip')}: {some(unused)}")
    if problems:
        raise Refused(
            f"the folds in {folder} are not a cross-validation, in which each clip is tested once and "
            "trains every other fold",
            problems,
        )
