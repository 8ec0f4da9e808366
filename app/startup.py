"""What every process does first."""

import logging
import threading
import time

import sqlalchemy as sa

from app.config import Config
from app.db import schema, workspaces
from app.db.engine import connect
from app.jobs import queue, service
from app.runtime import logs
from widemargin.errors import Unavailable

_NOT_PERMITTED = "42501"
_STARTING_SECONDS = 300


def wait_for_database(config: Config, stopping: threading.Event | None = None) -> None:
    """After a reboot it may start later than the service. `open_database` refuses if it has not."""
    url, stopping = connect(config.database_url).url, stopping or threading.Event()
    if url.get_backend_name() == "sqlite":
        return
    from app.db.postgres import is_away

    if is_away(url):
        message = f"Waiting up to {_STARTING_SECONDS} seconds for the database at {url!r}"
        logs.log(message, logging.WARNING)
        deadline = time.monotonic() + _STARTING_SECONDS
        while not stopping.wait(0.5) and time.monotonic() < deadline and is_away(url):
            pass


def open_database(config: Config) -> sa.Engine:
    """Connected, and migrated."""
    database = connect(config.database_url)
    try:
        schema.upgrade(database)
        queue.migrate(database)
        with workspaces.inside(workspaces.ALL):
            service.queue_again(database, queue.Queue(database))
    except (sa.exc.SQLAlchemyError, queue.Error) as error:
        cause = getattr(error, "orig", error)
        cure = "Check WIDEMARGIN_DATABASE_URL."
        if getattr(cause, "sqlstate", None) == _NOT_PERMITTED:
            name, role = database.url.database, database.url.username
            cure = (
                f'As its owner, run: GRANT CREATE ON DATABASE "{name}" TO "{role}"; '
                f'GRANT CREATE ON SCHEMA public TO "{role}";'
            )
        first_line = str(cause).partition("\n")[0].rstrip(".")
        detail = f"Cannot use the database at {database.url!r}: {first_line}. {cure}"
        raise Unavailable("database-unavailable", detail) from error
    return database
