"""A team's own entries: what is left of its quota, and which entry is final."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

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
from affectbench.store.challenges import pick_try, team_tries
from affectbench.store.database import Transaction
from affectbench.store.entries import set_withdrawn


def team_status(*, workspace: WorkspaceLike = None) -> list[TaskStatus]:
    """Where the team of `workspace.as_visitor(team)` stands on each task of each phase."""
    workspace = open_workspace(workspace)
    with workspace.database.read() as transaction:
        team, challenge = acting_team(transaction, workspace), load_challenge(transaction)
    phases = challenge.rules.phases if challenge else ()
    return [_status(workspace, team, phase, task) for phase in phases for task in phase.tasks]


def pick_final(task: str, name: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> None:
    """Make an entry the one that ranks the team. It stays so when the team submits others."""
    with _changing(open_workspace(workspace), task, name, split, "picked") as (transaction, entry_id):
        pick_try(transaction, entry_id)


def withdraw_own(task: str, name: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> None:
    """Withdraw one of the team's entries. The try is not returned."""
    with _changing(open_workspace(workspace), task, name, split, "withdrawn") as (transaction, entry_id):
        set_withdrawn(transaction, entry_id, True)


def _status(workspace: WorkspaceView, team: str, phase: Phase, task: str) -> TaskStatus:
    with workspace.database.read() as transaction:
        left = allowance(transaction, phase, task, team, datetime.now(UTC))
        tries = team_tries(transaction, task, phase.split, team)
    scores = {}
    if tries:
        scope = scope_of(workspace, workspace.catalogue.task(task), phase.split, PUBLIC)
        own = [
            standing for standing in scope.own_standings(CLEAN, scope.metric(None)) if not standing.problem
        ]
        scores = scope.shown({standing.id: float(standing.measurement.runs.mean()) for standing in own})
    entries = [
        TeamEntry(each.name, each.received, scores.get(each.entry_id), each.runs, each.final, each.withdrawn)
        for each in tries
    ]
    return TaskStatus(phase.name, task, phase.split, phase.state(), left.tries, left.today, entries)


@contextmanager
def _changing(
    workspace: WorkspaceView, task: str, name: str, split: str | None, action: str
) -> Iterator[tuple[Transaction, int]]:
    """Yields the entry's id. After the close, a change would let a team choose by private scores."""
    with refusals_recorded(workspace, f'"{name}" to be {action} on {task}'):
        found, name = workspace.catalogue.task(task), valid_name(name)
        split = split_name(split) if split else (default_split(workspace, found) or "")
        with workspace.database.write() as transaction:
            team, challenge = acting_team(transaction, workspace), load_challenge(transaction)
            phase = challenge.phase(found, split) if challenge else None
            if phase is None:
                raise Forbidden(f"split {split} of {found.name} is in no phase of a challenge")
            require_open(phase, datetime.now(UTC))
            tries = team_tries(transaction, found.name, split, team)
            entries = {each.name: each.entry_id for each in tries if not each.withdrawn}
            if name not in entries:
                raise unknown("entry of your team:", name, entries)
            yield transaction, entries[name]
            record(transaction, workspace, action, f"{found.name}, phase {phase.name}: {name}")
