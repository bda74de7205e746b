"""Writing an entry as a folder of plain files: `entry.toml` and one CSV for each run."""

import hashlib
import re
import shutil
from pathlib import Path

import tomli_w

from affectbench.access.viewers import WorkspaceLike, open_local
from affectbench.actions.entries.entry_file import ENTRY_FILE, EntryFile, RunFile
from affectbench.actions.entries.lookup import stored_entry
from affectbench.base.atomic_files import filling
from affectbench.base.condition_keys import CLEAN
from affectbench.base.declarations import read_declaration
from affectbench.store.entries import StoredEntry
from affectbench.store.merged_classes import for_todays_classes
from affectbench.store.runs import read_runs, run_digests
from affectbench.store.training_data import with_training_data
from affectbench.tables.writing import csv_bytes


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
    entry = stored_entry(workspace, task, name, split)
    its_task = workspace.catalogue.task(task)
    folder = _folder_for(entry, Path(to).expanduser())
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
