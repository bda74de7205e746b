"""Comparing and ranking at A-VB size."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from confidence_intervals import evaluate_with_conf_int

import affectbench
from affectbench.corpora.builtin.hume_vb import LABEL_FILES
from benchmark.fixtures.label_files import hume_labels, predictions_for, write_hume
from benchmark.speed.timing import Ratio, best_of, command, python, report

DRAWS = 100
"""A tenth of the bootstrap's 1,000 draws is timed, since each costs the same."""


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


def measure() -> Iterator[Ratio]:
    pandas = best_of(5, lambda: python("-c", "import pandas"))
    yield Ratio("--help", "import pandas", pandas, best_of(5, lambda: python("-m", "affectbench", "--help")))
    yield comparison()
    with TemporaryDirectory() as folder:
        yield boards(Path(folder))


if __name__ == "__main__":
    report(measure())
