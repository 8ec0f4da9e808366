"""Reads an upload, and stores its rows beside the file that models will read their own way."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

import sqlalchemy as sa

from app.datasets import service, uses
from app.datasets.schemas import Dataset, UploadOptions
from app.db import blobs
from app.db.engine import new_id
from app.db.tables import datasets
from widemargin.caller import reserve
from widemargin.tables import Limits, Source
from widemargin.tables.reading import opened, read_opened

_UNTYPED = ("csv", "xlsx", "arff")  # of other formats, the typed rows lose nothing
_LARGE = 1 << 20  # bytes, whose writing is worth a transaction of its own while they are parsed


def create(
    database: sa.Engine, path: Path, name: str, options: UploadOptions, limits: Limits
) -> Dataset:
    dataset_id, source = new_id("ds"), Source(options, limits, reserve)
    file_id, staged = uses.file_id(dataset_id), list[Future[None]]()
    given = options.model_dump(exclude_defaults=True, exclude={"name", "temporary"})

    def write(connection: sa.Connection) -> None:
        with path.open("rb") as file:
            blobs.write(connection, file_id, file)

    def stage() -> None:
        """The row lets housekeeping find the file, should this process die."""
        with database.begin() as connection:
            write(connection)
            row = {"id": file_id, "name": file_id, "description": {}, "state": "uploading"}
            connection.execute(datasets.insert(), row)

    try:
        with path.open("rb") as file, ThreadPoolExecutor() as threads:  # which end first
            sha256 = threads.submit(service.digest, file)
            with opened(path, source) as (plain, head):
                if source.format in _UNTYPED and path.stat().st_size > _LARGE:
                    staged.append(threads.submit(copy_context().run, stage))
                table = read_opened(plain, head, source)
        with (
            service.packed(table, dataset_id, options=given, sha256=sha256.result()) as rows,
            database.begin() as connection,
        ):
            if staged:
                staged[0].result()
                connection.execute(datasets.delete().where(datasets.c.id == file_id))
            elif source.format in _UNTYPED or source.faults:
                write(connection)
            state = "temporary" if options.temporary else "listed"
            return service.insert(connection, rows, name, state)
    except Exception:
        if staged and not staged[0].exception():
            with database.begin() as connection:
                blobs.delete(connection, sa.select(datasets.c.id).filter_by(id=file_id))
        raise
