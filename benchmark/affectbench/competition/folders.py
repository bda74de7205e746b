"""Entries as folders of plain files: `entry.toml` and one CSV for each run."""

import hashlib
import re
import shutil
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

import tomli_w
from pydantic import Field

from affectbench.competition.conditions import condition_key
from affectbench.competition.csv_files import csv_bytes
from affectbench.competition.entries import stored_entry
from affectbench.competition.origin import Origin
from affectbench.competition.submitting import draft, find_entry, valid_name, write_entry
from affectbench.condition_keys import CLEAN
from affectbench.declarations import Declaration, read_declaration
from affectbench.errors import Refused
from affectbench.scoring.predictions import Run, check_run, header_names
from affectbench.scoring.reference import reference_of
from affectbench.store.models import EntryRow
from affectbench.store.runs import load_runs, run_digests
from affectbench.store.workspace import Workspace, WorkspaceLike, open_local
from affectbench.tables import read_table
from affectbench.whole_files import filling

ENTRY_FILE = "entry.toml"


class _RunFile(Declaration):
    seed: int = Field(ge=0, lt=2**31)
    condition: str = CLEAN
    file: str = Field(pattern=r"^([\w-]+/)?[^/\\]+$")


class _EntryFile(Declaration):
    task: str
    split: str | None = None
    name: str
    owner: str = ""
    origin: Origin = Field(default_factory=Origin)
    runs: tuple[_RunFile, ...] = Field(min_length=1)


@dataclass(frozen=True)
class Synced:
    """What became of one entry folder."""

    folder: Path
    outcome: Literal["stored", "unchanged", "withdrawn", "skipped", "refused"]
    reason: str = ""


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
    row = stored_entry(workspace, task, name, split)
    folder = _folder_for(row, Path(to).expanduser())
    runs = []
    with (
        filling(folder.parent) as draft_folder,
        workspace.database.read() as session,
    ):
        for condition in run_digests(session, row.id):
            for seed, table in load_runs(session, workspace.catalogue.task(task), row.id, condition):
                # A folder stands for the seeds in it, so each other condition has a folder of its own.
                file = f"{'' if condition == CLEAN else _slug(condition) + '/'}seed-{seed}.csv"
                Path(draft_folder, file).parent.mkdir(exist_ok=True)
                Path(draft_folder, file).write_bytes(csv_bytes(table))
                runs.append(_RunFile(seed=seed, condition=condition, file=file))
        key = {"task": row.task, "split": row.split, "name": row.name, "owner": row.owner}
        declared = _EntryFile(**key, origin=Origin(**row.origin), runs=tuple(runs))
        text = tomli_w.dumps(declared.model_dump(mode="json", exclude_defaults=True))
        Path(draft_folder, ENTRY_FILE).write_text(text, encoding="utf-8")
        earlier = read_declaration(_EntryFile, folder / ENTRY_FILE).runs if folder.exists() else ()
        shutil.copytree(draft_folder, folder, dirs_exist_ok=True)
    folder.chmod(folder.parent.stat().st_mode)  # The copy took the temporary folder's private mode.
    for file in {run.file for run in earlier} - {run.file for run in runs}:
        (folder / file).unlink(missing_ok=True)
    return folder


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def _folder_for(row: EntryRow, root: Path) -> Path:
    """A name is never a path. Names with one slug get a folder each."""
    key = (row.task, row.split, row.owner, row.name)
    plain = root / row.task / (_slug(f"{row.owner} {row.name}") or "entry")
    if (plain / ENTRY_FILE).is_file():
        there = read_declaration(_EntryFile, plain / ENTRY_FILE)
        if (there.task, there.split, there.owner, there.name) == key:
            return plain
    hashed = plain.with_name(f"{plain.name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:8]}")
    return hashed if plain.exists() or hashed.exists() else plain


def bundled_entries() -> Path:
    """The entry folders that come with the package."""
    return Path(str(files("affectbench.submissions")))


def sync_entries(
    folder: Path | str | None = None, *, replace: bool = False, workspace: WorkspaceLike = None
) -> list[Synced]:
    """Store each entry folder under `folder`: by default `./submissions`, or else the bundled ones.

    Syncing again changes nothing, and a withdrawn entry stays withdrawn.
    """
    workspace = open_local(workspace, "sync entries")
    default = Path("submissions") if Path("submissions").is_dir() else bundled_entries()
    root = default if folder is None else Path(folder).expanduser()
    if not (found := sorted(root.rglob(ENTRY_FILE))):
        raise Refused(f"there is no {ENTRY_FILE} in or under {root}")
    results = []
    for file in found:
        try:
            results.append(_sync(workspace, file, replace))
        except Refused as refusal:
            results.append(Synced(file.parent, "refused", str(refusal)))
    return results


def _sync(workspace: Workspace, file: Path, replace: bool) -> Synced:
    declared, folder = read_declaration(_EntryFile, file), file.parent
    task = workspace.catalogue.task(declared.task)
    if task.corpus not in workspace.corpora():
        return Synced(folder, "skipped", f"the corpus {task.corpus} is not imported")
    reference = reference_of(task, workspace.manifest(task.corpus), declared.split)
    runs: dict[str, dict[int, Run]] = {}
    for run in declared.runs:
        seeds = runs.setdefault(condition_key(workspace, [task.name], reference.split, run.condition), {})
        if run.seed in seeds or str(folder / run.file) in (other.source for other in seeds.values()):
            raise Refused(f"{file} lists seed {run.seed} or {run.file} twice")
        seeds[run.seed] = check_run(reference, read_table(folder / run.file, header_names(task)))
    owner = declared.owner and valid_name(declared.owner)
    entry = draft(reference, valid_name(declared.name), runs, declared.origin, owner)
    with workspace.database.write() as session:
        if (row := find_entry(session, reference, entry.name, owner)) and row.withdrawn:
            return Synced(folder, "withdrawn")
        return Synced(folder, "stored" if write_entry(session, entry, replace) else "unchanged")
