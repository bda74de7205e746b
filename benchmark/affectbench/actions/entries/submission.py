"""Prediction files become a submission: they are given a split, checked against it, and numbered as seeds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from affectbench.access.viewers import WorkspaceView
from affectbench.actions.entries.fold_files import joined_runs, refuse_all
from affectbench.actions.entries.prediction_files import Predictions, read_source, sources_of
from affectbench.actions.entries.seeds import MAX_SEEDS, counted_runs, repeat_warnings, require_few_enough
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.shell import command_line
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.predictions import (
    Chosen,
    Piece,
    Run,
    check_piece,
    chosen_columns,
    id_cells,
    invalid,
    missing_clips,
    resembles,
)
from affectbench.scoring.reference import Reference, reference_of, splits_of
from affectbench.scoring.task import Task
from affectbench.tables import Table, name_key
from affectbench.tables.clip_ids import match_ids

_FILES_AT_ONCE = 3


@dataclass(frozen=True, eq=False)
class Submission:
    """Valid runs for one reference, by seed."""

    reference: Reference
    runs: dict[int, Run]
    warnings: tuple[str, ...]


def read_submission(
    workspace: WorkspaceView,
    task: Task,
    manifest: Manifest,
    predictions: Predictions,
    split: str | None,
    columns: Mapping[str, str] | None = None,
    *,
    to_store: bool = False,
) -> Submission:
    """Every table, checked against one split: the one named, or else the one that the first table is for.

    True labels beside the predictions get a warning, or are refused if the local user means `to_store` them.
    """
    if not (sources := sources_of(predictions)):
        raise Refused("no prediction file was given")
    chosen = chosen_columns(task, columns)
    readers: list[Callable[[], Table]] = [partial(read_source, task, source, chosen) for source in sources]
    if split is None:
        first = [readers[0]()]
        split = _split_of(task, manifest, first[0], chosen)
        readers[0] = first.pop  # The table is not read twice, and is freed once it is checked.
        if split and not workspace.may_see_all_labels:
            # Imported late, because checking against a label file should not wait for SQLAlchemy.
            from affectbench.access.visibility import require_begun

            require_begun(workspace, task, split)
    reference = reference_of(task, manifest, split)
    runs = joined_runs(reference, _check_all(workspace, manifest, reference, readers, chosen))
    counted = counted_runs(runs)
    if to_store:
        require_predictions(reference, counted.values())
    warnings = _warnings(workspace, reference, list(runs.values()), list(counted.values()))
    if workspace.may_see_machine:  # A visitor's warnings are no matter for the server's log.
        for warning in warnings:
            log.warning("%s", warning)
    return Submission(reference, counted, warnings)


def require_predictions(reference: Reference, runs: Iterable[Run]) -> None:
    """Refuses the true labels where the file has another column that could be the predictions.

    This is for the local user alone. A team would learn from it, without using a try, that a guess was right.
    """
    for run in runs:
        if fault := _labels_beside_predictions(reference, run):
            raise Refused(fault)


def _labels_beside_predictions(reference: Reference, run: Run) -> str | None:
    if reference.labels is None or not run.other_columns:
        return None
    # Labels that went through a model's data loader may have been rounded to float32.
    same = np.isclose(run.values, reference.labels, rtol=1e-6, atol=0).reshape(len(reference), -1).all(axis=0)
    if not same.any():
        return None
    targets = reference.task.targets
    target = targets[same.argmax()]
    likely = next(
        (each for each in run.other_columns if name_key(target) in name_key(each)), run.other_columns[0]
    )
    option = f"{'label' if len(targets) == 1 else target}={likely}"
    return (
        f'{run.source} holds the true labels of {target}, and the predictions are probably in its column "{likely}". '
        f"To use that one, pass --column {command_line([option])}. If the predictions really are perfect, name "
        "their column in the same way."
    )


def _split_of(task: Task, manifest: Manifest, table: Table, chosen: Chosen) -> str | None:
    """The split that holds most of the table's clips."""
    if len(splits_of(task, manifest)) == 1:
        return None
    ids = id_cells(task, table, chosen).iloc[:: max(1, len(table) // 500)]
    positions = match_ids(ids, pd.Index(manifest.clips["id"]))
    if "other_id" in manifest.clips and (positions < 0).all():
        positions = match_ids(ids, pd.Index(manifest.clips["other_id"].fillna("")))
    codes, names = pd.factorize(manifest.clips["split"].iloc[positions[positions >= 0]].dropna())
    return str(names[int(np.bincount(codes).argmax())]) if len(codes) else None


def _check_all(
    workspace: WorkspaceView,
    manifest: Manifest,
    reference: Reference,
    readers: Sequence[Callable[[], Table]],
    chosen: Chosen,
) -> list[Piece]:
    """A piece for each table, or one refusal that covers all the invalid ones."""

    def checked(read: Callable[[], Table]) -> Piece | Refused:
        try:
            return _check(workspace, manifest, reference, read(), chosen, whole=len(readers) == 1)
        except Refused as refusal:
            return Refused(refusal.message, refusal.problems)  # Its traceback would hold on to the table.

    results: list[Piece | Refused] = []
    if len(readers) > MAX_SEEDS:  # So many files can only be folds, and the first shows whether they are.
        results.append(first := checked(readers[0]))
        if isinstance(first, Refused):
            raise first
        if len(first.positions) == len(reference):
            require_few_enough(len(readers))
    if workspace.may_see_machine:
        with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
            results += pool.map(checked, readers[len(results) :])
    else:  # A server has other requests for its cores, and holds one table of an upload at a time.
        results += map(checked, readers[len(results) :])
    if any(isinstance(result, Refused) for result in results):
        results = [_unless_incomplete(reference, result) for result in results]
    refusals = [result for result in results if isinstance(result, Refused)]
    refuse_all(refusals, f"{len(refusals)} of the {len(results)} files are not valid")
    return [result for result in results if isinstance(result, Piece)]


def _unless_incomplete(reference: Reference, result: Piece | Refused) -> Piece | Refused:
    """Beside invalid files nothing can be joined, but a file with nearly all the clips is plainly no fold."""
    if isinstance(result, Piece) and 0.8 * len(reference) < len(result.positions) < len(reference):
        return invalid(reference, result.run.source, [missing_clips(reference, result.positions)])
    return result


def _check(
    workspace: WorkspaceView,
    manifest: Manifest,
    reference: Reference,
    table: Table,
    chosen: Chosen,
    whole: bool,
) -> Piece:
    task = reference.task
    try:
        return check_piece(reference, table, chosen, whole=whole)
    except Refused as refusal:
        hints = []
        if (split := _split_of(task, manifest, table, chosen)) not in (None, reference.split):
            hints.append(f"its clips look like split {split}")
        if not chosen and not resembles(task, table):
            # Many corpora have the same classes, so only a task on this one is a likely mix-up.
            tasks = workspace.catalogue.tasks.values()
            if others := [
                each.name for each in tasks if each.corpus == task.corpus and resembles(each, table)
            ]:
                hints.append(f"it looks like a file for {' or '.join(others)}")
        raise Refused(refusal.message, [*hints, *refusal.problems]) from None


def _warnings(
    workspace: WorkspaceView, reference: Reference, runs: Sequence[Run], counted: Sequence[Run]
) -> tuple[str, ...]:
    warnings = repeat_warnings(runs, len(counted))
    if reference.labels is not None and workspace.may_see_all_labels:
        for run in counted:
            if fault := _labels_beside_predictions(reference, run):
                warnings.append(fault)
            elif np.array_equal(run.values, reference.labels):
                warnings.append(f"{run.source} holds the labels themselves, not predictions")
    for run in counted:
        warnings += run.warnings
    return tuple(warnings)
