"""Batches, tags, the datasets behind a model, aliases' history, jobs' clocks, workers' state."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    kind = sa.Column("kind", sa.String(length=16), server_default="training", nullable=False)
    op.add_column("jobs", kind)
    op.add_column("jobs", sa.Column("output", sa.String(length=64), nullable=True))
    op.add_column("jobs", sa.Column("clock", sa.Double(), server_default="0", nullable=False))
    op.add_column("jobs", sa.Column("clock_at", sa.Double(), nullable=True))
    op.add_column("workers", sa.Column("job_memory", sa.BigInteger(), nullable=True))
    op.add_column("workers", sa.Column("failing", sa.JSON(none_as_null=True), nullable=True))
    for table in ("jobs", "models"):
        op.add_column(table, sa.Column("tags", sa.JSON(none_as_null=True), nullable=True))
    op.create_table(
        "job_parts",
        sa.Column("id", sa.String(length=64), nullable=False),
        sa.Column("job_id", sa.String(length=64), nullable=False),
        sa.Column("name", sa.String(length=100), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["blobs.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("job_id", "name", name="one_part_a_name"),
    )
    op.create_table(
        "alias_moves",
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("name", sa.String(length=100), nullable=False, index=True),
        sa.Column("alias", sa.String(length=100), nullable=False),
        sa.Column("version", sa.Integer(), nullable=True),
        sa.Column("previous", sa.Integer(), nullable=True),
        sa.Column("comparison", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("moved_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "dataset_uses",
        sa.Column("dataset_id", sa.String(length=64), nullable=False, index=True),
        sa.Column("position", sa.Integer(), nullable=True),
        sa.Column("job_id", sa.String(length=64), nullable=True, index=True),
        sa.Column("model_id", sa.String(length=64), nullable=True, index=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], ondelete="SET NULL"),
    )
    op.execute(
        'INSERT INTO dataset_uses (dataset_id, "position", job_id, model_id) '
        "SELECT jobs.dataset_id, 0, jobs.id, models.id FROM jobs LEFT JOIN models "
        "ON jobs.model = models.name || '@' || CAST(models.version AS TEXT)"
    )
