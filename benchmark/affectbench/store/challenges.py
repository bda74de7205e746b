"""A hosted challenge in the database: its rules, and the tries that teams have used."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, func, select, update

from affectbench.store.database import Transaction
from affectbench.store.models import ChallengeRow, EntryRow, RunRow, TryRow

_REVISION = select(ChallengeRow.secret, ChallengeRow.revision)


@dataclass(frozen=True)
class StoredChallenge:
    """It outlives its rules, so that hosting again keeps the parts and the opaque ids."""

    secret: str = field(repr=False)
    rules: dict[str, Any] | None
    held: list[dict[str, Any]] = field(repr=False)


@dataclass(frozen=True)
class Try:
    """An entry that a team made in a phase."""

    entry_id: int
    name: str
    received: datetime
    runs: int
    final: bool
    picked: bool
    withdrawn: bool
    disqualified: bool
    """Whether it was the organiser who withdrew it."""


def challenge_revision(transaction: Transaction) -> tuple[str, str] | None:
    """The secret, and a text that changes whenever the challenge is saved. It is quick to read."""
    row = transaction.execute(_REVISION).one_or_none()
    return (row.secret, row.revision) if row else None


def stored_challenge(transaction: Transaction) -> StoredChallenge | None:
    query = select(ChallengeRow.secret, ChallengeRow.rules, ChallengeRow.held)
    row = transaction.execute(query).one_or_none()
    return StoredChallenge(*row) if row else None


def save_challenge(transaction: Transaction, challenge: StoredChallenge) -> None:
    transaction.merge(ChallengeRow(**vars(challenge), revision=secrets.token_hex(8)))


def remove_rules(transaction: Transaction) -> None:
    transaction.execute(update(ChallengeRow).values(rules=None, revision=secrets.token_hex(8)))


def add_try(transaction: Transaction, entry_id: int, received: datetime) -> None:
    transaction.add(TryRow(entry_id=entry_id, received=received))


def is_try(transaction: Transaction, entry_id: int) -> bool:
    return transaction.get(TryRow, entry_id) is not None


def try_times(transaction: Transaction, task: str, split: str, team: str) -> list[datetime]:
    """When each of a team's tries was received, withdrawn or not."""
    query = select(TryRow.received).join(EntryRow).filter_by(task=task, split=split, owner=team)
    return list(transaction.scalars(query))


def team_tries(transaction: Transaction, task: str, split: str, team: str) -> list[Try]:
    """Oldest first, withdrawn or not."""
    runs = select(func.count()).where(RunRow.entry_id == EntryRow.id).scalar_subquery()
    disqualified = EntryRow.withdrawn & ~TryRow.withdrawn_by_team
    query = (
        select(EntryRow.id, EntryRow.name, TryRow.received, runs)
        .add_columns(is_final(task, split), TryRow.picked, EntryRow.withdrawn, disqualified)
        .join(TryRow)
        .where(EntryRow.task == task, EntryRow.split == split, EntryRow.owner == team)
        .order_by(TryRow.received, EntryRow.id)
    )
    return [Try(*row) for row in transaction.execute(query)]


def pick_try(transaction: Transaction, entry_id: int) -> None:
    """Make this its team's final entry, in place of any that was picked before."""
    entry = transaction.get_one(EntryRow, entry_id)
    own = select(EntryRow.id).filter_by(task=entry.task, split=entry.split, owner=entry.owner)
    transaction.execute(update(TryRow).where(TryRow.entry_id.in_(own)).values(picked=False))
    transaction.execute(update(TryRow).where(TryRow.entry_id == entry_id).values(picked=True))


def entered_splits(transaction: Transaction) -> set[tuple[str, str]]:
    """Each task and split that a team has submitted to."""
    query = select(EntryRow.task, EntryRow.split).join(TryRow).distinct()
    return {(task, split) for task, split in transaction.execute(query)}


@lru_cache(maxsize=64)  # Building it takes longer than running it.
def is_final(task: str, split: str) -> ColumnElement[bool]:
    """Whether an entry is the one that its team picked, or else its team's latest."""
    order = (TryRow.picked.desc(), TryRow.received.desc(), TryRow.entry_id.desc())
    place = func.row_number().over(partition_by=EntryRow.owner, order_by=order).label("place")
    placed = (
        select(TryRow.entry_id, place)
        .join(EntryRow)
        .where(EntryRow.task == task, EntryRow.split == split, ~EntryRow.withdrawn)
        .subquery()
    )
    return EntryRow.id.in_(select(placed.c.entry_id).where(placed.c.place == 1))


def is_try_of(team: str) -> ColumnElement[bool]:
    return (EntryRow.owner == team) & EntryRow.id.in_(select(TryRow.entry_id))
