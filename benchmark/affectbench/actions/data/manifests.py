"""Putting a manifest into the workspace without losing what the last one had."""

from contextlib import suppress

from affectbench.access.audit import record
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import count, some
from affectbench.corpora.manifest import Manifest
from affectbench.corpora.registry import is_own
from affectbench.scoring.reference import reference_of, splits_of
from affectbench.scoring.task import Task
from affectbench.store.entries import boards_in_use
from affectbench.store.manifests import load_manifest, save_manifest
from affectbench.store.parquet import Damaged
from affectbench.store.standings import delete_stale_scores, standings
from affectbench.store.training_data import TrainingData, record_training_data


def store_manifest(manifest: Manifest, *, replace: bool = False, workspace: WorkspaceLike = None) -> None:
    """Store a corpus and score its entries again. Corrections and additions to known clips need no `replace`."""
    workspace = open_workspace(workspace)
    tasks = workspace.catalogue.tasks_on(manifest)
    with workspace.database.write() as transaction:
        try:
            stored = load_manifest(transaction, manifest.corpus)
        except Damaged:
            if not replace:
                raise
            stored = None
        if stored and not replace:
            _require_no_loss(tasks, stored, manifest)
        record_training_data(transaction, workspace.catalogue.tasks)
        save_manifest(transaction, manifest)
        record(
            transaction,
            workspace,
            "corpus imported",
            f"{manifest.corpus}, {count(len(manifest.clips), 'clip')}",
        )
    workspace.forget_catalogue()  # Which built-in tasks it offers depends on the corpora.
    if stored:
        _score_again(workspace, tasks, manifest)


def _require_no_loss(tasks: dict[str, Task], stored: Manifest, fresh: Manifest) -> None:
    if is_own(stored) != is_own(fresh):
        kinds = ["your own corpus" if is_own(each) else "the built-in corpus" for each in (stored, fresh)]
        raise Refused(
            f"the workspace has {kinds[0]} named {fresh.corpus}. Import {kinds[1]} into another workspace, "
            "or pass --replace to replace the stored corpus. No entry is deleted."
        )
    if losses := _losses(stored, fresh) or _broken(tasks, stored, fresh):
        raise Refused(
            f"this import differs from the {fresh.corpus} in the workspace. "
            "Pass --replace to import it anyway; no entry is deleted.",
            losses,
        )


def _losses(stored: Manifest, fresh: Manifest) -> list[str]:
    old, new = stored.clips.set_index("id"), fresh.clips.set_index("id")
    shared = old.index.intersection(new.index)
    changes = {"remove": old.index.difference(new.index), "add": new.index.difference(old.index)}
    old, new = old.loc[shared], new.loc[shared]
    changes["change the split of"] = shared[old["split"].fillna("") != new["split"].fillna("")]
    lost = old.notna() & new.reindex(columns=old.columns).isna()
    if columns := ["audio path" if name == "audio" else name for name in old.columns[lost.any()]]:
        changes[f"lose the {some(columns)} of"] = shared[lost.any(axis=1)]
    problems = [
        f"it would {change} {count(len(ids), 'clip')}: {some(ids.tolist(), 3)}"
        for change, ids in changes.items()
        if len(ids)
    ]
    if stored.synthetic != fresh.synthetic:
        problems.append("one is synthetic and the other is not")
    return problems


def _broken(tasks: dict[str, Task], stored: Manifest, fresh: Manifest) -> list[str]:
    """Why splits that can be scored now could not be afterwards."""
    problems, boards = [], [(task, split) for task in tasks.values() for split in splits_of(task, stored)]
    for task, split in boards:
        try:
            reference_of(task, fresh, split)
        except Refused as refusal:
            with suppress(Refused):
                if reference_of(task, stored, split).labels is not None:
                    problems.append(f"{task.name} could no longer be scored: {refusal.message}")
    return problems


def _score_again(workspace: WorkspaceView, tasks: dict[str, Task], manifest: Manifest) -> None:
    with workspace.database.read() as transaction:
        found = boards_in_use(transaction, tasks)
    for name, split, condition in found:
        task = tasks[name]
        try:
            if split not in splits_of(task, manifest):
                raise Refused("the corpus no longer has that split")
            reference = reference_of(task, manifest, split)
        except Refused as refusal:
            log.warning("the entries of %s, split %s, are kept but not scored: %s", name, split, refusal)
            continue
        with workspace.database.write() as transaction:
            delete_stale_scores(transaction, reference)
        scored = standings(workspace.database, reference, condition, task.metrics[0])
        today = TrainingData(workspace, task, manifest)
        outdated = [standing for standing in scored if today.outdates(standing.origin)]
        unscored = [each for each in scored if each.problem and each not in outdated]
        if damaged := [each.label for each in unscored if each.damaged]:
            log.warning(
                "these entries of %s, split %s, are damaged, and are not ranked: %s",
                name,
                split,
                some(damaged),
            )
        if uncovered := [each.label for each in unscored if not each.damaged]:
            log.warning(
                "these entries of %s, split %s, no longer cover the clips, and are not ranked: %s",
                name,
                split,
                some(uncovered),
            )
        if outdated and condition == CLEAN:
            log.warning(
                "these entries of %s, split %s, are set aside until you run them again, because their "
                "folds, speakers or labels have changed: %s",
                name,
                split,
                some([standing.label for standing in outdated]),
            )
