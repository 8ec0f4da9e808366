"""Submits a training job."""

import sqlalchemy as sa

from app.datasets import service as datasets
from app.errors import InvalidInput
from app.jobs.checks import check
from app.jobs.schemas import Job, JobRequest
from app.jobs.service import described
from app.jobs.submission import Submission
from app.limits import reading_limits
from app.models import service as models


def create(request: JobRequest, submission: Submission) -> Job:
    database, limits = submission.database, reading_limits(submission.config)
    with database.connect() as connection:
        start = _warm_start(connection, request)
    ids, table = datasets.resolve(database, request.dataset, limits)
    held, holdout = list[str](), None
    if request.validation and not isinstance(request.validation.holdout, float | None):
        held, holdout = datasets.resolve(database, request.validation.holdout, limits)
    plan, warnings = check(table, holdout, request, submission.config)
    plan.warm_start = start
    sources = ids or table, held or holdout
    with submission.storing(submission.asked, *sources, plan=plan.model_dump()) as job:
        job.warn(*warnings)
        job.advance(submission.queue)
    return described(job.row)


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
