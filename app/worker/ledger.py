"""What one try at a task writes to the database.

Tasks run at least once, and a worker that seemed dead may come back. So each try takes the task
with a token of its own, and writes nothing once the task is gone or has another's token.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from app.datasets import service as datasets
from app.datasets import uses
from app.db.engine import new_id
from app.db.tables import jobs, now, tasks
from app.db.tables import trials as stored_trials
from app.errors import Notice
from app.jobs import parts, search
from app.jobs.queue import Queue
from app.jobs.schemas import BatchRequest, JobRequest, Progress, Trial
from app.jobs.statistics import observe_fit
from app.jobs.tasks import SEARCH_SHARE, OpenJob, Work
from app.jobs.workers import NO_WORKERS
from app.models import service as models
from app.problems import Problem
from app.worker.messages import BatchOrder, Ended, Fitted, Order, Part, Report, Scored

MAX_TRIES = 3

_WORKER_LOST = Problem.named(
    "worker-lost", 500, "The worker died or froze, perhaps because its machine ran out of memory."
)
_FAULT = Problem.named(
    "internal-error", 500, "The job met a fault in every try. The worker's log has the details."
)


class Lost(Exception):
    """The task is finished, cancelled, or someone else's."""


class Try:
    def __init__(self, database: sa.Engine, queue: Queue, task_id: str) -> None:
        self._database, self._queue, self._token = database, queue, new_id("try")
        self._is_task = tasks.c.id == task_id

    @contextmanager
    def _open(self, *, owned: bool = True) -> Iterator[tuple[OpenJob, Any]]:
        with self._database.begin() as connection:
            job_id = connection.scalar(sa.select(tasks.c.job_id).where(self._is_task))
            job = OpenJob.lock(connection, job_id) if job_id else None
            task = connection.execute(tasks.select().where(self._is_task)).first()
            if job is None or task is None or (owned and task.owner != self._token):
                raise Lost
            others = sa.select(tasks.c.id).where(
                tasks.c.job_id == job_id, tasks.c.owner.is_not(None), ~self._is_task
            )
            job.tick(was_working=owned or connection.scalar(others.limit(1)) is not None)
            yield job, task

    def _set(self, job: OpenJob, **values: Any) -> None:
        job.connection.execute(tasks.update().where(self._is_task).values(values))

    def claim(self) -> Order | BatchOrder | None:
        """What to do, or None if the task was given up on instead."""
        with self._open(owned=False) as (job, task):
            work = Work.model_validate(task.work)
            pending = [trial for trial in job.trials(work.trials) if _awaits(trial, work)]
            pending.sort(key=lambda trial: work.trials.index(trial.number))
            # The same token means that this claim is being repeated after a lost connection.
            tries = task.attempts + (task.owner != self._token)
            if tries > MAX_TRIES:
                fault = Problem.model_validate(task.last_fault) if task.last_fault else _WORKER_LOST
                fault = fault.model_copy(
                    update={"detail": f"Gave up after {MAX_TRIES} tries. {fault.detail}"}
                )
                if not pending:
                    self._conclude(job, work, Ended(error=None if work.trials else fault))
                    return None
                job.record(pending.pop(0).number, {}, b"", 0, status="failed", error=fault)
                tries = 1  # that candidate is to blame, and the others get their turn
            self._set(job, owner=self._token, attempts=tries, last_fault=None)
            started = sa.func.coalesce(jobs.c.started_at, now())
            warnings = [each for each in job.row.warnings if each["code"] != NO_WORKERS.code]
            attempts = max(job.row.attempts, tries)
            job.update(status="running", attempts=attempts, started_at=started, warnings=warnings)
            if job.row.kind == "batch":
                job.report(stage="scoring")
                return BatchOrder(job.row.id, job.row.model, BatchRequest(**job.row.request), work)
            job.report(stage="validating" if work.trials else "fitting", trial=None, fold=None)
            return _order(job, work, pending)

    def give_up(self) -> None:
        """End the job without reading any of it, since something there makes every try fail."""
        with self._database.begin() as connection:
            job_id = connection.scalar(sa.select(tasks.c.job_id).where(self._is_task))
            if job_id and (job := OpenJob.lock(connection, job_id)):
                connection.execute(stored_trials.delete().where(stored_trials.c.job_id == job_id))
                job.update(attempts=MAX_TRIES, progress=Progress().model_dump())
                job.end("failed", _FAULT)

    def check(self) -> None:
        with self._database.connect() as connection:
            if connection.scalar(sa.select(tasks.c.owner).where(self._is_task)) != self._token:
                raise Lost

    def report(self, report: Report) -> None:
        progress = report.solve
        with self._open() as (job, _):
            job.report(
                iterations=progress.iterations,
                kkt_violation=progress.violation,
                boundaries_done=progress.boundaries_done,
                boundaries=progress.boundaries,
                trial=report.trial,
                fold=report.fold,
            )

    def record(self, result: Scored | Part) -> None:
        with self._open() as (job, _):
            if isinstance(result, Part):
                self._pass_on(job, result)
            else:
                job.record(
                    result.number, result.scores, result.saved, result.seconds, **result.ending
                )

    def hand_back(self) -> None:
        """Leave the task as if this try had never begun."""
        with self._open() as (job, task):
            self._set(job, owner=None, attempts=task.attempts - 1)
            if job.row.progress["stage"] == "fitting" and not job.row.progress.get("cells"):
                job.update(status="queued", attempts=min(job.row.attempts, task.attempts - 1))
                job.report(stage="queued")

    def finish(self, ended: Ended) -> None:
        with self._open() as (job, task):
            if ended.retry and ended.error:
                self._set(job, owner=None, last_fault=ended.error.model_dump())
            elif ended.retry:  # the database was away, which is no fault of the job's
                self._set(job, owner=None, attempts=task.attempts - 1)
            else:
                self._conclude(job, Work.model_validate(task.work), ended)

    def _conclude(self, job: OpenJob, work: Work, ended: Ended) -> None:
        if ended.model:
            _succeed(job, ended.model)
        elif output := ended.output:
            dataset = datasets.insert(job.connection, output.table, output.name, "listed")
            job.warn(*output.warnings)
            job.end("succeeded", output=dataset.id)
        elif ended.error:
            job.end("failed", ended.error)
        elif work.trials or ended.part:
            job.connection.execute(tasks.delete().where(self._is_task))
            if ended.part:
                self._pass_on(job, ended.part)
            job.advance(self._queue)

    def _pass_on(self, job: OpenJob, part: Part) -> None:
        if part.then:
            if parts.exists(job.connection, job.row.id, part.name):  # from an earlier try
                return
            for work in part.then:
                job.add_task(self._queue, work)
        parts.write(job.connection, job.row.id, part.name, part.content)
        if part.rows:
            job.report(rows=part.rows)
        if part.cells:
            job.report(cells=part.cells, cells_done=0)
        for name in ("cells_done", "rows_done"):
            if more := getattr(part, name):
                job.report(**{name: job.row.progress[name] + more})


