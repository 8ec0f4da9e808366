"""A worker process: heartbeats, recovery of dead workers' tasks, and housekeeping."""

import logging
import threading
import time

import sqlalchemy as sa

from app import logs
from app.config import Config
from app.datasets import uses
from app.db.engine import OUTAGES, outage
from app.jobs import queue, workers
from app.jobs import service as jobs
from app.models import removal
from app.startup import open_database
from app.worker.child import Child
from app.worker.runner import Runner

_BEAT_SECONDS = 1.0
_SWEEP_SECONDS = 60.0


def work(config: Config, worker_id: str, child: Child, stopping: threading.Event) -> None:
    database = open_database(config)
    tasks = queue.Queue(database)
    runner = Runner(database, tasks, child)
    while not child.is_ready(0.1):
        if stopping.is_set():
            return
    with database.begin() as connection:
        workers.beat(connection, worker_id)
    queue.consume(database, worker_id, runner.run)
    logs.log("worker ready", worker_id=worker_id, threads=config.threads or config.cpus)

    # After an outage, or a freeze of this process, the others need time to be heard from again.
    beaten_at, trust_from, sweep_at = time.monotonic(), 0.0, 0.0
    while not stopping.is_set():
        try:
            with database.begin() as connection:
                workers.beat(connection, worker_id)
            if time.monotonic() - beaten_at > config.worker_timeout / 3:
                trust_from = time.monotonic() + config.worker_timeout / 3
            beaten_at = time.monotonic()
            if beaten_at >= trust_from:
                _recover(database, tasks, config)
            if beaten_at >= sweep_at:
                sweep_at = beaten_at + _SWEEP_SECONDS
                _sweep(database, tasks, config)
        except OUTAGES as error:
            logs.log("heartbeat failed", logging.WARNING, cause=outage(error).slug)
        runner.tend()
        stopping.wait(min(_BEAT_SECONDS, config.worker_timeout / 6))

    runner.leave()
    with database.begin() as connection:
        workers.sign_off(connection, worker_id)
    logs.log("worker stopped", worker_id=worker_id)


def _recover(database: sa.Engine, tasks: queue.Queue, config: Config) -> None:
    holders = tasks.holders()  # first: a worker beats before it takes anything
    with database.connect() as connection:
        dead = holders - workers.alive(connection, config.worker_timeout)
    if dead:
        logs.log("recovering the tasks of dead workers", logging.WARNING, workers=sorted(dead))
        queue.requeue(dead)


def _sweep(database: sa.Engine, tasks: queue.Queue, config: Config) -> None:
    with database.begin() as connection:
        jobs.purge(connection, config.job_history_days)
        removal.purge_temporary(connection)
        uses.purge(connection)
    tasks.forget_finished()
