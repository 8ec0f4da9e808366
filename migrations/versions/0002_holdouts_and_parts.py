"""A job's holdout dataset, its clock, and the arrays that its tasks pass on."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("holdout_id", sa.String(length=64), nullable=True))
    op.add_column("jobs", sa.Column("clock", sa.Double(), server_default="0", nullable=False))
    op.add_column("jobs", sa.Column("clock_at", sa.Double(), nullable=True))
    op.create_index(op.f("ix_jobs_holdout_id"), "jobs", ["holdout_id"], unique=False)
    op.create_table(
        "job_parts",
        sa.Column("id", sa.String(length=64), nullable=False),
        sa.Column("job_id", sa.String(length=64), nullable=False),
        sa.Column("name", sa.String(length=100), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["blobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("job_id", "name", name="one_part_a_name"),
    )
