"""Connections to SQLite or PostgreSQL, and the few statements that differ between them."""

import secrets
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from app.db.tables import counters
from app.errors import Failure, Unavailable

# What a database raises when it is down, locked or full, rather than wrongly used.
OUTAGES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)


def connect(url: str) -> sa.Engine:
    parsed = sa.make_url(url)
    options: dict[str, Any] = {
        "json_serializer": lambda value: orjson.dumps(value).decode(),
        "json_deserializer": orjson.loads,
        "pool_size": 8,
        "max_overflow": 12,
        "hide_parameters": True,  # users' rows stay out of the logs
    }
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        # The timeout frees the locks of a process that froze inside a transaction.
        session = "-c idle_in_transaction_session_timeout=20s " + str(
            parsed.query.get("options", "")
        )
        return sa.create_engine(
            parsed.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            connect_args={"connect_timeout": 5, "options": session},
            **options,
        )
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise Failure(
            "unsupported-database",
            "WIDEMARGIN_DATABASE_URL must name a SQLite file (sqlite:///widemargin.db) or a "
            "PostgreSQL database (postgresql://user:password@host/name).",
        )
    engine = sa.create_engine(parsed, connect_args={"timeout": 30}, **options)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # A transaction begins at its first write, and takes the lock there and then. So one that
        # must read and write as a whole starts with a write, which locks its row on PostgreSQL too.
        connection.isolation_level = "IMMEDIATE"
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA journal_size_limit = 67108864")

    return engine


def outage(error: Exception) -> Unavailable:
    if is_full(error):
        detail = "The database's disk is full, and nothing was stored. Free some space, then retry."
        return Unavailable("storage-full", detail)
    return Unavailable("database-unavailable", "The database is not answering. Retry in a moment.")


def is_full(error: Exception) -> bool:
    cause = getattr(error, "orig", None)
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None)
    return code in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100")


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(10)}"


def upsert(connection: sa.Connection, table: sa.Table, row: dict[str, Any], **changes: Any) -> Any:
    """Insert the row or, if its primary key exists, change that one. Returns the stored row."""
    dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
    statement = dialect.insert(table).values(row)
    statement = statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
    return connection.execute(statement.returning(table)).one()


def count_up(connection: sa.Connection, name: str, amount: float = 1) -> None:
    upsert(connection, counters, {"name": name, "value": amount}, value=counters.c.value + amount)


def page(connection: sa.Connection, query: sa.Select[Any], part: slice) -> tuple[list[Any], int]:
    """Some of the query's rows, and how many it has in all."""
    total = connection.scalar(
        sa.select(sa.func.count()).select_from(query.order_by(None).subquery())
    )
    return list(connection.execute(query.slice(part.start, part.stop))), total or 0