def _awaits(trial: Trial, work: Work) -> bool:
    return trial.status == "queued" and any(trial.scores[fold] is None for fold in work.folds)


def _order(job: OpenJob, work: Work, pending: list[Trial]) -> Order:
    request, limit = job.request, job.request.time_limit
    order = Order(job.row.id, job.row.request, request, job.plan, limit - job.elapsed, work)
    if work.trials:
        return replace(order, seconds=SEARCH_SHARE * limit - job.elapsed, trials=pending)
    if request.folds:
        trials = job.trials()
        winner = search.best(request, trials)
        job.warn(*_unfinished(trials, winner, request))
        # A search may overrun its share by what its last fits need to stop.
        seconds = (
            order.seconds
            if work.step == "solve" or job.row.attempts > 1
            else max((1 - SEARCH_SHARE) * limit, order.seconds)
        )
        chosen = winner or next(trial for trial in trials if trial.status != "failed")
        order = replace(
            order,
            seconds=seconds,
            params=chosen.params,
            winner=winner.number if winner and not winner.rows else None,
        )
    return replace(order, warnings=[Notice(**notice) for notice in job.row.warnings])


def _unfinished(trials: list[Trial], winner: Trial | None, request: JobRequest) -> list[Notice]:
    count = sum(trial.status != "succeeded" for trial in trials)
    detail = f"{count} of {len(trials)} candidates failed or ran out of time; see /trials."
    if winner is None:
        detail += " None was scored, so the first was fitted. Raise `time_limit`."
    elif winner.rows and request.scoring and request.scoring.holdout is None:
        detail, count = (
            f"The time ran out when the search had come to {winner.rows:,} rows, so the model has "
            "no validation. Raise `time_limit`.",
            1,
        )
    return [Notice(code="unfinished-trials", detail=detail)] if count else []


def _succeed(job: OpenJob, fitted: Fitted) -> None:
    """One transaction stores the model and ends the job, so a job never has two, or half of one."""
    request, facts = job.request, fitted.facts
    name = request.model or f"model-{job.row.id[-12:]}"
    added = models.add(job.connection, name, facts, fitted.content, request.temporary)
    uses.pass_to_model(job.connection, job.row.id, added.id, inline=not request.forget)
    job.warn(*facts.warnings)
    violation = facts.certificate and facts.certificate.kkt_violation
    job.report(
        iterations=facts.iterations,
        kkt_violation=violation,
        boundaries_done=fitted.boundaries,
        boundaries=fitted.boundaries,
    )
    job.end("succeeded", model=f"{name}@{added.version}")
    observe_fit(job.connection, facts.fit_seconds or 0.0)
