"""Prediction files become a submission: they are given a split, checked against it, and numbered as seeds."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from affectbench.access.viewers import WorkspaceView
from affectbench.actions.entries.prediction_files import Predictions, read_source, sources_of
from affectbench.actions.entries.seeds import by_seed, counted_runs, repeat_warnings
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.predictions import Run, check_run, id_cells, resembles
from affectbench.scoring.reference import Reference, reference_of, splits_of
from affectbench.scoring.task import Task
from affectbench.tables import Table
from affectbench.tables.clip_ids import match_ids

_REFUSALS_SHOWN = 10
_FILES_AT_ONCE = 3


@dataclass(frozen=True, eq=False)
class Submission:
    """Valid runs for one reference, by seed."""

    reference: Reference
    runs: dict[int, Run]
    warnings: tuple[str, ...]


def read_submission(
    workspace: WorkspaceView, task: Task, manifest: Manifest, predictions: Predictions, split: str | None
) -> Submission:
    """Every table, checked against one split: the one named, or else the one that the first table is for."""
    if not (sources := sources_of(predictions)):
        raise Refused("no prediction file was given")
    readers: list[Callable[[], Table]] = [partial(read_source, task, source) for source in sources]
    if split is None:
        first = [readers[0]()]
        split = _split_of(task, manifest, first[0])
        readers[0] = first.pop  # The table is not read twice, and is freed once it is checked.
    reference = reference_of(task, manifest, split)
    runs = _check_all(workspace, manifest, reference, readers)
    counted = counted_runs(by_seed(runs))
    warnings = _warnings(workspace, reference, runs, list(counted.values()))
    if workspace.may_see_machine:  # A visitor's warnings are no matter for the server's log.
        for warning in warnings:
            log.warning("%s", warning)
    return Submission(reference, counted, warnings)


def _split_of(task: Task, manifest: Manifest, table: Table) -> str | None:
    """The split that holds most of the table's clips."""
    if len(splits_of(task, manifest)) == 1:
        return None
    ids = id_cells(task, table)
    positions = match_ids(ids.iloc[:: max(1, len(ids) // 500)], pd.Index(manifest.clips["id"]))
    codes, names = pd.factorize(manifest.clips["split"].iloc[positions[positions >= 0]].dropna())
    return str(names[int(np.bincount(codes).argmax())]) if len(codes) else None


def _check_all(
    workspace: WorkspaceView, manifest: Manifest, reference: Reference, readers: Sequence[Callable[[], Table]]
) -> list[Run]:
    """A run for each table, or one refusal that covers all the invalid ones."""

    def checked(read: Callable[[], Table]) -> Run | Refused:
        try:
            return _check(workspace, manifest, reference, read())
        except Refused as refusal:
            return Refused(refusal.message, refusal.problems)  # Its traceback would hold on to the table.

    if workspace.may_see_machine:
        with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
            results = list(pool.map(checked, readers))
    else:  # A server has other requests for its cores, and holds one table of an upload at a time.
        results = [checked(read) for read in readers]
    refusals = [result for result in results if isinstance(result, Refused)]
    if len(refusals) > 1:
        lines = [line for refusal in refusals[:_REFUSALS_SHOWN] for line in str(refusal).splitlines()]
        raise Refused(f"{len(refusals)} of the {len(results)} files are not valid", lines)
    if refusals:
        raise refusals[0]
    return [result for result in results if isinstance(result, Run)]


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


def _warnings(
    workspace: WorkspaceView, reference: Reference, runs: Sequence[Run], counted: Sequence[Run]
) -> tuple[str, ...]:
    warnings = repeat_warnings(runs, len(counted))
    if reference.labels is not None and workspace.may_see_all_labels:
        for run in counted:
            if np.array_equal(run.values, reference.labels):
                warnings.append(f"{run.source} holds the labels themselves, not predictions")
    for run in counted:
        warnings += run.warnings
    return tuple(warnings)
