"""A paper's table of two metrics on six corpora, with each entry tested against the first."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import affectbench
from affectbench.access.viewers import open_workspace
from benchmark.fixtures.entries import reference
from benchmark.speed.commands import plain_table
from benchmark.speed.commands.verdicts import SIX_CORPORA, add_suite_entries, import_six_corpora
from benchmark.speed.timing import Ratio, best_of, command, python, report

BASELINE = "the same test in NumPy and pandas, from one Parquet file of predictions for each corpus"
SIZES = ((5, 1), (100, 1), (20, 20))
"""Entries, and how many times the usual 11,065 clips."""


def write_predictions(folder: Path, entries: int) -> None:
    """What the baseline reads: the label, the speaker and a column for each entry, as class numbers."""
    for task in SIX_CORPORA:
        clips = reference(open_workspace(folder), task)
        columns = {"label": clips.truth, "speaker": clips.groups}
        for name in map(str, range(entries)):
            (table,) = affectbench.entry_predictions(task, name, workspace=folder).values()
            columns[name] = pd.Index(clips.task.classes).get_indexer(table["emotion"])
        pd.DataFrame(columns).to_parquet(folder / f"{task}.parquet")


def ratios(folder: Path, entries: int, scale: int) -> Iterator[Ratio]:
    import_six_corpora(folder, scale)
    add_suite_entries(folder, range(entries))
    write_predictions(folder, entries)

    def call() -> str:
        return affectbench.render(
            affectbench.table("six", metrics="uar,wa", against="0", workspace=folder), "latex"
        )

    def shell() -> None:
        command(folder, "table", "six", "--metrics", "uar,wa", "--against", "0", "--format", "latex")

    clips = scale * sum(clips for clips, _ in SIX_CORPORA.values())
    what = f"table of {entries} entries on {clips:,} clips"
    script = best_of(3, lambda: python(plain_table.__file__, folder))
    yield Ratio(f"{what}, from the shell", BASELINE, script, best_of(3, shell))
    yield Ratio(
        f"{what}, from Python", BASELINE, best_of(3, lambda: plain_table.latex(folder)), best_of(3, call)
    )


def measure() -> Iterator[Ratio]:
    for entries, scale in SIZES:
        with TemporaryDirectory() as folder:
            yield from ratios(Path(folder), entries, scale)


if __name__ == "__main__":
    report(measure())
