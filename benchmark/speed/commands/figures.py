"""`plot scores` against the Altair script that a researcher would write over the same board."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import affectbench
from affectbench.access.viewers import open_workspace
from benchmark.fixtures.entries import add_entry
from benchmark.fixtures.label_files import hume_labels, write_hume
from benchmark.speed.commands import altair_script
from benchmark.speed.timing import FULL, Ratio, best_of, command, python, report

TASK = "avb-two"
SIZES = ((0, 5), (5, 100)) if FULL else ((0, 5),)
ROUNDS = 5 if FULL else 1


def measure() -> Iterator[Ratio]:
    with TemporaryDirectory() as name:
        folder, out = Path(name), Path(name, "scores.pdf")
        workspace = open_workspace(folder / "workspace")
        labels = write_hume(folder, hume_labels(0.05), ["two_info", "data_info"])
        affectbench.import_corpus("hume-vb", labels, workspace=workspace)
        for first, entries in SIZES:
            for n in range(first, entries):
                add_entry(workspace, TASK, f"entry {n}", 0.2 + n / 500, seeds=3, first_seed=10 * n)
            yield Ratio(
                f"plot scores as a command, {entries} entries",
                "a script with Altair",
                best_of(ROUNDS, partial(python, altair_script.__file__, TASK, workspace.path, out)),
                best_of(ROUNDS, partial(command, workspace.path, "plot", "scores", TASK, "--out", out)),
            )
            yield Ratio(
                f"plot scores as a call, {entries} entries",
                "a call of Altair",
                best_of(ROUNDS, partial(altair_script.save_scores, TASK, workspace.path, out)),
                best_of(ROUNDS, partial(affectbench.plot, "scores", TASK, out=out, workspace=workspace.path)),
            )


if __name__ == "__main__":
    report(measure())
