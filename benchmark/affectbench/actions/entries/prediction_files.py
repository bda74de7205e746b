"""From what a user gives as predictions to tables, one file at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast

from affectbench.actions.entries.seeds import require_few_enough
from affectbench.scoring.predictions import header_names
from affectbench.scoring.task import Task
from affectbench.tables import Table, TableSource, Upload, read_table, table_files

Source = TableSource | Callable[[], Upload]
"""An upload can be left on disk until its turn comes."""
Predictions = TableSource | Sequence[Source] | Iterator[Source]
"""A file, a folder of files or a DataFrame, or a list of them. Each table is one seed."""


def sources_of(predictions: Predictions) -> list[Source]:
    """One for each table. A file that is named twice, as by two patterns, is still one table."""
    many = isinstance(predictions, Sequence | Iterator) and not isinstance(predictions, str)
    sources: list[Source] = []
    for given in cast(Iterable[Source], predictions if many else [predictions]):
        if isinstance(given, str | os.PathLike):
            sources += table_files([Path(given)])
        else:
            sources.append(given)
    require_few_enough(len(sources))
    once: dict[Path | int, Source] = {}
    for position, source in enumerate(sources):
        once.setdefault(source.absolute() if isinstance(source, Path) else position, source)
    return list(once.values())


def read_source(task: Task, source: Source) -> Table:
    return read_table(source() if callable(source) else source, header_names(task))
