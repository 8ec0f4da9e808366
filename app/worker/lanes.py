"""Lets a quick fit pass a long task, in a second fitting process that exists only when needed."""

import threading
import time

import sqlalchemy as sa

from app.config import Config
from app.db.engine import Lookout
from app.db.tables import tasks
from app.jobs import queue
from app.worker.child import Child
from app.worker.runner import Runner

_SOON, _USUALLY = 0.01, 0.05  # seconds until the next look for work: just after some, and else
_SOON_FOR = 0.2  # seconds
_KEPT_SECONDS = 600  # that the second process waits for more


class Lanes:
    def __init__(self, config: Config, database: sa.Engine, child: Child) -> None:
        self._config, self._database, self._queue = config, database, queue.Queue(database)
        self._first, self._second = Runner(database, self._queue, child), list[Runner]()
        untaken = sa.select(tasks.c.id).filter_by(owner=None).order_by(tasks.c.id).limit(1)
        self._untaken, self._worked_at, self._passed_at = Lookout(database, untaken), 0.0, 0.0
        self._has_usual, self._choosing = False, threading.Lock()

    def run(self, task_id: str) -> None:
        self._worked_at, is_quick = time.monotonic(), queue.lane_of(task_id) == queue.QUICK
        with self._choosing:
            self._has_usual |= not is_quick
            runner = self._passing() if is_quick and self._has_usual else self._first
        runner.run(task_id)
        if not is_quick:
            self._has_usual = False
        self._worked_at = time.monotonic()

    def _passing(self) -> Runner:
        self._passed_at = time.monotonic()
        if not self._second:
            self._second.append(Runner(self._database, self._queue, Child(self._config)))
        return self._second[0]

    def look_for_work(self) -> float:
        for (task_id,) in self._untaken.rows():
            if queue.lane_of(task_id) == queue.QUICK:
                queue.wake(queue.QUICK)
            if not self._has_usual:
                queue.wake(queue.USUAL)
        return _SOON if time.monotonic() - self._worked_at < _SOON_FOR else _USUALLY

    def tend(self) -> float:
        with self._choosing:
            unused = time.monotonic() - self._passed_at > _KEPT_SECONDS
            if unused and self._second and not self._second[0].is_busy:
                self._second.pop().leave()
        for runner in (self._first, *self._second):
            runner.tend()
        return 1.0

    def leave(self) -> None:
        for runner in (self._first, *self._second):
            runner.leave()
