"""A team's own entries: what is left of its quota, and which entry is final."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from affectbench.access.admission import acting_team
from affectbench.access.audit import record, refusals_recorded
from affectbench.access.challenges import load_challenge
from affectbench.access.quotas import allowance, require_open
from affectbench.access.rules import Phase
from affectbench.access.scope import scope_of
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace
from affectbench.access.visibility import PUBLIC, default_split
from affectbench.actions.hosting.receipts import TaskStatus, TeamEntry
from affectbench.base.condition_keys import CLEAN
from affectbench.base.errors import Forbidden, unknown
from affectbench.base.names import valid_name
from affectbench.corpora.manifest import split_name
from affectbench.store.challenges import is_final
from affectbench.store.models import EntryRow, RunRow, TryRow


def team_status(*, workspace: WorkspaceLike = None) -> list[TaskStatus]:
    """Where the team of `workspace.as_visitor(team)` stands on each task of each phase."""
    workspace = open_workspace(workspace)
    with workspace.database.read() as session:
        team, challenge = acting_team(session, workspace), load_challenge(session)
    phases = challenge.rules.phases if challenge else ()
    return [_status(workspace, team, phase, task) for phase in phases for task in phase.tasks]


def pick_final(task: str, name: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> None:
    """Make an entry the one that ranks the team. It stays so when the team submits others."""
    with _changing(open_workspace(workspace), task, name, split, "picked") as (session, entry):
        own = select(EntryRow.id).filter_by(task=entry.task, split=entry.split, owner=entry.owner)
        session.execute(update(TryRow).where(TryRow.entry_id.in_(own)).values(picked=False))
        session.execute(update(TryRow).where(TryRow.entry_id == entry.id).values(picked=True))


def withdraw_own(task: str, name: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> None:
    """Withdraw one of the team's entries. The try is not returned."""
    with _changing(open_workspace(workspace), task, name, split, "withdrawn") as (_, entry):
        entry.withdrawn = True


def _status(workspace: WorkspaceView, team: str, phase: Phase, task: str) -> TaskStatus:
    runs = select(func.count()).where(RunRow.entry_id == EntryRow.id).scalar_subquery()
    query = (
        select(
            EntryRow.id, EntryRow.name, TryRow.received, runs, is_final(task, phase.split), EntryRow.withdrawn
        )
        .join(TryRow)
        .where(EntryRow.task == task, EntryRow.split == phase.split, EntryRow.owner == team)
        .order_by(TryRow.received, EntryRow.id)
    )
    with workspace.database.read() as session:
        left, rows = allowance(session, phase, task, team, datetime.now(UTC)), session.execute(query).all()
    scores = {}
    if rows:
        scope = scope_of(workspace, workspace.catalogue.task(task), phase.split, PUBLIC)
        own = [
            standing for standing in scope.own_standings(CLEAN, scope.metric(None)) if not standing.problem
        ]
        scores = scope.shown({standing.id: float(standing.measurement.runs.mean()) for standing in own})
    entries = [TeamEntry(name, received, scores.get(key), *facts) for key, name, received, *facts in rows]
    return TaskStatus(phase.name, task, phase.split, phase.state(), left.tries, left.today, entries)


@contextmanager
def _changing(
    workspace: WorkspaceView, task: str, name: str, split: str | None, action: str
) -> Iterator[tuple[Session, EntryRow]]:
    """After the close, a change would let a team choose by private scores."""
    with refusals_recorded(workspace, f'"{name}" to be {action} on {task}'):
        found, name = workspace.catalogue.task(task), valid_name(name)
        split = split_name(split) if split else default_split(workspace, found) or ""
        with workspace.database.write() as session:
            team, challenge = acting_team(session, workspace), load_challenge(session)
            if not (phase := challenge and challenge.phase(found, split)):
                raise Forbidden(f"split {split} of {found.name} is in no phase of a challenge")
            require_open(phase, datetime.now(UTC))
            own = select(EntryRow).filter_by(task=found.name, split=split, owner=team, withdrawn=False)
            entries = {entry.name: entry for entry in session.scalars(own.join(TryRow))}
            if name not in entries:
                raise unknown("entry of your team:", name, entries)
            yield session, entries[name]
            record(session, workspace, action, f"{found.name}, phase {phase.name}: {name}")
