"""The fitting process: warm, replaceable, and the only one that a job can crash or exhaust."""

import contextlib
import os
import signal
import threading
import time
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from threadpoolctl import threadpool_limits

from app import logs
from app.config import Config
from app.db.engine import OUTAGES, connect
from app.errors import Refusal
from app.limits import reading_limits, resources
from app.problems import Problem
from app.processes import exit_with_parent, started
from app.worker import batches, cells, fitting, scoring
from app.worker.assignment import Assignment
from app.worker.child import STOP, out_of_memory
from app.worker.messages import BatchOrder, Ended, Order, Report
from solver.train import warm_up
from solver.warm_up import COMPILING, on_compiling

_REPORT_SECONDS = 0.05


class _Stopped(BaseException):
    pass


def serve(pipe: Connection, config: Config) -> None:
    exit_with_parent()
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group; the worker decides
        signal.signal(stop, signal.SIG_IGN)
    logs.configure(config.log_level)
    threadpool_limits(1, "blas")  # else cells that end at once would undo each other's limit
    with on_compiling(partial(logs.log, COMPILING)):
        warm_up()
    started()
    os.nice(10)  # predictions come first
    with contextlib.suppress(OSError):  # if the machine runs out of memory, let it be us
        Path("/proc/self/oom_score_adj").write_text("1000")
    fitter = _Fitter(pipe, config)
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send(Ended())
        while True:
            if isinstance(order := pipe.recv(), Order | BatchOrder):
                pipe.send(fitter.carry_out(order))


class _Fitter:
    def __init__(self, pipe: Connection, config: Config) -> None:
        self._pipe, self._config = pipe, config
        self._database = connect(config.database_url)
        self._looked_at, self._lock = 0.0, threading.Lock()

    def carry_out(self, order: Order | BatchOrder) -> Ended:
        logs.job_id.set(order.job_id)
        try:
            if isinstance(order, BatchOrder):
                if order.work.step == "collect":
                    return Ended(output=batches.collect(order, self._database))
                if order.work.step == "read":
                    lines, rows = batches.read(order, self._database, reading_limits(self._config))
                    self._send(lines)
                    return Ended(part=rows)
                threads = resources(self._config).threads
                return Ended(part=batches.score(order, self._database, threads))
            job = Assignment(order, self._database, self._config, self._report, self._send)
            if order.work.step == "cut":
                return Ended(part=cells.share_out(job))
            if order.work.step == "solve":
                return Ended(part=cells.solve_group(job))
            if order.work.is_fit:
                return Ended(fitting.fit(job))
            scoring.score(job)
        except _Stopped:
            pass
        except Refusal as refusal:
            return Ended(error=Problem.of(refusal))
        except MemoryError:
            return Ended(error=out_of_memory(self._config), retry=True)
        except OUTAGES:
            time.sleep(1)
            return Ended(retry=True)
        except Exception as error:
            logs.log_exception("fit failed")
            detail = (
                f"The job met a fault ({type(error).__name__}). The worker's log has the details."
            )
            return Ended(error=Problem.named("internal-error", 500, detail), retry=True)
        return Ended()

    def _send(self, message: object) -> None:
        with self._lock:
            self._pipe.send(message)

    def _report(self, report: Report | None) -> None:
        """Any of the solver's threads may call it."""
        if time.monotonic() - self._looked_at < _REPORT_SECONDS:
            return
        with self._lock:
            self._looked_at = time.monotonic()
            if self._pipe.poll() and self._pipe.recv() == STOP:
                raise _Stopped
        if report:
            self._send(report)
