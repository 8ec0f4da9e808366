"""Gives the room of deleted rows back to the disk. PostgreSQL reuses it without our help."""

import sqlalchemy as sa

_PAGES = 4096  # at a time, so that other writers do not wait long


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
        if not (run("PRAGMA auto_vacuum").scalar() and free > _PAGES // 16):
            return False
        run("BEGIN IMMEDIATE")
        for _ in range(min(free, _PAGES)):  # Python's driver takes one step of it, a page
            run("PRAGMA incremental_vacuum(1)")
        connection.commit()
        run("PRAGMA wal_checkpoint(PASSIVE)")
    return bool(free > _PAGES)
