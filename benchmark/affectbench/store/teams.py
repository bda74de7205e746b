"""Teams in the database. Of a token, only its hash is kept."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import func, select

from affectbench.store.database import Transaction
from affectbench.store.models import EntryRow, TeamRow, TryRow


@dataclass(frozen=True)
class Team:
    name: str
    created: datetime
    revoked: bool
    entries: int


def all_teams(transaction: Transaction) -> list[Team]:
    """Oldest first."""
    entries = select(func.count()).select_from(TryRow).join(EntryRow).where(EntryRow.owner == TeamRow.name)
    query = select(TeamRow.name, TeamRow.created, TeamRow.token_hash.is_(None), entries.scalar_subquery())
    return [Team(*row) for row in transaction.execute(query.order_by(TeamRow.created))]


def team_names(transaction: Transaction) -> list[str]:
    return list(transaction.scalars(select(TeamRow.name)))


def team_with_token(transaction: Transaction, token_hash: str) -> str | None:
    return transaction.scalar(select(TeamRow.name).filter_by(token_hash=token_hash))


def has_token(transaction: Transaction, name: str) -> bool:
    return transaction.scalar(select(TeamRow.token_hash).filter_by(name=name)) is not None


def insert_team(transaction: Transaction, name: str, token_hash: str) -> None:
    transaction.add(TeamRow(name=name, token_hash=token_hash, created=datetime.now(UTC)))


def set_token(transaction: Transaction, name: str, token_hash: str | None) -> None:
    """None revokes it."""
    transaction.get_one(TeamRow, name).token_hash = token_hash
