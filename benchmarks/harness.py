"""A running service to measure, and the instruments."""

import io
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import psutil

from benchmarks.workloads import Workload
from tests.service import Deployment

Table = list[dict[str, str]]


@contextmanager
def service(workers: int = 1, **settings: Any) -> Iterator[Deployment]:
    with tempfile.TemporaryDirectory() as folder, Deployment(folder, **settings) as deployment:
        deployment.serve(workers=workers)
        yield deployment


def timed(task: Callable[[], Any]) -> tuple[float, Any]:
    """The median of three runs, or the one run if it takes more than two seconds."""
    seconds: list[float] = []
    while len(seconds) < 3 and max(seconds, default=0) < 2:
        began = time.perf_counter()
        result = task()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), result


@contextmanager
def peak_memory(processes: list[psutil.Process]) -> Iterator[list[int]]:
    """Yields a list whose one item ends as the most bytes that any of the processes held."""
    peak, done = [0], threading.Event()

    def sample() -> None:
        while not done.wait(0.02):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    peak[0] = max(peak[0], process.memory_info().rss)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield peak
    finally:
        done.set()
        sampler.join()


def as_parquet(X: np.ndarray, y: np.ndarray) -> bytes:
    file = io.BytesIO()
    pl.DataFrame({f"x{j + 1}": X[:, j] for j in range(X.shape[1])} | {"y": y}).write_parquet(file)
    return file.getvalue()


def job_for(deployment: Deployment, workload: Workload) -> dict[str, Any]:
    content = f"libsvm/{workload.file}" if workload.file else as_parquet(*workload.load())
    kernel = {"gamma": workload.gamma} if workload.gamma else {"kernel": "linear"}
    return {
        "dataset": deployment.client.upload(content)["id"],
        "task": "regression" if workload.regression else "classification",
        "scaling": "none",
        "params": {"C": workload.C, **kernel},
    }


@dataclass(frozen=True)
class Trained:
    path: str
    facts: dict[str, Any]
    seconds: float  # fit_seconds
    beyond: float  # from submission to the finished job, less fit_seconds
    peak: int


def train(deployment: Deployment, job: dict[str, Any]) -> Trained:
    """The median of three jobs, or the one if it takes more than five seconds."""
    runs: list[Trained] = []
    while len(runs) < 3 and all(run.seconds < 5 for run in runs):
        with peak_memory(deployment.processes[-1].children(recursive=True)) as peak:
            began = time.perf_counter()
            path = deployment.client.train(**job)
            whole = time.perf_counter() - began
        facts = deployment.client.read(path)
        if facts["certificate"]["status"] != "optimal":
            raise RuntimeError(f"no optimum was certified: {facts['certificate']}")
        runs.append(
            Trained(path, facts, facts["fit_seconds"], whole - facts["fit_seconds"], peak[0])
        )
    median = sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
    beyond, peak_bytes = (
        statistics.median(run.beyond for run in runs),
        max(run.peak for run in runs),
    )
    return Trained(median.path, median.facts, median.seconds, beyond, peak_bytes)


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value < 100 else f"{value:.0f} s"


def megabytes(value: float) -> str:
    return f"{value / 1e6:,.0f} MB"
