"""Who is looking: the local user, a team, or any other visitor."""

from pathlib import Path

from affectbench.access.admission import team_for_token
from affectbench.access.challenges import is_hosted
from affectbench.access.viewers import WorkspaceView

from .address import Address


def viewer(folder: Path, address: Address, token: str = "") -> WorkspaceView:
    """Decided for each page anew, so that new rules and a revoked token take effect at once."""
    workspace = WorkspaceView(folder)
    if is_hosted(workspace):  # Whatever the address, because a proxy connects from loopback.
        return workspace.as_visitor(team_for_token(workspace, token))
    return workspace if address.is_private else workspace.as_visitor()
