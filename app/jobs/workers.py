"""Which workers are alive. DBOS does not notice a dead one, so each writes a heartbeat."""

import sqlalchemy as sa

from app.db.engine import upsert
from app.db.tables import now, workers


def beat(connection: sa.Connection, worker_id: str) -> None:
    upsert(connection, workers, {"id": worker_id, "seen_at": now()}, seen_at=now())


def silences(connection: sa.Connection) -> dict[str, float]:
    """The seconds since each worker's last heartbeat."""
    rows = connection.execute(sa.select(workers.c.id, (now() - workers.c.seen_at).label("seconds")))
    return {row.id: row.seconds for row in rows}


def alive(connection: sa.Connection, timeout: float) -> set[str]:
    return {worker_id for worker_id, seconds in silences(connection).items() if seconds < timeout}


def sign_off(connection: sa.Connection, worker_id: str) -> None:
    """Its task is then taken over at once, not after the timeout."""
    long_gone = workers.c.seen_at < now() - 86400
    connection.execute(workers.delete().where((workers.c.id == worker_id) | long_gone))
