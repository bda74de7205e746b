"""The audit log in the database. Lines are added, and never changed."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from affectbench.store.database import Transaction
from affectbench.store.models import AuditRow


@dataclass(frozen=True)
class AuditLine:
    time: datetime
    role: str
    team: str
    action: str
    detail: str


def add_line(transaction: Transaction, line: AuditLine) -> None:
    transaction.add(AuditRow(**vars(line)))


def all_lines(transaction: Transaction) -> list[AuditLine]:
    """Oldest first."""
    query = select(AuditRow.time, AuditRow.role, AuditRow.team, AuditRow.action, AuditRow.detail)
    return [AuditLine(*row) for row in transaction.execute(query.order_by(AuditRow.id))]
