"""The processor's time that the service takes at rest, and while many requests wait."""

import contextlib
import socket
import tempfile
import time

import psutil

from benchmarks.harness import Table
from tests.service import Deployment, Postgres

_SECONDS, _WAITERS = 10, 300


def _share(server: psutil.Process) -> str:
    family = [server, *server.children(recursive=True)]
    time.sleep(3)
    before = sum(sum(each.cpu_times()[:2]) for each in family)
    time.sleep(_SECONDS)
    return f"{(sum(sum(each.cpu_times()[:2]) for each in family) - before) / _SECONDS:.1%}"


def _measure(database_url: str | None) -> dict[str, str]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Deployment(folder, database_url) as own,
        contextlib.ExitStack() as lines,
    ):
        server = own.serve()
        own.client.train()
        found = {"API and worker at rest": _share(server)}
        own.kill(server)
        server = own.serve(workers=0)
        for _ in range(_WAITERS):
            head = f"GET /v1/jobs/{own.client.submit()['id']} HTTP/1.1\r\nHost: localhost\r\n"
            line = lines.enter_context(socket.create_connection(("127.0.0.1", own.port)))
            line.sendall(f"{head}Prefer: wait=600\r\n\r\n".encode())
        return found | {f"API with {_WAITERS} requests that wait": _share(server)}


def idle() -> dict[str, Table]:
    with contextlib.closing(Postgres()) as postgres:
        urls = {"SQLite": None, "PostgreSQL": postgres.new_database()}
        return {"idle": [{"Database": name} | _measure(url) for name, url in urls.items()]}
