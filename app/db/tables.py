"""Every table. Times are seconds since 1970 on the database's clock, which all machines share."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

from app.db import workspaces

metadata = sa.MetaData()


class now(sa.FunctionElement[float]):
    type = sa.Double()
    inherit_cache = True


@compiles(now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch from clock_timestamp()) AS double precision)"


def _id() -> sa.Column[str]:
    return sa.Column("id", sa.String(64), primary_key=True)


def _required(name: str, kind: Any, *more: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *more, nullable=False, **options)


def _created_at() -> sa.Column[float]:
    return _required("created_at", sa.Double, default=now(), index=True)


def _child_of(table: str, name: str, **options: Any) -> sa.Column[str]:
    return _required(
        name, sa.String(64), sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), **options
    )


_Json = sa.JSON(none_as_null=True)
# A database in SQL_ASCII would count the length in bytes.
_AnyName = sa.String(255).with_variant(sa.Text, "postgresql")

blobs = workspaces.OwnedTable(
    "blobs",
    metadata,
    _id(),  # that of the dataset, model or job's part that it holds
    _required("size", sa.BigInteger),
    _required("crc32", sa.BigInteger),
    workspaces.column(),
)

blob_chunks = sa.Table(
    "blob_chunks",
    metadata,
    _child_of("blobs", "blob_id", primary_key=True),
    _required("position", sa.Integer, primary_key=True, autoincrement=False),
    _required("data", sa.LargeBinary),
)

datasets = workspaces.OwnedTable(
    "datasets",
    metadata,
    _child_of("blobs", "id", primary_key=True),
    _required("name", _AnyName, index=True),
    _required("description", _Json),
    # listed; temporary (unlisted, for a day); inline (came inside a job's request); deleted (kept
    # until its jobs have ended); or uploading (stands for a file whose rows are still being read)
    _required("state", sa.String(16)),
    _created_at(),
    workspaces.column(),
)

model_names = workspaces.OwnedTable(
    "model_names",
    metadata,
    sa.Column("name", sa.String(100), primary_key=True),
    _required("last_version", sa.Integer),  # outlives its versions, so no number is used twice
    workspaces.column(primary_key=True),
)

models = workspaces.OwnedTable(
    "models",
    metadata,
    _child_of("blobs", "id", primary_key=True),
    _required("name", sa.String(100)),
    _required("version", sa.Integer),
    _required("description", _Json),
    _required("temporary", sa.Boolean),
    sa.Column("tags", _Json),  # each value as text, for lists to filter by
    _created_at(),
    workspaces.column(),
    sa.UniqueConstraint("name", "version", "workspace", name="one_model_a_version"),
)

aliases = workspaces.OwnedTable(
    "aliases",
    metadata,
    sa.Column("name", sa.String(100), primary_key=True),
    sa.Column("alias", sa.String(100), primary_key=True),
    _required("model_id", sa.String(64), sa.ForeignKey("models.id"), index=True),
    workspaces.column(primary_key=True),
)

alias_moves = workspaces.OwnedTable(
    "alias_moves",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    _required("name", sa.String(100), index=True),
    _required("alias", sa.String(100)),
    sa.Column("version", sa.Integer),
    sa.Column("previous", sa.Integer),
    sa.Column("comparison", _Json),
    _required("moved_at", sa.Double, default=now()),
    workspaces.column(),
)

jobs = workspaces.OwnedTable(
    "jobs",
    metadata,
    _id(),
    _required("status", sa.String(16), index=True),
    _required("request", _Json),
    _required("plan", _Json),
    _required("kind", sa.String(16), server_default="training"),
    _required("dataset_id", sa.String(64), index=True),  # the first of its `dataset_uses`
    sa.Column("tags", _Json),
    _required("temporary", sa.Boolean),
    _required("progress", _Json),
    _required("warnings", _Json),
    _required("attempts", sa.Integer),
    sa.Column("tries", _Json),  # so far, at each task under way; null if the job is in no queue
    # The seconds, until `clock_at`, in which some worker was at one of its tasks.
    _required("clock", sa.Double, server_default="0"),
    sa.Column("clock_at", sa.Double),
    # Its place in the queue. Within a workspace, a lower priority goes first.
    _required("lane", sa.String(16), server_default="jobs"),
    _required("priority", sa.Integer, server_default="1"),
    sa.Column("model", sa.String(120)),  # that it made, or that a batch scores with
    sa.Column("output", sa.String(64)),
    sa.Column("error", _Json),
    sa.Column("idempotency_key", sa.String(64)),
    sa.Column("fingerprint", sa.String(64)),
    _created_at(),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double, index=True),
    workspaces.column(),
    sa.UniqueConstraint("idempotency_key", "workspace", name="one_job_a_key"),
)

ITS_MODEL = sa.and_(  # joins a job to the version that it made, or scores with
    jobs.c.model == models.c.name + "@" + sa.cast(models.c.version, sa.String),
    jobs.c.workspace == models.c.workspace,
)

dataset_uses = sa.Table(
    "dataset_uses",
    metadata,
    _required("dataset_id", sa.String(64), index=True),
    sa.Column("position", sa.Integer),  # in the job's list; null for its holdout
    sa.Column("job_id", sa.String(64), sa.ForeignKey("jobs.id", ondelete="SET NULL"), index=True),
    sa.Column(
        "model_id", sa.String(64), sa.ForeignKey("models.id", ondelete="SET NULL"), index=True
    ),
)

trials = workspaces.OwnedTable(
    "trials",
    metadata,
    _child_of("jobs", "job_id", primary_key=True),
    _required("number", sa.Integer, primary_key=True, autoincrement=False),
    _required("description", _Json),
    workspaces.column(),
)

job_parts = sa.Table(
    "job_parts",
    metadata,
    _child_of("blobs", "id", primary_key=True),
    _required("job_id", sa.String(64)),
    _required("name", sa.String(100)),
    sa.UniqueConstraint("job_id", "name", name="one_part_a_name"),
)

workers = sa.Table(
    "workers",
    metadata,
    _id(),
    _required("seen_at", sa.Double),
    sa.Column("job_memory", sa.BigInteger),
    sa.Column("failing", _Json),  # the names of its loops that are
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    _id(),
    _required("digest", sa.String(64)),
    _required("scope", sa.String(16)),
    _required("name", _AnyName),
    _required("workspace", sa.String(100)),
    _created_at(),
    sa.Column("revoked_at", sa.Double),
    sa.UniqueConstraint("digest", name="one_key_a_digest"),
)

counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.String(100), primary_key=True),
    _required("value", sa.Double),
)
