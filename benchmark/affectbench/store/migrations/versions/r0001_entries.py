"""Corpora, entries, runs and scores."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "corpora",
        sa.Column("name", sa.String, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("open", sa.Boolean, nullable=False),
        sa.Column("synthetic", sa.Boolean, nullable=False),
        sa.Column("clips", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_corpora"),
    )
    op.create_table(
        "entries",
        sa.Column("id", sa.Integer, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("task", "split", "owner", "name")),
        sa.Column("origin", sa.JSON, nullable=False),
        sa.Column("created", sa.DateTime, nullable=False),
        sa.Column("withdrawn", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_entries"),
        sa.UniqueConstraint("task", "split", "owner", "name", name="uq_entries_task_split_owner_name"),
    )
    op.create_table(
        "runs",
        sa.Column(
            "entry_id", sa.Integer, sa.ForeignKey("entries.id", name="fk_runs_entry_id"), nullable=False
        ),
        sa.Column("condition", sa.String, nullable=False),
        sa.Column("seed", sa.Integer, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("predictions", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("entry_id", "condition", "seed", name="pk_runs"),
    )
    op.create_table(
        "scores",
        sa.Column(
            "entry_id", sa.Integer, sa.ForeignKey("entries.id", name="fk_scores_entry_id"), nullable=False
        ),
        *(sa.Column(name, sa.String, nullable=False) for name in ("condition", "reference", "metric")),
        sa.Column("problem", sa.String),
        *(
            sa.Column(name, sa.LargeBinary, nullable=False)
            for name in ("seeds", "runs", "outputs", "left_out")
        ),
        sa.PrimaryKeyConstraint("entry_id", "condition", "reference", "metric", name="pk_scores"),
    )
