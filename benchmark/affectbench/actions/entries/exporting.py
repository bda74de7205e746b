"""Entries as folders of plain files: `entry.toml` and one CSV for each run."""

import hashlib
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

import tomli_w
from pydantic import Field
from sqlalchemy.orm import Session

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.actions.entries.browsing import stored_entry
from affectbench.actions.entries.checking import require_few_enough
from affectbench.actions.entries.stored_conditions import condition_key
from affectbench.actions.entries.storing import Draft, Outcome, draft, write_entry
from affectbench.base.atomic_files import filling
from affectbench.base.condition_keys import CLEAN
from affectbench.base.declarations import Declaration, read_declaration
from affectbench.base.errors import Refused
from affectbench.base.names import valid_name
from affectbench.scoring.predictions import Run, check_run, header_names
from affectbench.scoring.reference import reference_of
from affectbench.store.models import EntryRow
from affectbench.store.origin import Origin
from affectbench.store.runs import read_runs, run_digests
from affectbench.store.training_data import OUTDATED, is_outdated, with_training_data
from affectbench.tables import read_table
from affectbench.tables.writing import csv_bytes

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
    outcome: Outcome | Literal["withdrawn", "skipped", "refused"]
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
    with workspace.database.read() as session:
        conditions = list(run_digests(session, row.id))
        origin = Origin(**with_training_data(session, row, workspace.catalogue.tasks))
    origin = origin.model_copy(update={"training_state": ""})  # It holds only in this workspace.
    runs = []
    with filling(folder.parent) as draft_folder:
        for condition in conditions:
            for seed, table in read_runs(
                workspace.database, workspace.catalogue.task(task), row.id, condition
            ):
                # A folder stands for the seeds in it, so each other condition has a folder of its own.
                file = f"{'' if condition == CLEAN else _slug(condition) + '/'}seed-{seed}.csv"
                Path(draft_folder, file).parent.mkdir(exist_ok=True)
                Path(draft_folder, file).write_bytes(csv_bytes(table))
                runs.append(_RunFile(seed=seed, condition=condition, file=file))
        key = {"task": row.task, "split": row.split, "name": row.name, "owner": row.owner}
        declared = _EntryFile(**key, origin=origin, runs=tuple(runs))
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

    Syncing again changes nothing, and a withdrawn entry stays withdrawn. A folder's other predictions or
    details take the place of stored ones only with `replace`.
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


def _sync(workspace: WorkspaceView, file: Path, replace: bool) -> Synced:
    declared, folder = read_declaration(_EntryFile, file), file.parent
    task = workspace.catalogue.task(declared.task)
    if task.corpus not in workspace.corpora():
        return Synced(folder, "skipped", f"the corpus {task.corpus} is not imported")
    require_few_enough(max(Counter(run.condition for run in declared.runs).values()))
    manifest = workspace.manifest(task.corpus)
    reference = reference_of(task, manifest, declared.split)
    runs: dict[str, dict[int, Run]] = {}
    for run in declared.runs:
        seeds = runs.setdefault(condition_key(workspace, [task.name], reference.split, run.condition), {})
        if run.seed in seeds or str(folder / run.file) in (other.source for other in seeds.values()):
            raise Refused(f"{file} lists seed {run.seed} or {run.file} twice")
        seeds[run.seed] = check_run(reference, read_table(folder / run.file, header_names(task)))
    owner = declared.owner and valid_name(declared.owner)
    entry = draft(reference, declared.name, runs, declared.origin, owner)
    with workspace.database.write() as session:
        if (row := entry.namesake(session)) and row.withdrawn:
            return Synced(folder, "withdrawn")
        outcome, reasons = _write(session, entry, replace)
        if (row := entry.namesake(session)) and is_outdated(row.origin, task, manifest):
            reasons.append(f"It is set aside, because {OUTDATED}.")
    return Synced(folder, outcome, " ".join(reasons))


def _write(session: Session, entry: Draft, replace: bool) -> tuple[Outcome, list[str]]:
    """A folder may be older than the stored entry, so its details are taken only when that is asked for."""
    differing = []
    if row := entry.namesake(session):
        stored, ours = Origin(**row.origin), entry.origin
        if stored.identity == ours.identity and not stored.training_data:  # Version 0.1.0 recorded none.
            row.origin = stored.model_copy(update={"training_data": ours.training_data}).as_json()
        differing = _differing_details(entry, Origin(**row.origin))
    written = write_entry(session, entry, differing if replace else (), replace)
    reasons = list(written.changes)
    if differing and not replace:
        reasons.append(f"The stored {', '.join(differing)} stayed. Pass --replace to take the folder's.")
    return written.outcome, reasons


def _differing_details(entry: Draft, stored: Origin) -> list[str]:
    """The fields of the origin that a folder states otherwise."""
    stated = entry.origin.model_fields_set - {"submitted_conditions"}  # That follows from the runs.
    if CLEAN not in entry.runs:
        stated &= {"description", "trained_on"}
    elif entry.origin.identity == stored.identity:
        stated |= {"description", "trained_on"}  # An export leaves them out once they are cleared.
    return sorted(key for key in stated if getattr(entry.origin, key) != getattr(stored, key))
