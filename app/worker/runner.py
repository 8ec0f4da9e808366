"""Sees one task at a time through, whatever happens to the fitting process or the database."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa

from app.db.engine import OUTAGES, is_full, outage
from app.runtime import logs
from app.worker.attempt import MAX_TRIES, Attempt, Unwanted
from app.worker.child import Child, internal_error
from app.worker.messages import Ended, Order, Part
from widemargin.errors import Failure, Fault, Refusal
from widemargin.tasks import Task
from widemargin.training.job import Report
from widemargin.training.search import Trial

T = TypeVar("T")

_TICK = 0.1  # seconds between two writes of progress, each of which also notices a cancellation
_FULL_DISK_SECONDS = 20.0
_WORKER_LOST = Failure(
    "worker-lost", "The worker died or froze, perhaps because its machine ran out of memory."
)


class Leaving(Exception):
    """The worker is stopping."""


def patiently(write: Callable[[], T], leaving: threading.Event) -> T:
    while True:
        try:
            return write()
        except OUTAGES as error:
            logs.log("waiting for the database", logging.WARNING, cause=outage(error).slug)
            if leaving.wait(1):
                raise Leaving from error


class Runner:
    def __init__(self, database: sa.Engine, child: Child, leaving: threading.Event) -> None:
        self._database, self._child, self._leaving = database, child, leaving
        self.busy, self._last_job = threading.Lock(), ""

    @property
    def is_at_work(self) -> bool:
        """Not if it only waits for its process to warm up."""
        return self.busy.locked() and self._child.is_warm

    def run(self, job_id: str, task_id: str, task: Task[T]) -> T:
        """The last task of a job has no result here: what it made is stored."""
        logs.job_id.set(job_id)
        if job_id != self._last_job:
            self._child.release_memory()
        self._last_job, fault = job_id, Fault.of(_WORKER_LOST)
        while not self._leaving.is_set():
            attempt = Attempt(self._database, job_id, task_id)
            order = patiently(partial(attempt.claim, task), self._leaving)
            ended = self._try(attempt, order) if order else _giving_up(task, fault)
            if ended.retry and ended.fault:
                fault = ended.fault
            elif ended.retry:
                patiently(attempt.hand_back, self._leaving)
            elif self._finish(attempt, ended).fault:
                raise Unwanted
            else:
                result: T = ended.result
                return result
        raise Leaving

    def _try(self, attempt: Attempt, order: Order) -> Ended:
        logs.log("task started", task=type(order.task).__name__)
        try:
            ended = self._supervise(attempt, order)
        except Leaving:
            with contextlib.suppress(*OUTAGES):
                attempt.hand_back()
            logs.log("task handed back")
            raise
        except Unwanted:
            logs.log("task dropped")
            self._child.abandon()
            raise
        except Failure as death:
            ended = Ended(fault=Fault.of(death), retry=True)
        except Exception as error:  # such as a fitting process that cannot be started
            logs.log_exception("task failed")
            ended = Ended(fault=Fault.of(internal_error(error)), retry=True)
            with contextlib.suppress(OSError):
                self._child.abandon()
            self._leaving.wait(1)
        level = logging.WARNING if ended.retry else logging.INFO
        logs.log("task ended", level, error=ended.fault and ended.fault.slug, retry=ended.retry)
        return ended

    def _supervise(self, attempt: Attempt, order: Order) -> Ended:
        while not self._child.is_ready(_TICK):
            if self._leaving.is_set():
                raise Leaving
        self._child.give(order)
        attempt.count_from_now()
        report, ticked_at, used = None, time.monotonic(), self._child.cpu_seconds()
        while not isinstance(message := self._child.receive(_TICK / 2), Ended):
            if isinstance(message, Part):
                self._writing(lambda: attempt.store(message))
            elif isinstance(message, Report):
                report = message
            elif isinstance(message, Trial):
                with contextlib.suppress(*OUTAGES):
                    attempt.show(message)
            if self._leaving.is_set():
                raise Leaving
            if time.monotonic() - ticked_at > _TICK:
                if used == (used := self._child.cpu_seconds()):  # a frozen process spends no time
                    attempt.count_from_now()
                with contextlib.suppress(*OUTAGES):  # the fit goes on without the database
                    attempt.tick(report)
                report, ticked_at = None, time.monotonic()
        return message

    def _finish(self, attempt: Attempt, ended: Ended) -> Ended:
        """A result that the disk will not take becomes a reason, which is small."""
        try:
            self._writing(lambda: attempt.finish(ended))
        except Failure as failure:
            return self._finish(attempt, Ended(fault=Fault.of(failure)))
        if ended.made or ended.fault:
            self._child.release_memory()
        return ended

    def _writing(self, write: Callable[[], None]) -> None:
        deadline = time.monotonic() + _FULL_DISK_SECONDS

        def unless_full() -> None:
            try:
                write()
            except OUTAGES as error:
                if is_full(error) and time.monotonic() > deadline:
                    raise outage(error) from error
                raise

        patiently(unless_full, self._leaving)

    def tend(self) -> None:
        """Replace a fitting process that froze, or that died while idle."""
        self._child.kill_if_frozen()
        if not self._leaving.is_set() and self.busy.acquire(blocking=False):
            try:
                self._child.is_ready(0)
            finally:
                self.busy.release()

    def stop(self) -> None:
        self.busy.acquire(timeout=5)
        self._child.kill()


def _giving_up(task: Task[Any], fault: Fault) -> Ended:
    fault = fault.model_copy(update={"detail": f"Gave up after {MAX_TRIES} tries. {fault.detail}"})
    try:
        return Ended(task.failed(fault))
    except Refusal:
        return Ended(fault=fault)
