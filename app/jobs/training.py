"""Submits a training job."""

import sqlalchemy as sa

from app.config import Config
from app.datasets import reading as datasets
from app.errors import InvalidInput
from app.jobs import workers
from app.jobs.checks import check
from app.jobs.schemas import Job, JobRequest
from app.jobs.service import described
from app.jobs.submission import Submission
from app.limits import reading_limits
from app.models import service as models


def create(request: JobRequest, submission: Submission) -> Job:
    database, limits = submission.database, reading_limits(submission.config)
    with database.connect() as connection:
        start = models.find(connection, request.warm_start) if request.warm_start else None
        config = _for_workers(connection, submission.config)
    task = start.description["task"] if start else None
    if task and "task" in request.model_fields_set and task != request.task:
        detail = f"warm_start: that model is for {task}, and this job for {request.task}."
        raise InvalidInput("invalid-warm-start", f"{detail} Choose another, or none.")
    ids, table = datasets.resolve(database, request.dataset, limits)
    held, holdout = None, None
    if request.validation and not isinstance(request.validation.holdout, float | None):
        held, holdout = datasets.for_models(database, request.validation.holdout, limits)
    plan, warnings = check(table, holdout, request, config, task)
    plan.warm_start = f"{start.name}@{start.version}" if start else None
    with submission.storing(submission.asked, ids or table, held, plan=plan.model_dump()) as job:
        job.warn(*warnings)
        job.advance(submission.queue)
    return described(job.row)


def _for_workers(connection: sa.Connection, config: Config) -> Config:
    """A job must also fit the roomiest live worker, whose container may allow less."""
    known = [each.job_memory for each in workers.live(connection, config.worker_timeout)]
    roomiest = max(filter(None, known), default=config.job_memory)
    return config.model_copy(update={"job_memory": min(config.job_memory, roomiest)})
