"""Prediction files are read, given a split and checked. Scoring them stores nothing."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace, require_local
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.corpora.manifest import CORE_COLUMNS, Manifest
from affectbench.corpora.readers import read_labels
from affectbench.scoring.predictions import Run, check_run, header_names, id_cells, resembles
from affectbench.scoring.reference import Reference, reference_of, splits_of
from affectbench.scoring.scores import Score, measure, summarise
from affectbench.scoring.task import Task
from affectbench.tables import Table, TableSource, Upload, read_table, table_files
from affectbench.tables.clip_ids import match_ids

Source = TableSource | Callable[[], Upload]
"""An upload can be left on disk until its turn comes."""
Predictions = TableSource | Sequence[Source] | Iterator[Source]
"""A file, a folder of files or a DataFrame, or a list of them. Each table is one seed."""
MAX_SEEDS = 1000
_REFUSALS_SHOWN = 10
_FILES_AT_ONCE = 3


@dataclass(frozen=True, eq=False)
class Submission:
    """Valid runs for one reference, by seed."""

    reference: Reference
    runs: dict[int, Run]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Checked:
    """What `check` found. An invalid file raises `Refused` instead."""

    task: str
    split: str
    clips: int
    files: tuple[str, ...]
    warnings: tuple[str, ...]


def check(
    task: str,
    predictions: Predictions,
    *,
    labels: TableSource | None = None,
    split: str | None = None,
    workspace: WorkspaceLike = None,
) -> Checked:
    """Whether predictions are valid. It reveals no score, and needs the split's ids and no labels."""
    workspace = open_workspace(workspace)
    found = workspace.catalogue.task(task)
    if workspace.visitor and labels is None:
        # Imported late, because checking against a label file should not wait for SQLAlchemy.
        from affectbench.access.visibility import checkable

        found, manifest = checkable(workspace, found, split)
    else:
        manifest = (
            manifest_for(workspace, found, None) if labels is None else read_labels(found.corpus, labels, ())
        )
        bare = manifest.clips[list(CORE_COLUMNS)].reindex(columns=[*CORE_COLUMNS, *found.targets])
        manifest = replace(manifest, clips=bare)
    given = read_submission(workspace, found, manifest, predictions, split)
    files = tuple(run.source for run in given.runs.values())
    return Checked(found.name, given.reference.split, len(given.reference), files, given.warnings)


def score(
    task: str,
    predictions: Predictions,
    *,
    labels: TableSource | None = None,
    speakers: TableSource | None = None,
    split: str | None = None,
    workspace: WorkspaceLike = None,
) -> Score:
    """The official score. With `labels`, the corpus's own label file, nothing needs importing."""
    workspace = open_workspace(workspace)
    found = workspace.catalogue.task(task)
    if labels is None:
        require_local(workspace, "have files scored without submitting them")
    given = read_submission(
        workspace, found, manifest_for(workspace, found, labels, speakers), predictions, split
    )
    measured = measure(given.reference, (run.values for run in given.runs.values()), by_speaker=False)
    return summarise(given.reference, measured, warnings=given.warnings)


def manifest_for(
    workspace: WorkspaceView, task: Task, labels: TableSource | None, speakers: TableSource | None = None
) -> Manifest:
    """The corpus as a label file has it, or else as it was imported."""
    if labels is not None:
        return read_labels(task.corpus, labels, task.targets, speakers)
    if speakers is not None:
        raise Refused('--speakers goes with --labels. For an imported corpus, give it to "data import".')
    try:
        return workspace.manifest(task.corpus)
    except Refused as refusal:
        if not workspace.visitor and task.corpus not in workspace.corpora():
            refusal.add_note("With --labels FILE, check, score and compare need no import.")
        raise


