"""Background loops, waiters, shutdowns, and what is left on the disk."""

import asyncio
import os
import signal
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context

import numpy as np
import pytest
import sqlalchemy as sa

from app.access import keys
from app.db.engine import connect
from app.db.tables import jobs
from app.jobs.watcher import Watcher
from tests.operations.faults import ends_with_one_model
from tests.service import Deployment, codes, problem, slow_job, until


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """An API with no worker, and with a temporary folder of its own."""
    folder = tmp_path_factory.mktemp("idle")
    (folder / "tmp").mkdir()
    with Deployment(folder, inherited=os.environ | {"TMPDIR": str(folder / "tmp")}) as own:
        own.serve(workers=0)
        yield own


def sql(own, statement):
    with (
        closing(sqlite3.connect(own.folder / "widemargin.db", timeout=60)) as connection,
        connection,
    ):
        return connection.execute(statement).fetchall()


def begin(own, head):
    line = socket.create_connection(("127.0.0.1", own.port))
    line.sendall(head.replace("\n", "\r\n").encode())
    return line


HALF_AN_UPLOAD = "POST /v1/datasets HTTP/1.1\nHost: localhost\nContent-Length: 999\n\na,b\n"


def test_waits_and_uploads_end_quietly_when_their_clients_go(idle):
    job = idle.client.submit()
    wait = f"GET /v1/jobs/{job['id']} HTTP/1.1\nHost: localhost\nPrefer: wait=3000\n\n"
    lines = [begin(idle, head) for head in [wait] * 50 + [HALF_AN_UPLOAD]]
    until(lambda: list(idle.folder.glob("tmp/*/*/file")))
    for line in lines:
        line.close()
    until(lambda: sum(line.get("status") == 499 for line in idle.logged()) == len(lines))
    assert not [line for line in idle.logged() if line["level"] != "info"]
    assert not list(idle.folder.glob("tmp/*/*/file"))
    idle.client.ok("POST", f"/v1/jobs/{job['id']}/cancel")


def test_one_query_serves_all_waiters(idle):
    queued = [idle.client.submit() for _ in range(3)]
    database, queries = connect(idle.database_url), []
    watcher = Watcher(database, None)
    waited = [watcher.read(job["id"]) for job in queued] * 100
    sa.event.listen(database, "before_cursor_execute", lambda *given: queries.append(given[2]))

    async def wait():
        waits = asyncio.gather(*(watcher.wait(job, 90) for job in waited))
        await asyncio.to_thread(until, lambda: len(queries) > 2)
        for job in queued:
            await asyncio.to_thread(idle.client.ok, "POST", f"/v1/jobs/{job['id']}/cancel")
        return await waits

    with ThreadPoolExecutor(1) as thread:
        ended = thread.submit(copy_context().run, asyncio.run, wait()).result()
    assert {job.status for job in ended} == {"cancelled"}
    assert sum(" IN " not in query for query in queries) == len(queued)


def test_a_failing_loop_shows_in_the_health_check_and_recovers(idle):
    sql(idle, "ALTER TABLE api_keys RENAME TO hidden")
    sql(idle, f"INSERT INTO counters VALUES ('{keys.REVISION}', 7)")
    until(lambda: idle.client.get("/health/ready").status_code == 503)
    assert "keys and aliases" in problem(idle.client.get("/health/ready"), 503, "loop-failing")
    sql(idle, "ALTER TABLE hidden RENAME TO api_keys")
    until(lambda: idle.client.get("/health/ready").is_success)


def test_a_job_says_when_no_worker_is_live_and_one_that_breaks_the_worker_ends(idle):
    api = idle.client
    broken, sound = api.submit(), api.submit(model="sound")
    assert codes(sound) == ["no-workers"]
    with connect(idle.database_url).begin() as connection:
        connection.execute(
            jobs.update().where(jobs.c.id == broken["id"]).values(plan={"max_classes": "?"})
        )
    worker = idle.start("worker", job_memory="100MiB")

    ended = api.wait(broken)
    assert (ended["status"], ended["error"]["type"]) == ("failed", "/problems/internal-error")
    assert codes(ends_with_one_model(api, sound)) == codes(api.read("/v1/models/sound")) == []
    rows = {name: values[:7000] for name, values in slow_job()["dataset"].items()}
    problem(api.post("/v1/jobs", json={"dataset": rows, "params": {"solver": "qp"}}), 422)
    worker.terminate()
    assert worker.wait() == 0


def test_the_file_shrinks_after_a_deletion_also_if_the_first_release_made_it(idle):
    api, file = idle.client, idle.folder / "widemargin.db"
    assert sql(idle, "PRAGMA auto_vacuum") == [(2,)]
    with closing(sqlite3.connect(file, timeout=60)) as connection:
        connection.executescript("PRAGMA auto_vacuum = NONE; VACUUM")
    assert idle.call("migrate").returncode == 0
    X = np.random.default_rng(0).random((100_000, 30))
    dataset = api.ok("POST", "/v1/datasets", json={"X": X.round(3).tolist()})["id"]
    until(lambda: file.stat().st_size > X.nbytes)
    api.ok("DELETE", f"/v1/datasets/{dataset}")
    worker = idle.start("worker")
    until(lambda: file.stat().st_size < X.nbytes / 10)
    worker.terminate()
    assert worker.wait() == 0


def test_the_next_start_clears_what_a_kill_left_and_ctrl_c_ends_all_waits_quietly(idle):
    with begin(idle, HALF_AN_UPLOAD):
        (left,) = until(lambda: list(idle.folder.glob("tmp/*/*/file")))
        idle.kill(idle.processes[0])
    idle.log.write_text("")
    server = idle.serve("--api-processes", "2")
    assert not left.exists()

    job = idle.client.submit(**slow_job())
    with (
        begin(idle, HALF_AN_UPLOAD) as upload,
        idle.client.stream("GET", f"/v1/jobs/{job['id']}/events") as events,
    ):
        until(lambda: list(idle.folder.glob("tmp/*/*/file")))
        os.killpg(server.pid, signal.SIGINT)
        assert events.read().startswith(b"data:")
        assert upload.recv(100).startswith(b"HTTP/1.1 503")
    assert server.wait() == 0
    assert not [line for line in idle.logged() if "exception" in line]
    assert not list(idle.folder.glob("tmp/*"))
