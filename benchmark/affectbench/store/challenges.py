"""The tables of a hosted challenge."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, ColumnElement, ForeignKey, func, select
from sqlalchemy.orm import Mapped, mapped_column

from affectbench.store.models import Base, EntryRow, Moment


class ChallengeRow(Base):
    """A workspace has at most one."""

    __tablename__ = "challenges"

    secret: Mapped[str] = mapped_column(primary_key=True)
    """Made once. It keys the draw of the parts, the opaque ids and the signatures."""
    revision: Mapped[str]
    rules: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True), deferred=True)
    """None once hosting has ended."""
    held: Mapped[list[dict[str, Any]]] = mapped_column(JSON, deferred=True)
    """Each split whose labels are held back, with the clips that were drawn for its public part."""


class TeamRow(Base):
    __tablename__ = "teams"

    name: Mapped[str] = mapped_column(primary_key=True)
    token_hash: Mapped[str | None] = mapped_column(unique=True)
    """None while the token is revoked."""
    created: Mapped[datetime] = mapped_column(Moment)


class TryRow(Base):
    """An entry that a team made in a phase. It counts against the quota even when the entry is withdrawn."""

    __tablename__ = "tries"

    entry_id: Mapped[int] = mapped_column(ForeignKey("entries.id"), primary_key=True)
    received: Mapped[datetime] = mapped_column(Moment)
    picked: Mapped[bool] = mapped_column(default=False)


class AuditRow(Base):
    __tablename__ = "audit"

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime] = mapped_column(Moment)
    role: Mapped[str]
    team: Mapped[str]
    action: Mapped[str]
    detail: Mapped[str]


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
