"""What the app and the Submit page share: who is at the browser, and how a link is written."""

from pathlib import Path
from urllib.parse import urlencode

from affectbench.access.admission import team_for_token
from affectbench.access.challenges import is_hosted
from affectbench.access.viewers import WorkspaceView

from .address import Address
from .blocks import Query

TOKEN_COOKIE = "affectbench-token"
"""Holds a team's token until the browser is closed. No script can read it, and the API ignores it."""


def viewer_for(folder: Path, address: Address, token: str) -> WorkspaceView:
    """Decided for each request anew, so that new rules and a revoked token take effect at once."""
    workspace = WorkspaceView(folder)
    if is_hosted(workspace):  # Whatever the address, because a proxy connects from loopback.
        return workspace.as_visitor(team_for_token(workspace, token))
    return workspace if address.is_private else workspace.as_visitor()


def address_of(query: Query) -> str:
    """The app follows a link in place if it starts with "?". The Submit page and downloads are not the app's."""
    start = "./?" if "submit" in query.get("page", ()) or "download" in query else "?"
    return start + urlencode(query, doseq=True)
