"""Making room under a name. What was there is kept as a withdrawn entry, which can take the name back."""

import itertools
from collections.abc import Collection
from dataclasses import replace

from affectbench.base.condition_keys import CLEAN
from affectbench.base.names import MAX_NAME
from affectbench.base.shell import command_line
from affectbench.store.database import Transaction
from affectbench.store.entries import (
    StoredEntry,
    add_entry,
    delete_empty_entry,
    find_entry,
    move_runs,
    move_try,
    rename_entry,
    set_origin,
    set_withdrawn,
)
from affectbench.store.origin import Origin
from affectbench.store.runs import run_digests


def displace_entry(transaction: Transaction, entry: StoredEntry) -> StoredEntry:
    """Withdraw a whole entry and free its name. It is returned under its new one."""
    name = _spare_name(transaction, entry)
    rename_entry(transaction, entry.id, name)
    set_withdrawn(transaction, entry.id, True)
    return replace(entry, name=name, withdrawn=True)


def displace_conditions(
    transaction: Transaction, entry: StoredEntry, conditions: Collection[str]
) -> StoredEntry:
    """Take some conditions out of an entry, and return the withdrawn entry that now holds them."""
    name = _spare_name(transaction, entry)
    kept = add_entry(transaction, entry.task, entry.split, name, entry.owner, entry.origin, entry.created)
    set_withdrawn(transaction, kept.id, True)
    move_runs(transaction, entry.id, kept.id, conditions)
    return replace(kept, withdrawn=True)


def take_name(transaction: Transaction, entry: StoredEntry, name: str) -> StoredEntry | None:
    """Give an entry another name, and return what that displaced.

    An entry without clean runs joins the one that has the name, and displaces only the same conditions.
    """
    holder = find_entry(transaction, entry.task, entry.split, name, entry.owner)
    if holder is None or holder.id == entry.id:
        rename_entry(transaction, entry.id, name)
        return None
    conditions = set(run_digests(transaction, entry.id))
    if CLEAN in conditions:
        displaced = displace_entry(transaction, holder)
        rename_entry(transaction, entry.id, name)
        move_try(transaction, holder.id, entry.id)
        return displaced
    shared = conditions & run_digests(transaction, holder.id).keys()
    kept = displace_conditions(transaction, holder, shared) if shared else None
    move_runs(transaction, entry.id, holder.id, conditions)
    set_origin(transaction, holder.id, with_source(holder.origin, conditions, entry.origin))
    set_withdrawn(transaction, holder.id, False)
    delete_empty_entry(transaction, entry.id)
    return kept


def with_source(origin: Origin, conditions: Collection[str], source: Origin) -> Origin:
    """The origin of an entry that `run` made also says whether these conditions are that run's own."""
    if not origin.identity:
        return origin
    submitted = set(origin.submitted_conditions) - set(conditions)
    for condition in conditions:
        if source.identity != origin.identity or condition in source.submitted_conditions:
            submitted.add(condition)
    return origin.model_copy(update={"submitted_conditions": tuple(sorted(submitted))})


def where_kept(kept: StoredEntry, name: str) -> str:
    """Tells the user what became of the predictions that had this name."""
    undo = ["affectbench", "entries", "restore", kept.task, kept.label, "--split", kept.split, "--as", name]
    return (
        f'What it replaced is kept as the withdrawn entry "{kept.label}". To undo this: {command_line(undo)}'
    )


def _spare_name(transaction: Transaction, entry: StoredEntry) -> str:
    suffixes = (f" (replaced {number})" for number in itertools.count(1))
    names = (entry.name[: MAX_NAME - len(suffix)] + suffix for suffix in suffixes)
    return next(
        name for name in names if not find_entry(transaction, entry.task, entry.split, name, entry.owner)
    )
