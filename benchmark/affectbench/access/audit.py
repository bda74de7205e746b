"""The record of each submission, refusal and organiser action."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import pandas as pd

from affectbench.access.tokens import without_tokens
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.base.errors import Refused
from affectbench.base.wording import printable
from affectbench.store.audit_log import AuditLine, add_line, all_lines
from affectbench.store.database import Transaction

_LONGEST_DETAIL = 1000


def record(transaction: Transaction, workspace: WorkspaceView, action: str, detail: str) -> None:
    """Add a line in the transaction that does the thing, so that both are stored or neither is."""
    if workspace.team:
        role = "team"
    elif workspace.visitor:
        role = "visitor"
    else:
        role = "organiser"
    detail = printable(without_tokens(detail)[:_LONGEST_DETAIL])
    add_line(transaction, AuditLine(datetime.now(UTC), role, workspace.team or "", action, detail))


def record_alone(workspace: WorkspaceView, action: str, detail: str) -> None:
    """For what changes nothing else, and so may also happen in a workspace that is read-only."""
    if workspace.database.read_only:
        return
    with workspace.database.write() as transaction:
        record(transaction, workspace, action, detail)


@contextmanager
def refusals_recorded(workspace: WorkspaceView, request: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        record_alone(
            workspace, "refused", f"{request}: {'; '.join((refusal.message, *refusal.problems[:2]))}"
        )
        raise


def audit_log(*, workspace: WorkspaceLike = None) -> pd.DataFrame:
    """Return a challenge's log, oldest first, with the columns `time`, `role`, `team`, `action` and `detail`."""
    workspace = open_local(workspace, "read the audit log")
    with workspace.database.read() as transaction:
        lines = all_lines(transaction)
    return pd.DataFrame(map(vars, lines), columns=["time", "role", "team", "action", "detail"])
