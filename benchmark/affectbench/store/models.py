"""The database's tables. A change here needs a migration, and a test holds the two together."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, MetaData, TypeDecorator, UniqueConstraint, false
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no offset, so no database is given one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return None if value is None else value.replace(tzinfo=UTC)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )


class CorpusRow(Base):
    __tablename__ = "corpora"

    name: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str]
    open: Mapped[bool]
    synthetic: Mapped[bool]
    clips: Mapped[bytes] = mapped_column(deferred=True)
    """The manifest, as Parquet."""


class EntryRow(Base):
    __tablename__ = "entries"
    __table_args__ = (UniqueConstraint("task", "split", "owner", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    task: Mapped[str]
    split: Mapped[str]
    owner: Mapped[str]
    """A team's name, or empty for the local user."""
    name: Mapped[str]
    origin: Mapped[dict[str, Any]] = mapped_column(JSON)
    created: Mapped[datetime] = mapped_column(Moment)
    withdrawn: Mapped[bool] = mapped_column(default=False)


class RunRow(Base):
    __tablename__ = "runs"

    entry_id: Mapped[int] = mapped_column(ForeignKey("entries.id"), primary_key=True)
    condition: Mapped[str] = mapped_column(primary_key=True)
    seed: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str]
    predictions: Mapped[bytes] = mapped_column(deferred=True)
    """A table in the task's submission format, with any probabilities, as Parquet."""


class ScoreRow(Base):
    """What an entry's runs score on one reference. Rows are derived from the runs and can always be remade."""

    __tablename__ = "scores"

    entry_id: Mapped[int] = mapped_column(ForeignKey("entries.id"), primary_key=True)
    condition: Mapped[str] = mapped_column(primary_key=True)
    reference: Mapped[str] = mapped_column(primary_key=True)
    metric: Mapped[str] = mapped_column(primary_key=True)
    problem: Mapped[str | None]
    """Why the runs do not cover the reference. The arrays are then empty."""
    seeds: Mapped[bytes]
    runs: Mapped[bytes]
    outputs: Mapped[bytes]
    left_out: Mapped[bytes]
    folds: Mapped[bytes | None]
    """None in a row that was written in format 0002."""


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
    withdrawn_by_team: Mapped[bool] = mapped_column(server_default=false())
    """If so, the team may undo it. What the organiser withdrew is disqualified."""


class AuditRow(Base):
    __tablename__ = "audit"

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime] = mapped_column(Moment)
    role: Mapped[str]
    team: Mapped[str]
    action: Mapped[str]
    detail: Mapped[str]
