"""Requests that take turns for memory, and jobs that take turns at a worker."""

import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from app.jobs.turns import seconds_left
from tests.operations import extremes
from tests.operations.faults import solving, state
from tests.service import Client, Deployment, problem, until


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    """Its budget of memory has room for one heavy request."""
    with Deployment(tmp_path_factory.mktemp("turns")) as own:
        own.serve(workers=0, request_memory="20MiB")
        yield own


def test_more_heavy_requests_than_threads_all_get_their_turn(tight):
    """The padded ones need most of the budget twice: for the body, and then for the dataset."""
    dataset = tight.client.upload(extremes.CSV + extremes.LAST_ROW * 250_000)["id"]
    body = b'{"dataset": "%b", "target": "absent"}' % dataset.encode()

    def submit(padding):
        return tight.client.post("/v1/jobs", content=body + b" " * padding)

    with ThreadPoolExecutor(60) as pool:
        for reply in pool.map(submit, [0] * 50 + [1_500_000] * 10):
            problem(reply, 422, "unknown-column")


def test_reading_stops_and_stores_nothing_when_the_client_has_gone(tight):
    def work():
        return sum(tight.processes[0].cpu_times()[:2])

    def statuses():
        return [e["status"] for e in tight.logged() if e.get("request_id") == "gone"]

    body, before = extremes.packed(extremes.ARFF, b"1.25,3.125\n", 20, b"")(), work()
    with socket.create_connection(("127.0.0.1", tight.port)) as line:
        line.sendall(b"POST /v1/datasets?name=gone HTTP/1.1\r\nHost: localhost\r\n")
        line.sendall(b"X-Request-ID: gone\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        until(lambda: work() > before + 0.3)
    assert until(statuses) == [499]
    problem(tight.client.get("/v1/datasets/gone"), 404)
    assert tight.client.upload(extremes.CSV + extremes.LAST_ROW * 800_000)["n_rows"] == 800_001


@pytest.mark.usually_on("postgresql")
def test_small_work_passes_a_long_fit_and_workspaces_take_turns(deployment):
    deployment.serve()
    api, other = deployment.client, Client(base_url=deployment.url, timeout=120)
    for client, name in ((api, "a"), (other, "b")):
        key = deployment.call("keys", "create", "--scope", "write", "--workspace", name).stdout
        client.headers["Authorization"] = f"Bearer {key.strip()}"
    rows = {"X": [[at, at % 7] for at in range(100)], "y": [at // 50 for at in range(100)]}
    long = solving(api, "long", seconds=600)

    small = api.train(rows, validation={})
    batch = api.wait(api.ok("POST", f"{small}/batches", json={"dataset": rows}))
    assert (batch["status"], state(api, long)["status"]) == ("succeeded", "running")

    more = {"X": rows["X"] * 3, "y": rows["y"] * 3}
    waiting = [api.submit(more, params={"kernel": "poly"}) for _ in range(20)]
    theirs = other.submit(more, params={"kernel": "poly"})
    assert state(api, waiting[2])["waiting_for"].startswith("3 jobs of this workspace")
    assert theirs["waiting_for"].startswith("Its turn")
    api.ok("POST", f"/v1/jobs/{long['id']}/cancel")
    # Each turn goes to either workspace by the toss of a coin.
    assert other.wait(theirs)["started_at"] < api.wait(waiting[-1])["started_at"]
    other.close()


def test_the_time_left_follows_the_pace_or_the_size_up_to_the_limit():
    def left(clock, seconds=0, limit=3600, **progress):
        own = {"plan": {"seconds": seconds}, "request": {"time_limit": limit}, "clock": clock}
        return seconds_left(SimpleNamespace(**own, progress={"stage": "fitting"} | progress))

    assert left(30, cells=100, cells_done=25) == 90
    assert left(30, limit=50, cells=100, cells_done=25) == 20
    assert left(30, seconds=200) == 170
    assert left(30) is None


def test_many_classes_are_answered_in_pieces_and_their_scores_are_limited(local):
    path = local.train(
        {"X": [[at] for at in range(300)], "y": [*range(300)]},
        params={"C": 1000, "gamma": 1e4, "multiclass": "ovr"},
    )
    X = [[at % 300] for at in range(17_000)]
    assert local.predict(path, X)["predictions"] == [row[0] for row in X]
    refused = local.post(f"{path}/predict?include=scores", json={"X": X})
    assert "16,666 rows" in problem(refused, 422, "too-many-values")
