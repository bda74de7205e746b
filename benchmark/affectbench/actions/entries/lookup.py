"""Finding the entry that a user names."""

from affectbench.access.scope import Scope, scope_of
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace, require_local
from affectbench.actions.entries.stored_conditions import condition_key
from affectbench.base.errors import Refused, unknown
from affectbench.corpora.manifest import split_name
from affectbench.store.entries import StoredEntry as StoredEntry
from affectbench.store.entries import entries_of, with_name


def entry_scope(where: WorkspaceLike, task: str, split: str | None, condition: str) -> tuple[Scope, str]:
    """Where to look for an entry, and the key of its condition."""
    workspace = open_workspace(where)
    scope = scope_of(workspace, workspace.catalogue.task(task), split)
    reference = scope.reference
    return scope, condition_key(workspace, [reference.task.name], reference.split, condition, read=True)


def stored_entries(workspace: WorkspaceView, task: str, split: str | None) -> list[StoredEntry]:
    """For the local user: a task's entries on one split or on any, withdrawn ones too."""
    require_local(workspace, "list every entry")
    with workspace.database.read() as transaction:
        entries = entries_of(transaction, [workspace.catalogue.task(task).name])
    return [entry for entry in entries if split is None or entry.split == split_name(split)]


def stored_entry(
    workspace: WorkspaceView, task: str, name: str, split: str | None, withdrawn: bool = False
) -> StoredEntry:
    """For the local user: one entry by its name or as `team/name`, whether or not it can still be scored."""
    task = workspace.catalogue.task(task).name
    entries = [entry for entry in stored_entries(workspace, task, split) if entry.withdrawn == withdrawn]
    found = with_name(entries, name)
    if not found:
        kind = f"withdrawn {task} entry" if withdrawn else f"{task} entry"
        raise unknown(kind, name, [entry.label for entry in entries])
    if len(found) > 1:
        places = [f"{entry.label} (--split {entry.split})" for entry in found]
        raise Refused(f'several entries are named "{name}": {", ".join(places)}')
    return found[0]
