"""The service over HTTP: predictions under wrk, uploads, small jobs and a restart."""

import contextlib
import json
import re
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx
import numpy as np
import polars as pl

from benchmarks.harness import Table, job_for, megabytes, peak_memory, seconds, service
from benchmarks.workloads import KERNEL
from tests.service import THREE_POINTS, free_port, slow_job, until

_MILLISECONDS = {"us": 1e-3, "ms": 1.0, "s": 1e3}


def load(url: str, body: str, folder: Path, connections: int = 8) -> tuple[float, float]:
    """Requests a second, and the 99th percentile of latency in milliseconds."""
    script = folder / "post.lua"
    header = 'wrk.headers["Content-Type"] = "application/json"'
    script.write_text(f'wrk.method = "POST"\n{header}\nwrk.body = [==[{body}]==]\n')
    command = ["wrk", "-t1", f"-c{connections}", "-d2s", "--latency", "-s", script, url]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report:
        raise RuntimeError(report)
    value, unit = re.findall(r"99%\s+([\d.]+)(\w+)", report)[0]
    rate = re.findall(r"Requests/sec:\s+([\d.]+)", report)[0]
    return float(rate), float(value) * _MILLISECONDS[unit]


@contextlib.contextmanager
def meanwhile(task: Callable[[], object]) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        while not done.is_set():
            task()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextlib.contextmanager
def plain_server(peer: str) -> Iterator[str]:
    port = free_port()
    options = ["--factory", "--port", str(port), "--log-level", "error"]
    with subprocess.Popen(
        [sys.executable, "-m", "uvicorn", f"benchmarks.plain_routes:{peer}", *options]
    ) as server:

        def answers() -> bool:
            with contextlib.suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/docs").is_success
            return False

        try:
            until(answers)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def beside_plain_route(url: str, plain: str, body: str, folder: Path) -> dict[str, str]:
    urls = (url, f"{plain}/inline", f"{plain}/threaded")
    answers = [httpx.post(each, json=json.loads(body)).json()["predictions"] for each in urls[:2]]
    if answers[0] != answers[1]:
        raise RuntimeError("the servers' predictions differ")
    # In turns, because a shared machine's speed drifts.
    ours, *peers = np.median([[load(u, body, folder)[0] for u in urls] for _ in range(5)], axis=0)
    return {
        "Plain route": f"{max(peers):,.0f}/s",
        "widemargin": f"{ours:,.0f}/s",
        "Ratio": f"{ours / max(peers):.1f}",
    }


def serving() -> dict[str, Table]:
    X = KERNEL[1].load()[0]
    bodies = {count: json.dumps({"X": X[:count].tolist()}) for count in (1, 256, 49_990)}
    with service() as deployment:
        api, folder, rates = deployment.client, deployment.folder, []
        url = f"{deployment.url}{api.train(**job_for(deployment, KERNEL[1]))}/predict"
        with plain_server("svm") as plain:
            for count in (1, 256):
                rates.append(
                    {"Rows": str(count)} | beside_plain_route(url, plain, bodies[count], folder)
                )

        def latency(when: str) -> dict[str, str]:
            found = {
                f"{n} connection{'s' * (n > 1)}": load(url, bodies[1], folder, n)[1] for n in (1, 8)
            }
            return {"While": when} | {name: f"{value:.2f} ms" for name, value in found.items()}

        latencies = [latency("At rest")]
        with meanwhile(lambda: api.post(url, content=bodies[49_990]).raise_for_status()):
            latencies.append(latency("Batches of 49,990 rows are predicted"))
        job = api.submit(**slow_job())
        until(lambda: api.read(f"/v1/jobs/{job['id']}")["progress"]["iterations"])
        latencies.append(latency("A job trains"))
    return {"serving": rates, "latency": latencies}


def overheads() -> dict[str, Table]:
    with service() as deployment:
        api, body = deployment.client, {"dataset": THREE_POINTS}
        replies = [api.post("/v1/jobs", json=body, headers={"Prefer": "wait=9"}) for _ in range(21)]
        took = [reply.elapsed.total_seconds() for reply in replies if reply.status_code == 200]
        found = {
            "A three-row job, first after a start": took[0],
            "The same, median of 20 more": statistics.median(took[1:]),
        }

        job = api.submit(**slow_job())
        until(lambda: api.read(f"/v1/jobs/{job['id']}")["progress"]["iterations"])
        began = time.perf_counter()
        api.ok("POST", f"/v1/jobs/{job['id']}/cancel")
        api.train()
        found["From a cancel to the end of the next job"] = time.perf_counter() - began

        deployment.kill(deployment.processes[0])
        began = time.perf_counter()
        deployment.serve(workers=1)
        api.train()
        found["From a restart to the end of the first job"] = time.perf_counter() - began
    return {
        "overheads": [{"Measure": name, "Time": seconds(value)} for name, value in found.items()]
    }


def upload() -> dict[str, Table]:
    rows = []
    for count in (100_000, 1_000_000):
        with service() as deployment:
            api, file = deployment.client, deployment.folder / "numbers.csv"
            pl.DataFrame(np.random.default_rng(0).normal(size=(count, 30))).write_csv(
                file, float_precision=6
            )
            model, waits = api.train(), []

            def predict(api=api, model=model, waits=waits) -> None:
                waits.append(
                    api.post(f"{model}/predict", json={"X": [[1, 1]]}).elapsed.total_seconds()
                )
                time.sleep(0.01)

            with (
                meanwhile(predict),
                peak_memory(deployment.processes) as peak,
                file.open("rb") as content,
            ):
                took = api.post("/v1/datasets", content=content).raise_for_status().elapsed
            rows.append(
                {
                    "Rows": f"{count:,}",
                    "File": megabytes(file.stat().st_size),
                    "Stored in": seconds(took.total_seconds()),
                    "API's peak memory": megabytes(peak[0]),
                    "Slowest prediction meanwhile": f"{max(waits) * 1000:.0f} ms",
                }
            )
    return {"upload": rows}
