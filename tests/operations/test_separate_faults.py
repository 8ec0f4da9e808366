"""Faults among an API and workers that share nothing but the database."""

import contextlib
import os
import signal
import time

import numpy as np
import psutil
import pytest
import sqlalchemy as sa

import widemargin
from app.db.engine import connect, count_up
from app.db.tables import job_parts, jobs
from tests.operations.faults import (
    children,
    ends_with_one_model,
    fitting,
    set_clock,
    solving,
    state,
    until_its_fit_is_over,
    until_struck,
)
from tests.service import codes, problem, slow_job, until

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
    set_clock(cluster, job, 600)
    fitting(parts.worker).kill()
    ended = ends_with_one_model(api, job)
    model = api.read(f"/v1/models/{ended['model']}")

    assert (ended["attempts"], model["iterations"]) == (2, 0)


def test_workers_share_the_cells_and_a_kill_changes_nothing_in_the_model(cluster, parts):
    api, job = cluster.client, slow_job() | {"params": {"cells": 250, "C": 1e3, "gamma": 3}}
    rows, other = job["dataset"]["X"][:50], cluster.start("worker")
    alone = widemargin.train(job["dataset"]["X"], job["dataset"]["y"], params=job["params"])
    until(lambda: cluster.live_workers() == 2)
    job = api.submit(**job, model="shared")
    until(lambda: state(api, job)["progress"]["cells_done"], pause=0.01)
    cluster.kill(parts.worker)
    parts.worker, ended = other, ends_with_one_model(api, job)

    assert (ended["progress"]["cells_done"], ended["progress"]["cells"]) == (36, 36)
    assert api.predict("/v1/models/shared", rows, "scores")["scores"] == [*alone.scores(rows)]
    with connect(cluster.database_url).connect() as connection:
        assert connection.scalar(sa.text("SELECT count(*) FROM job_parts")) == 0


def test_downtime_does_not_count_against_a_search_that_held_two_tasks(cluster, parts):
    api, other = cluster.client, cluster.start("worker")
    X = np.random.default_rng(0).random((6000, 6))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] < 0.2)
    until(lambda: cluster.live_workers() == 2)
    search = {"search": {"gamma": [0.05, 0.1, 0.2], "C": [300]}, "validation": {"folds": 2}}
    job = api.submit({"X": X.tolist(), "y": y.tolist()}, model="later", time_limit=300, **search)
    database, own = connect(cluster.database_url), jobs.c.id == job["id"]

    def tasks_held():
        with database.connect() as connection:
            return len(connection.scalar(sa.select(jobs.c.tries).where(own)))

    until(lambda: tasks_held() == 2, pause=0.01)
    for worker in (parts.worker, other):
        cluster.kill(worker)
    with database.begin() as connection:  # as if that had been hours ago
        connection.execute(jobs.update().where(own).values(clock_at=time.time() - 10_000))
    parts.worker = cluster.start("worker")

    assert codes(ends_with_one_model(api, job)) == []
    trials = api.read(f"/v1/jobs/{job['id']}/trials")["items"]
    assert [trial["status"] for trial in trials] == ["succeeded"] * 3
    assert api.read("/v1/models/later")["validation"]["mean"] > 0.9


def test_a_job_fails_if_no_process_can_be_started_for_it(cluster, parts):
    api, worker = cluster.client, parts.worker
    ends_with_one_model(api, api.submit(model="warm"))
    (fitter,), before = children(worker), worker.rlimit(psutil.RLIMIT_NOFILE)
    worker.rlimit(psutil.RLIMIT_NOFILE, (3, before[1]))  # it can open nothing more
    try:
        fitter.kill()
        ended = api.run()
        until(lambda: api.get("/health/ready").json()["failing"])
    finally:
        worker.rlimit(psutil.RLIMIT_NOFILE, before)
    assert (ended["status"], ended["error"]["type"]) == ("failed", "/problems/internal-error")
    ends_with_one_model(api, api.submit(model="started-again"))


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
    api.train(model="served")
    api.ok("PUT", "/v1/models/served/aliases/champion", json={"version": 1})
    api.predict(model := "/v1/models/served@champion", [[4, 4]])
    api.predict(deleted := api.train(), [[4, 4]])
    api.ok("DELETE", deleted)
    running, queued = (
        solving(api, "running"),
        api.submit(**slow_job(), model="queued", time_limit=1),
    )
    postgres.control("stop", "-m", "immediate")
    try:
        problem(api.get("/v1/jobs"), 503, "database-unavailable")
        problem(api.get("/health/ready"), 503)
        assert api.predict(model, [[4, 4]])["predictions"] == [1]
        problem(api.post(f"{deleted}/predict", json={"X": [[4, 4]]}), 503)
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
