"""Brings a database to the current schema. Any number of processes may do so at once."""

import time
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.db import vacuum
from widemargin.errors import Failure

_PACKAGE = Path(__file__).resolve().parents[1]
_ADVISORY_LOCK = 0x57494445  # any number that no other program in the database uses


def alembic_config() -> Config:
    """A wheel has the migrations inside the package, and a checkout beside it."""
    folder = _PACKAGE / "migrations"
    folder = folder if folder.is_dir() else _PACKAGE.parent / "migrations"
    config = Config()
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def upgrade(engine: sa.Engine) -> None:
    config = alembic_config()
    scripts = ScriptDirectory.from_config(config)
    with engine.begin() as connection:
        if engine.dialect.name == "postgresql":
            from app.db.postgres import check_encoding

            check_encoding(connection)
        if (
            MigrationContext.configure(connection).get_current_revision()
            == scripts.get_current_head()
        ):
            return
        if engine.dialect.name == "sqlite":
            _use_write_ahead_log(connection)
            # SQLite changes a key by making the table anew, and dropping the old must not cascade.
            connection.detach()
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        current = MigrationContext.configure(connection).get_current_revision()
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise Failure(
                "newer-database",
                f"The database has schema {current}, from a newer release than this one, which "
                f"knows up to {scripts.get_current_head()}. Nothing was changed. Upgrade "
                "widemargin, or restore the backup that you made before upgrading.",
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    if current and engine.dialect.name == "sqlite":
        vacuum.rewrite_if_small(engine)


def _use_write_ahead_log(connection: sa.Connection) -> None:
    """The file keeps the mode. SQLite does not wait for the lock that changing it needs."""
    for tries_left in range(100, -1, -1):
        try:
            connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")  # if it is new
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        except sa.exc.OperationalError:
            if not tries_left:
                raise
            time.sleep(0.05)
        else:
            return
