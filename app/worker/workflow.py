"""A job as a workflow: the library's steps, with a `map` whose tasks survive any process."""

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any, TypeVar, get_type_hints

import sqlalchemy as sa
from pydantic import TypeAdapter

from app.config import Config
from app.db import workspaces
from app.db.tables import jobs
from app.jobs import parts
from app.jobs.locking import OpenJob
from app.jobs.queue import Consumer, Lane
from app.jobs.schemas import JobRequest
from app.runtime import logs
from app.web.problems import Problem
from app.worker.attempt import Unwanted, own_job
from app.worker.child import Child, internal_error
from app.worker.runner import Leaving, Runner, patiently
from widemargin.batching import batches
from widemargin.errors import Refusal
from widemargin.tasks import Task
from widemargin.training import cells, search, steps
from widemargin.training.checks import Plan
from widemargin.training.cross_validation import Score
from widemargin.training.embedding import Embed
from widemargin.training.fitting import FitAndJudge

R = TypeVar("R")

_KINDS: tuple[type[Task[Any]], ...] = (
    *(Embed, Score, cells.Cut, cells.Solve, FitAndJudge),
    *(batches.Read, batches.Predict, batches.Collect),
)
_LONG_SECONDS = 5
_KEPT_SECONDS = 600  # that the second fitting process waits for more


@cache
def _results(kind: type[Task[Any]]) -> TypeAdapter[Any]:
    result: Any = None if kind.is_last else get_type_hints(kind.run)["return"]
    return TypeAdapter(result)


class Workflows:
    def __init__(
        self, config: Config, database: sa.Engine, consumer: Consumer, child: Child
    ) -> None:
        self._config, self._database, self._consumer = config, database, consumer
        self._leaving = threading.Event()
        self._first, self._second = Runner(database, child, self._leaving), list[Runner]()
        self._wanted_at, self._busy_looks, self._choosing = 0.0, 0, threading.Lock()

    def run_job(self, job_id: str, lane: Lane) -> None:
        """Outside the lane `jobs`, it is too small to share, and its `map` is a loop."""
        with self._ending(job_id), contextlib.ExitStack() as stack:
            query = jobs.select().where(jobs.c.id == job_id, jobs.c.finished_at.is_(None))
            if (row := patiently(partial(self._first_row, query), self._leaving)) is None:
                return
            run = partial(self._map_on_queue, row)
            if lane != "jobs":
                run = partial(self._map_here, stack.enter_context(self._runner(lane)), job_id)
            if row.kind == "batch":
                batches.predict_all(run, partial(self._track, job_id))
            else:
                plan = Plan.model_validate(row.plan)
                request = plan.applied_to(JobRequest.model_validate(row.request))
                steps.train(request, plan, run, partial(self._track, job_id))

    def _map_here(self, runner: Runner, job_id: str, tasks: Sequence[Task[R]]) -> Iterator[R]:
        return (runner.run(job_id, type(task).__name__, task) for task in tasks)

    def _map_on_queue(self, job: Any, tasks: Sequence[Task[R]]) -> Iterator[R]:
        specs = [[type(task).__name__, task.model_dump_json()] for task in tasks]
        urgent = not any(task.is_one_of_many for task in tasks)
        for task, result in zip(tasks, self._consumer.map(job, specs, urgent=urgent), strict=True):
            if result is None:
                raise Unwanted
            yield _results(type(task)).validate_json(result)

    def run_task(self, job_id: str, task_id: str, spec: list[str]) -> str | None:
        """Its result as JSON, or None if its job has ended."""
        with self._ending(job_id), self._runner("work") as runner:
            kind = next(kind for kind in _KINDS if kind.__name__ == spec[0])
            result = runner.run(job_id, task_id, kind.model_validate_json(spec[1]))
            return _results(kind).dump_json(result).decode()
        return None

    @contextlib.contextmanager
    def _ending(self, job_id: str) -> Iterator[None]:
        """Whatever goes wrong in a workflow fails its job."""
        logs.job_id.set(job_id)
        workspaces.current.set(workspaces.ALL)
        try:
            try:
                yield
            except Refusal as refusal:
                self.fail(job_id, refusal)
            except (Unwanted, Leaving):
                raise
            except Exception as error:
                logs.log_exception("job failed")
                self.fail(job_id, internal_error(error))
        except Unwanted:
            pass
        except Leaving:
            threading.Event().wait()  # the queue must go on seeing it as held, to recover it

    def fail(self, job_id: str, refusal: Refusal) -> None:
        def write() -> None:
            with self._database.begin() as connection:
                if job := OpenJob.lock(connection, job_id):
                    job.end("failed", Problem.of(refusal))

        patiently(write, self._leaving)

    def _track(
        self,
        job_id: str,
        changed: Sequence[search.Trial] = (),
        spent: Sequence[str] = (),
        **progress: Any,
    ) -> None:
        def write() -> None:
            with own_job(self._database, job_id) as job:
                job.update(progress)
                job.save(*changed)
                for prefix in spent:
                    parts.delete(job.connection, job_id, prefix)

        patiently(write, self._leaving)

    def _first_row(self, query: sa.Select[Any]) -> Any:
        with self._database.connect() as connection:
            return connection.execute(query).first()

    @contextlib.contextmanager
    def _runner(self, lane: Lane) -> Iterator[Runner]:
        """A quick job passes other work in a second fitting process, or else waits."""
        runner = self._first
        if not runner.busy.acquire(timeout=0.05 if lane == "quick" else -1):
            runner = self._spare()
            runner.busy.acquire()
        try:
            yield runner
        finally:
            runner.busy.release()

    def _spare(self) -> Runner:
        with self._choosing, contextlib.suppress(OSError):
            if not self._second and not self._leaving.is_set():
                self._second.append(Runner(self._database, Child(self._config), self._leaving))
            self._wanted_at = time.monotonic()
        return next(iter(self._second), self._first)

    def tend(self) -> float:
        """The second process takes seconds to start, so long work starts it before it is needed."""
        self._busy_looks = self._busy_looks + 1 if self._first.is_at_work else 0
        if self._busy_looks > _LONG_SECONDS:
            self._spare()
        with self._choosing:
            is_unwanted = time.monotonic() - self._wanted_at > _KEPT_SECONDS
            if is_unwanted and self._second and not self._second[0].busy.locked():
                self._second.pop().stop()
        for runner in (self._first, *self._second):
            runner.tend()
        return 1.0

    def leave(self) -> None:
        """Hand the running tasks back, and take no others."""
        self._leaving.set()
        for runner in (self._first, *self._second):
            runner.stop()
