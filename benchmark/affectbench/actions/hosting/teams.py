"""Teams and their tokens."""

import unicodedata

import pandas as pd

from affectbench.access.audit import record
from affectbench.access.tokens import new_token, token_hash
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.base.errors import Refused, unknown
from affectbench.base.names import valid_name
from affectbench.store.teams import all_teams, insert_team, set_token, team_names

MAX_TEAM_NAME = 100


def add_team(name: str, *, workspace: WorkspaceLike = None) -> str:
    """Add a team and return its token, of which only a hash is kept."""
    workspace, name = _organiser(workspace), valid_name(name)
    if "/" in name or len(name) > MAX_TEAM_NAME:
        raise Refused(
            f'a team\'s name has at most {MAX_TEAM_NAME} characters and no "/", which follows it on a board'
        )
    token = new_token()
    with workspace.database.write() as transaction:
        for other in team_names(transaction):
            if _look(other) == _look(name):
                raise Refused(f'there is already a team "{other}". "team replace" gives it a new token.')
        insert_team(transaction, name, token_hash(token))
        record(transaction, workspace, "team added", name)
    return token


def replace_token(name: str, *, workspace: WorkspaceLike = None) -> str:
    """Return a new token for the team. Its old one stops working at once."""
    token = new_token()
    _change_token(_organiser(workspace), name, token_hash(token), "token replaced")
    return token


def revoke_token(name: str, *, workspace: WorkspaceLike = None) -> None:
    """Stop the team's token from working. Its entries stay."""
    _change_token(_organiser(workspace), name, None, "token revoked")


def list_teams(*, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """Return a row for each team, with the columns `name`, `created`, `revoked` and `entries`."""
    with _organiser(workspace).database.read() as transaction:
        teams = all_teams(transaction)
    return pd.DataFrame(map(vars, teams), columns=["name", "created", "revoked", "entries"])


def _organiser(where: WorkspaceLike) -> WorkspaceView:
    return open_local(where, "manage teams")


def _change_token(workspace: WorkspaceView, name: str, new_hash: str | None, action: str) -> None:
    with workspace.database.write() as transaction:
        team, names = valid_name(name), team_names(transaction)
        if team not in names:
            raise unknown("team", name, names)
        set_token(transaction, team, new_hash)
        record(transaction, workspace, action, name)


def _look(name: str) -> str:
    """Names that look alike on a board give the same text."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
