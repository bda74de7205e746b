"""Pooled scores and means over folds. From this format on, a run may also hold probabilities and narrow numbers.

Nothing is rewritten: earlier runs are read as they are, and a score that lacks its folds is made again.
"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("scores", sa.Column("folds", sa.LargeBinary))
