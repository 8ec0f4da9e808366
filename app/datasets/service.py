"""Stores, finds and deletes datasets."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

import sqlalchemy as sa

from app.datasets.schemas import Dataset, InlineDataset
from app.db import blobs
from app.db.engine import new_id, page
from app.db.tables import datasets, jobs
from app.errors import NotFound
from app.schemas import Page, Paging
from app.tables import Limits, Table, from_json, load_table, write_table


@dataclass(frozen=True)
class Packed:
    """A table that is ready to store, so that the transaction has only to copy it."""

    id: str
    description: dict[str, Any]
    file: BinaryIO


@contextmanager
def packed(table: Table) -> Iterator[Packed]:
    description = {
        "n_rows": table.n_rows,
        "n_columns": table.n_columns,
        "columns": [column.model_dump(mode="json") for column in table.columns],
        "default_target": table.default_target,
        "recognised": table.recognised.model_dump(mode="json"),
        "warnings": [notice.model_dump() for notice in table.warnings],
    }
    with tempfile.TemporaryFile() as file:
        write_table(table, file)
        yield Packed(new_id("ds"), description, file)


def insert(connection: sa.Connection, table: Packed, name: str | None, state: str) -> Dataset:
    blobs.write(connection, table.id, table.file)
    row = {"id": table.id, "name": name or table.id, "description": table.description}
    statement = datasets.insert().values(**row, state=state).returning(datasets)
    return _described(connection.execute(statement).one())


def create(database: sa.Engine, table: Table, name: str | None) -> Dataset:
    with packed(table) as ready, database.begin() as connection:
        return insert(connection, ready, name, "listed")


def find(connection: sa.Connection, reference: str) -> Dataset:
    """By id, or else the newest of that name."""
    named = (datasets.c.id == reference) | (datasets.c.name == reference)
    query = datasets.select().where(named, datasets.c.state != "deleted")
    query = query.order_by((datasets.c.id == reference).desc(), datasets.c.created_at.desc())
    row = None if "\0" in reference else connection.execute(query.limit(1)).first()
    if row is None:
        raise _not_found(reference)
    return _described(row)


def listing(connection: sa.Connection, paging: Paging) -> Page[Dataset]:
    query = datasets.select().where(datasets.c.state == "listed")
    rows, total = page(connection, query.order_by(datasets.c.created_at.desc()), paging.slice)
    return Page(items=[_described(row) for row in rows], total=total)


def load(database: sa.Engine, dataset_id: str) -> Table:
    with database.connect() as connection:
        content = blobs.mapped(connection, dataset_id)
    return load_table(content)


def resolve(
    database: sa.Engine, source: str | InlineDataset, limits: Limits
) -> tuple[str | None, Table]:
    """The table that a request means, and its id if it is a stored one."""
    if isinstance(source, InlineDataset):
        return None, from_json(source.X, source.y, limits)
    with database.connect() as connection:
        dataset_id = find(connection, source).id
    return dataset_id, load(database, dataset_id)


def hold(connection: sa.Connection, dataset_id: str) -> None:
    """Keep the dataset from being deleted until this transaction, which adds a job on it, ends."""
    alive = datasets.update().where(datasets.c.id == dataset_id, datasets.c.state != "deleted")
    if not connection.execute(alive.values(state=datasets.c.state)).rowcount:
        raise _not_found(dataset_id)


def delete(connection: sa.Connection, reference: str) -> None:
    dataset_id = find(connection, reference).id
    connection.execute(datasets.update().where(datasets.c.id == dataset_id).values(state="deleted"))
    purge(connection)


def purge(connection: sa.Connection) -> None:
    """Drop deleted datasets that no job waits for, and inline ones whose jobs are forgotten."""
    users = sa.exists().where(datasets.c.id.in_([jobs.c.dataset_id, jobs.c.holdout_id]))
    deleted = (datasets.c.state == "deleted") & ~users.where(jobs.c.finished_at.is_(None))
    forgotten = (datasets.c.state == "inline") & ~users
    blobs.delete(connection, sa.select(datasets.c.id).where(deleted | forgotten))


def _described(row: Any) -> Dataset:
    return Dataset(id=row.id, name=row.name, created_at=row.created_at, **row.description)


def _not_found(reference: str) -> NotFound:
    detail = f"There is no dataset {reference[:100]!r}. GET /v1/datasets lists them."
    return NotFound("dataset-not-found", detail)