def read_submission(
    workspace: WorkspaceView, task: Task, manifest: Manifest, predictions: Predictions, split: str | None
) -> Submission:
    """Every table, checked against one split: the one named, or else the one that the first table is for."""
    if not (sources := sources_of(predictions)):
        raise Refused("no prediction file was given")

    def read(source: Source) -> Table:
        return read_table(source() if callable(source) else source, header_names(task))

    def checked(table: Callable[[], Table]) -> Run | Refused:
        try:
            return _check(workspace, manifest, reference, table())
        except Refused as refusal:
            return Refused(refusal.message, refusal.problems)  # Its traceback would hold on to the table.

    first = [read(sources[0])] if split is None else []  # Popped, so that it is freed once it is checked.
    reference = reference_of(task, manifest, _split_of(task, manifest, first[0]) if first else split)
    tables: list[Callable[[], Table]] = [partial(read, source) for source in sources]
    if first:
        tables[0] = first.pop
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        # A server has other requests for its cores, and holds one table of an upload at a time.
        results = list(map(checked, tables) if workspace.visitor else pool.map(checked, tables))
    runs = [result for result in results if isinstance(result, Run)]
    refusals = [result for result in results if isinstance(result, Refused)]
    if len(refusals) > 1:
        lines = [line for refusal in refusals[:_REFUSALS_SHOWN] for line in str(refusal).splitlines()]
        raise Refused(f"{len(refusals)} of the {len(refusals) + len(runs)} files are not valid", lines)
    if refusals:
        raise refusals[0]
    counted = counted_runs(dict(zip(_seeds(runs), runs, strict=True)))
    repeats, runs = _repeats(runs, len(counted)), list(counted.values())
    if reference.labels is not None and not workspace.visitor:  # That would tell of the private part.
        copies = [run.source for run in runs if np.array_equal(run.values, reference.labels)]
        repeats += [f"{source} holds the labels themselves, not predictions" for source in copies]
    warnings = (*repeats, *(warning for run in runs for warning in run.warnings))
    for warning in () if workspace.visitor else warnings:
        log.warning("%s", warning)
    return Submission(reference, counted, warnings)


def counted_runs(runs: Mapping[int, Run]) -> dict[int, Run]:
    """The runs that a score is the mean of: every one, unless all are identical and so are a single run."""
    require_few_enough(len(runs))
    seed = min(runs)
    if all(np.array_equal(run.values, runs[seed].values) for run in runs.values() if run is not runs[seed]):
        return {seed: runs[seed]}
    return dict(runs)


def require_few_enough(runs: int) -> None:
    if runs > MAX_SEEDS:
        raise Refused(f"{runs:,} files are more than the {MAX_SEEDS:,} seeds that an entry may have")


def sources_of(predictions: Predictions) -> list[Source]:
    """One for each seed. A file that is named twice, as by two patterns, is still one seed."""

    def each() -> Iterator[Source]:
        many = isinstance(predictions, Sequence | Iterator) and not isinstance(predictions, str)
        for source in cast(Iterable[Source], predictions if many else [predictions]):
            yield from table_files([Path(source)]) if isinstance(source, str | os.PathLike) else [source]

    sources = list(each())
    require_few_enough(len(sources))
    once: dict[Path | int, Source] = {}
    for position, source in enumerate(sources):
        once.setdefault(source.absolute() if isinstance(source, Path) else position, source)
    return list(once.values())


def _split_of(task: Task, manifest: Manifest, table: Table) -> str | None:
    """The split that holds most of the table's clips."""
    if len(splits_of(task, manifest)) == 1:
        return None
    ids = id_cells(task, table)
    positions = match_ids(ids.iloc[:: max(1, len(ids) // 500)], pd.Index(manifest.clips["id"]))
    codes, names = pd.factorize(manifest.clips["split"].iloc[positions[positions >= 0]].dropna())
    return str(names[int(np.bincount(codes).argmax())]) if len(codes) else None


def _check(workspace: WorkspaceView, manifest: Manifest, reference: Reference, table: Table) -> Run:
    task = reference.task
    try:
        return check_run(reference, table)
    except Refused as refusal:
        hints = []
        if (split := _split_of(task, manifest, table)) not in (None, reference.split):
            hints.append(f"its clips look like split {split}")
        if not resembles(task, table) and (
            others := [name for name, other in workspace.catalogue.tasks.items() if resembles(other, table)]
        ):
            hints.append(f"it looks like a file for {' or '.join(others)}")
        raise Refused(refusal.message, [*hints, *refusal.problems]) from None


def _repeats(runs: list[Run], counted: int) -> list[str]:
    """Warnings of runs that repeat another, since a file may have been copied by mistake."""
    if len(runs) == 1:
        return []
    if counted == 1:
        return [f"all {len(runs)} files hold the same predictions, so they are one run"]
    seen: dict[bytes, Run] = {}
    repeats = []
    for run in runs:
        first = seen.setdefault(hashlib.sha256(np.ascontiguousarray(run.values.T).data).digest(), run)
        if first is not run:
            repeats.append(
                f"{run.source} holds the same predictions as {first.source}. Each counts as a run."
            )
    return repeats


def _seeds(runs: list[Run]) -> Sequence[int]:
    """The seeds that names such as `seed-3.csv` give, or else 0, 1, 2, ..."""
    named = [re.findall(r"seed[-_ =]?(\d{1,9})(?!\d)", run.source.lower())[-1:] for run in runs]
    seeds = [int(found[0]) for found in named if found]
    return seeds if len(set(seeds)) == len(runs) else range(len(runs))
