"""Teams and their tokens."""

import unicodedata
from datetime import UTC, datetime

import pandas as pd
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from affectbench.access.audit import record
from affectbench.access.tokens import new_token, token_hash
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.base.errors import Refused, unknown
from affectbench.base.names import valid_name
from affectbench.store.models import EntryRow, TeamRow, TryRow

MAX_TEAM_NAME = 100


def add_team(name: str, *, workspace: WorkspaceLike = None) -> str:
    """Add a team and return its token, of which only a hash is kept."""
    workspace, name = _organiser(workspace), valid_name(name)
    if "/" in name or len(name) > MAX_TEAM_NAME:
        raise Refused(
            f'a team\'s name has at most {MAX_TEAM_NAME} characters and no "/", which follows it on a board'
        )
    with workspace.database.write() as session:
        for other in session.scalars(select(TeamRow.name)):
            if _look(other) == _look(name):
                raise Refused(f'there is already a team "{other}". "team replace" gives it a new token.')
        team = TeamRow(name=name, created=datetime.now(UTC))
        session.add(team)
        record(session, workspace, "team added", name)
        return _new_token(team)


def replace_token(name: str, *, workspace: WorkspaceLike = None) -> str:
    """Return a new token for the team. Its old one stops working at once."""
    workspace = _organiser(workspace)
    with workspace.database.write() as session:
        record(session, workspace, "token replaced", name)
        return _new_token(_team(session, name))


def revoke_token(name: str, *, workspace: WorkspaceLike = None) -> None:
    """Stop the team's token from working. Its entries stay."""
    workspace = _organiser(workspace)
    with workspace.database.write() as session:
        record(session, workspace, "token revoked", name)
        _team(session, name).token_hash = None


def list_teams(*, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """The columns `name`, `created`, `revoked` and `entries`."""
    entries = select(func.count()).select_from(TryRow).join(EntryRow).where(EntryRow.owner == TeamRow.name)
    query = select(TeamRow.name, TeamRow.created, TeamRow.token_hash.is_(None), entries.scalar_subquery())
    with _organiser(workspace).database.read() as session:
        rows = session.execute(query.order_by(TeamRow.created)).all()
    return pd.DataFrame(rows, columns=["name", "created", "revoked", "entries"])


def _organiser(where: WorkspaceLike) -> WorkspaceView:
    return open_local(where, "manage teams")


def _team(session: Session, name: str) -> TeamRow:
    if (team := session.get(TeamRow, valid_name(name))) is None:
        raise unknown("team", name, session.scalars(select(TeamRow.name)))
    return team


def _look(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _new_token(team: TeamRow) -> str:
    token = new_token()
    team.token_hash = token_hash(token)
    return token
