"""Finding, adding and rearranging entries."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar

from sqlalchemy import delete, func, select, update

from affectbench.base.names import entry_label
from affectbench.store.database import Transaction
from affectbench.store.models import EntryRow, RunRow, ScoreRow, TryRow
from affectbench.store.origin import Origin


@dataclass(frozen=True)
class StoredEntry:
    """An entry as it was when it was read. A later write does not change this value."""

    id: int
    task: str
    split: str
    owner: str
    name: str
    origin: Origin
    created: datetime
    withdrawn: bool

    @property
    def label(self) -> str:
        return entry_label(self.owner, self.name)


@dataclass(frozen=True)
class ListedEntry:
    """An entry with the numbers of its seeds and of its conditions."""

    task: str
    split: str
    owner: str
    name: str
    created: datetime
    withdrawn: bool
    runs: int
    conditions: int


class _HasName(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def label(self) -> str: ...


Named = TypeVar("Named", bound=_HasName)


def with_name(entries: Sequence[Named], typed: str) -> list[Named]:
    """The entries that a user means by `team/name` or by a name. The local user's own come before a team's."""
    exact = [entry for entry in entries if entry.label == typed]
    return exact or [entry for entry in entries if entry.name == typed]


def find_entry(
    transaction: Transaction, task: str, split: str, name: str, owner: str = ""
) -> StoredEntry | None:
    """The entry of exactly this name, withdrawn or not."""
    row = transaction.scalar(select(EntryRow).filter_by(task=task, split=split, owner=owner, name=name))
    return _stored(row) if row else None


def entries_of(transaction: Transaction, tasks: Collection[str]) -> list[StoredEntry]:
    """Every entry of these tasks, withdrawn ones too, oldest first."""
    query = select(EntryRow).where(EntryRow.task.in_(tasks)).order_by(EntryRow.id)
    return [_stored(row) for row in transaction.scalars(query)]


def listed_entries(transaction: Transaction, tasks: Collection[str] | None) -> list[ListedEntry]:
    """The entries of these tasks, or else of every task, oldest first."""
    key = (EntryRow.task, EntryRow.split, EntryRow.owner, EntryRow.name)
    counts = (func.count(RunRow.seed.distinct()), func.count(RunRow.condition.distinct()))
    query = select(*key, EntryRow.created, EntryRow.withdrawn, *counts).join(RunRow).group_by(EntryRow.id)
    if tasks is not None:
        query = query.where(EntryRow.task.in_(tasks))
    return [ListedEntry(*row) for row in transaction.execute(query.order_by(EntryRow.id))]


def boards_in_use(transaction: Transaction, tasks: Collection[str]) -> list[tuple[str, str, str]]:
    """Each task, split and condition with the runs of an entry that is not withdrawn."""
    query = select(EntryRow.task, EntryRow.split, RunRow.condition).join(RunRow).distinct()
    query = query.where(EntryRow.task.in_(tasks), ~EntryRow.withdrawn)
    return [(task, split, condition) for task, split, condition in transaction.execute(query)]


def add_entry(
    transaction: Transaction, task: str, split: str, name: str, owner: str, origin: Origin, created: datetime
) -> StoredEntry:
    """An entry that has no runs yet."""
    row = EntryRow(task=task, split=split, owner=owner, name=name, origin=origin.details(), created=created)
    transaction.add(row)
    transaction.flush()
    return _stored(row)


def rename_entry(transaction: Transaction, entry_id: int, name: str) -> None:
    transaction.execute(update(EntryRow).filter_by(id=entry_id).values(name=name))


def set_withdrawn(transaction: Transaction, entry_id: int, withdrawn: bool, *, by_team: bool = False) -> None:
    transaction.execute(update(EntryRow).filter_by(id=entry_id).values(withdrawn=withdrawn))
    transaction.execute(update(TryRow).filter_by(entry_id=entry_id).values(withdrawn_by_team=by_team))


def origin_of(transaction: Transaction, entry_id: int) -> Origin:
    return Origin(**transaction.get_one(EntryRow, entry_id).origin)


def set_origin(transaction: Transaction, entry_id: int, origin: Origin) -> None:
    transaction.get_one(EntryRow, entry_id).origin = origin.details()


def delete_empty_entry(transaction: Transaction, entry_id: int) -> None:
    """The database refuses this while the entry has runs."""
    transaction.execute(delete(EntryRow).filter_by(id=entry_id))


def move_runs(transaction: Transaction, source_id: int, target_id: int, conditions: Collection[str]) -> None:
    """Give the runs and scores of some conditions to an entry that has none under those conditions."""
    for table in (RunRow, ScoreRow):
        these = update(table).where(table.entry_id == source_id, table.condition.in_(conditions))
        transaction.execute(
            these.values(entry_id=target_id), execution_options={"synchronize_session": False}
        )


def move_try(transaction: Transaction, source_id: int, target_id: int) -> None:
    """If the source used one of a team's tries and the target did not, the target takes its place in the phase."""
    if transaction.get(TryRow, target_id) is None:
        transaction.execute(update(TryRow).where(TryRow.entry_id == source_id).values(entry_id=target_id))


def _stored(row: EntryRow) -> StoredEntry:
    origin = Origin(**row.origin)
    return StoredEntry(row.id, row.task, row.split, row.owner, row.name, origin, row.created, row.withdrawn)
