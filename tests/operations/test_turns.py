"""A server whose budget of memory has room for one heavy request."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.operations import extremes
from tests.service import Deployment, problem, until


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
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
