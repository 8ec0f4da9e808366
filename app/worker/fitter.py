"""The fitting process: warm, replaceable, and the only one that a job can crash or exhaust."""

import contextlib
import os
import signal
import time
from multiprocessing.connection import Connection
from pathlib import Path

import solver
from app import logs
from app.config import Config
from app.db.engine import OUTAGES, connect
from app.errors import Refusal
from app.limits import resources
from app.problems import Problem
from app.processes import exit_with_parent
from app.worker import fitting, scoring
from app.worker.assignment import Assignment
from app.worker.child import STOP, out_of_memory
from app.worker.messages import Ended, Order
from solver.train import warm_up

_REPORT_SECONDS = 0.05


class _Stopped(BaseException):
    pass


def serve(pipe: Connection, config: Config) -> None:
    exit_with_parent()
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group; the worker decides
        signal.signal(stop, signal.SIG_IGN)
    logs.configure(config.log_level)
    warm_up()
    os.nice(10)  # predictions come first
    with contextlib.suppress(OSError):  # if the machine runs out of memory, let it be us
        Path("/proc/self/oom_score_adj").write_text("1000")
    fitter = _Fitter(pipe, config)
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send(Ended())
        while True:
            if isinstance(order := pipe.recv(), Order):
                pipe.send(fitter.carry_out(order))


class _Fitter:
    def __init__(self, pipe: Connection, config: Config) -> None:
        self._pipe, self._config = pipe, config
        self._database = connect(config.database_url)
        self._looked_at = 0.0

    def carry_out(self, order: Order) -> Ended:
        logs.job_id.set(order.job_id)
        try:
            job = Assignment(order, self._database, resources(self._config), self._report)
            if not order.folds:
                return Ended(fitting.fit(job))
            for scored in scoring.score(job):
                self._pipe.send(scored)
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
                f"Training met a fault ({type(error).__name__}). The worker's log has the details."
            )
            return Ended(error=Problem.named("internal-error", 500, detail), retry=True)
        return Ended()

    def _report(self, progress: solver.Progress | None) -> None:
        if time.monotonic() - self._looked_at < _REPORT_SECONDS:
            return
        self._looked_at = time.monotonic()
        if self._pipe.poll() and self._pipe.recv() == STOP:
            raise _Stopped
        if progress:
            self._pipe.send(progress)
