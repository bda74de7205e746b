"""The jobs of our commands as a researcher would script them in pandas and SQLite, with no checks.

    python plain.py JOB FOLDER ARGUMENT...

FOLDER keeps the labels and predictions as Parquet, and the scores in SQLite.
"""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

NAMES = {"Split_Set": "Split", "SpkrID": "Speaker", "Subject_ID": "Speaker"}


def import_labels(folder: Path, labels: str) -> object:
    tables = [pd.read_csv(file, index_col=0) for file in sorted(Path(labels).glob("*.csv"))]
    clips = pd.concat(tables, axis=1).rename(columns=NAMES)
    clips = clips.loc[:, ~clips.columns.duplicated()]
    folder.mkdir(exist_ok=True)
    clips.to_parquet(folder / "labels.parquet")
    return clips.groupby("Split")["Speaker"].agg(["size", "nunique"])


def splits(folder: Path) -> object:
    return _labels(folder, ["Split", "Speaker"]).groupby("Split")["Speaker"].agg(["size", "nunique"])


def template(folder: Path, split: str, *targets: str) -> str:
    return _labels(folder, ["Split"]).query("Split == @split").reindex(columns=list(targets)).to_csv()


def kit(folder: Path, to: str, split: str, *targets: str) -> object:
    Path(to).mkdir()
    Path(to, "template.csv").write_text(template(folder, split, *targets))
    labels = _labels(folder, ["Split", "Speaker", *targets])
    return labels[~labels["Split"].str.startswith("Test") & (labels["Split"] != split)].to_csv(
        Path(to, "labels.csv")
    )


def check(folder: Path, file: str) -> object:
    run, split = pd.read_csv(file, index_col=0), _labels(folder, ["Split"])["Split"]
    wanted = split.index[split == split[run.index[0]]]
    return run.index.sort_values().equals(wanted.sort_values()) and run.notna().all(axis=None)


def score(folder: Path, predictions: str) -> object:
    runs = _files(predictions)
    truth = _labels(folder, list(runs[0].columns))
    return np.mean([_ccc(_sums(truth, run).sum(axis=0)) for run in runs])


def score_labels(folder: Path, file: str, labels: str) -> object:
    return _ccc(_sums(pd.read_csv(labels, index_col=0), pd.read_csv(file, index_col=0)).sum(axis=0))


def submit(folder: Path, predictions: str, name: str) -> object:
    return _store(folder, _files(predictions), name)


def _store(folder: Path, runs: list[pd.DataFrame], name: str) -> object:
    truth = _labels(folder, list(runs[0].columns))
    scores = [_ccc(_sums(truth, run).sum(axis=0)) for run in runs]
    (folder / name).mkdir()
    for seed, run in enumerate(runs):
        run.to_parquet(folder / name / f"{seed}.parquet")
    with closing(sqlite3.connect(folder / "scores.db")) as database:
        pd.DataFrame({"name": name, "score": scores}).to_sql("scores", database, if_exists="append")
    return np.mean(scores)


def scores(folder: Path) -> pd.DataFrame:
    with closing(sqlite3.connect(folder / "scores.db")) as database:
        table = pd.read_sql("SELECT * FROM scores", database)
    return table.groupby("name")["score"].agg(["mean", "std", "max", "size"])


def change(folder: Path) -> object:
    with closing(sqlite3.connect(folder / "scores.db")) as database, database:
        return pd.DataFrame({"action": ["changed"]}).to_sql("log", database, if_exists="append")


def compare(folder: Path, *entries: str) -> object:
    """The jackknife over speakers, for each pair of these entries or folders, or of all the stored entries."""
    from scipy.special import stdtr

    found = [_speaker_sums(folder, entry) for entry in entries or scores(folder).index]
    whole = np.array([[_ccc(sums.sum(axis=0)) for sums in runs] for runs in found])
    left_out = np.array([np.mean([_ccc(s.sum(axis=0) - s) for s in runs], axis=0) for runs in found])
    a, b = np.triu_indices(len(found), 1)
    speakers, seeds = left_out.shape[1], whole.var(axis=1, ddof=1) / whole.shape[1]
    variance = (speakers - 1) * (left_out[a] - left_out[b]).var(axis=1) + seeds[a] + seeds[b]
    return 2 * stdtr(speakers - 1, -np.abs(whole[a] - whole[b]).mean(axis=1) / np.sqrt(variance))


