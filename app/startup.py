"""What every process does first."""

import sqlalchemy as sa

from app.config import Config
from app.db import schema
from app.db.engine import connect
from app.jobs import queue, service
from widemargin.errors import Unavailable

_NOT_PERMITTED = "42501"


def open_database(config: Config) -> sa.Engine:
    """Connected, and migrated."""
    database = connect(config.database_url)
    try:
        schema.upgrade(database)
        queue.migrate(database)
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
