"""Writing entries as folders of plain files, `entry.toml` and one CSV for each run, with their tasks."""

import hashlib
import re
import shutil
from collections.abc import Collection
from pathlib import Path

import tomli_w

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.actions.entries.entry_file import ENTRY_FILE, TASK_FILE_ENDING, EntryFile, RunFile
from affectbench.actions.entries.lookup import stored_entry
from affectbench.base.atomic_files import filling, replacing
from affectbench.base.condition_keys import CLEAN
from affectbench.base.declarations import read_declaration
from affectbench.base.errors import Refused
from affectbench.base.progress import log
from affectbench.base.wording import some
from affectbench.corpora.manifest import split_name
from affectbench.scoring.task import Suite
from affectbench.store.entries import StoredEntry, entries_of, listed_entries
from affectbench.store.merged_classes import for_todays_classes
from affectbench.store.runs import read_runs, run_digests
from affectbench.store.training_data import with_training_data
from affectbench.tables.writing import csv_bytes


def export_entries(
    task: str | None = None,
    *names: str,
    to: Path | str = "submissions",
    split: str | None = None,
    workspace: WorkspaceLike = None,
) -> list[Path]:
    """Write entries under `to` for `sync_entries` to read in another workspace, and return their folders.

    These are the named entries of a task or a suite. Without names, they are all of its entries that are not
    withdrawn, and without a task, those of every task. The files of your own tasks and suites go with them,
    and so does the source of your extractors and heads. No labels and no audio are written.
    """
    workspace = open_local(workspace, "export entries")
    catalogue, root = workspace.catalogue, Path(to).expanduser()
    subject = None if task is None else catalogue.find(task)
    tasks = list(catalogue.tasks) if subject is None else [each.name for each in catalogue.members(subject)]
    if names:
        entries = [stored_entry(workspace, each, name, split) for each in tasks for name in names]
    else:
        entries = _entries_in_use(workspace, tasks, split)
    if subject is None:
        _warn_of_lost_tasks(workspace)
    if not entries:
        raise Refused(f"{task or workspace.path} has no entries to export")
    folders = [_write_folder(workspace, entry, root) for entry in entries]
    used = {entry.task for entry in entries}
    suites = catalogue.everything.values() if subject is None else [subject]
    used |= {each.name for each in suites if isinstance(each, Suite) and used.intersection(each.tasks)}
    _write_tasks(workspace, used, root)
    return folders


def _entries_in_use(workspace: WorkspaceView, tasks: Collection[str], split: str | None) -> list[StoredEntry]:
    if not workspace.has_database:
        return []
    with workspace.database.read() as transaction:
        entries = [entry for entry in entries_of(transaction, tasks) if not entry.withdrawn]
    return [entry for entry in entries if split is None or entry.split == split_name(split)]


def _warn_of_lost_tasks(workspace: WorkspaceView) -> None:
    if not workspace.has_database:
        return
    with workspace.database.read() as transaction:
        stored = {entry.task for entry in listed_entries(transaction, None) if not entry.withdrawn}
    if lost := sorted(stored - workspace.catalogue.tasks.keys()):
        log.warning("not exported, because their task has no valid file: the entries of %s", some(lost))


def _write_tasks(workspace: WorkspaceView, names: Collection[str], root: Path) -> None:
    """The user's own among these, and among the tasks that they average or train on."""
    catalogue, needed = workspace.catalogue, set(names)
    for name in names:
        for task in catalogue.members(catalogue.find(name)):
            needed |= {task.name, *task.train_on}
    for name in sorted(needed):
        if own := catalogue.own_file(name):
            with replacing(root / f"{name}{TASK_FILE_ENDING}") as file:
                file.write(own.read_bytes())


def export_entry(
    task: str,
    name: str,
    *,
    to: Path | str = "submissions",
    split: str | None = None,
    workspace: WorkspaceLike = None,
) -> Path:
    """Write an entry's folder under `to`, in place of an earlier export of it, and return the folder."""
    workspace = open_local(workspace, "export an entry")
    return _write_folder(workspace, stored_entry(workspace, task, name, split), Path(to).expanduser())


def _write_folder(workspace: WorkspaceView, entry: StoredEntry, root: Path) -> Path:
    its_task, folder = workspace.catalogue.task(entry.task), _folder_for(entry, root)
    with workspace.database.read() as transaction:
        conditions = list(run_digests(transaction, entry.id))
        origin = with_training_data(transaction, entry, its_task)
    origin = origin.model_copy(update={"training_state": ""})  # It holds only in this workspace.
    runs = []
    with filling(folder.parent) as draft_folder:
        for condition in conditions:
            for seed, table in read_runs(
                workspace.database, its_task, entry.id, condition, probabilities=True
            ):
                # A folder stands for the seeds in it, so each other condition has a folder of its own.
                file = f"{'' if condition == CLEAN else _slug(condition) + '/'}seed-{seed}.csv"
                Path(draft_folder, file).parent.mkdir(exist_ok=True)
                Path(draft_folder, file).write_bytes(csv_bytes(for_todays_classes(its_task, table)))
                runs.append(RunFile(seed=seed, condition=condition, file=file))
        key = {"task": entry.task, "split": entry.split, "name": entry.name, "owner": entry.owner}
        declared = EntryFile(**key, origin=origin, runs=tuple(runs))
        text = tomli_w.dumps(declared.model_dump(mode="json", exclude_defaults=True))
        Path(draft_folder, ENTRY_FILE).write_text(text, encoding="utf-8")
        earlier = read_declaration(EntryFile, folder / ENTRY_FILE).runs if folder.exists() else ()
        shutil.copytree(draft_folder, folder, dirs_exist_ok=True)
    folder.chmod(folder.parent.stat().st_mode)  # The copy took the temporary folder's private mode.
    for file in {run.file for run in earlier} - {run.file for run in runs}:
        (folder / file).unlink(missing_ok=True)
    return folder


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def _folder_for(entry: StoredEntry, root: Path) -> Path:
    """A name is never a path. Names with one slug get a folder each."""
    key = (entry.task, entry.split, entry.owner, entry.name)
    plain = root / entry.task / (_slug(f"{entry.owner} {entry.name}") or "entry")
    if (plain / ENTRY_FILE).is_file():
        there = read_declaration(EntryFile, plain / ENTRY_FILE)
        if (there.task, there.split, there.owner, there.name) == key:
            return plain
    hashed = plain.with_name(f"{plain.name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:8]}")
    return hashed if plain.exists() or hashed.exists() else plain
