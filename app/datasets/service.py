"""Stores, finds and deletes datasets."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import sqlalchemy as sa

from app.datasets import uses
from app.datasets.schemas import Dataset, DatasetQuery
from app.db import blobs
from app.db.engine import new_id, page
from app.db.tables import datasets
from widemargin.caller import stop_if_gone
from widemargin.errors import NotFound
from widemargin.schemas import DatasetRecord, Page
from widemargin.tables import StoredTable, Table, write_table


@dataclass(frozen=True)
class Packed:
    """A table that is ready to store, so that the transaction has only to copy it."""

    id: str
    description: dict[str, Any]
    file: BinaryIO


@contextmanager
def packed(table: Table, dataset_id: str | None = None, **about: Any) -> Iterator[Packed]:
    """`about` has an upload's `options` and `sha256`."""
    description = about | table.description()
    with tempfile.TemporaryFile() as file:
        write_table(table, file)
        if "sha256" not in description:
            description["sha256"] = digest(file)
        yield Packed(dataset_id or new_id("ds"), description, file)


def digest(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def insert(connection: sa.Connection, table: Packed, name: str | None, state: str) -> Dataset:
    blobs.write(connection, table.id, table.file)
    stop_if_gone()
    row = {"id": table.id, "name": name or table.id, "description": table.description}
    statement = datasets.insert().values(**row, state=state).returning(datasets)
    return _described(connection.execute(statement).one())


def insert_output(connection: sa.Connection, table: Packed, name: str | None, of: str) -> Dataset:
    """That of a batch on a temporary dataset is temporary too."""
    state = connection.scalar(sa.select(datasets.c.state).filter_by(id=of))
    return insert(connection, table, name, "temporary" if state == "temporary" else "listed")


def find(connection: sa.Connection, reference: str, max_columns: int | None = None) -> Dataset:
    """By id, or else the newest of that name that is not temporary."""
    by_id = (datasets.c.id == reference) & datasets.c.state.in_(uses.PRESENT)
    by_name = (datasets.c.name == reference) & (datasets.c.state == "listed")
    query = datasets.select().where(by_id | by_name)
    query = query.order_by((datasets.c.id == reference).desc(), datasets.c.created_at.desc())
    row = None if "\0" in reference else connection.execute(query.limit(1)).first()
    if row is None:
        raise _not_found(reference)
    return _described(row, max_columns)


def listing(connection: sa.Connection, asked: DatasetQuery) -> Page[Dataset]:
    query = datasets.select().where(datasets.c.state == "listed")
    rows, total = page(connection, query.order_by(datasets.c.created_at.desc()), asked.slice)
    return Page(items=[_described(row, asked.max_columns) for row in rows], total=total)


def record(connection: sa.Connection, dataset_id: str) -> DatasetRecord:
    """Also of a deleted dataset that a job still holds."""
    found = _described(
        connection.execute(datasets.select().where(datasets.c.id == dataset_id)).one()
    )
    found.sha256 = found.sha256 or blobs.sha256(connection, dataset_id)
    return DatasetRecord.model_validate(found, from_attributes=True)


def stored(database: sa.Engine, dataset_id: str) -> StoredTable:
    """For reading a part of it."""
    blob = blobs.RangeReader(database, dataset_id)
    return StoredTable(blob.read, blob.size)


def hold(connection: sa.Connection, job_id: str, dataset_id: str, position: int | None) -> None:
    """The dataset's rows stay until the job has ended, even if it is deleted."""
    alive = datasets.update().where(datasets.c.id == dataset_id, datasets.c.state != "deleted")
    if not connection.execute(alive.values(state=datasets.c.state)).rowcount:
        raise _not_found(dataset_id)
    uses.add(connection, job_id, dataset_id, position)


def delete(connection: sa.Connection, reference: str) -> None:
    dataset_id = find(connection, reference).id
    connection.execute(datasets.update().where(datasets.c.id == dataset_id).values(state="deleted"))
    uses.purge(connection)


def _described(row: Any, max_columns: int | None = None) -> Dataset:
    description = row.description | {"columns": row.description["columns"][:max_columns]}
    return Dataset(id=row.id, name=row.name, created_at=row.created_at, **description)


def _not_found(reference: str) -> NotFound:
    detail = f"There is no dataset {reference[:100]!r}. GET /v1/datasets lists them."
    return NotFound("dataset-not-found", detail)
