"""A worker process: heartbeats, recovery of dead workers' tasks, and housekeeping."""

import logging
import threading
import time

from app.config import Config
from app.datasets import uses
from app.db import vacuum
from app.jobs import queue, workers
from app.jobs import service as jobs
from app.models import removal
from app.runtime import logs
from app.runtime.loops import Loops
from app.runtime.processes import started
from app.startup import open_database, wait_for_database
from app.worker.child import Child
from app.worker.workflow import Workflows
from widemargin.errors import Failure

_SWEEP_SECONDS = 60.0
_OUTLIVED = Failure("internal-error", "The job stopped with no result. The worker's log says why.")


def work(config: Config, worker_id: str, child: Child, stopping: threading.Event) -> None:
    wait_for_database(config, stopping)
    if stopping.is_set():
        return
    worker = _Worker(config, worker_id, child)
    while not _is_warm(child):
        if stopping.is_set():
            return
    worker.start()
    started()
    logs.log("worker ready", worker_id=worker_id, threads=config.threads or config.cpus)
    stopping.wait()
    worker.stop()
    logs.log("worker stopped", worker_id=worker_id)


def _is_warm(child: Child) -> bool:
    child.kill_if_frozen()
    try:
        return child.is_ready(1)
    except Failure:
        time.sleep(1)
        return False


class _Worker:
    def __init__(self, config: Config, worker_id: str, child: Child) -> None:
        self._config, self._id, self._loops = config, worker_id, Loops()
        self._database = database = open_database(config)
        self._queue = queue.Queue(database)
        self._consumer = queue.Consumer(database, worker_id)
        self._workflows = Workflows(config, database, self._consumer, child)
        self._beaten_at, self._trust_from = time.monotonic(), 0.0

    def start(self) -> None:
        self._beat()
        self._trust_from = 0.0
        self._consumer.start(self._workflows.run_job, self._workflows.run_task)
        self._loops.start("heartbeat", self._beat)
        self._loops.start("queue", self._consumer.look_for_work)
        self._loops.start("fitting process", self._workflows.tend)
        self._loops.start("recovery", self._recover)
        self._loops.start("ended jobs", self._forget_ended)
        self._loops.start("housekeeping", self._sweep)

    def stop(self) -> None:
        self._workflows.leave()
        self._loops.stop()
        with self._database.begin() as connection:
            workers.sign_off(connection, self._id)

    def _beat(self) -> float:
        timeout, memory = self._config.worker_timeout, self._config.job_memory
        with self._database.begin() as connection:
            workers.beat(connection, self._id, job_memory=memory, failing=self._loops.failing)
        # After an outage, or a freeze of this process, the others need time to be heard from again.
        if time.monotonic() - self._beaten_at > timeout / 2:
            self._trust_from = time.monotonic() + timeout / 3
        self._beaten_at = time.monotonic()
        return timeout / 5

    def _recover(self) -> float:
        timeout, now = self._config.worker_timeout, time.monotonic()
        if now >= self._trust_from and now - self._beaten_at < timeout / 3:
            holders = self._queue.holders() - {self._id}  # first: each beats before it takes any
            with self._database.connect() as connection:
                dead = holders and holders - workers.alive(connection, timeout)
            if dead:
                logs.log("recovering dead workers' tasks", logging.WARNING, workers=sorted(dead))
                self._consumer.recover(dead)
        return timeout / 4

    def _forget_ended(self) -> float:
        """A job that outlives its workflow would otherwise stay queued for ever."""
        if ended := self._queue.finished_jobs():
            with self._database.connect() as connection:
                left = jobs.unfinished_among(connection, ended)
            for job_id in left:
                self._workflows.fail(job_id, _OUTLIVED)
            self._queue.forget(ended)
        return 2.0

    def _sweep(self) -> float:
        with self._database.begin() as connection:
            jobs.purge(connection, self._config.job_history_days)
            removal.purge_temporary(connection)
            uses.purge_uploads(connection)
            uses.purge(connection)
        return 0.2 if vacuum.give_back(self._database) else _SWEEP_SECONDS
