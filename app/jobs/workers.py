"""Which workers are alive. DBOS does not notice a dead one, so each writes a heartbeat."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from app.db.engine import upsert
from app.db.tables import now, workers
from widemargin.errors import Notice

NO_WORKERS = Notice(
    code="no-workers",
    detail="No worker is live, so the job waits in the queue. Unless one is starting up, run "
    "`widemargin worker` against the same database.",
)


def beat(connection: sa.Connection, worker_id: str, **state: Any) -> None:
    own = {"seen_at": now(), **state}
    upsert(connection, workers, {"id": worker_id, **own}, **own)


def live(connection: sa.Connection, timeout: float) -> Sequence[Any]:
    return connection.execute(workers.select().where(now() - workers.c.seen_at < timeout)).all()


def silences(connection: sa.Connection) -> dict[str, float]:
    """The seconds since each worker's last heartbeat."""
    rows = connection.execute(sa.select(workers.c.id, (now() - workers.c.seen_at).label("seconds")))
    return {row.id: row.seconds for row in rows}


def alive(connection: sa.Connection, timeout: float) -> set[str]:
    return {row.id for row in live(connection, timeout)}


def sign_off(connection: sa.Connection, worker_id: str) -> None:
    """Its task is then taken over at once, not after the timeout."""
    long_gone = workers.c.seen_at < now() - 86400
    connection.execute(workers.delete().where((workers.c.id == worker_id) | long_gone))
