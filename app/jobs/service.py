"""Reads, cancels and deletes jobs."""

from typing import Any

import sqlalchemy as sa

from app.db import tags, vacuum
from app.db.engine import page
from app.db.tables import jobs, now, trials
from app.jobs import parts, turns
from app.jobs.locking import OpenJob, select_trials
from app.jobs.queue import Queue
from app.jobs.schemas import Job, JobQuery, Progress, Trial
from widemargin.errors import Conflict, NotFound
from widemargin.schemas import Page, Paging

_TEMPORARY_SECONDS = 3600


def count(connection: sa.Connection, status: str) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(jobs.c.status == status)) or 0


def find(connection: sa.Connection, job_id: str) -> Job:
    query = jobs.select().where(jobs.c.id == job_id)
    if job_id == "latest":
        query = jobs.select().where(~jobs.c.temporary).order_by(jobs.c.created_at.desc()).limit(1)
    row = None if "\0" in job_id else connection.execute(query).first()
    if row is None:
        raise NotFound(
            "job-not-found", f"There is no job {job_id[:100]!r}. GET /v1/jobs lists them."
        )
    return described(connection, row)


def listing(connection: sa.Connection, wanted: JobQuery) -> Page[Job]:
    query = jobs.select().where(~jobs.c.temporary).order_by(jobs.c.created_at.desc(), jobs.c.id)
    query = query.filter_by(**wanted.model_dump(include={"status", "kind"}, exclude_none=True))
    query = query.where(*tags.having(jobs.c.tags, wanted.tag))
    rows, total = page(connection, query, wanted.slice)
    return Page(items=[described(connection, row) for row in rows], total=total)


def list_trials(connection: sa.Connection, job_id: str, paging: Paging) -> Page[Trial]:
    rows, total = page(connection, select_trials(find(connection, job_id).id), paging.slice)
    return Page(items=[Trial.model_validate(row.description) for row in rows], total=total)


def cancel(connection: sa.Connection, job_id: str) -> Job:
    job_id = find(connection, job_id).id
    if job := OpenJob.lock(connection, job_id):
        job.end("cancelled")
    return find(connection, job_id)


def delete(connection: sa.Connection, job_id: str) -> None:
    job = find(connection, job_id)
    if not job.finished_at:
        detail = f"{job.id} is {job.status}. Wait for it, or POST /v1/jobs/{job.id}/cancel first."
        raise Conflict("job-not-ended", detail)
    connection.execute(jobs.delete().where(jobs.c.id == job.id))
    vacuum.erase_after_commit(connection)


def unfinished_among(connection: sa.Connection, ids: list[str]) -> list[str]:
    query = sa.select(jobs.c.id).where(jobs.c.id.in_(ids), jobs.c.finished_at.is_(None))
    return list(connection.scalars(query))


def queue_again(database: sa.Engine, queue: Queue) -> None:
    """The jobs that an earlier release left unfinished start again from their requests."""
    left = jobs.c.finished_at.is_(None) & jobs.c.tries.is_(None)
    with database.connect() as connection:
        ids = connection.scalars(sa.select(jobs.c.id).where(left).order_by(jobs.c.created_at)).all()
    fresh = {"status": "queued", "progress": Progress().model_dump(), "tries": {}, "clock": 0}
    for job_id in ids:
        with database.begin() as connection:
            again = jobs.update().where(left, jobs.c.id == job_id).values(fresh).returning(jobs)
            if job := connection.execute(again).first():
                connection.execute(trials.delete().where(trials.c.job_id == job_id))
                parts.delete(connection, job_id)
                queue.put(connection, job)
    queue.forget_older_versions()


def purge(connection: sa.Connection, days: float) -> None:
    age = now() - jobs.c.finished_at
    expired = (age > days * 86400) | (jobs.c.temporary & (age > _TEMPORARY_SECONDS))
    connection.execute(jobs.delete().where(expired))


def described(connection: sa.Connection, row: Any) -> Job:
    job = Job.model_validate({**row._mapping, "choices": row.plan.get("choices", [])})
    if job.status == "queued":
        job.waiting_for = turns.waiting_for(connection, row)
    elif job.status == "running":
        job.seconds_left = turns.seconds_left(row)
    return job
