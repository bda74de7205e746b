"""The database's tables. A change here needs a migration, and a test holds the two together."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, MetaData, TypeDecorator, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no offset, so no database is given one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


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
    """A table in the task's submission format, as Parquet."""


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