def by_speaker(folder: Path, entry: str) -> object:
    return pd.Series(np.mean([_ccc(sums) for sums in _speaker_sums(folder, entry)], axis=0))


def by_group(folder: Path, entry: str, column: str) -> object:
    """Each group's score and standard error, and the p of each gap, by the jackknife over speakers."""
    from scipy.special import stdtr

    runs = stored(folder, entry)
    labels = _labels(folder, [column, "Speaker", *runs[0].columns]).loc[runs[0].index]
    found = {}
    for group, own in labels.groupby(column):
        if own["Speaker"].nunique() < 3:
            continue
        sums = [_sums(own, run.loc[own.index], by_speaker=True) for run in runs]
        whole = np.array([_ccc(each.sum(axis=0)) for each in sums])
        left_out = np.mean([_ccc(each.sum(axis=0) - each) for each in sums], axis=0)
        found[group] = whole.mean(), (len(left_out) - 1) * left_out.var() + whole.var(ddof=1) / len(whole)
    score, variance = np.array(list(found.values())).T
    a, b = np.triu_indices(len(found), 1)
    t = np.abs(score[a] - score[b]) / np.sqrt(variance[a] + variance[b])
    return found, 2 * stdtr(labels["Speaker"].nunique() - 1, -t)


def by_clip(folder: Path, *entries: str) -> object:
    runs = {entry: stored(folder, entry) for entry in entries}
    truth = _labels(folder, list(runs[entries[0]][0].columns)).loc[runs[entries[0]][0].index]
    errors = {
        entry: sum((run - truth).abs().mean(axis=1) for run in own) / len(own) for entry, own in runs.items()
    }
    return pd.DataFrame(errors).mean(axis=1).sort_values(ascending=False).head(20)


def combine(folder: Path, name: str, *entries: str) -> object:
    members = [stored(folder, entry) for entry in entries]
    return _store(folder, [sum(runs) / len(runs) for runs in zip(*members, strict=True)], name)


def export_all(folder: Path, to: str) -> object:
    Path(to).mkdir(exist_ok=True)
    return [export(folder, name, f"{to}/{name}") for name in scores(folder).index]


def stored(folder: Path, name: str) -> list[pd.DataFrame]:
    return [pd.read_parquet(file) for file in sorted((folder / name).iterdir())]


def export(folder: Path, name: str, to: str) -> object:
    Path(to).mkdir(exist_ok=True)
    return [run.to_csv(Path(to, f"{seed}.csv")) for seed, run in enumerate(stored(folder, name))]


def backup(folder: Path, to: str) -> object:
    return shutil.copytree(folder, to)


def _labels(folder: Path, columns: list[str]) -> pd.DataFrame:
    return pd.read_parquet(folder / "labels.parquet", columns=columns)


def _files(predictions: str) -> list[pd.DataFrame]:
    files = sorted(Path(predictions).glob("*.csv")) or [predictions]
    return [pd.read_csv(file, index_col=0) for file in files]


def _speaker_sums(folder: Path, entry: str) -> list[np.ndarray]:
    runs = _files(entry) if Path(entry).is_absolute() else stored(folder, entry)
    truth = _labels(folder, ["Speaker", *runs[0].columns])
    return [_sums(truth, run, by_speaker=True) for run in runs]


def _sums(labels: pd.DataFrame, run: pd.DataFrame, by_speaker: bool = False) -> np.ndarray:
    """`(groups, 6, targets)`: n, Σx, Σy, Σx², Σy² and Σxy."""
    labels = labels.loc[run.index]
    x, y = labels[run.columns].to_numpy(), run.to_numpy()
    terms = (np.ones_like(x), x, y, x * x, y * y, x * y)
    if not by_speaker:
        return np.array([[term.sum(axis=0) for term in terms]])
    speakers = labels["Speaker"].factorize(sort=True)[0]
    return np.stack([pd.DataFrame(term).groupby(speakers).sum() for term in terms], axis=1)


def _ccc(sums: np.ndarray) -> np.ndarray:
    _, x, y, xx, yy, xy = np.moveaxis(sums / sums[..., :1, :], -2, 0)
    return (2 * (xy - x * y) / (xx - x * x + yy - y * y + (x - y) ** 2)).mean(axis=-1)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:]))
