"""A batch keeps the Idempotency-Key that it was sent with."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("batches", sa.Column("idempotency_key", sa.Text))
    op.add_column("batches", sa.Column("request_sha256", sa.Text))
    op.create_index("ix_batches_idempotency", "batches", ["caller", "idempotency_key"], unique=True)
