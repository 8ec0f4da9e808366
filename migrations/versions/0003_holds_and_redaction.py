"""Adds workspaces, leaves tasks to the queue, says what each model holds, and clears what quotes
deleted rows."""

import json
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op
from safetensors import SafetensorError
from safetensors.numpy import load

revision = "0003"
down_revision = "0002"

_REMOVED = "The text was removed with the rows that it was about."
_MODEL_HEAD, _MOST_LISTED = 44, 10_000
_JOBS_WITHOUT_ROWS = """
    SELECT id FROM jobs WHERE finished_at IS NOT NULL AND (
        output NOT IN (SELECT id FROM datasets) AND output IS NOT NULL
        OR id IN (SELECT job_id FROM dataset_uses WHERE dataset_id NOT IN (SELECT id FROM datasets))
    )
"""


def _table(name: str, key: str, *documents: str) -> sa.TableClause:
    columns = (sa.column(each, sa.JSON(none_as_null=True)) for each in documents)
    return sa.table(name, *map(sa.column, key.split()), *columns)


def upgrade() -> None:
    connection = op.get_bind()
    op.drop_table("tasks")  # an older worker can then take none
    op.add_column("jobs", sa.Column("tries", sa.JSON(none_as_null=True)))
    op.add_column("jobs", sa.Column("lane", sa.String(16), server_default="jobs", nullable=False))
    op.add_column("jobs", sa.Column("priority", sa.Integer, server_default="1", nullable=False))
    _add_workspaces()
    if connection.dialect.name == "postgresql":
        for table in ("api_keys", "datasets"):
            op.alter_column(table, "name", type_=sa.Text)
    _describe_models(connection)
    _clear_jobs(connection)
    moves = _table("alias_moves", "number", "comparison")
    for number, comparison in connection.execute(moves.select()).all():
        if comparison:
            cleared = comparison | {"warnings": _cleared(comparison["warnings"])}
            connection.execute(moves.update().filter_by(number=number).values(comparison=cleared))


def _add_workspaces() -> None:
    tables = "api_keys blobs datasets jobs trials models model_names aliases alias_moves"
    for table in tables.split():
        column = sa.Column("workspace", sa.String(100), server_default="default", nullable=False)
        op.add_column(table, column)
    for table, name, columns in (
        ("jobs", "one_job_a_key", ["idempotency_key"]),
        ("models", "one_model_a_version", ["name", "version"]),
    ):
        with op.batch_alter_table(table) as batch:
            batch.drop_constraint(name, type_="unique")
            batch.create_unique_constraint(name, [*columns, "workspace"])
    as_in_postgresql = {"pk": "%(table_name)s_pkey"}
    for table, columns in (("model_names", ["name"]), ("aliases", ["name", "alias"])):
        with op.batch_alter_table(table, naming_convention=as_in_postgresql) as batch:
            batch.drop_constraint(f"{table}_pkey", type_="primary")
            batch.create_primary_key(f"{table}_pkey", [*columns, "workspace"])


def _clear_jobs(connection: sa.Connection) -> None:
    jobs = _table("jobs", "id", "warnings", "error", "plan")
    trials = _table("trials", "job_id number", "description")
    for job_id in connection.scalars(sa.text(_JOBS_WITHOUT_ROWS)).all():
        job = connection.execute(jobs.select().filter_by(id=job_id)).one()
        values = {"warnings": _cleared(job.warnings), "error": _redacted(job.error), "plan": {}}
        connection.execute(jobs.update().filter_by(id=job_id).values(values))
        for trial in connection.execute(trials.select().filter_by(job_id=job_id)).all():
            if error := _redacted(trial.description.get("error")):
                own = trials.update().filter_by(job_id=job_id, number=trial.number)
                connection.execute(own.values(description=trial.description | {"error": error}))


def _cleared(warnings: list[dict[str, str]]) -> list[dict[str, str]]:
    codes = dict.fromkeys(each["code"] for each in warnings)
    return [{"code": code, "detail": _REMOVED} for code in codes]


def _redacted(problem: dict[str, Any] | None) -> dict[str, Any] | None:
    if problem is None:
        return None
    return {name: problem[name] for name in ("type", "title", "status")} | {"detail": _REMOVED}


def _describe_models(connection: sa.Connection) -> None:
    models = _table("models", "id", "description")
    chunks = sa.text('SELECT data FROM blob_chunks WHERE blob_id = :id ORDER BY "position"')
    for model_id in connection.scalars(sa.select(models.c.id)).all():
        own = models.c.id == model_id
        description = connection.scalars(sa.select(models.c.description).where(own)).one()
        try:
            holds = _holds(b"".join(connection.scalars(chunks, {"id": model_id})))
        except (SafetensorError, ValueError, KeyError):  # a damaged model says so when it is used
            continue
        described = description | {"holds": holds}
        connection.execute(models.update().where(own).values(description=described))


def _holds(file: bytes) -> dict[str, Any]:
    """Of a model file of version 1 or 2, which has its support vectors as a stored table."""
    tensors = load(file[_MODEL_HEAD:])
    target = json.loads(tensors["manifest"].tobytes())["recipe"].get("target")
    table = load(tensors["vectors"].tobytes())
    about = json.loads(table["description"].tobytes())
    names = [column["name"] for column in about["columns"] if column["name"] != target]
    if about["n_sparse"] is not None:
        names = [f"x{j + 1}" for j in np.unique(table["indices"])[: _MOST_LISTED + 1]]
    listed = None if len(names) > _MOST_LISTED else names
    return {"rows": about["n_rows"], "columns": listed if about["n_rows"] else []}
