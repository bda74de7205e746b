"""The record of each submission, refusal and organiser action."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import pandas as pd
from sqlalchemy import select
from sqlalchemy.orm import Session

from affectbench.access.tokens import without_tokens
from affectbench.access.viewers import WorkspaceLike, WorkspaceView, open_local
from affectbench.base.errors import Refused
from affectbench.base.wording import printable
from affectbench.store.models import AuditRow

_LONGEST_DETAIL = 1000


def record(session: Session, workspace: WorkspaceView, action: str, detail: str) -> None:
    """Add a line in the transaction that does the thing, so that both are stored or neither is."""
    role = "team" if workspace.team else "visitor" if workspace.visitor else "organiser"
    detail = printable(without_tokens(detail)[:_LONGEST_DETAIL])
    now = datetime.now(UTC)
    session.add(AuditRow(time=now, role=role, team=workspace.team or "", action=action, detail=detail))


def record_alone(workspace: WorkspaceView, action: str, detail: str) -> None:
    """For what changes nothing else, and so may also happen in a workspace that is read-only."""
    if workspace.database.read_only:
        return
    with workspace.database.write() as session:
        record(session, workspace, action, detail)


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
    """The columns `time`, `role`, `team`, `action` and `detail`, oldest first."""
    workspace = open_local(workspace, "read the audit log")
    columns = (AuditRow.time, AuditRow.role, AuditRow.team, AuditRow.action, AuditRow.detail)
    with workspace.database.read() as session:
        rows = session.execute(select(*columns).order_by(AuditRow.id)).all()
    return pd.DataFrame(rows, columns=[column.key for column in columns])
