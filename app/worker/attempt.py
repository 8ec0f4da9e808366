"""What one try at a task writes to the database.

Tasks run at least once, and a worker that seemed dead may come back. So a try writes nothing once
its job has ended, or the queue has given its workflow to another worker.
"""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import sqlalchemy as sa

from app.datasets import service as datasets
from app.datasets import uses
from app.db import workspaces
from app.db.tables import jobs, now
from app.jobs import parts, queue
from app.jobs.locking import OpenJob
from app.jobs.statistics import observe_fit
from app.jobs.workers import NO_WORKERS
from app.models import service as models
from app.web.problems import Problem
from app.worker.messages import Ended, NewDataset, NewModel, Order, Part
from widemargin.quality.metrics import LOWER_IS_BETTER
from widemargin.tasks import Task
from widemargin.training.job import Report
from widemargin.training.search import Trial

MAX_TRIES = 3

_LONGEST_TICK = 2.0  # seconds; a longer silence was a freeze or an outage


class Unwanted(Exception):
    """The job has ended, or another worker has taken the task over."""


@contextmanager
def own_job(database: sa.Engine, job_id: str) -> Iterator[OpenJob]:
    with database.begin() as connection:
        if not ((job := OpenJob.lock(connection, job_id)) and queue.is_still_ours(connection)):
            raise Unwanted
        with workspaces.inside(job.row.workspace):
            yield job


class Attempt:
    def __init__(self, database: sa.Engine, job_id: str, task_id: str) -> None:
        self._database, self._job_id, self._task_id = database, job_id, task_id
        self._number, self._ticked_at = 0, time.monotonic()

    def _open(self) -> AbstractContextManager[OpenJob]:
        return own_job(self._database, self._job_id)

    def _clock(self, job: OpenJob) -> dict[str, Any]:
        """It runs only while a try is at work, and no faster for several."""
        worked, self._ticked_at = time.monotonic() - self._ticked_at, time.monotonic()
        uncounted = job.row.now - (job.row.clock_at or 0)
        seconds = max(0, min(worked, uncounted, _LONGEST_TICK))
        return {"clock": job.row.clock + seconds, "clock_at": job.row.now}

    def _tries(self, job: OpenJob, count: int) -> dict[str, int]:
        others = {key: value for key, value in job.row.tries.items() if key != self._task_id}
        return others | ({self._task_id: count} if count else {})

    def claim(self, task: Task[Any]) -> Order | None:
        """None if the task has had all its tries."""
        with self._open() as job:
            number = job.row.tries.get(self._task_id, 0) + 1
            job.update(
                {"stage": task.stage, "trial": None, "fold": None},
                status="running",
                tries=self._tries(job, number),
                attempts=max(job.row.attempts, min(number, MAX_TRIES)),
                started_at=sa.func.coalesce(jobs.c.started_at, now()),
                warnings=[each for each in job.row.warnings if each["code"] != NO_WORKERS.code],
            )
        self._number = number
        return Order(dict(job.row._mapping), task) if number <= MAX_TRIES else None

    def count_from_now(self) -> None:
        self._ticked_at = time.monotonic()

    def tick(self, report: Report | None) -> None:
        with self._open() as job:
            job.update(report.as_progress() if report else None, **self._clock(job))

    def show(self, trial: Trial) -> None:
        """It may lead until its task ends, when the search ranks them all."""
        with self._open() as job:
            job.save(trial)
            best, metric = job.row.progress["best_score"], job.row.progress["metric"]
            sign = -1 if metric in LOWER_IS_BETTER else 1
            if trial.mean is not None and (best is None or sign * trial.mean > sign * best):
                job.update({"best_score": trial.mean, "best_trial": trial.number})

    def store(self, part: Part) -> None:
        with self._open() as job:
            parts.write(job.connection, self._job_id, part.name, part.content)

    def hand_back(self) -> None:
        """Leave the task as if this try had never begun."""
        with self._open() as job:
            job.update(tries=self._tries(job, self._number - 1), **self._clock(job))
            if job.row.progress["stage"] == "fitting" and not job.row.progress.get("cells"):
                attempts = min(job.row.attempts, self._number - 1)
                job.update({"stage": "queued"}, status="queued", attempts=attempts)

    def finish(self, ended: Ended) -> None:
        """One transaction stores a model and ends its job, so it never has two, or half of one."""
        with self._open() as job:
            if isinstance(made := ended.made, NewModel):
                _publish(job, made)
            elif isinstance(made, NewDataset):
                source = job.row.dataset_id
                dataset = datasets.insert_output(job.connection, made.table, made.name, source)
                job.warn(*made.warnings)
                job.end("succeeded", output=dataset.id)
            elif ended.fault:
                job.end("failed", Problem.of(ended.fault.refusal))
            else:
                job.update(tries=self._tries(job, 0), **self._clock(job))


def _publish(job: OpenJob, model: NewModel) -> None:
    request, facts = job.row.request, model.facts
    name = request.get("model") or f"model-{job.row.id[-12:]}"
    added = models.add(job.connection, name, facts, model.content, job.row.temporary)
    uses.pass_to_model(job.connection, job.row.id, added.id, inline=not facts.forget)
    job.warn(*facts.warnings)
    solved = {"boundaries_done": model.boundaries, "boundaries": model.boundaries}
    violation = facts.certificate and facts.certificate.kkt_violation
    job.update(solved | {"iterations": facts.iterations, "kkt_violation": violation})
    job.end("succeeded", model=f"{name}@{added.version}")
    observe_fit(job.connection, facts.fit_seconds or 0.0)
