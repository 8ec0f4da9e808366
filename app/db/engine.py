"""Connections to SQLite or PostgreSQL, and the few statements that differ between them."""

import contextlib
import secrets
import sqlite3
from collections.abc import Sequence
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from app.db import vacuum
from app.db.tables import counters
from widemargin.errors import Failure, Unavailable

# What a database raises when it is down, locked or full, rather than wrongly used.
OUTAGES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sa.exc.TimeoutError,
)


def connect(url: str) -> sa.Engine:
    options: dict[str, Any] = {
        "json_serializer": lambda value: orjson.dumps(value).decode(),
        "json_deserializer": orjson.loads,
        "pool_size": 8,
        "max_overflow": 12,
        "pool_timeout": 10,
        "hide_parameters": True,  # users' rows stay out of the logs
    }
    with contextlib.suppress(sa.exc.ArgumentError, ValueError):
        parsed = sa.make_url(url.strip())
        if parsed.get_backend_name() in ("postgresql", "postgres"):
            from app.db import postgres

            return postgres.connect(parsed, **options)
        if parsed.get_backend_name() == "sqlite" and parsed.database not in (None, "", ":memory:"):
            return _connect_to_sqlite(parsed, **options)
    raise Failure(
        "unsupported-database",
        "WIDEMARGIN_DATABASE_URL must name a SQLite file (sqlite:///widemargin.db) or a "
        "PostgreSQL database (postgresql://user:password@host:5432/name). In a password, write "
        "@ as %40.",
    )


def _connect_to_sqlite(url: sa.URL, **options: Any) -> sa.Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # which brought RETURNING
        raise Failure(
            "old-sqlite",
            f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 is needed. Use a Python "
            "from uv or conda, which brings its own, or set WIDEMARGIN_DATABASE_URL to PostgreSQL.",
        )
    engine = sa.create_engine(url.set(drivername="sqlite"), connect_args={"timeout": 30}, **options)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # A transaction begins at its first write, and takes the lock there and then. So one that
        # must read and write as a whole starts with a write, which locks its row on PostgreSQL too.
        connection.isolation_level = "IMMEDIATE"
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA journal_size_limit = 67108864")
        connection.execute("PRAGMA secure_delete = ON")

    sa.event.listen(engine, "checkin", vacuum.erase_if_asked)

    @sa.event.listens_for(engine, "handle_error")
    def tell_from_outages(context: Any) -> Exception | None:
        """The driver calls a statement that cannot work an operational error, like a full disk."""
        cause = context.original_exception
        is_wrong = getattr(cause, "sqlite_errorname", None) == "SQLITE_ERROR"
        return sa.exc.ProgrammingError(context.statement, None, cause) if is_wrong else None

    return engine


class Poll:
    """Repeats one small query on a connection of its own, for a tenth of what the pool charges."""

    def __init__(self, database: sa.Engine, query: sa.SelectBase) -> None:
        self._database = database
        self._query = str(query.compile(database, compile_kwargs={"literal_binds": True}))
        self._connection: sa.Connection | None = None

    def rows(self) -> Sequence[Any]:
        if self._connection:
            with contextlib.suppress(Exception):  # if it lasts, it comes again as SQLAlchemy's
                driver: Any = self._connection.connection.driver_connection
                return list(driver.execute(self._query).fetchall())
            self.close()
        try:
            self._connection = self._database.connect()
            self._connection.execution_options(isolation_level="AUTOCOMMIT")
            return self._connection.exec_driver_sql(self._query).all()
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.invalidate()  # so that no one else is given it
            connection.close()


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
