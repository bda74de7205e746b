"""Taking an entry off its boards, bringing it back, and changing its description."""

from affectbench.access.audit import record
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.actions.entries.displacing import take_name, where_kept
from affectbench.actions.entries.lookup import stored_entry
from affectbench.base.names import valid_name
from affectbench.store.database import Transaction
from affectbench.store.entries import StoredEntry, origin_of, set_origin, set_withdrawn
from affectbench.store.origin import changed_details, stated_origin


def withdraw(task: str, name: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> None:
    """Take an entry off its boards. Its predictions are kept, and `restore` brings it back."""
    workspace = open_local(workspace, "withdraw an entry")
    found = stored_entry(workspace, task, name, split)
    with workspace.database.write() as transaction:
        set_withdrawn(transaction, found.id, True)
        _record(transaction, workspace, "withdrawn", found)


def restore(
    task: str,
    name: str,
    *,
    as_name: str | None = None,
    split: str | None = None,
    workspace: WorkspaceLike = None,
) -> str:
    """Undo a withdrawal, the local user's or a team's, and return a message that says what happened.

    With `as_name` the entry comes back under that name, and what it replaces there is kept as a withdrawn
    entry. That undoes a replacement.
    """
    workspace = open_local(workspace, "restore an entry")
    found = stored_entry(workspace, task, name, split, withdrawn=True)
    with workspace.database.write() as transaction:
        set_withdrawn(transaction, found.id, False)
        _record(transaction, workspace, "restored", found)
        if as_name is None:
            return f'Restored "{name}".'
        as_name = valid_name(as_name)
        message = f'Restored "{name}" as "{as_name}".'
        if kept := take_name(transaction, found, as_name):
            message += f" {where_kept(kept, as_name)}"
    return message


def describe_entry(
    task: str, name: str, description: str, *, split: str | None = None, workspace: WorkspaceLike = None
) -> str:
    """Set the description that an entry's page shows, or clear it with "".

    The returned message quotes the old description.
    """
    workspace = open_local(workspace, "describe an entry")
    found = stored_entry(workspace, task, name, split)
    stated = stated_origin(description.strip(), None)
    with workspace.database.write() as transaction:
        before = origin_of(transaction, found.id)
        after = before.model_copy(update={"description": stated.description})
        if after == before:
            return "The description is as it was."
        set_origin(transaction, found.id, after)
        _record(transaction, workspace, "described", found)
    return " ".join(changed_details(before, after))


def _record(transaction: Transaction, workspace: WorkspaceView, action: str, entry: StoredEntry) -> None:
    record(transaction, workspace, action, f"{entry.task}, split {entry.split}: {entry.label}")
