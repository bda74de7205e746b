"""Finding, adding and rearranging entries."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from affectbench.store.database import Database
from affectbench.store.models import EntryRow, RunRow, ScoreRow, TryRow
from affectbench.store.runs import run_digests
from affectbench.store.standings import Standing


def find_entry(session: Session, task: str, split: str, name: str, owner: str = "") -> EntryRow | None:
    """The entry of exactly this name, withdrawn or not."""
    return session.scalar(select(EntryRow).filter_by(task=task, split=split, owner=owner, name=name))


def all_entries(session: Session) -> list[EntryRow]:
    return list(session.scalars(select(EntryRow)))


def counted_standing(database: Database, standing: Standing, condition: str) -> Standing:
    """Runs that are all identical count as a single run, although version 0.1.0 stored each of them."""
    scores = standing.measurement.runs
    if len(scores) < 2 or scores[0] != scores[-1]:
        return standing
    with database.read() as session:
        digests = run_digests(session, standing.id).get(condition, {})
    if len(set(digests.values())) > 1:
        return standing
    return replace(
        standing, seeds=standing.seeds[:1], measurement=replace(standing.measurement, runs=scores[:1])
    )


def add_entry(
    session: Session, task: str, split: str, name: str, owner: str, origin: dict[str, Any]
) -> EntryRow:
    """An entry that has no runs yet."""
    row = EntryRow(task=task, split=split, owner=owner, name=name, origin=origin, created=datetime.now(UTC))
    session.add(row)
    session.flush()
    return row


def rename_entry(session: Session, row: EntryRow, name: str) -> None:
    """The old name is free as soon as this returns."""
    row.name = name
    session.flush()


def move_runs(session: Session, source: EntryRow, target: EntryRow, condition: str) -> None:
    """Give one condition's runs and scores to an entry that has none under that condition."""
    for table in (RunRow, ScoreRow):
        these = update(table).where(table.entry_id == source.id, table.condition == condition)
        session.execute(these.values(entry_id=target.id), execution_options={"synchronize_session": False})


def move_try(session: Session, source: EntryRow, target: EntryRow) -> None:
    """If `source` used one of a team's tries and `target` did not, `target` takes its place in the phase."""
    if session.get(TryRow, target.id) is None:
        session.execute(update(TryRow).where(TryRow.entry_id == source.id).values(entry_id=target.id))
