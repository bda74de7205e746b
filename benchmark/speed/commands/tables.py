"""The table reader against pandas, which reads the same ids and numbers but keeps no line numbers."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from affectbench.tables import read_table
from benchmark.speed.timing import Ratio, best_of, report

_FILES = {
    "predictions.csv": (19_396, 10),
    "ten-times.csv": (193_960, 10),
    "features.csv": (2_000, 1_024),
    "predictions.csv.gz": (19_396, 10),
    "predictions.parquet": (19_396, 10),
    "predictions.xlsx": (2_000, 10),
}


def measure() -> Iterator[Ratio]:
    with TemporaryDirectory() as folder:
        for name, (rows, width) in _FILES.items():
            yield _ratio(Path(folder, name), rows, width)


def _ratio(path: Path, rows: int, width: int) -> Ratio:
    names = [f"x{column}" for column in range(width)]
    frame = pd.DataFrame(np.random.default_rng(0).random((rows, width)), columns=names)
    frame.insert(0, "id", [f"[{row:05}]" for row in range(rows)])
    kind = {".parquet": "parquet", ".xlsx": "excel"}.get(path.suffix, "csv")
    getattr(frame, f"to_{kind}")(path, index=False)

    def ours() -> object:
        table = read_table(path, ["id"])
        return table.text("id"), table.numbers(names)

    def theirs() -> object:
        table = getattr(pd, f"read_{kind}")(path)
        return table["id"], table[names].to_numpy()

    what = f"reading {path.name}, {rows:,} by {width:,}"
    return Ratio(what, f"pandas.read_{kind}", best_of(3, theirs), best_of(3, ours))


if __name__ == "__main__":
    report(measure())
