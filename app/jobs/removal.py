"""Deletes an ended job."""

import sqlalchemy as sa

from app.db import space
from app.db.tables import jobs
from app.errors import Conflict
from app.jobs.service import find


def delete(connection: sa.Connection, job_id: str) -> None:
    job = find(connection, job_id)
    if not job.finished_at:
        detail = f"{job.id} is {job.status}. Wait for it, or POST /v1/jobs/{job.id}/cancel first."
        raise Conflict("job-not-ended", detail)
    connection.execute(jobs.delete().where(jobs.c.id == job.id))
    space.erase_after_commit(connection)
