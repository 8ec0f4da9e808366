"""Checks a training job, and submits it."""

from typing import NamedTuple

import sqlalchemy as sa

from app.config import Config
from app.datasets import reading as datasets
from app.jobs import turns, workers
from app.jobs.schemas import Job, JobCheck, JobRequest
from app.jobs.service import described
from app.jobs.submission import Source, Submission
from app.models import service as models
from widemargin.errors import Notice
from widemargin.tables import Table
from widemargin.training.checks import Plan, check
from widemargin.training.inputs import choose


class _Checked(NamedTuple):
    plan: Plan
    warnings: list[Notice]
    table: Table
    dataset: Source
    holdout: Source | None


def create(request: JobRequest, submission: Submission) -> Job:
    plan, warnings, _, dataset, holdout = _checked(request, submission.database, submission.config)
    place, row = turns.of_training(plan.applied_to(request), plan), {"plan": plan.model_dump()}
    with submission.storing(place, submission.asked, dataset, holdout, **row) as job:
        job.warn(*warnings)
        return described(job.connection, job.row)


def dry_run(request: JobRequest, database: sa.Engine, config: Config) -> JobCheck:
    plan, warnings, table, *_ = _checked(request, database, config)
    settled = plan.applied_to(request)
    selection = choose(table, settled, plan.max_classes)
    return JobCheck(
        task=settled.task,
        classes=selection.classes,
        positive=settled.positive,
        columns=selection.columns,
        choices=plan.choices,
        warnings=warnings,
    )


def _checked(request: JobRequest, database: sa.Engine, config: Config) -> _Checked:
    limits = config.limits
    with database.connect() as connection:
        start = models.find(connection, request.warm_start) if request.warm_start else None
        config = _for_workers(connection, config)
    task = start.description["task"] if start else None
    ids, table = datasets.resolve(database, request.dataset, limits)
    held, holdout = None, None
    if request.validation and not isinstance(request.validation.holdout, float | None):
        held, holdout = datasets.for_models(database, request.validation.holdout, limits)
    plan, warnings = check(table, holdout, request, config, task)
    plan.warm_start = f"{start.name}@{start.version}" if start else None
    return _Checked(plan, warnings, table, ids or table, held)


def _for_workers(connection: sa.Connection, config: Config) -> Config:
    """A job must also fit the roomiest live worker, whose container may allow less."""
    known = [each.job_memory for each in workers.live(connection, config.worker_timeout)]
    roomiest = max(filter(None, known), default=config.job_memory)
    return config.model_copy(update={"job_memory": min(config.job_memory, roomiest)})
