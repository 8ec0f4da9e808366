"""Sees one task at a time through, whatever happens to the fitting process or the database."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import sqlalchemy as sa

from app import logs
from app.db.engine import OUTAGES, is_full, outage
from app.jobs.queue import Queue
from app.problems import Problem
from app.worker.child import Child, Died
from app.worker.ledger import MAX_TRIES, Lost, Try
from app.worker.messages import BatchOrder, Ended, Order, Part, Report, Scored

T = TypeVar("T")

_TICK = 0.1  # between two looks at the task, and two writes of progress
_FULL_DISK_SECONDS = 20.0


class _Leaving(Exception):
    pass


class Runner:
    def __init__(self, database: sa.Engine, queue: Queue, child: Child) -> None:
        self._database, self._queue, self._child = database, queue, child
        self._leaving = threading.Event()
        self._busy = threading.Lock()

    def run(self, task_id: str) -> None:
        """Returns only when the task needs no more of any worker."""
        with self._busy:
            faults = 0
            while not self._leaving.is_set():
                attempt = Try(self._database, self._queue, task_id)
                try:
                    if faults >= MAX_TRIES:
                        self._patiently(attempt.give_up)
                        return
                    self._try(attempt)
                except Lost:
                    self._child.release_memory()
                    return
                except _Leaving:
                    break
                except Exception:  # which undid its transaction, and so any count of tries there
                    logs.log_exception("task failed")
                    self._child.abandon()
                    self._leaving.wait(min(faults, 10) * _TICK)
                    faults += 1
        threading.Event().wait()  # the queue must go on seeing the task as held, to recover it

    @property
    def is_busy(self) -> bool:
        return self._busy.locked()

    def tend(self) -> None:
        """Replace a fitting process that froze, or that died while idle."""
        self._child.kill_if_frozen()
        if self._busy.acquire(blocking=False):
            try:
                if not self._leaving.is_set():
                    self._child.is_ready(0)
            finally:
                self._busy.release()

    def leave(self) -> None:
        """Hand the running task back, and take no other."""
        self._leaving.set()
        self._busy.acquire(timeout=5)
        self._child.kill()

    def _try(self, attempt: Try) -> None:
        while not self._child.is_ready(_TICK):
            if self._leaving.is_set():
                raise _Leaving
        order = self._patiently(attempt.claim)
        if order is None:
            raise Lost
        logs.job_id.set(order.job_id)
        logs.log("task started", trials=len(order.work.trials))
        try:
            ended = self._supervise(attempt, order)
        except Died as death:
            ended = Ended(error=death.problem, retry=True)
        except Lost:
            logs.log("task dropped")
            self._child.abandon()
            raise
        self._finish(attempt, ended)
        level = logging.WARNING if ended.retry else logging.INFO
        logs.log("task ended", level, error=ended.error and ended.error.type, retry=ended.retry)
        if not ended.retry:
            raise Lost

    def _supervise(self, attempt: Try, order: Order | BatchOrder) -> Ended:
        self._child.give(order)
        progress, looked_at = None, time.monotonic()
        while not isinstance(message := self._child.receive(_TICK / 2), Ended):
            if isinstance(message, Scored | Part):
                self._patiently(lambda: attempt.record(message))
            elif isinstance(message, Report):
                progress = message
            if self._leaving.is_set():
                with contextlib.suppress(*OUTAGES):
                    attempt.hand_back()
                logs.log("task handed back")
                raise _Leaving
            if time.monotonic() - looked_at > _TICK:
                with contextlib.suppress(*OUTAGES):  # the fit goes on without the database
                    attempt.report(progress) if progress else attempt.check()
                progress, looked_at = None, time.monotonic()
        return message

    def _finish(self, attempt: Try, ended: Ended) -> None:
        """A result that the disk will not take becomes a reason, which is small."""
        deadline = time.monotonic() + _FULL_DISK_SECONDS

        def finish() -> None:
            nonlocal ended
            try:
                attempt.finish(ended)
            except OUTAGES as error:
                if ended.is_bulky and is_full(error) and time.monotonic() > deadline:
                    ended = Ended(error=Problem.of(outage(error)))
                raise

        self._patiently(finish)

    def _patiently(self, write: Callable[[], T]) -> T:
        while True:
            try:
                return write()
            except OUTAGES as error:
                logs.log("waiting for the database", logging.WARNING, cause=outage(error).slug)
                if self._leaving.wait(1):
                    raise _Leaving from error
