"""A team's own entries: what is left of its quota, and which entry is final."""

from collections.abc import Callable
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
from affectbench.base.errors import Forbidden, Unknown, unknown
from affectbench.base.names import valid_name
from affectbench.corpora.manifest import split_name
from affectbench.store.challenges import Try, pick_try, team_tries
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
    _change(open_workspace(workspace), task, name, split, "picked", _pick)


def withdraw_own(task: str, name: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> None:
    """Withdraw one of the team's entries. The try is not returned."""
    _change(open_workspace(workspace), task, name, split, "withdrawn", _withdraw)


def restore_own(task: str, name: str, *, split: str | None = None, workspace: WorkspaceLike = None) -> None:
    """Undo the team's own withdrawal of an entry. That uses no try."""
    _change(open_workspace(workspace), task, name, split, "restored", _restore)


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
        TeamEntry(
            each.name,
            each.received,
            scores.get(each.entry_id),
            each.runs,
            each.final,
            each.withdrawn,
            each.disqualified,
        )
        for each in tries
    ]
    return TaskStatus(
        phase.name, task, phase.split, phase.state(), left.tries, left.today, entries, left.why_no_try
    )


def _pick(transaction: Transaction, entry: Try) -> bool:
    if entry.withdrawn:
        state = "disqualified" if entry.disqualified else "withdrawn"
        raise Unknown(f'"{entry.name}" is {state}, so it cannot be final')
    pick_try(transaction, entry.entry_id)
    return not entry.picked


def _withdraw(transaction: Transaction, entry: Try) -> bool:
    if entry.withdrawn:
        return False
    set_withdrawn(transaction, entry.entry_id, True, by_team=True)
    return True


def _restore(transaction: Transaction, entry: Try) -> bool:
    if entry.disqualified:
        raise Forbidden(f'the organiser disqualified "{entry.name}", and only the organiser can restore it')
    set_withdrawn(transaction, entry.entry_id, False)
    return entry.withdrawn


def _change(
    workspace: WorkspaceView,
    task: str,
    name: str,
    split: str | None,
    action: str,
    apply: Callable[[Transaction, Try], bool],
) -> None:
    """`apply` says whether anything changed. After the close, a team could choose by private scores."""
    with refusals_recorded(workspace, f'"{name}" to be {action} on {task}'):
        found, name = workspace.catalogue.task(task), valid_name(name)
        split = split_name(split) if split else (default_split(workspace, found) or "")
        with workspace.database.write() as transaction:
            team, challenge = acting_team(transaction, workspace), load_challenge(transaction)
            phase = challenge.phase(found, split) if challenge else None
            if phase is None:
                raise Forbidden(f"split {split} of {found.name} is in no phase of a challenge")
            require_open(phase, datetime.now(UTC))
            entries = {each.name: each for each in team_tries(transaction, found.name, split, team)}
            if name not in entries:
                raise unknown("entry of your team:", name, entries)
            what = f"{found.name}, phase {phase.name}: {name}"
            if apply(transaction, entries[name]):
                record(transaction, workspace, action, what)
            else:
                record(transaction, workspace, "repeated", f"{what} was {action} already")
