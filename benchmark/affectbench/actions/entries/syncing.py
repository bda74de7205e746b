"""Storing the entry folders and the task files that `exporting.py` writes."""

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Literal

from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.actions.entries.entry_file import ENTRY_FILE, TASK_FILE_ENDING, EntryFile
from affectbench.actions.entries.prediction_files import read_source
from affectbench.actions.entries.seeds import require_few_enough
from affectbench.actions.entries.stored_conditions import condition_key
from affectbench.actions.entries.storing import Draft, Outcome, draft, write_entry
from affectbench.actions.entries.submission import require_predictions
from affectbench.base.atomic_files import replacing
from affectbench.base.condition_keys import CLEAN
from affectbench.base.declarations import read_declaration
from affectbench.base.display import Results
from affectbench.base.errors import Refused
from affectbench.base.names import valid_name
from affectbench.base.progress import log
from affectbench.scoring.catalogue import read_task_file
from affectbench.scoring.predictions import Run, check_run
from affectbench.scoring.reference import Reference, reference_of
from affectbench.scoring.task import Suite, Task
from affectbench.store.database import Transaction
from affectbench.store.entries import find_entry, set_origin
from affectbench.store.origin import Origin
from affectbench.store.runs import pack, run_digests
from affectbench.store.training_data import OUTDATED, TrainingData
from affectbench.tables import Table


@dataclass(frozen=True)
class Synced:
    """What became of one entry folder, or of one task file."""

    folder: Path
    outcome: Outcome | Literal["withdrawn", "skipped", "refused"]
    reason: str = ""


def bundled_entries() -> Path:
    """The entry folders that come with the package."""
    return Path(str(files("affectbench.submissions")))


def sync_entries(
    folder: Path | str | None = None, *, replace: bool = False, workspace: WorkspaceLike = None
) -> list[Synced]:
    """Store each entry folder under `folder`: by default `./submissions`, or else the bundled ones.

    Syncing again changes nothing, and a withdrawn entry stays withdrawn. A folder's other predictions or
    details take the place of stored ones only with `replace`. So do the tasks that `export_entries` wrote.
    """
    workspace = open_local(workspace, "sync entries")
    default = Path("submissions") if Path("submissions").is_dir() else bundled_entries()
    root = default if folder is None else Path(folder).expanduser()
    if not (found := sorted(root.rglob(ENTRY_FILE))):
        raise Refused(f"there is no {ENTRY_FILE} in or under {root}")
    results, known, refused_tasks = [], workspace.catalogue.everything, set()
    for file in sorted(root.rglob(f"?*{TASK_FILE_ENDING}")):
        name = file.name.removesuffix(TASK_FILE_ENDING)
        try:
            results.append(_sync_task(workspace, file, name, known.get(name), replace))
        except Refused as refusal:
            results.append(Synced(file, "refused", str(refusal)))
            refused_tasks.add(name)
    for file in found:
        try:
            results.append(_sync(workspace, file, replace, refused_tasks))
        except Refused as refusal:
            results.append(Synced(file.parent, "refused", str(refusal)))
    return Results(results)


def _sync_task(
    workspace: WorkspaceView, file: Path, name: str, known: Task | Suite | None, replace: bool
) -> Synced:
    """`known` is what the name meant before the sync. A file that gives way is kept beside the new one."""
    declared, own = read_task_file(name, file), workspace.catalogue.own_file(name)
    if declared.name != name:
        raise Refused(f'{file} must be named "{declared.name}{TASK_FILE_ENDING}"')
    if declared == known or (own and own.read_bytes() == file.read_bytes()):
        return Synced(file, "unchanged")
    if (known or own) and not replace:
        raise Refused(f"this workspace has another task named {name}. Pass --replace to take {file}.")
    reason = ""
    if own:
        unused = (own.with_name(f"{own.name}.replaced-{number}") for number in count(1))
        kept = own.rename(next(path for path in unused if not path.exists()))
        reason = f"The earlier file is kept as {kept}."
    with replacing(workspace.catalogue.folder / f"{name}.toml") as copy:
        copy.write(file.read_bytes())
    workspace.forget_catalogue()
    return Synced(file, "replaced" if known or own else "stored", reason)


