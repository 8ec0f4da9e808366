"""Connections to PostgreSQL that pass through a pooler, and give up on a server that is silent."""

from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg import pq

from widemargin.errors import Failure

_PING_SECONDS, _STATEMENT_SECONDS = 4, 60


class _Connection(psycopg.Connection[Any]):
    """A frozen server's machine still acknowledges packets, so TCP's own timeouts never fire."""

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        # Only the pool's pings and lookouts run outside a transaction.
        patience = _PING_SECONDS if self.autocommit else _STATEMENT_SECONDS
        try:
            return super().wait(gen, interval, timeout or patience)
        except psycopg.OperationalError:
            if self.pgconn.transaction_status == pq.TransactionStatus.ACTIVE:
                self.close()
            raise


def is_away(url: sa.URL) -> bool:
    """Whether no server answers, or one that is still starting. A wrong password is an answer."""
    url = url.set(drivername="postgresql").update_query_dict({"connect_timeout": "2"})
    state = pq.PGconn.ping(url.render_as_string(hide_password=False).encode())
    return state in (pq.Ping.NO_RESPONSE, pq.Ping.REJECT)


def check_encoding(connection: sa.Connection) -> None:
    """SQL_ASCII keeps whatever bytes it is given."""
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise Failure(
            "unsupported-encoding",
            f"The database's encoding is {encoding}, which cannot hold every text. Nothing was "
            "changed. Make another with `createdb --encoding=UTF8 --locale=C --template=template0 "
            "NAME`, and move any data there with pg_dump and pg_restore.",
        )


def connect(url: sa.URL, **options: Any) -> sa.Engine:
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg").update_query_dict({"client_encoding": "utf8"}),
        pool_pre_ping=True,
        # A pooler may send a prepared statement's next use to another server process.
        connect_args={"connect_timeout": _PING_SECONDS, "prepare_threshold": None},
        **options,
    )

    @sa.event.listens_for(engine, "do_connect")
    def open_own(_dialect: Any, _record: Any, arguments: Any, settings: Any) -> _Connection:
        connection = _Connection.connect(*arguments, **settings, autocommit=True)
        # This frees the locks of a process that froze inside a transaction. A pooler would refuse
        # it among the options of the start.
        connection.execute("SET idle_in_transaction_session_timeout = '20s'")
        connection.autocommit = False
        return connection

    @sa.event.listens_for(engine, "before_cursor_execute")
    def choose_format(_own: Any, cursor: Any, _sql: Any, _values: Any, run: Any, _: Any) -> None:
        """As text, bytes come in hexadecimal, which takes several times as long."""
        if run and run.execution_options.get("binary"):
            cursor.format = pq.Format.BINARY

    return engine
