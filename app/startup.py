"""What every process does first."""

import sqlalchemy as sa

from app.config import Config
from app.db import schema
from app.db.engine import OUTAGES, connect
from app.errors import Unavailable
from app.jobs import queue


def open_database(config: Config) -> sa.Engine:
    """Connected, and migrated."""
    database = connect(config.database_url)
    try:
        schema.upgrade(database)
        queue.migrate(database)
    except OUTAGES as error:
        cause = str(getattr(error, "orig", error)).splitlines()[0]
        detail = (
            f"Cannot use the database at {database.url!r}: {cause}. Check WIDEMARGIN_DATABASE_URL."
        )
        raise Unavailable("database-unavailable", detail) from error
    return database
