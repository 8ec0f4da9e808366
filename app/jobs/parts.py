"""Arrays that one task of a job leaves for a later one. They go when the job ends."""

import io

import sqlalchemy as sa

from app.db import blobs
from app.db.engine import new_id
from app.db.tables import job_parts


def write(connection: sa.Connection, job_id: str, name: str, content: bytes) -> None:
    blobs.delete(connection, _ids(job_id, "").where(job_parts.c.name == name), erase=False)
    blobs.write(connection, part_id := new_id("part"), io.BytesIO(content))
    connection.execute(job_parts.insert(), {"id": part_id, "job_id": job_id, "name": name})


def read(connection: sa.Connection, job_id: str, prefix: str) -> list[bytes]:
    """All whose names begin so."""
    found = connection.scalars(_ids(job_id, prefix).order_by(job_parts.c.name)).all()
    return [blobs.read(connection, part_id) for part_id in found]


def ranges(database: sa.Engine, job_id: str, name: str) -> blobs.RangeReader:
    with database.connect() as connection:
        part_id = connection.scalars(_ids(job_id, name)).one()
    return blobs.RangeReader(database, part_id)


def delete(connection: sa.Connection, job_id: str, prefix: str = "") -> None:
    blobs.delete(connection, _ids(job_id, prefix), erase=False)  # its dataset's deletion will


def _ids(job_id: str, prefix: str) -> sa.Select[str]:
    return sa.select(job_parts.c.id).where(
        job_parts.c.job_id == job_id, job_parts.c.name.startswith(prefix)
    )
