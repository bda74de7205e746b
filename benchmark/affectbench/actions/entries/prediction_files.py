"""From what a user gives as predictions to tables, one file at a time."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

from affectbench.base.errors import Refused
from affectbench.scoring.predictions import Chosen, header_names
from affectbench.scoring.task import Task
from affectbench.tables import Table, TableSource, Upload, is_table, read_table, table_files

Source = TableSource | Callable[[], Upload]
"""An upload can be left on disk until its turn comes."""
Predictions = TableSource | Sequence[Source] | Iterator[Source]
"""A file, a folder of files or a DataFrame, or a list of them. Each table is one seed, or one fold of a seed."""
MAX_TABLES = 20_000


def sources_of(predictions: Predictions) -> list[Source]:
    """One for each table. A file that is named twice, as by two patterns, is still one table."""
    many = isinstance(predictions, Sequence | Iterator) and not isinstance(predictions, str)
    sources: list[Source] = []
    for given in cast(Iterable[Source], predictions if many else [predictions]):
        if isinstance(given, str | os.PathLike):
            sources += _files(Path(given).expanduser())
        else:
            sources.append(given)
    if len(sources) > MAX_TABLES:
        raise Refused(f"{len(sources):,} files are more than the {MAX_TABLES:,} that an entry may have")
    once: dict[Path | int, Source] = {}
    for position, source in enumerate(sources):
        once.setdefault(source.absolute() if isinstance(source, Path) else position, source)
    return list(once.values())


def _files(path: Path) -> list[Path]:
    """A folder without tables of its own stands for its folders of seeds or folds, such as `seed1/fold3.csv`."""
    if path.is_dir() and not any(map(is_table, path.iterdir())):
        named = [each for each in path.iterdir() if re.search(r"(seed|fold)[-_ =]?\d", each.name.lower())]
        if folders := sorted(each for each in named if each.is_dir() and not each.name.startswith(".")):
            return [file for folder in folders for file in _files(folder)]
    return table_files([path])


def read_source(task: Task, source: Source, chosen: Chosen | None = None) -> Table:
    return read_table(source() if callable(source) else source, header_names(task, chosen))
