"""Submits, reads, cancels and forgets jobs."""

import hashlib
from contextlib import ExitStack
from typing import Any

import orjson
import sqlalchemy as sa

from app.config import Config
from app.datasets import service as datasets
from app.db.engine import count_up, new_id, page
from app.db.tables import jobs, now
from app.errors import Busy, InvalidInput, NotFound
from app.jobs.checks import check
from app.jobs.queue import Queue
from app.jobs.schemas import Job, JobQuery, JobRequest, Progress, Trial
from app.jobs.tasks import OpenJob, select_trials
from app.limits import reading_limits
from app.models import service as models
from app.schemas import Page, Paging

_TEMPORARY_SECONDS = 3600


def submit(
    database: sa.Engine, queue: Queue, config: Config, request: JobRequest, key: str | None
) -> Job:
    """With an idempotency key, the same request gives the same job, however often it is sent."""
    if key is None:
        return _create(database, queue, config, request, {})
    content = orjson.dumps(request.as_given(), option=orjson.OPT_SORT_KEYS)
    marks = {"idempotency_key": _digest(key.encode()), "fingerprint": _digest(content)}
    try:
        return _earlier(database, marks) or _create(database, queue, config, request, marks)
    except (sa.exc.IntegrityError, Busy):  # a concurrent retry may have got there first
        if job := _earlier(database, marks):
            return job
        raise


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _earlier(database: sa.Engine, marks: dict[str, str]) -> Job | None:
    with database.connect() as connection:
        query = jobs.select().where(jobs.c.idempotency_key == marks["idempotency_key"])
        row = connection.execute(query).first()
    if row and row.fingerprint != marks["fingerprint"]:
        detail = f"This Idempotency-Key belongs to {row.id}, a different request. Use a new key."
        raise InvalidInput("idempotency-key-reused", detail)
    return _described(row) if row else None


def _create(
    database: sa.Engine, queue: Queue, config: Config, request: JobRequest, marks: dict[str, str]
) -> Job:
    with database.connect() as connection:
        _refuse_if_full(connection, config)
        start = _warm_start(connection, request)
    sources = {"dataset": request.dataset}
    if request.validation and not isinstance(request.validation.holdout, float | None):
        sources["holdout"] = request.validation.holdout
    found = {
        role: datasets.resolve(database, source, reading_limits(config))
        for role, source in sources.items()
    }
    holdout = found["holdout"][1] if "holdout" in found else None
    plan, warnings = check(found["dataset"][1], holdout, request, config)
    plan.warm_start, job_id = start, new_id("job")

    with ExitStack() as stack:
        ids = {role: stored for role, (stored, _) in found.items() if stored}
        inline = {
            role: stack.enter_context(datasets.packed(found[role][1]))
            for role in found.keys() - ids
        }
        connection = stack.enter_context(database.begin())
        ids |= {
            role: datasets.insert(connection, packed, None, "inline").id
            for role, packed in inline.items()
        }
        count_up(connection, "jobs.submitted")  # its lock makes the queue's limit exact
        for dataset_id in ids.values():
            datasets.hold(connection, dataset_id)
        stored = request.model_copy(update={"dataset": ids["dataset"]})
        if stored.validation and holdout:
            stored.validation = stored.validation.model_copy(update={"holdout": ids["holdout"]})
        _refuse_if_full(connection, config)
        row = {
            "id": job_id,
            "status": "queued",
            "request": stored.as_given(),
            "plan": plan.model_dump(),
            "dataset_id": ids["dataset"],
            "holdout_id": ids.get("holdout"),
            "temporary": request.temporary,
            "progress": Progress().model_dump(),
            "warnings": [notice.model_dump() for notice in warnings],
            "attempts": 0,
        }
        connection.execute(jobs.insert(), row | marks)
        job = OpenJob.lock(connection, job_id)
        assert job is not None
        job.advance(queue)
    return _described(job.row)


def count(connection: sa.Connection, status: str) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(jobs.c.status == status)) or 0


def _refuse_if_full(connection: sa.Connection, config: Config) -> None:
    if count(connection, "queued") >= config.max_queued_jobs:
        raise Busy(
            "queue-full",
            f"{config.max_queued_jobs:,} jobs are queued, which is the limit. Retry later, add "
            "workers, or raise WIDEMARGIN_MAX_QUEUED_JOBS.",
        )


def _warm_start(connection: sa.Connection, request: JobRequest) -> str | None:
    """The version that the reference means now."""
    if request.warm_start is None:
        return None
    row = models.find(connection, request.warm_start)
    if row.description["task"] != request.task:
        detail = f"warm_start: that model is for {row.description['task']}, and this job for "
        raise InvalidInput(
            "invalid-warm-start", f"{detail}{request.task}. Choose another, or none."
        )
    return f"{row.name}@{row.version}"


def find(connection: sa.Connection, job_id: str) -> Job:
    query = jobs.select().where(jobs.c.id == job_id)
    if job_id == "latest":
        query = jobs.select().where(~jobs.c.temporary).order_by(jobs.c.created_at.desc()).limit(1)
    row = None if "\0" in job_id else connection.execute(query).first()
    if row is None:
        raise NotFound(
            "job-not-found", f"There is no job {job_id[:100]!r}. GET /v1/jobs lists them."
        )
    return _described(row)


def listing(connection: sa.Connection, wanted: JobQuery) -> Page[Job]:
    query = jobs.select().where(~jobs.c.temporary).order_by(jobs.c.created_at.desc(), jobs.c.id)
    if wanted.status:
        query = query.where(jobs.c.status == wanted.status)
    rows, total = page(connection, query, wanted.slice)
    return Page(items=[_described(row) for row in rows], total=total)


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


def _described(row: Any) -> Job:
    return Job.model_validate(row, from_attributes=True)
