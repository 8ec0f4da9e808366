"""Erases deleted rows from SQLite's files, and gives their room back to the disk.

`secure_delete` overwrites them in the database, but the write-ahead log has the earlier pages until
it is emptied. PostgreSQL reuses room without our help, and has no way to erase it.
"""

import contextlib
import sqlite3
import time
from typing import Any

import sqlalchemy as sa

_PAGES = 4096  # at a time, so that other writers do not wait long
_ERASE = "erase"
_TRIES, _WAIT_MILLISECONDS = 10, 200  # writers wait while a try does


def erase_after_commit(connection: sa.Connection) -> None:
    """The log is emptied when the connection is given back."""
    connection.info[_ERASE] = True


def erase_if_asked(driver: sqlite3.Connection | None, record: Any) -> None:
    if record.info.pop(_ERASE, False) and driver is not None:
        _empty_log(driver, _TRIES)


def _empty_log(driver: Any, tries: int) -> None:
    """A long reader, such as a backup, prevents it. A worker's housekeeping then does it later."""
    (usual,) = driver.execute("PRAGMA busy_timeout").fetchone()
    driver.execute(f"PRAGMA busy_timeout = {_WAIT_MILLISECONDS}")
    with contextlib.suppress(sqlite3.OperationalError):
        for _ in range(tries):
            is_busy, *_ = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_busy:
                break
            time.sleep(0.05)
    driver.execute(f"PRAGMA busy_timeout = {usual}")


def rewrite_if_small(database: sa.Engine) -> None:
    """Earlier releases left deleted rows in the file. Rewriting a large one would stall a start."""
    with contextlib.suppress(sa.exc.OperationalError), database.connect() as connection:
        run = connection.exec_driver_sql
        erase_after_commit(connection)
        if run("PRAGMA page_count").scalar_one() <= 16 * _PAGES:
            run("VACUUM")


def make_shrinkable(database: sa.Engine) -> None:
    """A SQLite file from release 0.1 has to be rewritten once."""
    if database.dialect.name == "sqlite":
        with database.connect() as connection:
            if not connection.exec_driver_sql("PRAGMA auto_vacuum").scalar():
                connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
                connection.exec_driver_sql("VACUUM")


def give_back(database: sa.Engine) -> bool:
    """Whether there is more."""
    if database.dialect.name != "sqlite":
        return False
    with database.connect() as connection:
        run = connection.exec_driver_sql
        free = run("PRAGMA freelist_count").scalar_one()
        if free := free * bool(run("PRAGMA auto_vacuum").scalar()):
            run("BEGIN IMMEDIATE")
            for _ in range(min(free, _PAGES)):  # Python's driver takes one step of it, a page
                run("PRAGMA incremental_vacuum(1)")
            connection.commit()
        _empty_log(connection.connection.driver_connection, tries=1)
    return bool(free > _PAGES)
