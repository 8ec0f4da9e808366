"""What extreme inputs cost a server under a cap on memory, beside ordinary data."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import psutil

from benchmarks.harness import Table, megabytes, peak_memory, seconds, service
from tests.operations import extremes
from tests.operations.extremes import Case
from tests.service import Deployment

_MEBIBYTES = 60
_AT_ONCE = 8


def cost(server: psutil.Process, task: Callable[[], object]) -> tuple[float, float]:
    """The seconds, and the bytes that the API held beyond those just before."""
    before, began = server.memory_info().rss, time.perf_counter()
    with peak_memory([server]) as peak:
        task()
        taken = time.perf_counter() - began
    return taken, max(0, peak[0] - before)


def row(name: str, size: int, answer: str, *costs: tuple[float, float]) -> dict[str, str]:
    taken, memory = map(max, zip(*costs, strict=True))
    return {
        "Input": name,
        "Size": f"{size / 1e3:,.0f} KB",
        "Answer": answer,
        "Time": seconds(taken),
        "More memory": megabytes(memory),
    }


def _extreme(own: Deployment, server: psutil.Process, name: str, case: Case) -> dict[str, str]:
    """The worst of its routes."""

    def send(route: str, body: bytes) -> None:
        extremes.check(case, own.client.post(route, content=body))

    costs = []
    for route, body in case.bodies():
        costs.append(cost(server, partial(send, route, body)))
    return row(name, len(body), "Refused" if case.says else "Read", *costs)


def _ordinary() -> Table:
    """With no cap, and no worker to run the jobs."""
    lines = np.random.default_rng(0).random((5000, 20)).round(4).tolist()
    block = "".join(
        f"{','.join(map(str, each))},{k % 2}\n" for k, each in enumerate(lines)
    ).encode()
    content = block * (_MEBIBYTES * extremes.MIB // len(block))
    with service(workers=0) as own, ThreadPoolExecutor(_AT_ONCE) as pool:
        server = own.processes[-1]
        upload = cost(server, lambda: own.client.upload(content, name="plain"))
        jobs = cost(server, lambda: [*pool.map(own.client.submit, ["plain"] * _AT_ONCE)])
    return [
        row("Ordinary CSV, for comparison", len(content), "Read", upload),
        row(f"{_AT_ONCE} jobs on it at once", len(content), "Queued", jobs),
    ]


def bounds() -> dict[str, Table]:
    with tempfile.TemporaryDirectory() as folder, Deployment(folder) as own:
        server = extremes.serve_model(own)
        extremes.cap(server)
        rows = [_extreme(own, server, *each) for each in extremes.cases(_MEBIBYTES).items()]
    return {"bounds": rows + _ordinary()}