def _sync(workspace: WorkspaceView, file: Path, replace: bool, refused_tasks: Collection[str]) -> Synced:
    declared, folder = read_declaration(EntryFile, file), file.parent
    if declared.task in refused_tasks:
        return Synced(folder, "skipped", f"it was made for the task {declared.task} that was refused")
    task = workspace.catalogue.task(declared.task)
    if task.corpus not in workspace.corpora():
        return Synced(folder, "skipped", f"the corpus {task.corpus} is not imported")
    require_few_enough(max(Counter(run.condition for run in declared.runs).values()))
    manifest = workspace.manifest(task.corpus)
    reference = reference_of(task, manifest, declared.split)
    owner = valid_name(declared.owner) if declared.owner else ""
    stored = _stored_digests(workspace, reference, valid_name(declared.name), owner)
    runs: dict[str, dict[int, Run]] = {}
    for run in declared.runs:
        key = condition_key(workspace, [task.name], reference.split, run.condition)
        seeds = runs.setdefault(key, {})
        if run.seed in seeds or str(folder / run.file) in (other.source for other in seeds.values()):
            raise Refused(f"{file} lists seed {run.seed} or {run.file} twice")
        seeds[run.seed] = _checked(reference, read_source(task, folder / run.file), stored.get(key, {}))
    every_run = [run for seeds in runs.values() for run in seeds.values()]
    require_predictions(reference, every_run)
    entry = draft(reference, declared.name, runs, declared.origin, owner)
    with workspace.database.write() as transaction:
        if (namesake := entry.namesake(transaction)) and namesake.withdrawn:
            return Synced(folder, "withdrawn")
        outcome, reasons = _write(transaction, entry, replace)
        namesake = entry.namesake(transaction)
    if namesake and TrainingData(workspace, task, manifest).outdates(namesake.origin.details()):
        reasons.append(f"It is set aside, because {OUTDATED}.")
    if outcome in ("stored", "replaced"):
        for warning in (warning for each in every_run for warning in each.warnings):
            log.warning("%s", warning)
    return Synced(folder, outcome, " ".join(reasons))


def _stored_digests(
    workspace: WorkspaceView, reference: Reference, name: str, owner: str
) -> dict[str, dict[int, str]]:
    with workspace.database.read() as transaction:
        entry = find_entry(transaction, reference.task.name, reference.split, name, owner)
        return run_digests(transaction, entry.id) if entry else {}


def _checked(reference: Reference, table: Table, stored: Mapping[int, str]) -> Run:
    """A run whose digest is among the `stored` ones was accepted once, so it is not held to the task's range."""
    try:
        return check_run(reference, table)
    except Refused:
        with suppress(Refused):
            run = check_run(reference, table, spare_clips=True)
            if pack(reference, run).digest in stored.values():
                return run
        raise


def _write(transaction: Transaction, entry: Draft, replace: bool) -> tuple[Outcome, list[str]]:
    """A folder may be older than the stored entry, so its details are taken only when that is asked for."""
    differing = []
    if namesake := entry.namesake(transaction):
        stored, ours = namesake.origin, entry.origin
        if stored.identity == ours.identity and not stored.training_data:  # Version 0.1.0 recorded none.
            stored = stored.model_copy(update={"training_data": ours.training_data})
            set_origin(transaction, namesake.id, stored)
        differing = _differing_details(entry, stored)
    written = write_entry(transaction, entry, differing if replace else (), replace)
    reasons = list(written.changes)
    if differing and not replace:
        reasons.append(f"The folder differs in {', '.join(differing)}. To take its version, pass --replace.")
    return written.outcome, reasons


def _differing_details(entry: Draft, stored: Origin) -> list[str]:
    """The fields of the origin that a folder states otherwise."""
    stated = entry.origin.model_fields_set - {"submitted_conditions"}  # That follows from the runs.
    if CLEAN not in entry.runs:
        stated &= {"description", "trained_on"}
    elif entry.origin.identity == stored.identity:
        stated |= {"description", "trained_on"}  # An export leaves them out once they are cleared.
    return sorted(key for key in stated if getattr(entry.origin, key) != getattr(stored, key))
