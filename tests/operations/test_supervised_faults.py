"""Faults under `widemargin serve`, which replaces its workers."""

import pytest

from tests.operations.faults import children, ends_with_one_model, fitting, have_ended, until_struck
from tests.service import until

pytestmark = pytest.mark.usually_on("sqlite")


@pytest.fixture(scope="module")
def server(cluster):
    return cluster.serve()


def test_a_killed_fitting_process_costs_one_try(cluster, server):
    (worker,) = children(server)
    job = until_struck(cluster, "child")
    fitting(worker).kill()
    assert ends_with_one_model(cluster.client, job)["attempts"] == 2
    assert children(server) == [worker]


def test_a_frozen_fitting_process_costs_one_try(cluster, server):
    job = until_struck(cluster, "frozen")
    frozen = fitting(children(server)[0])
    frozen.suspend()
    assert ends_with_one_model(cluster.client, job)["attempts"] == 2
    assert have_ended([frozen])


def test_a_killed_worker_is_replaced_and_leaves_no_orphan(cluster, server):
    job = until_struck(cluster, "worker")
    (worker,) = children(server)
    family = worker.children(recursive=True)
    worker.kill()
    assert ends_with_one_model(cluster.client, job)["attempts"] == 2
    assert family
    assert have_ended(family)
    assert cluster.live_workers() == 1


def test_jobs_survive_the_death_of_everything(cluster, server):
    running, queued = until_struck(cluster, "running"), cluster.client.submit(model="queued")
    cluster.kill(server)
    again = cluster.serve()
    assert ends_with_one_model(cluster.client, running)["attempts"] == 2
    assert ends_with_one_model(cluster.client, queued)["attempts"] == 1

    family = again.children(recursive=True)
    again.kill()  # this one alone: the others must notice
    until(lambda: have_ended(family))
