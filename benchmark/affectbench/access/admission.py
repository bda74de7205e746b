"""What every client of a server passes, whether it comes by the API or by a page: rates and tokens."""

from collections.abc import Iterator
from contextlib import contextmanager

from affectbench.access import client_limits as limits
from affectbench.access.audit import record_alone
from affectbench.access.challenges import is_hosted
from affectbench.access.client_limits import Crowd, Rate
from affectbench.access.tokens import TOKEN, token_hash
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_workspace
from affectbench.base.errors import Forbidden, Refused
from affectbench.store.database import Transaction
from affectbench.store.teams import has_token, team_with_token


class Unauthorised(Refused):
    """The token is missing, wrong or revoked."""


class Admission:
    """One for each server, so that a client has one allowance however it comes in."""

    def __init__(self, workspace: WorkspaceView) -> None:
        self._workspace = workspace
        self._reads = Rate(limits.READS_PER_MINUTE, "requests")
        self._writes = Rate(limits.TEAM_WRITES_PER_MINUTE, "writes")
        self._bad_tokens = Rate(limits.BAD_TOKENS_PER_MINUTE, "requests without a valid token")
        self._uploads = Crowd(limits.UPLOADS_AT_ONCE, "uploads")

    @property
    def anonymous(self) -> WorkspaceView:
        """A visitor without a token. It is a new one each time, which finds the task files as they are now."""
        return self._workspace.as_visitor()

    def count_read(self, address: str) -> None:
        self._reads.spend(address)

    def sign_in(self, token: str, address: str, request: str) -> WorkspaceView:
        """The workspace as the token's team sees it. The audit log has each failure that is within the rate."""
        if team := team_for_token(self._workspace, token):
            return self._workspace.as_visitor(team)
        self._bad_tokens.spend(address)
        refusal = Unauthorised(
            "the token is wrong or has been revoked" if token else "this needs a team's token"
        )
        record_refusal(self.anonymous, address, request, refusal)
        raise refusal

    @contextmanager
    def writing(self, viewer: WorkspaceView) -> Iterator[None]:
        """Around a check, an entry, a pick or a withdrawal. The local user has no limit."""
        if viewer.team is None:
            yield
            return
        self._writes.spend(viewer.team)
        with self._uploads.joined(viewer.team):
            yield


def team_for_token(workspace: WorkspaceLike, token: str) -> str | None:
    """The team that a token belongs to, if it is valid."""
    workspace, token = open_workspace(workspace), token.strip()
    if not TOKEN.fullmatch(token) or not workspace.has_database:
        return None
    with workspace.database.read() as transaction:
        return team_with_token(transaction, token_hash(token))


def acting_team(transaction: Transaction, workspace: WorkspaceView) -> str:
    """The viewer's team, unless it has been revoked since its token was shown."""
    if not workspace.team or not has_token(transaction, workspace.team):
        raise Forbidden("this needs a team's token")
    return workspace.team


def record_refusal(viewer: WorkspaceView, address: str, request: str, refusal: Refused) -> None:
    """One that came before the library was asked, which records its own."""
    if is_hosted(viewer):
        record_alone(viewer, "refused", f"{request} from {address}: {refusal.message}")
