"""The fitting process: warm, replaceable, and the only one that a job can crash or exhaust."""

import contextlib
import io
import os
import signal
import threading
import time
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from app.config import Config
from app.datasets import service as datasets
from app.db import workspaces
from app.db.engine import OUTAGES, connect
from app.runtime import logs
from app.runtime.processes import die_with_parent, started
from app.worker.child import STOP, internal_error, out_of_memory
from app.worker.messages import Ended, NewDataset, NewModel, Order
from app.worker.sources import open_job
from solver.train import warm_up
from solver.warm_up import COMPILING, on_compiling
from widemargin.batching.batches import BatchJob
from widemargin.errors import Fault, Notice, Refusal
from widemargin.model.artifact import Artifact, to_bytes
from widemargin.tables import Table
from widemargin.training.job import Job, Report
from widemargin.training.search import Trial

_REPORT_SECONDS, _KEPT_SECONDS = 0.05, 2.0


class _Stopped(BaseException):
    pass


def serve(pipe: Connection, config: Config) -> None:
    die_with_parent()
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
            if not pipe.poll(_KEPT_SECONDS):
                fitter.forget_job()
            if isinstance(order := pipe.recv(), Order):
                pipe.send(fitter.carry_out(order))


class _Fitter:
    """It keeps a job's rows and splits for the next task, which is often of the same job."""

    def __init__(self, pipe: Connection, config: Config) -> None:
        self._pipe, self._config = pipe, config
        self._database = connect(config.database_url)
        self._looked_at, self._lock = 0.0, threading.Lock()
        self._jobs: dict[str, Job | BatchJob] = {}

    def forget_job(self) -> None:
        self._jobs = {}

    def carry_out(self, order: Order) -> Ended:
        logs.job_id.set(order.job["id"])
        workspaces.current.set(order.job["workspace"])
        try:
            return self._run(order)
        except _Stopped:
            ended = Ended()
        except Refusal as refusal:
            ended = Ended(fault=Fault.of(refusal))
        except MemoryError:
            ended = Ended(fault=Fault.of(out_of_memory(self._config)), retry=True)
        except OUTAGES:
            time.sleep(1)
            ended = Ended(retry=True)
        except Exception as error:
            logs.log_exception("fit failed")
            ended = Ended(fault=Fault.of(internal_error(error)), retry=True)
        self.forget_job()
        return ended

    def _run(self, order: Order) -> Ended:
        row, task = order.job, order.task
        if (job := self._jobs.get(row["id"])) is None:
            self.forget_job()
            job = open_job(self._database, self._config, row, self._send, self._report)
        self._jobs = {} if task.is_last else {row["id"]: job}
        if isinstance(job, Job):
            job.begin_task(row["clock"])
        result = task.run(job)
        del job  # after the last task, its rows make room for the result's bytes
        if isinstance(result, Artifact):
            return Ended(made=self._new_model(result))
        return Ended(made=self._new_dataset(result, row)) if task.is_last else Ended(result)

    def _new_model(self, artifact: Artifact) -> NewModel:
        facts, model, content = artifact.facts, artifact.model, to_bytes(artifact)
        if facts.cells and (size := len(content) + model.pack()) > self._config.model_cache_bytes:
            detail = (
                f"Serving it takes {size / 2**20:,.0f} MiB, more than "
                "WIDEMARGIN_MODEL_CACHE_BYTES, so a server holds it only until another such model "
                "is used. Raise that."
            )
            facts.warnings.append(Notice(code="large-model", detail=detail))
        return NewModel(facts, len(model.biases), content)

    def _new_dataset(self, table: Table, row: dict[str, Any]) -> NewDataset:
        with self._database.connect() as connection:
            source = datasets.record(connection, row["dataset_id"]).name
        name = row["request"].get("name") or f"{source[:120]} by {row['model']}"
        with datasets.packed(replace(table, warnings=[])) as packed:
            packed.file.seek(0)
            content = io.BytesIO(packed.file.read())
        return NewDataset(name, replace(packed, file=content), table.warnings)

    def _send(self, message: object) -> None:
        with self._lock:
            self._pipe.send(message)

    def _report(self, report: Report | Trial | None) -> None:
        """Any of the solver's threads may call it."""
        if time.monotonic() - self._looked_at < _REPORT_SECONDS and not isinstance(report, Trial):
            return
        with self._lock:
            self._looked_at = time.monotonic()
            if self._pipe.poll() and self._pipe.recv() == STOP:
                raise _Stopped
        if report:
            self._send(report)
