"""Pooled scores and means over folds. From this format on, a run may also hold probabilities and narrow numbers.

Nothing is rewritten: earlier runs are read as they are, and a score that lacks its folds is made again.
A try also says whether its own team withdrew it, and an entry whether its head has no randomness.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# Until now, only the audit log said who withdrew an entry.
_WITHDRAWN_BY_TEAMS = """
UPDATE tries SET withdrawn_by_team = true WHERE entry_id IN (
    SELECT id FROM entries WHERE withdrawn AND NOT EXISTS (
        SELECT 1 FROM audit WHERE role = 'organiser' AND action = 'withdrawn'
        AND detail = entries.task || ', split ' || entries.split || ': ' || entries.owner || '/' || entries.name
    )
)"""


def upgrade() -> None:
    op.add_column("scores", sa.Column("folds", sa.LargeBinary))
    by_team = sa.Column("withdrawn_by_team", sa.Boolean, nullable=False, server_default=sa.false())
    op.add_column("tries", by_team)
    op.execute(_WITHDRAWN_BY_TEAMS)
    _mark_deterministic_entries()


def _mark_deterministic_entries() -> None:
    """Until now, `linear` was the only head with no randomness."""
    entries, connection = sa.table("entries", sa.column("id"), sa.column("origin", sa.JSON)), op.get_bind()
    for number, origin in connection.execute(sa.select(entries)).all():
        if origin.get("head", "").partition(",")[0] == "linear":
            marked = {**origin, "deterministic": True}
            connection.execute(entries.update().where(entries.c.id == number).values(origin=marked))
