"""Making room under a name. What was there is kept as a withdrawn entry, which can take the name back."""

import itertools
import shlex
from collections.abc import Collection

from sqlalchemy.orm import Session

from affectbench.base.condition_keys import CLEAN
from affectbench.base.names import MAX_NAME, entry_label
from affectbench.store.entries import add_entry, find_entry, move_runs, move_try, rename_entry
from affectbench.store.models import EntryRow
from affectbench.store.origin import Origin
from affectbench.store.runs import run_digests


def displace_entry(session: Session, row: EntryRow) -> None:
    """Withdraw a whole entry, and free its name."""
    row.withdrawn = True
    rename_entry(session, row, _spare_name(session, row))


def displace_conditions(session: Session, row: EntryRow, conditions: Collection[str]) -> EntryRow:
    """Take some conditions out of an entry, and return the withdrawn entry that now holds them."""
    kept = add_entry(session, row.task, row.split, _spare_name(session, row), row.owner, row.origin)
    kept.created, kept.withdrawn = row.created, True
    for condition in conditions:
        move_runs(session, row, kept, condition)
    return kept


def take_name(session: Session, row: EntryRow, name: str) -> EntryRow | None:
    """Give an entry another name, and return what that displaced.

    An entry without clean runs joins the one that has the name, and displaces only the same conditions.
    """
    holder = find_entry(session, row.task, row.split, name, row.owner)
    if holder is None or holder is row:
        rename_entry(session, row, name)
        return None
    conditions = run_digests(session, row.id).keys()
    if CLEAN in conditions:
        displace_entry(session, holder)
        rename_entry(session, row, name)
        move_try(session, holder, row)
        return holder
    shared = conditions & run_digests(session, holder.id).keys()
    kept = displace_conditions(session, holder, shared) if shared else None
    for condition in conditions:
        move_runs(session, row, holder, condition)
    note_source(holder, conditions, Origin(**row.origin))
    holder.withdrawn = False
    session.delete(row)
    return kept


def note_source(row: EntryRow, conditions: Collection[str], source: Origin) -> None:
    """In an entry that `run` made, record whether these conditions are that run's own."""
    origin = Origin(**row.origin)
    if not origin.identity:
        return
    submitted = set(origin.submitted_conditions) - set(conditions)
    for condition in conditions:
        if source.identity != origin.identity or condition in source.submitted_conditions:
            submitted.add(condition)
    row.origin = origin.model_copy(update={"submitted_conditions": tuple(sorted(submitted))}).as_json()


def where_kept(kept: EntryRow, name: str) -> str:
    """Tells the user what became of the predictions that had this name."""
    label = entry_label(kept.owner, kept.name)
    undo = ["affectbench", "entries", "restore", kept.task, label, "--split", kept.split, "--as", name]
    return f'What it replaced is kept as the withdrawn entry "{label}". To undo this: {shlex.join(undo)}'


def _spare_name(session: Session, row: EntryRow) -> str:
    suffixes = (f" (replaced {number})" for number in itertools.count(1))
    names = (row.name[: MAX_NAME - len(suffix)] + suffix for suffix in suffixes)
    return next(name for name in names if not find_entry(session, row.task, row.split, name, row.owner))
