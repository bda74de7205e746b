"""Comparing and ranking at A-VB size, and ranking on a suite of six corpora."""

import logging
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from confidence_intervals import evaluate_with_conf_int

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.actions.data.manifests import store_manifest
from affectbench.corpora.builtin.hume_vb import LABEL_FILES
from affectbench.corpora.manifest import Manifest
from benchmark.fixtures.entries import add_entry
from benchmark.fixtures.label_files import hume_labels, predictions_for, write_hume
from benchmark.speed.timing import Ratio, best_of, command, python, report

DRAWS = 100
"""A tenth of the bootstrap's 1,000 draws is timed, since each costs the same."""
SIX_CORPORA = {
    "a": (535, 10),
    "b": (1440, 24),
    "c": (2474, 65),
    "d": (400, 38),
    "e": (1735, 6),
    "f": (4481, 9),
}
"""Clips and speakers, in numbers that are usual for acted corpora."""


def ccc(x: np.ndarray, y: np.ndarray) -> float:
    cov = ((x - x.mean(0)) * (y - y.mean(0))).mean(0)
    return (2 * cov / (x.var(0) + y.var(0) + (x.mean(0) - y.mean(0)) ** 2)).mean()


def comparison() -> Ratio:
    clips, targets = hume_labels(), list(LABEL_FILES["high_info"])
    val = clips.loc[clips["Split"] == "Val", ["File_ID", "Split", "Subject_ID", *targets]]
    a, b = (predictions_for(clips, "Val", targets, seed=seed) for seed in (1, 2))
    x, y = (table.set_index("File_ID").loc[val["File_ID"]].to_numpy() for table in (a, b))
    truth, speakers = val[targets].to_numpy(), val["Subject_ID"].factorize()[0]

    def bootstrap() -> object:
        def difference(truth: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
            return ccc(truth, x) - ccc(truth, y)

        return evaluate_with_conf_int(x, difference, truth, speakers, num_bootstraps=DRAWS, samples2=y)

    return Ratio(
        "compare() of two tables, 19,396 clips, 568 speakers",
        "confidence-intervals' 1,000-draw speaker bootstrap",
        best_of(1, bootstrap) * 1000 / DRAWS,
        best_of(5, lambda: affectbench.compare("avb-high", a, b, labels=val)),
    )


def boards(folder: Path) -> Ratio:
    clips, times = hume_labels(), []
    workspace = folder / "workspace"
    affectbench.import_corpus(
        "hume-vb", write_hume(folder, clips, ["high_info", "data_info"]), workspace=workspace
    )
    table = predictions_for(clips, "Val", LABEL_FILES["high_info"]).sort_values("File_ID")
    for entry in range(1, 501):
        noise = np.random.default_rng(entry).normal(0, 0.02 + entry / 5000, len(table))
        affectbench.submit(
            "avb-high", table.assign(Awe=table["Awe"] + noise), str(entry), workspace=workspace
        )
        if entry in (10, 500):
            times.append(best_of(5, lambda: command(workspace, "board", "avb-high")))
    return Ratio("board of 500 entries, from the shell", "a board of 10", *times)


def import_six_corpora(folder: Path, scale: int = 1) -> None:
    """The suite `six`, with a leave-one-speaker-out task on each corpus. They have `scale` times the clips."""
    (folder / "tasks").mkdir(parents=True)
    classes, random = ["angry", "happy", "neutral", "sad"], np.random.default_rng(0)
    for name, (clips, speakers) in SIX_CORPORA.items():
        clips *= scale
        columns = {
            "id": [f"{number:04}" for number in range(clips)],
            "audio": pd.Series([None] * clips, dtype="str"),
            "speaker": random.integers(speakers, size=clips).astype(str),
            "split": "all",
            "emotion": random.choice(classes, clips),
        }
        store_manifest(Manifest(name, pd.DataFrame(columns)), replace=False, workspace=folder)
        (folder / "tasks" / f"{name}.toml").write_text(
            f'corpus = "{name}"\ntargets = ["emotion"]\nclasses = {classes}\nmetrics = ["uar"]\n'
            'protocol = "leave-one-speaker-out"\n'
        )
    (folder / "tasks" / "six.toml").write_text(f"tasks = {list(SIX_CORPORA)}")


def add_suite_entries(folder: Path, numbers: range) -> None:
    workspace = open_workspace(folder)
    for number in numbers:
        for task in SIX_CORPORA:
            add_entry(workspace, task, str(number), 0.3 + number / 2000, seeds=1, first_seed=number)


def suite_boards(folder: Path) -> Iterator[Ratio]:
    import_six_corpora(folder)
    shell, call = [], []
    for numbers in (range(10), range(10, 500)):
        add_suite_entries(folder, numbers)
        shell.append(best_of(5, lambda: command(folder, "board", "six")))
        call.append(best_of(5, lambda: affectbench.board("six", workspace=folder)))
    yield Ratio("board of 500 entries on six corpora, from the shell", "a board of 10", *shell)
    yield Ratio("board of 500 entries on six corpora, from Python", "a board of 10", *call)


def measure() -> Iterator[Ratio]:
    logging.getLogger("affectbench").setLevel(logging.ERROR)  # Generated predictions stray outside the range.
    pandas = best_of(5, lambda: python("-c", "import pandas"))
    yield Ratio("--help", "import pandas", pandas, best_of(5, lambda: python("-m", "affectbench", "--help")))
    yield comparison()
    with TemporaryDirectory() as folder:
        yield boards(Path(folder))
        yield from suite_boards(Path(folder) / "suite")


if __name__ == "__main__":
    report(measure())
