"""What extreme inputs cost a server under a cap on memory, beside ordinary data."""

import tempfile
import time

import psutil

from benchmarks.harness import Table, megabytes, peak_memory, seconds
from tests.operations import extremes
from tests.operations.extremes import Case
from tests.service import Deployment

_MEBIBYTES = 60
_ORDINARY = "Ordinary CSV of 60 MiB, for comparison"


def _measure(own: Deployment, server: psutil.Process, case: Case, checked: bool) -> dict[str, str]:
    """The worst of its routes. Memory is what the API has beyond what it had just before."""
    slowest = most = size = 0.0
    for route, body in case.bodies():
        before, began = server.memory_info().rss, time.perf_counter()
        with peak_memory([server]) as peak:
            reply = own.client.post(route, content=body)
        slowest, most = max(slowest, time.perf_counter() - began), max(most, peak[0] - before)
        size = len(body)
        if checked:
            extremes.check(case, reply)
        else:
            reply.raise_for_status()
    return {
        "Sent": f"{size / 1e3:,.0f} KB",
        "Routes": str(len(case.routes)),
        "Answer": "Refused" if case.says else "Read",
        "Time": seconds(slowest),
        "More memory": megabytes(most),
    }


def bounds() -> dict[str, Table]:
    ordinary = extremes.packed(extremes.CSV, b"1.25,3.5,1\n", _MEBIBYTES, b"")
    cases = extremes.cases(_MEBIBYTES) | {_ORDINARY: Case(ordinary, None, ("/v1/datasets",))}
    with tempfile.TemporaryDirectory() as folder, Deployment(folder) as own:
        server = extremes.serve_capped(own)
        rows = [
            {"Input": name} | _measure(own, server, case, name != _ORDINARY)
            for name, case in cases.items()
        ]
    return {"bounds": rows}
