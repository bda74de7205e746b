"""A challenge's rules, teams, tries and audit log."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "challenges",
        sa.Column("secret", sa.String, nullable=False),
        sa.Column("revision", sa.String, nullable=False),
        sa.Column("rules", sa.JSON),
        sa.Column("held", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("secret", name="pk_challenges"),
    )
    op.create_table(
        "teams",
        sa.Column("name", sa.String, nullable=False),
        sa.Column("token_hash", sa.String),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_teams"),
        sa.UniqueConstraint("token_hash", name="uq_teams_token_hash"),
    )
    op.create_table(
        "tries",
        sa.Column(
            "entry_id", sa.Integer, sa.ForeignKey("entries.id", name="fk_tries_entry_id"), nullable=False
        ),
        sa.Column("received", sa.DateTime, nullable=False),
        sa.Column("picked", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("entry_id", name="pk_tries"),
    )
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("role", "team", "action", "detail")),
        sa.PrimaryKeyConstraint("id", name="pk_audit"),
    )
