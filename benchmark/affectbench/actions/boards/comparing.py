"""Comparing two stored entries, or two sets of prediction files."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace
from affectbench.actions.entries.checking import manifest_for
from affectbench.actions.entries.prediction_files import Predictions
from affectbench.actions.entries.submission import read_submission
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.corpora.manifest import Manifest
from affectbench.scoring.sample import Sample
from affectbench.scoring.scores import measure, metric_named
from affectbench.scoring.signatures import signature
from affectbench.scoring.significance import Evidence
from affectbench.scoring.task import Task
from affectbench.scoring.verdicts import DEFAULT_METHOD, Comparison, Side, judge, run_marks
from affectbench.tables import TableSource


def compare(
    task: str,
    a: Predictions,
    b: Predictions,
    *,
    labels: TableSource | None = None,
    speakers: TableSource | None = None,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
    metric: str | None = None,
    method: str = DEFAULT_METHOD,
    condition: str = CLEAN,
    part: str | None = None,
    workspace: WorkspaceLike = None,
) -> Comparison:
    """Is A better than B? Both are names of entries, or both are predictions, which are not stored.

    Predictions are a file, a folder of seeds, a DataFrame or a list of those. With `labels` nothing needs
    importing. `columns` names the columns to read in both, by role, as in `{"label": "my_model"}`.
    """
    workspace = open_workspace(workspace)
    if labels is None and speakers is None and not columns and isinstance(a, str) and isinstance(b, str):
        try:
            return _compare_entries(workspace, task, a, b, split, metric, method, condition, part)
        except Refused as refusal:
            paths = [side for side in (a, b) if workspace.may_see_machine and _is_path(side)]
            if len(paths) == 1:
                refusal.add_note(
                    f"A and B are two entries or else two files, and there is no file {b if a in paths else a}."
                )
            if len(paths) < 2:
                raise
    if not workspace.may_see_machine:
        raise Refused("visitors can compare only the entries on a board")
    if part is not None:
        raise Refused("--part is for the stored entries of a challenge, and not for files")
    if condition != CLEAN:
        raise Refused("--condition is for stored entries. Files are compared as they are.")
    found = workspace.catalogue.task(task)
    manifest = manifest_for(workspace, found, labels, speakers)
    return _compare_files(
        workspace, found, manifest, a, b, columns, split, metric_named(found, metric), method
    )


def _is_path(text: str) -> bool:
    return os.path.exists(text)  # noqa: PTH110  Unlike Path.exists, it takes a name too long for a file.


def _compare_files(
    workspace: WorkspaceView,
    task: Task,
    manifest: Manifest,
    a: Predictions,
    b: Predictions,
    columns: Mapping[str, str] | None,
    split: str | None,
    metric: str,
    method: str,
) -> Comparison:
    sides = []
    for letter, predictions in (("A", a), ("B", b)):
        given = read_submission(workspace, task, manifest, predictions, split, columns)
        reference, split = given.reference, given.reference.split
        measured = measure(reference, (run.values for run in given.runs.values()), [metric])[metric]
        name = str(predictions) if isinstance(predictions, str | Path) else letter
        by_seed = dict(zip(given.runs, measured.runs.tolist(), strict=True))
        sample = Sample.of([reference])
        sides.append(Side(name, Evidence.of([measured], sample.places), by_seed, run_marks([len(by_seed)])))
    signed = signature(reference, metric)
    return judge(task.name, reference.split, metric, [metric], signed, sample, sides[0], sides[1], method)


def _compare_entries(
    workspace: WorkspaceView,
    task: str,
    a: str,
    b: str,
    split: str | None,
    metric: str | None,
    method: str,
    condition: str,
    part: str | None,
) -> Comparison:
    # Imported late, because comparing files should not wait for SQLAlchemy.
    from affectbench.access.visibility import WHOLE
    from affectbench.actions.boards.board_scope import board_scope_of
    from affectbench.actions.entries.marks import run_marks_of

    board_scope, sides = board_scope_of(workspace, task, split, metric, condition, part), []
    scope = board_scope.scopes[0]
    if method == "seeds":
        scope.require_seeds()
    for entry in map(board_scope.entry, (a, b)):
        by_seed = dict(zip(entry.seeds, scope.shown(entry.run_scores), strict=True))
        sides.append(Side(entry.standings[0].label, entry.tested, by_seed, run_marks_of(entry.standings)))
    found = judge(
        board_scope.subject.name,
        board_scope.split,
        board_scope.metric,
        board_scope.metrics,
        board_scope.signature,
        board_scope.sample,
        sides[0],
        sides[1],
        method,
        None if scope.part == WHOLE else scope.part,
    )
    return scope.shown(replace(found, condition=board_scope.condition))
