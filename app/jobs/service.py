"""Reads, cancels and forgets jobs."""

from typing import Any

import sqlalchemy as sa

from app.db import tags
from app.db.engine import page
from app.db.tables import jobs, now
from app.errors import NotFound
from app.jobs.schemas import Job, JobQuery, Trial
from app.jobs.tasks import OpenJob, select_trials
from app.schemas import Page, Paging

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
    return described(row)


def listing(connection: sa.Connection, wanted: JobQuery) -> Page[Job]:
    query = jobs.select().where(~jobs.c.temporary).order_by(jobs.c.created_at.desc(), jobs.c.id)
    query = query.filter_by(**wanted.model_dump(include={"status", "kind"}, exclude_none=True))
    query = query.where(*tags.having(jobs.c.tags, wanted.tag))
    rows, total = page(connection, query, wanted.slice)
    return Page(items=[described(row) for row in rows], total=total)


def list_trials(connection: sa.Connection, job_id: str, paging: Paging) -> Page[Trial]:
    rows, total = page(connection, select_trials(find(connection, job_id).id), paging.slice)
    return Page(items=[Trial.model_validate(row.description) for row in rows], total=total)


def cancel(connection: sa.Connection, job_id: str) -> Job:
    job_id = find(connection, job_id).id
    if job := OpenJob.lock(connection, job_id):
        job.end("cancelled")
    return find(connection, job_id)


def purge(connection: sa.Connection, days: float) -> None:
    age = now() - jobs.c.finished_at
    expired = (age > days * 86400) | (jobs.c.temporary & (age > _TEMPORARY_SECONDS))
    connection.execute(jobs.delete().where(expired))


def described(row: Any) -> Job:
    return Job.model_validate({**row._mapping, "choices": row.plan.get("choices", [])})
