"""Checking and scoring prediction files without storing them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace, require_local
from affectbench.actions.entries.prediction_files import Predictions
from affectbench.actions.entries.submission import read_submission
from affectbench.base.display import displayed
from affectbench.base.errors import Refused
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.readers import read_labels
from affectbench.scoring.scores import Score, measure, metric_named, summarise
from affectbench.scoring.task import Task
from affectbench.tables import TableSource, name_key


@displayed("task", "split", "clips")
@dataclass(frozen=True)
class Checked:
    """What `check` found. An invalid file raises `Refused` instead."""

    task: str
    split: str
    clips: int
    files: tuple[str, ...]
    warnings: tuple[str, ...]
    valid: bool = True


def check(
    task: str,
    predictions: Predictions,
    *,
    labels: TableSource | None = None,
    split: str | None = None,
    columns: Mapping[str, str] | None = None,
    workspace: WorkspaceLike = None,
) -> Checked:
    """Check that predictions are valid, and raise `Refused` with each fault if they are not.

    It reveals no score. It needs the ids of the split's clips, and no labels.
    """
    workspace = open_workspace(workspace)
    found = workspace.catalogue.task(task)
    if labels is None and not workspace.may_see_all_labels:
        # Imported late, because checking against a label file should not wait for SQLAlchemy.
        from affectbench.access.visibility import checkable

        found, manifest = checkable(workspace, found, split)
    elif found.other_labels == "leave-out":  # The labels say which clips the task has.
        manifest = manifest_for(workspace, found, labels)
    else:
        if labels is None:
            manifest = manifest_for(workspace, found, None)
        else:
            manifest = read_labels(found.corpus, labels, (), own=workspace.catalogue.has_own_corpus(found))
        targets = set(map(name_key, found.targets))
        facts = [column for column in manifest.clips.columns if name_key(column) not in targets]
        manifest = replace(manifest, clips=manifest.clips[facts].reindex(columns=[*facts, *found.targets]))
    given = read_submission(workspace, found, manifest, predictions, split, columns)
    files = tuple(run.source for run in given.runs.values())
    return Checked(found.name, given.reference.split, len(given.reference), files, given.warnings)


def score(
    task: str,
    predictions: Predictions,
    *,
    labels: TableSource | None = None,
    speakers: TableSource | None = None,
    split: str | None = None,
    metric: str | None = None,
    columns: Mapping[str, str] | None = None,
    workspace: WorkspaceLike = None,
) -> Score:
    """Return the official score of predictions, and store nothing.

    `labels` is the corpus's own label file, with which the corpus need not be imported. With `metric`, the
    result's `score`, `runs` and `signature` are of that metric, and the task's own metrics stay in `metrics`.
    """
    workspace = open_workspace(workspace)
    found = workspace.catalogue.task(task)
    metrics = dict.fromkeys((metric_named(found, metric), *found.metrics))
    found = found.model_copy(update={"metrics": tuple(metrics)})
    if labels is None:
        require_local(workspace, "have files scored without submitting them")
    given = read_submission(
        workspace, found, manifest_for(workspace, found, labels, speakers), predictions, split, columns
    )
    measured = measure(given.reference, (run.values for run in given.runs.values()), by_speaker=False)
    return summarise(given.reference, measured, warnings=given.warnings)


def manifest_for(
    workspace: WorkspaceView, task: Task, labels: TableSource | None, speakers: TableSource | None = None
) -> Manifest:
    """The corpus as a label file has it, or else as it was imported."""
    if labels is not None:
        own = workspace.catalogue.has_own_corpus(task)
        return read_labels(task.corpus, labels, task.targets, speakers, own=own)
    if speakers is not None:
        raise Refused('--speakers goes with --labels. For an imported corpus, give it to "data import".')
    try:
        return workspace.manifest(task.corpus)
    except Refused as refusal:
        if workspace.may_see_machine and task.corpus not in workspace.corpora():
            refusal.add_note("With --labels FILE, check, score and compare need no import.")
        raise
