"""Faults among an API and workers that share nothing but the database."""

import contextlib
import os
import signal

import psutil
import pytest
import sqlalchemy as sa
from app.worker.ledger import Try

from app.config import Config
from app.db.engine import connect, count_up
from app.db.tables import job_parts, tasks
from app.jobs.queue import Queue
from tests.operations.faults import (
    children,
    ends_with_one_model,
    solving,
    state,
    until_its_fit_is_over,
    until_struck,
)
from tests.service import problem, slow_job, until
from widemargin.training.cells import share_out
from widemargin.training.job import Assignment

pytestmark = pytest.mark.usually_on("postgresql")


class Parts:
    def __init__(self, cluster):
        self.cluster = cluster
        self.worker = cluster.start("worker")
        self.api = cluster.serve(workers=0)

    @contextlib.contextmanager
    def locked(self):
        """While this holds SQLite's one write lock, no other process can be inside a write."""
        with connect(self.cluster.database_url).begin() as connection:
            count_up(connection, "test")
            yield


@pytest.fixture(scope="module")
def parts(cluster):
    return Parts(cluster)


def test_a_job_goes_on_when_the_api_is_killed(cluster, parts):
    job = solving(cluster.client, "api")
    cluster.kill(parts.api)
    parts.api = cluster.serve(workers=0)
    assert ends_with_one_model(cluster.client, job)["attempts"] == 1


def test_a_frozen_worker_that_comes_back_adds_no_model_and_works_on(cluster, parts):
    api, frozen = cluster.client, parts.worker
    job = until_struck(cluster, "frozen")
    with parts.locked():
        os.killpg(frozen.pid, signal.SIGSTOP)
    other = cluster.start("worker")
    assert ends_with_one_model(api, job)["attempts"] == 2

    os.killpg(frozen.pid, signal.SIGCONT)
    until(lambda: cluster.live_workers() == 2)
    other.terminate()
    assert other.wait() == 0
    ends_with_one_model(api, api.submit(model="thawed"))
    ends_with_one_model(api, job)


def test_sigterm_hands_a_job_back_without_spending_a_try(cluster, parts):
    api = cluster.client
    job = solving(api, "handed-back", seconds=600)
    parts.worker.terminate()
    assert parts.worker.wait() == 0
    assert (state(api, job)["status"], state(api, job)["attempts"]) == ("queued", 0)

    parts.worker = cluster.start("worker")
    until(lambda: state(api, job)["status"] == "running")
    assert api.ok("POST", f"/v1/jobs/{job['id']}/cancel")["attempts"] == 1


def test_a_fit_whose_time_ran_out_while_it_was_dead_keeps_its_checkpoint(cluster, parts):
    api = cluster.client
    job = until_struck(cluster, "resumed")
    with connect(cluster.database_url).connect() as connection:
        until(lambda: connection.scalar(sa.select(sa.func.count()).select_from(job_parts)))
    children(parts.worker)[0].kill()
    ended = ends_with_one_model(api, job)
    model = api.read(f"/v1/models/{ended['model']}")

    assert (ended["attempts"], model["iterations"]) == (2, 0)
    assert model["n_support"] > 100
    assert model["certificate"]["dual"] > 0


def die_while_cutting(cluster, job):
    """Do what a worker does with the job's first task, up to the third group of cells."""
    database = connect(cluster.database_url)
    with database.connect() as connection:
        task = connection.scalar(sa.select(tasks.c.id).filter_by(job_id=job["id"]))
    attempt = Try(database, Queue(database), task)

    def send(part):
        attempt.record(part)
        if part.then and part.then.group == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        share_out(Assignment(attempt.claim(), database, Config(), lambda _: None, send))


def test_workers_share_the_cells_and_a_kill_changes_nothing_in_the_model(cluster, parts):
    api, job = cluster.client, slow_job() | {"params": {"cells": 250, "C": 1e4, "gamma": 3}}
    rows = job["dataset"]["X"][:50]
    alone = api.predict(api.train(**job), rows, "scores")["scores"]

    parts.worker.terminate()
    parts.worker.wait()
    die_while_cutting(cluster, job := api.submit(**job, model="shared"))
    parts.worker, other = cluster.start("worker"), cluster.start("worker")
    until(lambda: cluster.live_workers() == 2)
    until(lambda: state(api, job)["progress"]["cells_done"])
    cluster.kill(parts.worker)
    parts.worker, ended = other, ends_with_one_model(api, job)

    assert (ended["progress"]["cells_done"], ended["progress"]["cells"]) == (36, 36)
    assert api.predict("/v1/models/shared", rows, "scores")["scores"] == alone
    with connect(cluster.database_url).connect() as connection:
        assert connection.scalar(sa.text("SELECT count(*) FROM job_parts")) == 0


def test_a_job_that_always_exhausts_memory_fails_after_three_tries(cluster, parts):
    api = cluster.client
    ends_with_one_model(api, api.submit(model="before"))
    (fitter,) = children(parts.worker)
    before = fitter.rlimit(psutil.RLIMIT_AS)
    fitter.rlimit(psutil.RLIMIT_AS, (fitter.memory_info().vms + (150 << 20), before[1]))
    rows = {name: values[:7000] for name, values in slow_job()["dataset"].items()}
    ended = api.run(rows, params={"solver": "qp"})  # its kernel matrix takes 390 MB

    assert (ended["status"], ended["attempts"], ended["model"]) == ("failed", 3, None)
    assert ended["error"]["type"].endswith("/out-of-memory")
    assert "3 tries" in ended["error"]["detail"]
    with contextlib.suppress(psutil.NoSuchProcess):
        fitter.rlimit(psutil.RLIMIT_AS, before)
    ends_with_one_model(api, api.submit(model="after"))


def test_a_database_restart_loses_nothing_and_predictions_go_on(cluster, parts, request):
    if sa.make_url(cluster.database_url).get_backend_name() == "sqlite":
        pytest.skip("SQLite has no server to restart")
    api, postgres = cluster.client, request.getfixturevalue("postgres")
    api.predict(model := api.train(), [[4, 4]])
    running, queued = solving(api, "running"), api.submit(model="queued")
    postgres.control("stop", "-m", "immediate")
    try:
        problem(api.get("/v1/jobs"), 503, "database-unavailable")
        problem(api.get("/health/ready"), 503)
        assert api.predict(model, [[4, 4]])["predictions"] == [1]
        until_its_fit_is_over(cluster, running)
    finally:
        postgres.start()
    assert ends_with_one_model(api, running)["attempts"] == 1
    ends_with_one_model(api, queued)


def test_a_database_that_goes_silent_gives_503(cluster, parts, request):
    if sa.make_url(cluster.database_url).get_backend_name() == "sqlite":
        pytest.skip("SQLite has no server to freeze")
    api, folder = cluster.client, request.getfixturevalue("postgres").folder
    api.predict(model := api.train(), [[4, 4]])
    server = psutil.Process(int((folder / "data" / "postmaster.pid").read_text().split()[0]))
    server.suspend()
    frozen = [server, *server.children()]
    try:
        for process in frozen:
            process.suspend()
        problem(api.get("/v1/jobs"), 503, "database-unavailable")
        assert api.predict(model, [[4, 4]])["predictions"] == [1]
    finally:
        for process in frozen:
            process.resume()
    ends_with_one_model(api, api.submit(model="heard-again"))
